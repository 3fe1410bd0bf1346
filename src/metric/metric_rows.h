// What a metric does with one row, or one place in the sorted rows, and the operations that do it
// for all of them.
#pragma once

#include "base/sort/sort.h"
#include "metric/metric.h"
#include "objective/objective.h"

BEGIN_C

// All arrays are in device memory.
typedef struct {
    int64_t rows, outputs;
    const float *targets, *weights; // NULL weights are all 1
    const double *margins;          // [outputs][rows]
    objective_kind objective;       // the model's
    metric measure;

    sort_space order; // rows by falling score, and those of weight zero last; query by query or not
    softmax_norm *norms; // of each row, where the scores are a softmax
    // By place in `order`, summed from the first: the weight that is in the class and the weight
    // that is not, as integers; or in `yes`, the count of relevant rows.
    int64_t *yes, *no;
    int64_t output;             // the class that is set against the rest; 0 with one output
    double yes_scale, no_scale; // powers of two that make those integers
    double share;               // of this class in the metric

    const int32_t *query_of;
    const int64_t *query_start;
    const double *query_factors; // a query's weight over the best sum that it could have
    const double *discount_sums; // of a query's first 0, 1, 2 and so on places; for NDCG
} metric_pass;

typedef enum { STEP_NORMS, STEP_SCORE_KEYS, STEP_QUERY_KEYS, STEP_WEIGHTS, STEP_HITS } metric_step;

typedef struct {
    // Queues metric_take_step() for every row.
    void (*step)(device *dev, const metric_pass *pass, metric_step step);
    // Queues the addition to `totals` of each group's metric_term(), in the order that losses have.
    void (*sum)(device *dev, const metric_pass *pass, double *totals);
} metric_ops;

extern const metric_ops metric_cpu, metric_cuda;

SHARED double pass_weight(const metric_pass *pass, int64_t row) {
    return pass->weights ? pass->weights[row] : 1;
}

// ---- Steps ----

// The part of a row that is in the class: with one output, a label may lie between 0 and 1.
SHARED double class_part(float target, int64_t outputs, int64_t output) {
    return outputs > 1 ? (double)((int64_t)target == output) : (double)target;
}

SHARED uint64_t score_key(const metric_pass *pass, int64_t row) {
    const double margin = pass->margins[pass->output * pass->rows + row];
    if (pass_weight(pass, row) == 0) return UINT64_MAX;
    return descending_key(pass->norms ? softmax(margin, pass->norms[row]) : margin);
}

SHARED void metric_take_step(const metric_pass *pass, metric_step step, int64_t at) {
    if (step == STEP_NORMS) {
        pass->norms[at] = softmax_norm_of(pass->margins + at, pass->rows, pass->outputs);
        return;
    }
    if (step == STEP_SCORE_KEYS) {
        pass->order.keys[at] = score_key(pass, at);
        pass->order.items[at] = (int32_t)at;
        return;
    }
    const int64_t row = pass->order.items[at];
    if (step == STEP_QUERY_KEYS) {
        pass->order.keys[at] = (uint64_t)pass->query_of[row];
    } else if (step == STEP_HITS) {
        pass->yes[at] = pass_weight(pass, row) > 0 && pass->targets[row] > 0;
        pass->order.keys[at] = score_key(pass, row); // in place of its query, to show the ties
    } else {
        const double weight = pass_weight(pass, row);
        const double part = class_part(pass->targets[row], pass->outputs, pass->output);
        pass->yes[at] = (int64_t)(weight * part * pass->yes_scale);
        pass->no[at] = (int64_t)(weight * (1 - part) * pass->no_scale);
    }
}

// ---- Terms of a row ----

// The margin that gives the model's prediction under another link. A caller's own objective has
// no known link, so its margins stand.
SHARED double relink(double margin, objective_kind trained, link_kind wanted) {
    if (trained == OBJECTIVE_CUSTOM || link_of(trained) == wanted) return margin;
    const double value = link_value(link_of(trained), margin), least = 1e-15;
    if (wanted == LINK_IDENTITY) return value;
    const double above = exact_log(value > least ? value : least);
    return wanted == LINK_EXP ? above : above - exact_log(1 - value > least ? 1 - value : least);
}

SHARED double loss_term(const metric_pass *pass, int64_t row) {
    const loss_rule rule = {pass->measure.loss, pass->measure.parameter};
    const double *margins = pass->margins + row;
    const float target = pass->targets[row];
    if (pass->outputs == 1)
        return terms_of(rule, relink(margins[0], pass->objective, link_of(rule.kind)), target).loss;
    if (rule.kind != OBJECTIVE_SOFTMAX || pass->objective != OBJECTIVE_ONE_AGAINST_ALL)
        return row_loss(rule, margins, pass->rows, pass->outputs, target);
    double total = 0; // the classes' sigmoids are scaled to add up to 1
    for (int64_t k = 0; k < pass->outputs; k++) total += sigmoid(margins[k * pass->rows]);
    return exact_log(total > DBL_MIN ? total : DBL_MIN) +
           logistic_terms(margins[(int64_t)target * pass->rows], 1).loss;
}

SHARED double error_term(const metric_pass *pass, int64_t row) {
    const double *margins = pass->margins + row, target = pass->targets[row];
    if (pass->outputs == 1) {
        const link_kind link =
            pass->objective == OBJECTIVE_CUSTOM ? LINK_SIGMOID : link_of(pass->objective);
        return link_value(link, margins[0]) > pass->measure.parameter ? 1 - target : target;
    }
    int64_t likeliest = 0;
    for (int64_t k = 1; k < pass->outputs; k++)
        if (margins[k * pass->rows] > margins[likeliest * pass->rows]) likeliest = k;
    return likeliest != (int64_t)target;
}

// ---- Terms of a place ----

SHARED int64_t sum_before(const int64_t *totals, int64_t at) {
    return at ? totals[at - 1] : 0;
}

// The first place from `low` to `high` whose key is above `key` or, with `or_equal`, equal to it.
SHARED int64_t first_above(const uint64_t *keys, int64_t low, int64_t high, uint64_t key,
                           bool or_equal) {
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (keys[middle] < key || (keys[middle] == key && !or_equal))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The first place, from `first` on, whose key is that of `at`.
SHARED int64_t start_of_tie(const uint64_t *keys, int64_t first, int64_t at) {
    if (at == first || keys[at - 1] != keys[at]) return at;
    return first_above(keys, first, at, keys[at], true);
}

// The place after the last, before `end`, whose key is that of `at`.
SHARED int64_t end_of_tie(const uint64_t *keys, int64_t at, int64_t end) {
    if (at + 1 == end || keys[at + 1] != keys[at]) return at + 1;
    return first_above(keys, at + 1, end, keys[at], false);
}

// Rows of one score are one point of the curve, and the last of them has its term.
SHARED double curve_term(const metric_pass *pass, int64_t at) {
    const int64_t last = pass->rows - 1, *yes = pass->yes, *no = pass->no;
    if (at < last && pass->order.keys[at + 1] == pass->order.keys[at]) return 0;
    const int64_t first = start_of_tie(pass->order.keys, 0, at), above = sum_before(yes, first);
    if (pass->measure.kind == METRIC_AUC) {
        const double width = (double)(no[at] - sum_before(no, first)) / (double)no[last];
        return pass->share * width * ((double)(above + yes[at]) / 2 / (double)yes[last]);
    }
    if (yes[at] == above) return 0;
    const double right = (double)yes[at] / pass->yes_scale, wrong = (double)no[at] / pass->no_scale;
    return pass->share * ((double)(yes[at] - above) / (double)yes[last]) * right / (right + wrong);
}

// Places in the sorted rows.
typedef struct {
    int64_t first, cutoff; // of a query; the metric looks at the places before `cutoff`
    int64_t tie, tie_end;  // of its rows that have one score
} query_places;

// A tied row is as likely to be at one of its tie's places as at another, so it gets their mean
// discount.
SHARED double ndcg_term(const metric_pass *pass, query_places places, int64_t at) {
    const double gain = relevance_gain(pass->targets[pass->order.items[at]]);
    const int64_t tied = places.tie_end - places.tie;
    if (gain == 0) return 0;
    if (tied == 1) return gain * place_discount(at - places.first);
    const double sum = pass->discount_sums[min_i64(places.tie_end, places.cutoff) - places.first] -
                       pass->discount_sums[places.tie - places.first];
    return gain * (sum / (double)tied);
}

// The chance that this place has a relevant row, times the mean precision here when it has.
SHARED double map_term(const metric_pass *pass, query_places places, int64_t at) {
    const int64_t tied = places.tie_end - places.tie, before = sum_before(pass->yes, places.tie);
    const int64_t relevant = pass->yes[places.tie_end - 1] - before;
    if (at >= places.cutoff || !relevant) return 0;
    double hits = (double)(before - sum_before(pass->yes, places.first) + 1);
    if (tied > 1) hits += (double)((at - places.tie) * (relevant - 1)) / (double)(tied - 1);
    return (double)relevant / (double)tied * (hits / (double)(at - places.first + 1));
}

// A query scores the mean over all orders of its tied rows, whatever their order in the table.
SHARED double query_term(const metric_pass *pass, int64_t at) {
    const uint64_t *keys = pass->order.keys;
    const int64_t query = pass->query_of[at];
    const int64_t first = pass->query_start[query], end = pass->query_start[query + 1];
    const double depth = pass->measure.parameter;
    const int64_t cutoff = (double)(end - first) > depth ? first + (int64_t)depth : end;
    const bool weightless = keys[at] == UINT64_MAX;
    if (weightless || keys[at] > keys[cutoff - 1]) return 0;
    const query_places places = {first, cutoff, start_of_tie(keys, first, at),
                                 end_of_tie(keys, at, end)};
    const bool ndcg = pass->measure.kind == METRIC_NDCG;
    return pass->query_factors[query] *
           (ndcg ? ndcg_term(pass, places, at) : map_term(pass, places, at));
}

SHARED double metric_term(const metric_pass *pass, int64_t at) {
    if (metric_is_by_class(&pass->measure)) return curve_term(pass, at);
    if (metric_is_by_query(&pass->measure)) return query_term(pass, at);
    const double weight = pass_weight(pass, at);
    if (weight == 0) return 0;
    return weight *
           (pass->measure.kind == METRIC_ERROR ? error_term(pass, at) : loss_term(pass, at));
}

END_C
