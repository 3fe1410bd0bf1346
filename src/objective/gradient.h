// A row's gradient and hessian, as objectives hand them to the tree grower, and their magnitudes.
#pragma once

#include "base/arithmetic.h"

typedef struct __attribute__((aligned(8))) {
    float g, h; // finite; h is zero for a row of weight zero, and otherwise positive
} gradient;

// The magnitudes of a round's gradients.
typedef struct {
    uint32_t largest_g, largest_h; // as float bits
    uint64_t exponents, nonzero;   // the sum and count of biased exponents, for a geometric mean
} gradient_range;

SHARED void range_note(gradient_range *range, gradient row) {
    const uint32_t g = float_bits(row.g) & 0x7fffffffU, h = float_bits(row.h);
    range->largest_g = g > range->largest_g ? g : range->largest_g;
    range->largest_h = h > range->largest_h ? h : range->largest_h;
    range->exponents += g >> 23;
    range->nonzero += g != 0;
}

SHARED void range_merge(gradient_range *range, gradient_range part) {
    range->largest_g = part.largest_g > range->largest_g ? part.largest_g : range->largest_g;
    range->largest_h = part.largest_h > range->largest_h ? part.largest_h : range->largest_h;
    range->exponents += part.exponents;
    range->nonzero += part.nonzero;
}

// How many times the largest gradient must be halved to reach a typical one.
SHARED int range_spread(gradient_range range) {
    return range.nonzero ? (int)(range.largest_g >> 23) - (int)(range.exponents / range.nonzero)
                         : 0;
}
