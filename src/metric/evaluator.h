// Works out a list of metrics on one set of rows, with the same bytes on any device. Every rank
// holds all rows' margins, so nothing is exchanged.
#pragma once

#include "metric/list.h"
#include "metric/rows.h"

// What is known of a metric before any margin is.
typedef struct {
    double offset, divisor; // the metric is (offset + the sum of its terms) / divisor
    double *query_factors;  // on the device
} metric_plan;

// One class set against the rest.
typedef struct {
    double positive, negative; // the weight in the class, and out of it
} class_balance;

typedef struct {
    device *dev;
    metric_list list;
    metric_plan plans[MAX_METRICS];
    metric_pass pass;
    class_balance *balances;      // one an output
    int query_bits;               // that number the queries
    double *totals, *host_totals; // [metrics][groups of rows], on the device and pinned
} evaluator;

// Refuses a metric that does not suit the model's outputs or the labels of `data`, whose `rows`
// must outlive the evaluator. It must not move. Close it even after a failure.
stave_status evaluator_open(evaluator *meter, const metric_list *list, const labelled_rows *data,
                            const scored_rows *rows, objective_kind model_objective);
// The part of that which takes device memory, for rows in so many queries.
stave_status evaluator_allocate(evaluator *meter, const metric_list *list, int64_t groups,
                                const scored_rows *rows, objective_kind model_objective);
// A zeroed evaluator may be closed.
void evaluator_close(evaluator *meter);

// Queues every metric at the rows' present margins.
void evaluator_queue(evaluator *meter);
// After a wait, the value of one metric of the list.
double evaluator_value(const evaluator *meter, int index);

// ---- evaluator_plan.c: the host's work on the labels and weights, done once ----

stave_status evaluator_plan(evaluator *meter, const labelled_rows *data, const scored_rows *rows);
