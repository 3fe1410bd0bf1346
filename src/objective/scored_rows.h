// Rows as losses and metrics see them: targets, weights and margins on the device.
#pragma once

#include "objective/labels/targets.h"

BEGIN_C

// Not collective, but all ranks fare alike unless memory runs out. Turns the labels into targets
// for the model's objective and classes, and refuses those that suit neither. The margins start as
// the rows' own, or else the model's base margins: no tree is counted. `rows` must not move.
stave_status scored_rows_open(scored_rows *rows, const labelled_rows *data, const forest *model);
// The part of that which takes device memory, once `dev`, `rows` and `outputs` are set.
stave_status scored_rows_allocate(scored_rows *rows, bool weighted);
// Queues the setting of the margins to those starting ones again.
void scored_rows_restart(const scored_rows *rows, const labelled_rows *data, const forest *model);
// The margins from one output on, or NULL if the rows have none.
static inline double *scored_margins(const scored_rows *rows, int64_t output) {
    return rows->margins ? rows->margins + output * rows->rows : NULL;
}
// Rows that are zeroed, or that failed to open, may be closed.
void scored_rows_close(scored_rows *rows);

END_C
