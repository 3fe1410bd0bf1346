// Quantizing gradients to integers, so that their sums are exact in any order.
//
// An integer is written as one to three 16-bit digits. A digit of a row's gradient and the same
// digit of its hessian share a 32-bit word, and histograms are built for one digit at a time. One
// digit is usually enough. More are used when a few rows' gradients dwarf the rest.
#pragma once

#include "base/arithmetic.h"
#include "base/random.h"
#include "objective/gradient.h"

enum { GRADIENT_DIGIT_BITS = 16, MAX_GRADIENT_DIGITS = 3 };
enum { DIGIT_SUM_ROWS = 65535 }; // the sum of this many digits fits 32 bits

typedef struct {
    int64_t g, h;
} sums;

// Powers of two that turn floats into integers of magnitude `limit_g` and `limit_h` at most.
typedef struct {
    double g, h;
    int64_t limit_g, limit_h;
} gradient_scale;

// The finest scale at which every gradient fits `bits` bits with its sign, and every hessian fits
// them without one.
SHARED gradient_scale scale_for(gradient_range range, int bits) {
    const int above_g = (int)(range.largest_g >> 23) - 126;
    const int above_h = (int)(range.largest_h >> 23) - 126;
    const gradient_scale scale = {power_of_two(bits - 1 - above_g), power_of_two(bits - above_h),
                                  ((int64_t)1 << (bits - 1)) - 1, ((int64_t)1 << bits) - 1};
    return scale;
}

// Rounds down after adding `nudge_g` and `nudge_h`, which lie in [0, 1).
SHARED sums to_integers(gradient row, gradient_scale scale, double nudge_g, double nudge_h) {
    const int64_t g = (int64_t)floor(row.g * scale.g + nudge_g);
    const int64_t h = (int64_t)(row.h * scale.h + nudge_h);
    const sums whole = {clamp_i64(g, -scale.limit_g, scale.limit_g),
                        clamp_i64(h, row.h > 0, scale.limit_h)};
    return whole;
}

// Stochastic rounding, which has no bias: the chance of rounding up is the fractional part.
SHARED sums round_at_random(gradient row, gradient_scale scale, uint64_t key, int64_t number) {
    const uint64_t draw = random_draw(key, (uint64_t)number);
    return to_integers(row, scale, (uint32_t)(draw >> 32) * 0x1p-32, (uint32_t)draw * 0x1p-32);
}

SHARED sums round_to_nearest(gradient row, gradient_scale scale) {
    return to_integers(row, scale, 0.5, 0.5);
}

SHARED int32_t digit_g(uint32_t word) {
    return (int16_t)(word >> GRADIENT_DIGIT_BITS);
}

SHARED uint32_t digit_h(uint32_t word) {
    return word & 0xffffU;
}

// Writes a row's word for each digit, lowest first, `stride` words apart.
SHARED void store_digits(sums row, int digits, uint32_t *words, int64_t stride) {
    for (int digit = 0; digit < digits; digit++) {
        const uint32_t word = (uint32_t)row.g << GRADIENT_DIGIT_BITS | ((uint32_t)row.h & 0xffffU);
        words[digit * stride] = word;
        row.g = (row.g - digit_g(word)) >> GRADIENT_DIGIT_BITS;
        row.h >>= GRADIENT_DIGIT_BITS;
    }
}
