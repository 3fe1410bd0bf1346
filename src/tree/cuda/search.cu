// Subtracting the dense columns' histograms and searching them for thresholds on the GPU.
//
// Tiles hold cumulative sums, so every bin's threshold can be scored by itself. A warp takes a
// range of 32 bins of one tile, for both siblings of a task, in two passes. First a lane takes a
// column, and estimates the scores of its splits without branching. Then, for the few columns whose
// estimate is near the block's best, a lane takes a bin and scores it exactly. A block writes its
// best split for each sibling to the split_candidates.
#include <type_traits>
#include <vector>

#include "tree/cuda/ops.cuh"
#include "tree/search.h"

constexpr int WARPS = 8, RANGE_BINS = MAX_TILE_BINS / WARPS;
static_assert(RANGE_BINS == WARP);

// The bins that one warp searches. All of a tile's ranges are in one block, because they all need
// the parent's missing bin before one of them overwrites it.
struct bin_range {
    int32_t tile;
    int16_t begin, end; // never the missing bin; empty for a warp that only fills up its block
};

stave_status cuda_prepare(grow_workspace *workspace) {
    std::vector<bin_range> bin_ranges;
    for (int32_t tile = 0; tile < workspace->state.tiled.tiles; tile++) {
        const int bins = int(workspace->tile_start[tile + 1] - workspace->tile_start[tile]);
        const int64_t count = divide_up(bins - 1, RANGE_BINS), held = int64_t(bin_ranges.size());
        if (held % WARPS + count > WARPS) bin_ranges.resize(round_up(held, WARPS));
        for (int bin = 1; bin < bins; bin += RANGE_BINS)
            bin_ranges.push_back({tile, int16_t(bin), int16_t(min_i64(bin + RANGE_BINS, bins))});
    }
    workspace->candidates.tile_parts = divide_up(int64_t(bin_ranges.size()), WARPS);
    bin_ranges.resize(workspace->candidates.tile_parts * WARPS);
    return UPLOAD(workspace, workspace->bin_ranges, bin_ranges.data(), int64_t(bin_ranges.size()));
}

// PLAIN and COUNTED have no L1 and no bounds, so float32 estimates their scores well. COUNTED also
// counts rows, and GENERAL serves all options.
enum search_kind { PLAIN, COUNTED, GENERAL };

// An estimate is the leading bits of a score, as an integer, or 0 where there is no split. A
// float32 score is out by under 10 parts in 2^24, so the best split's estimate is at most this far
// below the best estimate.
template <search_kind KIND> constexpr int ESTIMATE_SLACK = KIND == GENERAL ? 0 : 32;

// Rules that all trees share stay in constant memory. A tree's own rules take registers, of which
// the kernel has none to spare, so they have a variant of their own.
template <bool BY_TREE> static __device__ const split_rules &block_rules(const grow_state &state) {
    return BY_TREE ? state.params.by_tree[blockIdx.y].rules : state.params.common.rules;
}

// The histograms of a task in one tile.
struct task_tiles {
    tile_view built, sibling, parent;
};

// Estimates the scores of one node's splits on one column, and keeps the best.
template <search_kind KIND> struct score_estimator {
    split_evaluator evaluator;
    gradient_stats missing;
    int best;

    template <bool NARROW> __device__ int estimate(gradient_stats left) const {
        using signed_sum = std::conditional_t<NARROW, int32_t, int64_t>;
        using sum = std::make_unsigned_t<signed_sum>;
        const gradient_stats right = stats_subtract(evaluator.node, left);
        const sum least =
            NARROW ? min_i64(evaluator.rules.min_child_h, UINT32_MAX) : evaluator.rules.min_child_h;
        bool allowed = min(sum(left.h), sum(right.h)) >= least;
        if (KIND != PLAIN && evaluator.rules.min_child_rows)
            allowed &= min(int(left.rows), int(right.rows)) >= evaluator.rules.min_child_rows;
        if (KIND == GENERAL) {
            const double score = allowed ? score_of(left, right, &evaluator) : 0;
            return score > 0 ? __double2hiint(score) + 1 : 0;
        }
        const auto part = [&](gradient_stats child) {
            const float g = float(signed_sum(child.g));
            return __fdividef(g * g, float(sum(child.h)) + float(evaluator.rules.l2));
        };
        const int bits = __float_as_int(part(left) + part(right));
        return allowed ? bits : 0;
    }

    template <bool NARROW> __device__ void try_bin(gradient_stats cumulative, bool any_missing) {
        best = max(best, estimate<NARROW>(stats_subtract(cumulative, missing)));
        if (!any_missing) return;
        const int with_missing = estimate<NARROW>(cumulative);
        best = max(best, cumulative.h != missing.h ? with_missing : 0);
    }
};

// The first pass over a range. The widths of the sums are constants here, so that the loads of
// several bins go out together.
template <int UNROLL, bool BUILT_NARROW, bool PARENT_NARROW, search_kind KIND, int SIDES>
static __device__ void estimate_range(task_tiles tiles, bool keep, bool any_missing,
                                      bin_range range, score_estimator<KIND> (&sides)[SIDES]) {
    const int lane = int(threadIdx.x) % WARP;
    tiles.built.narrow = BUILT_NARROW;
    tiles.parent.narrow = PARENT_NARROW;
    tiles.sibling.narrow |= PARENT_NARROW;
    for (int top = range.begin; top < range.end; top += UNROLL) {
        gradient_stats own[UNROLL], both[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) { // the last bin is repeated, to no effect
            own[u] = cumulative_stats(tiles.built, min(top + u, range.end - 1), lane);
            if (SIDES == 2)
                both[u] = cumulative_stats(tiles.parent, min(top + u, range.end - 1), lane);
        }
        __syncwarp(); // a narrow sibling overwrites other lanes' sums of a wide parent
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            sides[0].template try_bin<BUILT_NARROW>(own[u], any_missing);
            if constexpr (SIDES == 2) {
                const gradient_stats rest = stats_subtract(both[u], own[u]);
                if (keep && top + u < range.end)
                    store_cumulative(tiles.sibling, top + u, lane, rest);
                sides[1].template try_bin<PARENT_NARROW>(rest, any_missing);
            }
        }
    }
}

// The second pass: scores the range's splits exactly, on the tile's columns that have a bit in
// `columns`.
template <bool BY_TREE>
static __device__ split score_range(const grow_state &state, const task_tiles &tiles, int side,
                                    bool kept, int32_t node, bin_range range, uint32_t columns) {
    const int bin = min(range.begin + int(threadIdx.x) % WARP, range.end - 1);
    const auto read = [&](int which, int position) {
        if (side && kept) return cumulative_stats(tiles.sibling, which, position);
        const gradient_stats built = cumulative_stats(tiles.built, which, position);
        return side ? stats_subtract(cumulative_stats(tiles.parent, which, position), built)
                    : built;
    };
    split best = no_split();
    if (!columns) return best;
    split_evaluator evaluator =
        node_evaluator(&state.nodes, blockIdx.y, node, block_rules<BY_TREE>(state));
    for (; columns; columns &= columns - 1) {
        const int position = __ffs(int(columns)) - 1;
        const int32_t local =
            column_in_tiles(&state.tiled, blockIdx.y, range.tile * TILE_COLUMNS + position);
        const column_info column = state.binned.info[local];
        const gradient_stats missing = read(MISSING_BIN, position);
        split found = no_split();
        evaluator.monotone = column.monotone;
        try_threshold(&found, read(bin, position), missing, &evaluator, bin);
        finish_split(&found, local, column, missing, evaluator.node);
        if (split_beats(&found, &best)) best = found;
    }
    return best;
}

template <search_kind KIND>
static __device__ task_tiles tiles_of(const histogram_pool &pool, const histogram_task &task,
                                      int tile) {
    task_tiles tiles = {tile_on(&pool, blockIdx.y, &task, 0, tile),
                        tile_on(&pool, blockIdx.y, &task, 1, tile),
                        parent_tile(&pool, blockIdx.y, &task, tile)};
    if (KIND == PLAIN) tiles.built.rows = tiles.sibling.rows = tiles.parent.rows = nullptr;
    return tiles;
}

// Each lane prefetches one bin, so that the whole range is on its way at once.
static __device__ void prefetch_range(tile_view tile, bin_range range) {
    const int bin = range.begin + int(threadIdx.x) % WARP;
    const auto *bytes = reinterpret_cast<const char *>(tile.values + int64_t(bin) * SUMS_PER_BIN);
    for (int at = 0; bin < range.end && at < SUMS_PER_BIN * (tile.narrow ? 4 : 8); at += 128)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(bytes + at));
}

// Sets each lane's best estimates, and stores the sibling's histogram if it is to be kept.
template <search_kind KIND, bool BY_TREE, int SIDES>
static __device__ void estimate_task(const grow_state &state, level_info level,
                                     const histogram_task &task, bin_range range,
                                     int (&estimates)[SIDES]) {
    constexpr int UNROLL = KIND == PLAIN ? 8 : KIND == COUNTED ? 4 : 2;
    const int tree = int(blockIdx.y), lane = int(threadIdx.x) % WARP;
    const task_tiles tiles = tiles_of<KIND>(state.pool, task, range.tile);
    prefetch_range(tiles.built, range);
    if (SIDES == 2) prefetch_range(tiles.parent, range);
    const int32_t local =
        range.end ? column_in_tiles(&state.tiled, tree, int64_t(range.tile) * TILE_COLUMNS + lane)
                  : -1;
    const column_info column = state.binned.info[max(local, 0)];
    score_estimator<KIND> sides[SIDES] = {};
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        sides[side].evaluator =
            node_evaluator(&state.nodes, tree, node_on(&task, side), block_rules<BY_TREE>(state));
        sides[side].evaluator.monotone = column.monotone;
    }
    if (range.end) sides[0].missing = cumulative_stats(tiles.built, MISSING_BIN, lane);
    if constexpr (SIDES == 2) {
        if (range.end)
            sides[1].missing =
                stats_subtract(cumulative_stats(tiles.parent, MISSING_BIN, lane), sides[0].missing);
        __syncthreads();
        if (level.keep && range.begin == 1)
            store_cumulative(tiles.sibling, MISSING_BIN, lane, sides[1].missing);
    }
    if (!tiles.built.narrow)
        estimate_range<UNROLL / 2, false, false>(tiles, level.keep, state.binned.any_missing, range,
                                                 sides);
    else if (SIDES == 2 && !tiles.parent.narrow)
        estimate_range<UNROLL / 2, true, false>(tiles, level.keep, state.binned.any_missing, range,
                                                sides);
    else
        estimate_range<UNROLL, true, true>(tiles, level.keep, state.binned.any_missing, range,
                                           sides);
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        const bool open = local >= 0 && column.set_start < 0 &&
                          may_split_on(&state.choice, &state.nodes, &state.params, tree,
                                       level.depth, node_on(&task, side), column);
        estimates[side] = open ? sides[side].best : 0;
    }
}

template <int SIDES, search_kind KIND, bool BY_TREE>
static __global__ __launch_bounds__(WARPS *WARP, KIND == GENERAL ? 2 : 3) void search_kernel(
    GROW_STATE, level_info level, const bin_range *bin_ranges, split_candidates candidates) {
    __shared__ int leading[SIDES][WARPS];
    const uint32_t parts = uint32_t(candidates.tile_parts), part = blockIdx.x % parts;
    const int64_t tree = blockIdx.y, index = level.first_task + blockIdx.x / parts;
    wait_for_previous_kernel();
    bin_range range = bin_ranges[part * WARPS + threadIdx.x / WARP];
    if (range.tile >= state.tiled.tiles)
        range = {}; // this tree's sample is smaller than it might be
    histogram_task task;
    if (!find_task(&state.nodes, tree, index, &task)) return;
    int estimates[SIDES];
    estimate_task<KIND, BY_TREE>(state, level, task, range, estimates);
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        const int best = warp_max(estimates[side]);
        if (threadIdx.x % WARP == 0) leading[side][threadIdx.x / WARP] = best;
    }
    __syncthreads();
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        const int best = warp_max(leading[side][threadIdx.x % WARPS]);
        const uint32_t near_best =
            __ballot_sync(ALL_LANES, estimates[side] >= max(1, best - ESTIMATE_SLACK<KIND>));
        write_block_best<WARPS>(
            score_range<BY_TREE>(state, tiles_of<KIND>(state.pool, task, range.tile), side,
                                 level.keep, node_on(&task, side), range, near_best),
            candidates_of(&candidates, scratch_index(&state.pool, level, tree, index, side)) +
                part);
    }
}

template <int SIDES, bool BY_TREE>
static auto search_kernel_for(const histogram_pool &pool, const round_params &params) {
    const split_rules &rules = params.common.rules;
    const bool general = rules.bounded || rules.l1 > 0 || rules.l2 > 0x1p62;
    return general          ? search_kernel<SIDES, GENERAL, BY_TREE>
           : pool.tile_rows ? search_kernel<SIDES, COUNTED, BY_TREE>
                            : search_kernel<SIDES, PLAIN, BY_TREE>;
}

void cuda_search_tiles(const grow_workspace *workspace, level_info level) {
    const grow_state &state = workspace->state;
    const auto choose = state.params.by_tree ? level.subtract ? search_kernel_for<2, true>
                                                              : search_kernel_for<1, true>
                        : level.subtract ? search_kernel_for<2, false>
                                             : search_kernel_for<1, false>;
    launch(workspace->dev, "searching for splits", choose(state.pool, state.params),
           {parts_grid(workspace, level, workspace->candidates.tile_parts), WARPS * WARP, 0, EARLY},
           state, level, workspace->bin_ranges, workspace->candidates);
}
