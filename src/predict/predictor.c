// A predictor's life, and scoring a batch on one rank.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/scoring.h"

enum { PIECE_BYTES = 32 << 20 }; // of a piece's cells, and of its results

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
    const stave_status status = layout_build(dev, model, &scorer->layout, &scorer->slot_column);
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
    free(scorer->slot_column);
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

int64_t scoring_piece_rows(const predictor *scorer, stave_output output) {
    const int64_t widest = max_i64(cell_bytes(scorer), scoring_row_bytes(scorer, output));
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

void scoring_link(const predictor *scorer, stave_output output, int64_t rows, void *results) {
    if (output == STAVE_OUTPUT_VALUE && scorer->layout.objective != OBJECTIVE_SQUARED_ERROR)
        scorer->ops->link(scorer->dev, &scorer->layout, rows, results);
}

static void queue_walk(predictor *scorer, const cell_view *cells, stave_output output, void *out) {
    scorer->latest_variant =
        scorer->ops->walk(scorer->dev, &scorer->layout, cells, scorer->wanted_variant,
                          output == STAVE_OUTPUT_LEAF, out);
    scoring_link(scorer, output, cells->rows, out);
}

stave_status scoring_walk_view(predictor *scorer, const slot_reader *reader, const batch *view,
                               stave_output output, void *out) {
    TRY(scoring_open_buffers(scorer));
    const int64_t piece = scoring_piece_rows(scorer, output);
    const int64_t row_bytes = scoring_row_bytes(scorer, output);
    // Each turn reads a piece while the device is busy with the one before, then fetches that one.
    for (int64_t first = 0, queued = 0; first < view->rows || queued; first += queued) {
        const int64_t rows = min_i64(piece, view->rows - first);
        slot_reader_read(reader, view, first, rows, scorer->dev->threads,
                         stage_buffer(&scorer->cells));
        device_copy(scorer->dev, (char *)out + (first - queued) * row_bytes, scorer->results,
                    (size_t)(queued * row_bytes));
        queued = rows;
        if (!rows) break;
        const cell_view cells = {.values = stage_send(&scorer->cells, rows * cell_bytes(scorer)),
                                 .rows = rows,
                                 .row_stride = scorer->layout.slots,
                                 .column_stride = 1,
                                 .type = STAVE_FLOAT32,
                                 .by_slot = true};
        queue_walk(scorer, &cells, output, scorer->results);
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
    queue_walk(scorer, &cells, output, out);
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
    const slot_reader in_order = {.count = scorer->layout.slots};
    const batch view = {.array = *array,
                        .rows = array->rows,
                        .columns = scorer->layout.slots,
                        .pick_columns = scorer->slot_column};
    return scoring_walk_view(scorer, &in_order, &view, output, out);
}
