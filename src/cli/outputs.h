// Checks a command's output paths before any long work starts.
#pragma once

#include "cli/parse/arguments.h"

// Checks the outputs that belong to this rank alone, such as its shard. With `is_writer`, it also
// checks the outputs of the whole job. A failure is described in `message`.
stave_status outputs_check_own(const arguments *args, int rank, int ranks, bool is_writer,
                               char message[ERROR_BYTES]);
// Collective. Runs outputs_check_own() on every rank, and fails on all if it fails on any.
stave_status outputs_check(stave_job *job, const arguments *args, bool is_writer);
// Collective. Fails if another rank would overwrite a file that this rank reads or writes. With
// `own_report`, this rank writes a report even if it does not write the job's other outputs.
stave_status outputs_check_others(stave_job *job, const arguments *args, bool is_writer,
                                  bool own_report);
// Collective. Finds out whether another party would write the same file as this one, without
// revealing either party's path. `pattern` may be NULL.
stave_status outputs_find_shared(stave_job *job, const char *pattern, bool *shared);
