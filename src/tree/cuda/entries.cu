// Building, subtracting and searching the entry columns' histograms on the GPU.
#include <cub/block/block_scan.cuh>

#include "tree/cuda/ops.cuh"
#include "tree/schedule.h"
#include "tree/search.h"

constexpr int THREADS = RANGE_COLUMNS, BLOCK_BINS = 8 * THREADS;

// Clears a task's histogram or, with SUBTRACT, subtracts it from its parent's. A block takes a
// range of one task's bins.
template <bool SUBTRACT>
static __global__ void entry_bins_kernel(GROW_STATE, level_info level, uint32_t parts) {
    histogram_task task;
    if (!find_task(&state.nodes, blockIdx.y, level.first_task + blockIdx.x / parts, &task)) return;
    const int64_t built = entries_at(&state.pool, blockIdx.y, task.slot);
    const int64_t parent = entries_at(&state.pool, blockIdx.y, task.sibling_slot);
    const int64_t from = int64_t(blockIdx.x % parts) * BLOCK_BINS;
    const int64_t to = min_i64(from + BLOCK_BINS, state.pool.entry_bins);
    for (int64_t bin = from + threadIdx.x; bin < to; bin += THREADS)
        if (SUBTRACT)
            subtract_entry_bin(&state.pool, parent + bin, built + bin);
        else
            clear_entry_bin(&state.pool, built + bin);
}

// Adds the listed rows' entries to their nodes' histograms. A row has `lanes` adjacent threads. Two
// of them take an entry, one for each sum, so that both atomics go to memory as one request.
static __global__ void entry_rows_kernel(GROW_STATE, level_info level, uint32_t lanes) {
    const int64_t tree = blockIdx.y, thread = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const row_range rows = batch_rows(&state.nodes, level, tree);
    const entry_matrix &matrix = state.binned.by_entry;
    const uint32_t lane = threadIdx.x % lanes;
    for (int64_t i = rows.begin + thread / lanes; i < rows.end;
         i += int64_t(gridDim.x) * (THREADS / lanes)) {
        const int64_t row = level.listed ? state.rows.list[tree * state.rows.count + i].row : i;
        const int32_t slot = node_of(&state.nodes, tree, row_node(&state.rows, tree, row))->slot;
        const int64_t first = entries_at(&state.pool, tree, slot), end = matrix.row_start[row + 1];
        const sums whole = quantized_gradient(&state.rows, tree, row);
        for (int64_t e = matrix.row_start[row] + lane / 2; e < end; e += lanes / 2) {
            const int64_t bin = first + matrix.entries[e];
            sums *total = &state.pool.entry_sums[bin];
            atomic_add(lane % 2 ? &total->h : &total->g, lane % 2 ? whole.h : whole.g);
            if (state.pool.entry_rows && lane % 2) atomicAdd(&state.pool.entry_rows[bin], 1);
        }
    }
}

void cuda_build_entries(const grow_workspace *workspace, level_info level) {
    const grow_state &state = workspace->state;
    const uint32_t parts = blocks_for(state.pool.entry_bins, BLOCK_BINS);
    const launch_shape on_bins = {parts_grid(workspace, level, parts), THREADS};
    uint32_t lanes = 2;
    while (lanes < WARP && lanes < 2 * workspace->row_entries) lanes *= 2;
    const int64_t blocks = min_i64(divide_up(state.rows.count * lanes, THREADS),
                                   resident_blocks(workspace->dev, entry_rows_kernel, THREADS, 0));
    launch(workspace->dev, "clearing entries' sums", entry_bins_kernel<false>, on_bins, state,
           level, parts);
    launch(workspace->dev, "adding entries", entry_rows_kernel,
           {dim3(unsigned(blocks), state.tree_count), THREADS}, state, level, lanes);
    if (level.subtract)
        launch(workspace->dev, "subtracting entries' sums", entry_bins_kernel<true>, on_bins, state,
               level, parts);
}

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
    write_block_best<THREADS / WARP>(
        best, candidates_of(&candidates, scratch_index(&state.pool, level, tree, index, side)) +
                  candidates.tile_parts + part);
}

void cuda_search_entries(const grow_workspace *workspace, level_info level) {
    dim3 grid = parts_grid(workspace, level, workspace->candidates.entry_parts);
    grid.z = 1 + level.subtract;
    launch(workspace->dev, "searching entries' sums", entry_search_kernel, {grid, THREADS},
           workspace->state, level, workspace->entry_ranges, workspace->candidates);
}
