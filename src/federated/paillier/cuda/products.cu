// Products modulo m^2 on a GPU. In each kernel a group of 4 or 8 lanes computes one result. The
// groups of a warp work in step, so one that has nothing left to do multiplies by 1.
#include <type_traits>

#include "base/device/cuda/launch.cuh"
#include "federated/paillier/cuda/montgomery.cuh"
#include "federated/paillier/ops.h"

constexpr int THREADS = 128;

// Calls `use` with a null pointer to the group for a modulus of so many bits.
template <typename Use> static auto with_group(int bits, Use use) {
    if (bits == 1024) return use(static_cast<lane_group<4, 9> *>(nullptr));
    if (bits == 2048) return use(static_cast<lane_group<8, 9> *>(nullptr));
    if (bits == 1536) return use(static_cast<lane_group<4, 14> *>(nullptr));
    return use(static_cast<lane_group<8, 14> *>(nullptr));
}

template <typename Group> static __device__ int64_t own_item() {
    return (int64_t(blockIdx.x) * THREADS + threadIdx.x) / Group::LANES;
}

template <typename Group>
static __global__ void __launch_bounds__(THREADS)
    multiply_kernel(const __grid_constant__ montgomery m, char *to, operand a, operand b,
                    int64_t count) {
    const Group group(m.modulus, m.inverse);
    const int64_t item = own_item<Group>();
    auto x = group.load(item < count ? operand_item(&m, a, item) : m.one);
    group.multiply(x, group.load(item < count ? operand_item(&m, b, item) : m.one));
    if (item < count) group.store(to + item * m.bytes, x);
}

template <typename Group>
static __global__ void __launch_bounds__(THREADS)
    segments_kernel(const __grid_constant__ montgomery m, char *to, operand from,
                    const segment *segments, int64_t count, bool running) {
    const Group group(m.modulus, m.inverse);
    const int64_t item = own_item<Group>();
    const segment own = item < count ? segments[item] : segment{};
    const auto load = [&](int j) {
        return group.load(j < own.length ? operand_item(&m, from, int64_t(own.begin) + j) : m.one);
    };
    auto x = load(0);
    const int longest = warp_max(own.length);
    for (int j = 1; j < longest; j++) {
        group.multiply(x, load(j));
        if (running && j < own.length) group.store(to + (int64_t(own.to) + j) * m.bytes, x);
    }
    if (!running && item < count) group.store(to + own.to * m.bytes, x);
}

template <typename Group>
static __global__ void __launch_bounds__(THREADS)
    factors_kernel(const __grid_constant__ montgomery m, char *to,
                   const __grid_constant__ factors of) {
    const Group group(m.modulus, m.inverse);
    const int64_t item = own_item<Group>();
    const auto load = [&](int step) {
        return group.load(item < of.count ? factor_at(&m, &of, item, step) : m.one);
    };
    auto x = load(of.steps - 1);
    for (int step = of.steps - 2; step >= 0; step--) {
#pragma unroll 1
        for (int j = 0; j < of.squarings; j++) group.square(x);
        group.multiply(x, load(step));
    }
    if (item < of.count) group.store(to + item * m.bytes, x);
}

template <typename Group> static launch_shape shape_for(Group *, int64_t count) {
    return {blocks_for(count, THREADS / Group::LANES), THREADS};
}

template <typename Pointer> using pointee = std::remove_pointer_t<Pointer>;

static int limbs_for(int bits) {
    return with_group(bits, [](auto group) { return int(pointee<decltype(group)>::DIGIT_LIMBS); });
}

static void multiply(const montgomery *m, char *to, operand a, operand b, int64_t count) {
    with_group(m->bits, [&](auto group) {
        launch(m->dev, "multiplying ciphertexts", multiply_kernel<pointee<decltype(group)>>,
               shape_for(group, count), *m, to, a, b, count);
    });
}

static void multiply_segments(const montgomery *m, char *to, operand from, const segment *segments,
                              int64_t count, bool running) {
    with_group(m->bits, [&](auto group) {
        launch(m->dev, "summing ciphertexts", segments_kernel<pointee<decltype(group)>>,
               shape_for(group, count), *m, to, from, segments, count, running);
    });
}

static void multiply_factors(const montgomery *m, char *to, const factors *of) {
    with_group(m->bits, [&](auto group) {
        launch(m->dev, "taking powers of ciphertexts", factors_kernel<pointee<decltype(group)>>,
               shape_for(group, of->count), *m, to, *of);
    });
}

const paillier_ops paillier_cuda = {LIMB_BITS, limbs_for, multiply, multiply_segments,
                                    multiply_factors};
