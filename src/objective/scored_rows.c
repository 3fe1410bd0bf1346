// Copies the rows' targets, weights and starting margins to the device.
#include "objective/scored_rows.h"

#include <stdlib.h>

#include "base/device/staging.h"
#include "base/memory.h"
#include "objective/labels/survival_times.h"
#include "objective/ops.h"
#include "objective/output_rows.h"

static int64_t label_count(const scored_rows *rows) {
    return rows->kind == OUTPUTS_TARGETS ? rows->outputs * rows->rows : rows->rows;
}

stave_status scored_rows_allocate(scored_rows *rows, bool weighted) {
    TRY(DEVICE_ALLOCATE(rows->dev, rows, rows->targets, label_count(rows)));
    if (weighted || rows->kind == OUTPUTS_TARGETS)
        TRY(DEVICE_ALLOCATE(rows->dev, rows, rows->weights, label_count(rows)));
    if (rows->margins) return STAVE_OK;
    return DEVICE_ALLOCATE(rows->dev, rows, rows->margins, rows->outputs * rows->rows);
}

// A model from XGBoost does not say that its outputs are targets, but several label columns do.
static outputs_kind kind_of_outputs(const labelled_rows *data, const forest *model) {
    const bool imported = model->rules == RULES_XGBOOST && model->outputs > 1 &&
                          data->labels.several && !model->sorts_values &&
                          link_of(model->objective) != LINK_SOFTMAX;
    if (forest_has_targets(model) || imported) return OUTPUTS_TARGETS;
    return forest_has_quantiles(model) ? OUTPUTS_QUANTILES : OUTPUTS_JOINT;
}

static stave_status open_several_labels(scored_rows *rows, const labelled_rows *data,
                                        const forest *model) {
    if (data->labels.several != model->outputs)
        return FAIL(STAVE_ERROR_INPUT,
                    "the model has %lld targets, but %s has %lld label column(s); name one for "
                    "each target, as in --label a,b",
                    (long long)model->outputs, data->origin,
                    (long long)(data->labels.values ? label_columns(&data->labels) : 0));
    TRY(scored_rows_allocate(rows, true));
    return output_rows_open_targets(rows, data, model);
}

static stave_status open_one_label(scored_rows *rows, const labelled_rows *data,
                                   const forest *model) {
    TRY(is_survival(model->objective) ? survival_times_open(rows, data, model)
                                      : targets_fill(data, model, rows->host_targets));
    TRY(scored_rows_allocate(rows, data->weights != NULL));
    const int64_t bytes = rows->rows * (int64_t)sizeof(float);
    TRY(stage_upload(rows->dev, (float *)rows->targets, rows->host_targets, bytes));
    if (data->weights) TRY(stage_upload(rows->dev, (float *)rows->weights, data->weights, bytes));
    return rows->kind == OUTPUTS_QUANTILES ? output_rows_open_quantiles(rows, data, model)
                                           : STAVE_OK;
}

stave_status scored_rows_open_beside(scored_rows *rows, const labelled_rows *data,
                                     const forest *model, const scored_rows *other) {
    *rows = (scored_rows){comm_device(data->ranks),
                          data->rows,
                          .outputs = model->outputs,
                          .margins = other ? other->margins : NULL,
                          .total_weight = sum_of_weights(data),
                          .kind = kind_of_outputs(data, model)};
    if (data->margins && data->margin_outputs != model->outputs)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s has %lld starting margins a row, but the model has %lld outputs%s",
                    data->origin, (long long)data->margin_outputs, (long long)model->outputs,
                    has_output_per_class(model->objective) ? ", one for each class" : "");
    if (rows->total_weight == 0)
        return FAIL(STAVE_ERROR_INPUT, "%s has no row with a weight above zero", data->origin);
    if (!is_survival(model->objective)) TRY(survival_times_refuse(data, model));
    TRY(ALLOCATE(rows->host_targets, label_count(rows)));
    host_prefer_huge_pages(rows->host_targets, label_count(rows) * (int64_t)sizeof(float));
    TRY(rows->kind == OUTPUTS_TARGETS ? open_several_labels(rows, data, model)
                                      : open_one_label(rows, data, model));
    if (!other) scored_rows_restart(rows, data, model);
    return STAVE_OK;
}

stave_status scored_rows_open(scored_rows *rows, const labelled_rows *data, const forest *model) {
    return scored_rows_open_beside(rows, data, model, NULL);
}

void scored_rows_restart(const scored_rows *rows, const labelled_rows *data, const forest *model) {
    if (data->margins) {
        device_copy(rows->dev, rows->margins, data->margins,
                    rows->outputs * rows->rows * sizeof *rows->margins);
        return;
    }
    for (int64_t k = 0; k < rows->outputs; k++)
        objective_ops_of(rows->dev)->fill(rows->dev, rows->margins + k * rows->rows, rows->rows,
                                          model->base_margin[k]);
}

void scored_rows_close(scored_rows *rows) {
    if (rows->dev) device_release(rows->dev, rows);
    output_rows_close(rows);
    free(rows->host_targets);
    free(rows->host_upper_bounds);
    *rows = (scored_rows){0};
}
