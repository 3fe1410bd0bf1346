// One product modulo m^2, by a group of neighbouring lanes. ops.h explains the two digits.
//
// Each lane holds LIMBS consecutive limbs of each digit. A limb has 29 bits, so that a 64-bit sum
// can take every product that it meets within one lane, and carries wait for the end. R is at least
// 16 m, which keeps both digits below 2 m without a final subtraction.
#pragma once

#include <cstdint>

constexpr int LIMB_BITS = 29;
constexpr uint32_t LIMB_MASK = (1U << LIMB_BITS) - 1;

// All 32 lanes of a warp must call multiply() and square() together.
template <int GROUP_LANES, int LIMBS> struct lane_group {
    static constexpr int LANES = GROUP_LANES, DIGIT_LIMBS = LANES * LIMBS;
    static_assert(3 * LIMBS < 1 << (64 - 2 * LIMB_BITS), "the sums would overflow");

    struct number {
        uint32_t a[LIMBS], b[LIMBS];
    };

    int lane;
    uint32_t inverse, modulus[LIMBS];

    __device__ lane_group(const void *digit, uint64_t wide_inverse)
        : lane(int(threadIdx.x % LANES)), inverse(uint32_t(wide_inverse)) {
#pragma unroll
        for (int j = 0; j < LIMBS; j++)
            modulus[j] = static_cast<const uint32_t *>(digit)[lane * LIMBS + j];
    }

    __device__ number load(const void *from) const {
        const uint32_t *own = static_cast<const uint32_t *>(from) + lane * LIMBS;
        number x;
#pragma unroll
        for (int j = 0; j < LIMBS; j++) x.a[j] = own[j], x.b[j] = own[DIGIT_LIMBS + j];
        return x;
    }

    __device__ void store(void *to, const number &x) const {
        uint32_t *own = static_cast<uint32_t *>(to) + lane * LIMBS;
#pragma unroll
        for (int j = 0; j < LIMBS; j++) own[j] = x.a[j], own[DIGIT_LIMBS + j] = x.b[j];
    }

    __device__ void multiply(number &x, const number &y) const {
        product<false>(x, y);
    }

    __device__ void square(number &x) const {
        product<true>(x, x);
    }

  private:
    template <typename Value> static __device__ Value from_lane(Value value, int source) {
        return __shfl_sync(0xffffffffU, value, source, LANES);
    }

    // This form compiles to one instruction a limb. Plain C++ and mad.wide both compile to two.
    static __device__ void add_multiple(uint64_t (&sums)[LIMBS], const uint32_t (&digit)[LIMBS],
                                        uint32_t factor) {
#pragma unroll
        for (int j = 0; j < LIMBS; j++)
            asm("{ .reg .u32 low, high; mov.b64 {low, high}, %0; mad.lo.cc.u32 low, %1, %2, low;"
                "madc.hi.u32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
                : "+l"(sums[j])
                : "r"(digit[j]), "r"(factor));
    }

    // Adds the multiple of m that clears the lowest limb, drops that limb, and returns the factor.
    __device__ uint32_t reduce(uint64_t (&sums)[LIMBS]) const {
        const uint32_t factor = from_lane(uint32_t(sums[0]) * inverse & LIMB_MASK, 0);
        add_multiple(sums, modulus, factor);
        // The last lane gets the first one's, which has just been cleared.
        const uint32_t above = from_lane(uint32_t(sums[0]) & LIMB_MASK, lane + 1);
        sums[1] += sums[0] >> LIMB_BITS;
#pragma unroll
        for (int j = 0; j < LIMBS - 1; j++) sums[j] = sums[j + 1];
        sums[LIMBS - 1] = above;
        return factor;
    }

    // A carry from the lane below stops in the second limb, which may thus exceed 2^29 a little.
    __device__ void carry_into(uint32_t (&digit)[LIMBS], const uint64_t (&sums)[LIMBS]) const {
        uint64_t carry = 0;
#pragma unroll
        for (int j = 0; j < LIMBS; j++) {
            carry += sums[j];
            digit[j] = uint32_t(carry) & LIMB_MASK;
            carry >>= LIMB_BITS;
        }
        carry = digit[0] + from_lane(carry, lane + LANES - 1); // the last lane's is zero
        digit[0] = uint32_t(carry) & LIMB_MASK;
        digit[1] += uint32_t(carry >> LIMB_BITS);
    }

    template <bool SQUARE> __device__ void product(number &x, const number &y) const {
        uint64_t a[LIMBS] = {}, b[LIMBS] = {};
#pragma unroll 1
        for (int source = 0; source < LANES; source++) {
#pragma unroll
            for (int i = 0; i < LIMBS; i++) {
                const uint32_t limb = from_lane(y.a[i], source);
                add_multiple(a, x.a, limb);
                add_multiple(b, x.b, SQUARE ? 2 * limb : limb);
                if (!SQUARE) add_multiple(b, x.a, from_lane(y.b[i], source));
                const uint32_t quotient = reduce(a);
                b[0] += lane == 0 ? quotient : 0;
                reduce(b);
            }
        }
        carry_into(x.a, a);
        carry_into(x.b, b);
    }
};
