// The steps that finish a grown tree's leaves, for both back ends.
#pragma once

#include "tree/grow_state.h"

// Turns a node back into a leaf if its children were pruned away, as `cursors` shows: see
// move_to_survivor().
SHARED void prune_node(const node_table *nodes, int64_t tree, int64_t node) {
    const int64_t first = tree * nodes->max_nodes;
    const uint32_t left = nodes->routes[first + node].left;
    if (!left || nodes->cursors[first + left] == left) return;
    const node_route stay = {0, 0, 0, 0, 0};
    nodes->routes[first + node] = stay;
    nodes->items[first + node].column = -1;
}

// Sets a leaf's value. All rows must have been added to their leaves' `leaf_sums`.
SHARED void set_leaf_value(const node_table *nodes, const round_params *params, int64_t tree,
                           int64_t node) {
    grown_node *leaf = node_of(nodes, tree, node);
    if (leaf->column >= 0 || !leaf->leaf_sums.h) return;
    const gradient_scale scale = split_scale_of(params, tree), fine = leaf_scale_of(params, tree);
    const double g = (double)leaf->leaf_sums.g / fine.g, h = (double)leaf->leaf_sums.h / fine.h;
    const double unit = scale.h / scale.g;
    const value_bounds bounds = {leaf->bounds.low * unit, leaf->bounds.high * unit,
                                 leaf->bounds.prior * unit};
    const double value = bound_value(leaf_value(g, h, params->l1, params->l2), leaf->total.rows,
                                     bounds, params->max_step, params->common.rules.smoothing);
    leaf->value = saturate(params->learning_rate * value);
}

// Enforces the monotone constraints after an objective has replaced the leaf values. The new values
// are not on the scale of the bounds that the tree grew under. So this takes a split's value to be
// the weighted mean of its leaves', derives new bounds as growing does, and clamps the leaves to
// them.
SHARED void restore_monotonicity(const node_table *nodes, int64_t tree) {
    grown_node *items = node_of(nodes, tree, 0);
    const node_route *routes = nodes->routes + tree * nodes->max_nodes;
    const int32_t count = nodes->frontiers[tree].end;
    for (int32_t at = count - 1; at >= 0; at--) {
        if (!routes[at].left) continue;
        const grown_node *left = &items[routes[at].left], *right = left + 1;
        const double share = (double)right->total.h / (double)items[at].total.h;
        items[at].value = saturate(left->value + share * ((double)right->value - left->value));
    }
    for (int32_t at = 0; at < count; at++) {
        const value_bounds bounds = items[at].bounds;
        if (!routes[at].left) {
            items[at].value = saturate(clamp(items[at].value, bounds.low, bounds.high));
            continue;
        }
        grown_node *left = &items[routes[at].left], *right = left + 1;
        left->bounds = right->bounds = bounds;
        const double middle = ((double)left->value + right->value) / 2;
        part_bounds(items[at].monotone, clamp(middle, bounds.low, bounds.high), &left->bounds,
                    &right->bounds);
    }
}
