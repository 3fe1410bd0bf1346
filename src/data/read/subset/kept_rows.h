// Leaves rows out of a table that is being opened, as if its file did not have them.
//
// The rows that stay become the reader's `order`, which then ascends.
#pragma once

#include "data/table/reader.h"
#include "options/options.h"

BEGIN_C

// Which of a file's rows to leave out. It starts zeroed, and its owner frees `left_out`.
typedef struct {
    bool *left_out;     // by row; NULL until there is one
    int64_t unlabelled; // how many are left out for lack of a label
    int64_t absent;     // how many of those the label table does not list
    int64_t first_unlabelled;
    const char *label_table; // its path, if there is one
} row_filter;

static inline bool filter_keeps(const row_filter *filter, int64_t row) {
    return !filter->left_out || !filter->left_out[row];
}

stave_status filter_leave_out(row_filter *filter, int64_t row, int64_t rows);
// Leaves out a row for lack of a label, and counts it.
stave_status filter_unlabelled(row_filter *filter, int64_t row, int64_t rows);
// Not collective, and for a rank that keeps the IDs, which are in `id_field`. Starts the filter
// with the rows whose IDs are not listed in the file at `path`, that of --only-rows.
stave_status filter_unlisted(row_filter *filter, const char *path, table_reader *reader,
                             int64_t id_field, const row_metadata *metadata);
// Whether a row has a label in any column. There must be labels.
bool row_has_label(const table_labels *labels, int64_t row);

// The IDs that a first pass has read, for a rank that keeps them. They are only borrowed.
static inline row_ids ids_read(const table_reader *reader, const row_metadata *metadata) {
    return (row_ids){.spilled = reader->row_ids.spilled, .in_memory = metadata->ids};
}

// Collective over `job`. Leaves out the filter's rows and those without a label, and warns of the
// latter. If `aligned`, the ranks' rows correspond by position, so each rank leaves out those that
// any does. It fails instead if the option missing-labels does not allow that.
stave_status leave_out_rows(comm *job, bool aligned, const stave_options *options,
                            row_filter *filter, table_reader *reader, row_metadata *metadata);

// Fails at the first missing weight or margin in the rows that will stay. `source` gives the
// reader's row for each of the metadata's, or is NULL if they are the same. `options` name
// any files that the values came from.
stave_status refuse_missing_values(table_reader *reader, const row_metadata *metadata,
                                   const int64_t *source, const row_filter *filter,
                                   const stave_options *options);

END_C
