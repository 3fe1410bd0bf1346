// The operations that a back end supplies for prediction. Pointers are to device memory, and the
// work is queued.
#pragma once

#include "predict/layout.h"

BEGIN_C

// Some rows' values. Dense cell (r, c) is values[r * row_stride + c * column_stride]. They are
// usually float32 and compacted, with infinities clamped, as batch_read() and batch_read_sparse()
// write them. Only the GPU's fused walk and transpose() also take a caller's array as it is.
typedef struct {
    const void *values;
    int64_t rows, row_stride, column_stride;
    stave_type type;
    bool compacted; // the cells hold only features, and not all the model's columns
    // Each feature's c, or -1 if another rank has that feature. If this is NULL, c is the feature's
    // number, as it always is for dense cells that go to walk().
    const int32_t *position;
    // Unless NULL, the cells are sparse, and these are as in sparse_rows.
    const int64_t *row_start;
    const int32_t *columns;
} cell_view;

// What to write for each row, row-major.
typedef enum {
    RESULT_MARGINS,
    RESULT_ADDED,  // margins that start from what is there already, not from the base margins
    RESULT_LEAVES, // its node in every tree
} result_kind;

// What the GPU's fused kernel keeps in shared memory. If a variant does not fit, the next is used.
typedef enum {
    WALK_ANY,    // whichever should be fastest
    WALK_NARROW, // rows and trees
    WALK_WIDE,   // rows
    WALK_DIRECT, // neither
    WALK_SPARSE, // neither; for sparse cells, whatever is wanted
} walk_variant;

// Some rows that go down all the trees a level at a time. A "pair" is one row in one tree: pair p
// is tree p / rows and row p % rows. There are fewer than 2^31 pairs.
typedef struct {
    int64_t rows, pairs, words; // words of each bit vector
    cell_view cells;            // this rank's features
    uint32_t *children;         // of each pair's last node, from pack_children() in walk.h
    // The last level's vectors, summed over the ranks, or NULL while the pairs are at the roots.
    const uint64_t *answered;
    uint64_t *bits;     // this level's decision vector, and then its missing vector
    uint32_t *at_split; // unless it is NULL, descend() sets it to 1 if any pair comes to a split
} descent;

typedef struct {
    // Walks every tree for every row. Returns the variant that ran.
    walk_variant (*walk)(device *dev, const forest_layout *layout, const cell_view *cells,
                         walk_variant wanted, result_kind kind, void *out);
    // Moves each pair to the node that the last level's bits select. If this rank owns that node's
    // column, it writes the pair's decision bit and missing bit, and otherwise two zeros.
    void (*descend)(device *dev, const forest_layout *layout, const descent *batch);
    // Writes the results of a descent whose last bits lead to the leaves.
    void (*collect)(device *dev, const forest_layout *layout, const descent *batch,
                    result_kind kind, void *out);
    // Turns margins into values, in place.
    void (*link)(device *dev, const forest_layout *layout, int64_t rows, double *margins);
    // Replaces leaves' indices with XGBoost's or LightGBM's numbers for them, in place.
    void (*number_leaves)(device *dev, const forest_layout *layout, int64_t rows, int32_t *leaves);
    // Copies any cells to [features][rows], as the float32 values that the trees compare.
    void (*transpose)(device *dev, const forest_layout *layout, const cell_view *cells,
                      float *by_feature);
} predict_ops;

const predict_ops *predict_cpu_ops(void);
// NULL in a build without CUDA.
const predict_ops *predict_cuda_ops(void);

END_C
