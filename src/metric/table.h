// The list of all metrics. To add one, include its file and add a row. CONTRIBUTING.md shows how.
#pragma once

#include "metric/auc.h"
#include "metric/classification.h"
#include "metric/deviance.h"
#include "metric/ranking.h"
#include "metric/regression.h"
#include "metric/survival/metrics.h"

// A row has the name given to DEFINE_METRIC, the form of the formula, and the formula:
//   POINTWISE  double formula(double margin, double label, double parameter)
//   GENERAL    double formula(const metric_pass *pass, int64_t at), where `at` is a row for
//              SCOPE_ROW, and otherwise a position in the sorted rows
// clang-format off
#define METRIC_LIST(X)                                        \
    X(rmse,              POINTWISE, squared_loss)             \
    X(mse,               POINTWISE, squared_loss)             \
    X(r2,                POINTWISE, squared_loss)             \
    X(mae,               POINTWISE, absolute_loss)            \
    X(mape,              POINTWISE, percentage_loss)          \
    X(huber,             POINTWISE, huber_loss)               \
    X(pseudo_huber,      POINTWISE, pseudo_huber_loss)        \
    X(fair,              POINTWISE, fair_loss)                \
    X(quantile,          POINTWISE, quantile_loss)            \
    X(poisson,           POINTWISE, poisson_deviance)         \
    X(gamma,             POINTWISE, gamma_deviance)           \
    X(tweedie,           POINTWISE, tweedie_deviance)         \
    X(logloss,           POINTWISE, cross_entropy_loss)       \
    X(mlogloss,          GENERAL,   mlogloss_term)            \
    X(ova_logloss,       GENERAL,   ova_logloss_term)         \
    X(error,             GENERAL,   error_term)               \
    X(merror,            GENERAL,   error_term)               \
    X(auc,               GENERAL,   auc_term)                 \
    X(average_precision, GENERAL,   average_precision_term)   \
    X(ndcg,              GENERAL,   ndcg_term)                \
    X(map,               GENERAL,   map_term)                 \
    X(cox,               GENERAL,   cox_term)                 \
    X(aft,               GENERAL,   aft_term)                 \
    X(within_bounds,     GENERAL,   within_bounds_term)       \
    X(concordance,       GENERAL,   concordance_term)
// clang-format on
