// Computes a list of metrics on one set of rows, with the same result on any device. Every rank
// holds the margins of all rows, so the ranks exchange nothing.
#pragma once

#include "metric/list.h"
#include "metric/rows.h"

// The parts of a metric that depend only on the labels and weights.
typedef struct {
    double offset, divisor; // the metric is (offset + the sum of its terms) / divisor
    double *query_factors;  // on the device
} metric_plan;

// One class set against the rest.
typedef struct {
    double positive, negative; // the total weight of the class, and of the rest
} class_balance;

// With several targets or quantiles, each output has an evaluator of its own. They share the device
// memory of the one that holds them, and take turns to use it.
typedef struct evaluator {
    device *dev;
    metric_list list;
    metric_plan plans[MAX_METRICS];
    metric_pass pass;
    class_balance *balances;      // one for each output
    int query_bits;               // the bits that a query's index needs
    double *totals, *host_totals; // [metrics][groups of rows], on the device and pinned
    struct evaluator *by_output;  // or NULL. The totals then have a part for each
} evaluator;

// Fails if a metric does not suit the model's outputs or the labels in `data`. `rows` must outlive
// the evaluator, and the evaluator must not move. Close it even after a failure.
stave_status evaluator_open(evaluator *eval, const metric_list *list, const labelled_rows *data,
                            const scored_rows *rows, objective_kind model_objective);
// The part of evaluator_open() that allocates device memory. `groups` is the number of queries.
stave_status evaluator_allocate(evaluator *eval, const metric_list *list, int64_t groups,
                                const scored_rows *rows, objective_kind model_objective);
// A zeroed evaluator may be closed.
void evaluator_close(evaluator *eval);

// Queues the computing of every metric from the rows' current margins.
void evaluator_queue(evaluator *eval);
// The value of one metric of the list. Wait for the device first. With several targets or
// quantiles, a mean over rows is taken over all their labels, as in XGBoost. Any other metric, such
// as AUC, is the mean of the outputs' own values.
double evaluator_value(const evaluator *eval, int index);

// ---- evaluator_plan.c: the checks and sums on the labels and weights, which are done once ----

stave_status evaluator_plan(evaluator *eval, const labelled_rows *data, const scored_rows *rows);
