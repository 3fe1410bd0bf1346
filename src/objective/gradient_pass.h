// The data of one pass that computes a round's gradients, and how an objective stores them.
#pragma once

#include "metric/survival/risk_set_steps.h"
#include "objective/gradient.h"
#include "options/objectives.h"

// An objective, with the value of its parameter, such as Huber's delta.
typedef struct {
    objective_kind kind;
    double parameter;
    aft_distribution distribution;
} loss_rule;

// A row's loss, and its gradient and hessian with respect to the margin. For the squared error and
// the deviances, `g` and `h` are those of half the loss. Where the second derivative is zero, or
// would make a step overshoot, `h` is a safer value.
typedef struct {
    double loss, g, h;
} loss_terms;

// What the host needs to know about a round's gradients. Partial summaries merge in any order.
typedef struct {
    gradient_range range;
    gradient_range hessians; // recorded as if they were gradients
    uint64_t digest;         // a checksum of the caller's gradients
    uint32_t invalid_rows;   // the row count minus the first row with an invalid one; 0 if none
} gradient_summary;

// All arrays are in device memory.
typedef struct {
    loss_rule rule;
    int64_t rows, outputs;
    const float *targets;      // each row's label, or the index of its class
    const float *weights;      // NULL means all 1
    const double *factors;     // each class's factor on the weights, or NULL
    const double *margins;     // [outputs][rows]
    gradient *gradients;       // [outputs][rows]
    gradient_summary *summary; // the pass adds to it
    double *losses;            // the weighted loss of each group of LOSS_GROUP_ROWS rows
    const float *upper_bounds; // of the times, for survival
    risk_sets sets;            // for survival:cox
    int64_t model_outputs;     // more than `outputs` if the pass is for one target or quantile
} gradient_pass;

// Keeps a leaf's value finite where the model is certain and there is no L2 penalty.
#define LEAST_HESSIAN 1e-16

SHARED double plain_weight(const gradient_pass *pass, int64_t row) {
    return pass->weights ? pass->weights[row] : 1;
}

SHARED double class_factor(const gradient_pass *pass, int64_t row) {
    return pass->factors ? pass->factors[(int)pass->targets[row]] : 1;
}

SHARED gradient weighted_gradient(double g, double h, double weight) {
    gradient row = {saturate(g * weight),
                    saturate((h > LEAST_HESSIAN ? h : LEAST_HESSIAN) * weight)};
    if (weight > 0 && row.h < FLT_MIN) row.h = FLT_MIN;
    return row;
}

// Stores the weighted gradient at index `at`, records it in `range`, and returns `terms.loss`.
SHARED double store_terms(const gradient_pass *pass, int64_t at, loss_terms terms, double weight,
                          gradient_range *range) {
    const gradient row = weighted_gradient(terms.g, terms.h, weight);
    pass->gradients[at] = row;
    range_note(range, row);
    return terms.loss;
}

SHARED void summary_merge(gradient_summary *total, gradient_summary part) {
    range_merge(&total->range, part.range);
    range_merge(&total->hessians, part.hessians);
    total->digest += part.digest;
    if (part.invalid_rows > total->invalid_rows) total->invalid_rows = part.invalid_rows;
}
