// What a back end does for prediction. Pointers are to device memory, and the work is queued.
#pragma once

#include "predict/layout.h"

BEGIN_C

// Dense cell (r, c) is values[r * row_stride + c * column_stride]. Only the GPU's fused walk is
// given anything but what batch_read() and batch_read_sparse() write: saturated floats, by slot.
typedef struct {
    const void *values;
    int64_t rows, row_stride, column_stride;
    stave_type type;
    bool compacted; // c is a slot, or its place, and not one of the model's columns
    // Unless NULL, c for each slot, or -1 if another rank has it. A fused walk's dense cells have
    // none.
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

// What the GPU's fused kernel keeps in shared memory. One that does not fit gives way to the next.
typedef enum {
    WALK_ANY,    // whichever should be fastest
    WALK_NARROW, // rows and trees
    WALK_WIDE,   // rows
    WALK_DIRECT, // neither
    WALK_SPARSE, // neither; for sparse cells, whatever is wanted
} walk_variant;

// Some rows on their way down all the trees, level by level. Pair p is tree p / rows and row
// p % rows; there are fewer than 2^31.
typedef struct {
    int64_t rows, pairs, words; // words of each bit vector
    cell_view cells;            // this rank's slots
    uint32_t *at;               // each pair's node, within its tree
    uint64_t *bits;             // the decision vector, then the missing vector
    uint32_t *moved;            // descend() sets it to 1 if any pair was at a split
} descent;

typedef struct {
    // Walks every tree for every row. Returns the variant that ran.
    walk_variant (*walk)(device *dev, const forest_layout *layout, const cell_view *cells,
                         walk_variant wanted, result_kind kind, void *out);
    // Writes all the bits: the answers at this rank's nodes, and zeros at the others.
    void (*answer)(device *dev, const forest_layout *layout, const descent *batch);
    // Moves each pair to the child that its bits select.
    void (*descend)(device *dev, const forest_layout *layout, const descent *batch);
    // Writes the results of a descent that has reached the leaves.
    void (*collect)(device *dev, const forest_layout *layout, const descent *batch,
                    result_kind kind, void *out);
    // Turns margins into values, in place.
    void (*link)(device *dev, const forest_layout *layout, int64_t rows, double *margins);
    // Gives leaves the numbers that another library has for them, in place.
    void (*number_leaves)(device *dev, const forest_layout *layout, int64_t rows, int32_t *leaves);
    // Copies any cells to [slots][rows], as the trees compare them.
    void (*transpose)(device *dev, const forest_layout *layout, const cell_view *cells,
                      float *by_feature);
} predict_ops;

const predict_ops *predict_cpu_ops(void);
// NULL in a build without CUDA.
const predict_ops *predict_cuda_ops(void);

END_C
