// Scoring a caller's batch with a model whose categories are integers that float32 would merge.
#pragma once

#include "data/table/table.h"
#include "model/forest.h"

BEGIN_C

// The model's columns that have such categories. Most models have none. It starts zeroed.
typedef struct {
    int32_t *columns; // ascending
    struct category_lookup *known;
    int64_t count;
    int32_t *rounded; // other columns, whose categories are numbers beyond FLOAT32_INTEGERS
    int64_t rounded_count;
    bool found, warned, warned_of_rounding;
} integer_columns;

// Finds them, unless that has been done.
stave_status integer_columns_find(integer_columns *all, const forest *model);
void integer_columns_clear(integer_columns *all);

// Warns, once, if float32 rounds an integer in the batch to a category of one of the `rounded`
// columns. The batch must have passed batch_accept(), and is checked only if it is on the host.
void integer_columns_check_rounding(integer_columns *all, comm *ranks, const forest *model,
                                    const batch *whole);

// Hands an accepted batch to `sink` in pieces on the host, with those integers replaced by the
// codes of their categories. A column that holds codes already is left alone.
stave_status integer_columns_code(integer_columns *all, comm *ranks, const batch *whole,
                                  batch_sink sink, void *context);

END_C
