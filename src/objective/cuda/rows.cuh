// Helpers for the simple kernels over rows, in which a thread takes one item at a time.
#pragma once

#include "base/device/cuda/launch.cuh"
#include "objective/gradient.h"

constexpr int THREADS = 256;

inline __device__ int64_t thread_item() {
    return int64_t(blockIdx.x) * THREADS + threadIdx.x;
}

inline __device__ int64_t grid_threads() {
    return int64_t(gridDim.x) * THREADS;
}

// A thread for each item.
inline launch_shape for_each(int64_t count) {
    return {blocks_for(count, THREADS), THREADS};
}

// No more blocks than run at once, for kernels whose threads stride over the items.
template <typename Kernel> launch_shape striding(device *dev, Kernel kernel, int64_t count) {
    const int64_t resident = resident_blocks(dev, kernel, THREADS, 0);
    return {unsigned(min_i64(divide_up(count, THREADS), resident)), THREADS};
}

// All lanes of a warp call this, and it adds their ranges to `total`.
inline __device__ void merge_warp_range(gradient_range *total, gradient_range part) {
    const uint32_t g = warp_max(part.largest_g);
    const uint32_t h = warp_max(part.largest_h);
    const uint64_t exponents = warp_sum(part.exponents), nonzero = warp_sum(part.nonzero);
    if (threadIdx.x % WARP) return;
    atomicMax(&total->largest_g, g);
    atomicMax(&total->largest_h, h);
    atomic_add(&total->exponents, exponents);
    atomic_add(&total->nonzero, nonzero);
}
