// Reading --monotone and --interactions against a table's columns.
#pragma once

#include "data/bin/shard.h"
#include "data/table/column_choice.h"
#include "options/options.h"
#include "tree/allowed/interactions.h"

// Arrays are NULL where the option constrains nothing.
typedef struct constraints {
    int8_t *monotone;   // +1, 0 or -1 for each of the table's columns
    group_word *groups; // ascending by column, and then by word
    int64_t group_words;
    bool any_monotone, any_group; // a group may be empty
} constraints;

// `lists` is NULL where no column is categorical. The caller frees both arrays, after a failure
// too.
stave_status constraints_read(column_names known, const categories *lists,
                              const stave_options *options, constraints *out);
// Collective. The same for a shard's columns.
stave_status constraints_for_shard(const shard *data, const stave_options *options,
                                   constraints *out);

// Is told of each column that a constraint names, and whether this rank knows that column.
typedef struct {
    stave_status (*note)(void *context, const char *name, bool found);
    void *context;
} column_observer;

// Not collective. Adds the options' constraints on shard_own_columns(), which it numbers from 0, to
// `out`. An unknown column is an error, unless there is an observer: it is then skipped.
stave_status constraints_add_own(const shard *data, const stave_options *options,
                                 const column_observer *observer, constraints *out);
