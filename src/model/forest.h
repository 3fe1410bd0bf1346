// A trained model in host memory: its trees, and what it needs to read a table and name results.
#pragma once

#include "base/options.h"
#include "data/categories.h"

BEGIN_C

typedef struct {
    int32_t column;    // the feature that the node splits on, or -1 at a leaf
    int32_t left;      // within the tree, and after this node; the right child follows it
    float threshold;   // finite; a value that is at most this goes left
    float value;       // a leaf's addition to the margin; 0 at a split
    double gain;       // of the split; 0 at a leaf
    double cover;      // the sum of the hessians of the training rows that came here
    int64_t set;       // at a categorical split, where its set starts in `sets`
    bool missing_left; // where a missing value goes
} forest_node;

// Arrays and strings are the forest's own, from malloc.
typedef struct stave_model {
    objective_kind objective;
    int64_t outputs;     // tree t adds to output t % outputs
    double *base_margin; // one an output
    char **classes;      // sorted labels as text; none for regression
    int64_t class_count;

    int64_t columns;
    char **names;     // one a column, or NULL
    int64_t *dropped; // where the training file had columns that were not features, ascending
    int64_t dropped_count;
    categories *categories; // one a column, or NULL if none is categorical
    // A set has a bit for each category of its column, in whole words. Those with a 1 go left.
    uint32_t *sets;
    int64_t set_words, set_capacity;

    int64_t trees;
    int64_t *tree_start; // trees + 1 offsets into `nodes`; a tree's first node is its root
    forest_node *nodes;
    int64_t tree_capacity, node_capacity;
} forest;

// A forest with no trees, zero base margins, and no classes, names or dropped columns.
stave_status forest_create(objective_kind objective, int64_t outputs, int64_t columns,
                           forest **out);
void forest_free(forest *model);
// Appends a tree of `count` zeroed nodes for the caller to fill. They move at the next append.
stave_status forest_add_tree(forest *model, int64_t count, forest_node **nodes);
// Appends an empty set for a categorical column, and says where it starts.
stave_status forest_add_set(forest *model, int64_t column, int64_t *set);

// Fails unless every shape, index and number is one that prediction can rely on.
stave_status forest_check(const forest *model);
// The CRC-32 of everything that a model file holds, in the form that docs/model-format.md gives.
uint32_t forest_checksum(const forest *model);

// The file appears whole or not at all. output_file_check() tries the path beforehand.
stave_status forest_save(const forest *model, const char *path);
stave_status forest_load(const char *path, forest **out);

END_C
