// Absolute error, quantile regression and MAPE.
//
// Their gradients tell only whether a prediction is too high or too low. So once a tree is grown,
// each leaf is set to a quantile of its rows' residuals. boost/renewal.h does that.
#pragma once

#include "metric/regression.h"
#include "objective/objective.h"

SHARED loss_terms linear_terms(double error, double above, double below) {
    const loss_terms terms = {linear_loss(error, above, below), linear_slope(error, above, below),
                              1};
    return terms;
}

SHARED loss_terms absolute_error_terms(double margin, double label, double unused) {
    return linear_terms(margin - label, 1, 1);
}

SHARED loss_terms quantile_terms(double margin, double label, double level) {
    return linear_terms(margin - label, 1 - level, level);
}

SHARED loss_terms mape_terms(double margin, double label, double unused) {
    return linear_terms(margin - label, percentage_factor(label), percentage_factor(label));
}

// clang-format off
DEFINE_OBJECTIVE(absolute_error,
    .info = {.name = "reg:absoluteerror",
             .spellings = "reg:absoluteerror regression_l1 l1 mae mean_absolute_error",
             .metric = "mae",
             .xgboost = {.imports = "reg:absoluteerror"},
             .lightgbm = {.name = "regression_l1"}},
    .leaves = LEAF_MEDIAN,
    .loss_is_metric = true);

DEFINE_OBJECTIVE(quantile,
    .info = {.name = "reg:quantileerror",
             .spellings = "reg:quantileerror quantile",
             .parameter = "quantile",
             .metric = "quantile",
             .xgboost = {"reg:quantileerror", "quantile_loss_param", "quantile_alpha",
                         .sorts_outputs = true},
             .lightgbm = {"quantile", "alpha"}},
    .leaves = LEAF_QUANTILE,
    .loss_is_metric = true);

DEFINE_OBJECTIVE(mape,
    .info = {.name = "mape",
             .spellings = "mape mean_absolute_percentage_error",
             .metric = "mape",
             .lightgbm = {.name = "mape"}},
    .leaves = LEAF_PERCENTAGE_MEDIAN,
    .loss_is_metric = true);
// clang-format on
