// The steps on one node that take trees from a level to the next, for both back ends.
#pragma once

#include "tree/search.h"

SHARED void start_node(const growth *trees, int64_t tree, int64_t node, int32_t parent,
                       gradient_stats total, value_bounds bounds, uint64_t key, int32_t slot) {
    const grown_node leaf = {total, {0, 0}, bounds, 0, key, parent, -1, slot, 0, 0, 0, 0};
    const route stay = {0, 0, 0, 0, 0};
    const int64_t at = tree * trees->max_nodes + node;
    trees->nodes[at] = leaf;
    trees->routes[at] = stay;
    trees->counts[at] = 0;
    trees->cursors[at] = NOT_LISTED;
}

// The rows' sums are added to the root afterwards.
SHARED void start_tree(const growth *trees, int64_t tree) {
    const gradient_stats none = {0, 0, 0};
    const value_bounds any = {-INFINITY, INFINITY, 0};
    const frontier root = {0, 1, 1, 1, 0};
    const task all_rows = {0, -1, 0, (uint32_t)trees->rows, 0, 0, 0};
    const uint64_t key = child_key(tree_key(trees->seed, trees->first_tree + tree), 0);
    start_node(trees, tree, 0, -1, none, any, key, 0);
    trees->frontiers[tree] = root;
    tasks_of(trees, tree)[0] = all_rows;
}

// ---- Choosing splits ----

// One for each rank. `index` counts the nodes of the level.
SHARED int64_t proposals_at(const growth *trees, level at, int64_t tree, int64_t index) {
    return (tree * at.width + index) * trees->ranks;
}

// Fills this rank's slot for a node, and zeros the others, so that a sum gathers them.
SHARED void propose(const growth *trees, level at, int64_t tree, int32_t node, int64_t seat,
                    split best) {
    const int64_t index = node - trees->frontiers[tree].begin;
    split *slots = trees->proposals + proposals_at(trees, at, tree, index);
    for (int rank = 0; rank < trees->ranks; rank++) slots[rank] = no_split();
    if (!(best.score > 0)) return;
    const judge by = judge_for(trees, tree, node, trees->rules);
    best.gain = gain_of(best.score, &by);
    if (!(best.gain > 0)) return;
    node_of(trees, tree, node)->local = best.local;
    node_of(trees, tree, node)->bin = best.bin;
    if (trees->categories.count && trees->facts[best.local].set_start >= 0) {
        const uint32_t *set = candidate_set(trees, seat, trees->facts[best.local]);
        const int64_t words =
            min_i64(trees->categories.set_words,
                    trees->categories.candidate_words - trees->facts[best.local].set_start);
        // Words beyond the column's own are a neighbour's, and are never read.
        for (int64_t i = 0; i < words; i++) set_of(trees, tree, node)[i] = set[i];
    }
    best.local = best.bin = 0;
    slots[trees->rank] = best;
}

// The rank whose proposal for a node wins, or -1 if the node stays a leaf.
SHARED int winner_of(const split *slots, int ranks) {
    int winner = 0;
    for (int rank = 1; rank < ranks; rank++)
        if (split_beats(&slots[rank], &slots[winner])) winner = rank;
    return slots[winner].score > 0 ? winner : -1;
}

SHARED route route_for(const growth *trees, int32_t number, const grown_node *node, int32_t left,
                       bool missing_left, bool mine) {
    route way = {(uint32_t)left, missing_left, mine, 0, 0};
    if (!mine) return way;
    way.indirect = trees->any_indirect && (node->local >= min_i64(trees->columns, DIRECT_COLUMNS) ||
                                           trees->facts[node->local].set_start >= 0);
    way.test = way.indirect ? (uint32_t)number : (uint32_t)node->local << 8 | node->bin;
    return way;
}

// Splits a node as the winner proposed. Its children start in its slot.
SHARED void accept_split(const growth *trees, int64_t tree, int32_t number, const split *slots,
                         int winner, int32_t left) {
    const split chosen = slots[winner];
    grown_node *node = node_of(trees, tree, number);
    const grown_node was = *node;
    node->column = chosen.column;
    node->gain = chosen.gain;
    node->monotone = chosen.monotone;
    trees->routes[tree * trees->max_nodes + number] =
        route_for(trees, number, &was, left, chosen.missing_left, winner == trees->rank);
    const gradient_stats right = stats_subtract(was.total, chosen.left);
    value_bounds lower = was.bounds, upper = was.bounds;
    if (trees->rules.bounded) {
        lower.prior = upper.prior = node_value(was.total, was.bounds, &trees->rules);
        const double both =
            node_value(chosen.left, lower, &trees->rules) + node_value(right, upper, &trees->rules);
        part_bounds(chosen.monotone, both / 2, &lower, &upper);
    }
    start_node(trees, tree, left, number, chosen.left, lower, child_key(was.key, 0), was.slot);
    start_node(trees, tree, left + 1, number, right, upper, child_key(was.key, 1), was.slot);
}

// Whether the pool holds all of a level's histograms at once, so that leaves have slots to return.
SHARED bool level_fits(const growth *trees, level at) {
    return at.width <= trees->slots;
}

SHARED void return_slot(const growth *trees, int64_t tree, int32_t leaf, int32_t place) {
    trees->spare_slots[tree * trees->slots + place] = node_of(trees, tree, leaf)->slot;
}

// ---- Planning the next level ----

SHARED int32_t task_count(frontier edge, level at) {
    return (edge.end - edge.begin) / (at.subtract ? 2 : 1);
}

// A task without its place in the list. Of two siblings, the one with fewer rows is built.
SHARED task plan_task(const growth *trees, level at, int64_t tree, frontier edge, int32_t index) {
    const uint32_t *counts = trees->counts + tree * trees->max_nodes;
    task job = {edge.begin + index, -1, 0, 0, (int32_t)(index % trees->slots), 0, 0};
    if (at.subtract) {
        const int32_t left = edge.begin + 2 * index, spare = edge.spare_slots - 1 - index;
        const int32_t right_is_less = counts[left + 1] < counts[left];
        job.node = left + right_is_less;
        job.sibling = left + !right_is_less;
        job.sibling_count = counts[job.sibling];
        job.sibling_slot = node_of(trees, tree, job.sibling)->slot;
        job.slot = spare >= 0 ? trees->spare_slots[tree * trees->slots + spare]
                              : edge.used_slots - 1 - spare;
    }
    const gradient_stats total = node_of(trees, tree, job.node)->total;
    if (can_split(total, &trees->rules) ||
        (at.subtract && can_split(node_of(trees, tree, job.sibling)->total, &trees->rules)))
        job.count = at.depth ? counts[job.node] : (uint32_t)total.rows;
    return job;
}

SHARED void commit_task(const growth *trees, int64_t tree, int32_t index, task job,
                        uint32_t list_begin) {
    job.begin = list_begin;
    tasks_of(trees, tree)[index] = job;
    if (job.count) trees->cursors[tree * trees->max_nodes + job.node] = list_begin;
    node_of(trees, tree, job.node)->slot = job.slot;
}

// The frontier once its tasks have their slots.
SHARED frontier after_planning(frontier edge, level at) {
    edge.tasks = task_count(edge, at);
    const int32_t reused = (int32_t)min_i64(edge.spare_slots, edge.tasks);
    edge.used_slots = at.subtract ? edge.used_slots + edge.tasks - reused : edge.tasks;
    edge.spare_slots = at.subtract ? edge.spare_slots - reused : 0;
    return edge;
}
