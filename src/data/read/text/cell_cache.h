// Remembers what a thread made of the short cells that it met last, as words repeat a great deal.
//
// Unlike a lookup in a word set, a hit takes no branch that depends on the word's length.
#pragma once

#include "data/table/text/cells.h"

BEGIN_C

enum { MEMO_WORDS = 4, MEMO_BYTES = MEMO_WORDS * 8, MEMO_BITS = 12, MEMO_ENTRIES = 1 << MEMO_BITS };

typedef struct {
    uint64_t text[MEMO_WORDS]; // filled up with zeros
    uint32_t tag;              // of the field and the quoting; 0 where there is no cell
    float value;
} memo_entry;

// `memo` has MEMO_ENTRIES entries, and MEMO_BYTES can be read from the cell's start. If the cell is
// there, it returns true. Either way the cell has `*entry` from now on, or NULL if it is too long,
// so after false the caller sets the entry's value, or its tag to 0.
static inline bool memo_find(memo_entry *memo, int64_t field, cell text, memo_entry **entry) {
    static const uint64_t masks[2 * MEMO_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    const int64_t length = text.end - text.begin;
    *entry = NULL;
    if (length > MEMO_BYTES) return false;
    const uint32_t tag = 2 * ((uint32_t)field + 1) + text.quoted;
    uint64_t key[MEMO_WORDS], hash = tag * 0xd6e8feb86659fd93U;
    for (int64_t i = 0; i < MEMO_WORDS; i++) {
        uint64_t mask;
        memcpy(&key[i], text.begin + 8 * i, sizeof *key);
        memcpy(&mask, (const char *)masks + MEMO_BYTES - length + 8 * i, sizeof mask);
        key[i] &= mask;
        hash += key[i] ^ key[i] >> (29 + i);
    }
    memo_entry *found = *entry = &memo[hash * 0x9e3779b97f4a7c15U >> (64 - MEMO_BITS)];
    uint64_t differs = found->tag ^ tag;
    for (int i = 0; i < MEMO_WORDS; i++) differs |= found->text[i] ^ key[i];
    if (!differs) return true;
    for (int i = 0; i < MEMO_WORDS; i++) found->text[i] = key[i];
    found->tag = tag;
    return false;
}

END_C
