// Queues the steps that compute a list of metrics, on any back end. Metrics share a sort if they
// can.
#include "metric/evaluator.h"

#include <stdlib.h>

#include "base/memory.h"
#include "metric/ops.h"
#include "metric/survival/concordance.h"
#include "metric/survival/risk_sets.h"

static const metric_ops *ops_of(const evaluator *eval) {
    return eval->dev->kind == DEVICE_CUDA ? &metric_cuda : &metric_cpu;
}

static int64_t row_groups(const evaluator *eval) {
    return divide_up(eval->pass.rows, LOSS_GROUP_ROWS);
}

static bool has_scope(const evaluator *eval, metric_scope scope) {
    for (int i = 0; i < eval->list.count; i++)
        if (definition_of(&eval->list.items[i])->scope == scope) return true;
    return false;
}

static bool needs_risk_sets(const evaluator *eval) {
    for (int i = 0; i < eval->list.count; i++)
        if (definition_of(&eval->list.items[i])->divisor == BY_EVENTS) return true;
    return false;
}

static stave_status allocate_survival(evaluator *eval, const scored_rows *rows,
                                      objective_kind objective) {
    eval->pass.upper_bounds = rows->upper_bounds;
    if (needs_risk_sets(eval)) TRY(risk_sets_allocate(&eval->pass.sets, eval, rows, false));
    if (!has_scope(eval, SCOPE_PAIRS)) return STAVE_OK;
    return concordance_allocate(&eval->pass.pairs, eval, rows, is_cox(objective));
}

static stave_status allocate_queries(evaluator *eval, int64_t groups) {
    device *dev = eval->dev;
    TRY(DEVICE_ALLOCATE(dev, eval, eval->pass.query_start, groups + 1));
    TRY(DEVICE_ALLOCATE(dev, eval, eval->pass.query_of, eval->pass.rows));
    for (int i = 0; i < eval->list.count; i++)
        if (metric_is_by_query(&eval->list.items[i]))
            TRY(DEVICE_ALLOCATE(dev, eval, eval->plans[i].query_factors, groups));
    return STAVE_OK;
}

stave_status evaluator_allocate(evaluator *eval, const metric_list *list, int64_t groups,
                                const scored_rows *rows, objective_kind model_objective) {
    device *dev = rows->dev;
    *eval = (evaluator){.dev = dev, .list = *list};
    if (!list->count) return STAVE_OK;
    metric_pass *pass = &eval->pass;
    *pass = (metric_pass){.rows = rows->rows,
                          .outputs = rows->outputs,
                          .targets = rows->targets,
                          .weights = rows->weights,
                          .margins = rows->margins,
                          .model_link = link_of(model_objective),
                          .link_unknown = takes_callers_gradients(model_objective)};
    const int64_t totals = separate_fits(rows) * list->count * row_groups(eval);
    TRY(DEVICE_ALLOCATE(dev, eval, eval->totals, totals));
    TRY(PINNED_ALLOCATE(dev, eval, eval->host_totals, totals));
    if (rows->kind == OUTPUTS_QUANTILES)
        TRY(DEVICE_ALLOCATE(dev, eval, pass->sorted, rows->outputs * rows->rows));
    if (is_survival(model_objective)) return allocate_survival(eval, rows, model_objective);
    if (!has_scope(eval, SCOPE_CLASS) && !has_scope(eval, SCOPE_QUERY)) return STAVE_OK;
    TRY(sort_space_open(&pass->order, dev, eval, pass->rows));
    TRY(DEVICE_ALLOCATE(dev, eval, pass->positives, pass->rows));
    if (has_scope(eval, SCOPE_QUERY)) TRY(allocate_queries(eval, groups));
    if (!has_scope(eval, SCOPE_CLASS)) return STAVE_OK;
    if (pass->outputs > separate_fits(rows) && pass->model_link != LINK_SIGMOID)
        TRY(DEVICE_ALLOCATE(dev, eval, pass->norms, pass->rows));
    return DEVICE_ALLOCATE(dev, eval, pass->negatives, pass->rows);
}

// Gives the quantile loss the quantile of the output, unless it has its own, as quantile@0.9 does.
static void take_quantile(metric_list *list, double quantile) {
    for (metric *measure = list->items; measure < list->items + list->count; measure++)
        if (!strcmp(measure->name, "quantile")) measure->parameter = quantile;
}

static stave_status open_outputs(evaluator *eval, const scored_rows *rows) {
    for (int i = 0; i < eval->list.count; i++)
        if (metric_is_by_query(&eval->list.items[i]))
            return FAIL(STAVE_ERROR_USAGE, "--metric %s does not apply to several %s",
                        eval->list.items[i].name, eval->pass.sorted ? "quantiles" : "targets");
    const evaluator shared = *eval;
    TRY(ALLOCATE(eval->by_output, rows->outputs));
    for (int64_t k = 0; k < rows->outputs; k++) {
        const output_rows *seen = &rows->by_output[k];
        evaluator *own = &eval->by_output[k];
        *own = shared;
        own->totals += k * eval->list.count * row_groups(eval);
        own->host_totals += k * eval->list.count * row_groups(eval);
        own->pass.outputs = 1;
        own->pass.targets = seen->rows.targets;
        own->pass.weights = seen->rows.weights;
        own->pass.margins =
            (eval->pass.sorted ? eval->pass.sorted : rows->margins) + k * rows->rows;
        if (eval->pass.sorted) take_quantile(&own->list, seen->quantile);
        TRY(evaluator_plan(own, &seen->data, &seen->rows));
    }
    return STAVE_OK;
}

stave_status evaluator_open(evaluator *eval, const metric_list *list, const labelled_rows *data,
                            const scored_rows *rows, objective_kind model_objective) {
    TRY(evaluator_allocate(eval, list, data->groups, rows, model_objective));
    if (!rows->by_output) return evaluator_plan(eval, data, rows);
    return list->count ? open_outputs(eval, rows) : STAVE_OK;
}

void evaluator_close(evaluator *eval) {
    if (eval->dev) device_release(eval->dev, eval);
    for (int64_t k = 0; eval->by_output && k < eval->pass.outputs; k++)
        free(eval->by_output[k].balances);
    free(eval->by_output);
    free(eval->balances);
    *eval = (evaluator){0};
}

static void sum_metrics(evaluator *eval, metric_scope scope) {
    for (int i = 0; i < eval->list.count; i++) {
        const metric *measure = &eval->list.items[i];
        if (definition_of(measure)->scope != scope) continue;
        eval->pass.kind = measure->kind;
        eval->pass.scope = scope;
        eval->pass.link = definition_of(measure)->link;
        eval->pass.parameter = measure->parameter;
        eval->pass.distribution = measure->distribution;
        eval->pass.query_factors = eval->plans[i].query_factors;
        ops_of(eval)->sum(eval->dev, &eval->pass, eval->totals + i * row_groups(eval));
    }
}

static void take_step(evaluator *eval, metric_step step) {
    ops_of(eval)->step(eval->dev, &eval->pass, step);
}

static void sort_by(evaluator *eval, metric_step keys, int bits) {
    take_step(eval, keys);
    sort_ops_of(eval->dev)->sort(eval->dev, &eval->pass.order, bits);
}

static void accumulate(evaluator *eval, int64_t *values) {
    sort_ops_of(eval->dev)->accumulate(eval->dev, &eval->pass.order, values);
}

// The power of two that brings a total weight to between 2^60 and 2^61.
static double integer_scale(double total) {
    return power_of_two(60 - ilogb(total));
}

static void queue_by_class(evaluator *eval) {
    metric_pass *pass = &eval->pass;
    if (pass->norms) take_step(eval, STEP_NORMS);
    for (pass->output = 0; pass->output < pass->outputs; pass->output++) {
        const class_balance balance = eval->balances[pass->output];
        if (balance.positive == 0) continue;
        pass->positive_scale = integer_scale(balance.positive);
        pass->negative_scale = integer_scale(balance.negative);
        pass->share =
            pass->outputs > 1 ? balance.positive / (balance.positive + balance.negative) : 1;
        sort_by(eval, STEP_SCORE_KEYS, 64);
        take_step(eval, STEP_WEIGHTS);
        accumulate(eval, pass->positives);
        accumulate(eval, pass->negatives);
        sum_metrics(eval, SCOPE_CLASS);
    }
    pass->output = 0;
}

// Two stable sorts of all rows put each query in order, whatever its size.
static void queue_by_query(evaluator *eval) {
    sort_by(eval, STEP_SCORE_KEYS, 64);
    sort_by(eval, STEP_QUERY_KEYS, eval->query_bits);
    take_step(eval, STEP_HITS);
    accumulate(eval, eval->pass.positives);
    sum_metrics(eval, SCOPE_QUERY);
}

static void queue_sums(evaluator *eval) {
    if (needs_risk_sets(eval)) risk_sets_queue(&eval->pass.sets, eval->dev);
    if (has_scope(eval, SCOPE_PAIRS)) concordance_queue(&eval->pass.pairs, eval->dev);
    sum_metrics(eval, SCOPE_ROW);
    sum_metrics(eval, SCOPE_PAIRS);
    if (has_scope(eval, SCOPE_CLASS)) queue_by_class(eval);
    if (has_scope(eval, SCOPE_QUERY)) queue_by_query(eval);
}

void evaluator_queue(evaluator *eval) {
    if (!eval->list.count) return;
    const int64_t fits = eval->by_output ? eval->pass.outputs : 1;
    const size_t bytes =
        (size_t)(fits * eval->list.count * row_groups(eval)) * sizeof *eval->totals;
    device_zero(eval->dev, eval->totals, bytes);
    if (eval->pass.sorted) take_step(eval, STEP_SORT);
    for (int64_t k = 0; k < fits; k++) queue_sums(eval->by_output ? &eval->by_output[k] : eval);
    device_copy(eval->dev, eval->host_totals, eval->totals, bytes);
}

static double sum_of_terms(const evaluator *eval, int index) {
    const double *totals = eval->host_totals + index * row_groups(eval);
    double sum = eval->plans[index].offset;
    for (int64_t group = 0; group < row_groups(eval); group++) sum += totals[group];
    return sum;
}

static double mean_over_outputs(const evaluator *eval, int index) {
    const metric_definition *definition = definition_of(&eval->list.items[index]);
    const bool pooled = definition->scope == SCOPE_ROW && definition->divisor == BY_WEIGHT;
    double sum = 0, divisor = 0;
    for (int64_t k = 0; k < eval->pass.outputs; k++) {
        const evaluator *own = &eval->by_output[k];
        sum += sum_of_terms(own, index) / (pooled ? 1 : own->plans[index].divisor);
        divisor += pooled ? own->plans[index].divisor : 1;
    }
    return sum / divisor;
}

double evaluator_value(const evaluator *eval, int index) {
    const double value = eval->by_output ? mean_over_outputs(eval, index)
                                         : sum_of_terms(eval, index) / eval->plans[index].divisor;
    const metric *measure = &eval->list.items[index];
    if (definition_of(measure)->scope == SCOPE_ROW) return metric_finish(measure, value);
    return fmin(value, 1); // these metrics are at most 1, but rounding could take them past it
}
