// Counts and collects the words in some columns of delimited text.
#pragma once

#include "data/read/text/text.h"
#include "data/table/word_set.h"

BEGIN_C

// What one column has in the rows of positive weight.
typedef struct {
    int64_t words, numbers, missing; // cells
    int64_t inexact;                 // numbers that float32 merges, or that are ambiguous
    int64_t waste;                   // words in the other rows
    int64_t first_row;               // of a word, if there is any
    quotation first_word;
    word_set seen; // it stops growing once it has more than MAX_CATEGORIES
} tally;

typedef struct {
    const float *weights;  // or NULL
    const int32_t *fields; // ascending
    int64_t count;
    // Passes over plain numbers, and records that have only numerals, which are then not counted.
    bool quick;
    const bool *keeps_numbers; // by place in `fields`: numbers are collected as words

    tally **tallies; // the result, by place in `fields`; NULL where there is nothing to tell
} census;

// Collective over the team, all of which gets the same tallies.
stave_status census_take(text_reader *reader, census *job);
void census_clear(census *job);

END_C
