// The objective "custom", and taking a round's gradients from the caller under any objective.
#pragma once

#include "base/random.h"
#include "objective/objective.h"

// clang-format off
DEFINE_OBJECTIVE(custom,
    .info = {.name = "custom",
             .spellings = "custom none",
             .outputs = OUTPUTS_ANY,
             .callers_gradients = true,
             .lightgbm = {.name = "custom"}},
    .base_score = BASE_ZERO);
// clang-format on

// A round's gradients from the caller. They must be the same on every rank and finite, and no
// hessian may be negative. Stave applies weights and sampling to them, and does not renew leaves.
typedef struct {
    const void *g, *h; // in host memory or, for a GPU rank, in either host or device memory
    bool doubles;      // otherwise floats
    bool by_output;    // [outputs][rows]; otherwise [rows][outputs]
} caller_gradients;

SHARED double given_number(const void *numbers, bool doubles, int64_t at) {
    return doubles ? ((const double *)numbers)[at] : ((const float *)numbers)[at];
}

// Checks, weights and stores one row of the caller's gradients, which are in device memory.
SHARED void import_row(const gradient_pass *pass, caller_gradients given, int64_t row,
                       gradient_summary *summary) {
    const double weight = plain_weight(pass, row) * class_factor(pass, row);
    for (int64_t k = 0; k < pass->outputs; k++) {
        const int64_t to = k * pass->rows + row;
        const int64_t from = given.by_output ? to : row * pass->model_outputs + k;
        const double g = weight > 0 ? given_number(given.g, given.doubles, from) : 0;
        const double h = weight > 0 ? given_number(given.h, given.doubles, from) : 0;
        if (!(fabs(g) <= DBL_MAX && h >= 0 && h <= DBL_MAX))
            summary->invalid_rows = (uint32_t)max_i64(summary->invalid_rows, pass->rows - row);
        const gradient value = weighted_gradient(g + 0, h, weight); // adding 0 turns -0 into 0
        pass->gradients[to] = value;
        summary->digest +=
            random_draw((uint64_t)float_bits(value.g) << 32 | float_bits(value.h), (uint64_t)to);
    }
}
