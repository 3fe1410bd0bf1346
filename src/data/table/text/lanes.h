// SIMD vectors of sixteen bytes of text. A comparison gives all ones in each lane where it is true.
#pragma once

#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANES = 16 };

typedef signed char lanes __attribute__((vector_size(LANES)));

static inline lanes load_lanes(const char *at) {
    lanes loaded;
    memcpy(&loaded, at, sizeof loaded);
    return loaded;
}

// lane_bits() in plain C.
static inline uint64_t lane_bits_by_multiplying(lanes outcome) {
    uint64_t halves[2];
    memcpy(halves, &outcome, sizeof halves);
    for (int i = 0; i < 2; i++)
        halves[i] = (halves[i] & 0x8040201008040201U) * 0x0101010101010101U >> 56;
    return halves[0] | halves[1] << 8;
}

// A comparison's outcome as a bit a lane, with the first lane's lowest.
static inline uint64_t lane_bits(lanes outcome) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)outcome);
#else
    return lane_bits_by_multiplying(outcome);
#endif
}
