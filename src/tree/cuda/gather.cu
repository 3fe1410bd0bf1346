// Copying each tree's sample of the columns on the GPU.
#include "tree/cuda/ops.cuh"
#include "tree/histogram.h"

constexpr int THREAD_COLUMNS = 16, BLOCK_COLUMNS = 64, QUAD = 4;
constexpr int ACROSS = BLOCK_COLUMNS / THREAD_COLUMNS, BLOCK_ROWS = ROW_THREADS / ACROSS * QUAD;

// Loads four rows of a column. In a column-major matrix, which is padded, they are one word.
template <bool BY_COLUMN>
static __device__ uint32_t load_quad(const binned_columns &binned, const row_state &rows,
                                     int64_t first_row, int32_t column) {
    if (BY_COLUMN)
        return *reinterpret_cast<const uint32_t *>(bin_cell(binned.by_column, first_row, column));
    uint32_t quad = 0;
#pragma unroll
    for (int r = 0; r < QUAD; r++)
        quad |=
            uint32_t(*bin_cell(binned.by_column, min_i64(first_row + r, rows.count - 1), column))
            << r * 8;
    return quad;
}

// A thread transposes four rows of 16 columns, so that a warp reads and writes whole sectors.
template <bool BY_COLUMN>
static __global__ __launch_bounds__(ROW_THREADS) void gather_kernel(GROW_STATE, uint32_t across) {
    __shared__ int32_t columns[BLOCK_COLUMNS];
    const int64_t left = int64_t(blockIdx.x % across) * BLOCK_COLUMNS, tree = blockIdx.y;
    const int64_t first_row =
        int64_t(blockIdx.x / across) * BLOCK_ROWS + int64_t(threadIdx.x / ACROSS) * QUAD;
    const int first = int(threadIdx.x) % ACROSS * THREAD_COLUMNS;
    if (threadIdx.x < BLOCK_COLUMNS) // padding repeats column 0, and is never searched
        columns[threadIdx.x] = max(column_in_tiles(&state.tiled, tree, left + threadIdx.x), 0);
    __syncthreads();
    if (first_row >= state.rows.count || left + first >= state.tiled.tiles * TILE_COLUMNS) return;
    uint32_t quads[THREAD_COLUMNS];
#pragma unroll
    for (int c = 0; c < THREAD_COLUMNS; c++)
        quads[c] = load_quad<BY_COLUMN>(state.binned, state.rows, first_row, columns[first + c]);
#pragma unroll
    for (int r = 0; r < QUAD; r++) {
        const auto word = [&](int c) {
            const uint32_t pair = 0x40 + 0x11 * r; // byte r of each of two words
            return __byte_perm(__byte_perm(quads[c], quads[c + 1], pair),
                               __byte_perm(quads[c + 2], quads[c + 3], pair), 0x5410);
        };
        if (first_row + r < state.rows.count)
            *reinterpret_cast<uint4 *>(bin_cell(state.tiled.by_row, first_row + r, left + first) +
                                       tree * state.tiled.tree_stride) = {word(0), word(4), word(8),
                                                                          word(12)};
    }
}

void cuda_gather(const grow_workspace *workspace) {
    const grow_state &state = workspace->state;
    const uint32_t across = blocks_for(state.tiled.tiles * TILE_COLUMNS, BLOCK_COLUMNS);
    launch(workspace->dev, "copying sampled columns",
           state.binned.by_column.row_stride == 1 ? gather_kernel<true> : gather_kernel<false>,
           {dim3(blocks_for(state.rows.count, BLOCK_ROWS) * across, state.tree_count), ROW_THREADS},
           state, across);
}
