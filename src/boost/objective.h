// Each objective's gradients and loss, and the operation that computes them for all rows.
#pragma once

#include "base/device.h"
#include "base/options.h"
#include "model/link.h"
#include "tree/quantize.h"

BEGIN_C

// All arrays are in device memory.
typedef struct {
    objective_kind kind;
    int64_t rows, outputs;
    const float *targets;  // a value, or a class's index
    const float *weights;  // NULL means all 1
    double *margins;       // [outputs][rows]
    gradient *gradients;   // [outputs][rows]
    gradient_range *range; // added to
    double *losses;        // the weighted loss of each group of rows
} objective;

// Losses are added in one fixed order, so that they too are the same on any device. In a group,
// each lane adds every LOSS_LANES-th row; then the upper half of the lanes is added to the lower,
// again and again.
enum { LOSS_LANES = 256, LOSS_GROUP_ROWS = 4 * LOSS_LANES };

typedef struct {
    // Queues the setting of one output's margins.
    void (*fill)(device *dev, double *margins, int64_t rows, double value);
    // Queues the gradients and the loss at the present margins.
    void (*evaluate)(device *dev, const objective *goal);
} objective_ops;

extern const objective_ops objective_cpu, objective_cuda;

// Keeps a leaf's value finite without L2, where the model is certain.
#define LEAST_HESSIAN 1e-16

SHARED void put_gradient(const objective *goal, int64_t at, double g, double h, double weight,
                         gradient_range *range) {
    gradient row = {saturate(g * weight),
                    saturate((h > LEAST_HESSIAN ? h : LEAST_HESSIAN) * weight)};
    if (weight > 0 && row.h < FLT_MIN) row.h = FLT_MIN;
    goal->gradients[at] = row;
    range_note(range, row);
}

// Each of these writes a row's gradients, notes them in `range`, and returns its loss unweighted.

SHARED double squared_error_row(const objective *goal, int64_t row, double weight,
                                gradient_range *range) {
    const double error = goal->margins[row] - goal->targets[row];
    put_gradient(goal, row, error, 1, weight, range);
    return error * error;
}

SHARED double logistic_row(const objective *goal, int64_t row, double weight,
                           gradient_range *range) {
    // By the margin for the row's own class, so that neither class's probability loses digits.
    const double sign = goal->targets[row] > 0 ? 1 : -1, margin = sign * goal->margins[row];
    const double odds = exact_exp(-fabs(margin)), likelier = 1 / (1 + odds);
    const double wrong = margin < 0 ? likelier : odds * likelier;
    put_gradient(goal, row, -sign * wrong, odds * likelier * likelier, weight, range);
    return exact_log(1 + odds) + (margin < 0 ? -margin : 0);
}

SHARED double softmax_row(const objective *goal, int64_t row, double weight,
                          gradient_range *range) {
    const int64_t classes = goal->outputs, label = (int64_t)goal->targets[row];
    const double *margins = goal->margins + row;
    const softmax_norm norm = softmax_norm_of(margins, goal->rows, classes);
    const double redundancy = (double)classes / (double)(classes - 1);
    for (int64_t k = 0; k < classes; k++) {
        const double p = softmax(margins[k * goal->rows], norm);
        put_gradient(goal, k * goal->rows + row, p - (k == label), redundancy * p * (1 - p), weight,
                     range);
    }
    return exact_log(norm.sum) + (norm.largest - margins[label * goal->rows]);
}

// Writes a row's gradients, notes them in `range`, and returns its weighted loss.
SHARED double evaluate_row(const objective *goal, objective_kind kind, int64_t row,
                           gradient_range *range) {
    const double weight = goal->weights ? goal->weights[row] : 1;
    switch (kind) {
    case OBJECTIVE_LOGISTIC:
        return weight * logistic_row(goal, row, weight, range);
    case OBJECTIVE_SOFTMAX:
        return weight * softmax_row(goal, row, weight, range);
    default:
        return weight * squared_error_row(goal, row, weight, range);
    }
}

END_C
