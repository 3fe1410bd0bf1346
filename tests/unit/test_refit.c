// Refitting, against leaf values worked from the raw rows.
// Ranks: 2
#include "training.h"

static stave_model *refit_on(comm *ranks, const stave_model *model, const made_table *made,
                             const char *line) {
    stave_options options = options_from(line);
    open_table opened = open_made(ranks, made);
    stave_model *refitted;
    ASSERT_OK(stave_refit(model, opened.source, &options, &refitted));
    close_made(&opened);
    options_clear(&options);
    return refitted;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median of the residuals, or their sum over their count and an L2 of 2.
static double plain_value(double *residuals, int count, bool median) {
    qsort(residuals, (size_t)count, sizeof *residuals, ascending);
    if (median) return (residuals[(count - 1) / 2] + residuals[count / 2]) / 2;
    double sum = 0;
    for (int i = 0; i < count; i++) sum += residuals[i];
    return sum / (count + 2);
}

START_TEST(a_leaf_moves_towards_its_rows_mean_or_median_and_stays_if_it_has_none) {
    enum { ROWS = 40 };
    made_table first = make_problem(1, 500, 0), other = make_problem(2, ROWS, 0);
    stave_model *model =
        train_on(test_comm(), &first,
                 _i ? "objective=l1 eta=0.3 max-depth=4 rounds=3" : "eta=0.3 max-depth=4 rounds=3");
    stave_model *got =
        refit_on(test_comm(), model, &other, _i ? "refit-decay=0.25" : "refit-decay=0.25 l2=2");
    int32_t *leaves = predict_on(model, &other, STAVE_OUTPUT_LEAF);
    double added[ROWS] = {0};
    int unreached = 0;
    for (int64_t tree = 0; tree < 3; tree++) {
        const int64_t root = model->tree_start[tree];
        for (int64_t node = root; node < model->tree_start[tree + 1]; node++) {
            double residuals[ROWS], wanted = model->nodes[node].value;
            int count = 0;
            for (int64_t row = 0; row < ROWS; row++)
                if (root + leaves[row * 3 + tree] == node)
                    residuals[count++] = other.labels[row] - model->base_margin[0] - added[row];
            if (count) wanted = 0.25 * wanted + 0.75 * 0.3 * plain_value(residuals, count, _i);
            unreached += !count && model->nodes[node].column < 0;
            ck_assert_double_eq_tol(got->nodes[node].value, wanted, 1e-6);
            ck_assert(got->nodes[node].threshold == model->nodes[node].threshold);
        }
        for (int64_t row = 0; row < ROWS; row++)
            added[row] += got->nodes[root + leaves[row * 3 + tree]].value;
    }
    ck_assert_int_gt(unreached, 0);
    free(leaves);
    stave_model_free(got);
    stave_model_free(model);
    free_made(&first);
    free_made(&other);
}
END_TEST

START_TEST(the_training_rows_give_the_trained_leaves_again_with_the_cpus_bytes) {
    made_table made = make_problem(1, 1500, 3);
    ASSERT_OK(ALLOCATE(made.weights, made.rows));
    for (int64_t row = 0; row < made.rows; row++) made.weights[row] = (double)(row % 4);
    stave_model *model =
        train_on(test_comm(), &made, "objective=softmax max-depth=3 rounds=2 l1=1");
    stave_model *got = refit_on(test_comm(), model, &made, "refit-decay=0 l1=1");
    for (int64_t node = 0; node < model->tree_start[model->trees]; node++)
        ck_assert_double_eq_tol(got->nodes[node].value, model->nodes[node].value, 1e-5);
    stave_options options = options_from("device=cpu comm=auto threads=3");
    comm *cpu;
    ASSERT_OK(comm_open(&options, &cpu));
    assert_same_models(got, refit_on(cpu, model, &made, "refit-decay=0 l1=1"));
    comm_close(cpu);
    assert_same_models(refit_on(test_comm(), model, &made, "refit-decay=1"), model);
    free_made(&made);
}
END_TEST

// Whether any row's margin falls when its first feature is raised.
static bool falls_somewhere(const stave_model *model) {
    made_table made = make_problem(3, 400, 0);
    double *before = predict_on(model, &made, STAVE_OUTPUT_MARGIN);
    for (int64_t row = 0; row < made.rows; row++) made.values[row * made.columns] += 0.2F;
    double *after = predict_on(model, &made, STAVE_OUTPUT_MARGIN);
    bool falls = false;
    for (int64_t row = 0; row < made.rows; row++) falls |= after[row] < before[row];
    free(before);
    free(after);
    free_made(&made);
    return falls;
}

START_TEST(a_monotone_constraint_holds_if_it_is_given_again) {
    made_table first = make_problem(1, 500, 0), other = make_problem(2, 60, 0);
    stave_model *model = train_on(test_comm(), &first, "monotone=0:+1 max-depth=4 rounds=3");
    stave_model *loose = refit_on(test_comm(), model, &other, "refit-decay=0");
    stave_model *held = refit_on(test_comm(), model, &other, "refit-decay=0 monotone=0:+1");
    ck_assert(falls_somewhere(loose) && !falls_somewhere(held));
    assert_same_models(refit_on(test_comm(), model, &other, "refit-decay=1 monotone=0:+1"), model);
    stave_model_free(loose);
    stave_model_free(held);
    free_made(&first);
    free_made(&other);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(
        tests, a_leaf_moves_towards_its_rows_mean_or_median_and_stays_if_it_has_none, 0, 2);
    tcase_add_test(tests, the_training_rows_give_the_trained_leaves_again_with_the_cpus_bytes);
    tcase_add_test(tests, a_monotone_constraint_holds_if_it_is_given_again);
}
