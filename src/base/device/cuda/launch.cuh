// Launching kernels on a device's stream, with failures kept for its next wait.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <type_traits>

#include "base/device/device.h"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

// The device's graph operations, in graph.cu.
void graph_begin(device *dev, device_graph **graph);
void graph_end(device *dev);
void graph_free(device_graph *graph);

// The stream, for queueing on it or waiting for it. Any kernels that a graph holds back go first.
inline cudaStream_t stream_of(device *dev) {
    graph_end(dev);
    return static_cast<cudaStream_t>(dev->stream);
}

// Keeps the first failure. `what` names the operation in the message.
inline void cuda_check(device *dev, cudaError_t error, const char *what) {
    if (error == cudaSuccess || dev->fault[0]) return;
    (void)snprintf(dev->fault, sizeof dev->fault, "CUDA failed on GPU %d (%s): %s", dev->ordinal,
                   what, cudaGetErrorString(error));
}

// An EARLY kernel may be placed on the GPU while the one before it still runs, which hides the gap
// between short kernels. It calls wait_for_previous_kernel() before it returns, and before it
// touches global memory that queued work may write.
enum launch_time { IN_TURN, EARLY };

inline __device__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

struct launch_shape {
    dim3 grid, block;
    size_t shared_bytes = 0;
    launch_time when = IN_TURN;
};

// Returns NULL if memory ran out. The argument is the most shared memory that a block can have.
known_kernels *known_kernels_create(size_t most_shared_bytes);
void known_kernels_free(known_kernels *known);
// Lets a kernel have this much dynamic shared memory, or keeps a failure.
void allow_shared(device *dev, const void *kernel, size_t bytes);
int blocks_per_multiprocessor(device *dev, const void *kernel, int threads, size_t shared_bytes);

constexpr int MOST_ARGUMENTS = 12;

// A kernel, and how it is launched. `what` names it in messages.
struct kernel_call {
    const void *kernel;
    const char *what;
    launch_shape shape;
    int count; // of its arguments
    const void *arguments[MOST_ARGUMENTS];
    size_t bytes[MOST_ARGUMENTS];
};

// Holds a call back, if this thread has begun a graph that has room for it.
bool graph_holds(device *dev, const kernel_call &call);
void launch_now(device *dev, const kernel_call &call);

// Queues a kernel. An empty grid is no work.
template <typename... Parameters>
void launch(device *dev, const char *what, void (*kernel)(Parameters...), launch_shape shape,
            const std::decay_t<Parameters> &...arguments) {
    if (!shape.grid.x || !shape.grid.y || !shape.grid.z) return;
    if (!dev->launches_early) shape.when = IN_TURN;
    const kernel_call call = {reinterpret_cast<const void *>(kernel),
                              what,
                              shape,
                              sizeof...(arguments),
                              {static_cast<const void *>(&arguments)...},
                              {sizeof(Parameters)...}};
    allow_shared(dev, call.kernel, shape.shared_bytes);
    if (!graph_holds(dev, call)) launch_now(dev, call);
}

inline unsigned blocks_for(int64_t count, int64_t per_block) {
    return static_cast<unsigned>(divide_up(count, per_block));
}

// The blocks of a kernel that the GPU runs at once.
template <typename Kernel>
int64_t resident_blocks(device *dev, Kernel kernel, int threads, size_t shared_bytes) {
    const int blocks = blocks_per_multiprocessor(dev, reinterpret_cast<const void *>(kernel),
                                                 threads, shared_bytes);
    return max_i64(blocks, 1) * dev->multiprocessors;
}

// Each of the lanes in `mask`, which all call it, gets `combine` of their values.
template <typename Integer, typename Combine>
__device__ Integer combine_lanes(unsigned mask, Integer value, Combine combine) {
    if (mask == ALL_LANES) {
        for (int half = WARP / 2; half; half /= 2)
            value = combine(value, __shfl_xor_sync(ALL_LANES, value, half));
        return value;
    }
    Integer all = __shfl_sync(mask, value, __ffs(int(mask)) - 1);
    for (unsigned rest = mask & (mask - 1); rest; rest &= rest - 1)
        all = combine(all, __shfl_sync(mask, value, __ffs(int(rest)) - 1));
    return all;
}

// These three take 32-bit integers, and are one instruction from compute capability 8.0 on.
template <typename Integer> __device__ Integer warp_max(Integer value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    return combine_lanes(ALL_LANES, value, [](Integer a, Integer b) { return a > b ? a : b; });
#endif
}

inline __device__ uint32_t warp_min(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(ALL_LANES, value);
#else
    return ~warp_max(~value);
#endif
}

inline __device__ uint32_t sum_over_lanes(unsigned mask, uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(mask, value);
#else
    return combine_lanes(mask, value, [](uint32_t a, uint32_t b) { return a + b; });
#endif
}

// Returns an address in global memory, and keeps the compiler from working it out anew at each use.
template <typename Item> __device__ Item *in_register(Item *address) {
    asm("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
    return address;
}

inline __device__ void prefetch_to_l2(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Lane 0 gets the sum.
template <typename Integer> __device__ Integer warp_sum(Integer value) {
    for (int half = WARP / 2; half; half /= 2) value += __shfl_down_sync(ALL_LANES, value, half);
    return value;
}

template <typename Integer> __device__ void atomic_add(Integer *total, Integer value) {
    static_assert(sizeof(Integer) == sizeof(unsigned long long));
    atomicAdd(reinterpret_cast<unsigned long long *>(total), value);
}
