// Scores a table, and works out the metrics as training does on a validation set.
#include "boost/evaluate.h"

#include "boost/settings.h"
#include "metric/evaluator.h"
#include "objective/scored_rows.h"
#include "predict/predictor.h"

typedef struct {
    settings chosen;
    scored_rows rows;
    evaluator meter;
} evaluation;

static stave_status prepare(evaluation *work, const forest *model, const labelled_rows *data,
                            const stave_options *options) {
    TRY(settings_open(&work->chosen, options, model));
    if (!work->chosen.metrics.count)
        return FAIL(STAVE_ERROR_USAGE, "there is nothing to evaluate: name a --metric");
    if (!forest_has_leaf_values(model)) return STAVE_OK;
    TRY(scored_rows_open(&work->rows, data, model));
    return evaluator_open(&work->meter, &work->chosen.metrics, data, &work->rows, model->objective);
}

static stave_status hand_over(const evaluator *meter, stave_metric_fn receive, void *context) {
    for (int i = 0; receive && i < meter->list.count; i++) {
        const stave_metric result = {.name = meter->list.items[i].name,
                                     .value = evaluator_value(meter, i),
                                     .higher_is_better =
                                         definition_of(&meter->list.items[i])->higher_is_better};
        const int refused = receive(context, &result);
        device_reselect();
        if (refused)
            return FAIL(STAVE_ERROR_CALLER, "the callback refused the metric %s", result.name);
    }
    return STAVE_OK;
}

static stave_status measure(evaluation *work, const forest *model, table *source,
                            const stave_options *options) {
    TRY(comm_agree(table_job(source), prepare(work, model, &source->meta, options)));
    TRY(predict_training_margins(table_job(source), model, source, work->rows.margins));
    if (work->rows.margins) evaluator_queue(&work->meter);
    return comm_wait(table_job(source));
}

stave_status evaluate_model(const forest *model, table *source, const stave_options *options,
                            stave_metric_fn receive, void *context) {
    table_warn_of_unread_files(source, TABLE_LABELLED);
    evaluation work = {0};
    stave_status status = measure(&work, model, source, options);
    if (!status) status = comm_agree(table_job(source), hand_over(&work.meter, receive, context));
    status = comm_announce(table_job(source), status);
    evaluator_close(&work.meter);
    scored_rows_close(&work.rows);
    settings_close(&work.chosen);
    return status;
}
