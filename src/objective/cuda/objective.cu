// Gradients, sampling and renewal on the GPU.
#include "base/device/cuda/launch.cuh"
#include "objective/objective_ops.h"

constexpr int THREADS = 256;

static __device__ int64_t thread_item() {
    return int64_t(blockIdx.x) * THREADS + threadIdx.x;
}

static __device__ int64_t grid_threads() {
    return int64_t(gridDim.x) * THREADS;
}

// A thread for each item.
static launch_shape for_each(int64_t count) {
    return {blocks_for(count, THREADS), THREADS};
}

// No more blocks than run at once, for kernels whose threads stride over the items.
template <typename Kernel> static launch_shape striding(device *dev, Kernel kernel, int64_t count) {
    const int64_t resident = resident_blocks(dev, kernel, THREADS, 0);
    return {unsigned(min_i64(divide_up(count, THREADS), resident)), THREADS};
}

static __global__ void fill_kernel(double *margins, int64_t rows, double value) {
    if (thread_item() < rows) margins[thread_item()] = value;
}

static void fill(device *dev, double *margins, int64_t rows, double value) {
    launch(dev, "starting margins", fill_kernel, for_each(rows), margins, rows, value);
}

static __device__ void merge_warp_range(gradient_range *total, gradient_range own) {
    const uint32_t g = warp_max(own.largest_g);
    const uint32_t h = warp_max(own.largest_h);
    const uint64_t exponents = warp_sum(own.exponents), nonzero = warp_sum(own.nonzero);
    if (threadIdx.x % WARP) return;
    atomicMax(&total->largest_g, g);
    atomicMax(&total->largest_h, h);
    atomic_add(&total->exponents, exponents);
    atomic_add(&total->nonzero, nonzero);
}

// A block takes one group of rows after another, and a thread is one of a group's lanes. The
// commonest objectives, without class weights, have a variant each that needs fewer registers. That
// for OBJECTIVE_KINDS serves all else.
template <objective_kind KIND>
static __global__ __launch_bounds__(LOSS_LANES) void gradient_kernel(objective goal) {
    __shared__ double lanes[LOSS_LANES];
    const objective_kind kind = KIND == OBJECTIVE_KINDS ? goal.rule.kind : KIND;
    if (KIND != OBJECTIVE_KINDS) goal.factors = nullptr;
    gradient_range range = {};
    for (int64_t group = blockIdx.x; group * LOSS_GROUP_ROWS < goal.rows; group += gridDim.x) {
        double loss = 0;
#pragma unroll KIND == OBJECTIVE_KINDS ? 1 : LOSS_GROUP_ROWS / LOSS_LANES
        for (int step = 0; step < LOSS_GROUP_ROWS; step += LOSS_LANES) {
            const int64_t row = group * LOSS_GROUP_ROWS + step + threadIdx.x;
            if (row < goal.rows) loss += evaluate_row(&goal, kind, row, &range);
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
    merge_warp_range(&goal.survey->range, range);
}

static void evaluate(device *dev, const objective *goal) {
    const objective_kind kind = goal->factors ? OBJECTIVE_KINDS : goal->rule.kind;
    const auto kernel = kind == OBJECTIVE_LOGISTIC        ? gradient_kernel<OBJECTIVE_LOGISTIC>
                        : kind == OBJECTIVE_SOFTMAX       ? gradient_kernel<OBJECTIVE_SOFTMAX>
                        : kind == OBJECTIVE_SQUARED_ERROR ? gradient_kernel<OBJECTIVE_SQUARED_ERROR>
                                                          : gradient_kernel<OBJECTIVE_KINDS>;
    const int64_t blocks = min_i64(divide_up(goal->rows, LOSS_GROUP_ROWS),
                                   resident_blocks(dev, kernel, LOSS_LANES, 0));
    launch(dev, "gradients", kernel, {unsigned(blocks), LOSS_LANES}, *goal);
}

static __global__ void import_kernel(const objective goal, const caller_gradients own) {
    gradient_survey part = {};
    for (int64_t row = thread_item(); row < goal.rows; row += grid_threads())
        import_row(&goal, own, row, &part);
    const uint64_t digest = warp_sum(part.digest);
    if (threadIdx.x % WARP == 0) atomic_add(&goal.survey->digest, digest);
    if (part.refused) atomicMax(&goal.survey->refused, part.refused);
}

static void import_rows(device *dev, const objective *goal, caller_gradients own) {
    launch(dev, "checking gradients", import_kernel, striding(dev, import_kernel, goal->rows),
           *goal, own);
}

// A thread takes a slot. No step reads what another thread writes in the same step.
static __global__ void rank_kernel(const ranking work, const objective goal, rank_step step) {
    if (thread_item() < goal.rows) take_rank_step(&work, &goal, step, thread_item());
}

static void rank(device *dev, const ranking *work, const objective *goal, rank_step step) {
    launch(dev, "ranking", rank_kernel, for_each(goal->rows), *work, *goal, step);
}

static __global__ void measure_kernel(const objective goal, uint32_t *sizes) {
    if (thread_item() < goal.rows) sizes[thread_item()] = size_of_row(&goal, thread_item());
}

static void measure(device *dev, const objective *goal, uint32_t *sizes) {
    launch(dev, "measuring gradients", measure_kernel, for_each(goal->rows), *goal, sizes);
}

static __global__ void survey_kernel(const objective goal, const row_sample sample) {
    gradient_survey part = {};
    for (int64_t row = thread_item(); row < goal.rows; row += grid_threads())
        survey_row(&goal, &sample, row, &part);
    merge_warp_range(&goal.survey->range, part.range);
    merge_warp_range(&goal.survey->hessians, part.hessians);
}

static void survey(device *dev, const objective *goal, const row_sample *sample) {
    launch(dev, "sampling rows", survey_kernel, striding(dev, survey_kernel, goal->rows), *goal,
           *sample);
}

// A thread takes a row, and blocks take turns among the table's copies. Lanes that have the same
// cell add their weights first, in two halves that fit 32 bits, since ties are common.
static __global__ void digit_kernel(const quantile_search search) {
    constexpr int HALF = QUANTILE_WEIGHT_BITS / 2;
    const int64_t row = thread_item();
    const int64_t cell = row < search.rows ? cell_of_row(&search, row) : NO_CELL;
    uint64_t weight = cell == NO_CELL ? 0 : weight_in_search(&search, row);
    const unsigned counted = __ballot_sync(ALL_LANES, weight != 0);
    if (!weight) return;
    const unsigned peers = __match_any_sync(counted, static_cast<unsigned long long>(cell));
    if (__popc(peers) > 1) {
        const uint32_t low = sum_over_lanes(peers, uint32_t(weight) & ((1U << HALF) - 1));
        const uint32_t high = sum_over_lanes(peers, uint32_t(weight >> HALF));
        weight = (uint64_t(high) << HALF) + low;
    }
    if (int(threadIdx.x % WARP) != __ffs(int(peers)) - 1) return;
    const unsigned copy = blockIdx.x % unsigned(search.copies);
    atomic_add(search.table + copy * table_cells(&search) + cell, weight);
}

static __global__ void fold_kernel(const quantile_search search) {
    if (thread_item() < table_cells(&search)) fold_cell(&search, thread_item());
}

static __global__ void narrow_kernel(const quantile_search search) {
    if (thread_item() < search.groups) narrow_group(&search, thread_item());
}

static void settle_digit(device *dev, const quantile_search *search) {
    launch(dev, "weighing digits", digit_kernel, for_each(search->rows), *search);
    launch(dev, "gathering digits", fold_kernel, for_each(table_cells(search)), *search);
    launch(dev, "settling digits", narrow_kernel, for_each(search->groups), *search);
}

// A stale reading of `next` is too high, and only costs an atomic.
static __global__ void next_kernel(const quantile_search search) {
    const int64_t row = thread_item();
    if (row >= search.rows || !may_be_next(&search, row)) return;
    uint32_t *next = &quantile_of_row(&search, row)->next;
    if (search.keys[row] < __ldcg(next)) atomicMin(next, search.keys[row]);
}

static void find_next(device *dev, const quantile_search *search) {
    launch(dev, "finding midpoints", next_kernel, for_each(search->rows), *search);
}

static __global__ void place_kernel(const row_state rows, int32_t *leaves) {
    const int64_t row = thread_item();
    if (row < rows.count) leaves[row] = int32_t(row_node(&rows, 0, row));
}

static void place(const renewal *work, const row_state *rows) {
    launch(work->dev, "finding leaves", place_kernel, for_each(rows->count), *rows, work->leaves);
}

static __global__ void residual_kernel(const renewal work, const objective goal) {
    if (thread_item() < goal.rows) residual_row(&work, &goal, thread_item());
}

static void residuals(const renewal *work, const objective *goal) {
    launch(work->dev, "residuals", residual_kernel, for_each(goal->rows), *work, *goal);
}

static __global__ void renew_kernel(const node_table nodes, const quantile_search search,
                                    double rate, double limit) {
    if (thread_item() < search.groups) renew_leaf(&nodes, search.found, thread_item(), rate, limit);
}

static void renew(const renewal *work, const node_table *nodes, double rate, double limit) {
    launch(work->dev, "renewing leaves", renew_kernel, for_each(work->search.groups), *nodes,
           work->search, rate, limit);
}

const objective_ops objective_cuda = {fill,    evaluate,  import_rows,  rank,
                                      measure, survey,    settle_digit, find_next,
                                      place,   residuals, renew};
