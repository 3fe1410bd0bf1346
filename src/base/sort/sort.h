// Stable sorting and prefix sums on a device. Each has only one correct result, so the CPU and the
// GPU agree.
#pragma once

#include "base/arithmetic.h"
#include "base/device/device.h"

BEGIN_C

// All arrays are in device memory, and hold `count` items.
typedef struct {
    int64_t count;
    uint64_t *keys; // the caller fills these two; a sort may swap them with the spares
    int32_t *items;
    uint64_t *spare_keys;
    int32_t *spare_items;
    char *scratch;
    size_t scratch_bytes;
} sort_space;

typedef struct {
    size_t (*scratch_bytes)(device *dev, int64_t count);
    // Queues a sort of the keys and items, by ascending key. No key may have more than `bits` bits.
    void (*sort)(device *dev, sort_space *space, int bits);
    // Queues an inclusive prefix sum of `space->count` values, in place.
    void (*accumulate)(device *dev, const sort_space *space, int64_t *values);
} sort_ops;

extern const sort_ops sort_cpu, sort_cuda;

static inline const sort_ops *sort_ops_of(const device *dev) {
    return dev->kind == DEVICE_CUDA ? &sort_cuda : &sort_cpu;
}

// For at most INT32_MAX items. device_release() of `owner` frees it.
static inline stave_status sort_space_open(sort_space *space, device *dev, const void *owner,
                                           int64_t count) {
    space->count = count;
    // A plan has no GPU to ask, so it uses the CPU's figure. Both are small next to the arrays.
    space->scratch_bytes =
        (dev->counts_only ? &sort_cpu : sort_ops_of(dev))->scratch_bytes(dev, count);
    TRY(DEVICE_ALLOCATE(dev, owner, space->keys, count));
    TRY(DEVICE_ALLOCATE(dev, owner, space->items, count));
    TRY(DEVICE_ALLOCATE(dev, owner, space->spare_keys, count));
    TRY(DEVICE_ALLOCATE(dev, owner, space->spare_items, count));
    return DEVICE_ALLOCATE(dev, owner, space->scratch, (int64_t)space->scratch_bytes);
}

static inline void sort_space_swap(sort_space *space) {
    const sort_space before = *space;
    space->keys = before.spare_keys;
    space->items = before.spare_items;
    space->spare_keys = before.keys;
    space->spare_items = before.items;
}

// A key that puts larger numbers first. 0 and -0 get the same key, and no number gets UINT64_MAX.
SHARED uint64_t descending_key(double value) {
    const uint64_t bits = double_bits(value == 0 ? 0 : value);
    return bits >> 63 ? bits : bits ^ (UINT64_MAX >> 1);
}

END_C
