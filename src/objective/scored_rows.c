// Copies the rows' targets, weights and starting margins to the device.
#include "objective/scored_rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "objective/labels/survival_times.h"
#include "objective/ops.h"

stave_status scored_rows_allocate(scored_rows *rows, bool weighted) {
    TRY(DEVICE_ALLOCATE(rows->dev, rows, rows->targets, rows->rows));
    if (weighted) TRY(DEVICE_ALLOCATE(rows->dev, rows, rows->weights, rows->rows));
    if (rows->margins) return STAVE_OK;
    return DEVICE_ALLOCATE(rows->dev, rows, rows->margins, rows->outputs * rows->rows);
}

stave_status scored_rows_open_beside(scored_rows *rows, const labelled_rows *data,
                                     const forest *model, const scored_rows *other) {
    *rows = (scored_rows){comm_device(data->ranks), data->rows, .outputs = model->outputs,
                          .margins = other ? other->margins : NULL};
    if (data->margins && data->margin_outputs != model->outputs)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s has %lld starting margins a row, but the model has %lld outputs",
                    data->origin, (long long)data->margin_outputs, (long long)model->outputs);
    rows->total_weight = data->weights ? 0 : (double)data->rows;
    for (int64_t row = 0; data->weights && row < data->rows; row++)
        rows->total_weight += data->weights[row];
    if (rows->total_weight == 0)
        return FAIL(STAVE_ERROR_INPUT, "%s has no row with a weight above zero", data->origin);
    TRY(ALLOCATE(rows->host_targets, data->rows));
    if (is_survival(model->objective)) {
        TRY(survival_times_open(rows, data, model));
    } else {
        TRY(survival_times_refuse(data, model));
        TRY(targets_fill(data, model, rows->host_targets));
    }
    TRY(scored_rows_allocate(rows, data->weights != NULL));
    const size_t bytes = (size_t)rows->rows * sizeof(float);
    device_copy(rows->dev, (float *)rows->targets, rows->host_targets, bytes);
    if (data->weights) device_copy(rows->dev, (float *)rows->weights, data->weights, bytes);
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
    free(rows->host_targets);
    free(rows->host_upper_bounds);
    *rows = (scored_rows){0};
}
