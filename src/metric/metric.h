// The metrics, and choosing them by name.
#pragma once

#include "objective/loss.h"

BEGIN_C

typedef enum {
    METRIC_LOSS,      // the weighted mean of an objective's loss
    METRIC_ROOT_LOSS, // its square root
    METRIC_ERROR,
    METRIC_AUC,
    METRIC_AVERAGE_PRECISION,
    METRIC_NDCG,
    METRIC_MAP,
} metric_kind;

enum { MAX_METRICS = 32, METRIC_NAME_BYTES = 64 };

typedef struct {
    char name[METRIC_NAME_BYTES];
    metric_kind kind;
    objective_kind loss; // of the first two kinds
    double parameter;    // the loss's, the error's threshold, or the places that count in a query
    bool empty_is_zero;  // a query with no relevant row scores 0, and not 1
} metric;

typedef struct {
    metric items[MAX_METRICS];
    int count;
} metric_list;

SHARED bool metric_is_by_query(const metric *measure) {
    return measure->kind == METRIC_NDCG || measure->kind == METRIC_MAP;
}

SHARED bool metric_is_by_class(const metric *measure) {
    return measure->kind == METRIC_AUC || measure->kind == METRIC_AVERAGE_PRECISION;
}

static inline bool metric_rises(const metric *measure) {
    return metric_is_by_query(measure) || metric_is_by_class(measure);
}

// The objective's own metric. False for "custom", which has none.
bool metric_of_objective(const stave_options *options, metric *measure);
// Those of the options metric and eval-at, each once and in order, or else the objective's own.
stave_status metrics_choose(const stave_options *options, metric_list *list);

END_C
