// The formulas for a split's gain and a node's value, for both back ends.
#pragma once

#include "tree/quantize.h"

// The sums of some rows' quantized gradients and hessians. `rows` is their number, but only if an
// option needs rows counted.
typedef struct {
    int64_t g, h, rows;
} gradient_stats;

// The options that decide splits, in the units of the integer sums.
BEGIN_UNPADDED
typedef struct {
    double l1, l2, min_gain;
    int64_t min_child_h;    // of a child; at least 1, so that no child is empty
    int64_t min_child_rows; // of a child; 0 where rows are not counted
    bool bounded;   // values are limited by constraints, --max-leaf-step or --path-smoothing
    bool unused[7]; // so that rules can be compared byte for byte
    double max_step, smoothing;
} split_rules;
END_UNPADDED

// The limits that a node's ancestors put on its value.
typedef struct {
    double low, high;
    double prior; // the parent's value, towards which --path-smoothing pulls it
} value_bounds;

// A way to split a node.
BEGIN_UNPADDED
typedef struct {
    gradient_stats left;
    double score;    // 0 where there is no split; else the gain, plus a constant of the node's
    double gain;     // set once it is proposed
    int32_t column;  // global: among the table's columns
    int32_t local;   // among this rank's columns
    uint16_t bin;    // the last that goes left
    int8_t monotone; // the column's constraint
    bool missing_left;
    int32_t unused; // so that no byte that ranks exchange is padding
} split;
END_UNPADDED

// All that is needed to score the splits of one node on one column.
typedef struct {
    split_rules rules;
    gradient_stats node;
    value_bounds bounds; // of its children
    double leaf_score;   // the node's score if it is not split
    double best_score;   // the score to beat: a lower one is not worked out in full
    int monotone;
} split_evaluator;

SHARED sums sums_plus(sums a, sums b) {
    const sums both = {a.g + b.g, a.h + b.h};
    return both;
}

SHARED gradient_stats stats_add(gradient_stats a, gradient_stats b) {
    const gradient_stats both = {a.g + b.g, a.h + b.h, a.rows + b.rows};
    return both;
}

SHARED gradient_stats stats_subtract(gradient_stats a, gradient_stats b) {
    const gradient_stats rest = {a.g - b.g, a.h - b.h, a.rows - b.rows};
    return rest;
}

SHARED double clamp(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

// ---- Values, before the learning rate ----

// The magnitude of a gradient sum after L1's soft threshold.
SHARED double shrunk(double g, double l1) {
    const double rest = fabs(g) - l1;
    return rest > 0 ? rest : 0;
}

SHARED double leaf_value(double g, double h, double l1, double l2) {
    const double size = shrunk(g, l1) / (h + l2);
    return g > 0 ? -size : size;
}

SHARED double bound_value(double value, int64_t rows, value_bounds bounds, double max_step,
                          double smoothing) {
    value = clamp(value, -max_step, max_step);
    if (smoothing > 0) value += (bounds.prior - value) * (smoothing / ((double)rows + smoothing));
    return clamp(value, bounds.low, bounds.high);
}

SHARED double node_value(gradient_stats node, value_bounds bounds, const split_rules *rules) {
    return bound_value(leaf_value((double)node.g, (double)node.h, rules->l1, rules->l2), node.rows,
                       bounds, rules->max_step, rules->smoothing);
}

// Bounds the children of a split on a monotone column, so that one stays below `middle` and the
// other above it.
SHARED void part_bounds(int monotone, double middle, value_bounds *left, value_bounds *right) {
    if (monotone > 0) left->high = right->low = middle;
    if (monotone < 0) left->low = right->high = middle;
}

// ---- Scores: twice the fall in the second-order estimate of the loss ----

SHARED double score_at(gradient_stats node, double value, const split_rules *rules) {
    const double slope = (double)node.g * value + rules->l1 * fabs(value);
    return -(2 * slope + ((double)node.h + rules->l2) * value * value);
}

// Raises the score to beat to just below `score`, so that one within rounding error of it is still
// worked out.
SHARED void raise_best_score(split_evaluator *evaluator, double score) {
    const double best_score = score * (1 - 0x1p-40);
    if (best_score > evaluator->best_score) evaluator->best_score = best_score;
}

SHARED split_evaluator make_evaluator(gradient_stats node, value_bounds bounds, split_rules rules) {
    split_evaluator evaluator = {rules, node, bounds, 0, 0, 0};
    if (rules.bounded) {
        evaluator.bounds.prior = node_value(node, bounds, &rules);
        evaluator.leaf_score = score_at(node, evaluator.bounds.prior, &rules);
    } else {
        const double g = shrunk((double)node.g, rules.l1);
        evaluator.leaf_score = g * g / ((double)node.h + rules.l2);
        raise_best_score(&evaluator, evaluator.leaf_score);
    }
    return evaluator;
}

// The sum of the children's scores, G^2 / (H + l2), or 0 if it cannot be the best. It has one
// denominator, so that swapping the children changes no bit.
SHARED double unbounded_score(gradient_stats left, gradient_stats right,
                              const split_evaluator *evaluator) {
    const double gl = shrunk((double)left.g, evaluator->rules.l1),
                 hl = (double)left.h + evaluator->rules.l2;
    const double gr = shrunk((double)right.g, evaluator->rules.l1),
                 hr = (double)right.h + evaluator->rules.l2;
    const double above = gl * gl * hr + gr * gr * hl, below = hl * hr;
    return above < evaluator->best_score * below ? 0 : above / below;
}

// The score when values are bounded. The children's scores may then add up to less than zero, so
// this subtracts the node's own, and is the gain itself.
SHARED double bounded_score(gradient_stats left, gradient_stats right,
                            const split_evaluator *evaluator) {
    const double lower = node_value(left, evaluator->bounds, &evaluator->rules);
    const double upper = node_value(right, evaluator->bounds, &evaluator->rules);
    if ((upper - lower) * evaluator->monotone < 0) return 0;
    return (score_at(left, lower, &evaluator->rules) + score_at(right, upper, &evaluator->rules)) -
           evaluator->leaf_score;
}

SHARED double score_of(gradient_stats left, gradient_stats right,
                       const split_evaluator *evaluator) {
    return evaluator->rules.bounded ? bounded_score(left, right, evaluator)
                                    : unbounded_score(left, right, evaluator);
}

// The gain for a score, or zero if the split is not worth making. A gain within the scores'
// rounding error counts as none.
SHARED double gain_of(double score, const split_evaluator *evaluator) {
    const double gain = evaluator->rules.bounded ? score : score - evaluator->leaf_score;
    return gain > evaluator->rules.min_gain && gain > fabs(evaluator->leaf_score) * 0x1p-40 ? gain
                                                                                            : 0;
}

// ---- Choosing ----

SHARED bool can_split(gradient_stats node, const split_rules *rules) {
    return node.h / 2 >= rules->min_child_h && node.rows / 2 >= rules->min_child_rows;
}

SHARED split no_split(void) {
    const split none = {{0, 0, 0}, 0, 0, 0, 0, 0, 0, false, 0};
    return none;
}

// Replaces `best` if the split that sends `left` to the left is allowed and scores higher.
SHARED void try_split(split *best, gradient_stats left, const split_evaluator *evaluator, int bin,
                      bool missing_left) {
    const gradient_stats right = stats_subtract(evaluator->node, left);
    if (left.h < evaluator->rules.min_child_h || right.h < evaluator->rules.min_child_h) return;
    if (evaluator->rules.min_child_rows &&
        min_i64(left.rows, right.rows) < evaluator->rules.min_child_rows)
        return;
    const double score = score_of(left, right, evaluator);
    if (!(score > best->score)) return;
    best->left = left;
    best->score = score;
    best->bin = (uint16_t)bin;
    best->missing_left = missing_left;
}

// Tries the threshold after one bin, with missing values on the right and then on the left. A
// column's bins must be tried in ascending order. `cumulative` is the sum of the bins up to this
// one, including the missing bin.
SHARED void try_threshold(split *best, gradient_stats cumulative, gradient_stats missing,
                          const split_evaluator *evaluator, int bin) {
    try_split(best, stats_subtract(cumulative, missing), evaluator, bin, false);
    if (missing.h && cumulative.h != missing.h) try_split(best, cumulative, evaluator, bin, true);
}

// If the node has no missing values to learn from, missing values at prediction go to the child
// with the larger hessian.
SHARED void set_default_direction(split *best, gradient_stats missing, gradient_stats node) {
    if (!missing.h) best->missing_left = best->left.h >= node.h - best->left.h;
}

// Ties go to the lower column, then the lower bin.
SHARED bool split_beats(const split *a, const split *b) {
    if (a->score != b->score) return a->score > b->score;
    if (a->column != b->column) return a->column < b->column;
    return a->local != b->local ? a->local < b->local : a->bin < b->bin;
}
