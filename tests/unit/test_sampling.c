// Which rows bagging and GOSS keep, and with what weights.
#include "gradient_rig.h"

enum { ROWS = 20000 };

// Every fifth row has no weight. A row's gradient is minus its label.
static gradient_rig draw_rig(int levels) {
    gradient_rig rig = make_rig(OBJECTIVE_SQUARED_ERROR, ROWS);
    for (int64_t row = 0; row < ROWS; row++) {
        const int64_t size = levels ? row % levels + 1 : row * 7919 % ROWS + 1;
        rig.labels.values[row] = (double)(row % 2 ? size : -size);
        rig.weights[row] = (float)(row % 5 > 0);
    }
    return rig;
}

// Counts the rows whose gradients are the objective's times this factor.
static int64_t rows_with_factor(const gradient_rig *rig, double factor, double least_size) {
    int64_t count = 0;
    for (int64_t row = 0; row < ROWS; row++) {
        const double label = rig->labels.values[row];
        count += rig->weights[row] > 0 && fabs(label) >= least_size &&
                 rig->gradients[row].h == factor && rig->gradients[row].g == -factor * label;
    }
    return count;
}

// Within four standard deviations of a count of rare events.
static void assert_about(int64_t count, double expected) {
    ck_assert_double_eq_tol((double)count, expected, 4 * sqrt(expected));
}

START_TEST(bagging_keeps_its_share_and_draws_again_when_due) {
    gradient_rig rig = draw_rig(0);
    rig.options.subsample = 0.25;
    rig.options.subsample_every = 3;
    run_rig_on_both(&rig, 3);
    const int64_t kept = rows_with_factor(&rig, 1, 0);
    assert_about(kept, 4000);
    ck_assert_int_eq(kept + rows_with_factor(&rig, 0, 0), 16000);
    ck_assert(gradients_latest(&rig.maker).some_idle);
    ck_assert_int_eq(gradients_latest(&rig.maker).range.nonzero, kept);
    gradient *first;
    ASSERT_OK(DUPLICATE(first, rig.gradients, ROWS));
    const int64_t rounds[] = {5, 6, 2, 3};
    for (int i = 0; i < 4; i++) {
        rig.options.seed = i == 3;
        run_rig(&rig, test_comm(), rounds[i]);
        int64_t shared = 0;
        for (int64_t row = 0; row < ROWS; row++)
            shared += first[row].h > 0 && rig.gradients[row].h > 0;
        if (i)
            assert_about(shared, 1000);
        else
            ck_assert_int_eq(shared, kept);
    }
    free(first);
    free_rig(&rig);
}
END_TEST

static int descending(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

START_TEST(goss_keeps_exactly_the_largest_and_boosts_a_draw_of_the_rest) {
    gradient_rig rig = draw_rig(0);
    rig.options.sampling = SAMPLING_GOSS;
    run_rig_on_both(&rig, 0);
    double sizes[ROWS];
    for (int64_t row = 0; row < ROWS; row++)
        sizes[row] = rig.weights[row] * fabs(rig.labels.values[row]);
    qsort(sizes, ROWS, sizeof *sizes, descending);
    ck_assert_int_eq(rows_with_factor(&rig, 1, 0), 3200);
    ck_assert_int_eq(rows_with_factor(&rig, 1, sizes[3199]), 3200);
    assert_about(rows_with_factor(&rig, 8, 0), 1600);
    ck_assert_int_eq(rows_with_factor(&rig, 8, 0) + rows_with_factor(&rig, 0, 0), 12800);
    free_rig(&rig);
}
END_TEST

START_TEST(goss_keeps_its_shares_where_gradients_tie) {
    const int levels = _i ? 7 : 1;
    gradient_rig rig = draw_rig(levels);
    rig.options.sampling = SAMPLING_GOSS;
    run_rig_on_both(&rig, 0);
    assert_about(rows_with_factor(&rig, 1, 0), 3200);
    ck_assert_int_eq(rows_with_factor(&rig, 1, levels - 1), rows_with_factor(&rig, 1, 0));
    assert_about(rows_with_factor(&rig, 8, 0), 1600);
    free_rig(&rig);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, bagging_keeps_its_share_and_draws_again_when_due);
    tcase_add_test(tests, goss_keeps_exactly_the_largest_and_boosts_a_draw_of_the_rest);
    tcase_add_loop_test(tests, goss_keeps_its_shares_where_gradients_tie, 0, 2);
}
