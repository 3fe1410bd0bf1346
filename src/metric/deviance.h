// The Poisson, gamma and Tweedie deviances. The margin is the logarithm of the predicted mean.
//
// Tweedie's deviance is Poisson's at power 1 and the gamma's at power 2, so one formula serves all.
#pragma once

#include "metric/metric.h"

// The two terms of the deviance's slope, which is 2 (down - up). The objectives use them too.
typedef struct {
    double margin;
    double up;   // label * mean^(1 - power), which pulls the margin up
    double down; // mean^(2 - power)
} deviance_parts;

SHARED deviance_parts deviance_parts_of(double margin, double label, double power) {
    margin = margin < -300 ? -300 : margin > 300 ? 300 : margin; // so that all results are finite
    const deviance_parts parts = {margin, label * exact_exp((1 - power) * margin),
                                  exact_exp((2 - power) * margin)};
    return parts;
}

SHARED double deviance_of(deviance_parts parts, double label, double power) {
    const double log_label = label > 0 ? exact_log(label) : 0;
    double half = (parts.up - 1) + (parts.margin - log_label);
    if (power == 1) {
        half = label * (log_label - parts.margin) + (parts.down - label);
    } else if (power < 2) {
        const double best = label > 0 ? exact_exp((2 - power) * log_label) : 0;
        half = (parts.up - best) / (power - 1) + (parts.down - best) / (2 - power);
    }
    return 2 * half;
}

SHARED double tweedie_deviance(double margin, double label, double power) {
    return deviance_of(deviance_parts_of(margin, label, power), label, power);
}

SHARED double poisson_deviance(double margin, double label, double unused) {
    return tweedie_deviance(margin, label, 1);
}

SHARED double gamma_deviance(double margin, double label, double unused) {
    return tweedie_deviance(margin, label, 2);
}

static inline const char *check_tweedie_label(float label, double power) {
    if (power == 2) return label > 0 ? NULL : "above 0";
    return label < 0 ? "0 or more" : NULL;
}

DEFINE_METRIC(poisson, .spellings = "poisson-deviance poisson poisson-nloglik", .link = LINK_EXP,
              .parameter = {.fallback = 1}, .check_label = check_tweedie_label);
DEFINE_METRIC(gamma, .spellings = "gamma-deviance gamma gamma-nloglik", .link = LINK_EXP,
              .parameter = {.fallback = 2}, .check_label = check_tweedie_label);
DEFINE_METRIC(tweedie, .spellings = "tweedie-deviance tweedie tweedie-nloglik", .link = LINK_EXP,
              .parameter = {"a power from 1 to 2", 1, 2, .option = "tweedie-power"},
              .check_label = check_tweedie_label);
