// Counter-based random numbers: each depends only on a key and a counter, so every rank, thread and
// device gets the same one.
#pragma once

#include "base/portable.h"

// What the draws are for, so that two uses of one seed are independent.
typedef enum {
    RANDOM_CUT_SAMPLE = 1,
    RANDOM_ROUNDING = 2,
    RANDOM_COLUMNS = 3,
    RANDOM_ROW_SAMPLE = 16,
    RANDOM_RANKING = 17,
    RANDOM_FOLDS = 32,
    RANDOM_SEARCH = 33,
} random_purpose;

// The SplitMix64 sequence that starts at `key`.
SHARED uint64_t random_draw(uint64_t key, uint64_t counter) {
    uint64_t x = key + (counter + 1) * 0x9e3779b97f4a7c15ULL;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

SHARED uint64_t random_key(uint64_t seed, random_purpose purpose, uint64_t index) {
    return random_draw(random_draw(seed, purpose), index);
}
