// Opens and closes a scored_rows, which metric/rows.h declares.
#pragma once

#include "objective/labels/targets.h"

BEGIN_C

// Turns the labels into targets, and fails on one that the model's objective or classes do not
// allow. The margins are set to the rows' starting margins, or else to the model's base margins:
// the trees are not added. Not collective, but all ranks get the same status unless memory runs
// out. `rows` must not move.
stave_status scored_rows_open(scored_rows *rows, const labelled_rows *data, const forest *model);
// The same for other labels or weights of the rows of `other`, whose margins are then shared.
stave_status scored_rows_open_beside(scored_rows *rows, const labelled_rows *data,
                                     const forest *model, const scored_rows *other);
// The part of that which allocates device memory. Set `dev`, `rows`, `outputs` and `kind` first.
stave_status scored_rows_allocate(scored_rows *rows, bool weighted);
// Queues a reset of the margins to what scored_rows_open() sets.
void scored_rows_restart(const scored_rows *rows, const labelled_rows *data, const forest *model);
// The margins from one output on, or NULL if the rows have none.
static inline double *scored_margins(const scored_rows *rows, int64_t output) {
    return rows->margins ? rows->margins + output * rows->rows : NULL;
}
// Rows that are zeroed, or that failed to open, may be closed.
void scored_rows_close(scored_rows *rows);

END_C
