// Output files that appear together or not at all.
//
// While a thread has a set open, output_file_close() leaves each finished file under its temporary
// name and adds it to the set. comm/outputs.h renames the files of all ranks' sets.
#pragma once

#include "base/file/output_file.h"

BEGIN_C

typedef struct pending_file {
    struct pending_file *next;
    output_file file; // closed, and still under its temporary name until `renamed`
    char *backup;     // a second name for the file that it replaces, or NULL
    bool replaces, renamed;
} pending_file;

typedef struct stave_outputs {
    pending_file *first; // in the order of writing
} output_set;

// Opens a set for the calling thread, which can have one at a time.
stave_status output_set_open(output_set **set);
// The calling thread's set, or NULL.
output_set *output_set_current(void);

// Renames the files in turn, up to the first failure. The files that they replace are kept.
stave_status output_set_rename(output_set *set);
// Empties the set, and returns `status`. If that is a failure, the earlier files are put back.
stave_status output_set_finish(output_set *set, stave_status status);

// Removes the temporary files and does nothing else, so a signal handler may call it.
void output_set_unlink(const output_set *set);
// Discards the files that were not renamed, and closes the set. Accepts NULL.
void output_set_free(output_set *set);

END_C
