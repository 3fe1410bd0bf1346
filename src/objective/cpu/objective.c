// Gradients, sampling and renewal on the CPU.
#include "base/parallel.h"
#include "objective/objective_ops.h"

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

// A loop that adds to the survey takes a lock for each range, so it has only two ranges a thread.
static int64_t survey_grain(const device *dev, int64_t count, int64_t least) {
    return max_i64(least, divide_up(count, 2 * (int64_t)dev->threads));
}

static void add_survey(const objective *goal, gradient_survey part) {
    parallel_lock();
    survey_merge(goal->survey, part);
    parallel_unlock();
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

static void evaluate_groups(void *context, loop_range range) {
    const objective *goal = context;
    gradient_survey part = {0};
    for (int64_t group = range.begin; group < range.end; group++)
        range_merge(&part.range, evaluate_any(goal, group));
    add_survey(goal, part);
}

static void evaluate(device *dev, const objective *goal) {
    const int64_t groups = divide_up(goal->rows, LOSS_GROUP_ROWS);
    parallel_for(dev->threads, groups, survey_grain(dev, groups, 1), evaluate_groups, (void *)goal);
}

typedef struct {
    const objective *goal;
    caller_gradients own;
} import_loop;

static void import_rows(void *context, loop_range range) {
    const import_loop loop = *(import_loop *)context;
    gradient_survey part = {0};
    for (int64_t row = range.begin; row < range.end; row++)
        import_row(loop.goal, loop.own, row, &part);
    add_survey(loop.goal, part);
}

static void import(device *dev, const objective *goal, caller_gradients own) {
    parallel_for(dev->threads, goal->rows, survey_grain(dev, goal->rows, GRAIN_ROWS), import_rows,
                 &(import_loop){goal, own});
}

typedef struct {
    const ranking *work;
    const objective *goal;
    rank_step step;
} rank_loop;

static void rank_slots(void *context, loop_range range) {
    const rank_loop loop = *(rank_loop *)context;
    for (int64_t slot = range.begin; slot < range.end; slot++)
        take_rank_step(loop.work, loop.goal, loop.step, slot);
}

static void rank(device *dev, const ranking *work, const objective *goal, rank_step step) {
    parallel_for(dev->threads, goal->rows, GRAIN_ROWS, rank_slots, &(rank_loop){work, goal, step});
}

typedef struct {
    const objective *goal;
    uint32_t *sizes;
} measure_loop;

static void measure_rows(void *context, loop_range range) {
    const measure_loop loop = *(measure_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++)
        loop.sizes[row] = size_of_row(loop.goal, row);
}

static void measure(device *dev, const objective *goal, uint32_t *sizes) {
    parallel_for(dev->threads, goal->rows, GRAIN_ROWS, measure_rows, &(measure_loop){goal, sizes});
}

typedef struct {
    const objective *goal;
    const row_sample *sample;
} survey_loop;

static void survey_rows(void *context, loop_range range) {
    const survey_loop loop = *(survey_loop *)context;
    gradient_survey part = {0};
    for (int64_t row = range.begin; row < range.end; row++)
        survey_row(loop.goal, loop.sample, row, &part);
    add_survey(loop.goal, part);
}

static void survey(device *dev, const objective *goal, const row_sample *sample) {
    parallel_for(dev->threads, goal->rows, survey_grain(dev, goal->rows, GRAIN_ROWS), survey_rows,
                 &(survey_loop){goal, sample});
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

static void fill_copies(void *search, loop_range range) {
    for (int64_t copy = range.begin; copy < range.end; copy++)
        fill_copy(*(const quantile_search *)search, copy);
}

static void fold_cells(void *search, loop_range range) {
    for (int64_t cell = range.begin; cell < range.end; cell++) fold_cell(search, cell);
}

static void narrow_groups(void *search, loop_range range) {
    for (int64_t group = range.begin; group < range.end; group++) narrow_group(search, group);
}

static void settle_digit(device *dev, const quantile_search *search) {
    parallel_for(dev->threads, search->copies, 1, fill_copies, (void *)search);
    parallel_for(dev->threads, table_cells(search), grain_for(search->copies), fold_cells,
                 (void *)search);
    parallel_for(dev->threads, search->groups, 1, narrow_groups, (void *)search);
}

static void find_next_in_rows(void *context, loop_range range) {
    const quantile_search *search = context;
    for (int64_t row = range.begin; row < range.end; row++) {
        if (!may_be_next(search, row)) continue;
        uint32_t *next = &quantile_of_row(search, row)->next;
        uint32_t seen = __atomic_load_n(next, __ATOMIC_RELAXED);
        while (search->keys[row] < seen &&
               !__atomic_compare_exchange_n(next, &seen, search->keys[row], true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED)) {
        }
    }
}

static void find_next(device *dev, const quantile_search *search) {
    parallel_for(dev->threads, search->rows, GRAIN_CELLS, find_next_in_rows, (void *)search);
}

typedef struct {
    const row_state *rows;
    int32_t *leaves;
} place_loop;

static void place_rows(void *context, loop_range range) {
    const place_loop loop = *(place_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++)
        loop.leaves[row] = (int32_t)row_node(loop.rows, 0, row);
}

static void place(const renewal *work, const row_state *rows) {
    parallel_for(work->dev->threads, rows->count, GRAIN_CELLS, place_rows,
                 &(place_loop){rows, work->leaves});
}

typedef struct {
    const renewal *work;
    const objective *goal;
} residual_loop;

static void residual_rows(void *context, loop_range range) {
    const residual_loop loop = *(residual_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++) residual_row(loop.work, loop.goal, row);
}

static void residuals(const renewal *work, const objective *goal) {
    parallel_for(work->dev->threads, goal->rows, GRAIN_CELLS, residual_rows,
                 &(residual_loop){work, goal});
}

static void renew(const renewal *work, const node_table *nodes, double rate, double limit) {
    for (int64_t node = 0; node < work->search.groups; node++)
        renew_leaf(nodes, work->search.found, node, rate, limit);
}

const objective_ops objective_cpu = {fill,         evaluate,  import, rank,      measure, survey,
                                     settle_digit, find_next, place,  residuals, renew};
