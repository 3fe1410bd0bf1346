// What a back end supplies for Paillier encryption: products of arrays of numbers modulo m^2, where
// m is the key's n, or one of its primes.
//
// A number x is held as two digits, a and b, with x R = a - b m (mod m^2). R is the power of two
// that Montgomery's method divides by. In a product the term in m^2 drops out. Reducing a1 a2 finds
// the q for which a1 a2 + q m is a multiple of R, and then
//     a = (a1 a2 + q m) / R        b = (a1 b2 + a2 b1 + q) / R (mod m).
// That takes five multiplications of the size of m, where whole numbers would take eight.
#pragma once

#include "base/device/device.h"

BEGIN_C

// A digit is `limbs` limbs, lowest first, and a number is a and then b. Pointers are device memory.
typedef struct {
    device *dev;
    int bits, limbs;     // of m
    int64_t bytes;       // of a number
    uint64_t inverse;    // -1 / m modulo 2^64
    const char *modulus; // m, as a digit
    const char *one;
} montgomery;

// An array to read: its item i is numbers[indices[i]], or 1 where that index is negative.
typedef struct {
    const char *numbers;
    const int32_t *indices; // NULL stands for 0, 1, 2 and so on
    bool repeats;           // every item is numbers[0]
} operand;

SHARED const char *operand_item(const montgomery *m, operand from, int64_t i) {
    const int64_t index = from.repeats ? 0 : from.indices ? from.indices[i] : i;
    return index < 0 ? m->one : from.numbers + index * m->bytes;
}

// Consecutive items of an operand, and the index at which their product goes.
typedef struct {
    int32_t begin, length, to;
} segment;

typedef enum {
    FACTORS_LISTED,   // `from` is [count][steps]
    FACTORS_OF_ITEM,  // `from` is [power][count], and all items share the powers digits[steps]
    FACTORS_OF_TABLE, // `from` is [power][steps], and the powers are digits[count][steps]
} factors_kind;

// For each of `count` items, the product over s of its factor s to the power 2^(s * squarings).
typedef struct {
    factors_kind kind;
    operand from;
    const uint16_t *digits;
    int steps, squarings;
    int64_t count;
} factors;

SHARED const char *factor_at(const montgomery *m, const factors *of, int64_t item, int step) {
    int64_t i = item * of->steps + step;
    if (of->kind == FACTORS_OF_ITEM) i = of->digits[step] * of->count + item;
    if (of->kind == FACTORS_OF_TABLE) i = (int64_t)of->digits[i] * of->steps + step;
    return operand_item(m, of->from, i);
}

// Each operation is queued on the device.
typedef struct {
    int limb_bits; // 64, or fewer than 32 in a uint32_t, which a result's limb may slightly exceed
    int (*limbs)(int bits);
    // to[i] = a[i] b[i]. `to` may be an operand that has no indices.
    void (*multiply)(const montgomery *m, char *to, operand a, operand b, int64_t count);
    // Stores the product of each segment, which is 1 for an empty one. With `running` it instead
    // stores the product up to each item, from the segment's `to` on, and `to` may be the operand.
    void (*multiply_segments)(const montgomery *m, char *to, operand from, const segment *segments,
                              int64_t count, bool running);
    // By Horner's rule, from the last factor to the first.
    void (*multiply_factors)(const montgomery *m, char *to, const factors *of);
} paillier_ops;

extern const paillier_ops paillier_cpu, paillier_cuda;

END_C
