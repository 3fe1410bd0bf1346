// Gradients, sampling and renewal on the CPU.
#include "boost/objective_ops.h"

static void fill(device *dev, double *margins, int64_t rows, double value) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t row = 0; row < rows; row++) margins[row] = value;
}

static void add_survey(const objective *goal, gradient_survey part) {
#pragma omp critical(gradient_survey)
    survey_merge(goal->survey, part);
}

static inline __attribute__((always_inline)) gradient_range
evaluate_group(const objective goal, objective_kind kind, int64_t group) {
    const int64_t top = group * LOSS_GROUP_ROWS;
    gradient_range range = {0};
    double lanes[LOSS_LANES] = {0};
    for (int64_t row = top; row < min_i64(top + LOSS_GROUP_ROWS, goal.rows); row++)
        lanes[row % LOSS_LANES] += evaluate_row(&goal, kind, row, &range);
    for (int half = LOSS_LANES / 2; half; half /= 2)
        for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
    goal.losses[group] = lanes[0];
    return range;
}

// The commonest objectives get loops of their own.
static __attribute__((flatten)) gradient_range evaluate_any(const objective *goal, int64_t group) {
    switch (goal->rule.kind) {
    case OBJECTIVE_SQUARED_ERROR:
        return evaluate_group(*goal, OBJECTIVE_SQUARED_ERROR, group);
    case OBJECTIVE_LOGISTIC:
        return evaluate_group(*goal, OBJECTIVE_LOGISTIC, group);
    default:
        return evaluate_group(*goal, goal->rule.kind, group);
    }
}

static void evaluate(device *dev, const objective *goal) {
#pragma omp parallel num_threads(dev->threads)
    {
        gradient_survey part = {0};
#pragma omp for nowait
        for (int64_t group = 0; group < divide_up(goal->rows, LOSS_GROUP_ROWS); group++)
            range_merge(&part.range, evaluate_any(goal, group));
        add_survey(goal, part);
    }
}

static void import(device *dev, const objective *goal, caller_gradients own) {
#pragma omp parallel num_threads(dev->threads)
    {
        gradient_survey part = {0};
#pragma omp for nowait
        for (int64_t row = 0; row < goal->rows; row++) import_row(goal, own, row, &part);
        add_survey(goal, part);
    }
}

static void rank(device *dev, const ranking *work, const objective *goal, rank_step step) {
#pragma omp parallel for num_threads(dev->threads) schedule(static, 1024)
    for (int64_t slot = 0; slot < goal->rows; slot++) take_rank_step(work, goal, step, slot);
}

static void measure(device *dev, const objective *goal, uint32_t *sizes) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t row = 0; row < goal->rows; row++) sizes[row] = size_of_row(goal, row);
}

static void survey(device *dev, const objective *goal, const row_sample *sample) {
#pragma omp parallel num_threads(dev->threads)
    {
        gradient_survey part = {0};
#pragma omp for nowait
        for (int64_t row = 0; row < goal->rows; row++) survey_row(goal, sample, row, &part);
        add_survey(goal, part);
    }
}

// Each copy of the table takes a stretch of the rows.
static void fill_copy(const quantile_search search, int64_t copy) {
    uint64_t *cells = search.table + copy * table_cells(&search);
    const int64_t end = search.rows * (copy + 1) / search.copies;
    for (int64_t row = search.rows * copy / search.copies; row < end; row++) {
        const int64_t cell = cell_of_row(&search, row);
        if (cell != NO_CELL) cells[cell] += weight_in_search(&search, row);
    }
}

static void settle_digit(device *dev, const quantile_search *search) {
#pragma omp parallel num_threads(dev->threads)
    {
#pragma omp for
        for (int64_t copy = 0; copy < search->copies; copy++) fill_copy(*search, copy);
#pragma omp for
        for (int64_t cell = 0; cell < table_cells(search); cell++) fold_cell(search, cell);
#pragma omp for nowait
        for (int64_t group = 0; group < search->groups; group++) narrow_group(search, group);
    }
}

static void find_next(device *dev, const quantile_search *search) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t row = 0; row < search->rows; row++) {
        if (!may_be_next(search, row)) continue;
        uint32_t *next = &quantile_of_row(search, row)->next;
        uint32_t seen = __atomic_load_n(next, __ATOMIC_RELAXED);
        while (search->keys[row] < seen &&
               !__atomic_compare_exchange_n(next, &seen, search->keys[row], true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED)) {
        }
    }
}

static void place(const renewal *work, const growth *trees) {
#pragma omp parallel for num_threads(work->dev->threads)
    for (int64_t row = 0; row < trees->rows; row++)
        work->leaves[row] = (int32_t)place_of(trees, 0, row);
}

static void residuals(const renewal *work, const objective *goal) {
#pragma omp parallel for num_threads(work->dev->threads)
    for (int64_t row = 0; row < goal->rows; row++) residual_row(work, goal, row);
}

static void renew(const renewal *work, const growth *trees, double rate, double limit) {
    for (int64_t node = 0; node < work->search.groups; node++)
        renew_leaf(trees, work->search.found, node, rate, limit);
}

const objective_ops objective_cpu = {fill,         evaluate,  import, rank,      measure, survey,
                                     settle_digit, find_next, place,  residuals, renew};
