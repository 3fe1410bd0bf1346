// A thread's cache of the short cells that it parsed last, because words repeat a great deal.
//
// Unlike a lookup in a word set, a hit takes no branch that depends on the word's length.
#pragma once

#include "data/table/text/cells.h"

BEGIN_C

enum {
    CELL_CACHE_WORDS = 4,
    CELL_CACHE_BYTES = CELL_CACHE_WORDS * 8,
    CELL_CACHE_BITS = 12,
    CELL_CACHE_ENTRIES = 1 << CELL_CACHE_BITS
};

typedef struct {
    uint64_t text[CELL_CACHE_WORDS]; // filled up with zeros
    uint32_t tag;                    // of the field and the quoting; 0 where there is no cell
    float value;
} cell_cache_entry;

// `cache` has CELL_CACHE_ENTRIES entries, and CELL_CACHE_BYTES must be readable from the cell's
// start. Returns true on a hit. On a miss it gives the cell an entry, and the caller must set that
// entry's value, or set its tag to 0. `*entry` is NULL if the cell is too long to cache.
static inline bool cell_cache_find(cell_cache_entry *cache, int64_t field, cell text,
                                   cell_cache_entry **entry) {
    static const uint64_t masks[2 * CELL_CACHE_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                                         UINT64_MAX};
    const int64_t length = text.end - text.begin;
    *entry = NULL;
    if (length > CELL_CACHE_BYTES) return false;
    const uint32_t tag = 2 * ((uint32_t)field + 1) + text.quoted;
    uint64_t key[CELL_CACHE_WORDS], hash = tag * 0xd6e8feb86659fd93U;
    for (int64_t i = 0; i < CELL_CACHE_WORDS; i++) {
        uint64_t mask;
        memcpy(&key[i], text.begin + 8 * i, sizeof *key);
        memcpy(&mask, (const char *)masks + CELL_CACHE_BYTES - length + 8 * i, sizeof mask);
        key[i] &= mask;
        hash += key[i] ^ key[i] >> (29 + i);
    }
    cell_cache_entry *found = *entry = &cache[hash * 0x9e3779b97f4a7c15U >> (64 - CELL_CACHE_BITS)];
    uint64_t differs = found->tag ^ tag;
    for (int i = 0; i < CELL_CACHE_WORDS; i++) differs |= found->text[i] ^ key[i];
    if (!differs) return true;
    for (int i = 0; i < CELL_CACHE_WORDS; i++) found->text[i] = key[i];
    found->tag = tag;
    return false;
}

END_C
