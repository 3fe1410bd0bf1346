// A callback may select another GPU, so the job's device is selected again after each one. The CPU
// stands in for the GPU here, with a flag for whether it is selected.
#include "comm/comm.h"
#include "harness.h"

enum { ROWS = 100, BATCH_ROWS = 50 };

static bool selected;
static int64_t next_row, warnings;
static double values[ROWS];

static void select_device(device *dev) {
    selected = true;
}

static int select_another(void *context) {
    ck_assert(selected);
    selected = false;
    return 0;
}

static int on_rewind(void *context) {
    next_row = 0;
    return select_another(context);
}

static int on_next(void *context, stave_batch *batch) {
    if (next_row < ROWS)
        *batch = (stave_batch){.values = values + next_row,
                               .rows = BATCH_ROWS,
                               .columns = 1,
                               .row_stride = 1,
                               .column_stride = 1,
                               .type = STAVE_FLOAT64};
    next_row += batch->rows;
    return select_another(context);
}

static void on_warning(void *context, const char *message) {
    warnings++;
    (void)select_another(context);
}

static int on_round(void *context, const stave_progress *progress) {
    return select_another(context);
}

static int on_metric(void *context, const stave_metric *metric) {
    return select_another(context);
}

static int on_results(void *context, int64_t first, int64_t rows, const void *results) {
    return select_another(context);
}

static void use_model(stave_job *job, const stave_model *model, stave_table *rows,
                      const stave_options *options) {
    ASSERT_OK(stave_evaluate(model, rows, options, on_metric, NULL));
    ck_assert(selected);
    stave_predictor *scorer;
    ASSERT_OK(stave_predictor_create(job, model, &scorer));
    ASSERT_OK(stave_predict_table(scorer, rows, options, on_results, NULL));
    ck_assert(selected);
    stave_predictor_free(scorer);
}

START_TEST(the_jobs_device_is_selected_again_after_every_callback) {
    // Numbers that float32 merges bring a warning.
    for (int row = 0; row < ROWS; row++) values[row] = 1e9 + row;
    stave_options *options;
    stave_job *job;
    ASSERT_OK(stave_options_create(&options));
    ASSERT_OK(stave_options_set(options, "device", "cpu"));
    ASSERT_OK(stave_options_set(options, "rounds", "2"));
    ASSERT_OK(stave_job_open(options, &job));
    device_ops ops = *comm_device(job)->ops;
    ops.activate = select_device;
    comm_device(job)->ops = &ops;
    stave_job_on_warning(job, on_warning, NULL);
    stave_on_interrupt(select_another, NULL, 0);

    const stave_source source = {.rewind = on_rewind, .next = on_next, .columns = 1};
    stave_table *rows;
    stave_shard *bins;
    stave_model *model;
    ASSERT_OK(stave_table_from_source(job, &source, STAVE_WHOLE_TABLE, &rows));
    ASSERT_OK(stave_table_set_labels(rows, values, ROWS));
    ASSERT_OK(stave_shard_build(rows, options, &bins));
    ck_assert(selected);
    ASSERT_OK(stave_train(bins, options, on_round, NULL, &model));
    use_model(job, model, rows, options);
    ck_assert_int_gt(warnings, 0);

    stave_on_interrupt(NULL, NULL, 0);
    stave_model_free(model);
    stave_shard_free(bins);
    stave_table_free(rows);
    stave_job_close(job);
    stave_options_free(options);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_jobs_device_is_selected_again_after_every_callback);
}
