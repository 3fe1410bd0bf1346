// Checks that metrics suit the rows, and works out what depends on labels and weights alone.
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "metric/evaluator.h"
#include "metric/ranking.h"

typedef struct {
    const labelled_rows *data;
    const float *targets;
    int64_t rows, outputs;
} labelled;

// ---- Checks ----

static stave_status check_outputs(const metric *measure, int64_t outputs) {
    const metric_definition *definition = definition_of(measure);
    const bool needs_many = definition->outputs == FOR_OUTPUT_PER_CLASS;
    // A parameter, such as the threshold of error@0.7, has a meaning only with one output.
    const bool takes_many = needs_many || (definition->outputs == FOR_EITHER &&
                                           measure->parameter == definition->parameter.fallback);
    if (outputs > 1 && !takes_many)
        return FAIL(STAVE_ERROR_USAGE,
                    "--metric %s needs one output, and the model has %lld; for those there are "
                    "mlogloss, merror, auc and average-precision",
                    measure->name, (long long)outputs);
    if (outputs == 1 && needs_many)
        return FAIL(STAVE_ERROR_USAGE,
                    "--metric %s needs an output a class; for two classes there is logloss",
                    measure->name);
    return STAVE_OK;
}

// What a label must be, or NULL if this one is so.
static const char *label_wanted(const metric *measure, int64_t outputs, float label) {
    const bool whole = label >= 0 && label == floorf(label);
    if (outputs > 1) return whole && label < (float)outputs ? NULL : "the number of an output";
    const metric_definition *definition = definition_of(measure);
    return definition->check_label ? definition->check_label(label, measure->parameter) : NULL;
}

static stave_status check_labels(const metric *measure, const labelled *set) {
    for (int64_t row = 0; row < set->rows; row++) {
        const char *wanted = label_wanted(measure, set->outputs, set->targets[row]);
        if (!wanted || row_weight(set->data, row) == 0) continue;
        char label[NUMBER_BYTES];
        number_format_float(set->targets[row], label);
        return FAIL(STAVE_ERROR_INPUT, "%s, row %lld: for the metric %s a label must be %s, not %s",
                    set->data->origin, (long long)row + 1, measure->name, wanted, label);
    }
    return STAVE_OK;
}

// ---- Classes ----

static stave_status weigh_classes(evaluator *meter, const labelled *set, const char *name) {
    TRY(ALLOCATE(meter->balances, set->outputs));
    class_balance *balances = meter->balances;
    for (int64_t row = 0; row < set->rows; row++) {
        const double weight = row_weight(set->data, row), target = set->targets[row];
        if (weight == 0) continue;
        if (set->outputs > 1) {
            balances[(int64_t)target].positive += weight;
        } else {
            balances->positive += weight * target;
            balances->negative += weight * (1 - target);
        }
    }
    // Subtracting from the total would lose light classes beside a heavy one.
    double before = 0, after = 0, pairs = 0;
    for (int64_t k = 0, back = set->outputs - 1; back >= 0; k++, back--) {
        balances[k].negative += before;
        balances[back].negative += after;
        before += balances[k].positive;
        after += balances[back].positive;
    }
    for (int64_t k = 0; k < set->outputs; k++) pairs += balances[k].positive * balances[k].negative;
    if (pairs > 0) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "the metric %s needs two classes, and %s has one", name,
                set->data->origin);
}

// ---- Queries ----

static stave_status number_queries(evaluator *meter, const labelled_rows *data) {
    device *dev = meter->dev;
    int64_t *starts = (int64_t *)meter->pass.query_start;
    int32_t *queries = (int32_t *)meter->pass.query_of, *numbers;
    TRY(ALLOCATE(numbers, data->rows));
    for (int64_t query = 0; query < data->groups; query++)
        for (int64_t row = data->group_start[query]; row < data->group_start[query + 1]; row++)
            numbers[row] = (int32_t)query;
    device_copy(dev, starts, data->group_start, (size_t)(data->groups + 1) * sizeof *starts);
    device_copy(dev, queries, numbers, (size_t)data->rows * sizeof *queries);
    free(numbers);
    while ((data->groups - 1) >> meter->query_bits) meter->query_bits++;
    return STAVE_OK;
}

static stave_status sum_discounts(evaluator *meter, const labelled_rows *data) {
    int64_t longest = 0;
    for (int64_t query = 0; query < data->groups; query++)
        longest = max_i64(longest, data->group_start[query + 1] - data->group_start[query]);
    double *totals;
    TRY(ALLOCATE(totals, longest + 1));
    for (int64_t place = 0; place < longest; place++)
        totals[place + 1] = totals[place] + position_discount(place);
    stave_status status =
        DEVICE_UPLOAD(meter->dev, meter, meter->pass.discount_sums, totals, longest + 1);
    if (!status) status = device_wait(meter->dev);
    free(totals);
    return status;
}

// The sum of a query's terms in the best order. Its weight is the mean of those that are not zero.
static double best_sum(const metric *measure, const labelled *set, int64_t query, double *weight) {
    const int64_t *start = set->data->group_start + query, cutoff = (int64_t)measure->parameter;
    int64_t counts[MAX_RELEVANCE + 1] = {0}, present = 0;
    double total = 0;
    for (int64_t row = start[0]; row < start[1]; row++) {
        if (row_weight(set->data, row) == 0) continue;
        const float label = set->targets[row];
        counts[definition_of(measure)->graded ? (int)label : label > 0]++;
        total += row_weight(set->data, row);
        present++;
    }
    *weight = present ? total / (double)present : 0;
    return definition_of(measure)->best_sum(counts, cutoff);
}

static stave_status plan_queries(evaluator *meter, int index, const labelled *set) {
    const metric *measure = &meter->list.items[index];
    const labelled_rows *data = set->data;
    if (!data->group_start)
        return FAIL(STAVE_ERROR_INPUT,
                    "the metric %s needs queries, and %s has none: they come from --group, qid: or "
                    "a .query file",
                    measure->name, data->origin);
    if (definition_of(measure)->graded && !meter->pass.discount_sums)
        TRY(sum_discounts(meter, data));
    metric_plan *plan = &meter->plans[index];
    double *factors;
    TRY(ALLOCATE(factors, data->groups));
    for (int64_t query = 0; query < data->groups; query++) {
        double weight;
        const double best = best_sum(measure, set, query, &weight);
        factors[query] = best > 0 ? weight / best : 0;
        if (best == 0 && !measure->empty_is_zero) plan->offset += weight;
        plan->divisor += weight;
    }
    device_copy(meter->dev, plan->query_factors, factors, (size_t)data->groups * sizeof *factors);
    free(factors);
    return STAVE_OK;
}

stave_status evaluator_plan(evaluator *meter, const labelled_rows *data, const scored_rows *rows) {
    const labelled set = {data, rows->host_targets, rows->rows, rows->outputs};
    for (int i = 0; i < meter->list.count; i++) {
        const metric *measure = &meter->list.items[i];
        const bool by_class = definition_of(measure)->scope == SCOPE_CLASS;
        TRY(check_outputs(measure, rows->outputs));
        TRY(check_labels(measure, &set));
        if (metric_is_by_query(measure))
            TRY(plan_queries(meter, i, &set));
        else
            meter->plans[i].divisor = by_class ? 1 : rows->total_weight;
        if (by_class && !meter->balances) TRY(weigh_classes(meter, &set, measure->name));
    }
    return meter->pass.query_of ? number_queries(meter, data) : STAVE_OK;
}
