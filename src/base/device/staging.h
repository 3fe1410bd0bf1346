// Two host buffers that take turns, so that the host fills one while the other goes to the device.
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
// The buffer to fill next. It waits until that buffer's last contents have left.
void *stage_buffer(stage *buffers);
// Sends that buffer's first bytes. The device address that it returns is good for the work queued
// before the next send.
const void *stage_send(stage *buffers, int64_t bytes);

END_C
