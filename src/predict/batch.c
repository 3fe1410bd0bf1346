// Scoring a caller's batch on one rank, from host or device memory.
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/batch/gather.h"
#include "data/table/batch/input.h"
#include "predict/feature_reader.h"

enum { CONVERTED_CELLS = 8 << 20 }; // a piece of the cells that are converted on the GPU

// Scores a batch that is in device memory. The fused kernel reads a whole batch where it is, but
// recoding and contributions need buffers, and so go in pieces.
static stave_status predict_in_place(predictor *scorer, const stave_batch *array,
                                     stave_output output, char *out) {
    device *dev = scorer->dev;
    const bool recodes =
        output != STAVE_OUTPUT_CONTRIB &&
        (array->type == STAVE_FLOAT64 ? scorer->map.recodes_doubles : scorer->map.recodes_floats);
    if (recodes) TRY(scoring_open_buffers(scorer, output));
    const int64_t piece = output == STAVE_OUTPUT_CONTRIB ? scorer->contribs.most_rows
                          : recodes                      ? scoring_piece_rows(scorer, output, false)
                                                         : array->rows;
    for (int64_t first = 0; first < array->rows; first += piece) {
        const int64_t rows = min_i64(piece, array->rows - first);
        cell_view cells = {(const char *)array->values +
                               first * array->row_stride * batch_cell_bytes(array),
                           rows, array->row_stride, array->column_stride, .type = array->type};
        if (recodes) {
            scorer->ops->transpose(dev, &scorer->layout, &cells, scorer->cells.landing);
            cells =
                (cell_view){scorer->cells.landing, rows, 1, rows, STAVE_FLOAT32, .compacted = true};
        }
        scoring_queue(scorer, &cells, output, false,
                      out + first * scoring_row_bytes(scorer, output));
    }
    return device_wait(dev);
}

// The kernels read floats in which NaN is missing, so any other batch is converted first.
static stave_status predict_converted(predictor *scorer, batch view, stave_output output,
                                      char *out) {
    const int64_t most = min_i64(view.rows, divide_up(CONVERTED_CELLS, max_i64(view.columns, 1)));
    stave_batch piece = {.columns = view.columns,
                         .row_stride = view.columns,
                         .column_stride = 1,
                         .type = view.array.type == STAVE_FLOAT64 ? STAVE_FLOAT64 : STAVE_FLOAT32};
    char *cells;
    TRY(DEVICE_ALLOCATE(scorer->dev, &view, cells, most * view.columns * batch_cell_bytes(&piece)));
    piece.values = cells;
    stave_status status = STAVE_OK;
    for (int64_t first = 0; !status && first < view.rows; first += most) {
        piece.rows = min_i64(most, view.rows - first);
        status = batch_gather(scorer->dev, &view, first, piece.rows, piece.type, cells);
        if (!status)
            status = predict_in_place(scorer, &piece, output,
                                      out + first * scoring_row_bytes(scorer, output));
    }
    device_release(scorer->dev, &view);
    return status;
}

// Scores a batch that is in host memory. Each step reads a piece while the device scores the one
// before, and then fetches that one's results.
static stave_status predict_in_pieces(feature_reader *reader, const batch *view,
                                      stave_output output, char *out) {
    predictor *scorer = reader->scorer;
    TRY(scoring_open_buffers(scorer, output));
    const int64_t piece = scoring_piece_rows(scorer, output, reader->sparse);
    const int64_t row_bytes = scoring_row_bytes(scorer, output);
    for (int64_t first = 0, queued = 0; first < view->rows || queued; first += queued) {
        const int64_t rows = min_i64(piece, view->rows - first);
        if (rows) TRY(feature_reader_take(reader, view, first, rows));
        device_copy(scorer->dev, out + (first - queued) * row_bytes, scorer->results,
                    (size_t)(queued * row_bytes));
        queued = rows;
        if (!rows) break;
        cell_view cells;
        TRY(feature_reader_send(reader, &cells));
        scoring_queue(scorer, &cells, output, false, scorer->results);
    }
    return device_wait(scorer->dev);
}

static stave_status predict_accepted(predictor *scorer, const batch *whole, stave_output output,
                                     void *out) {
    const stave_batch *array = &whole->array;
    if (!array->rows || !scoring_row_bytes(scorer, output)) return STAVE_OK;
    TRY(scoring_prepare(scorer, output));
    if (array->memory == STAVE_DEVICE)
        return batch_cell_bytes(array) == 1 || whole->missing.given
                   ? predict_converted(scorer, *whole, output, out)
                   : predict_in_place(scorer, array, output, out);
    const batch view = {.array = *array,
                        .rows = array->rows,
                        .columns = scorer->layout.features,
                        .pick_columns = scorer->map.column,
                        .column_places = scorer->map.feature,
                        .missing = whole->missing};
    feature_reader reader;
    stave_status status = feature_reader_open(&reader, scorer, scorer->map.column,
                                              array->row_starts && scoring_keeps_sparse(scorer), 0);
    if (!status) status = predict_in_pieces(&reader, &view, output, out);
    feature_reader_close(&reader);
    return status;
}

typedef struct {
    predictor *scorer;
    stave_output output;
    char *out;
} batch_request;

static stave_status predict_piece(void *context, const batch *piece, int64_t first) {
    const batch_request *request = context;
    const int64_t row_bytes = scoring_row_bytes(request->scorer, request->output);
    return predict_accepted(request->scorer, piece, request->output,
                            request->out + first * row_bytes);
}

stave_status predict_batch(predictor *scorer, const stave_batch *array, stave_output output,
                           void *out) {
    return predict_batch_with_missing(scorer, array, NAN, output, out);
}

stave_status predict_batch_with_missing(predictor *scorer, const stave_batch *array, double missing,
                                        stave_output output, void *out) {
    if ((unsigned)output > STAVE_OUTPUT_CONTRIB)
        return FAIL(STAVE_ERROR_USAGE, "unknown output %d", (int)output);
    TRY(forest_check_whole(scorer->model, "scoring a batch"));
    if (array->rows && array->columns != scorer->model->columns)
        return FAIL(STAVE_ERROR_INPUT, "the batch has %lld columns, but the model needs %lld",
                    (long long)array->columns, (long long)scorer->model->columns);
    if (array->rows && array->memory == STAVE_DEVICE && !device_reaches(scorer->dev, out))
        return FAIL(STAVE_ERROR_USAGE, "the batch and its results must both be in GPU %d's memory",
                    scorer->dev->ordinal);
    forest_warn_of_use(scorer->model, scorer->ranks, "the array", output <= STAVE_OUTPUT_MARGIN);
    TRY(scoring_for_codes(scorer, &scorer));
    TRY(integer_columns_find(&scorer->integers, scorer->model));
    batch accepted = {*array, array->rows, array->columns, .missing = {!isnan(missing), missing}};
    TRY(batch_check_missing(accepted.missing, array->row_starts || array->column_starts));
    sparse_copy copy = {0};
    stave_status status = batch_accept(scorer->dev, &accepted.array, &copy);
    if (!status)
        integer_columns_check_rounding(&scorer->integers, scorer->ranks, scorer->model, &accepted);
    if (!status && scorer->integers.count)
        status = integer_columns_code(&scorer->integers, scorer->ranks, &accepted, predict_piece,
                                      &(batch_request){scorer, output, out});
    else if (!status)
        status = predict_accepted(scorer, &accepted, output, out);
    sparse_copy_clear(&copy);
    return status;
}
