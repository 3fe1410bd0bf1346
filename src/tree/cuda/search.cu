// Subtracting tiles and searching them for thresholds on the GPU.
//
// Tiles hold running sums, so every line can be judged by itself. A warp takes a strip of one
// tile's lines for both siblings of a task, and a lane takes a column. A block takes several strips
// and sends its best split for each sibling to a final.
#include <vector>

#include "tree/cuda/ops.cuh"
#include "tree/search.h"

constexpr int WARPS = 8, STRIP_LINES = MAX_LINES / WARPS;

// A tile's strips are in one block, because all need the parent's missing bin before one of them
// overwrites it.
struct strip {
    int32_t tile;
    int16_t begin, end; // lines after the missing bin's; none in a warp that only fills its block
};

stave_status cuda_prepare(workspace *work) {
    std::vector<strip> strips;
    for (int32_t tile = 0; tile < work->trees.tiles; tile++) {
        const int lines = int(work->tile_start[tile + 1] - work->tile_start[tile]);
        const int64_t count = divide_up(lines - 1, STRIP_LINES), held = int64_t(strips.size());
        if (held % WARPS + count > WARPS) strips.resize(round_up(held, WARPS));
        for (int line = 1; line < lines; line += STRIP_LINES)
            strips.push_back({tile, int16_t(line), int16_t(min_i64(line + STRIP_LINES, lines))});
    }
    work->final.tile_parts = divide_up(int64_t(strips.size()), WARPS);
    strips.resize(work->final.tile_parts * WARPS);
    return UPLOAD(work, work->strips, strips.data(), int64_t(strips.size()));
}

// Each kind of search is compiled without what it does not need.
enum search_kind { PLAIN, COUNTED, BOUNDED };

template <search_kind KIND> static __device__ split_rules rules_for(const growth &trees) {
    split_rules rules = trees.rules;
    rules.bounded = KIND == BOUNDED;
    if (KIND == PLAIN) rules.least_rows = 0;
    return rules;
}

template <search_kind KIND> static __device__ tile_view view_for(tile_view tile) {
    if (KIND == PLAIN) tile.rows = nullptr;
    return tile;
}

// One lane's search of one node.
struct quest {
    judge by;
    tally missing;
    split best;
    bool open; // the node may split on this lane's column

    __device__ void try_line(tally through, int line) {
        if (open) consider_bin(&best, through, missing, &by, line);
    }
    // The high word of the warp's best score, less one, is a little below that score.
    __device__ void share_bar() {
        const int high = __reduce_max_sync(ALL_LANES, __double2hiint(best.score));
        by.bar = fmax(by.bar, __hiloint2double(max(high - 1, 0), 0));
    }
};

// The widths of the sums are constants here, so that the loads of several lines go out together.
template <int SIDES, int UNROLL, bool BUILT_NARROW, bool PARENT_NARROW>
static __device__ void search_strip(tile_view built, tile_view parent, tile_view sibling, bool keep,
                                    strip lines, quest (&sides)[SIDES]) {
    const int lane = int(threadIdx.x) % WARP;
    built.narrow = BUILT_NARROW;
    parent.narrow = PARENT_NARROW;
    sibling.narrow |= PARENT_NARROW;
    for (int top = lines.begin; top < lines.end; top += UNROLL) {
        tally own[UNROLL], both[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            own[u] = tally_through(built, min(top + u, lines.end - 1), lane);
            if (SIDES == 2) both[u] = tally_through(parent, min(top + u, lines.end - 1), lane);
        }
        __syncwarp(); // a narrow sibling overwrites other lanes' sums of a wide parent
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            if (top + u >= lines.end) break;
            sides[0].try_line(own[u], top + u);
            if constexpr (SIDES == 2) {
                const tally rest = tally_minus(both[u], own[u]);
                if (keep) store_through(sibling, top + u, lane, rest);
                sides[1].try_line(rest, top + u);
            }
        }
#pragma unroll
        for (quest &side : sides) side.share_bar();
    }
}

template <int SIDES, search_kind KIND, int UNROLL, int BLOCKS>
static __global__ __launch_bounds__(WARPS *WARP, BLOCKS) void search_kernel(TREES, level at,
                                                                            const strip *strips,
                                                                            finals final) {
    const int tree = int(blockIdx.y), lane = int(threadIdx.x) % WARP;
    const uint32_t parts = uint32_t(final.tile_parts), part = blockIdx.x % parts;
    const int64_t index = at.first_task + blockIdx.x / parts;
    strip lines = strips[part * WARPS + threadIdx.x / WARP];
    if (lines.tile >= trees.tiles) lines = {}; // this tree's sample is smaller than it might be
    task job;
    if (!find_task(&trees, tree, index, &job)) return;
    const tile_view built = view_for<KIND>(tile_on(&trees, tree, &job, 0, lines.tile));
    const tile_view sibling = view_for<KIND>(tile_on(&trees, tree, &job, 1, lines.tile));
    const tile_view parent = view_for<KIND>(parent_tile(&trees, tree, &job, lines.tile));
    const int32_t local =
        lines.end ? column_in_tiles(&trees, tree, int64_t(lines.tile) * TILE_COLUMNS + lane) : -1;
    const column_facts column = trees.facts[max(local, 0)];
    quest sides[SIDES];
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        const int32_t node = node_on(&job, side);
        sides[side] = {judge_for(&trees, tree, node, rules_for<KIND>(trees)),
                       {},
                       no_split(),
                       local >= 0 && column.set_start < 0 &&
                           may_split_on(&trees, tree, at.depth, node, column)};
        sides[side].by.monotone = column.monotone;
    }
    if (lines.end) sides[0].missing = tally_through(built, MISSING_BIN, lane);
    if constexpr (SIDES == 2) {
        if (lines.end)
            sides[1].missing =
                tally_minus(tally_through(parent, MISSING_BIN, lane), sides[0].missing);
        __syncthreads();
        if (at.keep && lines.begin == 1)
            store_through(sibling, MISSING_BIN, lane, sides[1].missing);
    }
    if (!built.narrow)
        search_strip<SIDES, UNROLL / 2, false, false>(built, parent, sibling, at.keep, lines,
                                                      sides);
    else if (SIDES == 2 && !parent.narrow)
        search_strip<SIDES, UNROLL / 2, true, false>(built, parent, sibling, at.keep, lines, sides);
    else
        search_strip<SIDES, UNROLL, true, true>(built, parent, sibling, at.keep, lines, sides);
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        quest &own = sides[side];
        finish_split(&own.best, local, column, own.missing, own.by.node);
        send_finalist<WARPS>(own.best,
                             finalists_of(&final, seat_of(&trees, at, tree, index, side)) + part);
    }
}

template <int SIDES> static auto search_kernel_for(const growth &trees) {
    return trees.rules.bounded ? search_kernel<SIDES, BOUNDED, 2, 1>
           : trees.pool_rows   ? search_kernel<SIDES, COUNTED, 4, 2>
                               : search_kernel<SIDES, PLAIN, 4, 2>;
}

void cuda_search_tiles(const workspace *work, level at) {
    const growth &trees = work->trees;
    launch(work->dev, "searching for splits",
           at.subtract ? search_kernel_for<2>(trees) : search_kernel_for<1>(trees),
           {parts_grid(work, at, work->final.tile_parts), WARPS * WARP}, trees, at, work->strips,
           work->final);
}
