// Questions to NVIDIA's driver. Its library is loaded here and not linked, so that Stave starts on
// a machine without one.
#include "base/device/gpu_driver.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstring>

// Returns NULL if there is no driver.
template <typename Function> static Function *driver_function(const char *name) {
    static void *const library = dlopen("libcuda.so.1", RTLD_LAZY);
    return library ? reinterpret_cast<Function *>(dlsym(library, name)) : nullptr;
}

int gpu_count(bool *unusable) {
    int count = 0, driver = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    *unusable = false;
    if (error == cudaSuccess && count) return count;
    // The runtime calls a driver that is absent "insufficient" too, but gives its version as 0.
    (void)cudaDriverGetVersion(&driver);
    *unusable = driver && error != cudaSuccess && error != cudaErrorNoDevice &&
                error != cudaErrorStubLibrary;
    if (error != cudaErrorInsufficientDriver)
        status_set_message("%s", cudaGetErrorString(error ? error : cudaErrorNoDevice));
    else if (!driver)
        status_set_message("no NVIDIA driver is installed");
    else
        status_set_message("the NVIDIA driver supports CUDA %d.%d, but this build of Stave needs "
                           "CUDA %d; update the driver, or build Stave with an older CUDA",
                           driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    return 0;
}

stave_status gpu_identify(int ordinal, gpu_identity *identity) {
    // Only this call is documented to give a MIG slice's own UUID, and not its card's.
    static const auto get_uuid =
        driver_function<CUresult(CUuuid *, CUdevice)>("cuDeviceGetUuid_v2");
    static const auto get_device = driver_function<decltype(cuDeviceGet)>("cuDeviceGet");
    cudaDeviceProp properties;
    if (const cudaError_t error = cudaGetDeviceProperties(&properties, ordinal))
        return FAIL(STAVE_ERROR_DEVICE, "GPU %d: %s", ordinal, cudaGetErrorString(error));
    CUdevice gpu;
    CUuuid uuid;
    if (!get_uuid || !get_device || get_device(&gpu, ordinal) || get_uuid(&uuid, gpu))
        return FAIL(STAVE_ERROR_DEVICE, "GPU %d: the driver does not give its UUID", ordinal);
    *identity = {{}, properties.pciDomainID, properties.pciBusID, properties.pciDeviceID};
    memcpy(identity->uuid, uuid.bytes, sizeof identity->uuid);
    return STAVE_OK;
}

uint64_t gpu_allocation_id(const void *memory) {
    static const auto get =
        driver_function<decltype(cuPointerGetAttribute)>("cuPointerGetAttribute");
    unsigned long long id = 0;
    return get && !get(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, CUdeviceptr(memory)) ? id : 0;
}

// Contexts are saved and not ordinals, since cudaSetDevice() would create a context, with hundreds
// of megabytes, on a GPU that the caller had never used.
void *gpu_current_context(void) {
    static const auto get = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
    CUcontext context = nullptr;
    return get && get(&context) == CUDA_SUCCESS ? context : nullptr;
}

void gpu_restore_context(void *const *context) {
    if (!*context) return;
    static const auto set = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
    (void)set(static_cast<CUcontext>(*context));
}
