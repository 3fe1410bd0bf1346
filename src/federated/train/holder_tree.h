// The label holder's side of one tree: the feature parties' columns, as the grower's remote
// columns. Rank 0 talks to the parties, and gives the holder's other ranks what it learns.
#pragma once

#include "federated/train/channel.h"
#include "federated/train/holder_search.h"
#include "tree/remote_columns.h"

BEGIN_C

// What stays the same from tree to tree.
typedef struct {
    comm *ranks;
    session *parties;
    paillier_key *key;   // on rank 0
    int64_t own_columns; // a party's splits have this column, plus the number of parties before it
    int64_t own_trees;
} holder_context;

BEGIN_UNPADDED
typedef struct {
    int32_t party; // from 1; 0 if the node has no feature party's split
    int32_t number;
} remote_split;
END_UNPADDED

// The current level, copied from the device. Only rank 0 fills it in.
typedef struct {
    int64_t parents, first_parent; // of the level above
    tree_frontier frontier;
    grown_node *nodes;
    int64_t node_capacity;
    uint32_t *row_node; // each training row's node in the tree
    level_search search;
} holder_level;

// It starts zeroed.
typedef struct {
    const holder_context *context;
    bool shared; // the feature parties take part in this tree
    sum_format format;
    sums *gradients; // each training row's, as integers; on rank 0
    holder_level level;
    remote_split *splits; // by the node's ID
    int64_t split_count, split_capacity;
    uint8_t *left; // the rows that go left at the current level's remote splits
    message out, in;
} holder_tree;

// These do what their namesakes in tree/remote_columns.h describe.
stave_status holder_start_tree(holder_tree *tree, const grow_state *state, int64_t number);
stave_status holder_propose(holder_tree *tree, const grow_state *state, level_info level);
stave_status holder_settle(holder_tree *tree, const grow_state *state, level_info level);
stave_status holder_start_validation(holder_tree *tree, const grow_state *state);
// `set` counts the validation sets from 0, and is not used for the training rows.
stave_status holder_route_rows(holder_tree *tree, const grow_state *state, int64_t set);
void holder_tree_free(holder_tree *tree);

// ---- For this folder's holder_*.c ----

// Waits for the device, and copies `bytes` from it.
stave_status holder_fetch(const holder_context *context, void *to, const void *from, size_t bytes);
// Copies each row's node. `ids` has room for 32 bits a row.
stave_status holder_fetch_row_nodes(const holder_context *context, const row_state *rows,
                                    uint32_t *ids);

END_C
