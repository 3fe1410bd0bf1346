// A forest rearranged for walking, in device memory.
//
// The columns that the trees split on are numbered from 0, in the model's order, as slots. A leaf
// routes every value back to itself, so a walk of a regular forest takes a fixed number of steps
// with no branches.
#pragma once

#include "base/device/device.h"
#include "model/forest.h"
#include "model/link.h"

BEGIN_C

enum { CHUNK_TREES = 4 }; // trees that a GPU thread walks at once, to hide each one's latency

enum { REGULAR_DEPTH = 12 }; // below deeper trees, most rows would idle for most of the steps
enum { FULL_SET_FLAG = 1 << 30 };

// Holds any tree. A leaf has slot 0 and an infinite threshold.
typedef struct __attribute__((aligned(16))) {
    float threshold; // at a categorical split, its bits are the start of a record in `sets`
    uint32_t link;   // the left child's index in its tree, times 2, plus missing_left
    int32_t feature; // with FULL_SET_FLAG at a categorical split
    union {
        int32_t column; // of a split
        float value;    // of a leaf
    };
} full_node;

// Half the size, for forests within the limits below. A leaf reads the slot after the last, which
// the walker fills with NaN, and so it can keep its value in place of a threshold.
typedef struct __attribute__((aligned(8))) {
    float number;
    uint32_t link; // the full node's link above PACKED_FEATURE_BITS, and the slot and flag below
} packed_node;

enum {
    PACKED_FEATURE_BITS = 16,
    PACKED_SET_FLAG = 1 << (PACKED_FEATURE_BITS - 1),
    PACKED_MAX_FEATURES = PACKED_SET_FLAG - 1,
    PACKED_MAX_NODES = 1 << (31 - PACKED_FEATURE_BITS), // of a tree
};

// Consecutive trees of one output, with their nodes end to end. An output's last bundle is filled
// up with leaves of -0, which change no sum.
typedef struct {
    int64_t root[CHUNK_TREES];
    int64_t end;   // root[0] and this are even, so packed nodes can be copied in pairs
    int64_t depth; // of the deepest tree
} tree_chunk;

// A record is these words, and then the set's own.
enum { SET_CATEGORY_COUNT, SET_FIRST_CATEGORY, SET_BITS };

typedef struct {
    const uint32_t *records;
    const float *categories; // of the slots that have them, end to end
} set_tables;

// Pointers are to device memory.
typedef struct {
    link_kind link;
    bool regular; // it has no categorical split, and is at most REGULAR_DEPTH deep
    int64_t outputs, trees, features;
    int64_t depth;         // of the deepest tree
    int64_t steps;         // the sum of the trees' depths
    int64_t output_chunks; // bundles an output
    int64_t largest_chunk; // in nodes
    const double *base_margin;
    const int32_t *feature_column; // ascending
    const int64_t *root;           // of each tree, in the model's order
    const int32_t *tree_depth;
    const tree_chunk *chunks; // output 0's, then output 1's, and so on
    const full_node *nodes;
    const packed_node *packed; // indexed as `nodes`; NULL on the CPU or past the limits
    set_tables sets;
    // Under another library's rules: how each slot is read, and, indexed as `nodes`, leaves'
    // numbers.
    recodings recoded;
    const int32_t *leaf_number;
} forest_layout;

// The model's number for tree `member` of an output's bundle. Fillers are past the last tree.
SHARED int64_t tree_in_chunk(const forest_layout *layout, int64_t output, int64_t chunk,
                             int member) {
    return (chunk * CHUNK_TREES + member) * layout->outputs + output;
}

SHARED bool is_leaf(full_node node) {
    return node.threshold > FLT_MAX;
}

SHARED int32_t feature_of(full_node node) {
    return node.feature & ~FULL_SET_FLAG;
}

// Host memory, from malloc.
typedef struct {
    int32_t *column;  // of each slot
    int32_t *feature; // of each of the model's columns, or -1
    int64_t *root;    // these are the layout's
    recodings recoded;
} used_features;

// The device memory belongs to `layout`, for device_release(), and the map's arrays to the caller,
// even after a failure.
stave_status layout_build(device *dev, const forest *model, forest_layout *layout,
                          used_features *map);
void used_features_clear(used_features *map);
// Lists the marks of each slot of a model that has another library's rules, and counts them all.
stave_status list_breakpoints(const forest *model, int64_t features, used_features *map,
                              int64_t *breakpoint_count);

END_C
