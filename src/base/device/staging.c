// Double-buffered copies to the device.
#include "base/device/staging.h"

#include "base/parallel.h"

enum { PIECE_BYTES = 4 << 20, LEAST_PIECES = 4 };

stave_status stage_open(stage *buffers, device *dev, int64_t bytes) {
    *buffers = (stage){.dev = dev};
    TRY(device_allocate(dev, buffers, MEMORY_PINNED, &buffers->host[0], bytes, 1));
    if (dev->kind == DEVICE_CPU) return STAVE_OK;
    TRY(device_allocate(dev, buffers, MEMORY_PINNED, &buffers->host[1], bytes, 1));
    return device_allocate(dev, buffers, MEMORY_DEVICE, &buffers->landing, bytes, 1);
}

void stage_close(stage *buffers) {
    if (!buffers->dev) return;
    device_release(buffers->dev, buffers);
    for (int i = 0; i < 2; i++) device_forget(buffers->dev, buffers->sent[i]);
    *buffers = (stage){0};
}

void *stage_buffer(stage *buffers) {
    device_await(buffers->dev, buffers->sent[buffers->turn]);
    return buffers->host[buffers->turn];
}

static void send_to(stage *buffers, void *to, int64_t bytes) {
    device_copy(buffers->dev, to, buffers->host[buffers->turn], (size_t)bytes);
    device_mark(buffers->dev, &buffers->sent[buffers->turn]);
    buffers->turn ^= 1;
}

const void *stage_send(stage *buffers, int64_t bytes) {
    if (buffers->dev->kind == DEVICE_CPU) return buffers->host[0];
    send_to(buffers, buffers->landing, bytes);
    return buffers->landing;
}

stave_status stage_upload(device *dev, void *to, const void *from, int64_t bytes) {
    if (dev->kind == DEVICE_CPU || bytes < (int64_t)LEAST_PIECES * PIECE_BYTES) {
        device_copy(dev, to, from, (size_t)bytes);
        return STAVE_OK;
    }
    stage buffers = {.dev = dev};
    stave_status status = STAVE_OK;
    for (int i = 0; !status && i < 2; i++)
        status = device_allocate(dev, &buffers, MEMORY_PINNED, &buffers.host[i], PIECE_BYTES, 1);
    for (int64_t done = 0; !status && done < bytes; done += PIECE_BYTES) {
        const int64_t piece = min_i64(PIECE_BYTES, bytes - done);
        parallel_copy(dev->threads, stage_buffer(&buffers), (const char *)from + done, piece);
        send_to(&buffers, (char *)to + done, piece);
    }
    stage_close(&buffers);
    return status;
}
