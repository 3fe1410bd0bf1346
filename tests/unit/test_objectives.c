// What each objective makes of labels, weights and its options, and of extreme values.
#include "lessons.h"
#include "row_losses.h"

static double constant_loss(const made_table *made, const stave_options *options,
                            const double *margins, int64_t outputs) {
    const loss_rule rule = loss_rule_for(options->objective, options);
    double loss = 0;
    for (int64_t row = 0; row < made->rows; row++)
        loss += made->weights[row] * row_loss(rule, margins, outputs, (float)made->labels[row]);
    return loss;
}

START_TEST(the_base_margin_is_the_best_constant) {
    stave_options options = lesson_options(_i);
    options.rounds = 0;
    made_table made = draw_lesson(_i);
    forest *model = learn(test_comm(), &made, &options);
    double *margins = model->base_margin;
    const double best = constant_loss(&made, &options, margins, model->outputs);
    for (int64_t i = 0; i < 2 * model->outputs; i++) {
        const double step = i % 2 ? 1e-4 : -1e-4;
        margins[i / 2] += step;
        ck_assert_double_ge(constant_loss(&made, &options, margins, model->outputs),
                            best * (1 - 1e-13));
        margins[i / 2] -= step;
    }
    forest_free(model);
    free_made(&made);
}
END_TEST

START_TEST(a_base_score_is_a_prediction_and_passes_through_the_link) {
    const objective_kind kinds[] = {OBJECTIVE_HUBER, OBJECTIVE_LOGISTIC, OBJECTIVE_GAMMA,
                                    OBJECTIVE_ONE_AGAINST_ALL};
    stave_options options = lesson_options(kinds[_i]);
    options.base_score = 0.2;
    made_table made = draw_lesson(kinds[_i]);
    forest *model = learn(test_comm(), &made, &options);
    apply_link(link_of(kinds[_i]), model->base_margin, model->outputs);
    ck_assert_double_eq_tol(model->base_margin[model->outputs - 1], 0.2, 1e-14);
    forest_free(model);
    free_made(&made);
}
END_TEST

START_TEST(starting_margins_take_the_place_of_the_base_margin) {
    stave_options options = lesson_options(OBJECTIVE_POISSON);
    made_table made = draw_lesson(OBJECTIVE_POISSON);
    forest *expected = learn(test_comm(), &made, &options), *model;
    shard *data = shard_of(test_comm(), &made, &options);
    ASSERT_OK(ALLOCATE(data->meta.margins, 2 * made.rows));
    for (int64_t row = 0; row < made.rows; row++)
        data->meta.margins[row] = expected->base_margin[0];
    data->meta.margin_outputs = 1;
    ASSERT_OK(stave_train(data, &options, NULL, NULL, &model));
    expected->base_margin[0] = 0;
    expected->trained_with_margins = true;
    ck_assert_uint_eq(checksum_of(model), checksum_of(expected));
    options.base_score = 2;
    ASSERT_FAILS(stave_train(data, &options, NULL, NULL, &model), STAVE_ERROR_USAGE,
                 "has starting margins");
    data->meta.margin_outputs = 2;
    ASSERT_FAILS(stave_train(data, &options, NULL, NULL, &model), STAVE_ERROR_INPUT,
                 "2 starting margins a row");
    shard_free(data);
    free_made(&made);
}
END_TEST

typedef struct {
    objective_kind kind;
    const char *list;
    double positive, factors[3];
} weighting;

static const weighting WEIGHTINGS[] = {
    {OBJECTIVE_LOGISTIC, NULL, 4, {1, 4}},
    {OBJECTIVE_LOGISTIC, "0:0.5,1:2", 3, {0.5, 6}},
    {OBJECTIVE_SOFTMAX, " 2.0 : 8, 0:0.25", 1, {0.25, 1, 8}},
    {OBJECTIVE_ONE_AGAINST_ALL, "1:5", 1, {1, 5, 1}},
};

START_TEST(class_weights_are_factors_on_row_weights) {
    const weighting *test = &WEIGHTINGS[_i];
    stave_options options = lesson_options(test->kind);
    made_table made = draw_lesson(test->kind);
    for (int64_t i = 0; i < made.rows * made.columns; i++) // row weights would move the cuts
        made.values[i] = floorf(made.values[i] * 20);
    options.class_weights = (char *)test->list;
    options.positive_weight = test->positive;
    const uint32_t got = checksum_of(learn(test_comm(), &made, &options));
    for (int64_t row = 0; row < made.rows; row++)
        made.weights[row] *= test->factors[(int)made.labels[row]];
    options = lesson_options(test->kind);
    ck_assert_uint_eq(got, checksum_of(learn(test_comm(), &made, &options)));
    free_made(&made);
}
END_TEST

START_TEST(balanced_classes_start_level) {
    stave_options options = lesson_options(OBJECTIVE_SOFTMAX);
    options.class_weights = "balanced";
    made_table made = draw_lesson(OBJECTIVE_SOFTMAX);
    forest *model = learn(test_comm(), &made, &options);
    for (int k = 0; k < 3; k++) ck_assert_double_eq_tol(model->base_margin[k], -log(3), 1e-12);
    forest_free(model);
    free_made(&made);
}
END_TEST

typedef struct {
    objective_kind kind;
    double label; // of row 12
    const char *option, *value, *message;
} refusal;

static const refusal REFUSALS[] = {
    {OBJECTIVE_POISSON, -1, .message = "row 12: the label is \"-1\""},
    {OBJECTIVE_TWEEDIE, -0.5, .message = "row 12: the label is \"-0.5\""},
    {OBJECTIVE_GAMMA, 0, .message = "row 12: the label is \"0\", but reg:gamma needs more than 0"},
    {OBJECTIVE_CROSS_ENTROPY, 1.5, .message = "row 12: the label is \"1.5\""},
    {OBJECTIVE_LAMBDARANK, 61, .message = "row 12: the label is \"61\""},
    {OBJECTIVE_XENDCG, 0.5, .message = "whole number from 0 to 60"},
    {OBJECTIVE_FAIR, 1e39, .message = "row 12: the label is beyond the range of float32"},
    {OBJECTIVE_LOGISTIC, 1, "base-score", "1", "--base-score is a probability"},
    {OBJECTIVE_POISSON, 1, "base-score", "0", "--base-score is a mean"},
    {OBJECTIVE_SOFTMAX, 1, "base-score", "0.5", "--base-score has no effect"},
    {OBJECTIVE_SOFTMAX, 1, "positive-weight", "2", "--positive-weight has no effect"},
    {OBJECTIVE_SOFTMAX, 1, "class-weights", "1:2,3:2", "\"3\", which is not a class"},
    {OBJECTIVE_SOFTMAX, 1, "class-weights", "1:2,1.0:2", "twice"},
    {OBJECTIVE_SOFTMAX, 1, "class-weights", "1:0", "above 0"},
    {OBJECTIVE_SOFTMAX, 1, "class-weights", "1,2,3", "a list such as"},
    {OBJECTIVE_HUBER, 1, "class-weights", "balanced", "unless --objective has classes"},
    {OBJECTIVE_HUBER, 1, "goss-top", "0.9", "add up to less than 1"},
};

START_TEST(bad_labels_and_options_are_refused_by_name) {
    const refusal *test = &REFUSALS[_i];
    stave_options options = lesson_options(test->kind);
    options.sampling = SAMPLING_GOSS;
    if (test->option) ASSERT_OK(options_set(&options, test->option, test->value));
    made_table made = draw_lesson(test->kind);
    made.labels[11] = test->label;
    if (!test->option) made.labels[1000] = test->label;
    forest *model;
    ASSERT_FAILS(try_lesson(test_comm(), &made, &options, &model),
                 test->option ? STAVE_ERROR_USAGE : STAVE_ERROR_INPUT, test->message);
    options_clear(&options);
    free_made(&made);
}
END_TEST

START_TEST(other_rows_labels_become_the_models_classes) {
    char *classes[] = {"1", "10", "2", "a:b"}, *words[] = {"10", "a:b", "a:b."};
    const forest model = {OBJECTIVE_SOFTMAX, .outputs = 4, .classes = classes, .class_count = 4};
    const table_labels labels = {.values = (double[]){2, 1, 0}};
    float weights[] = {1, 1, 0}, targets[3];
    labelled_rows rows = {test_comm(), "valid.csv", 3, labels, .weights = weights};
    ASSERT_OK(targets_fill(&rows, &model, targets));
    ck_assert(targets[0] == 2 && targets[1] == 0);
    rows.labels = (table_labels){(double[]){1, 0, 2}, .words = words, .word_count = 3};
    ASSERT_OK(targets_fill(&rows, &model, targets));
    ck_assert(targets[0] == 3 && targets[1] == 1);
    weights[2] = 1;
    ASSERT_FAILS(targets_fill(&rows, &model, targets), STAVE_ERROR_INPUT,
                 "valid.csv, row 3: the label \"a:b.\" is not one of the model's classes");
}
END_TEST

START_TEST(a_word_in_a_row_of_weight_zero_leaves_the_others_numbers) {
    char *words[] = {"10", "2.5", "unknown"};
    const forest model = {OBJECTIVE_SQUARED_ERROR, .outputs = 1};
    const table_labels labels = {(double[]){1, 2, 0}, .words = words, .word_count = 3};
    float weights[] = {1, 0, 1}, targets[3];
    const labelled_rows rows = {test_comm(), "train.csv", 3, labels, .weights = weights};
    ASSERT_OK(targets_fill(&rows, &model, targets));
    ck_assert(targets[0] == 2.5 && targets[2] == 10);
    weights[1] = 1;
    ASSERT_FAILS(targets_fill(&rows, &model, targets), STAVE_ERROR_INPUT, "needs numbers");
}
END_TEST

START_TEST(a_renewed_leaf_is_the_limited_median_times_the_learning_rate) {
    stave_options options = lesson_options(OBJECTIVE_ABSOLUTE_ERROR);
    options.rounds = 1;
    options.learning_rate = 0.5;
    options.max_leaf_step = _i ? 10 : 0;
    options.base_score = 10;
    const double labels[] = {1, 20, 2, 30, 4, 50, 9, 1000};
    made_table made = make_table(8, 1);
    for (int row = 0; row < 8; row++) {
        made.values[row] = (float)(row % 2);
        made.labels[row] = labels[row];
    }
    forest *model = learn(test_comm(), &made, &options);
    ck_assert_int_eq(model->tree_start[1], 3);
    ck_assert_float_eq(model->nodes[1].value, -3.5F);
    ck_assert_float_eq(model->nodes[2].value, _i ? 5 : 15);
    forest_free(model);
    free_made(&made);
}
END_TEST

// After one whole step, three quarters of each leaf's weight has its label at or below the margin.
START_TEST(renewal_puts_each_leaf_at_its_quantile_under_either_growth) {
    stave_options options = lesson_options(OBJECTIVE_QUANTILE);
    options.grow = _i;
    options.max_depth = 6;
    options.max_leaves = 12;
    options.learning_rate = 1;
    made_table made = draw_lesson(OBJECTIVE_QUANTILE);
    shard *data = shard_of(test_comm(), &made, &options);
    booster work;
    ASSERT_OK(booster_open(&work, data, &options, NULL));
    ASSERT_OK(booster_round(&work, NULL, NULL, NULL));
    ck_assert_int_eq(work.model->tree_start[1], 23);
    double margins[LESSON_ROWS];
    device_copy(test_device(), margins, work.train.margins, sizeof margins);
    ASSERT_OK(device_wait(test_device()));
    for (int64_t probe = 0; probe < made.rows; probe += 10) {
        double total = 0, below = 0, through = 0;
        for (int64_t row = 0; row < made.rows; row++) {
            const double weight = margins[row] == margins[probe] ? made.weights[row] : 0;
            total += weight;
            below += weight * (made.labels[row] < margins[row] - 1e-6);
            through += weight * (made.labels[row] < margins[row] + 1e-6);
        }
        ck_assert(below <= 0.75 * total && 0.75 * total <= through);
    }
    booster_close(&work);
    shard_free(data);
    free_made(&made);
}
END_TEST

static int keep_loss(void *context, const stave_progress *progress) {
    *(double *)context = progress->value;
    return 0;
}

START_TEST(separable_classes_without_penalties_keep_finite_leaves) {
    const objective_kind kinds[] = {OBJECTIVE_LOGISTIC, OBJECTIVE_SOFTMAX, OBJECTIVE_CROSS_ENTROPY,
                                    OBJECTIVE_ONE_AGAINST_ALL, OBJECTIVE_POISSON};
    stave_options options = lesson_options(kinds[_i / 2]);
    options.rounds = 500;
    options.learning_rate = 1;
    options.l2 = options.min_child_weight = 0;
    made_table made = make_table(40, 1);
    ASSERT_OK(ALLOCATE(made.weights, made.rows));
    for (int row = 0; row < made.rows; row++) {
        made.labels[row] = made.values[row] = (float)(row % 2);
        made.weights[row] = _i % 2 == 0 ? 1 : row % 3 ? 1e-12 : 1e12;
    }
    shard *data = shard_of(test_comm(), &made, &options);
    forest *model;
    double loss = NAN;
    ASSERT_OK(stave_train(data, &options, keep_loss, &loss, &model));
    ASSERT_OK(forest_check(model));
    ck_assert_double_lt(fabs(loss), 1e-12);
    ck_assert_double_gt(model->nodes[model->tree_start[model->trees] - 1].cover, 0);
    forest_free(model);
    shard_free(data);
    free_made(&made);
}
END_TEST

// The outlier has a column to itself. The other column gives the other labels.
START_TEST(one_huge_label_erases_no_other_rows) {
    const objective_kind kinds[] = {OBJECTIVE_SQUARED_ERROR, OBJECTIVE_POISSON, OBJECTIVE_GAMMA,
                                    OBJECTIVE_TWEEDIE};
    stave_options options = lesson_options(kinds[_i]);
    options.rounds = 150;
    options.learning_rate = 0.5;
    options.base_score = 2;
    options.l2 = 0;
    made_table made = make_table(5000, 2);
    for (int64_t row = 0; row < made.rows; row++) {
        made.values[2 * row] = (float)(row == 0);
        made.values[2 * row + 1] = (float)(row % 10);
        made.labels[row] = row ? (double)(row % 10 + 1) : 1e7;
    }
    shard *data = shard_of(test_comm(), &made, &options);
    booster work;
    ASSERT_OK(booster_open(&work, data, &options, NULL));
    while (booster_rounds(&work) < options.rounds)
        ASSERT_OK(booster_round(&work, NULL, NULL, NULL));
    double margins[11];
    device_copy(test_device(), margins, work.train.margins, sizeof margins);
    ASSERT_OK(device_wait(test_device()));
    for (int row = 1; row < 11; row++)
        ck_assert_double_eq_tol(link_value(link_of(kinds[_i]), margins[row]), made.labels[row],
                                1e-3);
    booster_close(&work);
    shard_free(data);
    free_made(&made);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_base_margin_is_the_best_constant, 0, OBJECTIVE_LAMBDARANK);
    tcase_add_loop_test(tests, a_base_score_is_a_prediction_and_passes_through_the_link, 0, 4);
    tcase_add_test(tests, starting_margins_take_the_place_of_the_base_margin);
    tcase_add_loop_test(tests, class_weights_are_factors_on_row_weights, 0,
                        sizeof WEIGHTINGS / sizeof *WEIGHTINGS);
    tcase_add_test(tests, balanced_classes_start_level);
    tcase_add_loop_test(tests, bad_labels_and_options_are_refused_by_name, 0,
                        sizeof REFUSALS / sizeof *REFUSALS);
    tcase_add_test(tests, other_rows_labels_become_the_models_classes);
    tcase_add_test(tests, a_word_in_a_row_of_weight_zero_leaves_the_others_numbers);
    tcase_add_loop_test(tests, a_renewed_leaf_is_the_limited_median_times_the_learning_rate, 0, 2);
    tcase_add_loop_test(tests, renewal_puts_each_leaf_at_its_quantile_under_either_growth, 0, 2);
    tcase_add_loop_test(tests, separable_classes_without_penalties_keep_finite_leaves, 0, 10);
    tcase_add_loop_test(tests, one_huge_label_erases_no_other_rows, 0, 4);
}
