// Subtracting the dense columns' histograms and searching them for thresholds on the GPU.
//
// Tiles hold cumulative sums, so every bin's threshold can be scored by itself. A warp takes one
// bin_range for both siblings of a task, and never waits for another warp. First a lane takes a
// column, and estimates the scores of its splits without branching. Then, for the few columns whose
// estimate is near the node's best so far, a lane takes a bin and scores it exactly.
#include "tree/cuda/estimate.cuh"

constexpr int WARPS = 8;

// What a warp is searching.
struct range_search {
    int tree;
    int32_t index; // of the task
    bin_range range;
};

// The histograms of a task in one tile.
struct task_tiles {
    tile_view built, sibling, parent;
};

static __device__ task_tiles tiles_of(const histogram_pool &pool, const histogram_task &task,
                                      range_search at) {
    return {tile_on(&pool, at.tree, &task, 0, at.range.tile),
            tile_on(&pool, at.tree, &task, 1, at.range.tile),
            parent_tile(&pool, at.tree, &task, at.range.tile)};
}

static __device__ int32_t column_at(const grow_state &state, range_search at, int position) {
    return column_in_tiles(&state.tiled, at.tree, int64_t(at.range.tile) * TILE_COLUMNS + position);
}

// The sums of the missing values of one side. The parent's are still in the pool.
static __device__ gradient_stats missing_on(const task_tiles &tiles, int side, int position) {
    const gradient_stats built = cumulative_stats(tiles.built, MISSING_BIN, position);
    return side ? stats_subtract(cumulative_stats(tiles.parent, MISSING_BIN, position), built)
                : built;
}

// The first pass. It returns the lane's best estimate for each side, and stores the sibling's
// histogram over its parent's if that is to be kept. The widths of the sums are constants here, so
// that the loads of UNROLL bins go out together.
//
// Rules that all trees share stay in constant memory. A tree's own rules take registers, so only a
// variant with BY_TREE allows for them.
template <int SIDES, search_kind KIND, bool BY_TREE, bool ANY_MISSING, bool BUILT_NARROW,
          bool PARENT_NARROW>
static __device__ int2 estimate_bins(const grow_state &state, bool keep, const histogram_task &task,
                                     range_search at, task_tiles tiles) {
    constexpr int UNROLL =
        KIND == GENERAL ? 1 + PARENT_NARROW : (KIND == PLAIN ? 4 : 2) << PARENT_NARROW;
    const int lane = int(threadIdx.x) % WARP;
    tiles.built.narrow = BUILT_NARROW;
    tiles.parent.narrow = PARENT_NARROW;
    tiles.sibling.narrow |= PARENT_NARROW;
    score_estimator<KIND> sides[SIDES] = {};
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        sides[side].evaluator =
            node_evaluator(&state.nodes, at.tree, node_on(&task, side),
                           BY_TREE ? rules_of(&state.params, at.tree) : state.params.common.rules);
        if (KIND == GENERAL)
            sides[side].evaluator.monotone =
                state.binned.info[max(column_at(state, at, lane), 0)].monotone;
        if (ANY_MISSING) sides[side].missing = missing_on(tiles, side, lane);
    }
#pragma unroll 1
    for (int top = at.range.begin; top < at.range.end; top += UNROLL) {
        const int count = at.range.end - top;
        gradient_stats own[UNROLL], both[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) { // past the end, bins are taken to be empty
            own[u] = u < count ? cumulative_stats(tiles.built, top + u, lane) : sides[0].missing;
            if constexpr (SIDES == 2)
                both[u] = u < count ? cumulative_stats(tiles.parent, top + u, lane)
                                    : stats_add(sides[0].missing, sides[1].missing);
        }
        __syncwarp(); // a narrow sibling overwrites other lanes' sums of a wide parent
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            if (u == RANGE_BINS / 2 && u >= count) break;
            sides[0].template try_bin<BUILT_NARROW, ANY_MISSING>(own[u]);
            if constexpr (SIDES == 2) {
                const gradient_stats rest = stats_subtract(both[u], own[u]);
                if (keep && u < count) store_cumulative(tiles.sibling, top + u, lane, rest);
                sides[1].template try_bin<PARENT_NARROW, ANY_MISSING>(rest);
            }
        }
        if (UNROLL == RANGE_BINS) break;
    }
    return {sides[0].best, sides[SIDES - 1].best};
}

template <int SIDES, search_kind KIND, bool BY_TREE, bool ANY_MISSING>
static __device__ int2 estimate_range(const grow_state &state, bool keep,
                                      const histogram_task &task, range_search at) {
    task_tiles tiles = tiles_of(state.pool, task, at);
    if (KIND == PLAIN) tiles.built.rows = tiles.sibling.rows = tiles.parent.rows = nullptr;
    if (!tiles.built.narrow)
        return estimate_bins<SIDES, KIND, BY_TREE, ANY_MISSING, false, false>(state, keep, task, at,
                                                                              tiles);
    if (SIDES == 2 && !tiles.parent.narrow)
        return estimate_bins<SIDES, KIND, BY_TREE, ANY_MISSING, true, false>(state, keep, task, at,
                                                                             tiles);
    return estimate_bins<SIDES, KIND, BY_TREE, ANY_MISSING, true, true>(state, keep, task, at,
                                                                        tiles);
}

// The second pass: scores the range's splits exactly, on the columns that may have the best split
// of one side. Each lane brings its column's estimate.
template <search_kind KIND, bool BY_TREE>
static __device__ void score_range(const grow_state &state, level_info level,
                                   const split_candidates &candidates, range_search at, int side,
                                   int estimate, int seen) {
    const int lane = int(threadIdx.x) % WARP;
    const int64_t scratch = scratch_index(&state.pool, level, at.tree, at.index, side);
    const histogram_task task = tasks_of(&state.nodes, at.tree)[at.index];
    const int32_t own = column_at(state, at, lane);
    if (own < 0 || !is_near_best(KIND, estimate, seen) ||
        !may_use_threshold(state, at.tree, level.depth, node_on(&task, side), own))
        estimate = 0;
    seen = raise_best_estimate(&candidates.searches[scratch], estimate, seen);
    uint32_t columns = __ballot_sync(ALL_LANES, is_near_best(KIND, estimate, seen));
    if (!columns) return;
    const task_tiles tiles = tiles_of(state.pool, task, at);
    const tile_view stored = side && level.keep ? tiles.sibling : tiles.built;
    const int bin = min(at.range.begin + lane % RANGE_BINS, at.range.end - 1);
    split_rules rules = BY_TREE ? rules_of(&state.params, at.tree) : state.params.common.rules;
    if (KIND != GENERAL) rules.bounded = false;
    split_evaluator evaluator = node_evaluator(&state.nodes, at.tree, node_on(&task, side), rules);
    split best = no_split();
    __syncwarp(); // other lanes have stored the sibling's sums
#pragma unroll 1
    while (columns) {
        int position = 0; // each RANGE_BINS lanes take the next column, if one is left
        for (int group = 0; group < WARP / RANGE_BINS && columns; group++, columns &= columns - 1)
            if (group <= lane / RANGE_BINS) position = __ffs(int(columns)) - 1;
        const int32_t local = column_at(state, at, position);
        const column_info column = state.binned.info[local];
        const gradient_stats missing =
            state.binned.any_missing ? missing_on(tiles, side, position) : gradient_stats{};
        gradient_stats cumulative = cumulative_stats(stored, bin, position);
        if (side && !level.keep)
            cumulative = stats_subtract(cumulative_stats(tiles.parent, bin, position), cumulative);
        split found = no_split();
        evaluator.monotone = column.monotone;
        try_threshold(&found, cumulative, missing, &evaluator, bin);
        finish_split(&found, local, column, missing, evaluator.node);
        if (split_beats(&found, &best)) best = found;
    }
    if (wins_warp(best)) append_candidate(candidates, scratch, best);
}

// Every range of a tile needs the parent's missing bin, so the warp that is the last to be done
// with it overwrites it. Without missing values no warp needs it, and there is nothing to wait for.
static __device__ void subtract_missing_bin(const grow_state &state, range_search at,
                                            uint32_t *readers) {
    const int lane = int(threadIdx.x) % WARP;
    const bool any_missing = state.binned.any_missing;
    if (!any_missing && at.range.begin > 1) return;
    const uint32_t others =
        any_missing ? (bins_in_tile(&state.pool, at.range.tile) - 2) / RANGE_BINS : 0;
    if (others && !__any_sync(ALL_LANES, !lane && atomicInc(readers, others) == others)) return;
    const task_tiles tiles = tiles_of(state.pool, tasks_of(&state.nodes, at.tree)[at.index], at);
    const gradient_stats rest = any_missing ? missing_on(tiles, 1, lane) : gradient_stats{};
    __syncwarp();
    store_cumulative(tiles.sibling, MISSING_BIN, lane, rest);
}

template <int SIDES, search_kind KIND, bool BY_TREE>
static __device__ void search_range(const grow_state &state, level_info level,
                                    const split_candidates &candidates, const histogram_task &task,
                                    range_search at) {
    const int64_t scratch = scratch_index(&state.pool, level, at.tree, at.index, 0);
    int2 seen = {best_estimate(&candidates.searches[scratch]),
                 best_estimate(&candidates.searches[scratch + 1])};
    int2 best = state.binned.any_missing
                    ? estimate_range<SIDES, KIND, BY_TREE, true>(state, level.keep, task, at)
                    : estimate_range<SIDES, KIND, BY_TREE, false>(state, level.keep, task, at);
#pragma unroll 1
    for (int side = 0; side < SIDES; side++, best.x = best.y, seen.x = seen.y)
        if (__any_sync(ALL_LANES, is_near_best(KIND, best.x, seen.x)))
            score_range<KIND, BY_TREE>(state, level, candidates, at, side, best.x, seen.x);
    if (SIDES == 2 && level.keep)
        subtract_missing_bin(
            state, at, &candidates.tile_readers[scratch / 2 * state.tiled.tiles + at.range.tile]);
}

// A block takes WARPS adjacent ranges of one task at a time. The tasks take turns, so that most of
// a node's ranges are searched after others have set its best estimate.
template <int SIDES, search_kind KIND, bool BY_TREE>
static __global__ __launch_bounds__(WARPS *WARP, 2) void search_kernel(GROW_STATE, level_info level,
                                                                       split_candidates candidates,
                                                                       const bin_range *ranges) {
    const int tree = int(blockIdx.y);
    wait_for_previous_kernel();
    const int64_t end = min_i64(level.end_task, state.nodes.frontiers[tree].tasks);
    if (end <= level.first_task) return;
    const uint32_t tasks = uint32_t(end - level.first_task);
    for (uint32_t turn = blockIdx.x;; turn += gridDim.x) {
        const uint32_t part = turn / tasks * WARPS + threadIdx.x / WARP;
        if (part >= uint32_t(candidates.tile_parts)) return;
        const range_search at = {tree, int32_t(level.first_task + turn % tasks), ranges[part]};
        const histogram_task task = tasks_of(&state.nodes, tree)[at.index];
        // This tree's sample of the columns may be smaller than it might be.
        if (task.count && at.range.tile < state.tiled.tiles)
            search_range<SIDES, KIND, BY_TREE>(state, level, candidates, task, at);
    }
}

template <int SIDES, bool BY_TREE> static auto kernel_for(search_kind kind) {
    return kind == GENERAL   ? search_kernel<SIDES, GENERAL, BY_TREE>
           : kind == COUNTED ? search_kernel<SIDES, COUNTED, BY_TREE>
                             : search_kernel<SIDES, PLAIN, BY_TREE>;
}

void cuda_search_tiles(const grow_workspace *workspace, level_info level) {
    const grow_state &state = workspace->state;
    const auto choose = state.params.by_tree
                            ? level.subtract ? kernel_for<2, true> : kernel_for<1, true>
                        : level.subtract ? kernel_for<2, false>
                                         : kernel_for<1, false>;
    const auto kernel = choose(search_kind_of(state));
    // Several waves of blocks even out the work of tasks, and of trees.
    const int64_t blocks = 4 * resident_blocks(workspace->dev, kernel, WARPS * WARP, 0);
    dim3 grid = parts_grid(workspace, level, divide_up(workspace->candidates.tile_parts, WARPS));
    grid.x = unsigned(min_i64(grid.x, divide_up(blocks, state.tree_count)));
    launch(workspace->dev, "searching for splits", kernel, {grid, WARPS * WARP, 0, EARLY}, state,
           level, workspace->candidates, workspace->bin_ranges);
}
