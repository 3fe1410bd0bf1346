// The label holder's search of the feature parties' candidates, which it decrypts and scores.
#pragma once

#include "federated/link/link.h"
#include "federated/train/messages.h"
#include "tree/grow_state.h"

BEGIN_C

// A candidate that has the best score of its node.
typedef struct {
    gradient_stats left;
    int32_t position;
    bool missing_left;
    int32_t set_bytes;
    int64_t set; // where its categories start in `sets`
} tied_candidate;

// A node's best candidates. They are all one party's, since a tie goes to the earlier party.
typedef struct {
    double score;         // 0 if there is none
    int party;            // from 1
    int64_t first, count; // in `tied`
} node_best;

// It starts zeroed, and serves level after level.
typedef struct {
    node_best *nodes;
    tied_candidate *tied;
    uint8_t *sets;
    int64_t node_capacity, tied_count, tied_capacity, set_bytes, set_capacity;
} level_search;

// What a search goes by.
typedef struct {
    const grow_state *state;
    const grown_node *nodes; // the level's, on the host
    int64_t width;
    paillier_key *key;
    device *dev;
    const sum_format *format;
} search_inputs;

stave_status level_search_start(level_search *search, int64_t width);
// Receives one party's sums for the whole level. Call it for the parties in their order.
stave_status level_search_party(level_search *search, const search_inputs *inputs, party_link *link,
                                int party);
void level_search_free(level_search *search);

END_C
