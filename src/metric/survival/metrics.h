// The metrics of survival models. A row's time lies between its target and its upper bound.
#pragma once

#include "metric/metric.h"
#include "metric/survival/aft.h"

SHARED double cox_term(const metric_pass *pass, int64_t row) {
    if (pass->upper_bounds[row] != pass->targets[row]) return 0;
    return event_loss(&pass->sets, row, scaled_exp(pass->margins[row]));
}

SHARED double aft_term(const metric_pass *pass, int64_t row) {
    return aft_likelihood(pass->distribution, pass->parameter, pass->margins[row],
                          pass->targets[row], pass->upper_bounds[row])
        .value;
}

SHARED double within_bounds_term(const metric_pass *pass, int64_t row) {
    const double time = exact_exp(pass->margins[row]);
    return time >= pass->targets[row] && time <= pass->upper_bounds[row];
}

SHARED double concordance_term(const metric_pass *pass, int64_t at) {
    return concordant_weight(&pass->pairs, at);
}

DEFINE_METRIC(cox, .spellings = "cox-nloglik", .survival = SURVIVAL_COX, .divisor = BY_EVENTS);
DEFINE_METRIC(aft, .spellings = "aft-nloglik", .survival = SURVIVAL_AFT,
              .parameter = {.option = "aft-scale"});
DEFINE_METRIC(within_bounds, .spellings = "interval-regression-accuracy", .survival = SURVIVAL_AFT,
              .higher_is_better = true);
DEFINE_METRIC(concordance, .spellings = "concordance c-index cindex concordance-index",
              .scope = SCOPE_PAIRS, .survival = SURVIVAL_COX | SURVIVAL_AFT,
              .higher_is_better = true);
