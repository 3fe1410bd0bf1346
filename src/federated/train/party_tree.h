// A feature party's side of one tree. Each function answers one message from the label holder, and
// is collective over the party's ranks.
#pragma once

#include "federated/train/candidates.h"
#include "federated/train/channel.h"

BEGIN_C

// What stays the same from tree to tree.
typedef struct {
    const shard *data;
    host_bins bins;
    int64_t histogram_bytes; // from --histogram-memory, or 0 to choose it for the device
    paillier_key *key;
    start_message start;
    forest *part; // which the tree's splits are added to
} party_context;

// One of the party's splits, in terms of bins.
typedef struct {
    int32_t local; // the column in this rank's shard, or -1 if another rank has it
    uint16_t bin;
} binned_split;

// It starts zeroed, and must not move.
typedef struct {
    party_context *context;
    int64_t number; // of the tree in the model
    sum_format format;
    histogram_layout layout;
    sampled_rows sampled;
    int64_t batch_nodes; // how many nodes' histograms fit in memory at once

    int depth;           // of the current level
    int64_t width;       // its nodes; 0 before the root
    int32_t *row_node;   // each row's node in it, or -1 if the row is in a leaf above
    uint64_t *node_keys; // of the nodes' draws for column sampling
    encrypted_histograms histograms[2]; // of the even levels, and of the odd ones
    level_candidates candidates;
    bool answered; // the level's winners have been named

    binned_split *splits; // by split number
    int64_t split_count, split_capacity;
} party_tree;

// Receives MESSAGE_TREE and the encrypted gradients.
stave_status party_tree_start(party_tree *tree, party_context *context, int64_t number,
                              holder_channel *channel);
// Receives MESSAGE_SEARCH, moves the rows down a level, and sends the new level's sums.
stave_status party_tree_search(party_tree *tree, holder_channel *channel);
// Receives MESSAGE_WINNERS, adds those splits to the part, and sends the rows' sides.
stave_status party_tree_split(party_tree *tree, holder_channel *channel);
// Receives MESSAGE_VALIDATE, and sends the sides of that set's rows.
stave_status party_tree_validate(const party_tree *tree, const host_bins *sets, int64_t set_count,
                                 holder_channel *channel);
// Leaves the tree zeroed.
void party_tree_free(party_tree *tree);

END_C
