// Finds the category that a cell stands for, however its source spells it.
//
// A word is first sought by its bytes. Failing that, "Private" finds " Private", a date or a time
// is sought by the instant that it names, and "7.0" is "7". A cell that is stored as a number has
// no spelling, and is sought by its value: 7 finds "7", or else "07" if no other has that value.
#pragma once

#include "data/table/category/number_word.h"
#include "data/table/reader.h"
#include "data/table/word_set.h"

BEGIN_C

// Of one column. It starts zeroed.
struct lexicon {
    word_set words;         // numbered by their codes
    word_set meanings;      // the values and instants that words spell
    int32_t *codes;         // of each meaning, or NO_CATEGORY if several words have it
    word_set trimmed;       // the words that have spaces round them, without those
    int32_t *trimmed_codes; // likewise
    int64_t number_count;   // of the words that spell numbers
    bool large_integers;    // all do, and are words because float32 would merge some
    // The categories are numbers that reach FLOAT32_INTEGERS and no further. A larger cell is none
    // of them, although float32 may round it to one.
    bool ends_at_limit;
    bool coded; // the cells of this column of a caller's batches are not values, but codes
};

// Replaces the categories, and leaves `coded`. After a failure, clear it as usual.
stave_status lexicon_fill(lexicon *known, const categories *column);
void lexicon_clear(lexicon *known);

// Whether every word of a column that has words spells a number.
bool words_are_numbers(const categories *column);

// Each returns a code, or NO_CATEGORY.
int32_t lexicon_find_word(const lexicon *known, cell word);
int32_t lexicon_find_number(const lexicon *known, const number_word *number);
// For a caller's string, which keeps the spaces round it that the reader of a file removes.
int32_t lexicon_find_string(const lexicon *known, const char *string);

static inline bool lexicon_rules_out(const lexicon *known, double value) {
    return known->ends_at_limit && fabs(value) > FLOAT32_INTEGERS;
}

// Adds a number's word to a set of new categories, unless it is known or the set is past the limit.
stave_status lexicon_collect(const lexicon *known, const number_word *number, word_set *found);

// Tells a reader the kinds of the columns that its rank holds, and their categories, which are NULL
// for none yet. Both arrays are by held column.
stave_status reader_set_categories(table_reader *reader, const uint8_t *kinds,
                                   const categories *const *known);
void reader_forget_categories(table_reader *reader);

END_C
