// Samples rows on the GPU. In each kernel a thread takes one row at a time.
#include "boost/sampling.h"
#include "objective/cuda/rows.cuh"

static __global__ void measure_kernel(const gradient_pass pass, uint32_t *sizes) {
    if (thread_item() < pass.rows) sizes[thread_item()] = size_of_row(&pass, thread_item());
}

static void measure(device *dev, const gradient_pass *pass, uint32_t *sizes) {
    launch(dev, "measuring gradients", measure_kernel, for_each(pass->rows), *pass, sizes);
}

static __global__ void sample_kernel(const gradient_pass pass, const row_sample sample) {
    gradient_summary part = {};
    for (int64_t row = thread_item(); row < pass.rows; row += grid_threads())
        sample_row(&pass, &sample, row, &part);
    merge_block_range(&pass.summary->range, part.range);
    merge_block_range(&pass.summary->hessians, part.hessians);
}

static void apply(device *dev, const gradient_pass *pass, const row_sample *sample) {
    launch(dev, "sampling rows", sample_kernel, striding(dev, sample_kernel, pass->rows), *pass,
           *sample);
}

const sampling_ops sampling_cuda = {measure, apply};
