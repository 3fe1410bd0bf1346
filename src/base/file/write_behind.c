// Writes a file through two buffers: the caller fills one while a thread writes the other.
#include "base/file/write_behind.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// The file keeps a failure, which its next write reports on the caller's thread.
static void *drain(void *context) {
    const write_behind *writer = context;
    (void)output_file_write(writer->file, writer->draining, (size_t)writer->to_drain);
    return NULL;
}

static void await_drain(write_behind *writer) {
    if (writer->running) pthread_join(writer->thread, NULL);
    writer->running = false;
}

static stave_status swap_buffers(write_behind *writer) {
    await_drain(writer);
    TRY(output_file_write(writer->file, "", 0));
    char *full = writer->filling;
    writer->filling = writer->draining;
    writer->draining = full;
    writer->to_drain = writer->filled;
    writer->filled = 0;
    writer->running = !pthread_create(&writer->thread, NULL, drain, writer);
    if (!writer->running) drain(writer); // without a thread, the caller waits for the writing
    return STAVE_OK;
}

stave_status write_behind_add(write_behind *writer, const char *data, int64_t bytes) {
    while (bytes) {
        if (!writer->filling) TRY(ALLOCATE(writer->filling, WRITE_BEHIND_BYTES));
        const int64_t taken = min_i64(bytes, WRITE_BEHIND_BYTES - writer->filled);
        memcpy(writer->filling + writer->filled, data, (size_t)taken);
        writer->filled += taken;
        data += taken;
        bytes -= taken;
        if (writer->filled == WRITE_BEHIND_BYTES) TRY(swap_buffers(writer));
    }
    return STAVE_OK;
}

stave_status write_behind_close(write_behind *writer, stave_status status) {
    await_drain(writer);
    if (!status) status = output_file_write(writer->file, writer->filling, (size_t)writer->filled);
    free(writer->filling);
    free(writer->draining);
    return status;
}
