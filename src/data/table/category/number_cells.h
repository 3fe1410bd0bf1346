// Finds the categories of the cells in an array of numbers, where float32 cannot represent them.
//
// Trees compare floats. Where a column's categories are words, such as "900000001" or "1", "2" and
// "3+", each number is therefore replaced by the code of its word before anything rounds it.
#pragma once

#include "data/table/category/lookup.h"

BEGIN_C

// A caller may pass numbers for a column in which the model has words. They could be the categories
// themselves (values), or indices into the model's list (codes). This is the evidence for each
// reading. It starts zeroed.
typedef struct {
    bool values; // some cell cannot be a code, but is a known category or a large number
    bool codes;  // some cell would mean another category as a code, or no word is a number
} cell_evidence;

// Adds the evidence from one column of a view in host memory.
void evidence_gather(const category_lookup *known, const batch *view, int64_t column,
                     cell_evidence *seen);
// Warns that a column's numbers are read as codes. `column` is as a message shows it.
void warn_of_codes(comm *ranks, const char *column, const category_lookup *known);

// Copies views, replacing the numbers in some columns with the codes of their categories. It starts
// zeroed, except for the fields that the caller sets.
typedef struct {
    // The caller sets these four. The arrays have an item for each column to replace.
    const int32_t *columns; // of the views, ascending
    const category_lookup *const *known;
    int64_t count;
    int threads;

    int64_t unseen; // 0, or 1 + the first index in `columns` with an unknown number
    double *values;
    int64_t *row_starts;
    int32_t *indices;
    int64_t value_capacity, start_capacity, index_capacity;
} number_coder;

// The number of a view's rows, from `first` on, that make a copy of a few megabytes.
int64_t number_coder_rows(const number_coder *coder, const batch *view, int64_t first);
// Copies some rows of a host view, with the cells replaced. The copy is valid until the next call.
stave_status number_coder_copy(number_coder *coder, const batch *view, int64_t first, int64_t rows,
                               stave_batch *copy);
void number_coder_clear(number_coder *coder);

// A cell of a host view, dense or sparse, as a word. Returns false if it is missing.
bool batch_number_word(const batch *view, int64_t row, int64_t column, number_word *word);

END_C
