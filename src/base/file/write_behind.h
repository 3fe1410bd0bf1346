// Writes to an output file on a background thread, while the caller produces the next bytes.
#pragma once

#include <pthread.h>

#include "base/file/output_file.h"

BEGIN_C

enum { WRITE_BEHIND_BYTES = 8 << 20 }; // of each of the two buffers

// Set `file` and zero the rest. Nothing else may use the file until write_behind_close().
typedef struct {
    output_file *file;
    char *filling, *draining;
    int64_t filled, to_drain;
    pthread_t thread;
    bool running;
} write_behind;

// Waits only when both buffers are full. It may return the failure of an earlier write.
stave_status write_behind_add(write_behind *writer, const char *data, int64_t bytes);
// Writes the rest if `status` is good, and returns it or the first failure.
stave_status write_behind_close(write_behind *writer, stave_status status);

END_C
