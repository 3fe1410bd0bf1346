// The steps on one node that take trees from a level to the next, for both back ends.
#pragma once

#include "tree/growth.h"

SHARED void start_node(const growth *trees, int64_t tree, int64_t node, sums total, int32_t slot) {
    const grown_node leaf = {total, {0, 0}, 0, -1, slot, 0};
    const route stay = {0, 0, 0, 0, 0};
    const int64_t at = tree * trees->max_nodes + node;
    trees->nodes[at] = leaf;
    trees->routes[at] = stay;
    trees->counts[at] = 0;
    trees->cursors[at] = NOT_LISTED;
}

// The rows' sums are added to the root afterwards.
SHARED void start_tree(const growth *trees, int64_t tree) {
    const sums none = {0, 0};
    const frontier root = {0, 1, 1};
    const task all_rows = {0, -1, 0, (uint32_t)trees->rows};
    start_node(trees, tree, 0, none, 0);
    trees->frontiers[tree] = root;
    tasks_of(trees, tree)[0] = all_rows;
}

// Where a task's finalists start: its node's best split in each of so many parts of a histogram,
// then its sibling's.
SHARED int64_t finalists_at(const growth *trees, level at, int64_t parts, int64_t tree,
                            int64_t index) {
    return (tree * trees->slots + index - at.first_task) * 2 * parts;
}

// One for each rank. `index` counts the nodes of the level.
SHARED split *proposals_for(const growth *trees, level at, int64_t tree, int64_t index) {
    return trees->proposals + (tree * at.width + index) * trees->ranks;
}

// Fills this rank's slot for a node, and zeros the others, so that a sum gathers them.
SHARED void propose(const growth *trees, level at, int64_t tree, int32_t node, split best) {
    const int64_t index = node - trees->frontiers[tree].begin;
    const split none = {{0, 0}, 0, 0, 0, 0};
    split *slots = proposals_for(trees, at, tree, index);
    for (int rank = 0; rank < trees->ranks; rank++) slots[rank] = none;
    if (!worth_splitting(best.score, node_of(trees, tree, node)->total, trees->rules)) return;
    trees->best[tree * trees->max_width + index] = best;
    best.column = trees->global_column[best.column];
    best.bin = 0;
    slots[trees->rank] = best;
}

// The rank whose proposal wins, or -1 if the node stays a leaf.
SHARED int winner_of(const growth *trees, level at, int64_t tree, int64_t index) {
    const split *slots = proposals_for(trees, at, tree, index);
    int winner = 0;
    for (int rank = 1; rank < trees->ranks; rank++)
        if (split_beats(&slots[rank], &slots[winner])) winner = rank;
    return slots[winner].score > 0 ? winner : -1;
}

// Splits a node of the level that starts at node `begin`. Its children start in its slot.
SHARED void accept_split(const growth *trees, level at, int64_t tree, int32_t begin, int64_t index,
                         int winner, int32_t left) {
    const split chosen = proposals_for(trees, at, tree, index)[winner];
    grown_node *node = node_of(trees, tree, begin + index);
    node->column = chosen.column;
    node->gain = chosen.score - node_score(node->total, trees->rules);
    route way = {(uint32_t)left, chosen.missing_left, winner == trees->rank, 0, 0};
    if (way.mine) {
        const split mine = trees->best[tree * trees->max_width + index];
        way.column = (uint32_t)mine.column;
        way.bin = mine.bin;
    }
    trees->routes[tree * trees->max_nodes + begin + index] = way;
    start_node(trees, tree, left, chosen.left, node->slot);
    start_node(trees, tree, left + 1, sums_minus(node->total, chosen.left), node->slot);
}

SHARED int32_t task_count(frontier edge, level at) {
    return (edge.end - edge.begin) / (at.subtract ? 2 : 1);
}

// A task of the level that starts at node `begin`, without its place in the list. Of two siblings,
// the one with fewer rows is built.
SHARED task plan_task(const growth *trees, level at, int64_t tree, int32_t begin, int32_t index) {
    const uint32_t *counts = trees->counts + tree * trees->max_nodes;
    task job = {begin + index, -1, 0, 0};
    if (at.subtract) {
        const int32_t left = begin + 2 * index, right_is_less = counts[left + 1] < counts[left];
        job.node = left + right_is_less;
        job.sibling = left + !right_is_less;
    }
    if (can_split(node_of(trees, tree, job.node)->total, trees->rules) ||
        (at.subtract && can_split(node_of(trees, tree, job.sibling)->total, trees->rules)))
        job.count = counts[job.node];
    return job;
}

SHARED void commit_task(const growth *trees, level at, int64_t tree, int32_t index, task job,
                        uint32_t list_begin) {
    job.begin = list_begin;
    tasks_of(trees, tree)[index] = job;
    if (job.count) trees->cursors[tree * trees->max_nodes + job.node] = list_begin;
    if (at.subtract) node_of(trees, tree, job.node)->slot = (int32_t)slot_of_task(at, index);
}

// Once all rows have been added to their leaves' wide sums.
SHARED void set_value(const growth *trees, int64_t tree, int64_t node) {
    grown_node *leaf = node_of(trees, tree, node);
    if (leaf->column >= 0) return;
    const double g = (double)leaf->wide.g / trees->wide_scale.g;
    const double h = (double)leaf->wide.h / trees->wide_scale.h;
    leaf->value = saturate(trees->learning_rate * leaf_value(g, h, trees->l1, trees->l2));
}
