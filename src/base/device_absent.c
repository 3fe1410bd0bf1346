// Stands in for the GPU in a build without CUDA.
#include "base/device.h"

static stave_status no_cuda(void) {
    return FAIL(STAVE_ERROR_DEVICE, "this build of Stave has no CUDA back end");
}

int device_count_gpus(void) {
    (void)no_cuda();
    return 0;
}

stave_status device_gpu_uuid(int ordinal, uint8_t uuid[DEVICE_UUID_BYTES]) {
    return no_cuda();
}

stave_status device_open_cuda(device *dev) {
    return no_cuda();
}
