// Moving rows to their nodes' children, and listing them by node, on the GPU.
#include "tree/cuda/ops.cuh"

// A row past the end is given a leaf's route.
static __device__ void load_routes(const row_state &rows, const node_table &nodes,
                                   uint32_t first_row, node_route (&routes)[THREAD_ROWS]) {
    const auto *all_routes =
        reinterpret_cast<const uint2 *>(nodes.routes + blockIdx.y * nodes.max_nodes);
    uint32_t node_ids[THREAD_ROWS];
    load_node_ids(rows, first_row, node_ids);
#pragma unroll
    for (int step = 0; step < THREAD_ROWS; step++) {
        const uint2 whole = node_ids[step] == NO_ROW ? uint2{} : __ldg(all_routes + node_ids[step]);
        memcpy(&routes[step], &whole, sizeof whole);
    }
}

// What its node's split says of a row, or nothing if another rank owns that split. Where no route
// is indirect, every lane reads a cell, so that no branch keeps the loads from overlapping.
template <bool INDIRECT>
static __device__ split_outcome owned_outcome(const binned_columns &binned, const node_table &nodes,
                                              uint32_t row, node_route route) {
    if (INDIRECT)
        return route.mine ? outcome_for_row(&binned, &nodes, blockIdx.y, row, route)
                          : split_outcome{};
    const split_outcome found =
        outcome_for_cell(route, cell_for(&binned, route.mine ? row : 0, route));
    return {route.mine && found.decision, route.mine && found.missing};
}

static bool reads_indirectly(const binned_columns &binned) {
    return binned.any_indirect || !binned.dense_columns;
}

// A warp's vote on its 32 rows is one word of a bit vector.
template <bool INDIRECT>
static __global__ __launch_bounds__(ROW_THREADS) void decide_kernel(GROW_STATE) {
    wait_for_previous_kernel();
    FOR_EACH_CHUNK (state.rows) {
        node_route routes[THREAD_ROWS];
        split_outcome found[THREAD_ROWS];
        load_routes(state.rows, state.nodes, first_row, routes);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            found[step] = owned_outcome<INDIRECT>(state.binned, state.nodes,
                                                  row_in_chunk(first_row, step), routes[step]);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t decisions = __ballot_sync(ALL_LANES, found[step].decision);
            const uint32_t missing = __ballot_sync(ALL_LANES, found[step].missing);
            const uint32_t word = row_in_chunk(first_row, step) / WARP;
            if (threadIdx.x % WARP || word >= state.rows.bit_words) continue;
            decision_bits(&state.rows, blockIdx.y)[word] = decisions;
            missing_bits(&state.rows, state.tree_count, blockIdx.y)[word] = missing;
        }
    }
}

void cuda_decide(const grow_workspace *workspace) {
    launch_on_rows(workspace, "setting decision bits",
                   reads_indirectly(workspace->state.binned) ? decide_kernel<true>
                                                             : decide_kernel<false>);
}

template <bool BY_BITS, bool INDIRECT>
static __global__ __launch_bounds__(ROW_THREADS) void descend_kernel(GROW_STATE) {
    __shared__ uint32_t local_counts[MAX_LOCAL_NODES];
    wait_for_previous_kernel();
    const int tree = int(blockIdx.y);
    const tree_frontier frontier = state.nodes.frontiers[tree];
    const uint32_t local_nodes = min(frontier.end - frontier.begin, MAX_LOCAL_NODES);
    if (!local_nodes && !state.rows.validation) return;
    uint32_t *counts = state.nodes.row_counts + tree * state.nodes.max_nodes + frontier.begin;
    for (uint32_t i = threadIdx.x; i < local_nodes; i += ROW_THREADS) local_counts[i] = 0;
    __syncthreads();
    FOR_EACH_CHUNK (state.rows) {
        node_route routes[THREAD_ROWS];
        uint32_t children[THREAD_ROWS];
        load_routes(state.rows, state.nodes, first_row, routes);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t row = row_in_chunk(first_row, step);
            children[step] = child_of(
                routes[step],
                BY_BITS ? outcome_from_bits(&state.binned, &state.rows, state.tree_count, tree,
                                            routes[step].left ? row : 0)
                        : owned_outcome<INDIRECT>(state.binned, state.nodes, row, routes[step]));
        }
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t row = row_in_chunk(first_row, step),
                           index = children[step] - frontier.begin;
            if (!routes[step].left) continue;
            set_row_node(&state.rows, tree, row, children[step]);
            if (state.rows.validation || !is_active(&state.rows, tree, row)) continue;
            if (index < local_nodes)
                atomicAdd(&local_counts[index], 1);
            else
                atomicAdd(&counts[index], 1);
        }
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < local_nodes; i += ROW_THREADS)
        if (local_counts[i]) atomicAdd(&counts[i], local_counts[i]);
}

void cuda_descend(const grow_workspace *workspace) {
    launch_on_rows(workspace, "moving rows",
                   workspace->state.rows.by_bits               ? descend_kernel<true, false>
                   : reads_indirectly(workspace->state.binned) ? descend_kernel<false, true>
                                                               : descend_kernel<false, false>);
}

// A block numbers its chunk's rows within each node, reserves room in the list for all of a node's
// rows at once, and writes them there. Their order within a node does not matter, since sums are
// exact.
static __global__ __launch_bounds__(ROW_THREADS) void list_kernel(GROW_STATE) {
    __shared__ uint32_t local_counts[MAX_LOCAL_NODES], starts[MAX_LOCAL_NODES];
    wait_for_previous_kernel();
    const int tree = int(blockIdx.y);
    const tree_frontier frontier = state.nodes.frontiers[tree];
    const uint32_t width = frontier.end - frontier.begin, local_nodes = min(width, MAX_LOCAL_NODES);
    if (!width) return;
    uint32_t *cursors = state.nodes.cursors + tree * state.nodes.max_nodes + frontier.begin;
    const uint32_t *words = digit_words(&state.rows, tree, 0);
    for (uint32_t i = threadIdx.x; i < local_nodes; i += ROW_THREADS) {
        local_counts[i] = 0;
        starts[i] = cursors[i];
    }
    __syncthreads();
    FOR_EACH_CHUNK (state.rows) {
        uint32_t nodes[THREAD_ROWS], word[THREAD_ROWS], order[THREAD_ROWS];
        load_node_ids(state.rows, first_row, nodes);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            word[step] = words[min(row_in_chunk(first_row, step), uint32_t(state.rows.count) - 1)];
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t index = nodes[step] -= frontier.begin;
            order[step] = NOT_LISTED;
            if (index >= width || !is_active(&state.rows, tree, row_in_chunk(first_row, step)))
                continue;
            if (index < local_nodes) {
                if (starts[index] != NOT_LISTED) order[step] = atomicAdd(&local_counts[index], 1);
            } else if (cursors[index] != NOT_LISTED) {
                order[step] = atomicAdd(&cursors[index], 1);
            }
        }
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < local_nodes; i += ROW_THREADS) {
            if (local_counts[i]) starts[i] = atomicAdd(&cursors[i], local_counts[i]);
            local_counts[i] = 0;
        }
        __syncthreads();
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            if (order[step] == NOT_LISTED) continue;
            const uint32_t at = order[step] + (nodes[step] < local_nodes ? starts[nodes[step]] : 0);
            state.rows.list[tree * state.rows.count + at] = {row_in_chunk(first_row, step),
                                                             word[step]};
        }
    }
}

void cuda_list(const grow_workspace *workspace) {
    launch_on_rows(workspace, "listing rows", list_kernel);
}
