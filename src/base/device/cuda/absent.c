// Stands in for the GPU in a build without CUDA.
#include "base/device/device.h"

static stave_status no_cuda(void) {
    return FAIL(STAVE_ERROR_DEVICE, "this build of Stave has no CUDA back end");
}

int gpu_count(bool *unusable) {
    *unusable = false;
    (void)no_cuda();
    return 0;
}

stave_status gpu_identify(int ordinal, gpu_identity *identity) {
    return no_cuda();
}

void *gpu_current_context(void) {
    return NULL;
}

void gpu_restore_context(void *const *context) {}

stave_status device_open_cuda(device *dev) {
    return no_cuda();
}
