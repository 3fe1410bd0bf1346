// Finds the feature that an option refers to, by its name or by its index in the user's file.
#pragma once

#include <stdbool.h>

#include "data/table/name_index.h"
#include "data/table/text/text_pool.h"

BEGIN_C

// What a table, a shard or a model knows of its features. It owns nothing.
typedef struct {
    char *const *names; // or NULL
    int64_t columns;
    const int64_t *dropped; // ascending: the file's columns that are not features
    int64_t dropped_count;
    bool names_only; // the file's layout is not known, so an index would be a guess
} column_names;

// Looks up the items of an option's list.
typedef struct {
    column_names known;
    name_index by_name;
    bool terse; // a failure's message will not be shown, so it need not suggest a spelling
} column_finder;

stave_status column_finder_open(column_finder *finder, const column_names *known);
// A finder that failed to open may be closed.
void column_finder_close(column_finder *finder);

// `text` is a name, or else an index from 0 that counts the label and the other dropped columns.
// `option` has no dashes, and starts the message of a failure.
stave_status column_choose(const column_finder *finder, const char *option, const char *text,
                           int32_t *feature);
// The same for a comma-separated list, in which a name that holds a comma is in double quotes. The
// caller frees `*features`, which are in the list's order, after a failure too.
stave_status column_choose_list(const column_names *known, const char *option, const char *list,
                                int32_t **features, int64_t *count);

// A feature's index in the user's file.
int64_t column_file_index(const column_names *known, int64_t feature);

// The index that `text` spells, or -1.
int64_t column_index_in(const char *text);
// Calls `take` with each item of a comma-separated list that is not empty.
stave_status column_list_each(const char *list, stave_status (*take)(void *, const char *),
                              void *context);
// Appends an item to such a list, in double quotes, and then a comma.
stave_status column_list_add(text_pool *list, const char *item);
// Call this when the error message says that no column is called `name`. It appends the nearest
// spelling and the first few names, and returns the failure.
stave_status column_unknown(char *const *names, int64_t count, const char *name);

END_C
