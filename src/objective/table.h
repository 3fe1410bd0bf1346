// The list of all objectives. To add one, include its file and add a row at the end.
// CONTRIBUTING.md shows how.
#pragma once

#include "objective/classification.h"
#include "objective/custom.h"
#include "objective/deviance.h"
#include "objective/quantile.h"
#include "objective/ranking.h"
#include "objective/regression.h"
#include "objective/survival.h"

// A row has four columns:
// 1. Its constant, without the prefix: HUBER defines OBJECTIVE_HUBER, by which tests name it.
// 2. The NAME that was given to DEFINE_OBJECTIVE. It is a C name, not the one that users type.
// 3. Which function in its file computes the gradients:
//      POINTWISE  loss_terms NAME_terms(double margin, double label, double parameter)
//      BY_ROW     double NAME_row(pass, row, weight, range), which stores all of a row's gradients
//                 with store_terms() and returns its loss
//      ELSEWHERE  none: they come from ranking.c, or from the caller
// 4. OWN_KERNEL compiles a GPU kernel and a CPU loop for it alone, which are a little faster. All
//    objectives with COMMON_KERNEL share one of each.
//
// Do not reorder the rows. The saved parts of a model have a checksum of the row's position.
// clang-format off
#define OBJECTIVE_LIST(X)                                          \
    X(SQUARED_ERROR,   squared_error,   POINTWISE, OWN_KERNEL)     \
    X(LOGISTIC,        logistic,        BY_ROW,    OWN_KERNEL)     \
    X(SOFTMAX,         softmax,         BY_ROW,    OWN_KERNEL)     \
    X(ABSOLUTE_ERROR,  absolute_error,  POINTWISE, COMMON_KERNEL)  \
    X(HUBER,           huber,           POINTWISE, COMMON_KERNEL)  \
    X(PSEUDO_HUBER,    pseudo_huber,    POINTWISE, COMMON_KERNEL)  \
    X(FAIR,            fair,            POINTWISE, COMMON_KERNEL)  \
    X(QUANTILE,        quantile,        POINTWISE, COMMON_KERNEL)  \
    X(MAPE,            mape,            POINTWISE, COMMON_KERNEL)  \
    X(POISSON,         poisson,         POINTWISE, COMMON_KERNEL)  \
    X(GAMMA,           gamma,           POINTWISE, COMMON_KERNEL)  \
    X(TWEEDIE,         tweedie,         POINTWISE, COMMON_KERNEL)  \
    X(CROSS_ENTROPY,   cross_entropy,   POINTWISE, COMMON_KERNEL)  \
    X(ONE_AGAINST_ALL, one_against_all, BY_ROW,    COMMON_KERNEL)  \
    X(LAMBDARANK,      lambdarank,      ELSEWHERE, COMMON_KERNEL)  \
    X(XENDCG,          xendcg,          ELSEWHERE, COMMON_KERNEL)  \
    X(CUSTOM,          custom,          ELSEWHERE, COMMON_KERNEL)  \
    X(COX,             cox,             BY_ROW,    OWN_KERNEL)     \
    X(AFT,             aft,             BY_ROW,    COMMON_KERNEL)
// clang-format on

#define OBJECTIVE_CONSTANT(constant, name, form, kernel) OBJECTIVE_##constant,
enum { OBJECTIVE_LIST(OBJECTIVE_CONSTANT) OBJECTIVE_KINDS };
