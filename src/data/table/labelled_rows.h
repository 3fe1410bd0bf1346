// What a table knows about its rows apart from their features: labels, weights, queries and base
// margins. XGBoost calls this a DMatrix's meta info.
#pragma once

#include "comm/comm.h"

BEGIN_C

#define MAX_ROWS ((int64_t)INT32_MAX)
#define MAX_COLUMNS ((int64_t)1 << 24)

enum { PLACE_BYTES = 512, MAX_CLASSES = 10000 };

// One column of labels holds finite numbers, or words. Several columns hold any numbers: NaN is a
// missing label, and the objective decides whether that, or an infinity, is allowed.
typedef struct {
    double *values;  // [rows][label_columns()], or NULL; with words, the index of the row's word
    int64_t several; // the number of columns if there are two or more, and otherwise 0
    char **names;    // of several columns, if they have names; else NULL
    char **words;    // the distinct labels sorted by bytes, if any label is not a number
    int64_t word_count;
    // With words, the first, for messages: `"abc" at train.csv line 12`.
    char first_word_place[PLACE_BYTES];
    char merged_pair[PLACE_BYTES]; // two labels that read as one number, if any: `"007" and "7"`
} table_labels;

static inline int64_t label_columns(const table_labels *labels) {
    return labels->several ? labels->several : 1;
}

// A table and a shard each have one. It owns its arrays, which are in host memory and are the same
// on every rank. Objectives and metrics take this, and need not know where the features are.
typedef struct {
    comm *ranks;  // those of the table or shard
    char *origin; // what messages call the table: its path, or "the table"
    int64_t rows;
    table_labels labels;
    float *weights;               // finite and not negative; NULL means that all are 1
    int64_t *group_start, groups; // each query's first row, and then `rows`; NULL without queries
    double *margins;              // [margin_outputs][rows], all finite; or NULL
    int64_t margin_outputs;
    table_labels folds; // the column of --fold, which is read as one of labels is
    // Each row's number in this rank's own file, or -1 if that lacks it. NULL unless rows were left
    // out or reordered. It is only for messages, and a saved shard does not keep it.
    int64_t *file_row;
} labelled_rows;

// What a message calls a row: its place in `origin`, counted from 1.
static inline long long row_number(const labelled_rows *data, int64_t row) {
    return 1 + (data->file_row && data->file_row[row] >= 0 ? data->file_row[row] : row);
}

static inline stave_row_info row_info_of(const labelled_rows *data) {
    stave_row_info info = {data->rows,
                           data->labels.words ? NULL : data->labels.values,
                           label_columns(&data->labels),
                           data->weights,
                           data->group_start,
                           data->groups,
                           {0}};
    return info;
}

// Makes a deep copy. Clear it after a failure too.
stave_status labelled_rows_copy(labelled_rows *copy, const labelled_rows *from);
void labelled_rows_clear(labelled_rows *meta);
// Copies labels' values on the rank's threads. The caller frees `*copy`.
stave_status labels_copy_values(comm *ranks, const double *values, int64_t count, double **copy);
void labels_clear(table_labels *labels);
// Whether two sets of labels have the same value, or word, at an index of their `values`.
bool labels_agree(const table_labels *a, const table_labels *b, int64_t at);
// Removes the words that no row has, once rows have been left out.
stave_status labels_drop_unused_classes(table_labels *labels, int64_t rows);

// Each returns why a value cannot be used, such as "is negative", or NULL if it can.
const char *label_fault(double label);
const char *weight_fault(double weight);
const char *no_fault(double label); // for labels of several columns

END_C
