// Opening a party's table, which belongs to the party's own one-rank job.
#pragma once

#include "data/read/file_list.h"
#include "data/table/table.h"

// Collective over the federated job. As table_open_files(), but each party reads only its own file,
// and the rows are matched by private set intersection.
stave_status party_table_open(comm *job, table_paths paths, const stave_options *options,
                              table **out);
// Takes the outcome of opening a table from the caller's memory on comm_alone(job). In a federated
// job it refuses, and frees, a table that was said to hold all ranks' columns.
stave_status party_table_check_layout(const comm *job, stave_status status, stave_layout layout,
                                      table **data);
