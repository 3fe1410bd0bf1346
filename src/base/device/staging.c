// Double-buffered copies to the device.
#include "base/device/staging.h"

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

const void *stage_send(stage *buffers, int64_t bytes) {
    if (buffers->dev->kind == DEVICE_CPU) return buffers->host[0];
    device_copy(buffers->dev, buffers->landing, buffers->host[buffers->turn], (size_t)bytes);
    device_mark(buffers->dev, &buffers->sent[buffers->turn]);
    buffers->turn ^= 1;
    return buffers->landing;
}
