// Double buffering for copies to the device: the host fills one buffer while the other is copied.
#pragma once

#include "base/device/device.h"

BEGIN_C

typedef struct {
    device *dev;
    void *host[2], *sent[2]; // pinned buffers, and the marker after each one's latest copy
    void *landing;           // device memory; unused on the CPU
    int turn;
} stage;

stave_status stage_open(stage *buffers, device *dev, int64_t bytes);
// A zeroed stage may be closed.
void stage_close(stage *buffers);
// The buffer to fill next. It waits until that buffer's previous copy has finished.
void *stage_buffer(stage *buffers);
// Queues a copy of that buffer's first `bytes` bytes, and returns their address on the device. Work
// that is queued before the next stage_send() may read them there.
const void *stage_send(stage *buffers, int64_t bytes);

// Like device_copy() from pageable memory to the device. CUDA stages such a copy on one thread, so
// this stages a long one itself, on all the device's threads.
stave_status stage_upload(device *dev, void *to, const void *from, int64_t bytes);

END_C
