// The first and last passes over the rows of a tree on the GPU: into the root, and out of leaves.
#include "tree/cuda/ops.cuh"
#include "tree/leaves.h"
#include "tree/level.h"

static __device__ void add_shared(sums *total, sums part) {
    atomic_add(&total->g, part.g);
    atomic_add(&total->h, part.h);
}

// Rows past the end get a gradient of zero.
static __device__ void load_gradients(const growth &trees, uint32_t top,
                                      gradient (&values)[THREAD_ROWS]) {
    const gradient *gradients = trees.gradients + blockIdx.y * trees.rows;
#pragma unroll
    for (int step = 0; step < THREAD_ROWS; step++) {
        const uint32_t row = row_in_chunk(top, step);
        values[step] = row < trees.rows ? gradients[row] : gradient{};
    }
}

static __global__ void root_kernel(TREES) {
    start_tree(&trees, threadIdx.x);
}

static __global__ __launch_bounds__(ROW_THREADS) void quantize_kernel(TREES) {
    wait_for_previous_kernel();
    const uint64_t key = rounding_key(&trees, blockIdx.y);
    gradient_stats total = {};
    FOR_EACH_CHUNK (trees) {
        gradient values[THREAD_ROWS];
        load_gradients(trees, top, values);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t row = row_in_chunk(top, step);
            const gradient_stats one = row < trees.rows
                                           ? start_row(&trees, blockIdx.y, row, values[step], key)
                                           : gradient_stats{};
            total = stats_add(total, one);
            if (!trees.some_idle) continue;
            const uint32_t active = __ballot_sync(ALL_LANES, one.rows != 0);
            if (row < trees.rows && row % WARP == 0)
                active_bits(&trees, blockIdx.y)[row / WARP] = active;
        }
    }
    total = {warp_sum(total.g), warp_sum(total.h), warp_sum(total.rows)};
    if (threadIdx.x % WARP || !total.rows) return;
    gradient_stats *root = &node_of(&trees, blockIdx.y, 0)->total;
    atomic_add(&root->g, total.g);
    atomic_add(&root->h, total.h);
    atomic_add(&root->rows, total.rows);
}

void cuda_start(const workspace *work) {
    launch(work->dev, "starting trees", root_kernel, {1, unsigned(work->trees.trees)}, work->trees);
    launch_on_rows(work, "rounding gradients", quantize_kernel);
}

static __global__ void prune_kernel(TREES) {
    const int64_t node = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (node < trees.frontiers[blockIdx.y].end) prune_node(&trees, blockIdx.y, node);
}

static __global__ __launch_bounds__(ROW_THREADS) void stand_in_kernel(TREES) {
    wait_for_previous_kernel();
    FOR_EACH_CHUNK (trees)
        for (int step = 0; step < THREAD_ROWS; step++)
            if (const uint32_t row = row_in_chunk(top, step); row < trees.rows)
                move_to_stand_in(&trees, blockIdx.y, row);
}

void cuda_prune(const workspace *work, int64_t nodes) {
    const dim3 grid(blocks_for(nodes, 128), work->trees.trees);
    launch(work->dev, "pruning", prune_kernel, {grid, 128}, work->trees);
    launch_on_rows(work, "moving pruned rows", stand_in_kernel);
}

// Shared memory has no fast 64-bit atomic, so a sum is two words and the carry is passed by hand.
struct split_tally {
    uint32_t low[TALLIED_NODES], high[TALLIED_NODES];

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

static __global__ __launch_bounds__(ROW_THREADS) void leaf_sum_kernel(TREES) {
    __shared__ split_tally g, h;
    wait_for_previous_kernel();
    const int tree = int(blockIdx.y);
    const uint32_t tallied = min(trees.frontiers[tree].end, TALLIED_NODES);
    for (uint32_t node = threadIdx.x; node < tallied; node += ROW_THREADS) {
        g.clear(node);
        h.clear(node);
    }
    __syncthreads();
    FOR_EACH_CHUNK (trees) {
        gradient values[THREAD_ROWS];
        uint32_t leaves[THREAD_ROWS];
        load_gradients(trees, top, values);
        load_places(trees, top, leaves);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const sums whole = round_to_nearest(values[step], trees.wide_scale);
            if (leaves[step] < tallied) {
                g.add(leaves[step], whole.g);
                h.add(leaves[step], whole.h);
            } else if (leaves[step] != NO_ROW) {
                add_shared(&node_of(&trees, tree, leaves[step])->wide, whole);
            }
        }
    }
    __syncthreads();
    for (uint32_t node = threadIdx.x; node < tallied; node += ROW_THREADS)
        if (h.total(node))
            add_shared(&node_of(&trees, tree, node)->wide, {g.total(node), h.total(node)});
}

static __global__ void leaf_value_kernel(TREES) {
    const int64_t node = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (node < trees.frontiers[blockIdx.y].end) set_value(&trees, blockIdx.y, node);
}

static __global__ __launch_bounds__(ROW_THREADS) void margin_kernel(TREES, double *margins) {
    __shared__ float values[TALLIED_NODES];
    wait_for_previous_kernel();
    const grown_node *nodes = node_of(&trees, blockIdx.y, 0);
    const uint32_t near = min(trees.frontiers[blockIdx.y].end, TALLIED_NODES);
    for (uint32_t node = threadIdx.x; node < near; node += ROW_THREADS)
        values[node] = nodes[node].value;
    __syncthreads();
    margins += blockIdx.y * trees.rows;
    FOR_EACH_CHUNK (trees) {
        uint32_t leaves[THREAD_ROWS];
        double before[THREAD_ROWS];
        load_places(trees, top, leaves);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            if (row_in_chunk(top, step) < trees.rows)
                before[step] = margins[row_in_chunk(top, step)];
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            if (const uint32_t leaf = leaves[step]; leaf != NO_ROW)
                margins[row_in_chunk(top, step)] =
                    before[step] + (leaf < near ? values[leaf] : nodes[leaf].value);
    }
}

void cuda_value(const workspace *work, int64_t nodes) {
    launch_on_rows(work, "summing leaves", leaf_sum_kernel);
    const dim3 grid(blocks_for(nodes, 128), work->trees.trees);
    launch(work->dev, "valuing leaves", leaf_value_kernel, {grid, 128}, work->trees);
}

// One thread takes a whole tree, which only renewed leaves under a constraint call for.
static __global__ void monotony_kernel(TREES) {
    restore_monotony(&trees, blockIdx.x);
}

void cuda_restore_monotony(const workspace *work) {
    launch(work->dev, "restoring monotony", monotony_kernel, {unsigned(work->trees.trees), 1},
           work->trees);
}

void cuda_add(const workspace *work, double *margins) {
    launch_on_rows(work, "updating margins", margin_kernel, margins);
}
