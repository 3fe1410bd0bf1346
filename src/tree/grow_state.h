// The state of the trees that are being grown, in parts that each have one job and one lifetime.
//
// Several trees of a round (one for each class, target or quantile) can grow at once. Every array
// here is in device memory, and holds one tree's items after another's: the lengths in brackets are
// for one tree. Rows are never reordered. Each row holds the ID of its node, and at each level the
// rows of the nodes that need a histogram are listed, node by node.
#pragma once

#include "data/bin/shard.h"
#include "tree/allowed/interactions.h"
#include "tree/split.h"

// ---- The columns: fixed for the life of the shard ----

typedef struct {
    int32_t global;           // its index in the table
    int32_t splittable_place; // its index among the table's columns that can be split
    int32_t set_start;        // of its bits in a node's candidate sets; -1 if it is not categorical
    int32_t monotone;         // +1, 0 or -1
} column_info;

// This rank's columns. A "local" index counts them, and a "global" one counts the table's. Dense
// columns have a byte for each row. Entry columns are sparse or have many bins, and list only the
// cells that are outside their most common bin. 2-bit columns have at most four bins.
typedef struct {
    int64_t dense_columns;   // these come first, then the entry columns, then the 2-bit ones
    bin_matrix by_column;    // the dense columns
    entry_matrix by_entry;   // the entry columns
    two_bit_matrix two_bit;  // the 2-bit columns
    const column_info *info; // one for each column, shared by all trees
    bool any_missing;        // on any rank
    bool any_indirect;       // some split may need an indirect node_route
} binned_columns;

SHARED int64_t first_two_bit(const binned_columns *binned) {
    return binned->dense_columns + binned->by_entry.columns;
}

// Which columns a node may split on, by column sampling and interaction constraints.
typedef struct {
    bool restricted;                                // if not, any column that has a histogram
    int64_t splittable, of_tree, of_level, of_node; // counts; each is a sample of the one before
    column_groups groups;
    const bool *two_bit_in_tree; // [2-bit columns] those in the tree's sample; NULL means all
} column_rules;

typedef struct {
    int32_t local, bins;
    int64_t key_start; // in a node's `key_scratch`, if it has too many categories for fast memory
} category_column;

// The categorical columns, the options for splitting them, and scratch memory for the search.
typedef struct {
    const category_column *columns;
    int64_t count;
    int64_t candidate_words, keys; // the scratch memory that one node needs, over all the columns
    int64_t one_hot, max_left;     // --cat-one-hot and --cat-max-left
    double smoothing, l2;          // --cat-smoothing and --cat-l2: see category_search_of()
    uint32_t *candidate_sets;      // [slots][2][candidate_words] each column's best set, as bits
    uint64_t *key_scratch;         // [slots][2][keys] where categories are sorted
} category_search;

// ---- Histograms: tree/histogram.h and tree/two_bit.h describe their layout ----

// The dense columns that histograms are built from, row by row. They are the shard's own or, under
// strong column sampling, each tree's copy of its sample. A tile is 32 adjacent columns of these.
typedef struct {
    bin_matrix by_row;
    int64_t tree_stride;    // bytes from one tree's copy to the next; 0 for the shard's own
    const int32_t *picked;  // [by_row.row_stride] a copy's columns, ascending, then INT32_MAX
    int64_t columns, tiles; // in the tree that has most
} tiled_columns;

// Room for histograms. A slot is the room for one node's histogram over all this rank's columns.
typedef struct {
    int64_t slots;             // for each tree
    int64_t tile_bins;         // in a slot: the bins of all its tiles
    int64_t entry_bins;        // in a slot: the bins of all its entry columns
    const int64_t *tile_start; // [tiles + 1] each tile's first bin in a slot, shared by all trees
    uint32_t narrow_rows;      // the tiles of a node with no more rows than this have 32-bit sums
    int64_t *tile_sums;
    sums *entry_sums, *two_bit_sums;
    uint32_t *tile_rows, *entry_rows,
        *two_bit_rows;    // counts of rows; NULL unless an option needs them
    int32_t *spare_slots; // [slots] a stack of those that leaves have given back
} histogram_pool;

// ---- The rows: rewritten for each tree ----

typedef struct __attribute__((aligned(8))) {
    uint32_t row;
    uint32_t word; // the lowest digits of its quantized gradient and hessian
} listed_row;

typedef struct {
    int64_t count;
    int64_t bit_words; // 32-bit words in a vector with a bit for each row; even
    int64_t id_limit;  // every node's ID is below this, which decides the size of `node_ids`
    int digits;        // 16-bit digits in a quantized gradient: see quantize.h
    bool some_idle;    // some rows have a hessian of zero, and are neither listed nor counted
    bool validation;   // these rows are only routed: the trees were grown on others
    bool by_bits;      // rows are routed by `bits`, as they must be on several ranks

    const gradient *gradients; // [count]
    uint32_t *quantized; // [digits][padded_rows()] a gradient's digit and a hessian's in each word
    void *node_ids;      // [padded_rows()] the node that each row is in
    listed_row *list;    // [count] the rows of the level's tasks, task by task
    uint32_t *active;    // [bit_words] a bit for each row that is not idle, if some are
    uint32_t *bits;      // [bit_words] decision bits and, after all trees', the missing bits
} row_state;

// ---- The nodes: rewritten for each tree ----

// Nodes are numbered level by level, and a right child follows its left sibling.
typedef struct {
    gradient_stats total;
    sums leaf_sums;      // of a leaf's rows, at the finer scale that its value is computed from
    value_bounds bounds; // this and the gain are in the units of `total`
    double gain;
    uint64_t key;   // of its random draws; it depends only on the path from the root
    int32_t parent; // -1 at the root
    int32_t column; // global, or -1 at a leaf
    int32_t slot;   // of its histogram in the pool
    float value;    // of a leaf
    int32_t local;  // this and `bin` are those of this rank's best split
    uint16_t bin;
    int8_t monotone;
} grown_node;

// What it takes to send a node's rows to its children, in 8 bytes. It is all zeros at a leaf.
typedef struct __attribute__((aligned(8))) {
    uint32_t left : 29, missing_left : 1;
    uint32_t mine : 1;     // this rank owns the column
    uint32_t indirect : 1; // the split is not a threshold on a dense column, so look in the node
    uint32_t test; // local column << 8 | last bin that goes left; if indirect, the node's ID
} node_route;

enum { MAX_NODES = 1 << 29, DIRECT_COLUMNS = 1 << 24 }; // the most that a route has bits for

// One histogram to build from rows. The sibling's is then the parent's minus this one, and takes
// over the parent's slot. "Side" 0 of a task is the node that is built, and side 1 its sibling.
typedef struct {
    int32_t node, sibling; // the sibling is -1 if there is none
    uint32_t begin, count; // in the list of rows; no rows if neither node can be split
    int32_t slot, sibling_slot;
    uint32_t sibling_count;
} histogram_task;

// The deepest level of one tree.
typedef struct {
    int32_t begin, end; // its nodes
    int32_t tasks;
    int32_t used_slots, spare_slots; // how many were ever handed out and, of those, given back
} tree_frontier;

#define NOT_LISTED UINT32_MAX

typedef struct {
    int64_t max_nodes, max_width; // of a tree, and of a level that is searched
    int64_t set_words;            // 32-bit words in the largest set of categories
    int64_t *numbers;             // [1] the tree's number, which its random draws are keyed on
    tree_frontier *frontiers;     // [1]
    grown_node *items;            // [max_nodes]
    node_route *routes;           // [max_nodes]
    uint32_t *row_counts;         // [max_nodes] rows that reached a node
    uint32_t *cursors;            // [max_nodes] where a node's next row is listed, or NOT_LISTED
    uint32_t *sets;               // [max_nodes][set_words] the categories of this rank's best split
    histogram_task *tasks;        // [max_width]
} node_table;

// Each rank's best split for each node of a level. This is all that ranks learn of each other's
// columns, so the splits here have no bin or local column.
typedef struct {
    int rank, ranks;
    split *splits; // [the level's width][ranks]
} split_proposals;

// ---- The current round ----

// The scales at which a tree's gradients become integers, and the options in those units.
BEGIN_UNPADDED
typedef struct {
    gradient_scale splits; // of the sums that decide splits
    gradient_scale leaves; // of the finer ones that give leaf values
    split_rules rules;     // in the units of `splits`
} tree_scales;
END_UNPADDED

// Classes share their scales, and each tree has its own random numbers. Targets and quantiles grow
// as if each were alone: each has its own scales, and its random numbers are keyed on the round.
typedef struct {
    tree_scales common;
    const tree_scales *by_tree;             // one for each tree, in place of `common`; or NULL
    double l1, l2, max_step, learning_rate; // in the user's units
    uint64_t seed;
} round_params;

SHARED gradient_scale split_scale_of(const round_params *params, int64_t tree) {
    return params->by_tree ? params->by_tree[tree].splits : params->common.splits;
}

SHARED gradient_scale leaf_scale_of(const round_params *params, int64_t tree) {
    return params->by_tree ? params->by_tree[tree].leaves : params->common.leaves;
}

SHARED split_rules rules_of(const round_params *params, int64_t tree) {
    return params->by_tree ? params->by_tree[tree].rules : params->common.rules;
}

// The number that a growing tree's random draws are keyed on. `first_tree` is the first growing
// tree's index in the model or, with `by_tree`, the round.
SHARED int64_t tree_number(const round_params *params, int64_t first_tree, int64_t tree) {
    return first_tree + (params->by_tree ? 0 : tree);
}

// All the parts. Kernels and the CPU's loops over rows take this by value, so that its fields are
// in constant memory or in registers. A helper that needs only a few parts takes only those.
// It seldom changes from one round to the next, which lets the GPU replay a round as a graph.
typedef struct {
    int tree_count; // growing at once
    binned_columns binned;
    column_rules choice;
    category_search categorical;
    tiled_columns tiled;
    histogram_pool pool;
    row_state rows;
    node_table nodes;
    split_proposals proposals;
    round_params params;
} grow_state;

// What the host knows of a level. Only the device knows how many nodes it really has.
BEGIN_UNPADDED
typedef struct {
    int64_t width;                // nodes, at most
    int64_t first_task, end_task; // the current batch: as many tasks as the pool has slots for
    int depth;
    bool listed;   // if not, this is the root, and item i of the list is row i
    bool subtract; // each task is a pair of siblings, and not one node
    bool keep;     // the level's histograms are needed after their search
    bool unused;   // so that a kernel's arguments can be compared byte for byte
} level_info;
END_UNPADDED

// Whether the level's rows are listed before this batch.
SHARED bool lists_rows(level_info level) {
    return level.listed && !level.first_task;
}

// Arrays that the GPU reads with wide loads have room for a multiple of this many rows.
enum { PADDING_ROWS = 64 };

SHARED int64_t padded_rows(const row_state *rows) {
    return rows->bit_words * 32;
}

SHARED bool has_short_ids(const row_state *rows) {
    return rows->id_limit <= 65536;
}

SHARED size_t node_id_bytes(const row_state *rows) {
    return has_short_ids(rows) ? sizeof(uint16_t) : sizeof(uint32_t);
}

SHARED uint32_t row_node(const row_state *rows, int64_t tree, int64_t row) {
    const int64_t at = tree * padded_rows(rows) + row;
    return has_short_ids(rows) ? ((const uint16_t *)rows->node_ids)[at]
                               : ((const uint32_t *)rows->node_ids)[at];
}

SHARED void set_row_node(const row_state *rows, int64_t tree, int64_t row, uint32_t node) {
    const int64_t at = tree * padded_rows(rows) + row;
    if (has_short_ids(rows))
        ((uint16_t *)rows->node_ids)[at] = (uint16_t)node;
    else
        ((uint32_t *)rows->node_ids)[at] = node;
}

SHARED grown_node *node_of(const node_table *nodes, int64_t tree, int64_t node) {
    return nodes->items + tree * nodes->max_nodes + node;
}

SHARED uint32_t *set_of(const node_table *nodes, int64_t tree, int64_t node) {
    return nodes->sets + (tree * nodes->max_nodes + node) * nodes->set_words;
}

SHARED histogram_task *tasks_of(const node_table *nodes, int64_t tree) {
    return nodes->tasks + tree * nodes->max_width;
}

SHARED int32_t node_on(const histogram_task *task, int side) {
    return side ? task->sibling : task->node;
}

SHARED int32_t slot_on(const histogram_task *task, int side) {
    return side ? task->sibling_slot : task->slot;
}

// Fetches task `index` of a tree. Returns false if there is no such task, or it has no rows.
SHARED bool find_task(const node_table *nodes, int64_t tree, int64_t index, histogram_task *task) {
    if (index >= nodes->frontiers[tree].tasks) return false;
    *task = tasks_of(nodes, tree)[index];
    return task->count;
}

// Numbers the nodes of the current batch, over all trees, so that each has its own scratch memory.
SHARED int64_t scratch_index(const histogram_pool *pool, level_info level, int64_t tree,
                             int64_t index, int side) {
    return (tree * pool->slots + index - level.first_task) * 2 + side;
}
