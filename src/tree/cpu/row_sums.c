// The first and last passes over a tree's rows on the CPU: quantizing the gradients and summing the
// root, then pruning, summing the leaves and updating the margins.
#include "tree/cpu/ops.h"
#include "tree/leaves.h"
#include "tree/level.h"

static void add_shared(sums *total, sums part) {
    __atomic_fetch_add(&total->g, part.g, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->h, part.h, __ATOMIC_RELAXED);
}

static void start_chunk(const grow_state state, int64_t tree, int64_t first_row) {
    const gradient *gradients = state.rows.gradients + tree * state.rows.count;
    const uint64_t key = rounding_key(&state, tree);
    const gradient_scale scale = split_scale_of(&state.params, tree);
    gradient_stats total = {0, 0, 0}, *root = &node_of(&state.nodes, tree, 0)->total;
    for (int64_t word = first_row / 32; word * 32 < chunk_end(&state.rows, first_row); word++) {
        uint32_t active = 0;
        for (int64_t row = word * 32; row < min_i64(word * 32 + 32, state.rows.count); row++) {
            const gradient_stats one =
                start_row(&state.rows, scale, tree, row, gradients[row], key);
            total = stats_add(total, one);
            active |= (uint32_t)one.rows << row % 32;
        }
        active_bits(&state.rows, tree)[word] = active;
    }
    __atomic_fetch_add(&root->g, total.g, __ATOMIC_RELAXED);
    __atomic_fetch_add(&root->h, total.h, __ATOMIC_RELAXED);
    __atomic_fetch_add(&root->rows, total.rows, __ATOMIC_RELAXED);
}

void cpu_start(const grow_workspace *workspace, int64_t first_tree) {
    for (int tree = 0; tree < workspace->state.tree_count; tree++)
        start_tree(&workspace->state.rows, &workspace->state.nodes, &workspace->state.params,
                   first_tree, tree);
    for_each_chunk(workspace, start_chunk);
}

static void move_chunk(const grow_state state, int64_t tree, int64_t first_row) {
    for (int64_t row = first_row; row < chunk_end(&state.rows, first_row); row++)
        move_to_survivor(&state.rows, &state.nodes, tree, row);
}

void cpu_prune(const grow_workspace *workspace, int64_t nodes) {
    const grow_state *state = &workspace->state;
    for (int tree = 0; tree < state->tree_count; tree++)
        for (int32_t node = 0; node < state->nodes.frontiers[tree].end; node++)
            prune_node(&state->nodes, tree, node);
    for_each_chunk(workspace, move_chunk);
}

static void sum_chunk(const grow_state state, int64_t tree, int64_t first_row) {
    const gradient *gradients = state.rows.gradients + tree * state.rows.count;
    const int64_t local_nodes = min_i64(state.nodes.frontiers[tree].end, MAX_LOCAL_NODES);
    const gradient_scale scale = leaf_scale_of(&state.params, tree);
    sums local_sums[MAX_LOCAL_NODES];
    memset(local_sums, 0, local_nodes * sizeof *local_sums);
    for (int64_t row = first_row; row < chunk_end(&state.rows, first_row); row++) {
        const sums whole = round_to_nearest(gradients[row], scale);
        const uint32_t leaf = row_node(&state.rows, tree, row);
        if (leaf < local_nodes)
            local_sums[leaf] = sums_plus(local_sums[leaf], whole);
        else
            add_shared(&node_of(&state.nodes, tree, leaf)->leaf_sums, whole);
    }
    for (int64_t leaf = 0; leaf < local_nodes; leaf++)
        if (local_sums[leaf].h)
            add_shared(&node_of(&state.nodes, tree, leaf)->leaf_sums, local_sums[leaf]);
}

static void add_chunk(const grow_state state, int64_t tree, int64_t first_row, double *margins) {
    const grown_node *nodes = node_of(&state.nodes, tree, 0);
    for (int64_t row = first_row; row < chunk_end(&state.rows, first_row); row++)
        margins[tree * state.rows.count + row] += nodes[row_node(&state.rows, tree, row)].value;
}

void cpu_value(const grow_workspace *workspace, int64_t nodes) {
    const grow_state *state = &workspace->state;
    for_each_chunk(workspace, sum_chunk);
    for (int tree = 0; tree < state->tree_count; tree++)
        for (int32_t node = 0; node < state->nodes.frontiers[tree].end; node++)
            set_leaf_value(&state->nodes, &state->params, tree, node);
}

void cpu_restore_monotonicity(const grow_workspace *workspace) {
    for (int tree = 0; tree < workspace->state.tree_count; tree++)
        restore_monotonicity(&workspace->state.nodes, tree);
}

void cpu_add(const grow_workspace *workspace, double *margins) {
    for_each_margin_chunk(workspace, margins, add_chunk);
}
