// Runs the steps of risk sets and concordance on the GPU.
#include "base/device/cuda/launch.cuh"
#include "metric/survival/ops.h"

// A thread takes one item.
static __global__ void survival_kernel(const __grid_constant__ survival_step step, int64_t count) {
    const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at < count) take_survival_step(&step, at);
}

static void take_step(device *dev, const survival_step *step, int64_t count) {
    launch(dev, "sums over survival times", survival_kernel, {blocks_for(count, 128), 128}, *step,
           count);
}

const survival_ops survival_cuda = {take_step};
