// Contributions on the GPU.
#include "base/device/cuda/launch.cuh"
#include "predict/contrib/contrib.h"

constexpr int THREADS = 128, BLOCK_SPLITS = 16, SHALLOW = 16;

// A lane takes a row through a few splits, and a warp's vote is a word of each one's bits.
static __global__ void sides_kernel(forest_layout layout, contrib_plan plan, contrib_piece piece) {
    const int64_t row = int64_t(blockIdx.y) * THREADS + threadIdx.x,
                  first = int64_t(blockIdx.x) * BLOCK_SPLITS;
    if (row / WARP >= piece.words) return;
#pragma unroll 4
    for (int64_t split = first; split < min_i64(first + BLOCK_SPLITS, plan.splits); split++) {
        const uint32_t word =
            __ballot_sync(ALL_LANES, goes_right(&layout, &plan, piece, split, row));
        if (row % WARP == 0) plan.sides[split * piece.words + row / WARP] = word;
    }
}

static void decide_splits(device *dev, const forest_layout *layout, const contrib_plan *plan,
                          contrib_piece piece) {
    const dim3 grid(blocks_for(plan->splits, BLOCK_SPLITS),
                    blocks_for(piece.words * WARP, THREADS));
    launch(dev, "taking sides", sides_kernel, {grid, THREADS}, *layout, *plan, piece);
}

// A block takes one walk, and a lane one row. All lanes take the same steps, and adjacent blocks
// the same walk, whose tables then stay in cache.
template <int DEPTH>
static __global__ __launch_bounds__(THREADS) void walk_kernel(contrib_plan plan,
                                                              contrib_piece piece,
                                                              uint32_t across) {
    const int64_t row = int64_t(blockIdx.x % across) * THREADS + threadIdx.x;
    walk_frame frames[DEPTH];
    uint8_t path_states[DEPTH];
    if (row < piece.rows)
        walk_row(&plan, piece, plan.walks[piece.first_walk + blockIdx.x / across], row, frames,
                 path_states);
}

static void walk(device *dev, const forest_layout *layout, const contrib_plan *plan,
                 contrib_piece piece) {
    const uint32_t across = blocks_for(piece.rows, THREADS);
    launch(dev, "walking for contributions",
           layout->depth <= SHALLOW ? walk_kernel<SHALLOW> : walk_kernel<MOST_CONTRIB_DEPTH>,
           {across * unsigned(piece.end_walk - piece.first_walk), THREADS}, *plan, piece, across);
}

// A lane writes one result.
static __global__ void results_kernel(contrib_plan plan, int64_t rows, double *out) {
    const int64_t at = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    if (at < rows * plan.outputs * plan.width) out[at] = contribution(&plan, rows, at);
}

static void write_results(device *dev, const contrib_plan *plan, int64_t rows, double *out) {
    launch(dev, "writing contributions", results_kernel,
           {blocks_for(rows * plan->outputs * plan->width, THREADS), THREADS}, *plan, rows, out);
}

const contrib_ops contrib_cuda = {decide_splits, walk, write_results};
