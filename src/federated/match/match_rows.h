// Opening a table in a job that has links, so that all parties have the same rows in one order.
#pragma once

#include "data/read/file_list.h"
#include "data/table/table.h"

// Collective. As table_open_files(), for a job that has a session. Every party must open a table at
// this point, unless the others are servers. With IDs, each gets its rows in the label holder's
// order, and the holder's --unmatched says what becomes of a row that a party lacks. Without, the
// parties' numbers of rows must be equal. A feature party's table has no labels.
stave_status linked_table_open(comm *job, table_paths paths, const stave_options *options,
                               table **out);
// Collective, in a job that trains with other organisations. A table in the caller's memory waits
// for its IDs. If it has got none by its first use, this matches its rows by their position.
stave_status linked_table_compare(table *data, const stave_options *options);
// Collective. As stave_table_set_ids(), in any job.
stave_status linked_table_set_ids(table *data, const char *const *ids, int64_t rows,
                                  const stave_options *options);
