// The one form in which every reader, and a caller of the C API, hands over rows.
#pragma once

#include <math.h>

#include "base/status.h"

BEGIN_C

// A view of some rows and columns of a host array. The view's cell (r, c) is the array's
// (pick_rows ? pick_rows[r] - row_base : r, pick_columns ? pick_columns[c] - column_base : c).
typedef struct {
    stave_batch array;
    int64_t rows, columns; // of the view
    const int64_t *pick_rows;
    const int32_t *pick_columns; // ascending
    int64_t row_base, column_base;
    int64_t *merged; // if set, batch_read() lowers it to the first column where integers merge
} batch;

// Whether `value` is an integer that float32 cannot tell from one of its neighbours.
static inline bool integer_merges(double value) {
    return fabs(value) > 0x1p24 && fabs(value) <= 0x1p64 && (double)(float)value != value &&
           value == floor(value);
}

// Writes `rows` of the view's rows, from `first` on, as row-major float32 with `view->columns` a
// row: the values as the trees see them, saturated, and NaN where missing.
void batch_read(const batch *view, int64_t first, int64_t rows, int threads, float *out);

END_C
