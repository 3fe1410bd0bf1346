// Gradients and losses on the GPU.
#include "base/launch.cuh"
#include "boost/objective.h"

static __global__ void fill_kernel(double *margins, int64_t rows, double value) {
    const int64_t row = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (row < rows) margins[row] = value;
}

static void fill(device *dev, double *margins, int64_t rows, double value) {
    launch(dev, "starting margins", fill_kernel, {blocks_for(rows, 256), 256}, margins, rows,
           value);
}

static __device__ void merge_warp_range(gradient_range *total, gradient_range own) {
    const uint32_t g = __reduce_max_sync(ALL_LANES, own.largest_g);
    const uint32_t h = __reduce_max_sync(ALL_LANES, own.largest_h);
    const uint64_t exponents = warp_sum(own.exponents), nonzero = warp_sum(own.nonzero);
    if (threadIdx.x % WARP) return;
    atomicMax(&total->largest_g, g);
    atomicMax(&total->largest_h, h);
    atomic_add(&total->exponents, exponents);
    atomic_add(&total->nonzero, nonzero);
}

// A block takes one group of rows after another, and a thread is one of a group's lanes.
template <objective_kind KIND>
static __global__ __launch_bounds__(LOSS_LANES) void gradient_kernel(const objective goal) {
    __shared__ double lanes[LOSS_LANES];
    gradient_range range = {};
    for (int64_t group = blockIdx.x; group * LOSS_GROUP_ROWS < goal.rows; group += gridDim.x) {
        double loss = 0;
#pragma unroll
        for (int step = 0; step < LOSS_GROUP_ROWS; step += LOSS_LANES) {
            const int64_t row = group * LOSS_GROUP_ROWS + step + threadIdx.x;
            if (row < goal.rows) loss += evaluate_row(&goal, KIND, row, &range);
        }
        __syncthreads();
        lanes[threadIdx.x] = loss;
        __syncthreads();
        if (threadIdx.x >= WARP) continue;
        for (int half = LOSS_LANES / 2; half >= WARP; half /= 2)
            for (int lane = int(threadIdx.x); lane < half; lane += WARP)
                lanes[lane] += lanes[lane + half];
        loss = lanes[threadIdx.x];
        for (int half = WARP / 2; half; half /= 2) loss += __shfl_down_sync(ALL_LANES, loss, half);
        if (!threadIdx.x) goal.losses[group] = loss;
    }
    merge_warp_range(goal.range, range);
}

static void evaluate(device *dev, const objective *goal) {
    const auto kernel = goal->kind == OBJECTIVE_LOGISTIC ? gradient_kernel<OBJECTIVE_LOGISTIC>
                        : goal->kind == OBJECTIVE_SOFTMAX
                            ? gradient_kernel<OBJECTIVE_SOFTMAX>
                            : gradient_kernel<OBJECTIVE_SQUARED_ERROR>;
    const int64_t blocks = min_i64(divide_up(goal->rows, LOSS_GROUP_ROWS),
                                   resident_blocks(dev, kernel, LOSS_LANES, 0));
    launch(dev, "gradients", kernel, {unsigned(blocks), LOSS_LANES}, *goal);
}

const objective_ops objective_cuda = {fill, evaluate};
