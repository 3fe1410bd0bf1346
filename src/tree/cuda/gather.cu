// Copying each tree's sample of the columns on the GPU.
#include "tree/cuda/ops.cuh"
#include "tree/histogram.h"

// A thread takes a row of one tile, and a warp's loads of a column are adjacent where the source
// lies column by column.
static __global__ __launch_bounds__(ROW_THREADS) void gather_kernel(TREES) {
    __shared__ int32_t columns[TILE_COLUMNS];
    const int64_t tile = blockIdx.x % trees.tiles, tree = blockIdx.y;
    const int64_t row = blockIdx.x / trees.tiles * ROW_THREADS + threadIdx.x;
    if (threadIdx.x < TILE_COLUMNS)
        columns[threadIdx.x] = column_in_tiles(&trees, tree, tile * TILE_COLUMNS + threadIdx.x);
    __syncthreads();
    if (row >= trees.rows) return;
    uint32_t quads[TILE_COLUMNS / 4] = {};
#pragma unroll
    for (int c = 0; c < TILE_COLUMNS; c++) // padding repeats column 0, and is never searched
        quads[c / 4] |= uint32_t(*bin_cell(trees.by_column, row, max(columns[c], 0))) << c % 4 * 8;
    auto *out = reinterpret_cast<uint4 *>(bin_cell(trees.by_row, row, tile * TILE_COLUMNS) +
                                          tree * trees.tree_stride);
    out[0] = {quads[0], quads[1], quads[2], quads[3]};
    out[1] = {quads[4], quads[5], quads[6], quads[7]};
}

void cuda_gather(const workspace *work) {
    const growth &trees = work->trees;
    const dim3 grid(blocks_for(trees.rows, ROW_THREADS) * unsigned(trees.tiles), trees.trees);
    launch(work->dev, "copying sampled columns", gather_kernel, {grid, ROW_THREADS}, trees);
}
