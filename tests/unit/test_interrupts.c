// A caller can stop a long call, and a forked child can use what its parent made.
// Ranks: 2
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "harness.h"

enum { ROWS = 3000, COLUMNS = 4 };

static double values[ROWS][COLUMNS], labels[ROWS], out[ROWS][COLUMNS + 1];
static const stave_batch cells = {.values = values,
                                  .rows = ROWS,
                                  .columns = COLUMNS,
                                  .row_stride = COLUMNS,
                                  .column_stride = 1,
                                  .type = STAVE_FLOAT64};

// A failure spoils a job, so each test has its own.
static stave_options *options;
static stave_job *job;
static stave_table *rows;
static stave_shard *bins;
static stave_model *model;
static stave_predictor *scorer;

static void set_up(void) {
    for (int row = 0; row < ROWS; row++) {
        for (int c = 0; c < COLUMNS; c++) values[row][c] = (double)(random_draw(c, row) % 100);
        labels[row] = values[row][0] * values[row][3];
    }
    ASSERT_OK(stave_options_create(&options));
    ASSERT_OK(stave_options_set(options, "device", "cpu"));
    ASSERT_OK(stave_options_set(options, "threads", "3"));
    ASSERT_OK(stave_options_set(options, "rounds", "3"));
    ASSERT_OK(stave_job_open(options, &job));
    ASSERT_OK(stave_table_from_batch(job, &cells, NULL, STAVE_WHOLE_TABLE, &rows));
    ASSERT_OK(stave_table_set_labels(rows, labels, ROWS));
    ASSERT_OK(stave_shard_build(rows, options, &bins));
    ASSERT_OK(stave_train(bins, options, NULL, NULL, &model));
    ASSERT_OK(stave_predictor_create(job, model, &scorer));
}

static void tear_down(void) {
    stave_on_interrupt(NULL, NULL, 0);
    stave_predictor_free(scorer);
    stave_model_free(model);
    stave_shard_free(bins);
    stave_table_free(rows);
    stave_job_close(job);
    stave_options_free(options);
}

static int stop_last_rank(void *context) {
    return stave_job_rank(job) == stave_job_ranks(job) - 1;
}

static int ignore_results(void *context, int64_t first, int64_t count, const void *results) {
    return 0;
}

START_TEST(an_interrupt_on_one_rank_stops_binning_training_or_prediction_on_all) {
    stave_on_interrupt(stop_last_rank, NULL, 0);
    stave_shard *other_bins;
    stave_model *other_model;
    const stave_status status =
        _i == 0   ? stave_shard_build(rows, options, &other_bins)
        : _i == 1 ? stave_train(bins, options, NULL, NULL, &other_model)
                  : stave_predict_table(scorer, rows, options, ignore_results, NULL);
    ASSERT_FAILS(status, STAVE_ERROR_CALLER, "interrupted");
}
END_TEST

static stave_status contribute(void) {
    return stave_predict_batch(scorer, &cells, STAVE_OUTPUT_CONTRIB, out);
}

static int stop_now(void *context) {
    return 1;
}

START_TEST(a_predictor_is_usable_after_an_interrupt) {
    ASSERT_OK(contribute());
    const double last = out[ROWS - 1][0];
    memset(out, 0, sizeof out);
    stave_on_interrupt(stop_now, NULL, 0);
    ASSERT_FAILS(contribute(), STAVE_ERROR_CALLER, "interrupted");
    stave_on_interrupt(stop_now, NULL, 1e6); // it is never due
    ASSERT_OK(contribute());
    ck_assert(last != 0 && out[ROWS - 1][0] == last);
}
END_TEST

static void assert_in_child(bool (*holds)(void)) {
    const pid_t child = fork();
    if (!child) {
        alarm(60);
        _exit(!holds());
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static bool predicts_alike(void) {
    const double last = out[ROWS - 1][0];
    memset(out, 0, sizeof out);
    return !contribute() && out[ROWS - 1][0] == last;
}

static bool trains_only_alone(void) {
    stave_model *other;
    const stave_status status = stave_train(bins, options, NULL, NULL, &other);
    const bool right =
        stave_job_ranks(job) == 1 ? !status : status && strstr(stave_last_error(), "spawn");
    tear_down();
    return right;
}

START_TEST(a_forked_child_uses_its_parents_objects_but_not_its_ranks) {
    ASSERT_OK(contribute());
    assert_in_child(predicts_alike);
    assert_in_child(trains_only_alone);
}
END_TEST

static sem_t inside, forked;

static int stay_inside(void *context) {
    sem_post(&inside);
    sem_wait(&forked);
    return 1;
}

static void *hold_predictor(void *unused) {
    stave_on_interrupt(stay_inside, NULL, 0);
    (void)contribute();
    return NULL;
}

static bool needs_a_new_predictor(void) {
    if (!contribute() || !strstr(stave_last_error(), "create a new predictor")) return false;
    stave_predictor_free(scorer);
    return !stave_predictor_create(job, model, &scorer) && predicts_alike();
}

START_TEST(a_predictor_that_was_in_use_at_a_fork_is_refused_in_the_child) {
    ASSERT_OK(contribute());
    sem_init(&inside, 0, 0);
    sem_init(&forked, 0, 0);
    pthread_t holder;
    ck_assert_int_eq(pthread_create(&holder, NULL, hold_predictor, NULL), 0);
    sem_wait(&inside);
    assert_in_child(needs_a_new_predictor);
    sem_post(&forked);
    pthread_join(holder, NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, an_interrupt_on_one_rank_stops_binning_training_or_prediction_on_all,
                        0, 3);
    tcase_add_test(tests, a_predictor_is_usable_after_an_interrupt);
    tcase_add_test(tests, a_forked_child_uses_its_parents_objects_but_not_its_ranks);
    tcase_add_test(tests, a_predictor_that_was_in_use_at_a_fork_is_refused_in_the_child);
}
