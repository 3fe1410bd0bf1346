// The regression metrics: functions of the error, which is the prediction minus the label.
#pragma once

#include "metric/metric.h"

// ---- Squared error ----

SHARED double squared_loss(double prediction, double label, double unused) {
    return (prediction - label) * (prediction - label);
}

DEFINE_METRIC(rmse, .spellings = "rmse l2_root root_mean_squared_error", .takes_root = true);
DEFINE_METRIC(mse, .spellings = "mse l2 mean_squared_error regression regression_l2");
DEFINE_METRIC(r2, .spellings = "r2 r2_score", .divisor = BY_VARIANCE, .higher_is_better = true);

// ---- Losses that are linear in the error ----

// A unit of error costs `above` if the prediction is too high, and `below` if it is too low.
SHARED double linear_slope(double error, double above, double below) {
    return error > 0 ? above : error < 0 ? -below : 0;
}

SHARED double linear_loss(double error, double above, double below) {
    return linear_slope(error, above, below) * error;
}

SHARED double absolute_loss(double prediction, double label, double unused) {
    return linear_loss(prediction - label, 1, 1);
}

SHARED double quantile_loss(double prediction, double label, double level) {
    return linear_loss(prediction - label, 1 - level, level);
}

SHARED double percentage_factor(double label) {
    return fabs(label) > 1 ? 1 / fabs(label) : 1;
}

SHARED double percentage_loss(double prediction, double label, double unused) {
    return linear_loss(prediction - label, percentage_factor(label), percentage_factor(label));
}

DEFINE_METRIC(mae, .spellings = "mae l1 mean_absolute_error regression_l1");
DEFINE_METRIC(mape, .spellings = "mape mean_absolute_percentage_error");
DEFINE_METRIC(quantile, .spellings = "quantile",
              .parameter = {"a number above 0 and below 1", DBL_TRUE_MIN, 1 - DBL_EPSILON / 2,
                            .option = "quantile"});

// ---- Losses that are quadratic for small errors, and linear for large ones ----

SHARED double huber_slope(double error, double delta) {
    return error > delta ? delta : error < -delta ? -delta : error;
}

SHARED double huber_loss(double prediction, double label, double delta) {
    const double error = prediction - label, slope = huber_slope(error, delta);
    return slope * (error - slope / 2);
}

SHARED double pseudo_huber_root(double error, double delta) {
    return sqrt(1 + (error / delta) * (error / delta));
}

SHARED double pseudo_huber_loss(double prediction, double label, double delta) {
    const double error = prediction - label;
    return error * error / (1 + pseudo_huber_root(error, delta));
}

SHARED double fair_loss(double prediction, double label, double c) {
    const double error = prediction - label, size = fabs(error) / c;
    // For a small error, the series keeps the digits that the subtraction would lose.
    return size < 1e-3 ? error * error * (1.0 / 2 - size * (1.0 / 3 - size * (1.0 / 4 - size / 5)))
                       : c * c * (size - exact_log(1 + size));
}

DEFINE_METRIC(huber, .spellings = "huber",
              .parameter = {"a number above 0", DBL_TRUE_MIN, DBL_MAX, .option = "huber-delta"});
DEFINE_METRIC(pseudo_huber, .spellings = "mphe pseudo-huber",
              .parameter = {"a number above 0", DBL_TRUE_MIN, DBL_MAX, .option = "huber-delta"});
DEFINE_METRIC(fair, .spellings = "fair",
              .parameter = {"a number above 0", DBL_TRUE_MIN, DBL_MAX, .option = "fair-c"});
