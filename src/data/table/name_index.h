// Sorts column names, so that each of a long list of them is found by a binary search.
#pragma once

#include "base/status.h"

BEGIN_C

typedef struct {
    const char *name; // borrowed
    int64_t column;
} named_column;

// The columns that a search found. Those of one spelling are adjacent, and in ascending order.
typedef struct {
    const named_column *items;
    int64_t count;
} name_matches;

// A zeroed index is valid, and has no names.
typedef struct {
    named_column *sorted;
    int64_t count;
} name_index;

// `names`, or any of them, may be NULL. They must outlive the index.
stave_status name_index_build(name_index *index, char *const *names, int64_t count);
void name_index_clear(name_index *index);

name_matches name_index_find(const name_index *index, const char *name);
// The same in any letter case.
name_matches name_index_find_caseless(const name_index *index, const char *name);

END_C
