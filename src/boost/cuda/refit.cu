// Runs refitting's passes over the rows on the GPU. In each kernel a thread takes a row.
#include "base/device/cuda/launch.cuh"
#include "boost/refit_rows.h"

constexpr int THREADS = 256;

// Neighbouring rows add to different copies.
static __global__ void leaf_sum_kernel(const refit_pass pass) {
    const int64_t row = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (row >= pass.rows) return;
    int64_t words[LEAF_WORDS];
    int64_t *totals = row_words(&pass, row, row % pass.copies, words);
    for (int i = 0; i < LEAF_WORDS; i++)
        if (words[i]) atomic_add(totals + i, words[i]);
}

static void sum(device *dev, const refit_pass *pass) {
    launch(dev, "summing leaves", leaf_sum_kernel, {blocks_for(pass->rows, THREADS), THREADS},
           *pass);
}

static __global__ void advance_kernel(const refit_pass pass) {
    const int64_t row = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (row < pass.rows) advance_row(&pass, row);
}

static void advance(device *dev, const refit_pass *pass) {
    launch(dev, "adding a refitted tree", advance_kernel,
           {blocks_for(pass->rows, THREADS), THREADS}, *pass);
}

const refit_ops refit_cuda = {sum, advance};
