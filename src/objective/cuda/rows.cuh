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

// All threads of a block, which has THREADS at most, call this. It adds their ranges to `total`.
inline __device__ void merge_block_range(gradient_range *total, gradient_range part) {
    __shared__ gradient_range of_warps[THREADS / WARP];
    const auto over_warp = [](gradient_range range) {
        range.largest_g = warp_max(range.largest_g);
        range.largest_h = warp_max(range.largest_h);
        range.exponents = warp_sum(range.exponents);
        range.nonzero = warp_sum(range.nonzero);
        return range;
    };
    part = over_warp(part);
    __syncthreads();
    if (threadIdx.x % WARP == 0) of_warps[threadIdx.x / WARP] = part;
    __syncthreads();
    if (threadIdx.x >= WARP) return;
    part = over_warp(threadIdx.x < blockDim.x / WARP ? of_warps[threadIdx.x] : gradient_range{});
    if (threadIdx.x) return;
    atomicMax(&total->largest_g, part.largest_g);
    atomicMax(&total->largest_h, part.largest_h);
    atomic_add(&total->exponents, part.exponents);
    atomic_add(&total->nonzero, part.nonzero);
}
