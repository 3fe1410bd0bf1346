// Makes the output files of all ranks appear together, or not at all.
#pragma once

#include "base/file/output_set.h"
#include "comm/comm.h"

BEGIN_C

// Collective. If every rank passes STAVE_OK, each renames the files of its set. After a failure on
// any rank, all keep their earlier files. Either way the set is left empty. `ranks` is NULL for a
// process that works alone.
stave_status comm_commit_outputs(comm *ranks, output_set *set, stave_status status);

// Collective. As stave_file_writers().
stave_status comm_count_writers(comm *ranks, const char *const *paths, int count, int written,
                                int *writers);

END_C
