// Squared error, and the regression objectives that limit the pull of outliers.
#pragma once

#include "metric/regression.h"
#include "objective/objective.h"

// ---- Squared error ----

SHARED loss_terms squared_error_terms(double margin, double label, double unused) {
    const loss_terms terms = {squared_loss(margin, label, 0), margin - label, 1};
    return terms;
}

// clang-format off
DEFINE_OBJECTIVE(squared_error,
    .info = {.name = "reg:squarederror",
             .spellings = "reg:squarederror reg:linear regression regression_l2 l2 mse "
                          "mean_squared_error l2_root rmse root_mean_squared_error",
             .metric = "rmse",
             .xgboost = {.imports = "reg:squarederror reg:linear"},
             .lightgbm = {.name = "regression"}},
    .base_score = BASE_MEAN_LABEL,
    .loss_is_metric = true);
// clang-format on

// ---- Huber ----

SHARED loss_terms huber_terms(double margin, double label, double delta) {
    const loss_terms terms = {huber_loss(margin, label, delta), huber_slope(margin - label, delta),
                              1};
    return terms;
}

// clang-format off
DEFINE_OBJECTIVE(huber,
    .info = {.name = "huber",
             .spellings = "huber",
             .parameter = "huber-delta",
             .metric = "huber",
             .lightgbm = {"huber", "alpha"}},
    .loss_is_metric = true);
// clang-format on

// ---- Pseudo-Huber and Fair ----

// Far from the label, the second derivatives of these two losses approach zero, and a Newton step
// would be huge. This lower bound keeps a step within 4 times a mean of the residuals.
SHARED double bounded_hessian(double second_derivative, double gradient_over_error) {
    const double least = gradient_over_error / 4;
    return second_derivative > least ? second_derivative : least;
}

SHARED loss_terms pseudo_huber_terms(double margin, double label, double delta) {
    const double error = margin - label, root = pseudo_huber_root(error, delta);
    const loss_terms terms = {pseudo_huber_loss(margin, label, delta), error / root,
                              bounded_hessian(1 / (root * root * root), 1 / root)};
    return terms;
}

SHARED loss_terms fair_terms(double margin, double label, double c) {
    const double error = margin - label, damping = 1 / (1 + fabs(error) / c);
    const loss_terms terms = {fair_loss(margin, label, c), error * damping,
                              bounded_hessian(damping * damping, damping)};
    return terms;
}

// clang-format off
DEFINE_OBJECTIVE(pseudo_huber,
    .info = {.name = "reg:pseudohubererror",
             .spellings = "reg:pseudohubererror",
             .parameter = "huber-delta",
             .metric = "mphe",
             .xgboost = {.imports = "reg:pseudohubererror",
                         .group = "pseudo_huber_param",
                         .parameter = "huber_slope"},
             .lightgbm = {.name = "huber"}},
    .loss_is_metric = true,
    .hessians_vary = true);

DEFINE_OBJECTIVE(fair,
    .info = {.name = "fair",
             .spellings = "fair",
             .parameter = "fair-c",
             .metric = "fair",
             .lightgbm = {"fair", "fair_c"}},
    .loss_is_metric = true,
    .hessians_vary = true);
// clang-format on
