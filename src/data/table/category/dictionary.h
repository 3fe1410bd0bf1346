// The search for a table's categories, as dictionary.c and dictionary_numbers.c share it.
#pragma once

#include "data/table/category/lexicon.h"
#include "data/table/table.h"

BEGIN_C

// A model's categories, and the table's column for each of its columns.
typedef struct {
    int64_t columns;
    const categories *known;
    const int32_t *found;
} model_side;

// The arrays are by column, over all ranks.
typedef struct {
    table *data;
    uint8_t *kinds;
    word_set *sets;           // of words, or of the bytes of floats
    const categories **known; // the model's, or NULL
} search;

// Close it after a failure too.
stave_status search_open(search *job, table *data);
void search_close(search *job);

// Whether this rank is the one to find a column's numbers, and to tell the others of its set.
bool answers_for(const table *data, int64_t column);
stave_status too_many_categories(const table *data, int64_t column);

// These are collective.
// Has the reader settle the kinds, and fill the sets of words, of the columns that this rank holds.
stave_status search_words(search *job);
// Fills the sets of COLUMN_CODES that this rank answers for.
stave_status search_codes(search *job);
// Gives every rank all the kinds and sets.
stave_status search_share(search *job);
// After that, turns a column of COLUMN_CODES into words if float32 merges any of its integers.
stave_status search_large_integers(search *job);

END_C
