// Checks a caller's batch, and brings a sparse one into the form that views read.
#pragma once

#include "base/device/device.h"

BEGIN_C

// The host arrays behind a batch that had to be copied. It starts zeroed, and may be filled again.
typedef struct {
    int64_t *starts;
    int32_t *indices;
    char *values;
} sparse_copy;

// Checks a batch, and leaves it dense as it lay, or CSR on the host. It may then point into `copy`.
stave_status batch_accept(device *dev, stave_batch *array, sparse_copy *copy);
void sparse_copy_clear(sparse_copy *copy);

END_C
