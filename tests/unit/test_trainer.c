// The public trainer: stepping, continuing, validation, early stopping and a caller's gradients.
// Ranks: 3
#include "objective/table.h"
#include "training.h"

enum { ROWS = 600, OTHER_ROWS = 250 };

// A trainer, and all that must outlive it.
typedef struct {
    made_table rows, other;
    open_table opened, other_opened;
    stave_shard *data;
    stave_trainer *trainer;
} training;

static training start(comm *ranks, int classes, const char *line) {
    training run = {make_problem(1, ROWS, classes), .other = make_problem(2, OTHER_ROWS, classes)};
    run.opened = open_made(ranks, &run.rows);
    run.other_opened = open_made(ranks, &run.other);
    stave_options options = options_from(line);
    ASSERT_OK(stave_shard_build(run.opened.source, &options, &run.data));
    ASSERT_OK(stave_trainer_create(run.data, &options, &run.trainer));
    options_clear(&options);
    return run;
}

static void finish(training *run) {
    stave_trainer_free(run->trainer);
    stave_shard_free(run->data);
    close_made(&run->opened);
    close_made(&run->other_opened);
    free_made(&run->rows);
    free_made(&run->other);
}

static stave_model *model_of(stave_trainer *trainer) {
    stave_model *model;
    ASSERT_OK(stave_trainer_model(trainer, &model));
    return model;
}

static const stave_progress *step(stave_trainer *trainer, int rounds) {
    const stave_progress *progress = NULL;
    while (rounds--) ASSERT_OK(stave_trainer_step(trainer, NULL, &progress));
    return progress;
}

// Frees the model, and returns it with more rounds.
static stave_model *go_on(stave_model *model, stave_table *source, const char *line) {
    stave_options options = options_from(line);
    stave_trainer *trainer;
    ASSERT_OK(stave_trainer_continue(model, source, &options, &trainer));
    stave_model_free(model);
    options_clear(&options);
    ASSERT_OK(stave_trainer_run(trainer, NULL, NULL));
    model = model_of(trainer);
    stave_trainer_free(trainer);
    return model;
}

static const struct {
    int classes;
    const char *loss, *line;
} CONTINUED[] = {
    {2, "objective=binary", "subsample=0.6 bagging_freq=3 colsample=0.8"},
    {3, "objective=softmax", "sampling=goss num_leaves=5"},
    {0, "objective=quantile alpha=0.8", "subsample=0.7"},
};

START_TEST(two_rounds_and_two_more_equal_four) {
    char line[256];
    (void)snprintf(line, sizeof line, "%s %s max-depth=3 rounds=2", CONTINUED[_i].loss,
                   CONTINUED[_i].line);
    training run = start(test_comm(), CONTINUED[_i].classes, line);
    ck_assert(step(run.trainer, 2)->finished);
    // The loss comes from the model.
    stave_model *continued =
        go_on(model_of(run.trainer), run.opened.source, line + strlen(CONTINUED[_i].loss) + 1);
    ck_assert_int_eq(step(run.trainer, 2)->round, 4);
    assert_same_models(continued, model_of(run.trainer));
    finish(&run);
}
END_TEST

static void assert_margins_are_the_models(stave_trainer *trainer, int set, const made_table *made) {
    stave_model *model = model_of(trainer);
    const int64_t outputs = model->outputs;
    double *predicted = predict_on(model, made, STAVE_OUTPUT_MARGIN), margins[3 * ROWS];
    ASSERT_OK(stave_trainer_margins(trainer, set, STAVE_HOST, margins, outputs * made->rows));
    for (int64_t i = 0; i < outputs * made->rows; i++)
        ck_assert(margins[i % outputs * made->rows + i / outputs] == predicted[i]);
    free(predicted);
    stave_model_free(model);
}

static int keep_value(void *context, const stave_metric *metric) {
    *(*(double **)context)++ = metric->value;
    return 0;
}

START_TEST(validation_sets_follow_the_model_from_whenever_they_are_added) {
    training run = start(test_comm(), 3, "objective=softmax max-depth=3 metric=auc,mlogloss");
    ASSERT_OK(stave_trainer_add_validation(run.trainer, run.other_opened.source));
    step(run.trainer, 1);
    ASSERT_OK(stave_trainer_add_validation(run.trainer, run.opened.source));
    const stave_progress *progress = step(run.trainer, 1);
    stave_metric seen[5];
    ck_assert_int_eq(progress->metric_count, 5);
    memcpy(seen, progress->metrics, sizeof seen);
    ck_assert(!strcmp(seen[1].name, "auc") && seen[1].set == 1 && seen[1].higher_is_better);
    ck_assert(seen[4].set == 2 && seen[4].value == seen[0].value &&
              seen[0].value == progress->value);
    assert_margins_are_the_models(run.trainer, 0, &run.rows);
    assert_margins_are_the_models(run.trainer, 1, &run.other);

    stave_options options = options_from("metric=auc,mlogloss");
    stave_model *model = model_of(run.trainer);
    double values[2], *next = values;
    ASSERT_OK(stave_evaluate(model, run.other_opened.source, &options, keep_value, &next));
    ck_assert(values[0] == seen[1].value && values[1] == seen[2].value);
    options_clear(&options);
    assert_same_models(model,
                       train_on(test_comm(), &run.rows, "objective=softmax max-depth=3 rounds=2"));
    finish(&run);
}
END_TEST

START_TEST(early_stopping_keeps_the_round_with_the_best_last_metric) {
    training run = start(test_comm(), 0, "eta=0.7 max-depth=3 early-stopping=2 metric=mae,rmse");
    ASSERT_OK(stave_trainer_add_validation(run.trainer, run.other_opened.source));
    const stave_progress *progress;
    double least = INFINITY;
    int64_t best = 0;
    do {
        progress = step(run.trainer, 1);
        const stave_metric *last = &progress->metrics[2];
        ck_assert(last->watched && !progress->metrics[1].watched);
        if (last->value < least) best = progress->round;
        least = fmin(least, last->value);
    } while (!progress->finished);
    ck_assert(best > 1 && progress->best_round == best && progress->round == best + 2);
    char line[64];
    (void)snprintf(line, sizeof line, "eta=0.7 max-depth=3 rounds=%lld", (long long)best);
    assert_same_models(model_of(run.trainer), train_on(test_comm(), &run.rows, line));
    finish(&run);
}
END_TEST

START_TEST(options_and_rows_change_between_rounds_as_if_training_were_continued) {
    training run = start(test_comm(), 0, "max-depth=3");
    ASSERT_OK(stave_trainer_add_validation(run.trainer, run.opened.source));
    step(run.trainer, 1);
    const char *line = "eta=0.4 max-depth=2 subsample=0.7 rounds=1";
    stave_model *wanted = go_on(model_of(run.trainer), run.opened.source, line);
    wanted = go_on(wanted, run.other_opened.source, line);
    ck_assert(wanted->learning_rates[0] == 0.1 && wanted->learning_rates[2] == 0.4);

    stave_options options = options_from(line);
    ASSERT_OK(stave_trainer_set_options(run.trainer, &options));
    options_clear(&options);
    step(run.trainer, 1);
    ASSERT_OK(stave_trainer_set_table(run.trainer, run.other_opened.source));
    step(run.trainer, 1);
    assert_same_models(wanted, model_of(run.trainer));
    assert_margins_are_the_models(run.trainer, 0, &run.other);
    assert_margins_are_the_models(run.trainer, 1, &run.rows);
    finish(&run);
}
END_TEST

// One round of the squared error, with margins and gradients in the back end's own memory or not.
static void step_by_own_gradients(const training *run, bool on_device) {
    device *dev = test_device();
    double numbers[2 * ROWS], *own = numbers;
    const stave_memory memory = on_device && dev->kind == DEVICE_CUDA ? STAVE_DEVICE : STAVE_HOST;
    if (on_device) ASSERT_OK(DEVICE_ALLOCATE(dev, numbers, own, 2L * ROWS));
    ASSERT_OK(stave_trainer_margins(run->trainer, 0, memory, own, ROWS));
    if (on_device) device_copy(dev, numbers, own, ROWS * sizeof *own);
    ASSERT_OK(device_wait(dev));
    for (int row = 0; row < ROWS; row++) {
        numbers[row] -= (float)run->rows.labels[row];
        numbers[ROWS + row] = 1;
    }
    if (on_device) device_copy(dev, own, numbers, sizeof numbers);
    ASSERT_OK(device_wait(dev));
    const stave_gradients given = {own, own + ROWS, ROWS, 1, STAVE_FLOAT64, .memory = memory};
    const stave_progress *progress;
    ASSERT_OK(stave_trainer_step(run->trainer, &given, &progress));
    ck_assert(!progress->metric && progress->metric_count == 1);
    device_release(dev, numbers);
}

START_TEST(a_callers_gradients_grow_the_trees_that_the_objectives_do) {
    training run = start(test_comm(), 0, "objective=custom max-depth=3 metric=rmse");
    step_by_own_gradients(&run, false);
    step_by_own_gradients(&run, true);
    stave_model *own = model_of(run.trainer);
    own->objective = OBJECTIVE_SQUARED_ERROR;
    assert_same_models(own, train_on(test_comm(), &run.rows, "base-score=0 max-depth=3 rounds=2"));
    finish(&run);
}
END_TEST

static stave_status misuse(training *run, int which) {
    stave_options options = options_from(which == 0   ? "objective=binary"
                                         : which == 1 ? "goss-top=0.5"
                                         : which == 2 ? "early-stopping=3"
                                                      : "cat-l2=1");
    const float zeros[ROWS] = {0};
    const stave_gradients few = {zeros, zeros, ROWS - 1, .outputs = 1};
    if (which < 4) TRY(stave_trainer_set_options(run->trainer, &options));
    return stave_trainer_step(run->trainer, which == 4 ? &few : NULL, NULL);
}

START_TEST(a_wrong_call_is_refused_on_all_ranks_and_ends_the_training) {
    static const char *const messages[] = {"the model's is reg:squarederror", "--goss-top has no",
                                           "without a validation set", "no categorical column",
                                           "for 599 rows and 1 outputs, not 600 and 1"};
    stave_options options = test_options();
    options.device = WANT_CPU;
    options.comm = WANT_ANY_TRANSPORT;
    stave_job *job; // a failure spoils it
    ASSERT_OK(stave_job_open(&options, &job));
    training run = start(job, 0, "");
    double margin;
    ASSERT_FAILS(stave_trainer_margins(run.trainer, 1, STAVE_HOST, &margin, 1), STAVE_ERROR_USAGE,
                 "there is no set 1");
    ASSERT_FAILS(stave_trainer_margins(run.trainer, 0, STAVE_HOST, &margin, 1), STAVE_ERROR_USAGE,
                 "600 margins");
    ASSERT_FAILS(misuse(&run, _i), STAVE_ERROR_USAGE, messages[_i]);
    ASSERT_FAILS(stave_trainer_step(run.trainer, NULL, NULL), STAVE_ERROR_USAGE, "only be freed");
    finish(&run);
    stave_job_close(job);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, two_rounds_and_two_more_equal_four, 0, 3);
    tcase_add_test(tests, validation_sets_follow_the_model_from_whenever_they_are_added);
    tcase_add_test(tests, early_stopping_keeps_the_round_with_the_best_last_metric);
    tcase_add_test(tests, options_and_rows_change_between_rounds_as_if_training_were_continued);
    tcase_add_test(tests, a_callers_gradients_grow_the_trees_that_the_objectives_do);
    tcase_add_loop_test(tests, a_wrong_call_is_refused_on_all_ranks_and_ends_the_training, 0, 5);
}
