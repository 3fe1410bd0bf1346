// Survival: Cox's proportional hazards, and the accelerated failure time (AFT) model. A row's time
// lies between its target and its upper bound.
#pragma once

#include "metric/survival/aft.h"
#include "objective/objective.h"

// The risk sets must have been summed at the same margins.
SHARED double cox_row(const gradient_pass *pass, int64_t row, double weight,
                      gradient_range *range) {
    loss_terms terms = {0, 0, 0};
    if (weight == 0) return store_terms(pass, row, terms, weight, range);
    const risk_sets *sets = &pass->sets;
    const int64_t from_end = sets->count - 1 - sets->set_end[row];
    const scaled_number risk = scaled_exp(pass->margins[row]),
                        hazard = sum_through(sets->hazards, sets->count, from_end),
                        square = sum_through(sets->squares, sets->count, from_end);
    // The row is in every risk set of those sums, so neither exponent is above 0.
    const double expected = scaled_down(risk.fraction * hazard.fraction, risk.twos + hazard.twos);
    const double own_share = scaled_down(weight * risk.fraction * risk.fraction * square.fraction,
                                         2 * risk.twos + square.twos);
    const bool event = pass->upper_bounds[row] == pass->targets[row];
    terms.loss = event ? event_loss(sets, row, risk) : 0;
    terms.g = expected - event;
    terms.h = expected - own_share;
    return store_terms(pass, row, terms, weight, range);
}

// XGBoost limits the gradient and the hessian to this, so its learning rates carry over.
#define AFT_LIMIT 15

SHARED loss_terms aft_terms(loss_rule rule, double margin, double lower, double upper) {
    const double scale = rule.parameter;
    const negative_log in_z = aft_likelihood(rule.distribution, scale, margin, lower, upper);
    const double g = -in_z.slope / scale, h = in_z.curve / scale / scale;
    const loss_terms terms = {in_z.value,
                              g < -AFT_LIMIT  ? -AFT_LIMIT
                              : g > AFT_LIMIT ? AFT_LIMIT
                                              : g,
                              h > AFT_LIMIT ? AFT_LIMIT : h};
    return terms;
}

SHARED double aft_row(const gradient_pass *pass, int64_t row, double weight,
                      gradient_range *range) {
    const loss_terms terms =
        aft_terms(pass->rule, pass->margins[row], pass->targets[row], pass->upper_bounds[row]);
    return store_terms(pass, row, terms, weight, range);
}

// clang-format off
DEFINE_OBJECTIVE(cox,
    .info = {.name = "survival:cox",
             .spellings = "survival:cox cox",
             .link = LINK_EXP,
             .survival = SURVIVAL_COX,
             .metric = "cox-nloglik",
             .xgboost = {.imports = "survival:cox", .exports = "survival:cox"}},
    .base_score = BASE_ZERO,
    .loss_is_metric = true);

DEFINE_OBJECTIVE(aft,
    .info = {.name = "survival:aft",
             .spellings = "survival:aft aft",
             .link = LINK_EXP,
             .survival = SURVIVAL_AFT,
             .parameter = "aft-scale",
             .metric = "aft-nloglik",
             .xgboost = {"survival:aft", "aft_loss_param", "aft_loss_distribution_scale",
                         .exports = "survival:aft"}},
    .loss_is_metric = true,
    .hessians_vary = true);
// clang-format on
