// Finds the category that a cell stands for, however its source spells it.
//
// A word is first looked up exactly as it is. If that fails, three looser matches are tried:
// "Private" finds " Private", a date or a time finds another spelling of the same instant, and
// "7.0" finds "7". A cell that is stored as a number has no spelling, so it is looked up by value:
// 7 finds "7", or else "07" if that is the only category with the value 7.
#pragma once

#include "data/table/category/number_word.h"
#include "data/table/reader.h"
#include "data/table/word_set.h"

BEGIN_C

// The hash tables for one column's categories. It starts zeroed.
struct category_lookup {
    word_set words;         // numbered by their codes
    word_set value_keys;    // the numbers and instants that the words spell
    int32_t *codes;         // by value key: its code, or NO_CATEGORY if several words have it
    word_set trimmed;       // the words that have spaces round them, without those
    int32_t *trimmed_codes; // likewise
    int64_t number_count;   // of the words that spell numbers
    bool large_integers;    // all are numbers, kept as words because float32 would merge some
    // The categories are numbers, and the largest in size is exactly FLOAT32_INTEGERS. A larger
    // cell is then an unknown category, although float32 may round it to a known one.
    bool ends_at_limit;
    bool borrowed; // its tables belong to another lookup
    bool coded;    // the caller's batches already hold codes in this column, and not values
};

// Replaces the categories, and keeps `coded` as it is. After a failure, clear the lookup as usual.
stave_status lookup_fill(category_lookup *known, const categories *column);
void lookup_clear(category_lookup *known);

// Whether every word of a column that has words spells a number.
bool words_are_numbers(const categories *column);

// Each returns a code, or NO_CATEGORY.
int32_t lookup_find_word(const category_lookup *known, cell word);
int32_t lookup_find_number(const category_lookup *known, const number_word *number);
// For a caller's string. That may have spaces round it, which a file's reader would have removed,
// so it is tried both with and without them.
int32_t lookup_find_string(const category_lookup *known, const char *string);

static inline bool lookup_rules_out(const category_lookup *known, double value) {
    return known->ends_at_limit && fabs(value) > FLOAT32_INTEGERS;
}

// Adds a number's word to a set of new categories, unless it is known or the set is past the limit.
stave_status lookup_collect(const category_lookup *known, const number_word *number,
                            word_set *found);

// Tells a reader the kind and the categories of each column that its rank holds. Both arrays have
// an item for each of those columns. An item of `known` is NULL if there are no categories yet.
stave_status reader_set_categories(table_reader *reader, const uint8_t *kinds,
                                   const categories *const *known);
void reader_forget_categories(table_reader *reader);

END_C
