// A set of rows with their current margins, as metrics and objectives read it.
#pragma once

#include "data/bin/shard.h"

BEGIN_C

static inline double row_weight(const labelled_rows *data, int64_t row) {
    return data->weights ? data->weights[row] : 1;
}

// The host sums rows in this many parts, so that a sum does not depend on the number of threads.
enum { ROW_PARTS = 64 };

static inline int64_t part_start(const labelled_rows *data, int64_t part) {
    return data->rows * part / ROW_PARTS;
}

static inline int threads_for(const labelled_rows *data) {
    return comm_device(data->ranks)->threads;
}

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
} scored_rows;

END_C
