// Moving rows to their nodes' children, and listing them by node, on the CPU.
#include "tree/cpu/ops.h"

static void decide_chunk(const grow_state state, int64_t tree, int64_t first_row) {
    const node_route *routes = state.nodes.routes + tree * state.nodes.max_nodes;
    const int64_t end = chunk_end(&state.rows, first_row);
    for (int64_t word = first_row / 32; word < round_up(end, 64) / 32; word++) {
        uint32_t decisions = 0, missing = 0;
        for (int64_t row = word * 32; row < min_i64(word * 32 + 32, end); row++) {
            const node_route route = routes[row_node(&state.rows, tree, row)];
            if (!route.mine) continue;
            const split_outcome found =
                outcome_for_row(&state.binned, &state.nodes, tree, row, route);
            decisions |= (uint32_t)found.decision << row % 32;
            missing |= (uint32_t)found.missing << row % 32;
        }
        decision_bits(&state.rows, tree)[word] = decisions;
        missing_bits(&state.rows, state.tree_count, tree)[word] = missing;
    }
}

void cpu_decide(const grow_workspace *workspace) {
    for_each_chunk(workspace, decide_chunk);
}

static void descend_chunk(const grow_state state, int64_t tree, int64_t first_row) {
    const node_route *routes = state.nodes.routes + tree * state.nodes.max_nodes;
    const tree_frontier frontier = state.nodes.frontiers[tree];
    const uint32_t local_nodes = (uint32_t)min_i64(frontier.end - frontier.begin, MAX_LOCAL_NODES);
    if (!local_nodes && !state.rows.validation) return;
    uint32_t *counts = state.nodes.row_counts + tree * state.nodes.max_nodes + frontier.begin;
    uint32_t local_counts[MAX_LOCAL_NODES];
    memset(local_counts, 0, local_nodes * sizeof *local_counts);
    for (int64_t row = first_row; row < chunk_end(&state.rows, first_row); row++) {
        const node_route route = routes[row_node(&state.rows, tree, row)];
        if (!route.left) continue;
        const uint32_t child = child_of(
            route, state.rows.by_bits
                       ? outcome_from_bits(&state.binned, &state.rows, state.tree_count, tree, row)
                       : outcome_for_row(&state.binned, &state.nodes, tree, row, route));
        set_row_node(&state.rows, tree, row, child);
        if (state.rows.validation || !is_active(&state.rows, tree, row)) continue;
        const uint32_t index = child - frontier.begin;
        if (index < local_nodes)
            local_counts[index]++;
        else
            __atomic_fetch_add(&counts[index], 1, __ATOMIC_RELAXED);
    }
    for (uint32_t i = 0; i < local_nodes; i++)
        if (local_counts[i]) __atomic_fetch_add(&counts[i], local_counts[i], __ATOMIC_RELAXED);
}

void cpu_descend(const grow_workspace *workspace, int64_t counted) {
    for_each_chunk(workspace, descend_chunk);
}

// Picks out the chunk's rows that are to be listed, reserves room in the list for each node's rows,
// and then writes them there.
static void list_chunk(const grow_state state, int64_t tree, int64_t first_row) {
    const tree_frontier frontier = state.nodes.frontiers[tree];
    const uint32_t local_nodes = (uint32_t)min_i64(frontier.end - frontier.begin, MAX_LOCAL_NODES);
    if (!local_nodes) return;
    uint32_t *cursors = state.nodes.cursors + tree * state.nodes.max_nodes;
    uint16_t picked[CHUNK_ROWS];
    int count = 0;
    for (int64_t row = first_row; row < chunk_end(&state.rows, first_row); row++) {
        const uint32_t node = row_node(&state.rows, tree, row);
        picked[count] = (uint16_t)(row - first_row);
        count += (node >= (uint32_t)frontier.begin) & is_active(&state.rows, tree, row) &
                 (__atomic_load_n(&cursors[node], __ATOMIC_RELAXED) != NOT_LISTED);
    }
    uint32_t next[MAX_LOCAL_NODES];
    memset(next, 0, local_nodes * sizeof *next);
    cursors += frontier.begin;
    for (int i = 0; i < count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): count grew by 0 or 1.
        const uint32_t index = row_node(&state.rows, tree, first_row + picked[i]) - frontier.begin;
        if (index < local_nodes) next[index]++;
    }
    for (uint32_t i = 0; i < local_nodes; i++)
        if (next[i]) next[i] = __atomic_fetch_add(&cursors[i], next[i], __ATOMIC_RELAXED);
    const uint32_t *words = digit_words(&state.rows, tree, 0);
    for (int i = 0; i < count; i++) {
        const uint32_t row = (uint32_t)(first_row + picked[i]);
        const uint32_t index = row_node(&state.rows, tree, row) - frontier.begin;
        const uint32_t at = index < local_nodes
                                ? next[index]++
                                : __atomic_fetch_add(&cursors[index], 1, __ATOMIC_RELAXED);
        state.rows.list[tree * state.rows.count + at] = (listed_row){row, words[row]};
    }
}

void cpu_start_batch(const grow_workspace *workspace, level_info level) {
    if (lists_rows(level)) for_each_chunk(workspace, list_chunk);
}
