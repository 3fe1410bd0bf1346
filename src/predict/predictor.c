// A predictor's life, and scoring a batch on one rank.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/scoring.h"

enum { PIECE_BYTES = 32 << 20 }; // of a piece's cells, and of its results
enum { SPARSE_PIECE_ROWS = 1 << 17 };
enum { GPU_DENSE_SLOTS = 64 }; // more zeros than this cost more to send than to search for

stave_status predictor_create(comm *ranks, const forest *model, predictor **out) {
    *out = NULL;
    TRY(forest_check(model));
    predictor *scorer;
    TRY(ALLOCATE(scorer, 1));
    device *dev = comm_device(ranks);
    *scorer = (predictor){.ranks = ranks,
                          .dev = dev,
                          .ops = dev->kind == DEVICE_CUDA ? predict_cuda_ops() : predict_cpu_ops(),
                          .model = model,
                          .most_piece_rows = MAX_ROWS};
    const stave_status status = layout_build(dev, model, &scorer->layout, &scorer->map);
    if (status)
        predictor_free(scorer);
    else
        *out = scorer;
    return status;
}

void predictor_free(predictor *scorer) {
    if (!scorer) return;
    stage_close(&scorer->cells);
    device_release(scorer->dev, &scorer->layout);
    device_release(scorer->dev, scorer);
    device_release(scorer->dev, &scorer->sent);
    sparse_rows_clear(&scorer->read);
    sparse_rows_clear(&scorer->piece);
    free(scorer->map.column);
    free(scorer->map.slot);
    free(scorer);
}

comm *predictor_ranks(const predictor *scorer) {
    return scorer->ranks;
}

// ---- Pieces ----

int64_t scoring_row_bytes(const predictor *scorer, stave_output output) {
    return output == STAVE_OUTPUT_LEAF ? scorer->layout.trees * (int64_t)sizeof(int32_t)
                                       : scorer->layout.outputs * (int64_t)sizeof(double);
}

static int64_t cell_bytes(const predictor *scorer) {
    return scorer->layout.slots * (int64_t)sizeof(float);
}

// On the CPU, a dense row is the faster while writing it costs no more than walking it.
bool scoring_keeps_sparse(const predictor *scorer) {
    const int64_t most =
        scorer->dev->kind == DEVICE_CUDA ? GPU_DENSE_SLOTS : 4 * scorer->layout.steps;
    return scorer->always_sparse || scorer->layout.slots > most;
}

int64_t scoring_piece_rows(const predictor *scorer, stave_output output, bool sparse) {
    const int64_t widest = max_i64(sparse ? PIECE_BYTES / SPARSE_PIECE_ROWS : cell_bytes(scorer),
                                   scoring_row_bytes(scorer, output));
    return clamp_i64(PIECE_BYTES / max_i64(widest, 1), 1, scorer->most_piece_rows);
}

stave_status scoring_open_buffers(predictor *scorer) {
    if (scorer->results) return STAVE_OK;
    stage_close(&scorer->cells); // an earlier call may have got this far
    TRY(stage_open(&scorer->cells, scorer->dev, max_i64(PIECE_BYTES, cell_bytes(scorer))));
    const int64_t widest = max_i64(scoring_row_bytes(scorer, STAVE_OUTPUT_LEAF),
                                   scoring_row_bytes(scorer, STAVE_OUTPUT_MARGIN));
    return device_allocate(scorer->dev, scorer, MEMORY_DEVICE, &scorer->results,
                           max_i64(PIECE_BYTES, widest), 1);
}

result_kind scoring_result_kind(stave_output output, bool adding) {
    return output == STAVE_OUTPUT_LEAF ? RESULT_LEAVES : adding ? RESULT_ADDED : RESULT_MARGINS;
}

void scoring_link(const predictor *scorer, stave_output output, int64_t rows, void *results) {
    if (output == STAVE_OUTPUT_VALUE && scorer->layout.link != LINK_IDENTITY)
        scorer->ops->link(scorer->dev, &scorer->layout, rows, results);
}

static void queue_walk(predictor *scorer, const cell_view *cells, stave_output output, bool adding,
                       void *out) {
    scorer->latest_variant =
        scorer->ops->walk(scorer->dev, &scorer->layout, cells, scorer->wanted_variant,
                          scoring_result_kind(output, adding), out);
    scoring_link(scorer, output, cells->rows, out);
}

stave_status scoring_walk_view(slot_reader *reader, const batch *view, stave_output output,
                               bool adding, void *out) {
    predictor *scorer = reader->scorer;
    TRY(scoring_open_buffers(scorer));
    const int64_t piece = scoring_piece_rows(scorer, output, reader->sparse);
    const int64_t row_bytes = scoring_row_bytes(scorer, output);
    // Each turn reads a piece while the device is busy with the one before, then fetches that one.
    for (int64_t first = 0, queued = 0; first < view->rows || queued; first += queued) {
        const int64_t rows = min_i64(piece, view->rows - first);
        if (rows) TRY(slot_reader_take(reader, view, first, rows));
        device_copy(scorer->dev, (char *)out + (first - queued) * row_bytes, scorer->results,
                    (size_t)(queued * row_bytes));
        queued = rows;
        if (!rows) break;
        cell_view cells;
        TRY(slot_reader_send(reader, &cells));
        if (adding)
            device_copy(scorer->dev, scorer->results, (char *)out + first * row_bytes,
                        (size_t)(rows * row_bytes));
        queue_walk(scorer, &cells, output, adding, scorer->results);
    }
    return device_wait(scorer->dev);
}

// ---- Batches ----

static stave_status check_batch(const predictor *scorer, const stave_batch *array) {
    if (array->memory != STAVE_HOST && array->memory != STAVE_DEVICE)
        return FAIL(STAVE_ERROR_USAGE, "a batch has the unknown memory %d", (int)array->memory);
    if (array->rows && array->columns != scorer->model->columns)
        return FAIL(STAVE_ERROR_INPUT, "the batch has %lld columns, but the model needs %lld",
                    (long long)array->columns, (long long)scorer->model->columns);
    return batch_check(array);
}

static stave_status predict_in_place(predictor *scorer, const stave_batch *array,
                                     stave_output output, void *out) {
    device *dev = scorer->dev;
    if (dev->kind != DEVICE_CUDA)
        return FAIL(STAVE_ERROR_USAGE, "the batch is in GPU memory, but this rank runs on the CPU");
    if ((array->columns && !scorer->ops->reaches(dev, array->values)) ||
        !scorer->ops->reaches(dev, out))
        return FAIL(STAVE_ERROR_USAGE, "the batch and its results must both be in GPU %d's memory",
                    dev->ordinal);
    const cell_view cells = {.values = array->values,
                             .rows = array->rows,
                             .row_stride = array->row_stride,
                             .column_stride = array->column_stride,
                             .type = array->type};
    queue_walk(scorer, &cells, output, false, out);
    return device_wait(dev);
}

stave_status predict_batch(predictor *scorer, const stave_batch *array, stave_output output,
                           void *out) {
    if (output != STAVE_OUTPUT_VALUE && output != STAVE_OUTPUT_MARGIN &&
        output != STAVE_OUTPUT_LEAF)
        return FAIL(STAVE_ERROR_USAGE, "unknown output %d", (int)output);
    TRY(check_batch(scorer, array));
    if (!array->rows || !scoring_row_bytes(scorer, output)) return STAVE_OK;
    if (array->memory == STAVE_DEVICE) return predict_in_place(scorer, array, output, out);
    slot_reader in_order = {.scorer = scorer,
                            .sparse = array->row_starts && scoring_keeps_sparse(scorer),
                            .count = scorer->layout.slots};
    const batch view = {.array = *array,
                        .rows = array->rows,
                        .columns = scorer->layout.slots,
                        .pick_columns = scorer->map.column,
                        .column_places = scorer->map.slot};
    return scoring_walk_view(&in_order, &view, output, false, out);
}
