// The order of a metric's operations, on any back end. Metrics that can share a sort do.
#include "metric/evaluator.h"

#include <stdlib.h>

#include "metric/ops.h"

static const metric_ops *ops_of(const evaluator *meter) {
    return meter->dev->kind == DEVICE_CUDA ? &metric_cuda : &metric_cpu;
}

static int64_t row_groups(const evaluator *meter) {
    return divide_up(meter->pass.rows, LOSS_GROUP_ROWS);
}

static bool has_scope(const evaluator *meter, metric_scope scope) {
    for (int i = 0; i < meter->list.count; i++)
        if (definition_of(&meter->list.items[i])->scope == scope) return true;
    return false;
}

static stave_status allocate_queries(evaluator *meter, int64_t groups) {
    device *dev = meter->dev;
    TRY(DEVICE_ALLOCATE(dev, meter, meter->pass.query_start, groups + 1));
    TRY(DEVICE_ALLOCATE(dev, meter, meter->pass.query_of, meter->pass.rows));
    for (int i = 0; i < meter->list.count; i++)
        if (metric_is_by_query(&meter->list.items[i]))
            TRY(DEVICE_ALLOCATE(dev, meter, meter->plans[i].query_factors, groups));
    return STAVE_OK;
}

stave_status evaluator_allocate(evaluator *meter, const metric_list *list, int64_t groups,
                                const scored_rows *rows, objective_kind model_objective) {
    device *dev = rows->dev;
    *meter = (evaluator){.dev = dev, .list = *list};
    if (!list->count) return STAVE_OK;
    metric_pass *pass = &meter->pass;
    *pass = (metric_pass){.rows = rows->rows,
                          .outputs = rows->outputs,
                          .targets = rows->targets,
                          .weights = rows->weights,
                          .margins = rows->margins,
                          .model_link = link_of(model_objective),
                          .link_unknown = takes_callers_gradients(model_objective)};
    TRY(DEVICE_ALLOCATE(dev, meter, meter->totals, list->count * row_groups(meter)));
    TRY(PINNED_ALLOCATE(dev, meter, meter->host_totals, list->count * row_groups(meter)));
    if (!has_scope(meter, SCOPE_CLASS) && !has_scope(meter, SCOPE_QUERY)) return STAVE_OK;
    TRY(sort_space_open(&pass->order, dev, meter, pass->rows));
    TRY(DEVICE_ALLOCATE(dev, meter, pass->positives, pass->rows));
    if (has_scope(meter, SCOPE_QUERY)) TRY(allocate_queries(meter, groups));
    if (!has_scope(meter, SCOPE_CLASS)) return STAVE_OK;
    if (pass->outputs > 1 && pass->model_link != LINK_SIGMOID)
        TRY(DEVICE_ALLOCATE(dev, meter, pass->norms, pass->rows));
    return DEVICE_ALLOCATE(dev, meter, pass->negatives, pass->rows);
}

stave_status evaluator_open(evaluator *meter, const metric_list *list, const labelled_rows *data,
                            const scored_rows *rows, objective_kind model_objective) {
    TRY(evaluator_allocate(meter, list, data->groups, rows, model_objective));
    return evaluator_plan(meter, data, rows);
}

void evaluator_close(evaluator *meter) {
    if (meter->dev) device_release(meter->dev, meter);
    free(meter->balances);
    *meter = (evaluator){0};
}

static void sum_metrics(evaluator *meter, metric_scope scope) {
    for (int i = 0; i < meter->list.count; i++) {
        const metric *measure = &meter->list.items[i];
        if (definition_of(measure)->scope != scope) continue;
        meter->pass.kind = measure->kind;
        meter->pass.scope = scope;
        meter->pass.link = definition_of(measure)->link;
        meter->pass.parameter = measure->parameter;
        meter->pass.query_factors = meter->plans[i].query_factors;
        ops_of(meter)->sum(meter->dev, &meter->pass, meter->totals + i * row_groups(meter));
    }
}

static void take_step(evaluator *meter, metric_step step) {
    ops_of(meter)->step(meter->dev, &meter->pass, step);
}

static void sort_by(evaluator *meter, metric_step keys, int bits) {
    take_step(meter, keys);
    sort_ops_of(meter->dev)->sort(meter->dev, &meter->pass.order, bits);
}

static void accumulate(evaluator *meter, int64_t *values) {
    sort_ops_of(meter->dev)->accumulate(meter->dev, &meter->pass.order, values);
}

// The power of two that brings a total weight to between 2^60 and 2^61.
static double integer_scale(double total) {
    return power_of_two(60 - ilogb(total));
}

static void queue_by_class(evaluator *meter) {
    metric_pass *pass = &meter->pass;
    if (pass->norms) take_step(meter, STEP_NORMS);
    for (pass->output = 0; pass->output < pass->outputs; pass->output++) {
        const class_balance balance = meter->balances[pass->output];
        if (balance.positive == 0) continue;
        pass->positive_scale = integer_scale(balance.positive);
        pass->negative_scale = integer_scale(balance.negative);
        pass->share =
            pass->outputs > 1 ? balance.positive / (balance.positive + balance.negative) : 1;
        sort_by(meter, STEP_SCORE_KEYS, 64);
        take_step(meter, STEP_WEIGHTS);
        accumulate(meter, pass->positives);
        accumulate(meter, pass->negatives);
        sum_metrics(meter, SCOPE_CLASS);
    }
    pass->output = 0;
}

// Two stable sorts of all rows put each query in order, whatever its size.
static void queue_by_query(evaluator *meter) {
    sort_by(meter, STEP_SCORE_KEYS, 64);
    sort_by(meter, STEP_QUERY_KEYS, meter->query_bits);
    take_step(meter, STEP_HITS);
    accumulate(meter, meter->pass.positives);
    sum_metrics(meter, SCOPE_QUERY);
}

void evaluator_queue(evaluator *meter) {
    if (!meter->list.count) return;
    const size_t bytes = (size_t)(meter->list.count * row_groups(meter)) * sizeof *meter->totals;
    device_zero(meter->dev, meter->totals, bytes);
    sum_metrics(meter, SCOPE_ROW);
    if (has_scope(meter, SCOPE_CLASS)) queue_by_class(meter);
    if (has_scope(meter, SCOPE_QUERY)) queue_by_query(meter);
    device_copy(meter->dev, meter->host_totals, meter->totals, bytes);
}

double evaluator_value(const evaluator *meter, int index) {
    const double *totals = meter->host_totals + index * row_groups(meter);
    double sum = meter->plans[index].offset;
    for (int64_t group = 0; group < row_groups(meter); group++) sum += totals[group];
    const double value = sum / meter->plans[index].divisor;
    const metric *measure = &meter->list.items[index];
    if (definition_of(measure)->scope == SCOPE_ROW) return metric_finish(measure, value);
    return fmin(value, 1); // these metrics are at most 1, but rounding could take them past it
}
