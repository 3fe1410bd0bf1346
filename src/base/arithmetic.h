// Arithmetic that gives the same bits on the CPU and the GPU. The exp() and log() of the C library
// and of CUDA round differently, so the versions here use only operations that IEEE 754 defines
// exactly.
#pragma once

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/portable.h"

SHARED uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SHARED uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SHARED float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Rounds to float32. A value beyond its range, or an infinity, becomes the largest finite float of
// the same sign.
SHARED float saturate(double value) {
    return value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : (float)value;
}

// Returns 2^exponent, for -1022 <= exponent <= 1023.
SHARED double power_of_two(int exponent) {
    return double_from_bits((uint64_t)(exponent + 1023) << 52);
}

#define LN2_HIGH 0x1.62e42feep-1 // few enough bits that a multiple by an exponent is exact
#define LN2_LOW 0x1.a39ef35793c76p-33

// e^x to a few units in the last place. x is clamped to [-708, 709], so the result is positive.
SHARED double exact_exp(double x) {
    x = x < -708 ? -708 : x > 709 ? 709 : x;
    const double shifter = 0x1.8p52; // adding it rounds to a whole number, left in the low bits
    const double shifted = x * 0x1.71547652b82fep0 + shifter, twos = shifted - shifter;
    const double r = (x - twos * LN2_HIGH) - twos * LN2_LOW, r2 = r * r, r4 = r2 * r2;
    // Taylor's series to r^13, in independent groups that the processor can compute in parallel.
    const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const double high =
        (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
    return series * double_from_bits((double_bits(shifted) + 1023) << 52);
}

// The natural logarithm of a positive, normal x, to a few units in the last place.
SHARED double exact_log(double x) {
    // x = m * 2^twos, with m between the square roots of 1/2 and 2.
    const uint64_t root_half = 0x3fe6a09e667f3bcdULL, one = 0x3ff0000000000000ULL;
    const uint64_t moved = double_bits(x) + (one - root_half);
    const double twos = (double)((int)(moved >> 52) - 1023);
    const double m = double_from_bits((moved & 0x000fffffffffffffULL) + root_half);
    // log m = 2 atanh s.
    const double s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
    const double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
    const double middle = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
    const double series = low + z4 * (middle + z4 * (2.0 / 19 + z * (2.0 / 21)));
    return twos * LN2_HIGH + (2 * s + (s * z * series + twos * LN2_LOW));
}
