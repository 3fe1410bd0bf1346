// The steps that take a node from one level to the next, for both back ends: proposing a split,
// accepting one, and planning the children's histograms.
#pragma once

#include "tree/search.h"

SHARED void start_node(const node_table *nodes, int64_t tree, int64_t node, int32_t parent,
                       gradient_stats total, value_bounds bounds, uint64_t key, int32_t slot) {
    const grown_node leaf = {total, {0, 0}, bounds, 0, key, parent, -1, slot, 0, 0, 0, 0};
    const node_route stay = {0, 0, 0, 0, 0};
    const int64_t at = tree * nodes->max_nodes + node;
    nodes->items[at] = leaf;
    nodes->routes[at] = stay;
    nodes->row_counts[at] = 0;
    nodes->cursors[at] = NOT_LISTED;
}

// The rows' sums are added to the root afterwards.
SHARED void start_tree(const row_state *rows, const node_table *nodes, const round_params *params,
                       int64_t first_tree, int64_t tree) {
    const gradient_stats none = {0, 0, 0};
    const value_bounds any = {-INFINITY, INFINITY, 0};
    const tree_frontier root = {0, 1, 1, 1, 0};
    const histogram_task all_rows = {0, -1, 0, (uint32_t)rows->count, 0, 0, 0};
    nodes->numbers[tree] = tree_number(params, first_tree, tree);
    const uint64_t key = root_key(params->seed, nodes->numbers[tree]);
    start_node(nodes, tree, 0, -1, none, any, key, 0);
    nodes->frontiers[tree] = root;
    tasks_of(nodes, tree)[0] = all_rows;
}

// ---- Choosing splits ----

// Where a node's proposals start, one for each rank. `index` is the node's index within the level.
SHARED int64_t proposals_at(const split_proposals *proposals, level_info level, int64_t tree,
                            int64_t index) {
    return (tree * level.width + index) * proposals->ranks;
}

// Writes this rank's proposal for a node, and zeros the other ranks', so that summing the array
// over the ranks gives every rank all the proposals. Returns whether it proposes a split.
SHARED bool propose(const grow_state *state, level_info level, int64_t tree, int32_t node,
                    split best) {
    const int64_t index = node - state->nodes.frontiers[tree].begin;
    const split_evaluator evaluator =
        node_evaluator(&state->nodes, tree, node, rules_of(&state->params, tree));
    split *by_rank = state->proposals.splits + proposals_at(&state->proposals, level, tree, index);
    for (int rank = 0; rank < state->proposals.ranks; rank++) by_rank[rank] = no_split();
    if (!(best.score > 0)) return false;
    best.gain = gain_of(best.score, &evaluator);
    if (!(best.gain > 0)) return false;
    node_of(&state->nodes, tree, node)->local = best.local;
    node_of(&state->nodes, tree, node)->bin = best.bin;
    best.local = best.bin = 0;
    by_rank[state->proposals.rank] = best;
    return true;
}

// If a proposed split is on a categorical column, copies its set from the scratch memory to its
// node. A worker copies every `step`-th word, from word `first` on.
SHARED void keep_proposed_set(const grow_state *state, int64_t tree, int32_t node, int64_t scratch,
                              int32_t local, int first, int step) {
    if (!state->categorical.count || state->binned.info[local].set_start < 0) return;
    const column_info column = state->binned.info[local];
    const uint32_t *set = candidate_set(&state->categorical, scratch, column);
    // Words beyond the column's own are a neighbour's, and are never read.
    const int64_t words =
        min_i64(state->nodes.set_words, state->categorical.candidate_words - column.set_start);
    for (int64_t i = first; i < words; i += step) set_of(&state->nodes, tree, node)[i] = set[i];
}

// The rank whose proposal for a node wins, or -1 if the node stays a leaf.
SHARED int winner_of(const split *by_rank, int ranks) {
    int winner = 0;
    for (int rank = 1; rank < ranks; rank++)
        if (split_beats(&by_rank[rank], &by_rank[winner])) winner = rank;
    return by_rank[winner].score > 0 ? winner : -1;
}

SHARED node_route route_for(const binned_columns *binned, int32_t number, const grown_node *node,
                            int32_t left, bool missing_left, bool mine) {
    node_route route = {(uint32_t)left, missing_left, mine, 0, 0};
    if (!mine) return route;
    route.indirect =
        binned->any_indirect && (node->local >= min_i64(binned->dense_columns, DIRECT_COLUMNS) ||
                                 binned->info[node->local].set_start >= 0);
    route.test = route.indirect ? (uint32_t)number : (uint32_t)node->local << 8 | node->bin;
    return route;
}

// Splits a node as the winning rank proposed. Both children start with its slot in the pool.
SHARED void accept_split(const grow_state *state, int64_t tree, int32_t number,
                         const split *by_rank, int winner, int32_t left) {
    const split chosen = by_rank[winner];
    grown_node *node = node_of(&state->nodes, tree, number);
    const grown_node was = *node;
    node->column = chosen.column;
    node->gain = chosen.gain;
    node->monotone = chosen.monotone;
    state->nodes.routes[tree * state->nodes.max_nodes + number] = route_for(
        &state->binned, number, &was, left, chosen.missing_left, winner == state->proposals.rank);
    const gradient_stats right = stats_subtract(was.total, chosen.left);
    value_bounds lower = was.bounds, upper = was.bounds;
    const split_rules rules = rules_of(&state->params, tree);
    if (rules.bounded) {
        lower.prior = upper.prior = node_value(was.total, was.bounds, &rules);
        const double both =
            node_value(chosen.left, lower, &rules) + node_value(right, upper, &rules);
        part_bounds(chosen.monotone, both / 2, &lower, &upper);
    }
    start_node(&state->nodes, tree, left, number, chosen.left, lower, child_key(was.key, 0),
               was.slot);
    start_node(&state->nodes, tree, left + 1, number, right, upper, child_key(was.key, 1),
               was.slot);
}

// Whether the pool holds all of a level's histograms at once. Only then does a node that stays a
// leaf have a slot of its own to give back.
SHARED bool level_fits(const histogram_pool *pool, level_info level) {
    return level.width <= pool->slots;
}

SHARED void return_slot(const histogram_pool *pool, const node_table *nodes, int64_t tree,
                        int32_t leaf, int32_t position) {
    pool->spare_slots[tree * pool->slots + position] = node_of(nodes, tree, leaf)->slot;
}

// ---- Planning the next level ----

SHARED int32_t task_count(tree_frontier frontier, level_info level) {
    return (frontier.end - frontier.begin) / (level.subtract ? 2 : 1);
}

// Plans a task, except for where its rows begin in the list. Of two siblings, the one with fewer
// rows is built from its rows.
SHARED histogram_task plan_task(const histogram_pool *pool, const node_table *nodes,
                                const round_params *params, level_info level, int64_t tree,
                                tree_frontier frontier, int32_t index) {
    const uint32_t *counts = nodes->row_counts + tree * nodes->max_nodes;
    histogram_task task = {frontier.begin + index, -1, 0, 0, (int32_t)(index % pool->slots), 0, 0};
    if (level.subtract) {
        const int32_t left = frontier.begin + 2 * index, spare = frontier.spare_slots - 1 - index;
        const int32_t right_is_less = counts[left + 1] < counts[left];
        task.node = left + right_is_less;
        task.sibling = left + !right_is_less;
        task.sibling_count = counts[task.sibling];
        task.sibling_slot = node_of(nodes, tree, task.sibling)->slot;
        task.slot = spare >= 0 ? pool->spare_slots[tree * pool->slots + spare]
                               : frontier.used_slots - 1 - spare;
    }
    const gradient_stats total = node_of(nodes, tree, task.node)->total;
    const split_rules rules = rules_of(params, tree);
    if (can_split(total, &rules) ||
        (level.subtract && can_split(node_of(nodes, tree, task.sibling)->total, &rules)))
        task.count = level.depth ? counts[task.node] : (uint32_t)total.rows;
    return task;
}

// Stores a planned task, whose rows will be listed from `list_begin` on.
SHARED void commit_task(const node_table *nodes, int64_t tree, int32_t index, histogram_task task,
                        uint32_t list_begin) {
    task.begin = list_begin;
    tasks_of(nodes, tree)[index] = task;
    if (task.count) nodes->cursors[tree * nodes->max_nodes + task.node] = list_begin;
    node_of(nodes, tree, task.node)->slot = task.slot;
}

// The frontier once its tasks have their slots.
SHARED tree_frontier after_planning(tree_frontier frontier, level_info level) {
    frontier.tasks = task_count(frontier, level);
    const int32_t reused = (int32_t)min_i64(frontier.spare_slots, frontier.tasks);
    frontier.used_slots =
        level.subtract ? frontier.used_slots + frontier.tasks - reused : frontier.tasks;
    frontier.spare_slots = level.subtract ? frontier.spare_slots - reused : 0;
    return frontier;
}
