// Searching categorical columns for sets on the GPU. A block takes one column of one node. Its
// threads sort the categories that the node has, and one of them tries the few sets at the two
// ends.
#include <cub/block/block_reduce.cuh>

#include "tree/cuda/ops.cuh"
#include "tree/two_bit.h"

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
static __device__ bin_view view_of(const grow_state &state, const histogram_task &task, int side,
                                   gradient_stats node, category_column about) {
    const binned_columns &binned = state.binned;
    const tiled_columns &tiled = state.tiled;
    const histogram_pool &pool = state.pool;
    using block_reduce = cub::BlockReduce<gradient_stats, THREADS>;
    __shared__ block_reduce::TempStorage scratch;
    __shared__ sums bins[MAX_TILE_BINS];
    __shared__ uint32_t rows[MAX_TILE_BINS];
    __shared__ gradient_stats in_common;
    if (about.local < binned.dense_columns) {
        const int64_t position = position_in_tiles(&tiled, blockIdx.y, about.local);
        const tile_view tile = tile_on(&pool, blockIdx.y, &task, side, position / TILE_COLUMNS);
        for (int bin = int(threadIdx.x); bin < about.bins; bin += THREADS)
            unpack_bin(tile, int(position % TILE_COLUMNS), bin, bins, rows);
        __syncthreads();
        return {bins, rows, about.bins, -1, {}};
    }
    if (about.local >= first_two_bit(&binned)) {
        if (!threadIdx.x)
            unpack_two_bit(&state, blockIdx.y, slot_on(&task, side), about.local, node, bins, rows);
        __syncthreads();
        return {bins, rows, about.bins, -1, {}};
    }
    bin_view view = entry_column(&binned, &pool, blockIdx.y, slot_on(&task, side), about.local);
    gradient_stats stored = {};
    for (int bin = int(threadIdx.x); bin < view.count; bin += THREADS)
        stored = stats_add(stored, bin_stats(&view, bin));
    stored = block_reduce(scratch).Reduce(
        stored, [](gradient_stats a, gradient_stats b) { return stats_add(a, b); });
    if (!threadIdx.x) in_common = stats_subtract(node, stored);
    __syncthreads();
    view.in_common = in_common;
    return view;
}

static __global__ __launch_bounds__(THREADS) void category_kernel(GROW_STATE, level_info level,
                                                                  split_candidates candidates) {
    __shared__ uint64_t fast_keys[FAST_KEYS];
    __shared__ int count;
    const category_search scaled = category_search_of(&state, blockIdx.y), *categorical = &scaled;
    const int tree = int(blockIdx.y), side = int(blockIdx.z);
    const int64_t part = blockIdx.x % categorical->count,
                  index = level.first_task + blockIdx.x / categorical->count;
    histogram_task task;
    if (!find_task(&state.nodes, tree, index, &task)) return;
    const int64_t scratch = scratch_index(&state.pool, level, tree, index, side);
    split *out =
        candidates_of(&candidates, scratch) + candidates.tile_parts + candidates.entry_parts + part;
    const category_column about = categorical->columns[part];
    const split_evaluator evaluator =
        node_evaluator(&state.nodes, tree, node_on(&task, side), rules_of(&state.params, tree));
    if (!may_search_categories(&state, tree, level.depth, node_on(&task, side), about.local,
                               &evaluator)) {
        if (!threadIdx.x) *out = no_split();
        return;
    }
    if (!threadIdx.x) count = 0;
    const bin_view view = view_of(state, task, side, evaluator.node, about);
    const column_info column = state.binned.info[about.local];
    uint64_t *keys = keys_for(&state.categorical, scratch, about, fast_keys);
    uint32_t *set = candidate_set(&state.categorical, scratch, column);
    for (int bin = 1 + int(threadIdx.x); bin < view.count; bin += THREADS)
        if (bin_stats(&view, bin).h)
            keys[atomicAdd(&count, 1)] = category_key(categorical, &view, bin);
    for (int word = int(threadIdx.x); word < words_for_bins(about.bins); word += THREADS)
        set[word] = 0;
    __syncthreads();
    sort_keys(keys, count);
    if (threadIdx.x) return;
    split best = search_sets(categorical, &view, evaluator, keys, count, set);
    finish_split(&best, about.local, column, bin_stats(&view, MISSING_BIN), evaluator.node);
    *out = best;
}

void cuda_search_categories(const grow_workspace *workspace, level_info level) {
    dim3 grid = parts_grid(workspace, level, workspace->state.categorical.count);
    grid.z = 1 + level.subtract;
    launch(workspace->dev, "searching categories", category_kernel, {grid, THREADS},
           workspace->state, level, workspace->candidates);
}
