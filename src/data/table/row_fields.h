// The steps by which a table that is being opened gets its labels, weights, queries, margins and
// IDs onto every rank.
#pragma once

#include "data/table/table.h"

BEGIN_C

// Collective. Each gives every rank the values of the ranks that have them, which must agree.
stave_status table_share_labels(table *data);
stave_status table_share_folds(table *data);
stave_status table_share_weights(table *data);
stave_status table_share_groups(table *data);
stave_status table_share_margins(table *data);
// Collective. The same for the reader's IDs, which rank 0 keeps. `name` is NULL on a rank without.
stave_status table_share_ids(table *data, const char *name);

// Sets this rank's margins from a row-major array.
stave_status table_keep_margins(table *data, const double *by_row, int64_t outputs);
// Checks that queries of these sizes make up the rows, and allocates their starts.
stave_status group_starts_from_sizes(const int64_t *sizes, int64_t groups, int64_t rows,
                                     int64_t **starts);

END_C
