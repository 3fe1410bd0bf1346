// Computes gradients on the CPU.
#include "objective/cpu/summary.h"
#include "objective/ops.h"

typedef struct {
    double *margins;
    double value;
} fill_loop;

static void fill_rows(void *context, loop_range range) {
    const fill_loop loop = *(fill_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++) loop.margins[row] = loop.value;
}

static void fill(device *dev, double *margins, int64_t rows, double value) {
    parallel_for(dev->threads, rows, GRAIN_CELLS, fill_rows, &(fill_loop){margins, value});
}

static inline __attribute__((always_inline)) gradient_range
evaluate_group(const gradient_pass pass, objective_kind kind, int64_t group) {
    const int64_t top = group * LOSS_GROUP_ROWS;
    gradient_range range = {0};
    double lanes[LOSS_LANES] = {0};
    for (int64_t row = top; row < min_i64(top + LOSS_GROUP_ROWS, pass.rows); row++)
        lanes[row % LOSS_LANES] += evaluate_row(&pass, kind, row, &range);
    pass.losses[group] = sum_lanes(lanes);
    return range;
}

// An objective with OWN_KERNEL in the table gets a loop of its own, with no switch inside it.
// clang-format off
#define LOOP_CASE(constant, name, form, kernel) LOOP_CASE_##kernel(OBJECTIVE_##constant)
#define LOOP_CASE_OWN_KERNEL(kind) case kind: return evaluate_group(*pass, kind, group);
#define LOOP_CASE_COMMON_KERNEL(kind)

static __attribute__((flatten)) gradient_range evaluate_any(const gradient_pass *pass,
                                                            int64_t group) {
    switch (pass->rule.kind) { OBJECTIVE_LIST(LOOP_CASE) default: break; }
    return evaluate_group(*pass, pass->rule.kind, group);
}
// clang-format on

static void evaluate_groups(void *context, loop_range range) {
    const gradient_pass *pass = context;
    gradient_summary part = {0};
    for (int64_t group = range.begin; group < range.end; group++)
        range_merge(&part.range, evaluate_any(pass, group));
    add_to_summary(pass, part);
}

static void evaluate(device *dev, const gradient_pass *pass) {
    const int64_t groups = divide_up(pass->rows, LOSS_GROUP_ROWS);
    parallel_for(dev->threads, groups, summary_grain(dev, groups, 1), evaluate_groups,
                 (void *)pass);
}

typedef struct {
    const gradient_pass *pass;
    caller_gradients given;
} import_loop;

static void import_rows(void *context, loop_range range) {
    const import_loop loop = *(import_loop *)context;
    gradient_summary part = {0};
    for (int64_t row = range.begin; row < range.end; row++)
        import_row(loop.pass, loop.given, row, &part);
    add_to_summary(loop.pass, part);
}

static void import(device *dev, const gradient_pass *pass, caller_gradients given) {
    parallel_for(dev->threads, pass->rows, summary_grain(dev, pass->rows, GRAIN_ROWS), import_rows,
                 &(import_loop){pass, given});
}

const objective_ops objective_cpu = {fill, evaluate, import};
