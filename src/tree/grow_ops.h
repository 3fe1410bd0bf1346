// The operations that a back end supplies for growing trees. Each is queued on the device, and
// serves all the trees that grow side by side.
#pragma once

#include "tree/growth.h"

BEGIN_C

typedef struct {
    device *dev;
    growth trees;
    const int64_t *tile_start; // the host's copy
    int tallest_tile;

    // A histogram is searched in parts, and each part sends its best split to a final.
    int64_t search_parts;
    split *finalists;
    struct strip *strips; // what each warp of the GPU searches
} workspace;

static inline int64_t finalist_count(const workspace *work) {
    return work->trees.trees * work->trees.slots * 2 * work->search_parts;
}

typedef struct {
    // Allocates what the back end needs beyond `trees`, with the workspace as its owner.
    stave_status (*prepare)(workspace *work);
    // Rounds the gradients, and puts every row in a new root.
    void (*start)(const workspace *work);
    // Builds the histograms of the batch's tasks.
    void (*build)(const workspace *work, level at);
    // Subtracts for their siblings, and proposes this rank's best split for each node.
    void (*search)(const workspace *work, level at);
    // Accepts the best proposals, and makes the next level's nodes.
    void (*select)(const workspace *work, level at);
    // Sets the bits of the rows whose splits this rank owns, and clears the others'.
    void (*decide)(const workspace *work);
    // Moves rows to the children and counts them: by the bits or, on one rank, by the bins.
    void (*descend)(const workspace *work);
    // Plans a level's tasks.
    void (*plan)(const workspace *work, level at);
    // Lists those tasks' rows.
    void (*list)(const workspace *work);
    // Sums each leaf's rows, and sets its value. No tree has more than `nodes` nodes.
    void (*value)(const workspace *work, int64_t nodes);
    // Adds each row's leaf's value to its margin. Margins lie tree after tree.
    void (*add)(const workspace *work, double *margins);
} grow_ops;

extern const grow_ops grow_cpu, grow_cuda;

END_C
