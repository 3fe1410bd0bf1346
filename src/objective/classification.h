// The objectives that minimise a log loss: logistic, softmax and one-against-all.
#pragma once

#include "metric/classification.h"
#include "objective/objective.h"

// ---- One output ----

// The gradient and the hessian, with the loss left at 0.
SHARED loss_terms logistic_slopes(logistic_parts parts) {
    const double likelier = 1 / (1 + parts.odds);
    const double wrong = parts.own_margin < 0 ? likelier : parts.odds * likelier;
    const loss_terms terms = {0, -parts.sign * wrong, parts.odds * likelier * likelier};
    return terms;
}

// Storing the gradient before starting on the loss saves a GPU thread ten registers.
SHARED double store_logistic(const gradient_pass *pass, int64_t at, double label, double weight,
                             gradient_range *range) {
    const logistic_parts parts = logistic_parts_of(pass->margins[at], label);
    store_terms(pass, at, logistic_slopes(parts), weight, range);
    return logistic_loss(parts);
}

SHARED double logistic_row(const gradient_pass *pass, int64_t row, double weight,
                           gradient_range *range) {
    return store_logistic(pass, row, pass->targets[row], weight, range);
}

// The label may be any probability.
SHARED loss_terms cross_entropy_terms(double margin, double label, double unused) {
    const logistic_parts one = logistic_parts_of(margin, 1), zero = logistic_parts_of(margin, 0);
    const loss_terms if_one = logistic_slopes(one), if_zero = logistic_slopes(zero);
    const loss_terms terms = {mixed_logistic_loss(one, zero, label),
                              label * if_one.g + (1 - label) * if_zero.g, if_one.h};
    return terms;
}

// clang-format off
DEFINE_OBJECTIVE(logistic,
    .info = {.name = "binary:logistic",
             .spellings = "binary:logistic binary",
             .link = LINK_SIGMOID,
             .outputs = OUTPUTS_TWO_CLASSES,
             .metric = "logloss",
             .xgboost = {.imports = "binary:logistic"},
             .lightgbm = {.name = "binary"}},
    .loss_is_metric = true,
    .bounded_gradients = true);

DEFINE_OBJECTIVE(cross_entropy,
    .info = {.name = "reg:logistic",
             .spellings = "reg:logistic cross_entropy xentropy",
             .link = LINK_SIGMOID,
             .metric = "logloss",
             .xgboost = {.imports = "reg:logistic", .exports = "reg:logistic"},
             .lightgbm = {.name = "cross_entropy"}},
    .labels = {0, 1, .demand = "reg:logistic needs a probability, from 0 to 1"},
    .base_score = BASE_MEAN_LABEL,
    .loss_is_metric = true,
    .bounded_gradients = true);
// clang-format on

// ---- An output for each class ----

SHARED double softmax_row(const gradient_pass *pass, int64_t row, double weight,
                          gradient_range *range) {
    const int64_t classes = pass->outputs, label = (int64_t)pass->targets[row];
    const double *margins = pass->margins + row;
    const softmax_norm norm = softmax_norm_of(margins, pass->rows, classes);
    const double redundancy = (double)classes / (double)(classes - 1);
    for (int64_t k = 0; k < classes; k++) {
        const double p = softmax(margins[k * pass->rows], norm);
        const loss_terms terms = {0, p - (k == label), redundancy * p * (1 - p)};
        store_terms(pass, k * pass->rows + row, terms, weight, range);
    }
    return softmax_loss(margins[label * pass->rows], norm);
}

// Each class has its own sigmoid, so the probabilities need not add up to 1.
SHARED double one_against_all_row(const gradient_pass *pass, int64_t row, double weight,
                                  gradient_range *range) {
    const int64_t label = (int64_t)pass->targets[row];
    double loss = 0;
    for (int64_t k = 0, at = row; k < pass->outputs; k++, at += pass->rows)
        loss += store_logistic(pass, at, k == label, weight, range);
    return loss;
}

// clang-format off
DEFINE_OBJECTIVE(softmax,
    .info = {.name = "multi:softprob",
             .spellings = "multi:softprob multi:softmax multiclass softmax",
             .link = LINK_SOFTMAX,
             .outputs = OUTPUTS_PER_CLASS,
             .metric = "mlogloss",
             .xgboost = {.imports = "multi:softprob multi:softmax"},
             .lightgbm = {.name = "multiclass"}},
    .loss_is_metric = true,
    .bounded_gradients = true);

DEFINE_OBJECTIVE(one_against_all,
    .info = {.name = "multiclassova",
             .spellings = "multiclassova multiclass_ova ova ovr",
             .link = LINK_SIGMOID,
             .outputs = OUTPUTS_PER_CLASS,
             .metric = "ova-logloss",
             .lightgbm = {.name = "multiclassova"}},
    .loss_is_metric = true,
    .bounded_gradients = true);
// clang-format on
