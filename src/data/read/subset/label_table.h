// A *label table* is a --label-file that has named or numbered columns, of which --label chooses,
// such as a file of phenotypes. Its rows are matched to the data's by their IDs.
#pragma once

#include "data/read/formats.h"
#include "data/read/subset/kept_rows.h"

BEGIN_C

// It starts zeroed, and `reader` stays NULL if the options name no label table.
typedef struct {
    table_reader *reader;
    field_plan plan;
    row_metadata found;
} label_table;

static inline bool has_label_table(const stave_options *options) {
    return options->label_file && options->label;
}

// Not collective. Reads the table, and removes it and the roles that it fills from `options`.
// Those that remain are for the data's own columns.
stave_status label_table_read(label_table *labels, const table_reader *data, stave_options *options,
                              int64_t block_bytes);
// A column of the data must not be a feature if the table gives a role to one of the same name.
// This sets such fields in `excluded`.
stave_status label_table_exclude_copies(const label_table *labels, const table_reader *data,
                                        bool *excluded);
// Not collective, and for a rank that keeps the data's IDs. Moves the table's labels and other
// roles into `metadata`, in the data's order. Rows that get no label are added to the filter.
stave_status label_table_join(label_table *labels, table_reader *data, row_metadata *metadata,
                              row_filter *filter);
void label_table_close(label_table *labels);

END_C
