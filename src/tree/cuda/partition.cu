// Moving rows to their nodes' children, and listing them by node, on the GPU.
#include "tree/cuda/ops.cuh"

// A row past the end is given a leaf's route.
static __device__ void load_routes(const growth &trees, uint32_t top, route (&ways)[THREAD_ROWS]) {
    const auto *routes =
        reinterpret_cast<const uint2 *>(trees.routes + blockIdx.y * trees.max_nodes);
    uint32_t places[THREAD_ROWS];
    load_places(trees, top, places);
#pragma unroll
    for (int step = 0; step < THREAD_ROWS; step++) {
        const uint2 whole = places[step] == NO_ROW ? uint2{} : __ldg(routes + places[step]);
        memcpy(&ways[step], &whole, sizeof whole);
    }
}

// Where all routes are direct, every lane reads a cell, so that no branch holds the loads apart.
template <bool INDIRECT>
static __device__ verdict ask_owner(const growth &trees, uint32_t row, route way) {
    if (INDIRECT) return way.mine ? verdict_on_row(&trees, blockIdx.y, row, way) : verdict{};
    const verdict found = verdict_on_cell(way, cell_for(&trees, way.mine ? row : 0, way));
    return {way.mine && found.decision, way.mine && found.missing};
}

static bool reads_indirectly(const growth &trees) {
    return trees.any_indirect || !trees.columns;
}

// A warp's vote on its 32 rows is one word of a bit vector.
template <bool INDIRECT>
static __global__ __launch_bounds__(ROW_THREADS) void decide_kernel(TREES) {
    wait_for_previous_kernel();
    FOR_EACH_CHUNK (trees) {
        route ways[THREAD_ROWS];
        verdict found[THREAD_ROWS];
        load_routes(trees, top, ways);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            found[step] = ask_owner<INDIRECT>(trees, row_in_chunk(top, step), ways[step]);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t decisions = __ballot_sync(ALL_LANES, found[step].decision);
            const uint32_t missing = __ballot_sync(ALL_LANES, found[step].missing);
            const uint32_t word = row_in_chunk(top, step) / WARP;
            if (threadIdx.x % WARP || word >= trees.bit_words) continue;
            decision_bits(&trees, blockIdx.y)[word] = decisions;
            missing_bits(&trees, blockIdx.y)[word] = missing;
        }
    }
}

void cuda_decide(const workspace *work) {
    launch_on_rows(work, "setting decision bits",
                   reads_indirectly(work->trees) ? decide_kernel<true> : decide_kernel<false>);
}

template <bool BY_BITS, bool INDIRECT>
static __global__ __launch_bounds__(ROW_THREADS) void descend_kernel(TREES) {
    __shared__ uint32_t near[TALLIED_NODES];
    wait_for_previous_kernel();
    const int tree = int(blockIdx.y);
    const frontier edge = trees.frontiers[tree];
    const uint32_t tallied = min(edge.end - edge.begin, TALLIED_NODES);
    if (!tallied && !trees.following) return;
    uint32_t *counts = trees.counts + tree * trees.max_nodes + edge.begin;
    for (uint32_t i = threadIdx.x; i < tallied; i += ROW_THREADS) near[i] = 0;
    __syncthreads();
    FOR_EACH_CHUNK (trees) {
        route ways[THREAD_ROWS];
        uint32_t children[THREAD_ROWS];
        load_routes(trees, top, ways);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t row = row_in_chunk(top, step);
            children[step] = child_of(
                ways[step], BY_BITS ? verdict_in_bits(&trees, tree, ways[step].left ? row : 0)
                                    : ask_owner<INDIRECT>(trees, row, ways[step]));
        }
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t row = row_in_chunk(top, step), index = children[step] - edge.begin;
            if (!ways[step].left) continue;
            set_place(&trees, tree, row, children[step]);
            if (trees.following || !is_active(&trees, tree, row)) continue;
            if (index < tallied)
                atomicAdd(&near[index], 1);
            else
                atomicAdd(&counts[index], 1);
        }
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < tallied; i += ROW_THREADS)
        if (near[i]) atomicAdd(&counts[i], near[i]);
}

void cuda_descend(const workspace *work) {
    launch_on_rows(work, "moving rows",
                   work->trees.by_bits             ? descend_kernel<true, false>
                   : reads_indirectly(work->trees) ? descend_kernel<false, true>
                                                   : descend_kernel<false, false>);
}

// A block numbers its chunk's rows within each node, claims room in the list for each node's at
// once, and writes them there. Their order within a node does not matter, since sums are exact.
static __global__ __launch_bounds__(ROW_THREADS) void list_kernel(TREES) {
    __shared__ uint32_t near[TALLIED_NODES], starts[TALLIED_NODES];
    wait_for_previous_kernel();
    const int tree = int(blockIdx.y);
    const frontier edge = trees.frontiers[tree];
    const uint32_t width = edge.end - edge.begin, tallied = min(width, TALLIED_NODES);
    if (!width) return;
    uint32_t *cursors = trees.cursors + tree * trees.max_nodes + edge.begin;
    const uint32_t *words = words_of(&trees, tree, 0);
    for (uint32_t i = threadIdx.x; i < tallied; i += ROW_THREADS) {
        near[i] = 0;
        starts[i] = cursors[i];
    }
    __syncthreads();
    FOR_EACH_CHUNK (trees) {
        uint32_t nodes[THREAD_ROWS], word[THREAD_ROWS], order[THREAD_ROWS];
        load_places(trees, top, nodes);
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++)
            word[step] = words[min(row_in_chunk(top, step), uint32_t(trees.rows) - 1)];
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            const uint32_t index = nodes[step] -= edge.begin;
            order[step] = NOT_LISTED;
            if (index >= width || !is_active(&trees, tree, row_in_chunk(top, step))) continue;
            if (index < tallied) {
                if (starts[index] != NOT_LISTED) order[step] = atomicAdd(&near[index], 1);
            } else if (cursors[index] != NOT_LISTED) {
                order[step] = atomicAdd(&cursors[index], 1);
            }
        }
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < tallied; i += ROW_THREADS) {
            if (near[i]) starts[i] = atomicAdd(&cursors[i], near[i]);
            near[i] = 0;
        }
        __syncthreads();
#pragma unroll
        for (int step = 0; step < THREAD_ROWS; step++) {
            if (order[step] == NOT_LISTED) continue;
            const uint32_t at = order[step] + (nodes[step] < tallied ? starts[nodes[step]] : 0);
            trees.list[tree * trees.rows + at] = {row_in_chunk(top, step), word[step]};
        }
    }
}

void cuda_list(const workspace *work) {
    launch_on_rows(work, "listing rows", list_kernel);
}
