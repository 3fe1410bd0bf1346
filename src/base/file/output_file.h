// Writes a file atomically: it appears complete, or not at all.
//
// The bytes go to a temporary file beside the real one, which is synced and then renamed over it.
// A symbolic link is written through. Devices, pipes and /dev/stdout are written directly.
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/status.h"

BEGIN_C

typedef struct {
    FILE *stream;
    char *path;      // as given, for messages
    char *target;    // the path with its links followed
    char *temporary; // NULL when writing directly
    int error;       // the errno of the first failed write
    bool at_once;    // set after opening, to keep the file out of the thread's set of outputs
} output_file;

// After a failure there is nothing to close.
stave_status output_file_open(output_file *file, const char *path);
// A failure is also kept for output_file_close(), so a caller may leave the check until then.
stave_status output_file_write(output_file *file, const void *data, size_t bytes);
// Puts the file in place if `status` and every write were good, and otherwise discards it. Returns
// `status`, or its own failure. A zeroed file may be closed.
stave_status output_file_close(output_file *file, stave_status status);
// Takes over a complete file that still has its temporary name, and zeroes `file`.
typedef stave_status (*take_file_fn)(output_file *file);
// Makes output_file_close() on this thread hand each complete file to `take`, instead of renaming
// it. NULL ends that. output_set.h uses this to rename several files together.
void output_file_defer_renaming(take_file_fn take);
// Frees a closed file's paths, and removes its temporary unless that was `renamed`.
void output_file_release(output_file *file, bool renamed);
// The failure to write `path`, for an errno.
stave_status output_file_error(const char *path, int error);

// Whether two paths lead to one regular file, or would if it were created.
bool output_file_same(const char *first, const char *second);
// Whether a file would be renamed to this path, and not written directly. If so, `target` gets the
// path with its links followed.
bool output_file_is_replaced(const char *path, char target[PATH_MAX]);

// Copies a path with each "{rank}" in it filled in. The caller frees it, after a failure too.
stave_status path_for_rank(const char *pattern, int rank, char **path);
// What messages call the files of all ranks, as in "the table in p0.csv to p3.csv". A path without
// "{rank}" is copied. The caller frees it, after a failure too.
stave_status path_for_messages(const char *pattern, int ranks, char **text);

// Fails as output_file_open() would, and changes nothing: for use before long work.
stave_status output_file_check(const char *path);

END_C
