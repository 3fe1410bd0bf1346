// Prediction on the GPU, apart from the fused kernel: descending by bit vectors, applying the link
// function, transposing, and the table of operations.
#include "base/device/cuda/launch.cuh"
#include "predict/cuda/fused.cuh"
#include "predict/walk.h"

constexpr int THREADS = 256;

static __device__ int64_t thread_index() {
    return static_cast<int64_t>(blockIdx.x) * THREADS + threadIdx.x;
}

static launch_shape threads_for(int64_t count) {
    return {blocks_for(count, THREADS), THREADS};
}

// A lane answers for one pair, and a warp writes half a word of each vector.
static __global__ void answer_pairs(forest_layout layout, descent batch) {
    const int64_t pair = thread_index();
    split_answer decided = {false, false};
    if (pair < batch.pairs) decided = answer_pair(&layout, &batch, static_cast<uint32_t>(pair));
    const uint32_t left = __ballot_sync(ALL_LANES, decided.left);
    const uint32_t missing = __ballot_sync(ALL_LANES, decided.missing);
    if (pair % WARP || pair >= batch.words * 64) return;
    reinterpret_cast<uint32_t *>(batch.bits)[pair / WARP] = left;
    reinterpret_cast<uint32_t *>(batch.bits + batch.words)[pair / WARP] = missing;
}

static void answer(device *dev, const forest_layout *layout, const descent *batch) {
    launch(dev, "answering splits", answer_pairs, threads_for(batch->words * 64), *layout, *batch);
}

// A lane moves one pair, and a block says once whether any moved.
static __global__ void descend_pairs(forest_layout layout, descent batch) {
    const int64_t pair = thread_index();
    const bool moved =
        pair < batch.pairs && descend_pair(&layout, &batch, static_cast<uint32_t>(pair));
    if (__syncthreads_or(moved) && threadIdx.x == 0) *batch.moved = 1;
}

static void descend(device *dev, const forest_layout *layout, const descent *batch) {
    launch(dev, "descending trees", descend_pairs, threads_for(batch->pairs), *layout, *batch);
}

// A lane writes one result. A warp's lanes are on adjacent rows, whose nodes lie together.
static __global__ void collect_items(forest_layout layout, descent batch, int64_t count,
                                     result_kind kind, void *out) {
    const int64_t i = thread_index();
    if (i < count) collect_item(&layout, &batch, i % batch.rows, i / batch.rows, kind, out);
}

static void collect(device *dev, const forest_layout *layout, const descent *batch,
                    result_kind kind, void *out) {
    const int64_t count = batch->rows * (kind == RESULT_LEAVES ? layout->trees : layout->outputs);
    launch(dev, "collecting leaves", collect_items, threads_for(count), *layout, *batch, count,
           kind, out);
}

// A lane does one row.
static __global__ void link_margins(link_kind link, int64_t outputs, int64_t rows,
                                    double *margins) {
    const int64_t row = thread_index();
    if (row < rows) apply_link(link, margins + row * outputs, outputs);
}

static void link_rows(device *dev, const forest_layout *layout, int64_t rows, double *margins) {
    launch(dev, "linking margins", link_margins, threads_for(rows), layout->link, layout->outputs,
           rows, margins);
}

// A lane does one row of one tree.
static __global__ void number_each_leaf(forest_layout layout, int64_t count, int32_t *leaves) {
    const int64_t i = thread_index();
    if (i < count) number_leaf(&layout, i, leaves);
}

static void number_leaves(device *dev, const forest_layout *layout, int64_t rows, int32_t *leaves) {
    const int64_t count = rows * layout->trees;
    launch(dev, "numbering leaves", number_each_leaf, threads_for(count), *layout, count, leaves);
}

// A lane copies one cell, and a warp's are adjacent in the copy.
static __global__ void transpose_cells(forest_layout layout, cell_view cells, float *by_feature) {
    const int64_t i = thread_index();
    if (i < cells.rows * layout.features)
        by_feature[i] = feature_value(&layout, &cells, i % cells.rows, i / cells.rows);
}

static void transpose(device *dev, const forest_layout *layout, const cell_view *cells,
                      float *by_feature) {
    launch(dev, "transposing rows", transpose_cells, threads_for(cells->rows * layout->features),
           *layout, *cells, by_feature);
}

const predict_ops *predict_cuda_ops(void) {
    static const predict_ops ops = {fused_walk, answer,        descend,  collect,
                                    link_rows,  number_leaves, transpose};
    return &ops;
}
