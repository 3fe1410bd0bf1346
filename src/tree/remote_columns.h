// Columns that are on none of the job's ranks, and whose splits someone else searches and applies.
//
// The grower treats their best split as the proposal of one more rank, and grows one tree at a
// time. Every operation but the last is collective, and may wait for the device.
#pragma once

#include "model/forest.h"
#include "tree/grow_state.h"

BEGIN_C

typedef struct remote_columns remote_columns;

typedef struct {
    // The rows of the training shard are in the root of a new tree, with their quantized gradients.
    // `number` is its tree_number().
    stave_status (*start_tree)(remote_columns *remote, const grow_state *state, int64_t number);
    // Fills the last proposal of each node of the level. Its column is past the shard's table's.
    stave_status (*propose)(remote_columns *remote, const grow_state *state, level_info level);
    // The level's proposals are final. Settles those that will win, whose sums may still change.
    stave_status (*settle)(remote_columns *remote, const grow_state *state, level_info level);
    // The rows of a validation shard are about to go down the finished tree.
    stave_status (*start_validation)(remote_columns *remote, const grow_state *state,
                                     const shard *rows);
    // Sets the decision bits of the rows that go left at remote splits.
    stave_status (*route_rows)(remote_columns *remote, const grow_state *state);
    // Records in the model's node what is known of the remote split at the grower's node `id`.
    void (*describe_split)(const remote_columns *remote, int32_t id, const forest *model,
                           forest_node *node);
} remote_ops;

struct remote_columns {
    const remote_ops *ops;
    int64_t
        splittable; // how many of them can be split; column sampling puts them after the shard's
};

END_C
