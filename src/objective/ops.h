// The operations that a back end provides for gradients, and the work on one row that each repeats.
#pragma once

#include "objective/table.h"

BEGIN_C

typedef struct {
    // Queues the setting of one output's margins to `value`.
    void (*fill)(device *dev, double *margins, int64_t rows, double value);
    // Queues evaluate_row() for every row, and sums the losses of each group of rows.
    void (*evaluate)(device *dev, const gradient_pass *pass);
    // Queues import_row() for every row.
    void (*import)(device *dev, const gradient_pass *pass, caller_gradients given);
} objective_ops;

extern const objective_ops objective_cpu, objective_cuda;

static inline const objective_ops *objective_ops_of(const device *dev) {
    return dev->kind == DEVICE_CUDA ? &objective_cuda : &objective_cpu;
}

// A GPU cannot call through the host's table, so these macros turn OBJECTIVE_LIST into switches.
// clang-format off
#define TERMS_CASE(constant, name, form, kernel) TERMS_CASE_##form(OBJECTIVE_##constant, name)
#define TERMS_CASE_POINTWISE(kind, name) case kind: return name##_terms(margin, label, rule.parameter);
#define TERMS_CASE_BY_ROW(kind, name)
#define TERMS_CASE_ELSEWHERE(kind, name)

#define ROW_CASE(constant, name, form, kernel) ROW_CASE_##form(OBJECTIVE_##constant, name)
#define ROW_CASE_POINTWISE(kind, name)
#define ROW_CASE_BY_ROW(kind, name) case kind: return own * name##_row(pass, row, weight, range);
#define ROW_CASE_ELSEWHERE(kind, name)

// The terms of a POINTWISE objective. For any other they are zero.
SHARED loss_terms terms_of(loss_rule rule, double margin, double label) {
    switch (rule.kind) { OBJECTIVE_LIST(TERMS_CASE) default: break; }
    const loss_terms none = {0, 0, 0};
    return none;
}

// Stores a row's gradients, records them in `range`, and returns its loss times its own weight.
// `kind` is the pass's objective. Where it is a constant, the compiler drops the other objectives.
SHARED double evaluate_row(const gradient_pass *pass, objective_kind kind, int64_t row,
                           gradient_range *range) {
    const double own = plain_weight(pass, row);
    const double weight = pass->factors ? own * class_factor(pass, row) : own;
    switch (kind) { OBJECTIVE_LIST(ROW_CASE) default: break; }
    const loss_rule rule = {kind, pass->rule.parameter, pass->rule.distribution};
    const loss_terms terms = terms_of(rule, pass->margins[row], pass->targets[row]);
    return own * store_terms(pass, row, terms, weight, range);
}
// clang-format on

END_C
