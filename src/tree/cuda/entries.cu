// Building, subtracting and searching the sums of the columns of entries on the GPU.
#include <cub/block/block_scan.cuh>

#include "tree/cuda/ops.cuh"
#include "tree/schedule.h"
#include "tree/search.h"

constexpr int THREADS = RUN_COLUMNS, BLOCK_BINS = 8 * THREADS;

// A block takes a stretch of one task's bins.
template <bool SUBTRACT> static __global__ void entry_bins_kernel(TREES, level at, uint32_t parts) {
    task job;
    if (!find_task(&trees, blockIdx.y, at.first_task + blockIdx.x / parts, &job)) return;
    const int64_t built = entries_at(&trees, blockIdx.y, job.slot);
    const int64_t parent = entries_at(&trees, blockIdx.y, job.sibling_slot);
    const int64_t from = int64_t(blockIdx.x % parts) * BLOCK_BINS;
    const int64_t to = min_i64(from + BLOCK_BINS, trees.by_entry.bins);
    for (int64_t bin = from + threadIdx.x; bin < to; bin += THREADS)
        if (SUBTRACT)
            subtract_entry_bin(&trees, parent + bin, built + bin);
        else
            clear_entry_bin(&trees, built + bin);
}

// A row has `lanes` adjacent threads. Two of them take an entry, one for each sum, so that both
// atomics go to memory as one request.
static __global__ void entry_rows_kernel(TREES, level at, uint32_t lanes) {
    const int64_t tree = blockIdx.y, thread = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const piece rows = batch_rows(&trees, at, tree);
    const entry_matrix &matrix = trees.by_entry;
    const uint32_t lane = threadIdx.x % lanes;
    for (int64_t i = rows.begin + thread / lanes; i < rows.end;
         i += int64_t(gridDim.x) * (THREADS / lanes)) {
        const int64_t row = at.listed ? trees.list[tree * trees.rows + i].row : i;
        const int32_t slot = node_of(&trees, tree, place_of(&trees, tree, row))->slot;
        const int64_t first = entries_at(&trees, tree, slot), end = matrix.row_start[row + 1];
        const sums whole = integers_of(&trees, tree, row);
        for (int64_t e = matrix.row_start[row] + lane / 2; e < end; e += lanes / 2) {
            const int64_t bin = first + matrix.entries[e];
            sums *total = &trees.entry_pool[bin];
            atomic_add(lane % 2 ? &total->h : &total->g, lane % 2 ? whole.h : whole.g);
            if (trees.entry_rows && lane % 2) atomicAdd(&trees.entry_rows[bin], 1);
        }
    }
}

void cuda_build_entries(const workspace *work, level at) {
    const growth &trees = work->trees;
    const uint32_t parts = blocks_for(trees.by_entry.bins, BLOCK_BINS);
    const launch_shape on_bins = {parts_grid(work, at, parts), THREADS};
    uint32_t lanes = 2;
    while (lanes < WARP && lanes < 2 * work->row_entries) lanes *= 2;
    const int64_t blocks = min_i64(divide_up(trees.rows * lanes, THREADS),
                                   resident_blocks(work->dev, entry_rows_kernel, THREADS, 0));
    launch(work->dev, "clearing entries' sums", entry_bins_kernel<false>, on_bins, trees, at,
           parts);
    launch(work->dev, "adding entries", entry_rows_kernel,
           {dim3(unsigned(blocks), trees.trees), THREADS}, trees, at, lanes);
    if (at.subtract)
        launch(work->dev, "subtracting entries' sums", entry_bins_kernel<true>, on_bins, trees, at,
               parts);
}

// Each thread takes a band of the column's bins, and a scan gives it the sum of those before.
static __device__ split search_many_bins(const growth &trees, int depth, const task &job, int side,
                                         judge by, int32_t local) {
    using block_scan = cub::BlockScan<gradient_stats, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ block_scan::TempStorage scratch;
    const column_facts column = trees.facts[local];
    if (!may_split_on(&trees, blockIdx.y, depth, node_on(&job, side), column)) return no_split();
    bin_view view = entry_column(&trees, blockIdx.y, slot_on(&job, side), local);
    const int band = (view.count + THREADS - 1) / THREADS;
    const int from = min(int(threadIdx.x) * band, view.count), to = min(from + band, view.count);
    gradient_stats before, stored;
    block_scan(scratch).ExclusiveScan(
        tally_between(&view, from, to), before, gradient_stats{},
        [](gradient_stats a, gradient_stats b) { return stats_add(a, b); }, stored);
    view.in_common = stats_subtract(by.node, stored);
    by.monotone = column.monotone;
    split best = search_band(&view, by, from, to, before);
    finish_split(&best, local, column, tally_in(&view, MISSING_BIN), by.node);
    return best;
}

// A block takes a run for one node, and a thread takes a column unless the run's has many bins.
static __global__ __launch_bounds__(THREADS) void entry_search_kernel(TREES, level at,
                                                                      const entry_run *runs,
                                                                      finals final) {
    const int tree = int(blockIdx.y), side = int(blockIdx.z);
    const uint32_t parts = uint32_t(final.runs), part = blockIdx.x % parts;
    const int64_t index = at.first_task + blockIdx.x / parts;
    const entry_run run = runs[part];
    task job;
    if (!find_task(&trees, tree, index, &job)) return;
    const judge by = judge_for(&trees, tree, node_on(&job, side), trees.rules);
    split best = no_split();
    if (run.many_bins)
        best = search_many_bins(trees, at.depth, job, side, by, run.first);
    else if (int(threadIdx.x) < run.count)
        best = search_entry_column(&trees, tree, at.depth, &job, side, by,
                                   run.first + int(threadIdx.x));
    send_finalist<THREADS / WARP>(best,
                                  finalists_of(&final, seat_of(&trees, at, tree, index, side)) +
                                      final.tile_parts + part);
}

void cuda_search_entries(const workspace *work, level at) {
    dim3 grid = parts_grid(work, at, work->final.runs);
    grid.z = 1 + at.subtract;
    launch(work->dev, "searching entries' sums", entry_search_kernel, {grid, THREADS}, work->trees,
           at, work->runs, work->final);
}
