// Growing trees over all ranks' shards.
#pragma once

#include "model/forest.h"
#include "tree/column_sample.h"
#include "tree/grow_ops.h"
#include "tree/leaf_budget.h"

typedef struct {
    grow_workspace workspace;
    const grow_ops *ops;
    const shard *data;
    const stave_options *options;
    int together; // trees that can grow side by side; the same on every rank
    int max_depth;
    bool monotone;
    leaf_budget budget;
    column_sample sample;

    // Of the latest trees.
    int depth;           // levels that were split
    int64_t nodes_bound; // none has more nodes
    // Their pinned copies, each with room for `node_room` nodes.
    tree_frontier *frontiers;
    grown_node *nodes;
    node_route *routes;
    uint32_t *sets;
    int64_t node_room;

    int64_t unshared_trees; // harvested since thresholds were last shared
    struct {
        int64_t rows;
        void *node_ids;
        uint32_t *bits;
    } validation; // room for other rows
} tree_grower;

// The rows and the nodes of the latest trees, in device memory.
static inline const row_state *grower_rows(const tree_grower *grower) {
    return &grower->workspace.state.rows;
}

static inline const node_table *grower_nodes(const tree_grower *grower) {
    return &grower->workspace.state.nodes;
}

// The gradients of one round, `outputs` trees' worth.
typedef struct {
    const gradient *values; // [outputs][rows], on the device
    gradient_range range;
    int spread;     // halvings from the largest row that matters to a typical one
    bool some_idle; // some rows have a hessian of zero, for all outputs, and so play no part
} round_gradients;

// Collective. Takes all the memory that growing will need. No round's spread may be above
// `max_spread`. The shard and the options must outlive the grower, which must not move.
stave_status grower_open(tree_grower *grower, const shard *data, const stave_options *options,
                         int64_t outputs, int max_spread);
// A grower that is zeroed, or that failed to open, may be closed.
void grower_close(tree_grower *grower);

// Collective. Queues the growing of trees for `count` outputs from `first_output` on, which will be
// the model's trees from `first_tree` on. In `work.trees`, every row's place is then its leaf, idle
// rows' too, and each leaf has its value. Nodes that were pruned away remain, as leaves of no rows.
stave_status grower_grow(tree_grower *grower, const round_gradients *round, int64_t first_output,
                         int count, int64_t first_tree);
// Queues the addition of those trees to `margins` ([count][rows]), and their copying to the host.
// `renewed` says that the caller has put other values in the leaves. A party without labels has no
// margins, and passes NULL here and below.
stave_status grower_commit(tree_grower *grower, bool renewed, double *margins);
// Collective. After a commit, queues the addition of the same trees to the margins ([count][rows])
// of other rows, whose shard was made by shard_build_like().
stave_status grower_apply_trees(tree_grower *grower, const shard *other, double *margins);
// Replaces the memory in which that works with room for so many rows. None may be in use.
stave_status grower_reserve_validation(tree_grower *grower, int64_t rows);
// After a wait, appends those trees. A threshold or set is zero unless this rank owns its column.
stave_status grower_append_trees(tree_grower *grower, forest *model);
// Collective. Gives every rank the thresholds and sets of the trees harvested since the last call,
// unless the ranks are parties.
stave_status grower_share_thresholds(tree_grower *grower, forest *model);

// ---- Within this folder ----

// The planes that gradients of this spread need.
int digits_for(int spread, int64_t rows);
// The most nodes that the level below one of `width` nodes at `depth` can have.
int64_t next_width(const tree_grower *grower, int depth, int64_t width);
// Makes room for trees of `nodes` nodes in the pinned copies.
stave_status grower_reserve(tree_grower *grower, int64_t nodes);
// Describes the shard's columns to the device: their constraints, tiles, runs and categories.
stave_status lay_out_columns(tree_grower *grower);
// Collective. Moves the rows of `work` down the splits that they stand at.
stave_status route_rows(const tree_grower *grower, const grow_workspace *workspace);
