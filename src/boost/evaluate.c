// Implements `stave eval`: scores a table, and computes metrics as training does for a validation
// set.
#include "boost/evaluate.h"

#include "boost/settings.h"
#include "metric/evaluator.h"
#include "objective/scored_rows.h"
#include "predict/predictor.h"

typedef struct {
    settings config;
    scored_rows rows;
    evaluator eval;
} evaluation;

static stave_status prepare(evaluation *state, const forest *model, const labelled_rows *data,
                            const stave_options *options) {
    TRY(settings_open(&state->config, options, model));
    if (!state->config.metrics.count)
        return FAIL(STAVE_ERROR_USAGE, "there is nothing to evaluate: name a --metric");
    if (!forest_has_leaf_values(model)) return STAVE_OK;
    TRY(scored_rows_open(&state->rows, data, model));
    return evaluator_open(&state->eval, &state->config.metrics, data, &state->rows,
                          model->objective);
}

static stave_status report_metrics(const evaluator *eval, stave_metric_fn receive, void *context) {
    for (int i = 0; receive && i < eval->list.count; i++) {
        const stave_metric result = {.name = eval->list.items[i].name,
                                     .value = evaluator_value(eval, i),
                                     .higher_is_better =
                                         definition_of(&eval->list.items[i])->higher_is_better};
        const int refused = receive(context, &result);
        device_reselect();
        if (refused)
            return FAIL(STAVE_ERROR_CALLER, "the callback stopped the evaluation at the metric %s",
                        result.name);
    }
    return STAVE_OK;
}

static stave_status compute_metrics(evaluation *state, const forest *model, table *source,
                                    const stave_options *options) {
    TRY(comm_agree(table_job(source), prepare(state, model, &source->meta, options)));
    TRY(predict_training_margins(table_job(source), model, source, state->rows.margins));
    if (state->rows.margins) evaluator_queue(&state->eval);
    return comm_wait(table_job(source));
}

stave_status evaluate_model(const forest *model, table *source, const stave_options *options,
                            stave_metric_fn receive, void *context) {
    table_warn_of_unread_files(source, TABLE_LABELLED);
    evaluation state = {0};
    stave_status status = compute_metrics(&state, model, source, options);
    if (!status)
        status = comm_agree(table_job(source), report_metrics(&state.eval, receive, context));
    status = comm_announce(table_job(source), status);
    evaluator_close(&state.eval);
    scored_rows_close(&state.rows);
    settings_close(&state.config);
    return status;
}
