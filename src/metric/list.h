// The metrics that a job asks for, by --metric and --eval-at or by default.
#pragma once

#include "metric/metric.h"
#include "options/options.h"

BEGIN_C

enum { MAX_METRICS = 32, METRIC_NAME_BYTES = 64 };

// A row of the table of metrics, with a value for its parameter.
typedef struct {
    char name[METRIC_NAME_BYTES]; // as it is reported, such as "ndcg@10"
    int kind;                     // its index in metric_table
    double parameter;
    aft_distribution distribution;
    bool empty_is_zero; // a query with no relevant row scores 0 instead of 1, as in "ndcg-"
} metric;

typedef struct {
    metric items[MAX_METRICS];
    int count;
} metric_list;

static inline const metric_definition *definition_of(const metric *measure) {
    return metric_table[measure->kind];
}

static inline bool metric_is_by_query(const metric *measure) {
    return definition_of(measure)->scope == SCOPE_QUERY;
}

// Returns a metric's index in metric_table, or -1 if no metric has this spelling.
int metric_find_kind(const char *name);
// Turns the mean of a metric's terms into its value.
double metric_finish(const metric *measure, double mean);
// The objective's default metric. Returns false if it has none.
bool metric_of_objective(const stave_options *options, metric *measure);
// Lists the metrics that the options name, in order and each once, or else the default one.
stave_status metrics_choose(const stave_options *options, metric_list *list);

END_C
