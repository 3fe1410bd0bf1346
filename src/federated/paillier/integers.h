// GMP integers that may hold secrets, and their form on the wire.
#pragma once

#include <endian.h>
#include <gmp.h>
#include <sodium.h>
#include <string.h>

#include "base/portable.h"

_Static_assert(GMP_NUMB_BITS == 64, "limbs are 64-bit words");

// Room for a product of two ciphertexts, so that GMP never moves a value and leaves a copy behind.
enum { INTEGER_BITS = 4 * 3072 + 256 };

// Each of these two takes a list of integers.
#define INTEGERS_INIT(...) integers_init((mpz_ptr[]){__VA_ARGS__, NULL})
#define INTEGERS_WIPE(...) integers_wipe((mpz_ptr[]){__VA_ARGS__, NULL})

static inline void integers_init(mpz_ptr *list) {
    for (; *list; list++) mpz_init2(*list, INTEGER_BITS);
}

// Clears and frees them. GMP keeps its own temporary values on the stack, so that is cleared too.
static inline void integers_wipe(mpz_ptr *list) {
    for (; *list; list++) {
        sodium_memzero(mpz_limbs_write(*list, INTEGER_BITS / 64), INTEGER_BITS / 8);
        mpz_clear(*list);
    }
    sodium_stackzero((size_t)64 << 10);
}

// The most significant byte comes first, and `size` is a multiple of 8.
static inline void integer_from_bytes(mpz_ptr x, const uint8_t *bytes, int64_t size) {
    mp_limb_t *limbs = mpz_limbs_write(x, size / 8), word;
    for (int64_t i = 0; i < size / 8; i++) {
        memcpy(&word, bytes + size - 8 * (i + 1), sizeof word);
        limbs[i] = be64toh(word);
    }
    mpz_limbs_finish(x, size / 8);
}

static inline void integer_to_bytes(mpz_srcptr x, uint8_t *bytes, int64_t size) {
    for (int64_t i = 0; i < size / 8; i++) {
        const mp_limb_t word = htobe64(mpz_getlimbn(x, i));
        memcpy(bytes + size - 8 * (i + 1), &word, sizeof word);
    }
}
