// The first and last passes over a tree's rows on the GPU: quantizing the gradients and summing the
// root, then pruning, summing the leaves and updating the margins.
#include <cub/block/block_reduce.cuh>

#include "tree/cuda/ops.cuh"
#include "tree/leaves.h"
#include "tree/level.h"

static __device__ void add_shared(sums *total, sums part) {
    atomic_add(&total->g, part.g);
    atomic_add(&total->h, part.h);
}

// Rows past the end get a gradient of zero.
static __device__ void load_gradients(const row_state &rows, uint32_t first_row,
                                      gradient (&values)[THREAD_ROWS]) {
    const gradient *gradients = in_register(rows.gradients + blockIdx.y * rows.count);
#pragma unroll
    for (int step = 0; step < THREAD_ROWS; step++) {
        const uint32_t row = row_in_chunk(first_row, step);
        values[step] = row < uint32_t(rows.count) ? gradients[row] : gradient{};
    }
}

static __global__ void root_kernel(GROW_STATE, int64_t first_tree) {
    wait_for_previous_kernel();
    start_tree(&state.rows, &state.nodes, &state.params, first_tree, threadIdx.x);
}

// The rows of the block's tree, as those of a tree 0. With USUAL, a gradient is known to have one
// digit, a node's ID to be short, and no row to be idle.
template <bool USUAL> static __device__ row_state own_rows(const row_state &all) {
    row_state rows = all;
    if (USUAL) {
        rows.id_limit = rows.digits = 1;
        rows.some_idle = false;
    }
    rows.quantized = in_register(digit_words(&rows, blockIdx.y, 0));
    rows.node_ids = in_register(static_cast<char *>(rows.node_ids) +
                                blockIdx.y * padded_rows(&rows) * node_id_bytes(&rows));
    return rows;
}

template <bool USUAL>
static __global__ __launch_bounds__(ROW_THREADS) void quantize_kernel(GROW_STATE) {
    const row_state rows = own_rows<USUAL>(state.rows);
    wait_for_previous_kernel();
    const uint64_t key = rounding_key(&state, blockIdx.y);
    const gradient_scale scale = split_scale_of(&state.params, blockIdx.y);
    gradient_stats total = {};
    FOR_EACH_CHUNK (state.rows) {
        gradient values[THREAD_ROWS];
        load_gradients(state.rows, first_row, values);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t row = row_in_chunk(first_row, step);
            const gradient_stats one = row < uint32_t(rows.count)
                                           ? start_row(&rows, scale, 0, row, values[step], key)
                                           : gradient_stats{};
            total = stats_add(total, one);
            if (!rows.some_idle) continue;
            const uint32_t active = __ballot_sync(ALL_LANES, one.rows != 0);
            if (row < state.rows.count && row % WARP == 0)
                active_bits(&state.rows, blockIdx.y)[row / WARP] = active;
        }
    }
    using block_reduce = cub::BlockReduce<gradient_stats, ROW_THREADS>;
    __shared__ block_reduce::TempStorage scratch;
    total = block_reduce(scratch).Reduce(
        total, [](gradient_stats a, gradient_stats b) { return stats_add(a, b); });
    if (threadIdx.x || !total.rows) return;
    gradient_stats *root = &node_of(&state.nodes, blockIdx.y, 0)->total;
    atomic_add(&root->g, total.g);
    atomic_add(&root->h, total.h);
    atomic_add(&root->rows, total.rows);
}

void cuda_start(const grow_workspace *workspace, int64_t first_tree) {
    launch(workspace->dev, "starting trees", root_kernel,
           {1, unsigned(workspace->state.tree_count), 0, EARLY}, workspace->state, first_tree);
    const row_state &rows = workspace->state.rows;
    const bool usual = rows.digits == 1 && has_short_ids(&rows) && !rows.some_idle;
    launch_on_rows(workspace, "rounding gradients",
                   usual ? quantize_kernel<true> : quantize_kernel<false>);
}

static __global__ void prune_kernel(GROW_STATE) {
    const int64_t node = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (node < state.nodes.frontiers[blockIdx.y].end) prune_node(&state.nodes, blockIdx.y, node);
}

static __global__ __launch_bounds__(ROW_THREADS) void move_pruned_kernel(GROW_STATE) {
    wait_for_previous_kernel();
    FOR_EACH_CHUNK (state.rows)
        for (int step = 0; step < THREAD_ROWS; step++)
            if (const uint32_t row = row_in_chunk(first_row, step); row < state.rows.count)
                move_to_survivor(&state.rows, &state.nodes, blockIdx.y, row);
}

void cuda_prune(const grow_workspace *workspace, int64_t nodes) {
    const dim3 grid(blocks_for(nodes, 128), workspace->state.tree_count);
    launch(workspace->dev, "pruning", prune_kernel, {grid, 128}, workspace->state);
    launch_on_rows(workspace, "moving pruned rows", move_pruned_kernel);
}

// A 64-bit sum for each node, in shared memory. That has no fast 64-bit atomic, so a sum is two
// 32-bit words, and add() passes the carry between them.
struct two_word_sums {
    uint32_t low[MAX_LOCAL_NODES], high[MAX_LOCAL_NODES];

    __device__ void clear(uint32_t node) {
        low[node] = high[node] = 0;
    }
    __device__ void add(uint32_t node, int64_t value) {
        const uint32_t part = uint32_t(value), before = atomicAdd(&low[node], part);
        atomicAdd(&high[node], uint32_t(value >> 32) + (before + part < before));
    }
    __device__ int64_t total(uint32_t node) const {
        return int64_t(uint64_t(high[node]) << 32 | low[node]);
    }
};

static __global__ __launch_bounds__(ROW_THREADS) void leaf_sum_kernel(GROW_STATE) {
    __shared__ two_word_sums g, h;
    wait_for_previous_kernel();
    const int tree = int(blockIdx.y);
    const gradient_scale scale = leaf_scale_of(&state.params, tree);
    const uint32_t local_nodes = min(state.nodes.frontiers[tree].end, MAX_LOCAL_NODES);
    for (uint32_t node = threadIdx.x; node < local_nodes; node += ROW_THREADS) {
        g.clear(node);
        h.clear(node);
    }
    __syncthreads();
    FOR_EACH_CHUNK (state.rows) {
        gradient values[THREAD_ROWS];
        uint32_t leaves[THREAD_ROWS];
        load_gradients(state.rows, first_row, values);
        load_node_ids(state.rows, first_row, leaves);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const sums whole = round_to_nearest(values[step], scale);
            if (leaves[step] < local_nodes) {
                g.add(leaves[step], whole.g);
                h.add(leaves[step], whole.h);
            } else if (leaves[step] != NO_ROW) {
                add_shared(&node_of(&state.nodes, tree, leaves[step])->leaf_sums, whole);
            }
        }
    }
    __syncthreads();
    for (uint32_t node = threadIdx.x; node < local_nodes; node += ROW_THREADS)
        if (h.total(node))
            add_shared(&node_of(&state.nodes, tree, node)->leaf_sums,
                       {g.total(node), h.total(node)});
}

static __global__ void leaf_value_kernel(GROW_STATE) {
    wait_for_previous_kernel();
    const int64_t node = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (node < state.nodes.frontiers[blockIdx.y].end)
        set_leaf_value(&state.nodes, &state.params, blockIdx.y, node);
}

static __global__ __launch_bounds__(ROW_THREADS) void margin_kernel(GROW_STATE, double *margins) {
    __shared__ float values[MAX_LOCAL_NODES];
    wait_for_previous_kernel();
    const grown_node *nodes = node_of(&state.nodes, blockIdx.y, 0);
    const uint32_t local_nodes = min(state.nodes.frontiers[blockIdx.y].end, MAX_LOCAL_NODES);
    for (uint32_t node = threadIdx.x; node < local_nodes; node += ROW_THREADS)
        values[node] = nodes[node].value;
    __syncthreads();
    margins += blockIdx.y * state.rows.count;
    FOR_EACH_CHUNK (state.rows) {
        uint32_t leaves[THREAD_ROWS];
        double before[THREAD_ROWS];
        load_node_ids(state.rows, first_row, leaves);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            if (row_in_chunk(first_row, step) < state.rows.count)
                before[step] = margins[row_in_chunk(first_row, step)];
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            if (const uint32_t leaf = leaves[step]; leaf != NO_ROW)
                margins[row_in_chunk(first_row, step)] =
                    before[step] + (leaf < local_nodes ? values[leaf] : nodes[leaf].value);
    }
}

void cuda_value(const grow_workspace *workspace, int64_t nodes) {
    launch_on_rows(workspace, "summing leaves", leaf_sum_kernel);
    const dim3 grid(blocks_for(nodes, 128), workspace->state.tree_count);
    launch(workspace->dev, "valuing leaves", leaf_value_kernel, {grid, 128, 0, EARLY},
           workspace->state);
}

// One thread takes a whole tree. That is slow, but it runs only for renewed leaves under monotone
// constraints.
static __global__ void monotonicity_kernel(GROW_STATE) {
    restore_monotonicity(&state.nodes, blockIdx.x);
}

void cuda_restore_monotonicity(const grow_workspace *workspace) {
    launch(workspace->dev, "restoring monotonicity", monotonicity_kernel,
           {unsigned(workspace->state.tree_count), 1}, workspace->state);
}

void cuda_add(const grow_workspace *workspace, double *margins) {
    launch_on_rows(workspace, "updating margins", margin_kernel, margins);
}
