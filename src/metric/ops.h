// The operations that a back end provides for metrics, and the work on one row that each repeats.
#pragma once

#include "metric/table.h"

BEGIN_C

// The steps that prepare the sorted rows, before any terms are summed.
typedef enum {
    STEP_SORT,       // fills `sorted`
    STEP_NORMS,      // fills `norms`
    STEP_SCORE_KEYS, // writes the keys that sort the rows by score
    STEP_QUERY_KEYS, // writes the keys that sort them by query
    STEP_WEIGHTS,    // writes each row's part of `positives` and `negatives`
    STEP_HITS        // writes 1 in `positives` for each relevant row
} metric_step;

typedef struct {
    // Queues metric_take_step() for every row.
    void (*step)(device *dev, const metric_pass *pass, metric_step step);
    // Queues metric_term() for every row, and adds each group's sum to its item of `totals`.
    void (*sum)(device *dev, const metric_pass *pass, double *totals);
} metric_ops;

extern const metric_ops metric_cpu, metric_cuda;

SHARED double pass_weight(const metric_pass *pass, int64_t row) {
    return pass->weights ? pass->weights[row] : 1;
}

// ---- Steps ----

// How much of a row is in the class. With one output, a label may lie between 0 and 1.
SHARED double class_part(float target, int64_t outputs, int64_t output) {
    return outputs > 1 ? (double)((int64_t)target == output) : (double)target;
}

SHARED uint64_t score_key(const metric_pass *pass, int64_t row) {
    const double margin = pass->margins[pass->output * pass->rows + row];
    if (pass_weight(pass, row) == 0) return UINT64_MAX;
    return descending_key(pass->norms ? softmax(margin, pass->norms[row]) : margin);
}

SHARED void metric_take_step(const metric_pass *pass, metric_step step, int64_t at) {
    if (step == STEP_SORT) {
        for (int64_t k = 0; k < pass->outputs; k++)
            pass->sorted[k * pass->rows + at] = pass->margins[k * pass->rows + at];
        sort_margins(pass->sorted + at, pass->rows, pass->outputs);
        return;
    }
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
        pass->positives[at] = pass_weight(pass, row) > 0 && pass->targets[row] > 0;
        pass->order.keys[at] = score_key(pass, row); // replaces the query, so that ties can be seen
    } else {
        const double weight = pass_weight(pass, row);
        const double part = class_part(pass->targets[row], pass->outputs, pass->output);
        pass->positives[at] = (int64_t)(weight * part * pass->positive_scale);
        pass->negatives[at] = (int64_t)(weight * (1 - part) * pass->negative_scale);
    }
}

// ---- Terms ----

// Converts a row's margin to the one that gives the same prediction under the metric's link. If the
// model's link is not known, the margin is used as it is.
SHARED double margin_for_metric(const metric_pass *pass, int64_t row) {
    const double margin = pass->margins[row];
    if (pass->link_unknown || pass->model_link == pass->link) return margin;
    const double value = link_value(pass->model_link, margin), least = 1e-15;
    if (pass->link == LINK_IDENTITY) return value;
    const double log_value = exact_log(value > least ? value : least);
    if (pass->link == LINK_EXP) return log_value;
    return log_value - exact_log(1 - value > least ? 1 - value : least);
}

// A GPU cannot call through the host's table, so these macros turn METRIC_LIST into two switches.
#define METRIC_KIND(name, form, formula) METRIC_KIND_##name,
enum { METRIC_LIST(METRIC_KIND) };

#define IF_POINTWISE_POINTWISE(...) __VA_ARGS__
#define IF_POINTWISE_GENERAL(...)
#define IF_GENERAL_POINTWISE(...)
#define IF_GENERAL_GENERAL(...) __VA_ARGS__
// clang-format off
#define GENERAL_CASE(name, form, formula)                                                          \
    IF_GENERAL_##form(case METRIC_KIND_##name: return formula(pass, at);)
#define POINTWISE_CASE(name, form, formula)                                                        \
    IF_POINTWISE_##form(case METRIC_KIND_##name: return formula(margin, label, pass->parameter);)

// NOLINTBEGIN(bugprone-branch-clone): two metrics may share a formula
SHARED double unweighted_term(const metric_pass *pass, int64_t at) {
    switch (pass->kind) { METRIC_LIST(GENERAL_CASE) default: break; }
    const double margin = margin_for_metric(pass, at), label = pass->targets[at];
    switch (pass->kind) { METRIC_LIST(POINTWISE_CASE) default: return 0; }
}
// NOLINTEND(bugprone-branch-clone)
// clang-format on

SHARED double metric_term(const metric_pass *pass, int64_t at) {
    const double weight = pass->scope == SCOPE_ROW ? pass_weight(pass, at) : 1;
    return weight == 0 ? 0 : weight * unweighted_term(pass, at);
}

END_C
