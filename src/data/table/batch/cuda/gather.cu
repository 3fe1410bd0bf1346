// Gathers a view's cells on the GPU.
#include "base/device/cuda/launch.cuh"
#include "data/table/batch/gather.h"

constexpr int THREADS = 256;

// Most threads find the note as low already, and need no atomic.
static __device__ void lower(int64_t *note, int64_t value) {
    if (value != INT64_MAX && value < *note) atomicMin(reinterpret_cast<long long *>(note), value);
}

// A thread copies a cell, and lanes write side by side. Of a column-major array they read apart,
// and the cache holds what the next rows need.
static __global__ void gather_kernel(batch view, stave_type type, void *out, gather_notes *notes) {
    const int64_t at = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (at >= view.rows * view.columns) return;
    gather_notes mine = {INT64_MAX, INT64_MAX};
    const double value = gather_cell(&view, at / view.columns, at % view.columns, &mine);
    if (type == STAVE_FLOAT32)
        static_cast<float *>(out)[at] = saturate(value);
    else
        static_cast<double *>(out)[at] = value;
    lower(&notes->merged, mine.merged);
    lower(&notes->unseen, mine.unseen);
}

void gather_cuda(device *dev, const batch *view, stave_type type, void *out, gather_notes *notes) {
    launch(dev, "gathering cells", gather_kernel,
           {blocks_for(view->rows * view->columns, THREADS), THREADS}, *view, type, out, notes);
}
