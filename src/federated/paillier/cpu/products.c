// Products modulo m^2 on the CPU, from GMP's functions on limbs. Both digits stay below m.
#include <gmp.h>
#include <string.h>

#include "base/parallel.h"
#include "federated/paillier/ops.h"

enum { MOST_LIMBS = 3072 / 64, GRAIN_PRODUCTS = 16 };

static int limbs_for(int bits) {
    return bits / 64;
}

// to = (wide + quotient * m) / R. It spoils `wide`, and returns the limb that `to` has no room for.
static mp_limb_t reduce(const montgomery *m, mp_limb_t *to, mp_limb_t *wide, mp_limb_t *quotient) {
    const int limbs = m->limbs;
    for (int i = 0; i < limbs; i++) {
        quotient[i] = wide[i] * m->inverse;
        // The limb that this clears keeps the carry, which belongs `limbs` places higher.
        wide[i] = mpn_addmul_1(wide + i, (const mp_limb_t *)m->modulus, limbs, quotient[i]);
    }
    return mpn_add_n(to, wide + limbs, wide, limbs);
}

// `to` may be either factor.
static void multiply_pair(const montgomery *m, void *to, const void *first, const void *second) {
    const int limbs = m->limbs, twice = 2 * limbs;
    const mp_limb_t *x = first, *y = second, *modulus = (const mp_limb_t *)m->modulus;
    mp_limb_t *a = to, *b = a + limbs;
    mp_limb_t low[2 * MOST_LIMBS], cross[2 * MOST_LIMBS], quotient[MOST_LIMBS];
    mpn_mul_n(cross, x, y + limbs, limbs);
    if (x != y) mpn_mul_n(low, x + limbs, y, limbs);
    mp_limb_t above_b = mpn_add_n(cross, cross, x == y ? cross : low, twice);
    if (x == y)
        mpn_sqr(low, x, limbs);
    else
        mpn_mul_n(low, x, y, limbs);
    const mp_limb_t above_a = reduce(m, a, low, quotient);
    above_b += mpn_add(cross, cross, twice, quotient, limbs);
    above_b += reduce(m, b, cross, quotient);
    if (above_a || mpn_cmp(a, modulus, limbs) >= 0) { // a - b m = (a - m) - (b - 1) m
        mpn_sub_n(a, a, modulus, limbs);
        if (!above_b && mpn_zero_p(b, limbs)) mpn_copyi(b, modulus, limbs);
        above_b -= mpn_sub_1(b, b, limbs, 1);
    }
    while (above_b || mpn_cmp(b, modulus, limbs) >= 0) above_b -= mpn_sub_n(b, b, modulus, limbs);
}

// The same, but a factor that is the constant 1 costs nothing. Returns where the product is.
static const char *times(const montgomery *m, char *spare, const char *x, const char *y) {
    if (x == m->one || y == m->one) return x == m->one ? y : x;
    multiply_pair(m, spare, x, y);
    return spare;
}

static void store(const montgomery *m, char *to, const char *number) {
    if (to != number) memcpy(to, number, (size_t)m->bytes);
}

typedef struct {
    const montgomery *m;
    char *to;
    operand a, b;
    const segment *segments;
    bool running;
    const factors *of;
} product_loop;

static void multiply_range(void *context, loop_range range) {
    const product_loop *loop = context;
    const montgomery *m = loop->m;
    for (int64_t i = range.begin; i < range.end; i++) {
        char *to = loop->to + i * m->bytes;
        store(m, to, times(m, to, operand_item(m, loop->a, i), operand_item(m, loop->b, i)));
    }
}

static void multiply(const montgomery *m, char *to, operand a, operand b, int64_t count) {
    product_loop loop = {.m = m, .to = to, .a = a, .b = b};
    parallel_for(m->dev->threads, count, GRAIN_PRODUCTS, multiply_range, &loop);
}

static void multiply_segment_range(void *context, loop_range range) {
    const product_loop *loop = context;
    const montgomery *m = loop->m;
    for (int64_t i = range.begin; i < range.end; i++) {
        const segment part = loop->segments[i];
        char *to = loop->to + part.to * m->bytes;
        const char *product = m->one;
        for (int j = 0; j < part.length; j++) {
            if (loop->running && j) to += m->bytes;
            product = times(m, to, product, operand_item(m, loop->a, (int64_t)part.begin + j));
        }
        store(m, to, product);
    }
}

static void multiply_segments(const montgomery *m, char *to, operand from, const segment *segments,
                              int64_t count, bool running) {
    product_loop loop = {.m = m, .to = to, .a = from, .segments = segments, .running = running};
    parallel_for(m->dev->threads, count, 1, multiply_segment_range, &loop);
}

static void multiply_factor_range(void *context, loop_range range) {
    const product_loop *loop = context;
    const montgomery *m = loop->m;
    for (int64_t i = range.begin; i < range.end; i++) {
        char *to = loop->to + i * m->bytes;
        const char *product = m->one;
        for (int step = loop->of->steps - 1; step >= 0; step--) {
            for (int j = 0; j < loop->of->squarings; j++) product = times(m, to, product, product);
            product = times(m, to, product, factor_at(m, loop->of, i, step));
        }
        store(m, to, product);
    }
}

static void multiply_factors(const montgomery *m, char *to, const factors *of) {
    product_loop loop = {.m = m, .to = to, .of = of};
    parallel_for(m->dev->threads, of->count, 1, multiply_factor_range, &loop);
}

const paillier_ops paillier_cpu = {.limb_bits = 64,
                                   .limbs = limbs_for,
                                   .multiply = multiply,
                                   .multiply_segments = multiply_segments,
                                   .multiply_factors = multiply_factors};
