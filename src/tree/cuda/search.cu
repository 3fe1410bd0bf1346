// Subtracting tiles and searching them for thresholds on the GPU.
//
// Tiles hold running sums, so every line can be judged by itself. A warp takes a strip of one
// tile's lines for both siblings of a task. First a lane takes a column, and grades its splits
// roughly and without branching. Then, for the few columns whose grade is near the block's best, a
// lane takes a line and scores it exactly. A block sends its best for each sibling to a final.
#include <type_traits>
#include <vector>

#include "tree/cuda/ops.cuh"
#include "tree/search.h"

constexpr int WARPS = 8, STRIP_LINES = MAX_LINES / WARPS;
static_assert(STRIP_LINES == WARP);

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

// PLAIN and COUNTED have no L1 and no bounds, so that a float comes near their scores.
enum search_kind { PLAIN, COUNTED, GENERAL };

// A grade is the leading bits of a score, or 0 where there is no split. A float's score is out by
// under 10 parts in 2^24, so the best split's grade is at most this far below the best grade.
template <search_kind KIND> constexpr int GRADE_SLACK = KIND == GENERAL ? 0 : 32;

// The histograms of a task in one tile.
struct family {
    tile_view built, sibling, parent;
};

// Grades one node's splits on one column.
template <search_kind KIND> struct grader {
    judge by;
    gradient_stats missing;
    int best;

    template <bool NARROW> __device__ int grade(gradient_stats left) const {
        using signed_sum = std::conditional_t<NARROW, int32_t, int64_t>;
        using sum = std::make_unsigned_t<signed_sum>;
        const gradient_stats right = stats_subtract(by.node, left);
        const sum least = NARROW ? min_i64(by.rules.least_h, UINT32_MAX) : by.rules.least_h;
        bool allowed = min(sum(left.h), sum(right.h)) >= least;
        if (KIND != PLAIN && by.rules.least_rows)
            allowed &= min(int(left.rows), int(right.rows)) >= by.rules.least_rows;
        if (KIND == GENERAL) {
            const double score = allowed ? score_of(left, right, &by) : 0;
            return score > 0 ? __double2hiint(score) + 1 : 0;
        }
        const auto part = [&](gradient_stats child) {
            const float g = float(signed_sum(child.g));
            return __fdividef(g * g, float(sum(child.h)) + float(by.rules.l2));
        };
        const int bits = __float_as_int(part(left) + part(right));
        return allowed ? bits : 0;
    }

    template <bool NARROW> __device__ void try_line(gradient_stats through, bool any_missing) {
        best = max(best, grade<NARROW>(stats_subtract(through, missing)));
        if (!any_missing) return;
        const int with_missing = grade<NARROW>(through);
        best = max(best, through.h != missing.h ? with_missing : 0);
    }
};

// The widths of the sums are constants here, so that the loads of several lines go out together.
template <int UNROLL, bool BUILT_NARROW, bool PARENT_NARROW, search_kind KIND, int SIDES>
static __device__ void grade_strip(family tiles, bool keep, bool any_missing, strip lines,
                                   grader<KIND> (&sides)[SIDES]) {
    const int lane = int(threadIdx.x) % WARP;
    tiles.built.narrow = BUILT_NARROW;
    tiles.parent.narrow = PARENT_NARROW;
    tiles.sibling.narrow |= PARENT_NARROW;
    for (int top = lines.begin; top < lines.end; top += UNROLL) {
        gradient_stats own[UNROLL], both[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) { // the last line is repeated, to no effect
            own[u] = tally_through(tiles.built, min(top + u, lines.end - 1), lane);
            if (SIDES == 2)
                both[u] = tally_through(tiles.parent, min(top + u, lines.end - 1), lane);
        }
        __syncwarp(); // a narrow sibling overwrites other lanes' sums of a wide parent
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            sides[0].template try_line<BUILT_NARROW>(own[u], any_missing);
            if constexpr (SIDES == 2) {
                const gradient_stats rest = stats_subtract(both[u], own[u]);
                if (keep && top + u < lines.end) store_through(tiles.sibling, top + u, lane, rest);
                sides[1].template try_line<PARENT_NARROW>(rest, any_missing);
            }
        }
    }
}

// Scores the strip's splits on the tile's columns that have a bit in `columns`.
static __device__ split score_strip(const growth &trees, const family &tiles, int side, bool kept,
                                    int32_t node, strip lines, uint32_t columns) {
    const int line = min(lines.begin + int(threadIdx.x) % WARP, lines.end - 1);
    const auto read = [&](int bin, int place) {
        if (side && kept) return tally_through(tiles.sibling, bin, place);
        const gradient_stats built = tally_through(tiles.built, bin, place);
        return side ? stats_subtract(tally_through(tiles.parent, bin, place), built) : built;
    };
    split best = no_split();
    if (!columns) return best;
    judge by = judge_for(&trees, blockIdx.y, node, trees.rules);
    for (; columns; columns &= columns - 1) {
        const int place = __ffs(int(columns)) - 1;
        const int32_t local =
            column_in_tiles(&trees, blockIdx.y, lines.tile * TILE_COLUMNS + place);
        const column_facts column = trees.facts[local];
        const gradient_stats missing = read(MISSING_BIN, place);
        split found = no_split();
        by.monotone = column.monotone;
        consider_bin(&found, read(line, place), missing, &by, line);
        finish_split(&found, local, column, missing, by.node);
        if (split_beats(&found, &best)) best = found;
    }
    return best;
}

template <search_kind KIND>
static __device__ family family_of(const growth &trees, const task &job, int tile) {
    family tiles = {tile_on(&trees, blockIdx.y, &job, 0, tile),
                    tile_on(&trees, blockIdx.y, &job, 1, tile),
                    parent_tile(&trees, blockIdx.y, &job, tile)};
    if (KIND == PLAIN) tiles.built.rows = tiles.sibling.rows = tiles.parent.rows = nullptr;
    return tiles;
}

// A lane asks for its line ahead of time, so that the whole strip is on its way at once.
static __device__ void prefetch_strip(tile_view tile, strip lines) {
    const int line = lines.begin + int(threadIdx.x) % WARP;
    const auto *bytes = reinterpret_cast<const char *>(tile.lines + int64_t(line) * LINE_SUMS);
    for (int at = 0; line < lines.end && at < LINE_SUMS * (tile.narrow ? 4 : 8); at += 128)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(bytes + at));
}

// Sets each lane's best grades, and subtracts for the sibling if it is to be kept.
template <search_kind KIND, int SIDES>
static __device__ void grade_task(const growth &trees, level at, const task &job, strip lines,
                                  int (&grades)[SIDES]) {
    constexpr int UNROLL = KIND == PLAIN ? 8 : KIND == COUNTED ? 4 : 2;
    const int tree = int(blockIdx.y), lane = int(threadIdx.x) % WARP;
    const family tiles = family_of<KIND>(trees, job, lines.tile);
    prefetch_strip(tiles.built, lines);
    if (SIDES == 2) prefetch_strip(tiles.parent, lines);
    const int32_t local =
        lines.end ? column_in_tiles(&trees, tree, int64_t(lines.tile) * TILE_COLUMNS + lane) : -1;
    const column_facts column = trees.facts[max(local, 0)];
    grader<KIND> sides[SIDES] = {};
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        sides[side].by = judge_for(&trees, tree, node_on(&job, side), trees.rules);
        sides[side].by.monotone = column.monotone;
    }
    if (lines.end) sides[0].missing = tally_through(tiles.built, MISSING_BIN, lane);
    if constexpr (SIDES == 2) {
        if (lines.end)
            sides[1].missing =
                stats_subtract(tally_through(tiles.parent, MISSING_BIN, lane), sides[0].missing);
        __syncthreads();
        if (at.keep && lines.begin == 1)
            store_through(tiles.sibling, MISSING_BIN, lane, sides[1].missing);
    }
    if (!tiles.built.narrow)
        grade_strip<UNROLL / 2, false, false>(tiles, at.keep, trees.any_missing, lines, sides);
    else if (SIDES == 2 && !tiles.parent.narrow)
        grade_strip<UNROLL / 2, true, false>(tiles, at.keep, trees.any_missing, lines, sides);
    else
        grade_strip<UNROLL, true, true>(tiles, at.keep, trees.any_missing, lines, sides);
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        const bool open = local >= 0 && column.set_start < 0 &&
                          may_split_on(&trees, tree, at.depth, node_on(&job, side), column);
        grades[side] = open ? sides[side].best : 0;
    }
}

template <int SIDES, search_kind KIND>
static __global__ __launch_bounds__(WARPS *WARP,
                                    KIND == GENERAL ? 2 : 3) void search_kernel(TREES, level at,
                                                                                const strip *strips,
                                                                                finals final) {
    __shared__ int leading[SIDES][WARPS];
    const uint32_t parts = uint32_t(final.tile_parts), part = blockIdx.x % parts;
    const int64_t tree = blockIdx.y, index = at.first_task + blockIdx.x / parts;
    wait_for_previous_kernel();
    strip lines = strips[part * WARPS + threadIdx.x / WARP];
    if (lines.tile >= trees.tiles) lines = {}; // this tree's sample is smaller than it might be
    task job;
    if (!find_task(&trees, tree, index, &job)) return;
    int grades[SIDES];
    grade_task<KIND>(trees, at, job, lines, grades);
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        const int best = warp_max(grades[side]);
        if (threadIdx.x % WARP == 0) leading[side][threadIdx.x / WARP] = best;
    }
    __syncthreads();
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        const int best = warp_max(leading[side][threadIdx.x % WARPS]);
        const uint32_t near =
            __ballot_sync(ALL_LANES, grades[side] >= max(1, best - GRADE_SLACK<KIND>));
        send_finalist<WARPS>(score_strip(trees, family_of<KIND>(trees, job, lines.tile), side,
                                         at.keep, node_on(&job, side), lines, near),
                             finalists_of(&final, seat_of(&trees, at, tree, index, side)) + part);
    }
}

template <int SIDES> static auto search_kernel_for(const growth &trees) {
    const bool general = trees.rules.bounded || trees.rules.l1 > 0 || trees.rules.l2 > 0x1p62;
    return general           ? search_kernel<SIDES, GENERAL>
           : trees.pool_rows ? search_kernel<SIDES, COUNTED>
                             : search_kernel<SIDES, PLAIN>;
}

void cuda_search_tiles(const workspace *work, level at) {
    const growth &trees = work->trees;
    launch(work->dev, "searching for splits",
           at.subtract ? search_kernel_for<2>(trees) : search_kernel_for<1>(trees),
           {parts_grid(work, at, work->final.tile_parts), WARPS * WARP, 0, EARLY}, trees, at,
           work->strips, work->final);
}
