// Launching kernels on a device's stream, with failures kept for its next wait.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>

#include "base/device.h"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

inline cudaStream_t stream_of(const device *dev) {
    return static_cast<cudaStream_t>(dev->stream);
}

// Keeps the first failure. `what` names the operation in the message.
inline void cuda_check(device *dev, cudaError_t error, const char *what) {
    if (error == cudaSuccess || dev->fault[0]) return;
    (void)snprintf(dev->fault, sizeof dev->fault, "CUDA failed on GPU %d (%s): %s", dev->ordinal,
                   what, cudaGetErrorString(error));
}

struct launch_shape {
    dim3 grid, block;
    size_t shared_bytes = 0;
};

// Queues a kernel. An empty grid is no work.
template <typename... Parameters, typename... Arguments>
void launch(device *dev, const char *what, void (*kernel)(Parameters...), launch_shape shape,
            Arguments... arguments) {
    if (!shape.grid.x || !shape.grid.y || !shape.grid.z) return;
    if (shape.shared_bytes >
        32 * 1024) // with static shared memory, this may pass the 48 KB default
        cuda_check(dev,
                   cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        static_cast<int>(shape.shared_bytes)),
                   what);
    const cudaLaunchConfig_t config = {shape.grid, shape.block, shape.shared_bytes, stream_of(dev)};
    cuda_check(dev, cudaLaunchKernelEx(&config, kernel, arguments...), what);
}

inline unsigned blocks_for(int64_t count, int64_t per_block) {
    return static_cast<unsigned>(divide_up(count, per_block));
}
