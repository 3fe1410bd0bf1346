// Searching categorical columns for sets on the GPU. A block takes one column of one node. Its
// threads sort the categories that the node has, and one of them tries the few sets at the two
// ends.
#include <cub/block/block_reduce.cuh>

#include "tree/cuda/ops.cuh"
#include "tree/search.h"

constexpr int THREADS = 256;

// A bitonic network whose comparisons all ascend, so that absent keys can count as infinite.
static __device__ void sort_keys(uint64_t *keys, int count) {
    for (int size = 2; size < 2 * count; size *= 2)
        for (int apart = size / 2; apart; apart /= 2) {
            const int flip = apart == size / 2 ? size - 1 : apart;
            for (int low = int(threadIdx.x); low < count; low += THREADS) {
                const int high = low ^ flip;
                if (high < low || high >= count) continue;
                const uint64_t a = keys[low], b = keys[high];
                if (a < b) continue;
                keys[low] = b;
                keys[high] = a;
            }
            __syncthreads();
        }
}

// All threads get the same view.
static __device__ bin_view view_of(const growth &trees, const task &job, int side,
                                   gradient_stats node, category_column about) {
    using block_reduce = cub::BlockReduce<gradient_stats, THREADS>;
    __shared__ block_reduce::TempStorage scratch;
    __shared__ sums bins[MAX_LINES];
    __shared__ uint32_t rows[MAX_LINES];
    __shared__ gradient_stats in_common;
    if (about.local < trees.columns) {
        const int64_t place = place_in_tiles(&trees, blockIdx.y, about.local);
        const tile_view tile = tile_on(&trees, blockIdx.y, &job, side, place / TILE_COLUMNS);
        for (int bin = int(threadIdx.x); bin < about.bins; bin += THREADS)
            unpack_bin(tile, int(place % TILE_COLUMNS), bin, bins, rows);
        __syncthreads();
        return {bins, rows, about.bins, -1, {}};
    }
    bin_view view = entry_column(&trees, blockIdx.y, slot_on(&job, side), about.local);
    gradient_stats stored = {};
    for (int bin = int(threadIdx.x); bin < view.count; bin += THREADS)
        stored = stats_add(stored, tally_in(&view, bin));
    stored = block_reduce(scratch).Reduce(
        stored, [](gradient_stats a, gradient_stats b) { return stats_add(a, b); });
    if (!threadIdx.x) in_common = stats_subtract(node, stored);
    __syncthreads();
    view.in_common = in_common;
    return view;
}

static __global__ __launch_bounds__(THREADS) void category_kernel(TREES, level at, finals final) {
    __shared__ uint64_t near[NEAR_KEYS];
    __shared__ int count;
    const category_rules *rules = &trees.categories;
    const int tree = int(blockIdx.y), side = int(blockIdx.z);
    const int64_t part = blockIdx.x % rules->count,
                  index = at.first_task + blockIdx.x / rules->count;
    task job;
    if (!find_task(&trees, tree, index, &job)) return;
    const int64_t seat = seat_of(&trees, at, tree, index, side);
    split *out = finalists_of(&final, seat) + final.tile_parts + final.runs + part;
    const category_column about = rules->columns[part];
    const judge by = judge_for(&trees, tree, node_on(&job, side), trees.rules);
    if (!category_is_open(&trees, tree, at.depth, node_on(&job, side), about.local, &by)) {
        if (!threadIdx.x) *out = no_split();
        return;
    }
    if (!threadIdx.x) count = 0;
    const bin_view view = view_of(trees, job, side, by.node, about);
    const column_facts column = trees.facts[about.local];
    uint64_t *keys = keys_for(&trees, seat, about, near);
    uint32_t *set = candidate_set(&trees, seat, column);
    for (int bin = 1 + int(threadIdx.x); bin < view.count; bin += THREADS)
        if (tally_in(&view, bin).h) keys[atomicAdd(&count, 1)] = category_key(rules, &view, bin);
    for (int word = int(threadIdx.x); word < words_for_bins(about.bins); word += THREADS)
        set[word] = 0;
    __syncthreads();
    sort_keys(keys, count);
    if (threadIdx.x) return;
    split best = search_sets(rules, &view, by, keys, count, set);
    finish_split(&best, about.local, column, tally_in(&view, MISSING_BIN), by.node);
    *out = best;
}

void cuda_search_categories(const workspace *work, level at) {
    dim3 grid = parts_grid(work, at, work->trees.categories.count);
    grid.z = 1 + at.subtract;
    launch(work->dev, "searching categories", category_kernel, {grid, THREADS}, work->trees, at,
           work->final);
}
