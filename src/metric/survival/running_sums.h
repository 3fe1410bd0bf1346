// Running sums of numbers too far apart for float64, added in one fixed order on any device.
//
// Cox's loss needs running sums of e^margin. Integers would lose the small risk sets as soon as the
// margins spread by a few dozen, and float64 overflows at 710. So each number has its own exponent.
#pragma once

#include "base/arithmetic.h"

// The number fraction * 2^twos, which is not negative. Fractions stay between 1e-140 and 1e140
// without being normalised, because they are only sums and ratios of weights.
typedef struct __attribute__((aligned(16))) {
    double fraction;
    int64_t twos;
} scaled_number;

SHARED scaled_number scaled_zero(void) {
    const scaled_number zero = {0, -((int64_t)1 << 60)};
    return zero;
}

// e^x. Beyond a billion, x counts as a billion.
SHARED scaled_number scaled_exp(double x) {
    x = x < -1e9 ? -1e9 : x > 1e9 ? 1e9 : x;
    const int64_t twos = (int64_t)(x * (1 / LN2_HIGH));
    const scaled_number power = {exact_exp((x - (double)twos * LN2_HIGH) - (double)twos * LN2_LOW),
                                 twos};
    return power;
}

// fraction * 2^twos, for `twos` of 0 or less.
SHARED double scaled_down(double fraction, int64_t twos) {
    return twos < -1022 ? 0 : fraction * power_of_two((int)twos);
}

SHARED scaled_number scaled_add(scaled_number a, scaled_number b) {
    const int64_t twos = max_i64(a.twos, b.twos);
    const scaled_number sum = {
        scaled_down(a.fraction, a.twos - twos) + scaled_down(b.fraction, b.twos - twos), twos};
    return sum;
}

// The sums are kept in levels. The first level has the numbers, cut into chunks, and each becomes
// the running sum within its chunk. The chunks' totals are the next level, which follows in memory.
enum { SUM_CHUNK = 32, MAX_SUM_LEVELS = 8 };

// The room that all the levels take.
static inline int64_t running_sums_size(int64_t count) {
    return count + count / (SUM_CHUNK - 1) + MAX_SUM_LEVELS;
}

// Sums one chunk of a level of `count` numbers.
SHARED void sum_chunk(scaled_number *level, int64_t count, int64_t chunk) {
    scaled_number sum = scaled_zero();
    for (int64_t at = chunk * SUM_CHUNK; at < min_i64(count, (chunk + 1) * SUM_CHUNK); at++)
        level[at] = sum = scaled_add(sum, level[at]);
    level[count + chunk] = sum;
}

// The sum of the numbers up to and including `at`, once every level is summed.
SHARED scaled_number sum_through(const scaled_number *level, int64_t count, int64_t at) {
    scaled_number sum = level[at];
    while (at >= SUM_CHUNK) {
        level += count;
        count = divide_up(count, SUM_CHUNK);
        at = at / SUM_CHUNK - 1;
        sum = scaled_add(sum, level[at]);
    }
    return sum;
}
