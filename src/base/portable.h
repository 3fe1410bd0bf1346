// Macros for headers that both the C and the CUDA compiler read.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define BEGIN_C extern "C" {
#define END_C }
#else
#define BEGIN_C
#define END_C
#endif

// Marks a function that is compiled for both the CPU and the GPU.
#ifdef __CUDACC__
#define SHARED static inline __host__ __device__
#else
#define SHARED static inline
#endif

// A struct that ranks send to each other is declared between these two, and then does not compile
// if it has padding. Padding holds whatever was in memory before, which may be private values.
#define BEGIN_UNPADDED _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic error \"-Wpadded\"")
#define END_UNPADDED _Pragma("GCC diagnostic pop")

SHARED int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

SHARED int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

SHARED int64_t clamp_i64(int64_t value, int64_t least, int64_t most) {
    return max_i64(least, min_i64(value, most));
}

SHARED int64_t divide_up(int64_t count, int64_t size) {
    return (count + size - 1) / size;
}

SHARED int64_t round_up(int64_t count, int64_t size) {
    return divide_up(count, size) * size;
}
