// Stepping the booster: the same model however it is computed, broken off or given its gradients.
// Ranks: 2
#include "lessons.h"
#include "row_losses.h"

enum { SAMPLINGS = 3, LESSONS = OBJECTIVE_CUSTOM * SAMPLINGS };

// Each objective with all rows, with bagging and with GOSS.
static stave_options sampled_options(int lesson) {
    stave_options options = lesson_options(lesson / SAMPLINGS);
    if (lesson % SAMPLINGS == 1) {
        options.subsample = 0.6;
        options.subsample_every = 3;
    }
    if (lesson % SAMPLINGS == 2) options.sampling = SAMPLING_GOSS;
    return options;
}

static void take_rounds(booster *work, int rounds) {
    for (int round = 0; round < rounds; round++) ASSERT_OK(booster_round(work, NULL, NULL, NULL));
}

static forest *finish(booster *work) {
    ASSERT_OK(booster_complete(work));
    forest *model = work->model;
    work->model = NULL;
    booster_close(work);
    return model;
}

// Two rounds; a new booster on that model and those margins; one; the options again; and one.
static forest *learn_in_pieces(const made_table *made, const stave_options *options) {
    shard *data = lesson_shard(test_comm(), made, options);
    booster first, second;
    ASSERT_OK(booster_open(&first, data, options, NULL));
    take_rounds(&first, 2);
    ASSERT_OK(booster_complete(&first));
    booster_start start = {.margins = first.train.margins};
    ASSERT_OK(forest_copy(first.model, &start.model));
    ASSERT_OK(booster_open(&second, data, options, &start));
    booster_close(&first);
    take_rounds(&second, 1);
    ASSERT_OK(booster_retune(&second, options));
    take_rounds(&second, 1);
    forest *model = finish(&second);
    shard_free(data);
    return model;
}

// Ranks that share a card are slow, so they try one lesson in eight.
static bool skipped(int lesson) {
    return test_device_kind() == DEVICE_CUDA && comm_size(test_comm()) > 1 && lesson % 8 != 2;
}

START_TEST(training_in_pieces_gives_the_model_of_one_run_on_the_cpu) {
    if (skipped(_i)) return;
    const stave_options options = sampled_options(_i);
    made_table made = draw_lesson(options.objective);
    comm *plain = open_plain_comm();
    const uint32_t expected = checksum_of(learn(plain, &made, &options));
    comm_close(plain);
    ck_assert_uint_eq(checksum_of(learn_in_pieces(&made, &options)), expected);
    free_made(&made);
}
END_TEST

START_TEST(rows_of_weight_zero_change_nothing) {
    if (skipped(_i)) return;
    const stave_options options = sampled_options(_i);
    made_table made = draw_lesson(options.objective);
    const uint32_t expected = checksum_of(learn(test_comm(), &made, &options));
    for (int64_t row = 0; row < made.rows; row += 7) {
        made.labels[row] = row % 2 ? -2.5 : 1e300;
        for (int64_t c = 0; c < made.columns; c++)
            made.values[row * made.columns + c] = row % 3 ? (float)uniform(20 + c, row) : NAN;
    }
    ck_assert_uint_eq(checksum_of(learn(test_comm(), &made, &options)), expected);
    free_made(&made);
}
END_TEST

static stave_status count_outputs(void *context, booster *work, int64_t first_output, int count) {
    int64_t *seen = context;
    ck_assert_int_eq(first_output, *seen % work->model->outputs);
    *seen += count;
    return STAVE_OK;
}

START_TEST(the_caller_hears_of_every_tree_and_may_change_options) {
    stave_options options = lesson_options(OBJECTIVE_SOFTMAX);
    options.histogram_memory = _i ? 0.1 : 0; // so that trees grow one by one
    made_table made = draw_lesson(OBJECTIVE_SOFTMAX);
    shard *data = shard_of(test_comm(), &made, &options);
    booster work;
    int64_t seen = 0;
    ASSERT_OK(booster_open(&work, data, &options, NULL));
    const double before = booster_loss(&work);
    ASSERT_OK(booster_round(&work, NULL, count_outputs, &seen));
    options.objective = OBJECTIVE_ONE_AGAINST_ALL;
    ASSERT_FAILS(booster_retune(&work, &options), STAVE_ERROR_USAGE, "--objective must be");
    options.objective = OBJECTIVE_SOFTMAX;
    options.max_depth = 1;
    ASSERT_OK(booster_retune(&work, &options));
    ASSERT_OK(booster_round(&work, NULL, count_outputs, &seen));
    ck_assert_int_eq(seen, 6);
    ck_assert_double_lt(booster_loss(&work), before);
    ck_assert_int_gt(work.model->tree_start[1], 3);
    ck_assert_int_eq(work.model->tree_start[6] - work.model->tree_start[3], 9);
    booster_close(&work);
    shard_free(data);
    free_made(&made);
}
END_TEST

// One against all's gradients, in the form that `own` asks for, at the booster's margins.
static void fill_gradients(const booster *work, const made_table *made, caller_gradients own) {
    double margins[3 * LESSON_ROWS];
    device_copy(test_device(), margins, work->train.margins, sizeof margins);
    ASSERT_OK(device_wait(test_device()));
    for (int64_t k = 0; k < 3; k++)
        for (int64_t row = 0; row < LESSON_ROWS; row++) {
            loss_terms terms =
                row_terms((loss_rule){OBJECTIVE_LOGISTIC, .parameter = 0},
                          margins[k * LESSON_ROWS + row], made->labels[row] == (double)k);
            if (made->weights[row] == 0) terms.g = NAN;
            const int64_t at = own.by_output ? k * LESSON_ROWS + row : row * 3 + k;
            if (own.doubles) {
                ((double *)own.g)[at] = terms.g;
                ((double *)own.h)[at] = terms.h;
            } else {
                ((float *)own.g)[at] = (float)terms.g;
                ((float *)own.h)[at] = (float)terms.h;
            }
        }
}

START_TEST(a_callers_gradients_give_the_trees_of_the_same_objective) {
    stave_options options = sampled_options(OBJECTIVE_ONE_AGAINST_ALL * SAMPLINGS + _i);
    options.base_score = 0.5;
    made_table made = draw_lesson(OBJECTIVE_ONE_AGAINST_ALL);
    for (int64_t row = 0; row < made.rows; row++) // so that floats are weighted exactly
        if (made.weights[row] == 3) made.weights[row] = 4;
    forest *expected = learn(test_comm(), &made, &options);
    options.objective = OBJECTIVE_CUSTOM;
    options.base_score = OPTION_AUTO;
    shard *data = shard_of(test_comm(), &made, &options);
    booster work;
    ASSERT_OK(booster_open(&work, data, &options, &(booster_start){.outputs = 3}));
    ASSERT_FAILS(booster_round(&work, NULL, NULL, NULL), STAVE_ERROR_USAGE, "caller's gradients");
    double g[3 * LESSON_ROWS], h[3 * LESSON_ROWS], *on_device;
    ASSERT_OK(DEVICE_ALLOCATE(test_device(), g, on_device, (int64_t)3 * LESSON_ROWS));
    for (int round = 0; round < 4; round++) {
        caller_gradients own = {g, h, round % 2, round / 2};
        fill_gradients(&work, &made, own);
        device_copy(test_device(), on_device, g, sizeof g);
        if (round % 3) own.g = on_device;
        ASSERT_OK(booster_round(&work, &own, NULL, NULL));
    }
    forest *model = finish(&work);
    model->objective = expected->objective;
    model->class_count = 3;
    ASSERT_OK(host_copy_texts(&model->classes, expected->classes, 3));
    ck_assert_uint_eq(checksum_of(model), checksum_of(expected));
    device_release(test_device(), g);
    shard_free(data);
    free_made(&made);
}
END_TEST

START_TEST(bad_gradients_are_refused_and_training_goes_on) {
    const stave_options options = lesson_options(OBJECTIVE_LOGISTIC);
    made_table made = draw_lesson(OBJECTIVE_LOGISTIC);
    shard *data = shard_of(test_comm(), &made, &options);
    booster work;
    ASSERT_OK(booster_open(&work, data, &options, NULL));
    float g[LESSON_ROWS] = {0}, h[LESSON_ROWS] = {0};
    const caller_gradients own = {.g = g, .h = h};
    g[1200] = INFINITY;
    ASSERT_FAILS(booster_round(&work, &own, NULL, NULL), STAVE_ERROR_INPUT, "row 1201:");
    h[33] = -1;
    ASSERT_FAILS(booster_round(&work, &own, NULL, NULL), STAVE_ERROR_INPUT, "row 34:");
    g[1200] = h[33] = (float)comm_rank(test_comm());
    if (comm_size(test_comm()) > 1)
        ASSERT_FAILS(booster_round(&work, &own, NULL, NULL), STAVE_ERROR_INPUT, "different");
    take_rounds(&work, 4);
    ck_assert_uint_eq(checksum_of(finish(&work)), checksum_of(learn(test_comm(), &made, &options)));
    shard_free(data);
    free_made(&made);
}
END_TEST

// The logistic loss plans for few bits, which a caller's outlier would take from all other rows.
START_TEST(an_outlier_in_a_callers_gradients_erases_no_others) {
    stave_options options = lesson_options(OBJECTIVE_LOGISTIC);
    options.max_depth = 2;
    made_table made = draw_lesson(OBJECTIVE_LOGISTIC);
    float g[LESSON_ROWS], h[LESSON_ROWS];
    for (int64_t row = 0; row < made.rows; row++) {
        made.values[row * made.columns] = (float)(row == 1);
        g[row] = row == 1 ? 1e11F : made.values[row * made.columns + 2] > 0.5F ? 1 : -1;
        h[row] = 1;
    }
    shard *data = shard_of(test_comm(), &made, &options);
    booster work;
    ASSERT_OK(booster_open(&work, data, &options, NULL));
    ASSERT_OK(booster_round(&work, &(caller_gradients){.g = g, .h = h}, NULL, NULL));
    forest *model = finish(&work);
    ck_assert_int_eq(model->nodes[1].column, 2);
    ck_assert_double_eq_tol(model->nodes[1].threshold, 0.5, 0.005);
    forest_free(model);
    shard_free(data);
    free_made(&made);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, training_in_pieces_gives_the_model_of_one_run_on_the_cpu, 0,
                        LESSONS);
    tcase_add_loop_test(tests, rows_of_weight_zero_change_nothing, 0, LESSONS);
    tcase_add_loop_test(tests, the_caller_hears_of_every_tree_and_may_change_options, 0, 2);
    tcase_add_loop_test(tests, a_callers_gradients_give_the_trees_of_the_same_objective, 0,
                        SAMPLINGS);
    tcase_add_test(tests, bad_gradients_are_refused_and_training_goes_on);
    tcase_add_test(tests, an_outlier_in_a_callers_gradients_erases_no_others);
}
