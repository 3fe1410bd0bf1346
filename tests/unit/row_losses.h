// One row's loss and slopes under any objective that has them, for tests to compare with.
#pragma once

#include "objective/ops.h"

// For an objective with one output.
static inline loss_terms row_terms(loss_rule rule, double margin, double label) {
    if (rule.kind != OBJECTIVE_LOGISTIC) return terms_of(rule, margin, label);
    const logistic_parts parts = logistic_parts_of(margin, label);
    loss_terms terms = logistic_slopes(parts);
    terms.loss = logistic_loss(parts);
    return terms;
}

// Unweighted. With an output for each class, this is the loss that the metric computes.
static inline double row_loss(loss_rule rule, const double *margins, int64_t outputs, float label) {
    if (!has_output_per_class(rule.kind)) return row_terms(rule, margins[0], label).loss;
    const metric_pass pass = {1, outputs, &label, NULL, margins, .model_link = link_of(rule.kind)};
    return pass.model_link == LINK_SOFTMAX ? mlogloss_term(&pass, 0) : ova_logloss_term(&pass, 0);
}
