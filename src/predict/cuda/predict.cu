// Prediction on the GPU, apart from walking the trees: applying the link function, numbering
// leaves, transposing, and the table of operations.
#include "base/device/cuda/launch.cuh"
#include "predict/cuda/ops.cuh"
#include "predict/walk.h"

constexpr int THREADS = 256;

static __device__ int64_t thread_index() {
    return static_cast<int64_t>(blockIdx.x) * THREADS + threadIdx.x;
}

static launch_shape threads_for(int64_t count) {
    return {blocks_for(count, THREADS), THREADS};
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
    static const predict_ops ops = {cuda_walk, cuda_descend,  cuda_collect,
                                    link_rows, number_leaves, transpose};
    return &ops;
}
