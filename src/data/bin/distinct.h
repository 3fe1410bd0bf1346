// Small hash tables of columns' distinct values, which many threads fill at once.
#pragma once

#include "data/bin/cuts.h"

enum { EMPTY_KEY = 0 }; // no float has that key
enum { DISTINCT_BITS = 9, DISTINCT_SLOTS = 1 << DISTINCT_BITS, DISTINCT_PROBES = 32 };

// They start as zeros. A column's extra slot is filled if some value found no room.
typedef struct {
    uint32_t *keys; // [DISTINCT_SLOTS + 1][columns]
    int64_t columns;
} distinct_values;

SHARED uint32_t first_slot(uint32_t key, int bits) {
    return key * 0x9e3779b1U >> (32 - bits);
}

SHARED uint32_t *distinct_slot(distinct_values seen, int64_t column, uint32_t slot) {
    return seen.keys + slot * seen.columns + column;
}

// Puts the key in the slot if that is empty. Returns whether the slot has the key.
SHARED bool claim_slot(uint32_t *slot, uint32_t key) {
#ifdef __CUDA_ARCH__
    uint32_t held = *slot; // a slot changes only once, so a stale read costs only the atomic
    if (held == EMPTY_KEY) held = atomicCAS(slot, uint32_t(EMPTY_KEY), key);
#else
    uint32_t held = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (held == EMPTY_KEY) held = __sync_val_compare_and_swap(slot, EMPTY_KEY, key);
#endif
    return held == EMPTY_KEY || held == key;
}

SHARED void distinct_add(distinct_values seen, int64_t column, float value) {
    const uint32_t key = key_of(value), first = first_slot(key, DISTINCT_BITS);
    for (uint32_t at = first; at < first + DISTINCT_PROBES; at++)
        if (claim_slot(distinct_slot(seen, column, at % DISTINCT_SLOTS), key)) return;
    claim_slot(distinct_slot(seen, column, DISTINCT_SLOTS), key);
}
