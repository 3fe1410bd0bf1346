// Opening a table in a job that has links, so that all parties have the same rows in one order.
#pragma once

#include "data/table/table.h"

// Collective. As table_open(), for a job that has a session. Every party must open a table at this
// point, unless the others are servers. With IDs, each gets its rows in the label holder's order,
// and the holder's --unmatched says what becomes of a row that a party lacks. Without, the parties'
// numbers of rows must be equal. A feature party's table has no labels.
stave_status linked_table_open(comm *job, const char *path, const stave_options *options,
                               table **out);
// Collective. Takes the outcome of making a table from the caller's memory. If the job has links,
// this compares the parties' numbers of rows, and frees the table after a failure.
stave_status linked_table_compare(comm *job, stave_status status, table **data);
// Collective. As stave_table_set_ids(), in any job.
stave_status linked_table_set_ids(table *data, const char *const *ids, int64_t rows,
                                  const stave_options *options);
