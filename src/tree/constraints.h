// Reading --monotone and --interactions against a table's columns.
#pragma once

#include "base/options.h"
#include "data/column_choice.h"
#include "data/shard.h"

// Arrays are over the table's columns, and NULL where the option constrains nothing.
typedef struct {
    int8_t *monotone; // +1, 0 or -1
    uint64_t *groups; // [columns][group_words]: a bit for each group that has the column
    int64_t group_words;
    bool any_monotone;
} constraints;

// `lists` is NULL where no column is categorical. The caller frees both arrays, after a failure
// too.
stave_status constraints_read(column_names known, const categories *lists,
                              const stave_options *options, constraints *out);
// Collective. The same for a shard's columns. A party names its own columns, and learns of the
// others' only which groups they are in, and whether any is monotone.
stave_status constraints_for_shard(const shard *data, const stave_options *options,
                                   constraints *out);
