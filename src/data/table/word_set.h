// A hash set of byte strings, which numbers them from 0 in the order in which they are added.
#pragma once

#include "data/table/text/text_pool.h"

BEGIN_C

// It starts zeroed.
typedef struct {
    int64_t count;
    text_pool pool;
    int64_t *ends, end_capacity; // of each word in the pool, after its terminator
    int32_t *slots;              // one more than a word's number, or 0
    int64_t slot_count;          // a power of two
} word_set;

// `number` may be NULL.
stave_status word_set_add(word_set *set, const void *word, int64_t length, int32_t *number);
// A word's number, or -1.
int32_t word_set_find(const word_set *set, const void *word, int64_t length);
// The word has a terminator, and is valid until the set changes. `length` may be NULL.
const char *word_set_at(const word_set *set, int64_t number, int64_t *length);
// Copies the words, sorted by bytes. The caller frees all `count` of them, after a failure too.
stave_status word_set_sorted(const word_set *set, char ***words);
void word_set_clear(word_set *set);

// For sending a set to another rank. The first appends the set to a message. The second adds the
// words of such a message to a set, and moves `*at` past them.
stave_status word_set_pack(const word_set *set, text_pool *message);
stave_status word_set_unpack(word_set *set, const char **at);

END_C
