// Searching the entry columns' histograms for thresholds on the GPU.
#include <cub/block/block_scan.cuh>

#include "tree/cuda/candidates.cuh"
#include "tree/search.h"

constexpr int THREADS = RANGE_COLUMNS;

// Each thread takes a band of the column's bins, and a scan gives it the sum of those before.
static __device__ split search_many_bins(const grow_state &state, int depth,
                                         const histogram_task &task, int side,
                                         split_evaluator evaluator, int32_t local) {
    using block_scan = cub::BlockScan<gradient_stats, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ block_scan::TempStorage scratch;
    const column_info column = state.binned.info[local];
    if (!may_split_on(&state.choice, &state.nodes, &state.params, blockIdx.y, depth,
                      node_on(&task, side), column))
        return no_split();
    bin_view view =
        entry_column(&state.binned, &state.pool, blockIdx.y, slot_on(&task, side), local);
    const int band = (view.count + THREADS - 1) / THREADS;
    const int from = min(int(threadIdx.x) * band, view.count), to = min(from + band, view.count);
    gradient_stats before, stored;
    block_scan(scratch).ExclusiveScan(
        sum_bins(&view, from, to), before, gradient_stats{},
        [](gradient_stats a, gradient_stats b) { return stats_add(a, b); }, stored);
    view.in_common = stats_subtract(evaluator.node, stored);
    evaluator.monotone = column.monotone;
    split best = search_thresholds(&view, evaluator, from, to, before);
    finish_split(&best, local, column, bin_stats(&view, MISSING_BIN), evaluator.node);
    return best;
}

// A block takes an entry_range for one node. A thread takes a column or, if the range is one column
// with many bins, some of its bins.
static __global__ __launch_bounds__(THREADS) void entry_search_kernel(
    GROW_STATE, level_info level, const entry_range *entry_ranges, split_candidates candidates) {
    const int tree = int(blockIdx.y), side = int(blockIdx.z);
    const uint32_t parts = uint32_t(candidates.entry_parts), part = blockIdx.x % parts;
    const int64_t index = level.first_task + blockIdx.x / parts;
    wait_for_previous_kernel();
    const entry_range range = entry_ranges[part];
    histogram_task task;
    if (!find_task(&state.nodes, tree, index, &task)) return;
    const split_evaluator evaluator =
        node_evaluator(&state.nodes, tree, node_on(&task, side), rules_of(&state.params, tree));
    split best = no_split();
    if (range.many_bins)
        best = search_many_bins(state, level.depth, task, side, evaluator, range.first);
    else if (int(threadIdx.x) < range.count)
        best = search_entry_column(&state, tree, level.depth, &task, side, evaluator,
                                   range.first + int(threadIdx.x));
    append_block_best<THREADS / WARP>(candidates,
                                      scratch_index(&state.pool, level, tree, index, side), best);
}

void cuda_search_entries(const grow_workspace *workspace, level_info level) {
    dim3 grid = parts_grid(workspace, level, workspace->candidates.entry_parts);
    grid.z = 1 + level.subtract;
    launch(workspace->dev, "searching entries' sums", entry_search_kernel,
           {grid, THREADS, 0, EARLY}, workspace->state, level, workspace->entry_ranges,
           workspace->candidates);
}
