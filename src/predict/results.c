// Bringing a piece's results back from the device: all of them, or those that pass --where.
#include "predict/results.h"

stave_status results_open(result_buffer *buffer, const table_request *request, int64_t most,
                          int64_t held) {
    predictor *scorer = request->scorer;
    *buffer = (result_buffer){.request = request};
    TRY(PINNED_ALLOCATE(scorer->dev, buffer, buffer->results,
                        held * scoring_row_bytes(scorer, request->output)));
    if (!request->where) return STAVE_OK;
    TRY(PINNED_ALLOCATE(scorer->dev, buffer, buffer->numbers, held));
    return selection_open(scorer->dev, (value_rows){scorer->results, most, scorer->layout.outputs},
                          &buffer->chosen);
}

void results_close(result_buffer *buffer) {
    if (!buffer->request) return;
    selection_free(buffer->chosen);
    device_release(buffer->request->scorer->dev, buffer);
}

bool results_start(result_buffer *buffer, int64_t first, int64_t rows) {
    const table *data = buffer->request->data;
    const predictor *scorer = buffer->request->scorer;
    buffer->first = first;
    buffer->rows = rows;
    if (!data->meta.margins || buffer->request->output > STAVE_OUTPUT_MARGIN) return false;
    double *margins = (double *)buffer->results;
    for (int64_t r = 0; r < rows; r++)
        for (int64_t k = 0; k < data->meta.margin_outputs; k++)
            *margins++ = data->meta.margins[k * data->rows + first + r];
    device_copy(scorer->dev, scorer->results, buffer->results,
                rows * data->meta.margin_outputs * sizeof *margins);
    return true;
}

void results_queue(result_buffer *buffer) {
    const predictor *scorer = buffer->request->scorer;
    if (buffer->chosen) return;
    device_copy(scorer->dev, buffer->results, scorer->results,
                (size_t)(buffer->rows * scoring_row_bytes(scorer, buffer->request->output)));
}

stave_status results_fetch(result_buffer *buffer, result_rows *rows) {
    TRY(comm_wait(buffer->request->scorer->ranks));
    *rows = (result_rows){buffer->first, buffer->rows, buffer->numbers, buffer->results};
    if (!buffer->chosen) return STAVE_OK;
    TRY(selection_repeat(buffer->chosen, buffer->rows, *buffer->request->where));
    rows->count = buffer->chosen->count;
    return selection_fetch(buffer->chosen, 0, rows->count, buffer->numbers,
                           (double *)buffer->results);
}
