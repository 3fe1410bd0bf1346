// Gradients and losses on the CPU.
#include "boost/objective.h"

static void fill(device *dev, double *margins, int64_t rows, double value) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t row = 0; row < rows; row++) margins[row] = value;
}

static gradient_range evaluate_group(const objective goal, int64_t group) {
    const int64_t top = group * LOSS_GROUP_ROWS;
    gradient_range range = {0};
    double lanes[LOSS_LANES] = {0};
    for (int64_t row = top; row < min_i64(top + LOSS_GROUP_ROWS, goal.rows); row++)
        lanes[row % LOSS_LANES] += evaluate_row(&goal, goal.kind, row, &range);
    for (int half = LOSS_LANES / 2; half; half /= 2)
        for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
    goal.losses[group] = lanes[0];
    return range;
}

static void evaluate(device *dev, const objective *goal) {
#pragma omp parallel num_threads(dev->threads)
    {
        gradient_range range = {0};
#pragma omp for nowait
        for (int64_t group = 0; group < divide_up(goal->rows, LOSS_GROUP_ROWS); group++)
            range_merge(&range, evaluate_group(*goal, group));
#pragma omp critical(gradient_range)
        range_merge(goal->range, range);
    }
}

const objective_ops objective_cpu = {fill, evaluate};
