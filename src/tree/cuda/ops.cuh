// The GPU's operations for growing trees. tree/grow_ops.h says what each does.
#pragma once

#include "base/launch.cuh"
#include "tree/grow_ops.h"

void cuda_start(const workspace *work);
void cuda_build(const workspace *work, level at);
stave_status cuda_prepare_search(workspace *work);
void cuda_search(const workspace *work, level at);
void cuda_select(const workspace *work, level at);
void cuda_decide(const workspace *work);
void cuda_descend(const workspace *work);
void cuda_plan(const workspace *work, level at);
void cuda_list(const workspace *work);
void cuda_value(const workspace *work, int64_t nodes);
void cuda_add(const workspace *work, double *margins);

// In a pass over the rows, a block takes a chunk of one tree's at a time. A warp's lanes take
// adjacent rows, and each thread has several rows in flight. A block keeps its own tallies, in
// shared memory, for up to TALLIED_NODES nodes.
constexpr int ROW_THREADS = 256, THREAD_ROWS = 8, CHUNK_ROWS = ROW_THREADS * THREAD_ROWS;
constexpr int TALLIED_NODES = 2048;

inline __device__ uint32_t row_in_chunk(uint32_t top, int step) {
    return top + step * ROW_THREADS + threadIdx.x;
}

constexpr uint32_t NO_ROW = UINT32_MAX; // the place of a row past the end

inline __device__ void load_places(const growth &trees, uint32_t top,
                                   uint32_t (&places)[THREAD_ROWS]) {
#pragma unroll
    for (int step = 0; step < THREAD_ROWS; step++) {
        const uint32_t row = row_in_chunk(top, step);
        places[step] = row < trees.rows ? place_of(&trees, blockIdx.y, row) : NO_ROW;
    }
}

// Runs the statement that follows for each of the block's chunks, from row `top` on.
#define FOR_EACH_CHUNK(trees)                                                                      \
    for (uint32_t top = blockIdx.x * CHUNK_ROWS; top < (trees).rows; top += gridDim.x * CHUNK_ROWS)

// Launches no more blocks than run at once, so that their tallies serve many chunks.
template <typename... Parameters, typename... Arguments>
void launch_on_rows(const workspace *work, const char *what, void (*kernel)(growth, Parameters...),
                    Arguments... arguments) {
    const growth &trees = work->trees;
    const int64_t chunks = divide_up(trees.rows, CHUNK_ROWS);
    const int64_t most =
        max_i64(1, resident_blocks(work->dev, kernel, ROW_THREADS, 0) / trees.trees);
    const dim3 grid(blocks_for(chunks, divide_up(chunks, most)), trees.trees);
    launch(work->dev, what, kernel, {grid, ROW_THREADS}, trees, arguments...);
}
