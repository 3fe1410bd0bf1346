// A hash set of byte strings, which numbers them from 0 in the order in which they are added.
#include "data/table/word_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/category/categories.h"

enum { FIRST_SLOTS = 16 };

static inline uint64_t mix(uint64_t hash, uint64_t bytes) {
    hash = (hash ^ bytes) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

// Takes eight bytes at a time, and covers the rest by loads that overlap.
static inline uint64_t hash_of(const unsigned char *word, int64_t length) {
    uint64_t hash = (uint64_t)length, bytes = 0;
    if (length >= 8) {
        for (int64_t at = 0; at + 8 < length; at += 8) {
            memcpy(&bytes, word + at, 8);
            hash = mix(hash, bytes);
        }
        memcpy(&bytes, word + length - 8, 8);
    } else if (length >= 4) {
        uint32_t first, last;
        memcpy(&first, word, 4);
        memcpy(&last, word + length - 4, 4);
        bytes = (uint64_t)first << 32 | last;
    } else if (length) {
        bytes = (uint64_t)word[0] << 24 | (uint64_t)word[length / 2] << 16 | word[length - 1] << 8;
    }
    return mix(mix(hash, bytes), 0);
}

const char *word_set_at(const word_set *set, int64_t number, int64_t *length) {
    const int64_t start = number ? set->ends[number - 1] : 0;
    if (length) *length = set->ends[number] - start - 1;
    return set->pool.bytes + start;
}

// The word's slot, or the empty one where it belongs.
static int32_t *slot_of(const word_set *set, const void *word, int64_t length) {
    for (uint64_t at = hash_of(word, length);; at++) {
        int32_t *slot = &set->slots[at & (uint64_t)(set->slot_count - 1)];
        if (!*slot) return slot;
        int64_t size;
        const char *other = word_set_at(set, *slot - 1, &size);
        if (size == length && memcmp(other, word, (size_t)length) == 0) return slot;
    }
}

static stave_status grow(word_set *set) {
    const int64_t count = max_i64(FIRST_SLOTS, 2 * set->slot_count);
    int32_t *slots;
    TRY(ALLOCATE(slots, count));
    free(set->slots);
    set->slots = slots;
    set->slot_count = count;
    for (int64_t i = 0, length; i < set->count; i++) {
        const char *word = word_set_at(set, i, &length);
        *slot_of(set, word, length) = (int32_t)(i + 1);
    }
    return STAVE_OK;
}

stave_status word_set_add(word_set *set, const void *word, int64_t length, int32_t *number) {
    if (2 * set->count >= set->slot_count) TRY(grow(set));
    int32_t *slot = slot_of(set, word, length);
    if (!*slot) {
        TRY(RESERVE(set->ends, set->end_capacity, set->count + 1));
        TRY(pool_add_text(&set->pool, word, length));
        set->ends[set->count++] = set->pool.size;
        *slot = (int32_t)set->count;
    }
    if (number) *number = *slot - 1;
    return STAVE_OK;
}

int32_t word_set_find(const word_set *set, const void *word, int64_t length) {
    return set->count ? *slot_of(set, word, length) - 1 : -1;
}

stave_status word_set_sorted(const word_set *set, char ***words) {
    TRY(ALLOCATE(*words, set->count));
    for (int64_t i = 0; i < set->count; i++)
        TRY(host_copy_text(&(*words)[i], word_set_at(set, i, NULL)));
    qsort(*words, (size_t)set->count, sizeof **words, compare_category_words);
    return STAVE_OK;
}

void word_set_clear(word_set *set) {
    free(set->pool.bytes);
    free(set->ends);
    free(set->slots);
    *set = (word_set){0};
}

stave_status word_set_pack(const word_set *set, text_pool *message) {
    TRY(pool_append(message, &set->count, sizeof set->count));
    for (int64_t i = 0, length; i < set->count; i++) {
        const char *word = word_set_at(set, i, &length);
        TRY(pool_append(message, &length, sizeof length));
        TRY(pool_append(message, word, length));
    }
    return STAVE_OK;
}

stave_status word_set_unpack(word_set *set, const char **at) {
    int64_t count, length;
    memcpy(&count, *at, sizeof count);
    *at += sizeof count;
    for (int64_t i = 0; i < count; i++) {
        memcpy(&length, *at, sizeof length);
        TRY(word_set_add(set, *at + sizeof length, length, NULL));
        *at += sizeof length + (size_t)length;
    }
    return STAVE_OK;
}
