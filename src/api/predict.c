// The public functions for prediction.
#include <stdatomic.h>

#include "api/checks.h"
#include "base/fork.h"
#include "federated/serve/predict.h"
#include "predict/scoring.h"
#include "predict/select.h"

// A kernel's limit on shared memory is set before each launch and holds for the whole process, so
// only one thread at a time may predict on a GPU. A job of several ranks does not take this lock,
// since waiting for other ranks while holding it could deadlock.
static pthread_mutex_t gpus = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static bool needs_gpu_lock(const stave_predictor *scorer, bool collective) {
    return scorer->dev->kind == DEVICE_CUDA && !(collective && comm_size(scorer->ranks) > 1);
}

// If a thread was using the predictor when the process forked, it never unlocks it in the child.
static stave_status count_user(stave_predictor *scorer) {
    const int64_t none = (int64_t)fork_depth() << 32;
    int64_t users = scorer->users;
    do {
        if (users < none && (uint32_t)users)
            return FAIL(STAVE_ERROR_USAGE,
                        "another thread was using this predictor when the process was forked; "
                        "create a new predictor in the child");
    } while (!atomic_compare_exchange_weak(&scorer->users, &users, max_i64(users, none) + 1));
    return STAVE_OK;
}

static stave_status lock_predictor(stave_predictor *scorer, bool collective) {
    TRY(device_check_process(scorer->dev));
    TRY(count_user(scorer));
    pthread_mutex_lock(&scorer->turn);
    if (needs_gpu_lock(scorer, collective)) pthread_mutex_lock(&gpus);
    return STAVE_OK;
}

static stave_status unlock_predictor(stave_predictor *scorer, bool collective,
                                     stave_status status) {
    if (needs_gpu_lock(scorer, collective)) pthread_mutex_unlock(&gpus);
    pthread_mutex_unlock(&scorer->turn);
    scorer->users--;
    comm_warn_of_threads(scorer->ranks);
    return collective ? comm_announce(scorer->ranks, status) : status;
}

stave_status stave_predictor_create(stave_job *job, const stave_model *model,
                                    stave_predictor **predictor) {
    NEED(predictor);
    *predictor = NULL;
    NEED(job);
    NEED(model);
    TRY(device_check_process(comm_device(job)));
    USE_DEVICE(comm_device(job));
    TRY(check_model_for_scoring(model, job));
    return predictor_create(job, model, predictor);
}

void stave_predictor_free(stave_predictor *predictor) {
    if (!predictor || count_user(predictor)) return; // one in use at a fork may be inconsistent
    USE_DEVICE(comm_device(predictor_ranks(predictor)));
    predictor_free(predictor);
}

int64_t stave_predictor_width(const stave_predictor *predictor, stave_output output) {
    return predictor ? predictor_width(predictor, output) : 0;
}

stave_status stave_predict_batch(stave_predictor *predictor, const stave_batch *batch,
                                 stave_output output, void *out) {
    return stave_predict_batch_with_missing(predictor, batch, NAN, output, out);
}

stave_status stave_predict_batch_with_missing(stave_predictor *predictor, const stave_batch *batch,
                                              double missing, stave_output output, void *out) {
    NEED(predictor);
    NEED(batch);
    if (batch->rows) NEED(out);
    USE_DEVICE(comm_device(predictor_ranks(predictor)));
    TRY(lock_predictor(predictor, false));
    return unlock_predictor(predictor, false,
                            predict_batch_with_missing(predictor, batch, missing, output, out));
}

static stave_status begin_prediction(comm *ranks, const stave_table *table,
                                     const stave_options *options) {
    if (table_job(table) != ranks)
        return comm_announce(
            ranks, FAIL(STAVE_ERROR_USAGE, "the table and the predictor belong to different jobs"));
    return begin_collective(ranks, options, false);
}

stave_status stave_predict_table(stave_predictor *predictor, stave_table *table,
                                 const stave_options *options, stave_results_fn receive,
                                 void *context) {
    NEED(predictor);
    comm *ranks = predictor_ranks(predictor);
    NEED_ON(ranks, table);
    NEED_ON(ranks, options);
    if (predictor_receives(predictor)) NEED_ON(ranks, receive);
    USE_DEVICE(comm_device(ranks));
    TRY(begin_prediction(ranks, table, options));
    TRY(lock_predictor(predictor, true));
    return unlock_predictor(predictor, true,
                            predict_table(predictor, table, options, receive, context));
}

typedef struct {
    char *rows;
    int64_t row_bytes;
} result_array;

static int copy_results(void *context, int64_t first_row, int64_t rows, const void *results) {
    const result_array *out = context;
    memcpy(out->rows + first_row * out->row_bytes, results, (size_t)(rows * out->row_bytes));
    return 0;
}

stave_status stave_predict_to_array(stave_predictor *predictor, stave_table *table,
                                    const stave_options *options, void *out) {
    NEED(predictor);
    comm *ranks = predictor_ranks(predictor);
    NEED_ON(ranks, table);
    NEED_ON(ranks, options);
    if (predictor_receives(predictor) && table->rows) NEED_ON(ranks, out);
    result_array array = {out, scoring_row_bytes(predictor, (stave_output)options->output)};
    return stave_predict_table(predictor, table, options, copy_results, &array);
}

stave_status stave_predict_to_file(stave_predictor *predictor, stave_table *table,
                                   const stave_options *options, const char *path) {
    NEED(predictor);
    comm *ranks = predictor_ranks(predictor);
    NEED_ON(ranks, table);
    NEED_ON(ranks, options);
    if (predictor_receives(predictor)) NEED_ON(ranks, path);
    USE_DEVICE(comm_device(ranks));
    TRY(begin_prediction(ranks, table, options));
    TRY(lock_predictor(predictor, true));
    return unlock_predictor(predictor, true, predict_to_file(predictor, table, options, path));
}

stave_status stave_selection_create(stave_job *job, const double *values, int64_t rows,
                                    int64_t width, int64_t column, const char *test,
                                    stave_selection **selection) {
    NEED(selection);
    *selection = NULL;
    NEED(job);
    NEED(test);
    if (rows) NEED(values);
    TRY(device_check_process(comm_device(job)));
    USE_DEVICE(comm_device(job));
    row_test wanted = {.column = column};
    TRY(row_test_read(test, &wanted));
    return selection_create(comm_device(job), (value_rows){values, rows, width}, wanted, selection);
}

int64_t stave_selection_rows(const stave_selection *selection) {
    return selection ? selection->count : 0;
}

stave_status stave_selection_fetch(const stave_selection *selection, int64_t first, int64_t count,
                                   int64_t *row_numbers, double *values) {
    NEED(selection);
    TRY(device_check_process(selection->dev));
    USE_DEVICE(selection->dev);
    return selection_fetch(selection, first, count, row_numbers, values);
}

void stave_selection_free(stave_selection *selection) {
    if (!selection) return;
    USE_DEVICE(selection->dev);
    selection_free(selection);
}
