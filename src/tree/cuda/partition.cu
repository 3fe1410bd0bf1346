// Moving rows to their nodes' children on the GPU.
#include "tree/cuda/row_groups.cuh"

// How a pass learns which way its rows go.
enum routing { BY_CELLS, BY_NODES, BY_BITS };

// BY_CELLS serves where no route is indirect.
static routing owners_routing(const binned_columns &binned) {
    return binned.any_indirect || !binned.dense_columns ? BY_NODES : BY_CELLS;
}

static __device__ const uint2 *tree_routes(const node_table &nodes) {
    return in_register(
        reinterpret_cast<const uint2 *>(nodes.routes + blockIdx.y * nodes.max_nodes));
}

// A row past the end is given a leaf's route.
template <typename Id>
static __device__ void load_routes(const uint2 *all_routes, uint32_t present,
                                   const row_group<Id> &ids, node_route (&routes)[GROUP_ROWS]) {
    uint2 whole[GROUP_ROWS];
    if (present == (1U << GROUP_ROWS) - 1) {
#pragma unroll
        for (int step = 0; step < GROUP_ROWS; step++) whole[step] = all_routes[ids[step]];
    } else {
#pragma unroll
        for (int step = 0; step < GROUP_ROWS; step++)
            whole[step] = present >> step & 1 ? all_routes[ids[step]] : uint2{};
    }
    memcpy(routes, whole, sizeof whole);
}

using group_routes = node_route[GROUP_ROWS];
using group_outcomes = split_outcome[GROUP_ROWS];

static __device__ void outcomes_by_bits(const grow_state &state, uint32_t first_row,
                                        group_outcomes &found) {
    const row_state &rows = state.rows;
    const uint32_t decisions = group_bits(decision_bits(&rows, blockIdx.y), first_row);
    const uint32_t missing =
        state.binned.any_missing
            ? group_bits(missing_bits(&rows, state.tree_count, blockIdx.y), first_row)
            : 0;
#pragma unroll
    for (int step = 0; step < GROUP_ROWS; step++)
        found[step] = {bool(decisions >> step & 1), bool(missing >> step & 1)};
}

constexpr uint32_t OTHER_RANKS_BIN = UINT32_MAX; // is not missing, and does not go left

// Here and below, all the cells are asked for before any is used. Both strides fit 32 bits.
static __device__ void outcomes_by_cells(bin_matrix bins, uint32_t first_row,
                                         const group_routes &routes, group_outcomes &found) {
    const uint32_t row_stride = uint32_t(bins.row_stride);
    const uint8_t *cells = in_register(bins.cells + uint64_t(first_row) * row_stride);
    uint32_t cell[GROUP_ROWS];
#pragma unroll
    for (int step = 0; step < GROUP_ROWS; step++, cells += row_stride)
        cell[step] =
            routes[step].mine
                ? __ldg(cells + uint64_t(routes[step].test >> 8) * uint32_t(bins.column_stride))
                : OTHER_RANKS_BIN;
#pragma unroll
    for (int step = 0; step < GROUP_ROWS; step++)
        found[step] = outcome_for_bin(cell[step], routes[step].test & 0xff);
}

static __device__ void outcomes_by_nodes(const grow_state &state, uint32_t first_row,
                                         const group_routes &routes, group_outcomes &found) {
    const binned_columns &binned = state.binned;
    const int32_t dense = int32_t(binned.dense_columns), two_bits = int32_t(first_two_bit(&binned));
    int32_t local[GROUP_ROWS];
    uint32_t cell[GROUP_ROWS];
#pragma unroll
    for (int step = 0; step < GROUP_ROWS; step++)
        local[step] = routes[step].indirect
                          ? node_of(&state.nodes, blockIdx.y, routes[step].test)->local
                          : int32_t(routes[step].test >> 8);
#pragma unroll
    for (int step = 0; step < GROUP_ROWS; step++) {
        const uint8_t *byte =
            local[step] < two_bits
                ? bin_cell(binned.by_column, first_row + step, local[step])
                : two_bit_byte(&binned.two_bit, first_row + step, local[step] - two_bits);
        const bool in_bytes = local[step] < dense || local[step] >= two_bits;
        cell[step] = routes[step].mine && in_bytes ? __ldg(byte) : OTHER_RANKS_BIN;
    }
#pragma unroll
    for (int step = 0; step < GROUP_ROWS; step++) {
        found[step] = outcome_for_bin(cell[step], routes[step].test & 0xff);
        if (!routes[step].indirect) continue;
        const uint32_t bin =
            local[step] < dense ? cell[step]
            : local[step] < two_bits
                ? entry_bin(&binned.by_entry, first_row + step, local[step] - dense)
                : bin_in_byte(cell[step], local[step] - two_bits);
        found[step] = outcome_at_node(&binned, &state.nodes, blockIdx.y, routes[step], bin);
    }
}

// What its node's split says of each row of a group. Except with BY_BITS, that is nothing if
// another rank owns the split.
template <routing HOW>
static __device__ void find_outcomes(const grow_state &state, uint32_t first_row,
                                     const group_routes &routes, group_outcomes &found) {
    if (HOW == BY_BITS) outcomes_by_bits(state, first_row, found);
    if (HOW == BY_CELLS) outcomes_by_cells(state.binned.by_column, first_row, routes, found);
    if (HOW == BY_NODES) outcomes_by_nodes(state, first_row, routes, found);
}

template <typename Id, routing HOW>
static __global__ __launch_bounds__(ROW_THREADS) void decide_kernel(GROW_STATE) {
    const row_state &rows = state.rows;
    const uint2 *all_routes = tree_routes(state.nodes);
    wait_for_previous_kernel();
    for_each_group<Id>(rows, [&](uint32_t first_row, const row_group<Id> &ids) {
        if (first_row >= padded_rows(&rows)) return;
        node_route routes[GROUP_ROWS];
        split_outcome found[GROUP_ROWS];
        load_routes(all_routes, present_rows(rows, first_row), ids, routes);
        find_outcomes<HOW>(state, first_row, routes, found);
        uint32_t decisions = 0, missing = 0;
#pragma unroll
        for (int step = 0; step < GROUP_ROWS; step++) {
            decisions |= uint32_t(found[step].decision) << step;
            missing |= uint32_t(found[step].missing) << step;
        }
        group_bits(decision_bits(&rows, blockIdx.y), first_row) = decisions;
        if (state.binned.any_missing)
            group_bits(missing_bits(&rows, state.tree_count, blockIdx.y), first_row) = missing;
    });
}

template <typename Id> static auto decide_kernel_for(const grow_state &state) {
    return owners_routing(state.binned) == BY_NODES ? decide_kernel<Id, BY_NODES>
                                                    : decide_kernel<Id, BY_CELLS>;
}

void cuda_decide(const grow_workspace *workspace) {
    const grow_state &state = workspace->state;
    launch_on_rows(workspace, "setting decision bits",
                   has_short_ids(&state.rows) ? decide_kernel_for<uint16_t>(state)
                                              : decide_kernel_for<uint32_t>(state));
}

// It counts the rows of the first `local_nodes` children in shared memory. With 0, it counts none.
template <typename Id, routing HOW>
static __global__ __launch_bounds__(ROW_THREADS) void descend_kernel(GROW_STATE,
                                                                     uint32_t local_nodes) {
    extern __shared__ uint32_t local_counts[]; // one more takes all other rows
    const row_state &rows = state.rows;
    for (uint32_t i = threadIdx.x; i < local_nodes; i += ROW_THREADS) local_counts[i] = 0;
    __syncthreads();
    const uint2 *all_routes = tree_routes(state.nodes);
    wait_for_previous_kernel();
    const tree_frontier frontier = state.nodes.frontiers[blockIdx.y];
    const uint32_t width = frontier.end - frontier.begin;
    if (!width && !rows.validation) return;
    uint32_t *counts = state.nodes.row_counts + blockIdx.y * state.nodes.max_nodes + frontier.begin;
    for_each_group<Id>(rows, [&](uint32_t first_row, const row_group<Id> &ids) {
        if (first_row >= uint32_t(rows.count)) return;
        node_route routes[GROUP_ROWS];
        split_outcome found[GROUP_ROWS];
        load_routes(all_routes, present_rows(rows, first_row), ids, routes);
        find_outcomes<HOW>(state, first_row, routes, found);
        uint32_t moved[GROUP_ROWS];
#pragma unroll
        for (int step = 0; step < GROUP_ROWS; step++) {
            const uint32_t child = child_of(routes[step], found[step]), id = ids[step];
            moved[step] = routes[step].left ? child : id;
        }
        group_at(tree_node_ids<Id>(rows), first_row) = row_group<Id>::of(moved);
        if (!local_nodes) return;
        const uint32_t active = active_rows(rows, first_row);
#pragma unroll
        for (int step = 0; step < GROUP_ROWS; step++) {
            moved[step] = active >> step & 1 ? moved[step] - frontier.begin : UINT32_MAX;
            atomicAdd(&local_counts[min(moved[step], local_nodes)], 1);
        }
        if (width <= local_nodes) return;
#pragma unroll
        for (const uint32_t index : moved)
            if (index >= local_nodes && index < width) atomicAdd(&counts[index], 1);
    });
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < min(width, local_nodes); i += ROW_THREADS)
        if (local_counts[i]) atomicAdd(&counts[i], local_counts[i]);
}

template <typename Id> static auto descend_kernel_for(const grow_state &state) {
    if (state.rows.by_bits) return descend_kernel<Id, BY_BITS>;
    return owners_routing(state.binned) == BY_NODES ? descend_kernel<Id, BY_NODES>
                                                    : descend_kernel<Id, BY_CELLS>;
}

void cuda_descend(const grow_workspace *workspace, int64_t counted) {
    const grow_state &state = workspace->state;
    const auto kernel = has_short_ids(&state.rows) ? descend_kernel_for<uint16_t>(state)
                                                   : descend_kernel_for<uint32_t>(state);
    const uint32_t room = local_nodes_for(workspace->dev, counted, sizeof(uint32_t));
    launch(workspace->dev, "moving rows", kernel,
           on_rows(workspace, kernel, (room + 1) * sizeof(uint32_t)), state, counted ? room : 0);
}
