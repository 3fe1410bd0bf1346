// Spells a number in one standard way, so that it can be a category in a column of words (strings).
// An integer is spelt with all its decimal digits.
#pragma once

#include "data/table/text/cells.h"

BEGIN_C

enum { NUMBER_WORD_BYTES = 48 };
#define FLOAT32_INTEGERS 0x1p24 // float32 holds every integer up to this

typedef struct {
    char text[NUMBER_WORD_BYTES]; // with a terminator
    int length;
    double value; // the nearest
} number_word;

static inline cell whole_word(const char *word) {
    return (cell){word, word + strlen(word), false};
}

// Spells `value + remainder`. The remainder is what float64 lost of a 64-bit integer, or else 0.
number_word number_word_of(double value, int remainder);
// Reads a number from text and respells it, keeping every digit of an integer: "007" and "7.0" both
// give "7". Returns false if the text is not a number.
bool number_word_read(cell text, number_word *word);
// Whether it is an integer of up to 64 bits that float32 would round to another.
bool number_word_merges(const number_word *word);

END_C
