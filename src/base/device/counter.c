// A device that counts allocations without making them. Memory is planned by running the real
// allocation code on it.
#include <stdlib.h>

#include "base/device/device.h"
#include "base/memory.h"

static void *allocate(device *dev, memory_kind kind, size_t bytes) {
    return dev; // any address will do
}

static void release(device *dev, memory_kind kind, void *memory, size_t bytes) {}

static void copy(device *dev, void *to, const void *from, size_t bytes) {}

static void zero(device *dev, void *memory, size_t bytes) {}

static int64_t available(device *dev) {
    return max_i64(0, dev->total_bytes - dev->held_bytes);
}

static void nothing(device *dev) {}

enum { H100_SHARED_BYTES = 227 << 10 }; // a plan assumes this much for each block

stave_status device_open_counter(device_kind kind, int64_t bytes, device **dev) {
    static const device_ops ops = {.allocate = allocate,
                                   .release = release,
                                   .copy = copy,
                                   .zero = zero,
                                   .wait = nothing,
                                   .available = available,
                                   .activate = nothing,
                                   .close = nothing};
    TRY(ALLOCATE(*dev, 1));
    **dev = (device){.ops = &ops,
                     .kind = kind,
                     .threads = 1,
                     .shared_bytes = H100_SHARED_BYTES,
                     .sharers = 1,
                     .counts_only = true,
                     .total_bytes = bytes};
    return STAVE_OK;
}
