// A model's trees, rearranged in device memory so that rows can be walked down them quickly.
//
// In this folder, a "feature" is a column that some tree splits on. Features are numbered from 0,
// in the order of the model's columns, and prediction reads no other column. A leaf routes every
// value back to itself, so a walk can take a fixed number of steps with no branches.
#pragma once

#include "base/device/device.h"
#include "model/forest.h"
#include "model/link.h"

BEGIN_C

enum { CHUNK_TREES = 4 }; // trees that a GPU thread walks at once, to hide each one's latency

enum { REGULAR_DEPTH = 12 }; // in deeper trees, most rows would reach a leaf early and then idle
enum { FULL_SET_FLAG = 1 << 30 };

// A node that can hold any tree. A leaf has feature 0 and an infinite threshold.
typedef struct __attribute__((aligned(16))) {
    float threshold; // at a categorical split, its bits are the start of a record in `sets`
    uint32_t link;   // the left child's index in its tree, times 2, plus missing_left
    int32_t feature; // with FULL_SET_FLAG at a categorical split
    union {
        int32_t column; // of a split
        float value;    // of a leaf
    };
} full_node;

// A chunk is CHUNK_TREES consecutive trees of one output, with their nodes end to end. An output's
// last chunk is filled up with trees that are a single leaf of -0, which changes no sum.
typedef struct {
    int64_t root[CHUNK_TREES];
    int64_t depth; // of the deepest tree
} tree_chunk;

// The same chunks in smaller nodes, as packed/packed.h describes them.
typedef struct {
    const struct packed_chunk *chunks; // and one more, which starts where the last one ends
    const void *nodes;                 // perfect nodes if there are `bounds`, or else linked nodes
    const float *bounds;               // each perfect node's, in full
    const int32_t *tree_index;         // each node's index in the model's tree
    int64_t largest_chunk_bytes;
    uint32_t feature_mask; // of a perfect node
} packed_forest;

// A categorical split's record is these two words, and then the bits of its set.
enum { SET_CATEGORY_COUNT, SET_FIRST_CATEGORY, SET_BITS };

typedef struct {
    const uint32_t *records;
    const float *categories; // of the categorical features, end to end
} set_tables;

// Pointers are to device memory.
typedef struct {
    link_kind link;
    bool regular; // it has no categorical split, and is at most REGULAR_DEPTH deep
    int64_t outputs, trees, features;
    int64_t depth;         // of the deepest tree
    int64_t steps;         // the sum of the trees' depths
    int64_t output_chunks; // chunks for each output
    int64_t node_count;    // with those that only fill chunks up
    int64_t largest_tree;  // in nodes, and at least 1
    const double *base_margin;
    const int32_t *feature_column; // ascending
    const int64_t *root;           // of each tree, in the model's order
    const int32_t *tree_depth;
    const tree_chunk *chunks; // output 0's, then output 1's, and so on
    const full_node *nodes;
    packed_forest packed; // all zeros on the CPU, or past its limits
    set_tables sets;
    // For a model from XGBoost or LightGBM: how that library reads each feature, and its numbers
    // for the leaves, indexed as `nodes`.
    recodings recoded;
    const int32_t *leaf_number;
} forest_layout;

// The model's index for tree `member` of an output's chunk. It is past the model's last tree for
// one that only fills the chunk up.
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

// Which of the model's columns are features. The arrays are on the host, from malloc.
typedef struct {
    int32_t *column;  // of each feature
    int32_t *feature; // of each of the model's columns, or -1 if no tree uses it
    int64_t *root;    // this and `recoded` are copies of the layout's
    recodings recoded;
    // Whether any feature of a dense array needs recoding, if it has float64 or a narrower type.
    bool recodes_doubles, recodes_floats;
} used_features;

// The device memory belongs to `layout`, for device_release(), and the map's arrays to the caller,
// even after a failure.
stave_status layout_build(device *dev, const forest *model, forest_layout *layout,
                          used_features *map);
void used_features_clear(used_features *map);
// Fills `layout->packed`, unless the forest is past the limits in packed/packed.h. `chunks` and
// `nodes` are the host's copies of the layout's. The device memory belongs to `layout`.
stave_status pack_forest(device *dev, const tree_chunk *chunks, const full_node *nodes,
                         forest_layout *layout);
// For a model from XGBoost or LightGBM, fills `map->recoded` with each feature's breakpoints (see
// recoding.h), and counts those of all the features.
stave_status list_breakpoints(const forest *model, int64_t features, used_features *map,
                              int64_t *breakpoint_count);
// What a numeric split compares a value with, once it is recoded.
float recoded_threshold(const used_features *map, const forest_node *node);

END_C
