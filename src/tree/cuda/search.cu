// Subtracting histograms and searching them for splits on the GPU.
//
// Histograms hold running sums, so every line can be judged by itself. A warp takes a strip of one
// tile's lines for both siblings of a task, and a lane takes a column. A block takes several strips
// and sends its best split for each sibling to a final.
#include <vector>

#include "tree/cuda/ops.cuh"
#include "tree/level.h"

constexpr int WARPS = 8, STRIP_LINES = MAX_LINES / WARPS, UNROLL = 4;

// A tile's strips are in one block, because all need the parent's missing bin before one of them
// overwrites it.
struct strip {
    int32_t tile;
    int16_t begin, end; // lines after the missing bin's; none in a warp that only fills its block
};

stave_status cuda_prepare_search(workspace *work) {
    std::vector<strip> strips;
    for (int32_t tile = 0; tile < work->trees.tiles; tile++) {
        const int lines = int(work->tile_start[tile + 1] - work->tile_start[tile]);
        const int64_t count = divide_up(lines - 1, STRIP_LINES), held = int64_t(strips.size());
        if (held % WARPS + count > WARPS) strips.resize(round_up(held, WARPS));
        for (int line = 1; line < lines; line += STRIP_LINES)
            strips.push_back({tile, int16_t(line), int16_t(min_i64(line + STRIP_LINES, lines))});
    }
    work->search_parts = divide_up(int64_t(strips.size()), WARPS);
    strips.resize(work->search_parts * WARPS);
    TRY(DEVICE_ALLOCATE(work->dev, work, work->strips, int64_t(strips.size())));
    device_copy(work->dev, work->strips, strips.data(), strips.size() * sizeof(strip));
    return DEVICE_ALLOCATE(work->dev, work, work->finalists, finalist_count(work));
}

// Whether this lane holds the warp's best split, in the order of split_beats(). Exactly one does.
static __device__ bool wins_warp(const split &own) {
    const uint64_t score = double_bits(own.score); // not negative, so its bits order as it does
    bool ahead = uint32_t(score >> 32) == __reduce_max_sync(ALL_LANES, uint32_t(score >> 32));
    ahead &= uint32_t(score) == __reduce_max_sync(ALL_LANES, ahead ? uint32_t(score) : 0);
    const uint32_t place = uint32_t(own.column) << 8 | own.bin;
    ahead &= place == __reduce_min_sync(ALL_LANES, ahead ? place : UINT32_MAX);
    return int(threadIdx.x) % WARP == __ffs(int(__ballot_sync(ALL_LANES, ahead))) - 1;
}

static __device__ void store_sums(int64_t *tile, int bin, int lane, sums through) {
    tile[bin * LINE_SUMS + lane] = through.g;
    tile[bin * LINE_SUMS + TILE_COLUMNS + lane] = through.h;
}

template <bool SUBTRACT>
static __global__ __launch_bounds__(WARPS *WARP, 2) void search_kernel(const growth trees, level at,
                                                                       const strip *strips,
                                                                       uint32_t parts,
                                                                       split *finalists) {
    constexpr int SIDES = SUBTRACT ? 2 : 1;
    __shared__ split leaders[SIDES][WARPS];
    const int tree = int(blockIdx.y), warp = int(threadIdx.x) / WARP,
              lane = int(threadIdx.x) % WARP;
    const int64_t index = at.first_task + blockIdx.x / parts, part = blockIdx.x % parts;
    const strip lines = strips[part * WARPS + warp];
    if (index >= trees.frontiers[tree].tasks) return;
    const task job = tasks_of(&trees, tree)[index];
    if (!job.count) return;
    const grown_node *sibling = node_of(&trees, tree, SUBTRACT ? job.sibling : job.node);
    const int64_t *built = tile_of(&trees, tree, slot_of_task(at, index), lines.tile);
    int64_t *parent = tile_of(&trees, tree, sibling->slot, lines.tile);
    const sums totals[2] = {node_of(&trees, tree, job.node)->total, sibling->total};
    sums missing[2] = {sums_at(built, MISSING_BIN, lane)};
    if (SUBTRACT) {
        missing[1] = sums_minus(sums_at(parent, MISSING_BIN, lane), missing[0]);
        __syncthreads();
        if (!at.last && lines.begin == 1) store_sums(parent, MISSING_BIN, lane, missing[1]);
    }
    split best[SIDES] = {};
    for (int top = lines.begin; top < lines.end; top += UNROLL) {
        sums own[UNROLL], both[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            own[u] = sums_at(built, min(top + u, lines.end - 1), lane);
            if (SUBTRACT) both[u] = sums_at(parent, min(top + u, lines.end - 1), lane);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            if (top + u >= lines.end) break;
            consider_bin(&best[0], own[u], missing[0], totals[0], trees.rules, top + u);
            if constexpr (SUBTRACT) {
                const sums rest = sums_minus(both[u], own[u]);
                if (!at.last) store_sums(parent, top + u, lane, rest);
                consider_bin(&best[1], rest, missing[1], totals[1], trees.rules, top + u);
            }
        }
    }
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        best[side].column = lines.tile * TILE_COLUMNS + lane;
        settle_missing(&best[side], missing[side], totals[side]);
        if (wins_warp(best[side])) leaders[side][warp] = best[side];
    }
    __syncthreads();
    if (warp >= SIDES) return;
    const split leader = leaders[warp][lane % WARPS];
    if (wins_warp(leader))
        finalists[finalists_at(&trees, at, parts, tree, index) + warp * parts + part] = leader;
}

// A block takes a task, a warp one of its nodes, and the lanes share that node's finalists.
static __global__ void propose_kernel(const growth trees, level at, uint32_t parts,
                                      const split *finalists) {
    const int tree = int(blockIdx.y), side = int(threadIdx.x) / WARP;
    const int64_t index = at.first_task + blockIdx.x;
    if (index >= trees.frontiers[tree].tasks) return;
    const task job = tasks_of(&trees, tree)[index];
    finalists += finalists_at(&trees, at, parts, tree, index) + side * parts;
    split best = {};
    for (uint32_t part = threadIdx.x % WARP; job.count && part < parts; part += WARP)
        if (const split other = finalists[part]; split_beats(&other, &best)) best = other;
    if (wins_warp(best)) propose(&trees, at, tree, side ? job.sibling : job.node, best);
}

void cuda_search(const workspace *work, level at) {
    const growth &trees = work->trees;
    const auto tasks = unsigned(at.end_task - at.first_task), parts = unsigned(work->search_parts);
    launch(work->dev, "searching for splits",
           at.subtract ? search_kernel<true> : search_kernel<false>,
           {dim3(tasks * parts, trees.trees), WARPS * WARP}, trees, at, work->strips, parts,
           work->finalists);
    launch(work->dev, "proposing splits", propose_kernel,
           {dim3(tasks, trees.trees), at.subtract ? 2U * WARP : WARP}, trees, at, parts,
           work->finalists);
}
