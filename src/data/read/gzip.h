// The inflated bytes of a gzip file. zlib's gzread() would drop, without a word, whatever follows
// the last whole member: rows that were appended as plain text, or the start of a cut member.
#pragma once

#include "data/read/bytes.h"

BEGIN_C

stave_status gzip_open(byte_file *file);
void gzip_close(gzip_stream *stream);
// bytes_read() for such a file.
stave_status gzip_read(byte_file *file, int64_t offset, int64_t count, void *out, int64_t *got);

END_C
