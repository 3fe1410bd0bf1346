// Computes gradients on the GPU.
#include "objective/cuda/rows.cuh"
#include "objective/ops.h"

static __global__ void fill_kernel(double *margins, int64_t rows, double value) {
    if (thread_item() < rows) margins[thread_item()] = value;
}

static void fill(device *dev, double *margins, int64_t rows, double value) {
    launch(dev, "starting margins", fill_kernel, for_each(rows), margins, rows, value);
}

// A block takes one group of rows after another, and a thread is one of a group's lanes. An
// objective with OWN_KERNEL in the table has a variant of its own, without class weights, which
// needs fewer registers. The variant for OBJECTIVE_KINDS serves all other cases.
template <objective_kind KIND>
static __global__ __launch_bounds__(LOSS_LANES) void gradient_kernel(gradient_pass pass) {
    __shared__ double lanes[LOSS_LANES];
    const objective_kind kind = KIND == OBJECTIVE_KINDS ? pass.rule.kind : KIND;
    if (KIND != OBJECTIVE_KINDS) pass.factors = nullptr;
    gradient_range range = {};
    wait_for_previous_kernel();
    for (int64_t group = blockIdx.x; group * LOSS_GROUP_ROWS < pass.rows; group += gridDim.x) {
        double loss = 0;
#pragma unroll KIND == OBJECTIVE_KINDS ? 1 : LOSS_GROUP_ROWS / LOSS_LANES
        for (int step = 0; step < LOSS_GROUP_ROWS; step += LOSS_LANES) {
            const int64_t row = group * LOSS_GROUP_ROWS + step + threadIdx.x;
            if (row < pass.rows) loss += evaluate_row(&pass, kind, row, &range);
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
        if (!threadIdx.x) pass.losses[group] = loss;
    }
    merge_block_range(&pass.summary->range, range);
}

// clang-format off
#define KERNEL_CASE(constant, name, form, kernel) KERNEL_CASE_##kernel(OBJECTIVE_##constant)
#define KERNEL_CASE_OWN_KERNEL(kind) case kind: return gradient_kernel<kind>;
#define KERNEL_CASE_COMMON_KERNEL(kind)

using gradient_kernel_pointer = void (*)(gradient_pass);

static gradient_kernel_pointer kernel_for(const gradient_pass *pass) {
    if (!pass->factors) switch (pass->rule.kind) { OBJECTIVE_LIST(KERNEL_CASE) default: break; }
    return gradient_kernel<OBJECTIVE_KINDS>;
}
// clang-format on

static void evaluate(device *dev, const gradient_pass *pass) {
    const auto kernel = kernel_for(pass);
    const int64_t blocks = min_i64(divide_up(pass->rows, LOSS_GROUP_ROWS),
                                   resident_blocks(dev, kernel, LOSS_LANES, 0));
    launch(dev, "gradients", kernel, {unsigned(blocks), LOSS_LANES, 0, EARLY}, *pass);
}

static __global__ void import_kernel(const gradient_pass pass, const caller_gradients given) {
    gradient_summary part = {};
    for (int64_t row = thread_item(); row < pass.rows; row += grid_threads())
        import_row(&pass, given, row, &part);
    const uint64_t digest = warp_sum(part.digest);
    if (threadIdx.x % WARP == 0) atomic_add(&pass.summary->digest, digest);
    if (part.invalid_rows) atomicMax(&pass.summary->invalid_rows, part.invalid_rows);
}

static void import_rows(device *dev, const gradient_pass *pass, caller_gradients given) {
    launch(dev, "checking gradients", import_kernel, striding(dev, import_kernel, pass->rows),
           *pass, given);
}

const objective_ops objective_cuda = {fill, evaluate, import_rows};
