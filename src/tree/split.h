// The worth of a split, and the value of a leaf.
#pragma once

#include "tree/quantize.h"

// The options that decide splits, in the units of the integer sums.
typedef struct {
    double l1, l2, min_gain;
    int64_t least_h; // of a child; at least 1, so that no child is empty
} split_rules;

// A way to split a node. Its score is its gain plus the node's own score.
typedef struct {
    sums left;
    double score; // 0 where there is no split
    int32_t column;
    uint16_t bin; // the last that goes left
    uint16_t missing_left;
} split;

SHARED sums sums_plus(sums a, sums b) {
    const sums both = {a.g + b.g, a.h + b.h};
    return both;
}

SHARED sums sums_minus(sums a, sums b) {
    const sums rest = {a.g - b.g, a.h - b.h};
    return rest;
}

// The magnitude of a gradient sum after L1's soft threshold.
SHARED double shrunk(double g, double l1) {
    const double rest = fabs(g) - l1;
    return rest > 0 ? rest : 0;
}

SHARED double node_score(sums node, split_rules rules) {
    const double g = shrunk((double)node.g, rules.l1);
    return g * g / ((double)node.h + rules.l2);
}

// The children's node scores added, over one denominator. Swapping them changes no bit.
SHARED double split_score(sums left, sums right, split_rules rules) {
    const double gl = shrunk((double)left.g, rules.l1), hl = (double)left.h + rules.l2;
    const double gr = shrunk((double)right.g, rules.l1), hr = (double)right.h + rules.l2;
    return (gl * gl * hr + gr * gr * hl) / (hl * hr);
}

SHARED bool can_split(sums node, split_rules rules) {
    return node.h / 2 >= rules.least_h;
}

// A gain within the scores' rounding error is no gain.
SHARED bool worth_splitting(double score, sums node, split_rules rules) {
    const double own = node_score(node, rules);
    return score - own > rules.min_gain && score - own > own * 0x1p-40;
}

SHARED void consider(split *best, sums left, sums node, split_rules rules, int bin,
                     bool missing_left) {
    const sums right = sums_minus(node, left);
    if (left.h < rules.least_h || right.h < rules.least_h) return;
    const double score = split_score(left, right, rules);
    if (!(score > best->score)) return;
    best->left = left;
    best->score = score;
    best->bin = (uint16_t)bin;
    best->missing_left = missing_left;
}

// Tries the splits after one bin of a column, whose bins must be tried in ascending order.
// `through` is the sum of the bins up to this one, with the missing bin.
SHARED void consider_bin(split *best, sums through, sums missing, sums node, split_rules rules,
                         int bin) {
    consider(best, sums_minus(through, missing), node, rules, bin, false);
    if (missing.h && through.h != missing.h) consider(best, through, node, rules, bin, true);
}

// Where a node has no missing values, those that come later follow its heavier child.
SHARED void settle_missing(split *best, sums missing, sums node) {
    if (!missing.h) best->missing_left = best->left.h >= node.h - best->left.h;
}

// Ties go to the lower column, then the lower bin.
SHARED bool split_beats(const split *a, const split *b) {
    if (a->score != b->score) return a->score > b->score;
    return a->column != b->column ? a->column < b->column : a->bin < b->bin;
}

// Before the learning rate.
SHARED double leaf_value(double g, double h, double l1, double l2) {
    const double size = shrunk(g, l1) / (h + l2);
    return g > 0 ? -size : size;
}
