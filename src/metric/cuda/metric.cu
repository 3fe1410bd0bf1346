// Computes metrics on the GPU.
#include "base/device/cuda/launch.cuh"
#include "metric/ops.h"

// A thread takes one row.
static __global__ void step_kernel(const __grid_constant__ metric_pass pass, metric_step step) {
    const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (at < pass.rows) metric_take_step(&pass, step, at);
}

static void take_step(device *dev, const metric_pass *pass, metric_step step) {
    launch(dev, "preparing a metric", step_kernel, {blocks_for(pass->rows, 256), 256}, *pass, step);
}

// A block takes one group of rows, and a thread is one of its lanes. Without the bound of four
// blocks, the AFT loss would take registers that cost every metric one of them.
static __global__ __launch_bounds__(LOSS_LANES,
                                    4) void sum_kernel(const __grid_constant__ metric_pass pass,
                                                       double *totals) {
    __shared__ double lanes[LOSS_LANES];
    const int64_t top = int64_t(blockIdx.x) * LOSS_GROUP_ROWS;
    const int64_t end = min_i64(top + LOSS_GROUP_ROWS, pass.rows);
    double own = 0;
    for (int64_t at = top + threadIdx.x; at < end; at += LOSS_LANES) own += metric_term(&pass, at);
    lanes[threadIdx.x] = own;
    for (unsigned half = LOSS_LANES / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) lanes[threadIdx.x] += lanes[threadIdx.x + half];
    }
    if (!threadIdx.x) totals[blockIdx.x] += lanes[0];
}

static void sum(device *dev, const metric_pass *pass, double *totals) {
    launch(dev, "summing a metric", sum_kernel,
           {blocks_for(pass->rows, LOSS_GROUP_ROWS), LOSS_LANES}, *pass, totals);
}

const metric_ops metric_cuda = {take_step, sum};
