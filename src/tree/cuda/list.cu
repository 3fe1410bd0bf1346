// Getting a batch ready on the GPU: listing the level's rows node by node, and clearing histograms.
//
// A block numbers its chunk's rows within each node, reserves room in the list for all of a node's
// rows at once, and writes them there. Their order within a node changes no sum. But histograms are
// built faster if adjacent rows stay adjacent, so a warp's lanes take adjacent rows.
#include "tree/cuda/row_groups.cuh"
#include "tree/cuda/segments.cuh"

// Loads the thread's numbers for a chunk. A row past the end gets UINT32_MAX.
template <typename Number>
static __device__ void load_chunk(const Number *numbers, uint32_t count, uint32_t first_row,
                                  uint32_t (&loaded)[THREAD_ROWS]) {
    const Number *own = in_register(numbers + row_in_chunk(first_row, 0));
    const int left = int(count - min(count, row_in_chunk(first_row, 0)));
#pragma unroll
    for (int step = 0; step < THREAD_ROWS; step++)
        loaded[step] = step * ROW_THREADS < left ? own[ptrdiff_t(step) * ROW_THREADS] : UINT32_MAX;
}

// Shared memory has two numbers for each of `room` nodes. With WIDE, the level may have more nodes,
// and a row of one of the later ones reserves its own place.
template <typename Id, bool WIDE>
static __device__ void list_rows(const grow_state &state, uint32_t blocks, uint32_t room) {
    extern __shared__ uint32_t local_counts[];
    if (!WIDE) room = MAX_LOCAL_NODES;
    uint32_t *starts = local_counts + room;
    const row_state &rows = state.rows;
    const int tree = int(blockIdx.y);
    const uint32_t count = uint32_t(rows.count);
    uint32_t coming[THREAD_ROWS]; // the next chunk's node IDs
    load_chunk(tree_node_ids<Id>(rows), count, blockIdx.x * CHUNK_ROWS, coming);
    const tree_frontier frontier = state.nodes.frontiers[tree];
    const uint32_t width = frontier.end - frontier.begin, local_nodes = min(width, room);
    if (!width) return;
    uint32_t *cursors = state.nodes.cursors + tree * state.nodes.max_nodes + frontier.begin;
    listed_row *list = in_register(rows.list + tree * rows.count);
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < local_nodes; i += ROW_THREADS) {
        local_counts[i] = 0;
        starts[i] = cursors[i];
    }
    __syncthreads();
    for (uint32_t first_row = blockIdx.x * CHUNK_ROWS; first_row < count;
         first_row += blocks * CHUNK_ROWS) {
        uint32_t index[THREAD_ROWS], words[THREAD_ROWS], order[THREAD_ROWS];
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) index[step] = coming[step] - frontier.begin;
        load_chunk(digit_words(&rows, tree, 0), count, first_row, words);
        load_chunk(tree_node_ids<Id>(rows), count, first_row + blocks * CHUNK_ROWS, coming);
        if (rows.some_idle)
#pragma unroll
            for (int step = 0; step < THREAD_ROWS; step++)
                if (index[step] < width && !is_active(&rows, tree, row_in_chunk(first_row, step)))
                    index[step] = UINT32_MAX;
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            order[step] = index[step] < local_nodes ? starts[index[step]] : NOT_LISTED;
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            if (order[step] != NOT_LISTED) order[step] = atomicAdd(&local_counts[index[step]], 1);
            if (WIDE && index[step] >= local_nodes && index[step] < width &&
                cursors[index[step]] != NOT_LISTED)
                order[step] = atomicAdd(&cursors[index[step]], 1);
        }
        __syncthreads();
#pragma unroll 1
        for (uint32_t i = threadIdx.x; i < local_nodes; i += ROW_THREADS) {
            if (local_counts[i]) starts[i] = atomicAdd(&cursors[i], local_counts[i]);
            local_counts[i] = 0;
        }
        __syncthreads();
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            if (order[step] != NOT_LISTED)
                list[order[step] + (!WIDE || index[step] < local_nodes ? starts[index[step]] : 0)] =
                    {row_in_chunk(first_row, step), words[step]};
    }
}

// The first `row_blocks` list, and the others clear, which saves a launch.
template <typename Id, bool WIDE>
static __global__
__launch_bounds__(ROW_THREADS) void list_kernel(GROW_STATE, level_info level, uint32_t row_blocks,
                                                uint32_t room, batch_clearing clearing) {
    wait_for_previous_kernel();
    if (blockIdx.x < row_blocks)
        list_rows<Id, WIDE>(state, row_blocks, room);
    else
        clear_borders(state, level, clearing, blockIdx.x - row_blocks);
}

void cuda_start_batch(const grow_workspace *workspace, level_info level) {
    const grow_state &state = workspace->state;
    const auto kernel = !has_short_ids(&state.rows)     ? list_kernel<uint32_t, true>
                        : level.width > MAX_LOCAL_NODES ? list_kernel<uint16_t, true>
                                                        : list_kernel<uint16_t, false>;
    const uint32_t room = local_nodes_for(workspace->dev, level.width, 2 * sizeof(uint32_t));
    const size_t bytes = 2 * sizeof(uint32_t) * room;
    const uint32_t row_blocks = lists_rows(level) ? count_row_blocks(workspace, kernel, bytes) : 0;
    const batch_clearing clearing = plan_clearing(workspace, level);
    launch(
        workspace->dev, "listing rows", kernel,
        {dim3(row_blocks + clearing_blocks(clearing), state.tree_count), ROW_THREADS, bytes, EARLY},
        state, level, row_blocks, room, clearing);
}
