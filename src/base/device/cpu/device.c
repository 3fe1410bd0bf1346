// The CPU as a device: host memory, and work that is done as soon as it is queued.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/device/device.h"

static void *allocate(device *dev, memory_kind kind, size_t bytes) {
    void *memory;
    return posix_memalign(&memory, 64, bytes) ? NULL : memory;
}

static void release(device *dev, memory_kind kind, void *memory, size_t bytes) {
    free(memory);
}

static void copy(device *dev, void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

static void zero(device *dev, void *memory, size_t bytes) {
    memset(memory, 0, bytes);
}

// Leaves the marker NULL, so that it is never awaited or forgotten.
static void mark(device *dev, void **marker) {}

static bool idle(device *dev) {
    return true;
}

// Linux does not count its file cache as free, although it can be reclaimed. So this starts from
// the machine's total memory.
static int64_t available(device *dev) {
    const int64_t total = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return max_i64(0, total - dev->held_bytes * dev->sharers);
}

static void nothing(device *dev) {}

stave_status device_open_cpu(device *dev) {
    static const device_ops ops = {.allocate = allocate,
                                   .release = release,
                                   .copy = copy,
                                   .zero = zero,
                                   .mark = mark,
                                   .idle = idle,
                                   .wait = nothing,
                                   .available = available,
                                   .activate = nothing,
                                   .close = nothing};
    dev->ops = &ops;
    (void)snprintf(dev->name, sizeof dev->name, "CPU");
    return STAVE_OK;
}
