// Divides a model's rows into one set for each target or quantile.
#include "objective/output_rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "objective/labels/label_columns.h"

// Points the output's margins into those of all the outputs.
static void take_margins(output_rows *own, const scored_rows *rows, int64_t output) {
    own->rows.outputs = 1;
    own->rows.margins = rows->margins + output * rows->rows;
    if (!own->data.margins) return;
    own->data.margins += output * rows->rows;
    own->data.margin_outputs = 1;
}

static stave_status open_target(scored_rows *rows, const labelled_rows *data, const forest *model,
                                int64_t target) {
    output_rows *own = &rows->by_output[target];
    const int64_t first = target * rows->rows;
    const size_t bytes = (size_t)rows->rows * sizeof(float);
    int64_t column;
    TRY(label_column_find(data, model, target, &column));
    TRY(label_column_take(data, column, &own->data));
    own->rows = (scored_rows){rows->dev,
                              rows->rows,
                              .targets = rows->targets + first,
                              .weights = own->data.weights ? rows->weights + first : NULL,
                              .host_targets = rows->host_targets + first,
                              .total_weight = sum_of_weights(&own->data)};
    take_margins(own, rows, target);
    const forest single = forest_one_output(model, target);
    TRY(targets_fill(&own->data, &single, own->rows.host_targets));
    free(own->data.labels.values);
    own->data.labels.values = NULL;
    device_copy(rows->dev, (float *)own->rows.targets, own->rows.host_targets, bytes);
    if (own->data.weights)
        device_copy(rows->dev, (float *)own->rows.weights, own->data.weights, bytes);
    return STAVE_OK;
}

stave_status output_rows_open_targets(scored_rows *rows, const labelled_rows *data,
                                      const forest *model) {
    TRY(ALLOCATE(rows->by_output, rows->outputs));
    rows->total_weight = 0;
    for (int64_t target = 0; target < rows->outputs; target++) {
        TRY(open_target(rows, data, model, target));
        rows->total_weight += rows->by_output[target].rows.total_weight;
    }
    return STAVE_OK;
}

stave_status output_rows_open_quantiles(scored_rows *rows, const labelled_rows *data,
                                        const forest *model) {
    scored_rows single = *rows;
    single.kind = OUTPUTS_JOINT;
    TRY(ALLOCATE(rows->by_output, rows->outputs));
    for (int64_t k = 0; k < rows->outputs; k++) {
        rows->by_output[k] = (output_rows){*data, single, model->separate.quantiles[k]};
        take_margins(&rows->by_output[k], rows, k);
    }
    rows->total_weight *= (double)rows->outputs;
    return STAVE_OK;
}

void output_rows_close(scored_rows *rows) {
    for (int64_t k = 0; rows->by_output && rows->kind == OUTPUTS_TARGETS && k < rows->outputs; k++)
        label_column_clear(&rows->by_output[k].data);
    free(rows->by_output);
}
