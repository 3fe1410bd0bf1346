// Trees in the making, in device memory, and the steps on one node or row that both back ends take.
//
// Trees of one round grow side by side. Rows never move: each holds the number of its node. At each
// level, the rows of the nodes whose histograms must be built are listed, node by node.
#pragma once

#include "data/shard.h"
#include "tree/split.h"

// Nodes are numbered level by level, and a right child follows its left sibling.
typedef struct {
    sums total;
    sums wide;      // of a leaf's rows at the finer scale that its value is taken from
    double gain;    // in the units of `total`
    int32_t column; // in the table, or -1 at a leaf
    int32_t slot;   // of its histogram in the pool
    float value;    // of a leaf
} grown_node;

// How a node sends its rows on. It is all zeros at a leaf.
typedef struct __attribute__((aligned(8))) {
    uint32_t left : 30, missing_left : 1;
    uint32_t mine : 1;             // this rank owns the column
    uint32_t column : 24, bin : 8; // in the shard; zero unless mine
} route;

// A histogram to build from rows and, with it, a sibling's to get by subtraction.
typedef struct {
    int32_t node, sibling; // the sibling is -1 if there is none
    uint32_t begin, count; // in the list of rows; no rows if neither node can be split
} task;

typedef struct __attribute__((aligned(8))) {
    uint32_t row, word; // the word is that of plane 0
} listed_row;

#define NOT_LISTED UINT32_MAX

// The deepest level of one tree.
typedef struct {
    int32_t begin, end; // its nodes
    int32_t tasks;
} frontier;

// A histogram is made of tiles of 32 columns. A tile has a line for each bin of its tallest column,
// and a line holds 32 gradient sums, then 32 hessian sums, each of all bins up to its own.
enum { TILE_COLUMNS = 32, LINE_SUMS = 2 * TILE_COLUMNS, MAX_LINES = 256 };

// Arrays lie tree after tree, with the lengths given.
typedef struct {
    int64_t rows, columns, tiles;
    bin_matrix by_row, by_column;
    const int32_t *global_column; // [columns], for all trees
    const int64_t *tile_start;    // [tiles + 1] lines, for all trees
    int rank, ranks;
    bool any_missing;

    int trees;
    int64_t max_nodes, max_width, slots, lines;
    int64_t bit_words; // 32-bit words of one bit vector; even

    int planes;
    gradient_scale scale, wide_scale;
    split_rules rules;
    double l1, l2, learning_rate;
    uint64_t seed;
    int64_t first_tree; // in the model

    const gradient *gradients; // [rows]
    uint32_t *words;           // [planes][rows]
    void *places;              // [rows] node numbers: 16 bits each if max_nodes allows, else 32
    listed_row *list;          // [rows]
    uint32_t *bits;            // [bit_words] decision bits, and after all trees', the missing bits

    frontier *frontiers; // [1]
    grown_node *nodes;   // [max_nodes]
    route *routes;       // [max_nodes]
    uint32_t *counts;    // [max_nodes] rows that came to a node
    uint32_t *cursors;   // [max_nodes] where a node's next row is listed, or NOT_LISTED
    task *tasks;         // [max_width]
    split *best;         // [max_width] this rank's, with columns of the shard
    split *proposals;    // [level's width][ranks] with columns of the table and no bins
    int64_t *pool;       // [slots][lines][LINE_SUMS]
} growth;

// What the host knows of a level. Only the device knows how many nodes it really has.
typedef struct {
    int depth;
    int64_t width;                // nodes, at most
    bool subtract;                // a task is a pair of siblings, and not one node
    bool last;                    // no later level needs its histograms
    int64_t first_task, end_task; // the batch in hand
    int64_t first_slot;           // that batch's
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

SHARED uint32_t *words_of(const growth *trees, int64_t tree, int plane) {
    return trees->words + (tree * trees->planes + plane) * trees->rows;
}

SHARED uint32_t *decision_bits(const growth *trees, int64_t tree) {
    return trees->bits + tree * trees->bit_words;
}

SHARED uint32_t *missing_bits(const growth *trees, int64_t tree) {
    return decision_bits(trees, trees->trees + tree);
}

SHARED grown_node *node_of(const growth *trees, int64_t tree, int64_t node) {
    return trees->nodes + tree * trees->max_nodes + node;
}

SHARED task *tasks_of(const growth *trees, int64_t tree) {
    return trees->tasks + tree * trees->max_width;
}

// The first line of one tile of a histogram.
SHARED int64_t *tile_of(const growth *trees, int64_t tree, int64_t slot, int64_t tile) {
    return trees->pool +
           ((tree * trees->slots + slot) * trees->lines + trees->tile_start[tile]) * LINE_SUMS;
}

SHARED int tile_lines(const growth *trees, int64_t tile) {
    return (int)(trees->tile_start[tile + 1] - trees->tile_start[tile]);
}

SHARED int64_t slot_of_task(level at, int64_t index) {
    return at.first_slot + index - at.first_task;
}

SHARED sums sums_at(const int64_t *tile, int bin, int lane) {
    const int64_t *line = tile + (int64_t)bin * LINE_SUMS;
    const sums through = {line[lane], line[TILE_COLUMNS + lane]};
    return through;
}

// ---- Steps on one row ----

SHARED uint64_t rounding_key(const growth *trees, int64_t tree) {
    return random_key(trees->seed, RANDOM_ROUNDING, (uint64_t)(trees->first_tree + tree));
}

// Puts a row in the root, and returns its integers.
SHARED sums start_row(const growth *trees, int64_t tree, int64_t row, gradient value,
                      uint64_t key) {
    const sums whole = round_at_random(value, trees->scale, key, row);
    store_limbs(whole, trees->planes, words_of(trees, tree, 0) + row, trees->rows);
    set_place(trees, tree, row, 0);
    return whole;
}

// Its missing bit says whether a cell is MISSING_BIN.
SHARED bool decision_of(route way, uint8_t cell) {
    return cell != MISSING_BIN && cell <= way.bin;
}

SHARED uint32_t child_of(route way, bool decision, bool missing) {
    return way.left + !(missing ? way.missing_left : decision);
}

// For the rank that owns the split.
SHARED uint32_t child_by_bin(const growth *trees, int64_t row, route way) {
    const uint8_t cell = *bin_cell(trees->by_column, row, way.column);
    return child_of(way, decision_of(way, cell), cell == MISSING_BIN);
}

SHARED uint32_t child_by_bits(const growth *trees, int64_t tree, int64_t row, route way) {
    const uint32_t word = (uint32_t)row / 32, bit = 1U << (uint32_t)row % 32;
    return child_of(way, decision_bits(trees, tree)[word] & bit,
                    trees->any_missing && missing_bits(trees, tree)[word] & bit);
}
