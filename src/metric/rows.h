// A set of rows with their current margins, as metrics and objectives read it.
#pragma once

#include "data/bin/shard.h"

BEGIN_C

static inline double row_weight(const labelled_rows *data, int64_t row) {
    return data->weights ? data->weights[row] : 1;
}

static inline double sum_of_weights(const labelled_rows *data) {
    double total = data->weights ? 0 : (double)data->rows;
    for (int64_t row = 0; data->weights && row < data->rows; row++) total += data->weights[row];
    return total;
}

// The host sums rows in this many parts, so that a sum does not depend on the number of threads.
enum { ROW_PARTS = 64 };

static inline int64_t part_start(const labelled_rows *data, int64_t part) {
    return data->rows * part / ROW_PARTS;
}

static inline int threads_for(const labelled_rows *data) {
    return comm_device(data->ranks)->threads;
}

// Whether a model's outputs are fitted together, as classes are, or each as if it were alone.
typedef enum { OUTPUTS_JOINT, OUTPUTS_TARGETS, OUTPUTS_QUANTILES } outputs_kind;

// The rows' targets, weights and current margins, in device memory. A row's target is its label, or
// the index of its class. objective/scored_rows.h opens and closes these.
typedef struct {
    device *dev;
    int64_t rows, outputs;
    const float *targets; // a row of weight zero has some valid target, whatever its label
    const float *weights; // NULL means all 1
    double *margins;      // [outputs][rows]
    float *host_targets;  // a copy in host memory
    double total_weight;
    // For a survival objective, and otherwise NULL. A row's time lies between its target and its
    // upper bound. They are equal for an event, and the bound is infinite if it is right-censored.
    const float *upper_bounds;
    float *host_upper_bounds;
    // With OUTPUTS_TARGETS, the targets and weights above are [outputs][rows].
    outputs_kind kind;
    struct output_rows *by_output; // NULL for OUTPUTS_JOINT. The total weight is the sum of theirs
} scored_rows;

// The rows as one target or quantile sees them: those of a model with one output. A row without a
// label for the target has a weight of zero. The arrays of `rows` are parts of all the outputs'.
typedef struct output_rows {
    labelled_rows data; // its labels are not to be read
    scored_rows rows;
    double quantile; // for OUTPUTS_QUANTILES
} output_rows;

// How many sets of outputs are fitted, and measured, apart from each other.
static inline int64_t separate_fits(const scored_rows *rows) {
    return rows->kind == OUTPUTS_JOINT ? 1 : rows->outputs;
}

END_C
