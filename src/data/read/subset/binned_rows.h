// A reader of a table that has already been binned. It has only the number of rows and their IDs,
// so that files of labels, weights and the like can be matched to those rows as to any table's.
#pragma once

#include "data/table/table.h"

BEGIN_C

typedef struct {
    const labelled_rows *rows;
    const row_ids *ids; // as a shard has them
    bool has_variants;  // the table came from PLINK files
} binned_rows;

// Collective. Opens a table without features from the files that the options name, such as
// --label-file. If rows are left out, the reader's `order` lists those that stay.
stave_status table_open_beside_bins(binned_rows binned, const stave_options *options, table **out);

END_C
