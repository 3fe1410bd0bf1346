// The steps that finish a grown tree's leaves, for both back ends.
#pragma once

#include "tree/growth.h"

// `cursors` holds each node's stand-in. A node whose children have others becomes a leaf.
SHARED void prune_node(const growth *trees, int64_t tree, int64_t node) {
    const int64_t first = tree * trees->max_nodes;
    const uint32_t left = trees->routes[first + node].left;
    if (!left || trees->cursors[first + left] == left) return;
    const route stay = {0, 0, 0, 0, 0};
    trees->routes[first + node] = stay;
    trees->nodes[first + node].column = -1;
}

// Once all rows have been added to their leaves' wide sums.
SHARED void set_value(const growth *trees, int64_t tree, int64_t node) {
    grown_node *leaf = node_of(trees, tree, node);
    if (leaf->column >= 0 || !leaf->wide.h) return;
    const double g = (double)leaf->wide.g / trees->wide_scale.g;
    const double h = (double)leaf->wide.h / trees->wide_scale.h;
    const double unit = trees->scale.h / trees->scale.g;
    const value_bounds bounds = {leaf->bounds.low * unit, leaf->bounds.high * unit,
                                 leaf->bounds.prior * unit};
    const double value = bound_value(leaf_value(g, h, trees->l1, trees->l2), leaf->total.rows,
                                     bounds, trees->max_step, trees->rules.smoothing);
    leaf->value = saturate(trees->learning_rate * value);
}

// Renewed values are not on the scale of the bounds that the tree grew under. This sets new bounds
// in the same way, with a node's value being the mean of its leaves', and keeps the leaves to them.
SHARED void restore_monotony(const growth *trees, int64_t tree) {
    grown_node *nodes = node_of(trees, tree, 0);
    const route *routes = trees->routes + tree * trees->max_nodes;
    const int32_t count = trees->frontiers[tree].end;
    for (int32_t at = count - 1; at >= 0; at--) {
        if (!routes[at].left) continue;
        const grown_node *left = &nodes[routes[at].left], *right = left + 1;
        const double share = (double)right->total.h / (double)nodes[at].total.h;
        nodes[at].value = saturate(left->value + share * ((double)right->value - left->value));
    }
    for (int32_t at = 0; at < count; at++) {
        const value_bounds bounds = nodes[at].bounds;
        if (!routes[at].left) {
            nodes[at].value = saturate(clamp(nodes[at].value, bounds.low, bounds.high));
            continue;
        }
        grown_node *left = &nodes[routes[at].left], *right = left + 1;
        left->bounds = right->bounds = bounds;
        const double middle = ((double)left->value + right->value) / 2;
        part_bounds(nodes[at].monotone, clamp(middle, bounds.low, bounds.high), &left->bounds,
                    &right->bounds);
    }
}
