// Copies a dense view's cells, with its words turned into categories, on the host or on the GPU.
#pragma once

#include "base/device/device.h"
#include "data/table/batch/batch.h"

BEGIN_C

// What gathering found to warn of: the view's first column with integers that float32 merges, and
// the array's first column with an unknown word. Each is INT64_MAX if there is none.
typedef struct {
    int64_t merged, unseen;
} gather_notes;

SHARED double gather_cell(const batch *view, int64_t row, int64_t column, gather_notes *notes) {
    const int64_t field = batch_array_column(view, column);
    const int64_t offset =
        batch_array_row(view, row) * view->array.row_stride + field * view->array.column_stride;
    if (!batch_has_words(view, field)) {
        const double number = batch_value(view, offset);
        if (integer_merges(number)) notes->merged = min_i64(notes->merged, column);
        return number;
    }
    const int64_t *start = view->words.starts + field;
    const float code = word_code(view->words.codes + start[0], start[1] - start[0],
                                 batch_array_value(&view->array, offset));
    if (code != (float)UNSEEN_WORD) return code;
    notes->unseen = min_i64(notes->unseen, field);
    return NAN;
}

// Writes `rows` of a view's rows, from `first` on, row-major, as saturated STAVE_FLOAT32 or exact
// STAVE_FLOAT64. The view's array and `out` are in device memory, and it is done on return.
stave_status batch_gather(device *dev, const batch *view, int64_t first, int64_t rows,
                          stave_type type, void *out);
// The same, exact, from either memory to the host.
stave_status batch_fetch(device *dev, const batch *view, int64_t first, int64_t rows, double *out);

// Queues the copy of a whole view. All that it points to, `out` and `notes` are in device memory.
void gather_cuda(device *dev, const batch *view, stave_type type, void *out, gather_notes *notes);

END_C
