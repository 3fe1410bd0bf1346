// Growing trees depth-wise over all ranks' shards.
#pragma once

#include "model/forest.h"
#include "tree/grow_ops.h"

typedef struct {
    workspace work;
    const grow_ops *ops;
    const shard *data;
    const stave_options *options;
    int together; // trees that can grow side by side; the same on every rank

    // Pinned copies of the latest trees, each with room for `node_room` nodes.
    frontier *frontiers;
    grown_node *nodes;
    route *routes;
    int64_t node_room;
    int64_t nodes_bound; // no tree of the latest has more nodes
} grower;

// The gradients of one round, `outputs` trees' worth.
typedef struct {
    const gradient *values; // [outputs][rows], on the device
    gradient_range range;
    int spread;     // halvings from the largest row that matters to a typical one
    bool some_idle; // some rows have a hessian of zero, for all outputs, and so play no part
} round_gradients;

// Collective. Takes all the memory that growing will need. No round's spread may be above
// `max_spread`. The shard and the options must outlive the grower, which must not move.
stave_status grower_open(grower *trees, const shard *data, const stave_options *options,
                         int64_t outputs, int max_spread);
// A grower that is zeroed, or that failed to open, may be closed.
void grower_close(grower *trees);

// Collective. Queues the growing of trees for `count` outputs from `first_output` on, which will be
// the model's trees from `first_tree` on. In `work.trees`, every row's place is then its leaf, idle
// rows' too, and each leaf has its value.
stave_status grower_grow(grower *trees, const round_gradients *round, int64_t first_output,
                         int count, int64_t first_tree);
// Queues the addition of those trees to `margins` ([count][rows]), and their copying to the host.
// `renewed` says that the caller has put other values in the leaves.
stave_status grower_commit(grower *trees, bool renewed, double *margins);
// Collective. After a commit, queues the addition of the same trees to the margins ([count][rows])
// of other rows, whose shard was made by shard_build_like().
stave_status grower_follow(grower *trees, const shard *other, double *margins);
// After a wait, appends those trees. A threshold is zero unless this rank owns its column.
stave_status grower_harvest(const grower *trees, forest *model);
// Collective. Gives every rank the thresholds of all the harvested trees.
stave_status grower_share_thresholds(const grower *trees, forest *model);

static inline int64_t depth_limit(const stave_options *options) {
    return options->max_depth == OPTION_AUTO ? 6 : options->max_depth;
}
// The planes that gradients of this spread need.
int planes_for(int spread, int64_t rows);
// The most nodes that the level below one of `width` nodes can have.
int64_t next_width(int64_t width, int64_t rows);
// Makes room for trees of `nodes` nodes in the pinned copies.
stave_status grower_reserve(grower *trees, int64_t nodes);
