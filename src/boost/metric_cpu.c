// Metrics on the CPU.
#include "boost/metric_rows.h"

static void take_step(device *dev, const metric_pass *pass, metric_step step) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t at = 0; at < pass->rows; at++) metric_take_step(pass, step, at);
}

static void sum(device *dev, const metric_pass *pass, double *totals) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t group = 0; group < divide_up(pass->rows, LOSS_GROUP_ROWS); group++) {
        const int64_t top = group * LOSS_GROUP_ROWS;
        double lanes[LOSS_LANES] = {0};
        for (int64_t at = top; at < min_i64(top + LOSS_GROUP_ROWS, pass->rows); at++)
            lanes[at % LOSS_LANES] += metric_term(pass, at);
        for (int half = LOSS_LANES / 2; half; half /= 2)
            for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
        totals[group] += lanes[0];
    }
}

const metric_ops metric_cpu = {take_step, sum};
