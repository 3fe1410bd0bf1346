// Searching categorical columns for sets on the GPU. A block takes one column of one node. Its
// threads sort those of the node's categories that may be near an end of the order, and then a warp
// tries the sets at each end.
#include <cub/block/block_reduce.cuh>

#include "tree/cuda/candidates.cuh"
#include "tree/two_bit.h"

constexpr int THREADS = 256, WARPS = THREADS / WARP;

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
#pragma unroll 4
    for (int bin = int(threadIdx.x); bin < view.count; bin += THREADS)
        stored = stats_add(stored, bin_stats(&view, bin));
    stored = block_reduce(scratch).Reduce(
        stored, [](gradient_stats a, gradient_stats b) { return stats_add(a, b); });
    if (!threadIdx.x) in_common = stats_subtract(node, stored);
    __syncthreads();
    view.in_common = in_common;
    return view;
}

// A key's high half, which is all of it but the bin.
static __device__ uint32_t ratio_of(uint64_t key) {
    return uint32_t(key >> 32);
}

// The lanes' `n`-th lowest value, counted from 1.
static __device__ uint32_t nth_lowest(uint32_t own, int n) {
    uint32_t lowest = 0;
    for (int i = 0; i < n; i++) {
        lowest = warp_min(own);
        if (int(threadIdx.x) % WARP == __ffs(int(__ballot_sync(ALL_LANES, own == lowest))) - 1)
            own = UINT32_MAX;
    }
    return lowest;
}

// No set holds a category whose ratio lies strictly between these.
struct middle_ratios {
    uint32_t low, high;
};

// Each warp finds a ratio that its share of --cat-max-left categories do not exceed, among its
// threads' lowest ones. All the warps together then have enough categories up to the highest of
// these. The other end is alike.
static __device__ middle_ratios find_middle(const category_search *categorical,
                                            const bin_view &view) {
    __shared__ uint32_t lows[WARPS], highs[WARPS]; // the second are complements
    const int share = int(divide_up(categorical->max_left, WARPS));
    if (view.count <= THREADS / 2 || share > WARP) return {UINT32_MAX, 0};
    uint32_t low = UINT32_MAX, high = UINT32_MAX;
#pragma unroll 4
    for (int bin = 1 + int(threadIdx.x); bin < view.count; bin += THREADS) {
        const uint32_t ratio = ratio_of(category_key(categorical, &view, bin));
        if (!bin_stats(&view, bin).h) continue;
        low = min(low, ratio);
        high = min(high, ~ratio);
    }
    low = nth_lowest(low, share);
    high = nth_lowest(high, share);
    if (threadIdx.x % WARP == 0) {
        lows[threadIdx.x / WARP] = low;
        highs[threadIdx.x / WARP] = high;
    }
    __syncthreads();
    return {warp_max(lows[threadIdx.x % WARPS]), ~warp_max(highs[threadIdx.x % WARPS])};
}

// The sorted keys of a node's categories, without some in the middle.
struct end_keys {
    const uint64_t *keys;
    int count, with_middle;
};

// `spare` is for more than FAST_KEYS keys.
static __device__ end_keys sort_ends(const category_search *categorical, const bin_view &view,
                                     uint64_t *spare) {
    __shared__ uint64_t fast_keys[FAST_KEYS];
    __shared__ int count, with_middle;
    if (!threadIdx.x) count = with_middle = 0;
    __syncthreads();
    const middle_ratios middle = find_middle(categorical, view);
#pragma unroll 2
    for (int bin = 1 + int(threadIdx.x); bin < view.count; bin += THREADS) {
        const uint64_t key = category_key(categorical, &view, bin);
        if (!bin_stats(&view, bin).h) continue;
        atomicAdd(&with_middle, 1);
        if (ratio_of(key) > middle.low && ratio_of(key) < middle.high) continue;
        const int at = atomicAdd(&count, 1);
        (at < FAST_KEYS ? fast_keys : spare)[at] = key;
    }
    __syncthreads();
    if (count <= FAST_KEYS) {
        sort_keys(fast_keys, count);
        return {fast_keys, count, with_middle};
    }
    for (int at = int(threadIdx.x); at < FAST_KEYS; at += THREADS) spare[at] = fast_keys[at];
    __syncthreads();
    sort_keys(spare, count);
    return {spare, count, with_middle};
}

// One warp tries the sets that search_sets() tries at one end, a lane a set. Returns the lane's
// best, whose `bin` is the number of its categories or, with `singly`, the place of its one.
static __device__ split search_end(const bin_view &view, const split_evaluator &evaluator,
                                   end_keys ends, int most, bool singly, bool from_top) {
    const int lane = int(threadIdx.x) % WARP;
    const gradient_stats missing = bin_stats(&view, MISSING_BIN);
    gradient_stats before = missing;
    split best = no_split();
    for (int first = 0; first < most; first += WARP) {
        const int position = first + lane;
        gradient_stats sum = {};
        if (position < most)
            sum = bin_stats(&view, bin_of_key(ends.keys, ends.count, from_top, position));
        for (int back = 1; !singly && back < WARP; back *= 2)
            if (const gradient_stats earlier = shuffle_stats(sum, lane - back); lane >= back)
                sum = stats_add(sum, earlier);
        sum = stats_add(sum, before);
        if (position < most) try_threshold(&best, sum, missing, &evaluator, position + 1);
        if (!singly) before = shuffle_stats(sum, WARP - 1);
    }
    return best;
}

static __global__ __launch_bounds__(THREADS, 4) void category_kernel(GROW_STATE, level_info level,
                                                                     split_candidates candidates) {
    __shared__ split of_ends[2];
    wait_for_previous_kernel();
    const category_search scaled = category_search_of(&state, blockIdx.y), *categorical = &scaled;
    const int tree = int(blockIdx.y), side = int(blockIdx.z), warp = int(threadIdx.x) / WARP;
    const uint32_t columns = uint32_t(categorical->count);
    const int64_t index = level.first_task + blockIdx.x / columns;
    const category_column about = categorical->columns[blockIdx.x % columns];
    histogram_task task;
    if (!find_task(&state.nodes, tree, index, &task)) return;
    const int64_t scratch = scratch_index(&state.pool, level, tree, index, side);
    const split_evaluator evaluator =
        node_evaluator(&state.nodes, tree, node_on(&task, side), rules_of(&state.params, tree));
    if (!may_search_categories(&state, tree, level.depth, node_on(&task, side), about.local,
                               &evaluator))
        return;
    const column_info column = state.binned.info[about.local];
    uint32_t *set = candidate_set(categorical, scratch, column);
    for (int word = int(threadIdx.x); word < words_for_bins(about.bins); word += THREADS)
        set[word] = 0;
    const bin_view view = view_of(state, task, side, evaluator.node, about);
    const end_keys ends =
        sort_ends(categorical, view, keys_for(categorical, scratch, about, nullptr));
    const bool singly = one_against_rest(categorical, &view);
    if (warp < 2) {
        split_evaluator of_sets = evaluator;
        if (!singly) of_sets.rules.l2 += categorical->l2;
        const int most = singly && warp ? 0 : most_in_set(categorical, &view, ends.with_middle);
        const split own = search_end(view, of_sets, ends, most, singly, warp);
        if (wins_warp(own)) of_ends[warp] = own;
    }
    __syncthreads();
    if (warp) return;
    const gradient_stats missing = bin_stats(&view, MISSING_BIN);
    split best = no_split();
    try_split(&best, missing, &evaluator, 0, true);
    if (of_ends[0].score > best.score) best = of_ends[0];
    const bool from_top = of_ends[1].score > best.score;
    if (from_top) best = of_ends[1];
    for (int position = (singly && best.bin ? best.bin - 1 : 0) + int(threadIdx.x);
         position < best.bin; position += WARP) {
        const int32_t code = bin_of_key(ends.keys, ends.count, from_top, position) - 1;
        atomicOr(&set[code / 32], 1U << code % 32);
    }
    best.bin = 0;
    finish_split(&best, about.local, column, missing, evaluator.node);
    if (!threadIdx.x) append_candidate(candidates, scratch, best);
}

void cuda_search_categories(const grow_workspace *workspace, level_info level) {
    dim3 grid = parts_grid(workspace, level, workspace->state.categorical.count);
    grid.z = 1 + level.subtract;
    launch(workspace->dev, "searching categories", category_kernel, {grid, THREADS, 0, EARLY},
           workspace->state, level, workspace->candidates);
}
