// A GPU as a device, through the CUDA runtime.
#include <cstdlib>
#include <cstring>

#include "base/device/cuda/launch.cuh"
#include "base/device/cuda/pinned_cache.cuh"

// glibc's MALLOC_PERTURB_ fills fresh host memory with a byte, which shows up code that depends on
// uncleared memory. This does the same for the memory that CUDA hands out.
static void perturb(device *dev, memory_kind kind, void *memory, size_t bytes) {
    static const char *const setting = getenv("MALLOC_PERTURB_");
    static const int byte = setting ? int(strtol(setting, nullptr, 0)) : 0;
    if (!byte) return;
    if (kind == MEMORY_PINNED)
        memset(memory, ~byte, bytes);
    else
        cuda_check(dev, cudaMemsetAsync(memory, ~byte, bytes, stream_of(dev)), "filling memory");
}

static void *allocate(device *dev, memory_kind kind, size_t bytes) {
    void *memory = nullptr;
    const cudaError_t error = kind == MEMORY_PINNED ? pinned_allocate(dev->ordinal, bytes, &memory)
                                                    : cudaMalloc(&memory, bytes);
    if (error == cudaErrorMemoryAllocation)
        (void)cudaGetLastError(); // the device is still usable
    else
        cuda_check(dev, error, "allocating");
    if (error != cudaSuccess) return nullptr;
    perturb(dev, kind, memory, bytes);
    return memory;
}

static void wait(device *dev) {
    cuda_check(dev, cudaStreamSynchronize(stream_of(dev)), "running kernels");
}

static void release(device *dev, memory_kind kind, void *memory, size_t bytes) {
    wait(dev);
    const cudaError_t error =
        kind == MEMORY_PINNED ? pinned_release(dev->ordinal, bytes, memory) : cudaFree(memory);
    cuda_check(dev, error, "freeing");
}

static cudaPointerAttributes look_up(device *dev, const void *memory) {
    cudaPointerAttributes found = {};
    cuda_check(dev, cudaPointerGetAttributes(&found, memory), "looking up an address");
    return found;
}

// Copies words or, if `from` is NULL, clears them.
static __global__ void words_kernel(uint32_t *to, const uint32_t *from, size_t count) {
    wait_for_previous_kernel();
    const size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at < count) to[at] = from ? __ldcv(from + at) : 0; // the host may have changed it
}

// A kernel overlaps its launch with its neighbours', which CUDA's own copies do not. That pays for
// as many words as take one block on each multiprocessor. Returns whether it queued the work.
static bool queue_few_words(device *dev, void *to, const void *from, size_t bytes) {
    constexpr int THREADS = 256;
    const size_t count = bytes / sizeof(uint32_t);
    if (!dev->launches_early || count > size_t(THREADS) * dev->multiprocessors ||
        (uintptr_t(to) | uintptr_t(from) | bytes) % sizeof(uint32_t))
        return false;
    launch(dev, "copying", words_kernel, {blocks_for(int64_t(count), THREADS), THREADS, 0, EARLY},
           static_cast<uint32_t *>(to), static_cast<const uint32_t *>(from), count);
    return true;
}

// Whether this GPU's kernels can use the address as it is.
static bool is_mapped(const device *dev, const cudaPointerAttributes &found, const void *memory) {
    return found.devicePointer == memory && found.device == dev->ordinal;
}

// CUDA promises only that a copy with pageable memory "might be synchronous".
static void copy(device *dev, void *to, const void *from, size_t bytes) {
    const cudaPointerAttributes source = look_up(dev, from), target = look_up(dev, to);
    const bool pageable =
        source.type == cudaMemoryTypeUnregistered || target.type == cudaMemoryTypeUnregistered;
    if (!pageable && is_mapped(dev, source, from) && is_mapped(dev, target, to) &&
        queue_few_words(dev, to, from, bytes))
        return;
    cuda_check(dev, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(dev)), "copying");
    if (pageable) wait(dev);
}

static void zero(device *dev, void *memory, size_t bytes) {
    if (queue_few_words(dev, memory, nullptr, bytes)) return;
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
    known_kernels_free(dev->kernels);
}

static bool reaches(device *dev, const void *memory) {
    const cudaPointerAttributes found = look_up(dev, memory);
    if (found.type == cudaMemoryTypeDevice) return found.device == dev->ordinal;
    return found.type != cudaMemoryTypeUnregistered;
}

static __global__ void idle_kernel() {}

stave_status device_open_cuda(device *dev) {
    static const device_ops ops = {
        allocate, release,   copy,     zero,         mark,    await,       forget,    idle,
        wait,     available, activate, close_stream, reaches, graph_begin, graph_end, graph_free};
    cudaDeviceProp properties = {};
    cudaStream_t stream = nullptr;
    activate(dev);
    cuda_check(dev, cudaGetDeviceProperties(&properties, dev->ordinal), "opening it");
    cuda_check(dev, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "opening it");
    cudaFuncAttributes built = {};
    const cudaError_t found = cudaFuncGetAttributes(&built, idle_kernel);
    if (!dev->fault[0] && found == cudaErrorNoKernelImageForDevice) {
        (void)cudaStreamDestroy(stream);
        return FAIL(STAVE_ERROR_DEVICE,
                    "this build of Stave has no code for GPU %d, a %s of compute capability %d.%d; "
                    "build with -DCMAKE_CUDA_ARCHITECTURES=%d%d if that is 7.5 or later, or pass "
                    "--device cpu",
                    dev->ordinal, properties.name, properties.major, properties.minor,
                    properties.major, properties.minor);
    }
    cuda_check(dev, found, "finding code built for it");
    if (dev->fault[0]) return FAIL(STAVE_ERROR_DEVICE, "%s", dev->fault);
    dev->kernels = known_kernels_create(properties.sharedMemPerBlockOptin);
    if (!dev->kernels) {
        (void)cudaStreamDestroy(stream);
        return FAIL(STAVE_ERROR_MEMORY, "out of host memory while opening GPU %d", dev->ordinal);
    }
    dev->launches_early = built.ptxVersion >= 90;
    dev->has_graphs = dev->launches_early && CUDART_VERSION >= 13000;
    dev->ops = &ops;
    dev->stream = stream;
    dev->multiprocessors = properties.multiProcessorCount;
    dev->total_bytes = static_cast<int64_t>(properties.totalGlobalMem);
    dev->shared_bytes = properties.sharedMemPerBlockOptin;
    (void)snprintf(dev->name, sizeof dev->name, "%s", properties.name);
    return STAVE_OK;
}
