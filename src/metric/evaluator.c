// The order of a metric's operations, on any back end. Metrics that can share a sort do.
#include "metric/evaluator.h"

#include <stdlib.h>

static const metric_ops *ops_of(const evaluator *meter) {
    return meter->dev->kind == DEVICE_CUDA ? &metric_cuda : &metric_cpu;
}

static int64_t row_groups(const evaluator *meter) {
    return divide_up(meter->pass.rows, LOSS_GROUP_ROWS);
}

static bool is_by_row(const metric *measure) {
    return !metric_rises(measure);
}

static bool any_is(const evaluator *meter, bool (*is)(const metric *)) {
    for (int i = 0; i < meter->list.count; i++)
        if (is(&meter->list.items[i])) return true;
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
                          .objective = model_objective};
    TRY(DEVICE_ALLOCATE(dev, meter, meter->totals, list->count * row_groups(meter)));
    TRY(PINNED_ALLOCATE(dev, meter, meter->host_totals, list->count * row_groups(meter)));
    if (!any_is(meter, metric_rises)) return STAVE_OK;
    TRY(sort_space_open(&pass->order, dev, meter, pass->rows));
    TRY(DEVICE_ALLOCATE(dev, meter, pass->yes, pass->rows));
    if (any_is(meter, metric_is_by_query)) TRY(allocate_queries(meter, groups));
    if (!any_is(meter, metric_is_by_class)) return STAVE_OK;
    if (pass->outputs > 1 && model_objective != OBJECTIVE_ONE_AGAINST_ALL)
        TRY(DEVICE_ALLOCATE(dev, meter, pass->norms, pass->rows));
    return DEVICE_ALLOCATE(dev, meter, pass->no, pass->rows);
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

static void sum_those(evaluator *meter, bool (*is)(const metric *)) {
    for (int i = 0; i < meter->list.count; i++) {
        if (!is(&meter->list.items[i])) continue;
        meter->pass.measure = meter->list.items[i];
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
        if (balance.yes == 0) continue;
        pass->yes_scale = integer_scale(balance.yes);
        pass->no_scale = integer_scale(balance.no);
        pass->share = pass->outputs > 1 ? balance.yes / (balance.yes + balance.no) : 1;
        sort_by(meter, STEP_SCORE_KEYS, 64);
        take_step(meter, STEP_WEIGHTS);
        accumulate(meter, pass->yes);
        accumulate(meter, pass->no);
        sum_those(meter, metric_is_by_class);
    }
    pass->output = 0;
}

// Two stable sorts of all rows put each query in order, whatever its size.
static void queue_by_query(evaluator *meter) {
    sort_by(meter, STEP_SCORE_KEYS, 64);
    sort_by(meter, STEP_QUERY_KEYS, meter->query_bits);
    take_step(meter, STEP_HITS);
    accumulate(meter, meter->pass.yes);
    sum_those(meter, metric_is_by_query);
}

void evaluator_queue(evaluator *meter) {
    if (!meter->list.count) return;
    const size_t bytes = (size_t)(meter->list.count * row_groups(meter)) * sizeof *meter->totals;
    device_zero(meter->dev, meter->totals, bytes);
    sum_those(meter, is_by_row);
    if (any_is(meter, metric_is_by_class)) queue_by_class(meter);
    if (any_is(meter, metric_is_by_query)) queue_by_query(meter);
    device_copy(meter->dev, meter->host_totals, meter->totals, bytes);
}

double evaluator_value(const evaluator *meter, int index) {
    const double *totals = meter->host_totals + index * row_groups(meter);
    double sum = meter->plans[index].offset;
    for (int64_t group = 0; group < row_groups(meter); group++) sum += totals[group];
    const double value = sum / meter->plans[index].divisor;
    const metric *measure = &meter->list.items[index];
    if (metric_rises(measure)) return fmin(value, 1); // which rounding could pass
    return measure->kind == METRIC_ROOT_LOSS ? sqrt(value) : value;
}
