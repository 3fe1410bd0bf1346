// The log losses and the error rate.
#pragma once

#include "metric/metric.h"

static inline const char *check_probability_label(float label, double unused) {
    return label >= 0 && label <= 1 ? NULL : "from 0 to 1";
}

// ---- Log loss with one output ----

// A margin as seen from the row's own class, 0 or 1, so that a probability near 1 loses no digits.
// The objectives use it too.
typedef struct {
    double sign;       // 1 for class 1, and -1 for class 0
    double own_margin; // positive if the row's own class is the likelier
    double odds;       // of the less likely class
} logistic_parts;

SHARED logistic_parts logistic_parts_of(double margin, double label) {
    const double sign = label > 0 ? 1 : -1;
    const logistic_parts parts = {sign, sign * margin, exact_exp(-fabs(sign * margin))};
    return parts;
}

SHARED double logistic_loss(logistic_parts parts) {
    return exact_log(1 + parts.odds) + (parts.own_margin < 0 ? -parts.own_margin : 0);
}

// The loss of a label between 0 and 1, from the parts for the labels 1 and 0.
SHARED double mixed_logistic_loss(logistic_parts one, logistic_parts zero, double label) {
    return label * logistic_loss(one) + (1 - label) * logistic_loss(zero);
}

SHARED double cross_entropy_loss(double margin, double label, double unused) {
    return mixed_logistic_loss(logistic_parts_of(margin, 1), logistic_parts_of(margin, 0), label);
}

DEFINE_METRIC(logloss, .spellings = "logloss binary_logloss binary cross_entropy xentropy",
              .link = LINK_SIGMOID, .check_label = check_probability_label);

// ---- Log loss with an output for each class ----

SHARED double softmax_loss(double own_margin, softmax_norm norm) {
    return exact_log(norm.sum) + (norm.largest - own_margin);
}

SHARED double mlogloss_term(const metric_pass *pass, int64_t row) {
    const double *margins = pass->margins + row;
    const double own_margin = margins[(int64_t)pass->targets[row] * pass->rows];
    if (pass->model_link != LINK_SIGMOID)
        return softmax_loss(own_margin, softmax_norm_of(margins, pass->rows, pass->outputs));
    double total = 0; // a one-against-all model's probabilities are scaled to add up to 1
    for (int64_t k = 0; k < pass->outputs; k++) total += sigmoid(margins[k * pass->rows]);
    return exact_log(total > DBL_MIN ? total : DBL_MIN) +
           logistic_loss(logistic_parts_of(own_margin, 1));
}

// The sum of each class's log loss against the rest.
SHARED double ova_logloss_term(const metric_pass *pass, int64_t row) {
    const int64_t label = (int64_t)pass->targets[row];
    double loss = 0;
    for (int64_t k = 0; k < pass->outputs; k++)
        loss += logistic_loss(logistic_parts_of(pass->margins[k * pass->rows + row], k == label));
    return loss;
}

DEFINE_METRIC(mlogloss, .spellings = "mlogloss multi_logloss multiclass softmax",
              .outputs = FOR_OUTPUT_PER_CLASS);
DEFINE_METRIC(ova_logloss, .spellings = "ova-logloss", .outputs = FOR_OUTPUT_PER_CLASS);

// ---- Error rate ----

// With one output, the parameter is the threshold above which a prediction means class 1.
SHARED double error_term(const metric_pass *pass, int64_t row) {
    const double *margins = pass->margins + row, label = pass->targets[row];
    if (pass->outputs == 1) {
        const link_kind link = pass->link_unknown ? LINK_SIGMOID : pass->model_link;
        return link_value(link, margins[0]) > pass->parameter ? 1 - label : label;
    }
    int64_t likeliest = 0;
    for (int64_t k = 1; k < pass->outputs; k++)
        if (margins[k * pass->rows] > margins[likeliest * pass->rows]) likeliest = k;
    return likeliest != (int64_t)label;
}

#define ERROR_THRESHOLD                                                                            \
    { "a number above 0 and below 1", DBL_TRUE_MIN, 1 - DBL_EPSILON / 2, .fallback = 0.5 }

DEFINE_METRIC(error, .spellings = "error binary_error", .outputs = FOR_EITHER,
              .parameter = ERROR_THRESHOLD, .check_label = check_probability_label);
DEFINE_METRIC(merror, .spellings = "merror multi_error", .outputs = FOR_EITHER,
              .parameter = ERROR_THRESHOLD, .check_label = check_probability_label);
