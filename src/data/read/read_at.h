// Reads a file's bytes as they are stored, from any offset.
#pragma once

#include "base/status.h"

BEGIN_C

// Reads `count` bytes, or fewer at the end of the file. Several threads may call it at once.
// `path` is for messages.
stave_status read_at(int descriptor, const char *path, int64_t offset, int64_t count, void *out,
                     int64_t *got);
// Fails with the reason in errno.
stave_status cannot_read(const char *path);

END_C
