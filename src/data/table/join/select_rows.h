// Joining an open table with one that is somewhere else: looking up its IDs, and choosing its rows.
#pragma once

#include "data/table/table.h"
#include "data/table/word_set.h"

BEGIN_C

// Gives an ID to each row of a table that has none. Only rank 0 keeps them.
stave_status table_set_ids(table *data, const char *const *ids, int64_t rows);
// For rank 0, and a table that has IDs. Adds them to an empty set in the order of the rows, as a
// join compares them. It fails if one is missing or comes twice. Clear the set after a failure too.
stave_status table_index_ids(const table *data, word_set *ids);

// Collective. Makes the table's rows those that `rows` lists, which must be the same on all ranks.
// No row may come twice. Call it before the table's categories are found.
//
// If the table `leads` the join, the list ascends, and it keeps its labels, weights, queries,
// margins and IDs. Otherwise it loses those, and -1 stands for a row whose values are all missing.
stave_status table_select_rows(table *data, const int64_t *rows, int64_t count, bool leads);
// Removes the labels, weights, queries and margins.
void table_drop_labels(table *data);

END_C
