// The public functions for prediction.
#include "api/checks.h"
#include "predict/scoring.h"
#include "predict/select.h"

// A kernel's limit on shared memory is set before each launch and holds for the whole process, so
// on GPUs all threads take turns.
static pthread_mutex_t *turn_of(stave_predictor *scorer) {
    static pthread_mutex_t gpus = PTHREAD_MUTEX_INITIALIZER;
    return scorer->dev->kind == DEVICE_CUDA ? &gpus : &scorer->turn;
}

stave_status stave_predictor_create(stave_job *job, const stave_model *model,
                                    stave_predictor **predictor) {
    NEED(predictor);
    *predictor = NULL;
    NEED(job);
    NEED(model);
    device_activate(comm_device(job));
    return predictor_create(job, model, predictor);
}

void stave_predictor_free(stave_predictor *predictor) {
    if (!predictor) return;
    device_activate(comm_device(predictor_ranks(predictor)));
    predictor_free(predictor);
}

int64_t stave_predictor_width(const stave_predictor *predictor, stave_output output) {
    return predictor ? predictor_width(predictor, output) : 0;
}

stave_status stave_predict_batch(stave_predictor *predictor, const stave_batch *batch,
                                 stave_output output, void *out) {
    NEED(predictor);
    NEED(batch);
    if (batch->rows) NEED(out);
    device_activate(comm_device(predictor_ranks(predictor)));
    pthread_mutex_lock(turn_of(predictor));
    const stave_status status = predict_batch(predictor, batch, output, out);
    pthread_mutex_unlock(turn_of(predictor));
    return status;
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
    TRY(begin_prediction(ranks, table, options));
    return comm_announce(ranks, predict_table(predictor, table, options, receive, context));
}

stave_status stave_predict_to_file(stave_predictor *predictor, stave_table *table,
                                   const stave_options *options, const char *path) {
    NEED(predictor);
    comm *ranks = predictor_ranks(predictor);
    NEED_ON(ranks, table);
    NEED_ON(ranks, options);
    if (predictor_receives(predictor)) NEED_ON(ranks, path);
    TRY(begin_prediction(ranks, table, options));
    return comm_announce(ranks, predict_to_file(predictor, table, options, path));
}

stave_status stave_selection_create(stave_job *job, const double *values, int64_t rows,
                                    int64_t width, int64_t column, const char *test,
                                    stave_selection **selection) {
    NEED(selection);
    *selection = NULL;
    NEED(job);
    NEED(test);
    if (rows) NEED(values);
    device_activate(comm_device(job));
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
    device_activate(selection->dev);
    return selection_fetch(selection, first, count, row_numbers, values);
}

void stave_selection_free(stave_selection *selection) {
    if (!selection) return;
    device_activate(selection->dev);
    selection_free(selection);
}
