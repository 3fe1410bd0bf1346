// Corrects swapped alleles, and fills in absent variants, a batch of rows at a time.
#include "data/table/variant/aligned_pass.h"

#include "base/memory.h"
#include "base/parallel.h"

enum { ALIGNED_CELLS = 1 << 22 };

bool aligning_is_needed(const aligning_sink *state, int64_t read_columns) {
    for (int64_t c = 0; state->swapped && c < read_columns; c++)
        if (state->swapped[state->columns[c]]) return true;
    for (int64_t c = 0; state->hidden && c < read_columns; c++)
        if (state->hidden[state->columns[c]]) return true;
    return read_columns < state->column_count;
}

typedef struct {
    const aligning_sink *state;
    int64_t read_columns;
} align_loop;

static void align_rows(void *context, loop_range range) {
    const align_loop loop = *(align_loop *)context;
    const aligning_sink *state = loop.state;
    const bool *swapped = state->swapped;
    for (int64_t r = range.begin; r < range.end; r++) {
        const float *read = state->read + r * loop.read_columns;
        float *out = state->aligned + r * state->column_count;
        for (int64_t c = 0; c < loop.read_columns; c++)
            out[c] = swapped && swapped[state->columns[c]] ? 2 - read[c] : read[c];
        for (int64_t c = 0; state->hidden && c < loop.read_columns; c++)
            if (state->hidden[state->columns[c]]) out[c] = NAN;
        for (int64_t c = loop.read_columns; c < state->column_count; c++) out[c] = NAN;
    }
}

stave_status align_batch(void *context, const batch *view, int64_t first) {
    aligning_sink *state = context;
    const int threads = state->threads;
    const int64_t width = state->column_count;
    const int64_t most = state->whole_batches ? view->rows : divide_up(ALIGNED_CELLS, width);
    int64_t done = 0;
    do {
        const int64_t rows = min_i64(most, view->rows - done);
        TRY(RESERVE(state->read, state->read_capacity, rows * view->columns + 1));
        TRY(RESERVE(state->aligned, state->aligned_capacity, rows * width + 1));
        batch_read(view, done, rows, threads, state->read);
        parallel_for(threads, rows, grain_for(width), align_rows,
                     &(align_loop){state, view->columns});
        const batch aligned = batch_of_floats(state->aligned, rows, width);
        TRY(state->sink(state->context, &aligned, first + done));
        done += rows;
    } while (done < view->rows);
    return STAVE_OK;
}
