// Counts and collects the words in some columns of delimited text.
#pragma once

#include "data/read/text/text.h"
#include "data/table/word_set.h"

BEGIN_C

// The counts of one column's cells, in the rows of positive weight.
typedef struct {
    int64_t words, numbers, missing; // cells
    int64_t inexact;                 // numbers that float32 merges, or that are ambiguous
    int64_t zero_weight_words;       // words in rows of weight zero
    int64_t first_row;               // of a word, if there is any
    quotation first_word;
    word_set seen; // it stops growing once it has more than MAX_CATEGORIES
} column_counts;

typedef struct {
    const float *weights;  // or NULL
    const int32_t *fields; // ascending
    int64_t count;
    // If set, plain numbers and records that have only numbers are skipped, and so are not counted.
    bool quick;
    const bool *keeps_numbers; // for each of `fields`: its numbers are collected as words too

    column_counts **counts; // the result for each of `fields`; NULL if nothing was counted
} word_counting;

// Collective over the ranks that share the file, which all get the same counts.
stave_status count_words(text_reader *reader, word_counting *counting);
void word_counting_clear(word_counting *counting);

END_C
