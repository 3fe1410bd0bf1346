// Checks that metrics suit the rows, and computes the parts that depend only on labels and weights.
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "metric/evaluator.h"
#include "metric/ranking.h"
#include "metric/survival/concordance.h"
#include "metric/survival/risk_sets.h"

typedef struct {
    const labelled_rows *data;
    const float *targets;
    int64_t rows, outputs;
} target_rows;

// ---- Checks ----

static stave_status check_outputs(const metric *measure, int64_t outputs) {
    const metric_definition *definition = definition_of(measure);
    const bool needs_many = definition->outputs == FOR_OUTPUT_PER_CLASS;
    // A parameter, such as the threshold of error@0.7, has a meaning only with one output.
    const bool takes_many = needs_many || (definition->outputs == FOR_EITHER &&
                                           measure->parameter == definition->parameter.fallback);
    if (outputs > 1 && !takes_many)
        return FAIL(STAVE_ERROR_USAGE,
                    "--metric %s needs one output, and the model has %lld; for a multi-class "
                    "model, use mlogloss, merror, auc or average-precision",
                    measure->name, (long long)outputs);
    if (outputs == 1 && needs_many)
        return FAIL(STAVE_ERROR_USAGE,
                    "--metric %s is for multi-class models, which have an output for each class; "
                    "this model has one output, or one for each target, so use logloss",
                    measure->name);
    return STAVE_OK;
}

// Returns NULL for a valid label, and otherwise completes "a label must be ...".
static const char *label_wanted(const metric *measure, int64_t outputs, float label) {
    const bool whole = label >= 0 && label == floorf(label);
    if (outputs > 1)
        return whole && label < (float)outputs ? NULL : "the index of one of the model's outputs";
    const metric_definition *definition = definition_of(measure);
    return definition->check_label ? definition->check_label(label, measure->parameter) : NULL;
}

static stave_status check_labels(const metric *measure, const target_rows *set) {
    for (int64_t row = 0; row < set->rows; row++) {
        const char *wanted = label_wanted(measure, set->outputs, set->targets[row]);
        if (!wanted || row_weight(set->data, row) == 0) continue;
        char label[NUMBER_BYTES];
        number_format_float(set->targets[row], label);
        return FAIL(STAVE_ERROR_INPUT, "%s, row %lld: for the metric %s a label must be %s, not %s",
                    set->data->origin, row_number(set->data, row), measure->name, wanted, label);
    }
    return STAVE_OK;
}

// ---- Classes ----

static stave_status sum_class_weights(evaluator *eval, const target_rows *set, const char *name) {
    TRY(ALLOCATE(eval->balances, set->outputs));
    class_balance *balances = eval->balances;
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
    // Add up the other classes from both ends. Subtracting from the total would lose the precision
    // of light classes beside a heavy one.
    double before = 0, after = 0, pairs = 0;
    for (int64_t k = 0, back = set->outputs - 1; back >= 0; k++, back--) {
        balances[k].negative += before;
        balances[back].negative += after;
        before += balances[k].positive;
        after += balances[back].positive;
    }
    for (int64_t k = 0; k < set->outputs; k++) pairs += balances[k].positive * balances[k].negative;
    if (pairs > 0) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "the metric %s needs two classes, and %s has one; use rows of both classes, or "
                "another --metric",
                name, set->data->origin);
}

// ---- Queries ----

static stave_status upload_queries(evaluator *eval, const labelled_rows *data) {
    device *dev = eval->dev;
    int64_t *starts = (int64_t *)eval->pass.query_start;
    int32_t *queries = (int32_t *)eval->pass.query_of, *numbers;
    TRY(ALLOCATE(numbers, data->rows));
    for (int64_t query = 0; query < data->groups; query++)
        for (int64_t row = data->group_start[query]; row < data->group_start[query + 1]; row++)
            numbers[row] = (int32_t)query;
    device_copy(dev, starts, data->group_start, (size_t)(data->groups + 1) * sizeof *starts);
    device_copy(dev, queries, numbers, (size_t)data->rows * sizeof *queries);
    free(numbers);
    while ((data->groups - 1) >> eval->query_bits) eval->query_bits++;
    return STAVE_OK;
}

static stave_status sum_discounts(evaluator *eval, const labelled_rows *data) {
    int64_t longest = 0;
    for (int64_t query = 0; query < data->groups; query++)
        longest = max_i64(longest, data->group_start[query + 1] - data->group_start[query]);
    double *totals;
    TRY(ALLOCATE(totals, longest + 1));
    for (int64_t position = 0; position < longest; position++)
        totals[position + 1] = totals[position] + position_discount(position);
    stave_status status =
        DEVICE_UPLOAD(eval->dev, eval, eval->pass.discount_sums, totals, longest + 1);
    if (!status) status = device_wait(eval->dev);
    free(totals);
    return status;
}

// The sum of a query's terms if its rows were in the best order. Also gives the query's weight,
// which is the mean of its rows' weights that are not zero.
static double best_sum(const metric *measure, const target_rows *set, int64_t query,
                       double *weight) {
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

static stave_status plan_queries(evaluator *eval, int index, const target_rows *set) {
    const metric *measure = &eval->list.items[index];
    const labelled_rows *data = set->data;
    if (!data->group_start)
        return FAIL(STAVE_ERROR_INPUT,
                    "the metric %s needs queries, and %s has none: give --group, --group-file, "
                    "qid: fields or a file of query sizes named FILE.query",
                    measure->name, data->origin);
    if (definition_of(measure)->graded && !eval->pass.discount_sums) TRY(sum_discounts(eval, data));
    metric_plan *plan = &eval->plans[index];
    double *factors;
    TRY(ALLOCATE(factors, data->groups));
    for (int64_t query = 0; query < data->groups; query++) {
        double weight;
        const double best = best_sum(measure, set, query, &weight);
        factors[query] = best > 0 ? weight / best : 0;
        if (best == 0 && !measure->empty_is_zero) plan->offset += weight;
        plan->divisor += weight;
    }
    device_copy(eval->dev, plan->query_factors, factors, (size_t)data->groups * sizeof *factors);
    free(factors);
    return STAVE_OK;
}

// ---- Other divisors ----

static stave_status plan_variance(metric_plan *plan, const target_rows *set, const char *name) {
    double weight = 0, mean = 0, squares = 0;
    for (int64_t row = 0; row < set->rows; row++) { // Welford's method
        const double own = row_weight(set->data, row), distance = set->targets[row] - mean;
        if (own == 0) continue;
        weight += own;
        mean += distance * (own / weight);
        squares += own * distance * (set->targets[row] - mean);
    }
    plan->offset = plan->divisor = -squares;
    if (squares > 0) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "the metric %s needs labels that differ, and all those of %s are equal; use rmse",
                name, set->data->origin);
}

static stave_status plan_survival(evaluator *eval, metric_plan *plan, bool by_pairs,
                                  const labelled_rows *data, const scored_rows *rows) {
    metric_pass *pass = &eval->pass;
    TRY(by_pairs ? concordance_fill(&pass->pairs, data, rows)
                 : risk_sets_fill(&pass->sets, data, rows, "the metric cox-nloglik"));
    plan->divisor = by_pairs ? pass->pairs.pair_weight : pass->sets.event_weight;
    return STAVE_OK;
}

stave_status evaluator_plan(evaluator *eval, const labelled_rows *data, const scored_rows *rows) {
    const target_rows set = {data, rows->host_targets, rows->rows, rows->outputs};
    for (int i = 0; i < eval->list.count; i++) {
        const metric *measure = &eval->list.items[i];
        const bool by_class = definition_of(measure)->scope == SCOPE_CLASS;
        const bool by_pairs = definition_of(measure)->scope == SCOPE_PAIRS;
        const metric_divisor divisor = definition_of(measure)->divisor;
        TRY(check_outputs(measure, rows->outputs));
        TRY(check_labels(measure, &set));
        if (metric_is_by_query(measure))
            TRY(plan_queries(eval, i, &set));
        else if (by_pairs || divisor == BY_EVENTS)
            TRY(plan_survival(eval, &eval->plans[i], by_pairs, data, rows));
        else if (divisor == BY_VARIANCE)
            TRY(plan_variance(&eval->plans[i], &set, measure->name));
        else
            eval->plans[i].divisor = by_class ? 1 : rows->total_weight;
        if (by_class && !eval->balances) TRY(sum_class_weights(eval, &set, measure->name));
    }
    return eval->pass.query_of ? upload_queries(eval, data) : STAVE_OK;
}
