// Trees in the making, in device memory.
//
// Trees of one round grow side by side. Rows never move: each holds the number of its node. At each
// level, the rows of the nodes whose histograms must be built are listed, node by node.
#pragma once

#include "data/bin/shard.h"
#include "tree/interactions.h"
#include "tree/split.h"

// Nodes are numbered level by level, and a right child follows its left sibling.
typedef struct {
    gradient_stats total;
    sums wide;           // of a leaf's rows at the finer scale that its value is taken from
    value_bounds bounds; // this and the gain are in the units of `total`
    double gain;
    uint64_t key;   // of its random draws; it depends on the path from the root alone
    int32_t parent; // -1 at the root
    int32_t column; // in the table, or -1 at a leaf
    int32_t slot;   // of its histogram in the pool
    float value;    // of a leaf
    int32_t local;  // this and `bin` are those of this rank's best split
    uint16_t bin;
    int8_t monotone;
} grown_node;

// How a node sends its rows on. It is all zeros at a leaf.
typedef struct __attribute__((aligned(8))) {
    uint32_t left : 29, missing_left : 1;
    uint32_t mine : 1;     // this rank owns the column
    uint32_t indirect : 1; // it is more than a comparison of a byte
    uint32_t test;         // the shard's column above a byte for the bin or, if indirect, the node
} route;

enum { MAX_NODES = 1 << 29, DIRECT_COLUMNS = 1 << 24 }; // what a route can number

// A histogram to build from rows and, with it, a sibling's to get by subtraction, in place of the
// parent's. Side 0 is the former, and side 1 the latter.
typedef struct {
    int32_t node, sibling; // the sibling is -1 if there is none
    uint32_t begin, count; // in the list of rows; no rows if neither node can be split
    int32_t slot, sibling_slot;
    uint32_t sibling_count;
} task;

typedef struct __attribute__((aligned(8))) {
    uint32_t row, word; // the word is that of plane 0
} listed_row;

#define NOT_LISTED UINT32_MAX

// The deepest level of one tree.
typedef struct {
    int32_t begin, end; // its nodes
    int32_t tasks;
    int32_t used_slots, spare_slots; // ever handed out, and of those, given back
} frontier;

typedef struct {
    int32_t global, splittable_place;
    int32_t set_start; // among a node's candidate sets, or -1 if it is not categorical
    int32_t monotone;
} column_facts;

// Which columns a node may split on.
typedef struct {
    bool restricted;                                // if not, any that has a histogram
    int64_t splittable, of_tree, of_level, of_node; // each is a sample of the one before
    column_groups groups;
} column_rules;

typedef struct {
    int32_t local, bins;
    int64_t key_start; // among a node's keys to sort, if it has too many for fast memory
} category_column;

typedef struct {
    const category_column *columns;
    int64_t count;
    int64_t set_words;             // of the largest set
    int64_t candidate_words, keys; // for one node, over all the columns
    int64_t one_hot, max_left;
    double smoothing, l2; // in the units of the integer sums
} category_rules;

// Arrays lie tree after tree, with the lengths given.
typedef struct {
    int64_t rows, columns; // columns of bytes
    bin_matrix by_column;
    entry_matrix by_entry;
    const column_facts *facts; // one for each of the shard's columns, for all trees
    int rank, ranks;
    bool any_missing, any_indirect;
    bool by_bits; // rows move by the bit vectors, as they must on several ranks

    // Histograms are built from the shard's own rows, or from each tree's copy of its sample.
    bin_matrix by_row;
    int64_t tree_stride;       // of `by_row`; 0 for the shard's own
    const int32_t *picked;     // [by_row.row_stride] columns of a copy, ascending, then INT32_MAX
    int64_t tiled, tiles;      // columns in `by_row`, in the tree that has most
    const int64_t *tile_start; // [tiles + 1] lines, for all trees

    int trees;
    int64_t max_nodes, max_width, slots, lines;
    int64_t bit_words;    // 32-bit words of one bit vector; even
    uint32_t narrow_rows; // a histogram of no more rows has 32-bit sums

    int planes;
    bool some_idle; // rows with no hessian are neither listed nor counted
    bool following; // these are not the rows that the trees grew on
    gradient_scale scale, wide_scale;
    split_rules rules;
    column_rules choice;
    category_rules categories;
    double l1, l2, max_step, learning_rate;
    uint64_t seed;
    int64_t first_tree; // in the model

    const gradient *gradients; // [rows]
    uint32_t *words;           // [planes][rows]
    void *places;              // [rows] node numbers: 16 bits each if max_nodes allows, else 32
    listed_row *list;          // [rows]
    uint32_t *active;          // [bit_words] a bit for each row that is not idle, if some are
    uint32_t *bits;            // [bit_words] decision bits, and after all trees', the missing bits

    frontier *frontiers;  // [1]
    grown_node *nodes;    // [max_nodes]
    route *routes;        // [max_nodes]
    uint32_t *counts;     // [max_nodes] rows that came to a node
    uint32_t *cursors;    // [max_nodes] where a node's next row is listed, or NOT_LISTED
    uint32_t *sets;       // [max_nodes][set_words] of this rank's best split
    task *tasks;          // [max_width]
    split *proposals;     // [level's width][ranks], with no bins or columns of the shard
    int32_t *spare_slots; // [slots]

    // tree/histogram.h has the layouts. The arrays of rows are NULL unless rows are counted.
    int64_t *pool;
    uint32_t *pool_rows;
    sums *entry_pool;
    uint32_t *entry_rows;
    uint32_t *candidate_sets; // [slots][2][candidate_words]
    uint64_t *keys;           // [slots][2][keys]
} growth;

// What the host knows of a level. Only the device knows how many nodes it really has.
typedef struct {
    int depth;
    int64_t width;                // nodes, at most
    bool listed;                  // if not, this is the root, and a place in the list is a row
    bool subtract;                // a task is a pair of siblings, and not one node
    bool keep;                    // the siblings' tiles are needed after their search
    int64_t first_task, end_task; // the batch in hand
} level;

SHARED bool short_places(const growth *trees) {
    return trees->max_nodes <= 65536;
}

SHARED uint32_t place_of(const growth *trees, int64_t tree, int64_t row) {
    const int64_t at = tree * trees->rows + row;
    return short_places(trees) ? ((const uint16_t *)trees->places)[at]
                               : ((const uint32_t *)trees->places)[at];
}

SHARED void set_place(const growth *trees, int64_t tree, int64_t row, uint32_t node) {
    const int64_t at = tree * trees->rows + row;
    if (short_places(trees))
        ((uint16_t *)trees->places)[at] = (uint16_t)node;
    else
        ((uint32_t *)trees->places)[at] = node;
}

SHARED grown_node *node_of(const growth *trees, int64_t tree, int64_t node) {
    return trees->nodes + tree * trees->max_nodes + node;
}

SHARED uint32_t *set_of(const growth *trees, int64_t tree, int64_t node) {
    return trees->sets + (tree * trees->max_nodes + node) * trees->categories.set_words;
}

SHARED task *tasks_of(const growth *trees, int64_t tree) {
    return trees->tasks + tree * trees->max_width;
}

SHARED int32_t node_on(const task *job, int side) {
    return side ? job->sibling : job->node;
}

SHARED int32_t slot_on(const task *job, int side) {
    return side ? job->sibling_slot : job->slot;
}

// Finds a task of the batch. Returns false if the tree has none such, or there is nothing to do.
SHARED bool find_task(const growth *trees, int64_t tree, int64_t index, task *job) {
    if (index >= trees->frontiers[tree].tasks) return false;
    *job = tasks_of(trees, tree)[index];
    return job->count;
}

// Numbers the nodes of a batch, over all trees, for their scratch memory.
SHARED int64_t seat_of(const growth *trees, level at, int64_t tree, int64_t index, int side) {
    return (tree * trees->slots + index - at.first_task) * 2 + side;
}
