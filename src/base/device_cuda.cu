// A GPU as a device, through the CUDA runtime.
#include <cstring>

#include "base/launch.cuh"

static void *allocate(device *dev, memory_kind kind, size_t bytes) {
    void *memory = nullptr;
    const cudaError_t error =
        kind == MEMORY_PINNED ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes);
    if (error == cudaErrorMemoryAllocation)
        (void)cudaGetLastError(); // the device is still usable
    else
        cuda_check(dev, error, "allocating");
    return error == cudaSuccess ? memory : nullptr;
}

static void wait(device *dev) {
    cuda_check(dev, cudaStreamSynchronize(stream_of(dev)), "running kernels");
}

static void release(device *dev, memory_kind kind, void *memory) {
    wait(dev);
    cuda_check(dev, kind == MEMORY_PINNED ? cudaFreeHost(memory) : cudaFree(memory), "freeing");
}

static void copy(device *dev, void *to, const void *from, size_t bytes) {
    cuda_check(dev, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(dev)), "copying");
}

static void zero(device *dev, void *memory, size_t bytes) {
    cuda_check(dev, cudaMemsetAsync(memory, 0, bytes, stream_of(dev)), "clearing memory");
}

static void mark(device *dev, void **marker) {
    auto event = static_cast<cudaEvent_t>(*marker);
    if (!event)
        cuda_check(dev, cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "marking");
    cuda_check(dev, cudaEventRecord(event, stream_of(dev)), "marking");
    *marker = event;
}

static void await(device *dev, void *marker) {
    cuda_check(dev, cudaEventSynchronize(static_cast<cudaEvent_t>(marker)), "running kernels");
}

static void forget(device *dev, void *marker) {
    cuda_check(dev, cudaEventDestroy(static_cast<cudaEvent_t>(marker)), "freeing");
}

static bool idle(device *dev) {
    const cudaError_t state = cudaStreamQuery(stream_of(dev));
    if (state == cudaErrorNotReady) return false;
    cuda_check(dev, state, "running kernels");
    return true;
}

static int64_t available(device *dev) {
    size_t unused = 0, total = 0;
    cuda_check(dev, cudaMemGetInfo(&unused, &total), "asking for free memory");
    return static_cast<int64_t>(unused);
}

static void activate(device *dev) {
    cuda_check(dev, cudaSetDevice(dev->ordinal), "selecting it");
}

static void close_stream(device *dev) {
    (void)cudaStreamDestroy(stream_of(dev));
}

static bool reaches(device *dev, const void *memory) {
    cudaPointerAttributes found = {};
    cuda_check(dev, cudaPointerGetAttributes(&found, memory), "looking up an address");
    if (found.type == cudaMemoryTypeDevice) return found.device == dev->ordinal;
    return found.type != cudaMemoryTypeUnregistered;
}

int device_count_gpus(void) {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess && count) return count;
    status_set_message("%s", cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error));
    return 0;
}

stave_status device_gpu_uuid(int ordinal, uint8_t uuid[DEVICE_UUID_BYTES]) {
    cudaDeviceProp properties;
    if (const cudaError_t error = cudaGetDeviceProperties(&properties, ordinal))
        return FAIL(STAVE_ERROR_DEVICE, "GPU %d: %s", ordinal, cudaGetErrorString(error));
    memcpy(uuid, properties.uuid.bytes, DEVICE_UUID_BYTES);
    return STAVE_OK;
}

static __global__ void idle_kernel() {}

stave_status device_open_cuda(device *dev) {
    static const device_ops ops = {allocate, release,      copy,   zero, mark,
                                   await,    forget,       idle,   wait, available,
                                   activate, close_stream, reaches};
    cudaDeviceProp properties = {};
    cudaStream_t stream = nullptr;
    activate(dev);
    cuda_check(dev, cudaGetDeviceProperties(&properties, dev->ordinal), "opening it");
    cuda_check(dev, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "opening it");
    cudaFuncAttributes built = {};
    cuda_check(dev, cudaFuncGetAttributes(&built, idle_kernel), "finding code built for it");
    if (dev->fault[0]) return FAIL(STAVE_ERROR_DEVICE, "%s", dev->fault);
    dev->launches_early = built.ptxVersion >= 90;
    dev->ops = &ops;
    dev->stream = stream;
    dev->multiprocessors = properties.multiProcessorCount;
    (void)snprintf(dev->name, sizeof dev->name, "%s", properties.name);
    return STAVE_OK;
}
