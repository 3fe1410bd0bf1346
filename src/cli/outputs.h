// Checks on a command's output files, made before any long work.
#pragma once

#include "cli/arguments.h"

// Checks the files that are this rank's own, and with `writes` those of the whole job.
stave_status outputs_check_own(const arguments *call, int rank, int ranks, bool writes,
                               char message[COMPLAINT_BYTES]);
// Collective. The same on every rank.
stave_status outputs_check(stave_job *job, const arguments *call, bool writes);
// Collective. Refuses a file of this rank's that another rank would write. With `own_report`, this
// rank writes a report even if it does not write the job's other outputs.
stave_status outputs_check_others(stave_job *job, const arguments *call, bool writes,
                                  bool own_report);
// Collective. Whether another party would write the same file, found without comparing paths.
// `pattern` may be NULL.
stave_status outputs_find_shared(stave_job *job, const char *pattern, bool *shared);
