// Computes metrics on the CPU.
#include "base/parallel.h"
#include "metric/ops.h"

typedef struct {
    const metric_pass *pass;
    metric_step step;
} step_loop;

static void step_rows(void *context, loop_range range) {
    const step_loop loop = *(step_loop *)context;
    for (int64_t at = range.begin; at < range.end; at++) metric_take_step(loop.pass, loop.step, at);
}

static void take_step(device *dev, const metric_pass *pass, metric_step step) {
    parallel_for(dev->threads, pass->rows, GRAIN_ROWS, step_rows, &(step_loop){pass, step});
}

typedef struct {
    const metric_pass *pass;
    double *totals;
} sum_loop;

static void sum_groups(void *context, loop_range range) {
    const sum_loop loop = *(sum_loop *)context;
    for (int64_t group = range.begin; group < range.end; group++) {
        const int64_t top = group * LOSS_GROUP_ROWS;
        double lanes[LOSS_LANES] = {0};
        for (int64_t at = top; at < min_i64(top + LOSS_GROUP_ROWS, loop.pass->rows); at++)
            lanes[at % LOSS_LANES] += metric_term(loop.pass, at);
        loop.totals[group] += sum_lanes(lanes);
    }
}

static void sum(device *dev, const metric_pass *pass, double *totals) {
    parallel_for(dev->threads, divide_up(pass->rows, LOSS_GROUP_ROWS), 1, sum_groups,
                 &(sum_loop){pass, totals});
}

const metric_ops metric_cpu = {take_step, sum};
