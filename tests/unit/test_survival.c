// The survival objectives and metrics against their definitions, summed pair by pair, and each back
// end against the CPU's bytes.
#include "data/table/survival_names.h"
#include "gradient_rig.h"
#include "metric/evaluator.h"

#define ASSERT_CLOSE(got, wanted, tolerance)                                                       \
    ck_assert_double_eq_tol(got, wanted, (tolerance) * (1 + fabs((double)(wanted))))

typedef struct {
    int64_t rows;
    double times;          // how many different ones
    double spread, offset; // of the margins
    bool weighted;
} cohort;

// In the last two, the margins rise towards the early times, so each risk set has its own size.
static const cohort COHORTS[] = {{2, 1e6, 1, 0, false},      {33, 1, 4, 0, true},
                                 {1100, 12, 4, 0, true},     {1100, 1e6, 4, 5000, false},
                                 {300, 1e6, 3000, 0, false}, {300, 40, 200, -900, true}};
enum { COHORT_COUNT = sizeof COHORTS / sizeof *COHORTS };

// The labels are times, negated if censored. Margins tie often.
static gradient_rig make_cohort(objective_kind kind, cohort shape) {
    gradient_rig rig = make_rig(kind, shape.rows);
    for (int64_t row = 0; row < shape.rows; row++) {
        const double late = uniform(1, row), time = ceil(shape.times * late);
        const double risk = shape.spread > 100 ? 1 - late : floor(50 * uniform(2, row)) / 50;
        rig.labels.values[row] = row < 2 || uniform(3, row) < 0.6 ? time : -time;
        rig.margins[row] =
            shape.offset + shape.spread * risk + (shape.spread > 100 ? (double)(row % 3) : 0);
        if (shape.weighted && row) rig.weights[row] = row % 5 ? (float)(3 * uniform(4, row)) : 0;
    }
    return rig;
}

static double metric_on(comm *ranks, gradient_rig *rig, const char *name) {
    run_rig(rig, ranks, 0);
    ASSERT_OK(options_set(&rig->options, "metric", name));
    metric_list list;
    evaluator eval;
    ASSERT_OK(metrics_choose(&rig->options, &list));
    ASSERT_OK(options_unset(&rig->options, "metric"));
    ASSERT_OK(evaluator_open(&eval, &list, &rig->data, &rig->scored, rig->model->objective));
    for (int again = 0; again < 2; again++) evaluator_queue(&eval);
    ASSERT_OK(comm_wait(ranks));
    const double value = evaluator_value(&eval, 0);
    evaluator_close(&eval);
    close_rig(rig);
    return value;
}

static double metric_on_both(gradient_rig *rig, const char *name) {
    comm *plain = open_plain_comm();
    const double expected = metric_on(plain, rig, name);
    comm_close(plain);
    ck_assert_double_eq(metric_on(test_comm(), rig, name), expected);
    return expected;
}

// ---- Cox ----

// Adds one event's part to every row's gradient and hessian, and returns its loss.
static double add_event(const gradient_rig *rig, int64_t event, double *g, double *h) {
    const double *labels = rig->labels.values;
    double largest = -INFINITY, total = 0;
    for (int64_t row = 0; row < rig->rows; row++)
        if (rig->weights[row] > 0 && fabs(labels[row]) >= labels[event])
            largest = fmax(largest, rig->margins[row]);
    for (int stage = 0; stage < 2; stage++)
        for (int64_t row = 0; row < rig->rows; row++) {
            if (rig->weights[row] == 0 || fabs(labels[row]) < labels[event]) continue;
            const double risk = rig->weights[row] * exp(rig->margins[row] - largest);
            if (!stage) total += risk;
            if (!stage) continue;
            g[row] += rig->weights[event] * (risk / total - (row == event));
            h[row] += rig->weights[event] * risk / total * (1 - risk / total);
        }
    return rig->weights[event] * (log(total) + (largest - rig->margins[event]));
}

START_TEST(cox_has_breslows_loss_and_its_derivatives_however_far_margins_spread) {
    gradient_rig rig = make_cohort(OBJECTIVE_COX, COHORTS[_i]);
    double *g, loss = 0, events = 0;
    ASSERT_OK(ALLOCATE(g, 2 * rig.rows));
    for (int64_t row = 0; row < rig.rows; row++) {
        if (rig.labels.values[row] < 0 || rig.weights[row] == 0) continue;
        loss += add_event(&rig, row, g, g + rig.rows);
        events += rig.weights[row];
    }
    run_rig_on_both(&rig, 0);
    for (int64_t row = 0; row < rig.rows; row++) {
        ASSERT_CLOSE(rig.gradients[row].g, g[row], 1e-7);
        ASSERT_CLOSE(rig.gradients[row].h, g[rig.rows + row], 1e-7);
    }
    ASSERT_CLOSE(gradients_loss(&rig.maker), loss / events, 1e-11);
    close_rig(&rig);
    ASSERT_CLOSE(metric_on_both(&rig, "cox-nloglik"), loss / events, 1e-11);
    free(g);
    free_rig(&rig);
}
END_TEST

// With equal margins, the k-th of n events expects 1/n + ... + 1/(n - k + 1) events.
START_TEST(cox_sums_rows_enough_for_several_threads_and_four_levels) {
    gradient_rig rig = make_rig(OBJECTIVE_COX, 34000);
    for (int64_t row = 0; row < rig.rows; row++) rig.labels.values[row] = (double)row + 1;
    rig.labels.values[rig.rows - 1] *= -1;
    run_rig_on_both(&rig, 0);
    double expected = 0, worst = 0;
    for (int64_t row = 0; row < rig.rows - 1; row++) {
        expected += 1 / (double)(rig.rows - row);
        worst = fmax(worst, fabs(rig.gradients[row].g - (expected - 1)));
    }
    ck_assert_double_lt(worst, 1e-6);
    free_rig(&rig);
}
END_TEST

START_TEST(rows_of_weight_zero_change_no_bit_of_another_rows_gradient) {
    gradient_rig all = make_cohort(OBJECTIVE_COX, COHORTS[2]);
    gradient_rig kept = make_rig(OBJECTIVE_COX, all.rows);
    kept.rows = 0;
    for (int64_t row = 0; row < all.rows; row++) {
        if (all.weights[row] == 0) all.margins[row] = 1e6;
        if (all.weights[row] == 0) continue;
        kept.labels.values[kept.rows] = all.labels.values[row];
        kept.margins[kept.rows] = all.margins[row];
        kept.weights[kept.rows++] = all.weights[row];
    }
    run_rig(&all, test_comm(), 0);
    run_rig(&kept, test_comm(), 0);
    for (int64_t row = 0, at = 0; row < all.rows; row++) {
        const gradient wanted = all.weights[row] > 0 ? kept.gradients[at++] : (gradient){0, 0};
        ck_assert(all.gradients[row].g == wanted.g && all.gradients[row].h == wanted.h);
    }
    free_rig(&all);
    free_rig(&kept);
}
END_TEST

// ---- Concordance ----

START_TEST(concordance_is_the_share_of_pairs_in_the_right_order) {
    const bool cox = _i % 2;
    gradient_rig rig = make_cohort(cox ? OBJECTIVE_COX : OBJECTIVE_AFT, COHORTS[_i / 2]);
    const double *labels = rig.labels.values;
    double right = 0, all = 0;
    for (int64_t i = 0; i < rig.rows; i++)
        for (int64_t j = 0; labels[i] > 0 && j < rig.rows; j++) {
            if (fabs(labels[j]) <= labels[i] && labels[j] != -labels[i]) continue;
            const double weight = (double)rig.weights[i] * rig.weights[j];
            const double riskier = (rig.margins[i] - rig.margins[j]) * (cox ? 1 : -1);
            right += weight * (riskier > 0 ? 1 : riskier == 0 ? 0.5 : 0);
            all += weight;
        }
    ASSERT_CLOSE(metric_on_both(&rig, "concordance"), right / all, 1e-11);
    free_rig(&rig);
}
END_TEST

// ---- AFT ----

static const double BOUNDS[][2] = {{2, 2},   {0.25, 0.25}, {3, INFINITY}, {0, 3},
                                   {0.5, 4}, {2, 2.0625},  {0, INFINITY}};
enum { BOUND_COUNT = sizeof BOUNDS / sizeof *BOUNDS };

// The probability above z or, for a negative `side`, below it.
static long double tail(aft_distribution kind, long double z, int side) {
    if (kind == AFT_NORMAL) return erfcl(side * z / sqrtl(2)) / 2;
    if (kind == AFT_LOGISTIC) return 1 / (1 + expl(side * z));
    return side > 0 ? expl(-expl(z)) : -expm1l(-expl(z));
}

static long double textbook_aft(loss_rule rule, long double margin, const double bounds[2]) {
    const aft_distribution kind = rule.distribution;
    const long double from = (logl(bounds[0]) - margin) / rule.parameter,
                      to = (logl(bounds[1]) - margin) / rule.parameter;
    if (bounds[0] < bounds[1])
        return -logl(from > 0 ? tail(kind, from, 1) - tail(kind, to, 1)
                              : tail(kind, to, -1) - tail(kind, from, -1));
    const long double density = kind == AFT_NORMAL     ? expl(-from * from / 2) / sqrtl(2 * M_PIl)
                                : kind == AFT_LOGISTIC ? tail(kind, from, 1) * tail(kind, from, -1)
                                                       : expl(from) * tail(kind, from, 1);
    return -logl(density / (rule.parameter * bounds[0]));
}

START_TEST(aft_has_the_textbook_loss_and_its_derivatives_far_into_the_tails) {
    const loss_rule rule = {OBJECTIVE_AFT, 1.25, _i / BOUND_COUNT};
    const double *bounds = BOUNDS[_i % BOUND_COUNT], step = 1e-4;
    for (int i = rule.distribution == AFT_EXTREME ? -10 : -50; i < 50; i++) {
        const double margin = 0.47 * i;
        const loss_terms at = aft_terms(rule, margin, bounds[0], bounds[1]);
        const long double loss = textbook_aft(rule, margin, bounds),
                          before = textbook_aft(rule, (long double)margin - step, bounds),
                          after = textbook_aft(rule, (long double)margin + step, bounds);
        ASSERT_CLOSE(at.loss, loss, 1e-10);
        ASSERT_CLOSE(at.g, fmaxl(-15, fminl(15, (after - before) / (2 * step))), 1e-7);
        ASSERT_CLOSE(at.h, fminl(15, (after - 2 * loss + before) / (step * step)), 1e-6);
    }
    for (int side = -1; side <= 1; side += 2) {
        const loss_terms at = aft_terms(rule, side * 1e39, bounds[0], bounds[1]);
        ck_assert(isfinite(at.loss) && isfinite(at.h) && side * at.g >= -1e-9);
    }
}
END_TEST

START_TEST(aft_reads_bounds_and_its_metric_is_the_mean_loss) {
    static char *names[] = {LOWER_BOUND_NAME, UPPER_BOUND_NAME};
    gradient_rig rig = make_rig(OBJECTIVE_AFT, (int64_t)2 * BOUND_COUNT);
    rig.rows = BOUND_COUNT;
    rig.labels = (table_labels){rig.labels.values, .several = 2, .names = names};
    memcpy(rig.labels.values, BOUNDS, sizeof BOUNDS);
    rig.labels.values[5] = rig.labels.values[6] = NAN; // two of the open bounds
    rig.options.aft_distribution = _i;
    rig.options.aft_scale = 0.75;
    double total = 0, weight = 0;
    for (int64_t row = 0; row < rig.rows; row++) {
        rig.margins[row] = 0.25 * (double)row;
        weight += rig.weights[row] = (float)row + 1;
        total += rig.weights[row] * (double)textbook_aft((loss_rule){OBJECTIVE_AFT, 0.75, _i},
                                                         rig.margins[row], BOUNDS[row]);
    }
    run_rig_on_both(&rig, 0);
    ASSERT_CLOSE(gradients_loss(&rig.maker), total / weight, 1e-11);
    close_rig(&rig);
    ASSERT_CLOSE(metric_on_both(&rig, "aft-nloglik"), total / weight, 1e-11);
    ASSERT_CLOSE(metric_on_both(&rig, "interval-regression-accuracy"), (4 + 5 + 7) / weight, 1e-11);
    free_rig(&rig);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, cox_has_breslows_loss_and_its_derivatives_however_far_margins_spread,
                        0, COHORT_COUNT);
    tcase_add_test(tests, cox_sums_rows_enough_for_several_threads_and_four_levels);
    tcase_add_test(tests, rows_of_weight_zero_change_no_bit_of_another_rows_gradient);
    tcase_add_loop_test(tests, concordance_is_the_share_of_pairs_in_the_right_order, 0,
                        2 * COHORT_COUNT);
    tcase_add_loop_test(tests, aft_has_the_textbook_loss_and_its_derivatives_far_into_the_tails, 0,
                        3 * BOUND_COUNT);
    tcase_add_loop_test(tests, aft_reads_bounds_and_its_metric_is_the_mean_loss, 0, 3);
}
