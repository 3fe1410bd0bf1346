// Runs the steps of risk sets and concordance on the CPU.
#include "base/parallel.h"
#include "metric/survival/ops.h"

static void step_items(void *context, loop_range range) {
    const survival_step step = *(survival_step *)context;
    for (int64_t at = range.begin; at < range.end; at++) take_survival_step(&step, at);
}

static void take_step(device *dev, const survival_step *step, int64_t count) {
    parallel_for(dev->threads, count, GRAIN_ROWS, step_items, (void *)step);
}

const survival_ops survival_cpu = {take_step};
