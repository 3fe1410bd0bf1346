// Divides a shard's rows into the folds of a cross-validation.
#pragma once

#include "data/bin/shard.h"

// It is the same on every rank, and is in host memory.
typedef struct {
    int64_t count;
    int32_t *of_row; // each row's fold, from 0. A row of weight zero has one too
    char **names;    // by fold, for messages
} fold_list;

// Takes the folds from `column`, which has a value for each row, or draws --folds of them if it is
// NULL. It refuses an empty fold, and one that holds a whole class. Clear the list after a failure
// too.
stave_status folds_choose(const shard *data, const table_labels *column,
                          const stave_options *options, fold_list *folds);
void folds_clear(fold_list *folds);

static inline uint64_t fold_seed_of(const stave_options *options) {
    return (uint64_t)(options->fold_seed == OPTION_AUTO ? options->seed : options->fold_seed);
}
