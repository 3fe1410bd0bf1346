// The fixed memory in which a key does its work. Long arrays pass through it a batch at a time.
#pragma once

#include "base/device/staging.h"
#include "federated/paillier/ops.h"

typedef struct {
    device *dev;
    const paillier_ops *ops;
    int64_t capacity, number_bytes; // of a scratch array, in numbers modulo n^2
    char *scratch[2];               // device memory, each with one spare number beyond its capacity
    int64_t host_capacity;
    char *host[2]; // pinned memory
    int64_t list_bytes;
    stage lists;       // takes indices, segments and exponents to the device
    segment *segments; // [capacity], host memory
    int32_t *lengths;  // likewise
} workspace;

// The size of a number modulo m^2, if m has so many bits.
static inline int64_t workspace_number_bytes(const workspace *work, int bits) {
    return (int64_t)2 * work->ops->limbs(bits) * (work->ops->limb_bits == 64 ? 8 : 4);
}

// `bits` is the length of n.
stave_status workspace_open(workspace *work, device *dev, int bits);
// Wipes the memory. It may follow a failure to open.
void workspace_close(workspace *work);
// Clears device memory that held secrets, if it was ever allocated.
void workspace_wipe(const workspace *work, void *memory, int64_t bytes);

// The items to take in a batch, if each costs so many products and so many bytes of `lists`. A
// batch fits a scratch array, and takes a fraction of a second, after which a caller can interrupt.
int64_t workspace_batch(const workspace *work, int64_t products, int64_t list_bytes);

// Copies indices into a buffer of `lists`. Each must be PAILLIER_ZERO or below `limit`.
stave_status workspace_copy_indices(const workspace *work, int32_t *to, const int32_t *indices,
                                    int64_t count, int64_t limit);
