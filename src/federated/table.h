// Opening a party's table, which belongs to the party's own one-rank job.
#pragma once

#include "data/table/table.h"

// Collective over the federated job. As table_open(), but each party reads only its own file, and
// the rows are matched by private set intersection.
stave_status party_table_open(comm *job, const char *path, const stave_options *options,
                              table **out);
// Takes the outcome of opening a table from the caller's memory on comm_alone(job). In a federated
// job it refuses, and frees, a table that was said to hold all ranks' columns.
stave_status party_table_check_layout(const comm *job, stave_status status, stave_layout layout,
                                      table **data);
