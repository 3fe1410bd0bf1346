// The public functions for prediction.
#include "api/checks.h"
#include "predict/predictor.h"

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

stave_status stave_predict_batch(stave_predictor *predictor, const stave_batch *batch,
                                 stave_output output, void *out) {
    NEED(predictor);
    NEED(batch);
    if (batch->rows) NEED(out);
    device_activate(comm_device(predictor_ranks(predictor)));
    return predict_batch(predictor, batch, output, out);
}

static stave_status begin_prediction(comm *ranks, const stave_table *table,
                                     const stave_options *options) {
    if (table->ranks != ranks)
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
    if (comm_rank(ranks) == 0) NEED_ON(ranks, receive);
    TRY(begin_prediction(ranks, table, options));
    return comm_announce(ranks, predict_table(predictor, table, options, receive, context));
}

stave_status stave_predict_to_file(stave_predictor *predictor, stave_table *table,
                                   const stave_options *options, const char *path) {
    NEED(predictor);
    comm *ranks = predictor_ranks(predictor);
    NEED_ON(ranks, table);
    NEED_ON(ranks, options);
    if (comm_rank(ranks) == 0) NEED_ON(ranks, path);
    TRY(begin_prediction(ranks, table, options));
    return comm_announce(ranks, predict_to_file(predictor, table, options, path));
}
