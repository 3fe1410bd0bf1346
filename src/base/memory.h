// Host allocations that fail with a status. Release them with free().
#pragma once

#include "base/status.h"

BEGIN_C

// `pointer` is the address of the pointer to set. The items start as zeros.
stave_status host_allocate(void *pointer, int64_t count, size_t size);
// Makes room for `count` items in a growing array. Added items are not cleared, and a failure
// leaves the array as it was.
stave_status host_reserve(void *pointer, int64_t *capacity, int64_t count, size_t size);
stave_status host_copy_text(char **copy, const char *text);
// These two copy an array, or set the copy to NULL if the array is NULL. After a failure, free the
// copy as usual.
stave_status host_duplicate(void *pointer, const void *items, int64_t count, size_t size);
stave_status host_copy_texts(char ***copies, char *const *texts, int64_t count);
// Asks for huge pages for a new array that is about to be written in full. A long array then takes
// far less time to fill and to free.
void host_prefer_huge_pages(void *items, int64_t bytes);
// The largest resident size that this process has had.
int64_t host_peak_bytes(void);
// Frees `count` strings and the array that holds them, which may be NULL.
void host_free_texts(char **texts, int64_t count);

// Many short strings take several times less memory if they share one allocation with the array
// that points to them. host_free_texts() frees such an array too, but never free() one of its
// strings.
typedef struct {
    char **texts;
    int64_t count; // added so far
    char *unused;
} packed_texts;

// Makes room for `count` strings, whose lengths add up to at most `length`.
stave_status host_pack_begin(packed_texts *pack, int64_t count, int64_t length);
// Adds a string of `length` zero bytes and a terminator, for the caller to fill.
char *host_pack_add(packed_texts *pack, int64_t length);

#define ALLOCATE(array, count) host_allocate(&(array), (count), sizeof(__typeof__(*(array))))
#define DUPLICATE(array, items, count)                                                             \
    host_duplicate(&(array), (items), (count), sizeof(__typeof__(*(array))))
#define RESERVE(array, capacity, count)                                                            \
    host_reserve(&(array), &(capacity), (count), sizeof(__typeof__(*(array))))

END_C
