// Corrects the values of a pass over a table whose variants are aligned to a model's.
#pragma once

#include "data/table/batch/batch.h"

BEGIN_C

// Sits between a reader and the sink of a pass. It gives 2 - x for a variant whose alleles are
// swapped. It gives missing values for hidden columns, and for the pass's last columns, which the
// reader does not have.
typedef struct {
    const bool *swapped, *hidden; // by the table's column; either may be NULL
    const int32_t *columns;       // of the pass
    int64_t column_count;
    int threads;
    bool whole_batches; // the sink must be called exactly once for each of the reader's batches
    batch_sink sink;
    void *context;
    float *read, *aligned; // the owner frees these two
    int64_t read_capacity, aligned_capacity;
} aligning_sink;

// Whether any value changes, if the reader has the first `read_columns` of the pass's columns.
bool aligning_is_needed(const aligning_sink *state, int64_t read_columns);
// A batch_sink, whose context is an aligning_sink.
stave_status align_batch(void *context, const batch *view, int64_t first);

END_C
