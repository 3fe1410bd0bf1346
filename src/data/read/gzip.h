// The inflated bytes of a gzip file. zlib's gzread() would silently drop whatever follows the last
// whole member: rows that were appended as plain text, or the start of a cut member.
#pragma once

#include "base/status.h"

BEGIN_C

typedef struct gzip_stream gzip_stream;

// The stream borrows the descriptor and the path. Close it after a failure too.
stave_status gzip_open(int descriptor, const char *path, gzip_stream **out);
void gzip_close(gzip_stream *stream);
// bytes_read() for such a file.
stave_status gzip_read(gzip_stream *stream, int64_t offset, int64_t count, void *out, int64_t *got);

END_C
