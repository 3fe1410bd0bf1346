// Poisson, gamma and Tweedie regression. The margin is the logarithm of the predicted mean.
#pragma once

#include "metric/deviance.h"
#include "objective/objective.h"

SHARED loss_terms tweedie_terms(double margin, double label, double power) {
    const deviance_parts parts = deviance_parts_of(margin, label, power);
    // The true second derivative has share = power - 1. Keeping some of both terms bounds a step.
    const double share = power < 1.25 ? 0.25 : power > 1.875 ? 0.875 : power - 1;
    const loss_terms terms = {deviance_of(parts, label, power), parts.down - parts.up,
                              share * parts.up + (1 - share) * parts.down};
    return terms;
}

// Adding the mean to the hessian halves the steps. XGBoost and LightGBM do much the same, so their
// learning rates carry over.
SHARED loss_terms poisson_terms(double margin, double label, double unused) {
    loss_terms terms = tweedie_terms(margin, label, 1);
    terms.h += terms.g + label;
    return terms;
}

SHARED loss_terms gamma_terms(double margin, double label, double unused) {
    return tweedie_terms(margin, label, 2);
}

// clang-format off
DEFINE_OBJECTIVE(poisson,
    .info = {.name = "count:poisson",
             .spellings = "count:poisson poisson",
             .link = LINK_EXP,
             .metric = "poisson-deviance",
             .xgboost = {.imports = "count:poisson", .exports = "count:poisson",
                         .settings = "\"poisson_regression_param\":{\"max_delta_step\":\"0.7\"}"},
             .lightgbm = {.name = "poisson"}},
    .labels = {0, INFINITY, .demand = "Poisson and Tweedie losses need 0 or more"},
    .base_score = BASE_MEAN_LABEL,
    .loss_is_metric = true,
    .hessians_vary = true);

DEFINE_OBJECTIVE(gamma,
    .info = {.name = "reg:gamma",
             .spellings = "reg:gamma gamma",
             .link = LINK_EXP,
             .metric = "gamma-deviance",
             .xgboost = {.imports = "reg:gamma", .exports = "reg:gamma"},
             .lightgbm = {.name = "gamma"}},
    .labels = {FLT_TRUE_MIN, INFINITY, .demand = "reg:gamma needs more than 0"},
    .base_score = BASE_MEAN_LABEL,
    .loss_is_metric = true,
    .hessians_vary = true);

DEFINE_OBJECTIVE(tweedie,
    .info = {.name = "reg:tweedie",
             .spellings = "reg:tweedie tweedie",
             .link = LINK_EXP,
             .parameter = "tweedie-power",
             .metric = "tweedie-deviance",
             .xgboost = {"reg:tweedie", "tweedie_regression_param", "tweedie_variance_power",
                         .exports = "reg:tweedie"},
             .lightgbm = {"tweedie", "tweedie_variance_power"}},
    .labels = {0, INFINITY, .demand = "Poisson and Tweedie losses need 0 or more"},
    .base_score = BASE_MEAN_LABEL,
    .loss_is_metric = true,
    .hessians_vary = true);
// clang-format on
