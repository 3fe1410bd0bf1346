// The GPU's operations for growing trees. tree/grow_ops.h says what each does.
#pragma once

#include "base/device/cuda/launch.cuh"
#include "tree/grow_ops.h"
#include "tree/rows.h"

void cuda_join(const grow_workspace *workspace);
void cuda_gather(const grow_workspace *workspace);
void cuda_start(const grow_workspace *workspace, int64_t first_tree);
void cuda_plan(const grow_workspace *workspace, level_info level);
void cuda_start_batch(const grow_workspace *workspace, level_info level);
void cuda_build_tiles(const grow_workspace *workspace, level_info level);
void cuda_search_tiles(const grow_workspace *workspace, level_info level);
void cuda_build_entries(const grow_workspace *workspace, level_info level);
void cuda_search_entries(const grow_workspace *workspace, level_info level);
void cuda_search_two_bits(const grow_workspace *workspace, level_info level);
void cuda_search_categories(const grow_workspace *workspace, level_info level);
void cuda_propose(const grow_workspace *workspace, level_info level);
void cuda_select(const grow_workspace *workspace, level_info level);
void cuda_decide(const grow_workspace *workspace);
void cuda_descend(const grow_workspace *workspace, int64_t counted);
void cuda_prune(const grow_workspace *workspace, int64_t nodes);
void cuda_value(const grow_workspace *workspace, int64_t nodes);
void cuda_restore_monotonicity(const grow_workspace *workspace);
void cuda_add(const grow_workspace *workspace, double *margins);

// A kernel's first parameter. With __grid_constant__, helpers can take the address of a part
// without each thread making a copy of it.
#define GROW_STATE const __grid_constant__ grow_state state

// In a pass over the rows, a block takes a chunk of one tree's rows at a time. Each thread has
// several rows in flight: see row_in_chunk() and row_groups.cuh. A block keeps counts or sums in
// shared memory for the first MAX_LOCAL_NODES nodes, or the first local_nodes_for(), and updates
// those of any others in global memory.
constexpr int ROW_THREADS = 256, THREAD_ROWS = 8, CHUNK_ROWS = ROW_THREADS * THREAD_ROWS;
constexpr int MAX_LOCAL_NODES = 2048;

// How many of a level's `width` nodes a block keeps `node_bytes` for in dynamic shared memory. A
// very wide level gets more, since its adjacent nodes' atomics in global memory would wait for each
// other.
inline uint32_t local_nodes_for(const device *dev, int64_t width, size_t node_bytes) {
    constexpr int64_t WIDE_LOCAL_NODES = 8192;
    if (width <= MAX_LOCAL_NODES) return MAX_LOCAL_NODES;
    return uint32_t(
        clamp_i64(int64_t(dev->shared_bytes / 3 / node_bytes), MAX_LOCAL_NODES, WIDE_LOCAL_NODES));
}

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

// How many blocks a pass has for each tree. It has no more than run at once, so that a block's sums
// in shared memory serve many chunks.
template <typename Kernel>
unsigned count_row_blocks(const grow_workspace *workspace, Kernel kernel, size_t shared_bytes) {
    const grow_state &state = workspace->state;
    const int64_t chunks = divide_up(state.rows.count, CHUNK_ROWS);
    const int64_t most = max_i64(
        1, resident_blocks(workspace->dev, kernel, ROW_THREADS, shared_bytes) / state.tree_count);
    return blocks_for(chunks, divide_up(chunks, most));
}

// The shape of a pass over the rows. It is EARLY, so the kernel must call
// wait_for_previous_kernel().
template <typename Kernel>
launch_shape on_rows(const grow_workspace *workspace, Kernel kernel, size_t shared_bytes = 0) {
    return {dim3(count_row_blocks(workspace, kernel, shared_bytes), workspace->state.tree_count),
            ROW_THREADS, shared_bytes, EARLY};
}

template <typename... Parameters, typename... Arguments>
void launch_on_rows(const grow_workspace *workspace, const char *what,
                    void (*kernel)(grow_state, Parameters...), Arguments... arguments) {
    launch(workspace->dev, what, kernel, on_rows(workspace, kernel), workspace->state,
           arguments...);
}

// Each lane gets the sums of lane `from`.
inline __device__ gradient_stats shuffle_stats(gradient_stats own, int from) {
    return {__shfl_sync(ALL_LANES, own.g, from), __shfl_sync(ALL_LANES, own.h, from),
            __shfl_sync(ALL_LANES, own.rows, from)};
}

// The grid for kernels whose blocks each take one part of one task of the batch.
inline dim3 parts_grid(const grow_workspace *workspace, level_info level, int64_t parts) {
    return {unsigned((level.end_task - level.first_task) * parts),
            unsigned(workspace->state.tree_count)};
}
