// A file that appears whole or not at all.
//
// The bytes go to a temporary file beside the real one, which is synced and then renamed over it.
// A symbolic link is written through. Devices, pipes and /dev/stdout are written directly.
#pragma once

#include <stdio.h>

#include "base/status.h"

BEGIN_C

typedef struct {
    FILE *stream;
    char *path;      // as given, for messages
    char *target;    // the path with its links followed
    char *temporary; // NULL when writing directly
    int error;       // the errno of the first failed write
} output_file;

// After a failure there is nothing to close.
stave_status output_file_open(output_file *file, const char *path);
// A failure is also kept for output_file_close(), so a caller may leave the check until then.
stave_status output_file_write(output_file *file, const void *data, size_t bytes);
// Puts the file in place if `status` and every write were good, and otherwise discards it. Returns
// `status`, or its own failure. A zeroed file may be closed.
stave_status output_file_close(output_file *file, stave_status status);

// Copies a path with each "{rank}" in it filled in. The caller frees it, after a failure too.
stave_status path_for_rank(const char *pattern, int rank, char **path);

// Fails as output_file_open() would, and changes nothing: for use before long work.
stave_status output_file_check(const char *path);

END_C
