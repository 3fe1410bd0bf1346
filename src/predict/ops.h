// What a back end does for prediction. Pointers are to device memory, and the work is queued.
#pragma once

#include "predict/layout.h"

BEGIN_C

// Cell (r, c) is values[r * row_stride + c * column_stride]. The CPU is given only what
// batch_read() writes: saturated row-major floats, by slot.
typedef struct {
    const void *values;
    int64_t rows, row_stride, column_stride;
    stave_type type;
    bool by_slot; // c is a slot, not one of the model's columns
} cell_view;

// What the GPU's fused kernel keeps in shared memory. One that does not fit gives way to the next.
typedef enum {
    WALK_ANY,    // whichever should be fastest
    WALK_NARROW, // rows and trees
    WALK_WIDE,   // rows
    WALK_DIRECT, // neither
} walk_variant;

// Some rows on their way down all the trees, level by level. Pair p is tree p / rows and row
// p % rows; there are fewer than 2^31.
typedef struct {
    int64_t rows, pairs, words; // words of each bit vector
    const float *cells;         // this rank's slots, row-major
    int64_t own_slots;
    const int32_t *place; // of each slot in a row of `cells`, or -1 if another rank owns it
    uint32_t *at;         // each pair's node, within its tree
    uint64_t *bits;       // the decision vector, then the missing vector
} descent;

// `out` is row-major: each row's node in every tree if `leaves`, and otherwise its margins.
typedef struct {
    // Whether the device can use this address.
    bool (*reaches)(device *dev, const void *memory);
    // Walks every tree for every row. Returns the variant that ran.
    walk_variant (*walk)(device *dev, const forest_layout *layout, const cell_view *cells,
                         walk_variant wanted, bool leaves, void *out);
    // Writes all the bits: the answers at this rank's nodes, and zeros at the others.
    void (*answer)(device *dev, const forest_layout *layout, const descent *batch);
    // Moves each pair to the child that its bits select.
    void (*descend)(device *dev, const forest_layout *layout, const descent *batch);
    // Writes the results of a descent that has reached the leaves.
    void (*collect)(device *dev, const forest_layout *layout, const descent *batch, bool leaves,
                    void *out);
    // Turns margins into values, in place.
    void (*link)(device *dev, const forest_layout *layout, int64_t rows, double *margins);
} predict_ops;

const predict_ops *predict_cpu_ops(void);
// NULL in a build without CUDA.
const predict_ops *predict_cuda_ops(void);

END_C
