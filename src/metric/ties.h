// Finds the rows that tie on their score, among rows that are sorted by it.
#pragma once

#include "base/portable.h"

// The value of a running sum before position `at`.
SHARED int64_t sum_before(const int64_t *totals, int64_t at) {
    return at ? totals[at - 1] : 0;
}

// The first position from `low` to `high` whose key is above `key` or, with `or_equal`, equal to
// it.
SHARED int64_t first_above(const uint64_t *keys, int64_t low, int64_t high, uint64_t key,
                           bool or_equal) {
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (keys[middle] < key || (keys[middle] == key && !or_equal))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The first position, from `first` on, whose key is that of `at`.
SHARED int64_t start_of_tie(const uint64_t *keys, int64_t first, int64_t at) {
    if (at == first || keys[at - 1] != keys[at]) return at;
    return first_above(keys, first, at, keys[at], true);
}

// The position after the last one before `end` whose key is that of `at`.
SHARED int64_t end_of_tie(const uint64_t *keys, int64_t at, int64_t end) {
    if (at + 1 == end || keys[at + 1] != keys[at]) return at + 1;
    return first_above(keys, at + 1, end, keys[at], false);
}
