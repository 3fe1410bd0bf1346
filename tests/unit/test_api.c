// The public functions' own work: checking arguments, and sharing failures between ranks.
// Ranks: 3
#include <string.h>

#include "harness.h"

// A failure spoils a job, so each test has its own.
static stave_options *options;
static stave_job *job;

static void open_job(void) {
    ASSERT_OK(stave_options_create(&options));
    ASSERT_OK(stave_options_set(options, "device", "cpu"));
    ASSERT_OK(stave_job_open(options, &job));
}

static void close_job(void) {
    stave_job_close(job);
    stave_options_free(options);
}

static bool is_last_rank(void) {
    return stave_job_rank(job) == stave_job_ranks(job) - 1;
}

static stave_table *small_table(void) {
    static const double values[] = {1, 2, 3, 4};
    const stave_batch batch = {.values = values,
                               .rows = 4,
                               .columns = 1,
                               .row_stride = 1,
                               .column_stride = 1,
                               .type = STAVE_FLOAT64};
    stave_table *table;
    ASSERT_OK(stave_table_from_batch(job, &batch, NULL, STAVE_WHOLE_TABLE, &table));
    ASSERT_OK(stave_table_set_labels(table, values, 4));
    return table;
}

START_TEST(null_handles_are_refused_by_name_or_ignored_when_freed) {
    stave_model *model;
    stave_shard *shard;
    ASSERT_FAILS(stave_options_set(options, "l2", NULL), STAVE_ERROR_USAGE, "value is NULL");
    ASSERT_FAILS(stave_job_open(options, NULL), STAVE_ERROR_USAGE, "stave_job_open(): job");
    ASSERT_FAILS(stave_model_load(NULL, &model), STAVE_ERROR_USAGE, "path is NULL");
    ASSERT_FAILS(stave_shard_build(NULL, options, &shard), STAVE_ERROR_USAGE, "table is NULL");
    ASSERT_FAILS(stave_train(NULL, options, NULL, NULL, &model), STAVE_ERROR_USAGE, "shard is");
    ASSERT_FAILS(stave_predict_to_file(NULL, NULL, options, "p"), STAVE_ERROR_USAGE, "predictor");
    ck_assert(!model && !shard);
    stave_options_free(NULL);
    stave_job_close(NULL);
    stave_table_free(NULL);
    stave_shard_free(NULL);
    stave_model_free(NULL);
    stave_predictor_free(NULL);
}
END_TEST

START_TEST(a_null_argument_on_one_rank_fails_all_ranks) {
    stave_table *table = small_table();
    stave_shard *shard;
    ASSERT_FAILS(stave_shard_build(table, is_last_rank() ? NULL : options, &shard),
                 STAVE_ERROR_USAGE, "options is NULL");
    stave_table_free(table);
}
END_TEST

START_TEST(a_callers_own_failure_reaches_all_ranks_and_one_shows_it) {
    ASSERT_OK(stave_job_agree(job, STAVE_OK, NULL));
    ASSERT_FAILS(stave_job_agree(job, is_last_rank() ? STAVE_ERROR_IO : STAVE_OK, "100% full"),
                 STAVE_ERROR_IO, "100% full");
    ck_assert_int_eq(stave_shows_last_error(), is_last_rank());
}
END_TEST

START_TEST(options_are_compared_again_before_training) {
    stave_table *table = small_table();
    stave_shard *shard;
    stave_model *model;
    ASSERT_OK(stave_shard_build(table, options, &shard));
    if (is_last_rank()) ASSERT_OK(stave_options_set(options, "rounds", "7"));
    const stave_status status = stave_train(shard, options, NULL, NULL, &model);
    if (stave_job_ranks(job) == 1)
        ck_assert_int_eq(stave_model_trees(model), 7);
    else
        ASSERT_FAILS(status, STAVE_ERROR_USAGE, "--rounds, but it is 100 on rank 0 and 7 on rank");
    stave_model_free(model);
    stave_shard_free(shard);
    stave_table_free(table);
}
END_TEST

START_TEST(each_rank_of_the_job_has_a_placement) {
    stave_placement place;
    ASSERT_OK(stave_job_placement(job, stave_job_ranks(job) - 1, &place));
    ck_assert(strcmp(place.device, "cpu") == 0 && place.ordinal == -1 && place.threads > 0);
    ASSERT_FAILS(stave_job_placement(job, stave_job_ranks(job), &place), STAVE_ERROR_USAGE,
                 "there is no rank");
}
END_TEST

START_TEST(selected_rows_are_counted_and_then_fetched_in_pages) {
    const double values[][2] = {{1, 0.95}, {2, 0.1}, {3, 0.9}, {4, 0.99}, {5, 1}};
    stave_selection *chosen;
    ASSERT_OK(stave_selection_create(job, *values, 5, 2, 1, ">0.9", &chosen));
    ck_assert_int_eq(stave_selection_rows(chosen), 3);
    int64_t rows[2];
    double page[2][2];
    ASSERT_OK(stave_selection_fetch(chosen, 1, 2, rows, *page));
    ck_assert(rows[0] == 3 && rows[1] == 4 && page[0][1] == 0.99 && page[1][0] == 5);
    ck_assert_int_eq(stave_selection_fetch(chosen, 2, 2, rows, NULL), STAVE_ERROR_USAGE);
    stave_selection_free(chosen);
    ck_assert_int_eq(stave_selection_create(job, *values, 5, 2, 2, ">0", &chosen),
                     STAVE_ERROR_USAGE);
}
END_TEST

static int keep_metric(void *value, const stave_metric *metric) {
    *(double *)value = metric->value;
    return 0;
}

START_TEST(one_rank_may_pass_survival_labels_as_events_or_as_bounds) {
    const double *times = is_last_rank() ? (double[]){4, 3, 2, 1} : NULL;
    const double *events = is_last_rank() ? (double[]){1, 0, 1, 1} : NULL;
    const double *ends = is_last_rank() ? (double[]){4, INFINITY, 2, 1} : NULL;
    stave_table *table = small_table();
    ASSERT_OK(stave_options_set(options, "objective", "survival:cox"));
    ASSERT_OK(stave_options_set(options, "min-child-weight", "0"));
    ASSERT_OK(stave_options_set(options, "rounds", "2"));
    for (int bounded = 0; bounded < 2; bounded++) {
        ASSERT_OK(bounded ? stave_table_set_label_bounds(table, times, ends, 4)
                          : stave_table_set_survival(table, times, events, 4));
        stave_shard *shard;
        stave_model *model;
        double loss = 0;
        ASSERT_OK(stave_shard_build(table, options, &shard));
        ASSERT_OK(stave_train(shard, options, NULL, NULL, &model));
        stave_options *defaults;
        ASSERT_OK(stave_options_create(&defaults));
        ASSERT_OK(stave_evaluate(model, table, defaults, keep_metric, &loss));
        ck_assert(loss > 0 && loss < log(4 * 3) / 3); // that of equal risks
        stave_options_free(defaults);
        stave_model_free(model);
        stave_shard_free(shard);
    }
    ASSERT_FAILS(stave_table_set_survival(table, times, NULL, 4), STAVE_ERROR_USAGE, "is NULL");
    ASSERT_FAILS(stave_table_set_survival(table, times, events, 5), STAVE_ERROR_USAGE, "4 rows");
    stave_table_free(table);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_job, close_job);
    tcase_add_test(tests, null_handles_are_refused_by_name_or_ignored_when_freed);
    tcase_add_test(tests, a_null_argument_on_one_rank_fails_all_ranks);
    tcase_add_test(tests, a_callers_own_failure_reaches_all_ranks_and_one_shows_it);
    tcase_add_test(tests, options_are_compared_again_before_training);
    tcase_add_test(tests, selected_rows_are_counted_and_then_fetched_in_pages);
    tcase_add_test(tests, one_rank_may_pass_survival_labels_as_events_or_as_bounds);
    tcase_add_test(tests, each_rank_of_the_job_has_a_placement);
}
