// The rows that cuts are chosen from.
#pragma once

#include "data/bin/cuts.h"
#include "data/table/labelled_rows.h"

BEGIN_C

enum { SAMPLE_ROWS = 1 << 16, ROWS_PER_BIN = 64 }; // the sample's size is the larger of the two

static inline int64_t sample_size(int64_t usable, int64_t bins) {
    return min_i64(usable, max_i64(SAMPLE_ROWS, (int64_t)ROWS_PER_BIN * bins));
}

// It starts zeroed, and is cleared after a failure too.
typedef struct {
    int64_t *rows; // ascending; NULL means all of the table's
    int64_t count;
    // [count + 1]: rows[i] fills the sample's places from first_copy[i] up to first_copy[i + 1].
    // NULL if each row is in the sample once.
    int32_t *first_copy;
    sample_shape shape;
} drawn_rows;

// Draws every row of positive weight with the same chance.
stave_status sample_evenly(const labelled_rows *meta, int64_t rows, int bins, drawn_rows *sample);
// Whether the rows of positive weight have more than one weight among them.
bool weights_differ(const labelled_rows *meta, int64_t rows);
// For such a table: draws rows in proportion to their weights, and so some of them several times.
stave_status sample_by_weight(const labelled_rows *meta, int64_t rows, int bins,
                              drawn_rows *sample);
void drawn_rows_clear(drawn_rows *sample);

END_C
