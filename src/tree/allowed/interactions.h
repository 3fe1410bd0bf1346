// The groups of --interactions that each column is in, stored sparsely, so that memory grows with
// the option's length and not with columns times groups.
#pragma once

#include "base/portable.h"

BEGIN_UNPADDED
// Bit i says whether `column` is in group 64 * `word` + i. A word with no bit set is not stored.
typedef struct {
    int32_t column, word;
    uint64_t bits;
} group_word;
END_UNPADDED

// In device memory, and all NULL without interaction constraints.
typedef struct {
    const group_word *words; // ascending by column, and then by word
    const int32_t *start;    // [table's columns + 1] where each column's words start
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
