// A file's bytes by offset, inflated if it is gzip.
#pragma once

#include <sys/stat.h>

#include "data/read/gzip.h"

BEGIN_C

typedef struct {
    const char *path; // not owned; NULL once closed
    int descriptor;
    gzip_stream *gzip; // or NULL
    struct stat opened;
} byte_file;

stave_status bytes_open(byte_file *file, const char *path);
// A zeroed file may be closed.
void bytes_close(byte_file *file);

// Reads `count` bytes, or fewer at the end. Threads may read a plain file at once. A gzip file
// takes one thread, and going back in it costs inflating it again from the start.
stave_status bytes_read(byte_file *file, int64_t offset, int64_t count, void *out, int64_t *got);
// bytes_read() for bytes that an earlier pass saw.
stave_status bytes_read_again(byte_file *file, int64_t offset, int64_t count, void *out);

// Fails if the file has been written to since it was opened.
stave_status bytes_check(const byte_file *file);
stave_status bytes_changed(const byte_file *file);

END_C
