// The groups of --interactions that each column is in, in room that follows the option's length.
#pragma once

#include "base/portable.h"

BEGIN_UNPADDED
// Which of the 64 groups from 64 * `word` on have a column. A column has no such entry where none
// does.
typedef struct {
    int32_t column, word;
    uint64_t bits;
} group_word;
END_UNPADDED

// In device memory, and all NULL without interaction constraints.
typedef struct {
    const group_word *words; // ascending by column, and then by word
    const int32_t *start;    // in `words`, of each of the table's columns and of the end
} column_groups;

SHARED uint64_t group_bits(column_groups groups, int32_t column, int32_t word) {
    for (int32_t low = groups.start[column], high = groups.start[column + 1]; low < high;) {
        const int32_t middle = low + (high - low) / 2;
        if (groups.words[middle].word == word) return groups.words[middle].bits;
        if (groups.words[middle].word < word)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}
