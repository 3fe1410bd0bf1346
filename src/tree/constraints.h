// Reading --monotone and --interactions against a table's columns.
#pragma once

#include "data/bin/shard.h"
#include "data/table/column_choice.h"
#include "options/options.h"
#include "tree/interactions.h"

// Arrays are NULL where the option constrains nothing.
typedef struct {
    int8_t *monotone;   // +1, 0 or -1 for each of the table's columns
    group_word *groups; // ascending by column, and then by word
    int64_t group_words;
    bool any_monotone, any_group; // a group may be empty
} constraints;

// `lists` is NULL where no column is categorical. The caller frees both arrays, after a failure
// too.
stave_status constraints_read(column_names known, const categories *lists,
                              const stave_options *options, constraints *out);
// Collective. The same for a shard's columns. A party names its own columns, and learns of the
// others' only which groups they are in, and whether any is monotone.
stave_status constraints_for_shard(const shard *data, const stave_options *options,
                                   constraints *out);
