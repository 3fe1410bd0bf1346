// A warp's product of two small matrices of bytes, and copies that bring its factors to shared
// memory in the background. From compute capability 8.0 on, each is one instruction.
#pragma once

#include "base/device/cuda/launch.cuh"

// Adds A times B to C. A has 16 x 32 unsigned bytes, B has 32 x 8, and C has 16 x 8 integers. All
// lanes call it. With g = lane / 4 and m = lane % 4, a lane has these parts:
//
//   a.x, a.z   row g of A: four bytes from column 4m on, and four from column 16 + 4m on
//   a.y, a.w   the same of row g + 8
//   b.x, b.y   column g of B: four bytes from row 4m on, and four from row 16 + 4m on
//   c          columns 2m and 2m + 1 of row g of C, and then of row g + 8
inline __device__ void multiply_bytes(int (&c)[4], uint4 a, uint2 b) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 "
                 "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#else
    const int lane = int(threadIdx.x) % WARP;
    const auto pair_from = [](uint32_t first, uint32_t second, int source) {
        return __shfl_sync(ALL_LANES, uint64_t(second) << 32 | first, source);
    };
    const auto dot = [](uint64_t x, uint64_t y) {
        return int(
            __dp4a(uint32_t(x), uint32_t(y), __dp4a(uint32_t(x >> 32), uint32_t(y >> 32), 0U)));
    };
#pragma unroll 1
    for (int m = 0; m < 4; m++) {
        const uint64_t upper = pair_from(a.x, a.z, lane / 4 * 4 + m);
        const uint64_t lower = pair_from(a.y, a.w, lane / 4 * 4 + m);
        const uint64_t left = pair_from(b.x, b.y, lane % 4 * 8 + m);
        const uint64_t right = pair_from(b.x, b.y, lane % 4 * 8 + 4 + m);
        c[0] += dot(upper, left);
        c[1] += dot(upper, right);
        c[2] += dot(lower, left);
        c[3] += dot(lower, right);
    }
#endif
}

// Copies 16 aligned bytes from global to shared memory.
inline __device__ void start_copy_16(void *to, const void *from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(uint32_t(__cvta_generic_to_shared(to))), "l"(from)
                 : "memory");
#else
    *static_cast<uint4 *>(to) = *static_cast<const uint4 *>(from);
#endif
}

// Makes a group of the copies that this thread has started since the last group.
inline __device__ void end_copy_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all of this thread's groups but the latest PENDING.
template <int PENDING> __device__ void wait_for_copy_groups() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}
