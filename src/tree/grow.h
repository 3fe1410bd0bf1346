// The grower: it grows a round's trees from its gradients, over all ranks' columns.
//
// For each group of trees, call grower_grow(), then grower_commit(), then grower_apply_trees() for
// each validation set. These only queue work on the device. Wait for it, and then call
// grower_append_trees(). The next group's grower_grow() may come before that call.
#pragma once

#include "model/forest.h"
#include "tree/allowed/column_sample.h"
#include "tree/grow_ops.h"
#include "tree/leaf_budget.h"
#include "tree/remote_columns.h"

// The host's side of growing: the limits from the options, and copies of the latest trees.
typedef struct {
    // All that the back end's operations see.
    grow_workspace workspace;
    const grow_ops *ops;
    const shard *data;
    remote_columns *remote; // or NULL
    const stave_options *options;
    int together; // how many trees can grow at once; the same on every rank
    int max_depth;
    bool monotone;
    bool joining_decided; // grower_join_columns() has nothing more to do
    leaf_budget budget;
    column_sample sample;
    tree_scales *scales, *host_scales; // [together] for round_params.by_tree; the second is pinned
    device_graph *graph;               // of the kernels that grow the levels

    // The trees that were grown last.
    int64_t first_tree;               // as given to grower_grow()
    int depth;                        // levels that were split
    int64_t nodes_bound;              // none of them has more nodes than this
    tree_frontier *growing_frontiers; // [together] a pinned copy, for reading a deep level's width

    // The trees that were committed last.
    struct {
        int count;
        tree_scales *scales; // [together]
        int64_t most_nodes;  // of the largest that was appended last
    } committed;
    // Their copies in pinned host memory, with room for `node_room` nodes a tree.
    tree_frontier *frontiers;
    grown_node *nodes;
    node_route *routes;
    uint32_t *sets;
    int64_t node_room;

    struct {
        int64_t rows;
        void *node_ids;
        uint32_t *bits;
    } validation; // device memory for routing a validation set's rows
} tree_grower;

// The rows and the nodes of the latest trees, in device memory.
static inline const row_state *grower_rows(const tree_grower *grower) {
    return &grower->workspace.state.rows;
}

static inline const node_table *grower_nodes(const tree_grower *grower) {
    return &grower->workspace.state.nodes;
}

// Whether grower_grow() usually returns without having waited for the device or for another rank.
static inline bool grower_only_queues(const tree_grower *grower) {
    return !grower_rows(grower)->by_bits && grower->budget.splits < 0;
}

// The gradients of one round, `outputs` trees' worth.
typedef struct round_gradients {
    const gradient *values; // [outputs][rows], on the device
    gradient_range range;
    int spread;     // log2 of the largest gradient that matters over a typical one
    bool some_idle; // some rows have a hessian of zero for all outputs, and are left out
    // If the outputs are fitted separately, as targets and quantiles are, each one's own gradients.
    // The range is then unused, and the spread is the largest of theirs. Otherwise it is NULL.
    struct round_gradients *by_output;
} round_gradients;

// Collective. Takes all the memory that growing will need. No round's spread may be above
// `max_spread`. The shard and the options must outlive the grower, which must not move.
stave_status grower_open(tree_grower *grower, const shard *data, remote_columns *remote,
                         const stave_options *options, int64_t outputs, int max_spread);
// A grower that is zeroed, or that failed to open, may be closed.
void grower_close(tree_grower *grower);

// Makes the joined columns, if they pay and there is room. They only save time, so they take their
// memory last: grower_grow() calls this. Drop them before taking more memory between rounds.
stave_status grower_join_columns(tree_grower *grower);
void grower_drop_joined(tree_grower *grower);

// Collective. Queues the growing of one tree for each of `count` outputs from `first_output` on.
// `first_tree` is for tree_number(). When that work is done, grower_rows() holds
// the leaf of every row, even an idle one, and grower_nodes() holds each leaf's value. Nodes that
// were pruned away remain, as leaves that no row is in.
stave_status grower_grow(tree_grower *grower, const round_gradients *round, int64_t first_output,
                         int count, int64_t first_tree);
// Whether the latest trees, which must be those of a round's first outputs, have the scales that
// these gradients would give them.
bool grower_scales_suit(const tree_grower *grower, const round_gradients *round);
// Queues the addition of those trees to `margins` ([count][rows]), and their copying to the host.
// `renewed` says that the caller has put other values in the leaves. A rank without labels has no
// margins, and passes NULL here and below.
stave_status grower_commit(tree_grower *grower, bool renewed, double *margins);
// Collective. After a commit, queues the addition of the same trees to the margins ([count][rows])
// of other rows, whose shard was made by shard_build_like().
stave_status grower_apply_trees(tree_grower *grower, const shard *other, double *margins);
// Replaces the memory that grower_apply_trees() uses with room for `rows` rows. No queued work may
// be using it.
stave_status grower_reserve_validation(tree_grower *grower, int64_t rows);
// Appends the committed trees to the model, once the work that was queued has finished. A split's
// threshold or set of categories is zero unless this rank owns its column.
stave_status grower_append_trees(tree_grower *grower, forest *model);
// Collective. Gives every rank the thresholds and sets of the appended trees from `first_tree` on,
// as far as the exchange lets it know them. Call it once for each tree.
stave_status share_thresholds(comm *ranks, forest *model, int64_t first_tree);

// ---- Within this folder ----

// How many 16-bit digits a quantized gradient needs, for this round_gradients.spread.
int digits_for(int spread, int64_t rows);
// Sets the scales and rules of the trees that are about to grow. With `tries_min_gain`, a split
// must also gain what budget_min_gain() suggests.
void set_scales(tree_grower *grower, const round_gradients *round, int64_t first_output,
                bool tries_min_gain);
// The host's copy of a growing tree's scales.
static inline const tree_scales *scales_of(const tree_grower *grower, int tree) {
    const round_params *params = &grower->workspace.state.params;
    return params->by_tree ? &grower->host_scales[tree] : &params->common;
}
// The most nodes that the level below one of `width` nodes at `depth` can have.
int64_t next_width(const tree_grower *grower, int depth, int64_t width);
// Makes room for trees of `nodes` nodes in the pinned copies.
stave_status grower_reserve(tree_grower *grower, int64_t nodes);
// Describes the shard's columns to the device: their constraints, their categories, and how they
// are grouped for building histograms and searching them.
stave_status lay_out_columns(tree_grower *grower);
// Collective. Moves each row of the workspace from its node to one of that node's children.
// `counted` is as for grow_ops.descend.
stave_status route_rows(const tree_grower *grower, const grow_workspace *workspace,
                        int64_t counted);
