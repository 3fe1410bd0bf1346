// A radix sort, least significant digit first, and running sums, on the CPU.
#include "base/sort/sort.h"
#include "base/parallel.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, LEAST_PART = 1 << 15 };

// A thread takes one part of the items.
static int64_t parts_of(const device *dev, int64_t count) {
    return clamp_i64(count / LEAST_PART, 1, dev->threads);
}

static size_t scratch_bytes(device *dev, int64_t count) {
    return (size_t)parts_of(dev, count) * DIGITS * sizeof(int32_t);
}

static int64_t digit_of(uint64_t key, int shift) {
    return (int64_t)(key >> shift & (DIGITS - 1));
}

typedef struct {
    const sort_space *space;
    int32_t *offsets;
    int64_t parts;
    int shift;
} digit_loop;

static void count_digits(void *context, loop_range range) {
    const digit_loop loop = *(digit_loop *)context;
    const sort_space *space = loop.space;
    for (int64_t part = range.begin; part < range.end; part++) {
        int32_t *offsets = loop.offsets + part * DIGITS;
        const int64_t end = space->count * (part + 1) / loop.parts;
        for (int64_t i = space->count * part / loop.parts; i < end; i++)
            offsets[digit_of(space->keys[i], loop.shift)]++;
    }
}

static void move_items(void *context, loop_range range) {
    const digit_loop loop = *(digit_loop *)context;
    const sort_space *space = loop.space;
    for (int64_t part = range.begin; part < range.end; part++) {
        int32_t *offsets = loop.offsets + part * DIGITS;
        const int64_t end = space->count * (part + 1) / loop.parts;
        for (int64_t i = space->count * part / loop.parts; i < end; i++) {
            const int32_t place = offsets[digit_of(space->keys[i], loop.shift)]++;
            space->spare_keys[place] = space->keys[i];
            space->spare_items[place] = space->items[i];
        }
    }
}

static void sort_by_digit(const device *dev, sort_space *space, int shift) {
    const int64_t parts = parts_of(dev, space->count);
    int32_t *offsets = (int32_t *)space->scratch; // [parts][DIGITS]
    memset(offsets, 0, (size_t)parts * DIGITS * sizeof *offsets);
    digit_loop loop = {space, offsets, parts, shift};
    parallel_for(dev->threads, parts, 1, count_digits, &loop);
    int32_t before = 0;
    for (int64_t digit = 0; digit < DIGITS; digit++)
        for (int64_t part = 0; part < parts; part++) {
            const int32_t here = offsets[part * DIGITS + digit];
            offsets[part * DIGITS + digit] = before;
            before += here;
        }
    parallel_for(dev->threads, parts, 1, move_items, &loop);
    sort_space_swap(space);
}

static void sort(device *dev, sort_space *space, int bits) {
    for (int shift = 0; shift < bits; shift += DIGIT_BITS) sort_by_digit(dev, space, shift);
}

static void accumulate(device *dev, const sort_space *space, int64_t *values) {
    for (int64_t i = 1; i < space->count; i++) values[i] += values[i - 1];
}

const sort_ops sort_cpu = {scratch_bytes, sort, accumulate};
