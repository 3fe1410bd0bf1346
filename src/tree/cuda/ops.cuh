// The GPU's operations for growing trees. tree/grow_ops.h says what each does.
#pragma once

#include "base/device/cuda/launch.cuh"
#include "tree/grow_ops.h"
#include "tree/rows.h"

stave_status cuda_prepare(grow_workspace *workspace);
void cuda_gather(const grow_workspace *workspace);
void cuda_start(const grow_workspace *workspace);
void cuda_plan(const grow_workspace *workspace, level_info level);
void cuda_list(const grow_workspace *workspace);
void cuda_build_tiles(const grow_workspace *workspace, level_info level);
void cuda_search_tiles(const grow_workspace *workspace, level_info level);
void cuda_build_entries(const grow_workspace *workspace, level_info level);
void cuda_search_entries(const grow_workspace *workspace, level_info level);
void cuda_search_two_bits(const grow_workspace *workspace, level_info level);
void cuda_search_categories(const grow_workspace *workspace, level_info level);
void cuda_propose(const grow_workspace *workspace, level_info level);
void cuda_select(const grow_workspace *workspace, level_info level);
void cuda_decide(const grow_workspace *workspace);
void cuda_descend(const grow_workspace *workspace);
void cuda_prune(const grow_workspace *workspace, int64_t nodes);
void cuda_value(const grow_workspace *workspace, int64_t nodes);
void cuda_restore_monotonicity(const grow_workspace *workspace);
void cuda_add(const grow_workspace *workspace, double *margins);

// A kernel's first parameter. With __grid_constant__, helpers can take the address of a part
// without each thread making a copy of it.
#define GROW_STATE const __grid_constant__ grow_state state

// In a pass over the rows, a block takes a chunk of one tree's rows at a time. A warp's lanes take
// adjacent rows, and each thread has several rows in flight. A block keeps counts or sums in shared
// memory for the first MAX_LOCAL_NODES nodes, and updates those of any others in global memory.
constexpr int ROW_THREADS = 256, THREAD_ROWS = 8, CHUNK_ROWS = ROW_THREADS * THREAD_ROWS;
constexpr int MAX_LOCAL_NODES = 2048;

inline __device__ uint32_t row_in_chunk(uint32_t first_row, int step) {
    return first_row + step * ROW_THREADS + threadIdx.x;
}

constexpr uint32_t NO_ROW = UINT32_MAX; // in place of a node's ID, for a row past the end

inline __device__ void load_node_ids(const row_state &rows, uint32_t first_row,
                                     uint32_t (&node_ids)[THREAD_ROWS]) {
#pragma unroll
    for (int step = 0; step < THREAD_ROWS; step++) {
        const uint32_t row = row_in_chunk(first_row, step);
        node_ids[step] = row < rows.count ? row_node(&rows, blockIdx.y, row) : NO_ROW;
    }
}

// Runs the statement that follows for each of the block's chunks, which starts at `first_row`.
#define FOR_EACH_CHUNK(rows)                                                                       \
    for (uint32_t first_row = blockIdx.x * CHUNK_ROWS; first_row < (rows).count;                   \
         first_row += gridDim.x * CHUNK_ROWS)

// Launches a pass over the rows. It has no more blocks than run at once, so that a block's sums in
// shared memory serve many chunks. The launch is EARLY, so the kernel must call
// wait_for_previous_kernel().
template <typename... Parameters, typename... Arguments>
void launch_on_rows(const grow_workspace *workspace, const char *what,
                    void (*kernel)(grow_state, Parameters...), Arguments... arguments) {
    const grow_state &state = workspace->state;
    const int64_t chunks = divide_up(state.rows.count, CHUNK_ROWS);
    const int64_t most =
        max_i64(1, resident_blocks(workspace->dev, kernel, ROW_THREADS, 0) / state.tree_count);
    const dim3 grid(blocks_for(chunks, divide_up(chunks, most)), state.tree_count);
    launch(workspace->dev, what, kernel, {grid, ROW_THREADS, 0, EARLY}, state, arguments...);
}

// Whether this lane holds the warp's best split, in the order of split_beats(). Exactly one does.
inline __device__ bool wins_warp(const split &own) {
    const uint64_t score = double_bits(own.score); // not negative, so its bits order as it does
    const uint32_t ranks[] = {~uint32_t(score >> 32), ~uint32_t(score), uint32_t(own.column),
                              uint32_t(own.local), own.bin};
    bool ahead = true;
#pragma unroll
    for (const uint32_t rank : ranks) ahead &= rank == warp_min(ahead ? rank : UINT32_MAX);
    return int(threadIdx.x) % WARP == __ffs(int(__ballot_sync(ALL_LANES, ahead))) - 1;
}

// Writes the best of the splits of a block's threads.
template <int WARPS> __device__ void write_block_best(const split &own, split *out) {
    __shared__ split leaders[WARPS];
    __syncthreads();
    if (wins_warp(own)) leaders[threadIdx.x / WARP] = own;
    __syncthreads();
    if (threadIdx.x >= WARP) return;
    const split leader = leaders[threadIdx.x % WARPS];
    if (wins_warp(leader)) *out = leader;
}

// Chooses the number of segments, for one to four waves of blocks, that leaves the least of the GPU
// idle in the last wave.
inline int64_t count_segments(int64_t resident, int64_t across) {
    int64_t segments = 1;
    double best = 0;
    for (int waves = 1; waves <= 4; waves++) {
        const int64_t count = max_i64(1, waves * resident / across);
        const double busy = double(count * across) / double(round_up(count * across, resident));
        if (busy > best + 0.04) {
            best = busy;
            segments = count;
        }
    }
    return segments;
}

// The grid for kernels whose blocks each take one part of one task of the batch.
inline dim3 parts_grid(const grow_workspace *workspace, level_info level, int64_t parts) {
    return {unsigned((level.end_task - level.first_task) * parts),
            unsigned(workspace->state.tree_count)};
}
