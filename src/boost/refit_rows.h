// The operations that a back end provides for refitting, and the work on one row that each repeats.
#pragma once

#include "base/device/device.h"
#include "tree/quantize.h"

BEGIN_C

// A row's gradient and hessian become integers of twice this many bits. The high and low halves are
// summed separately, so that a sum over all rows fits in 64 bits.
enum { HALF_BITS = 31 };
enum { G_HIGH, G_LOW, H_HIGH, H_LOW, LEAF_WORDS };

// One tree. All arrays are in device memory.
typedef struct {
    int64_t rows, nodes;
    const int32_t *leaves; // of each row
    const gradient *gradients;
    gradient_scale scale;
    int64_t copies;      // of the sums, to reduce contention between threads
    int64_t *words;      // [copies][nodes][LEAF_WORDS]
    const float *values; // [nodes]
    double *margins;
} refit_pass;

typedef struct {
    // Queues the addition of each row's words to those of its leaf, in any one copy.
    void (*sum)(device *dev, const refit_pass *pass);
    // Queues the addition of each row's leaf value to its margin.
    void (*advance)(device *dev, const refit_pass *pass);
} refit_ops;

extern const refit_ops refit_cpu, refit_cuda;

// Splits a row's gradient into `words`, and returns the leaf's sums that they belong to.
SHARED int64_t *row_words(const refit_pass *pass, int64_t row, int64_t copy,
                          int64_t words[LEAF_WORDS]) {
    const sums whole = round_to_nearest(pass->gradients[row], pass->scale);
    const int64_t low = ((int64_t)1 << HALF_BITS) - 1;
    words[G_HIGH] = whole.g >> HALF_BITS;
    words[G_LOW] = whole.g & low;
    words[H_HIGH] = whole.h >> HALF_BITS;
    words[H_LOW] = whole.h & low;
    return pass->words + (copy * pass->nodes + pass->leaves[row]) * LEAF_WORDS;
}

SHARED void advance_row(const refit_pass *pass, int64_t row) {
    pass->margins[row] += pass->values[pass->leaves[row]];
}

END_C
