// What a metric's file defines, and the data that its formula reads. table.h lists the metrics.
#pragma once

#include "base/sort/sort.h"
#include "metric/survival/concordance_steps.h"
#include "metric/survival/risk_set_steps.h"
#include "model/link.h"

BEGIN_C

// A metric is a sum of terms, one for each row. The scope says what order the rows are in.
typedef enum {
    SCOPE_ROW,   // the table's order. The metric is the weighted mean of the terms
    SCOPE_CLASS, // by falling score, once for each class. The metric is their sum
    SCOPE_QUERY, // by falling score within each query. The metric is a mean over the queries
    SCOPE_PAIRS  // as survival/concordance_steps.h leaves them. The metric is a share of the pairs
} metric_scope;

// What the weighted sum of a SCOPE_ROW metric's terms is divided by.
typedef enum {
    BY_WEIGHT,  // of all rows
    BY_EVENTS,  // their weight. The terms may read the risk sets
    BY_VARIANCE // the labels' weighted sum of squares about their mean. The metric is 1 minus that
} metric_divisor;

// The models that a metric applies to.
typedef enum { FOR_ONE_OUTPUT, FOR_OUTPUT_PER_CLASS, FOR_EITHER } metric_outputs;

// The number that may follow "@", as in ndcg@10.
typedef struct {
    const char *wanted; // completes "NAME takes ...". NULL if the metric has no parameter
    double least, most;
    bool whole;
    const char *option; // without "@", the value comes from this option
    double fallback;    // or, if there is no such option, is this
} metric_parameter;

enum { MAX_RELEVANCE = 60 }; // the highest label that NDCG takes

// One row of the table of metrics. A field that is left out is zero.
typedef struct {
    const char *spellings; // separated by spaces. Results are reported under the first
    metric_scope scope;
    metric_outputs outputs;
    metric_divisor divisor;
    int survival; // the survival_kinds that it applies to, ORed. 0 for all other models
    bool higher_is_better;
    bool takes_root; // the metric is the square root of the mean, as rmse is
    // A POINTWISE formula gets the margin that this link turns into the model's prediction. With
    // the default, LINK_IDENTITY, it gets the prediction itself.
    link_kind link;
    metric_parameter parameter;
    // Returns NULL for a valid label, and otherwise completes "a label must be ...". May be NULL.
    const char *(*check_label)(float label, double parameter);

    // For SCOPE_QUERY.
    bool graded; // labels are grades of relevance. Otherwise any label above 0 counts as grade 1
    // The sum of a query's terms in the best order, from the number of its rows of each grade.
    double (*best_sum)(const int64_t rows_with[MAX_RELEVANCE + 1], int64_t cutoff);
} metric_definition;

// Defines NAME_metric. CUDA code compiles the same file for its formulas, and skips this.
#ifdef __cplusplus
#define DEFINE_METRIC(name, ...) static_assert(true)
#else
#define DEFINE_METRIC(name, ...) static const metric_definition name##_metric = {__VA_ARGS__}
#endif

// The definitions in the order of table.h. A metric's `kind` is its index here.
extern const metric_definition *const metric_table[];
extern const int metric_count;

// Terms are added in one fixed order, so that their sum is the same on any device. The rows are cut
// into groups. In a group, each lane adds every LOSS_LANES-th row. Then the upper half of the lanes
// is added to the lower half, until one lane is left.
enum { LOSS_LANES = 256, LOSS_GROUP_ROWS = 4 * LOSS_LANES };

// The last step of that on the CPU. It overwrites the lanes.
static inline double sum_lanes(double lanes[LOSS_LANES]) {
    for (int half = LOSS_LANES / 2; half; half /= 2)
        for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
    return lanes[0];
}

// The arguments of one pass over the rows. All arrays are in device memory.
typedef struct {
    int64_t rows, outputs;
    const float *targets, *weights; // NULL weights are all 1
    const double *margins;          // [outputs][rows]
    link_kind model_link;
    bool link_unknown; // the model was trained on the caller's gradients

    // The metric that is being summed.
    int kind;
    metric_scope scope;
    link_kind link;
    double parameter;

    // The rows by falling score, within each query for SCOPE_QUERY. Those of weight zero come last.
    sort_space order;
    softmax_norm *norms; // of each row, if the scores are a softmax
    // Running sums along `order`. For SCOPE_CLASS they are the weight of the rows in the class and
    // of the others, as integers. For SCOPE_QUERY, `positives` counts the relevant rows.
    int64_t *positives, *negatives;
    int64_t output;                        // the class that is set against the rest
    double positive_scale, negative_scale; // the powers of two that turn weights into integers
    double share;                          // this class's weight in the metric

    const int32_t *query_of;
    const int64_t *query_start;
    const double *query_factors; // each query's weight, divided by its best_sum()
    const double *discount_sums; // of a query's first 0, 1, 2, ... positions, for graded metrics

    // For survival models.
    const float *upper_bounds;
    aft_distribution distribution;
    risk_sets sets;
    concordance pairs;

    double *sorted; // [outputs][rows] for several quantiles: each row's margins, ascending
} metric_pass;

END_C
