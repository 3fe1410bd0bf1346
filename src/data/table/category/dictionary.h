// The state and the steps of the search for a table's categories, which dictionary.c and
// dictionary_numbers.c share.
#pragma once

#include "data/table/category/lookup.h"
#include "data/table/table.h"

BEGIN_C

// A model's categories, and the table's column for each of its columns.
typedef struct {
    int64_t columns;
    const categories *known;
    const int32_t *found;
    lookup_cache *cache; // NULL, or see table_borrow_categories()
} model_categories;

// Each array has an item for every column of the table, whichever rank holds it.
typedef struct {
    table *data;
    uint8_t *kinds;
    word_set *sets;           // of words, or of the bytes of floats
    const categories **known; // the model's, or NULL
} category_search;

// Close it after a failure too.
stave_status search_open(category_search *search, table *data);
void search_close(category_search *search);

// Whether this rank finds the column's numeric categories, and sends its categories to the others.
bool is_responsible_for(const table *data, int64_t column);
stave_status too_many_categories(const table *data, int64_t column);

// These are collective. Asks the reader to decide the kinds, and collect the words, of the columns
// that this rank holds.
stave_status search_words(category_search *search);
// Fills the sets of COLUMN_CODES that this rank is responsible for.
stave_status search_codes(category_search *search);
// Gives every rank all the kinds and sets.
stave_status search_share(category_search *search);
// After that, turns a column of COLUMN_CODES into words if float32 merges any of its integers.
stave_status search_large_integers(category_search *search);

END_C
