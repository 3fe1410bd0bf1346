// The steps on one row that give its gradients, for both back ends.
#pragma once

#include "objective/loss.h"
#include "tree/quantize.h"

// What the host must know of a round's gradients. Parts of it merge in any order.
typedef struct {
    gradient_range range;
    gradient_range hessians; // noted as if they were gradients
    uint64_t digest;         // of a caller's gradients
    uint32_t refused;        // rows from the first with a bad one to the end, or 0
} gradient_survey;

// All arrays are in device memory.
typedef struct {
    loss_rule rule;
    int64_t rows, outputs;
    const float *targets;    // a value, or a class's index
    const float *weights;    // NULL means all 1
    const double *factors;   // on the weights, one a class; or NULL
    const double *margins;   // [outputs][rows]
    gradient *gradients;     // [outputs][rows]
    gradient_survey *survey; // added to
    double *losses;          // the weighted loss of each group of rows
} objective;

// A round's gradients from the caller: the same on every rank, finite, and with no hessian below
// zero. Weights and sampling are applied to them, and leaves are not renewed.
typedef struct {
    const void *g, *h; // on the host or, for a GPU rank, on either
    bool doubles;      // or else floats
    bool by_output;    // [outputs][rows], or else [rows][outputs]
} caller_gradients;

// Losses are added in one fixed order, so that they too are the same on any device. In a group,
// each lane adds every LOSS_LANES-th row; then the upper half of the lanes is added to the lower,
// again and again.
enum { LOSS_LANES = 256, LOSS_GROUP_ROWS = 4 * LOSS_LANES };

// Keeps a leaf's value finite without L2, where the model is certain.
#define LEAST_HESSIAN 1e-16

SHARED double plain_weight(const objective *goal, int64_t row) {
    return goal->weights ? goal->weights[row] : 1;
}

SHARED double class_factor(const objective *goal, int64_t row) {
    return goal->factors ? goal->factors[(int)goal->targets[row]] : 1;
}

SHARED gradient weighted_gradient(double g, double h, double weight) {
    gradient row = {saturate(g * weight),
                    saturate((h > LEAST_HESSIAN ? h : LEAST_HESSIAN) * weight)};
    if (weight > 0 && row.h < FLT_MIN) row.h = FLT_MIN;
    return row;
}

// Returns the loss.
SHARED double put_terms(const objective *goal, int64_t at, loss_terms terms, double weight,
                        gradient_range *range) {
    const gradient row = weighted_gradient(terms.g, terms.h, weight);
    goal->gradients[at] = row;
    range_note(range, row);
    return terms.loss;
}

// The gradient is stored before the loss is begun, which saves a GPU thread ten registers.
SHARED double logistic_row(const objective *goal, int64_t at, double target, double weight,
                           gradient_range *range) {
    const logistic_view view = view_logistic(goal->margins[at], target);
    put_terms(goal, at, logistic_slopes(view), weight, range);
    return logistic_loss(view);
}

SHARED double softmax_row(const objective *goal, int64_t row, double weight,
                          gradient_range *range) {
    const int64_t classes = goal->outputs, label = (int64_t)goal->targets[row];
    const double *margins = goal->margins + row;
    const softmax_norm norm = softmax_norm_of(margins, goal->rows, classes);
    const double redundancy = (double)classes / (double)(classes - 1);
    for (int64_t k = 0; k < classes; k++) {
        const double p = softmax(margins[k * goal->rows], norm);
        const loss_terms terms = {0, p - (k == label), redundancy * p * (1 - p)};
        put_terms(goal, k * goal->rows + row, terms, weight, range);
    }
    return softmax_loss(margins[label * goal->rows], norm);
}

SHARED double one_against_all_row(const objective *goal, int64_t row, double weight,
                                  gradient_range *range) {
    const int64_t label = (int64_t)goal->targets[row];
    double loss = 0;
    for (int64_t k = 0, at = row; k < goal->outputs; k++, at += goal->rows)
        loss += logistic_row(goal, at, k == label, weight, range);
    return loss;
}

// Writes a row's gradients, notes them in `range`, and returns its loss by its own weight. `kind`
// is the objective's, and a constant where speed matters.
SHARED double evaluate_row(const objective *goal, objective_kind kind, int64_t row,
                           gradient_range *range) {
    const double own = plain_weight(goal, row);
    const double weight = has_classes(kind) ? own * class_factor(goal, row) : own;
    if (kind == OBJECTIVE_LOGISTIC)
        return own * logistic_row(goal, row, goal->targets[row], weight, range);
    if (kind == OBJECTIVE_SOFTMAX) return own * softmax_row(goal, row, weight, range);
    if (kind == OBJECTIVE_ONE_AGAINST_ALL)
        return own * one_against_all_row(goal, row, weight, range);
    const loss_rule rule = {kind, goal->rule.parameter};
    const loss_terms terms = terms_of(rule, goal->margins[row], goal->targets[row]);
    return own * put_terms(goal, row, terms, weight, range);
}

SHARED double given_number(const void *numbers, bool doubles, int64_t at) {
    return doubles ? ((const double *)numbers)[at] : ((const float *)numbers)[at];
}

// Checks and weighs one row of a caller's gradients, which are now in device memory.
SHARED void import_row(const objective *goal, caller_gradients own, int64_t row,
                       gradient_survey *survey) {
    const double weight = plain_weight(goal, row) * class_factor(goal, row);
    for (int64_t k = 0; k < goal->outputs; k++) {
        const int64_t to = k * goal->rows + row;
        const int64_t from = own.by_output ? to : row * goal->outputs + k;
        const double g = weight > 0 ? given_number(own.g, own.doubles, from) : 0;
        const double h = weight > 0 ? given_number(own.h, own.doubles, from) : 0;
        if (!(fabs(g) <= DBL_MAX && h >= 0 && h <= DBL_MAX))
            survey->refused = (uint32_t)max_i64(survey->refused, goal->rows - row);
        const gradient value = weighted_gradient(g + 0, h, weight);
        goal->gradients[to] = value;
        survey->digest +=
            random_draw((uint64_t)float_bits(value.g) << 32 | float_bits(value.h), (uint64_t)to);
    }
}

SHARED void survey_merge(gradient_survey *total, gradient_survey part) {
    range_merge(&total->range, part.range);
    range_merge(&total->hessians, part.hessians);
    total->digest += part.digest;
    total->refused = part.refused > total->refused ? part.refused : total->refused;
}
