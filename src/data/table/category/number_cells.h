// Matches the cells of an array of numbers to categories that float32 cannot stand for.
//
// Trees compare floats. Where a column's categories are words, such as "900000001" or "1", "2" and
// "3+", each number is therefore replaced by the code of its word before anything rounds it.
#pragma once

#include "data/table/category/lexicon.h"

BEGIN_C

// What a column's cells suggest, where they could be either values or codes. It starts zeroed.
typedef struct {
    bool values; // some cell is no code, but is a known category or a large number
    bool codes;  // some cell is the code of a word that does not spell it, or no word is a number
} cell_evidence;

// Adds what a column of a host view suggests.
void evidence_gather(const lexicon *known, const batch *view, int64_t column, cell_evidence *seen);
// Warns that a column's numbers are read as codes. `column` is as a message shows it.
void warn_of_codes(comm *ranks, const char *column, const lexicon *known);

// It starts zeroed, but for the fields that the caller sets.
typedef struct {
    // The caller sets these. The arrays are of the columns to replace.
    const int32_t *columns; // of the views, ascending
    const lexicon *const *known;
    int64_t count;
    int threads;

    int64_t unseen; // 0, or one more than the first place in `columns` with an unknown number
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
