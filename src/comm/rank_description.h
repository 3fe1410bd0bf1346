// Where a rank runs: its host, its device and its number of threads.
#pragma once

#include "base/device/device.h"

enum { HOST_NAME_BYTES = 128 };

BEGIN_UNPADDED
typedef struct {
    char host[HOST_NAME_BYTES];
    char device[DEVICE_NAME_BYTES]; // "CPU", or the GPU's name
    device_kind kind;
    int ordinal; // among the GPUs that the rank sees
    int threads;
} rank_description;
END_UNPADDED
