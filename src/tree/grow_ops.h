// The operations that a back end supplies for growing trees. Each is queued on the device, and
// serves all the trees that grow side by side.
#pragma once

#include "tree/grow_state.h"

BEGIN_C

// Columns of entries are searched in runs: up to RANGE_COLUMNS with few bins, or one with many.
enum { RANGE_COLUMNS = 256, FEW_BINS = 256 };

typedef struct {
    int32_t first, count; // columns of the shard
    bool many_bins;
} entry_range;

// A node's histogram is searched in parts, and each part sends its best split to a final.
typedef struct {
    split *splits; // [seats][parts]: for the tiles, then the runs, then the categorical columns
    int64_t tile_parts, entry_parts, parts;
} split_candidates;

typedef struct {
    device *dev;
    grow_state state;
    const int64_t *tile_start; // the host's copy
    int tallest_tile;
    int64_t row_entries; // in a row, on average
    split_candidates candidates;
    const entry_range *entry_ranges;
    const struct bin_range *bin_ranges; // what each warp of the GPU searches
} grow_workspace;

SHARED split *candidates_of(const split_candidates *candidates, int64_t scratch) {
    return candidates->splits + scratch * candidates->parts;
}

// Points `array` at the workspace's own copy of a host array, unless that is empty.
#define UPLOAD(workspace, array, items, count)                                                     \
    ((count) > 0 ? DEVICE_UPLOAD((workspace)->dev, workspace, array, items, count) : STAVE_OK)

typedef struct {
    // Sets final.tile_parts, and allocates what else it needs with the workspace as the owner.
    stave_status (*prepare)(grow_workspace *workspace);
    // Copies each tree's picked columns into its rows of `by_row`.
    void (*gather)(const grow_workspace *workspace);
    // Rounds the gradients, and puts every row in a new root.
    void (*start)(const grow_workspace *workspace);

    // Plans a level's tasks.
    void (*plan)(const grow_workspace *workspace, level_info level);
    // Lists those tasks' rows.
    void (*list)(const grow_workspace *workspace);
    // Builds the tiles of the batch's tasks.
    void (*build_tiles)(const grow_workspace *workspace, level_info level);
    // Subtracts for their siblings, and searches both for thresholds.
    void (*search_tiles)(const grow_workspace *workspace, level_info level);
    // Builds and subtracts the sums of the columns of entries.
    void (*build_entries)(const grow_workspace *workspace, level_info level);
    void (*search_entries)(const grow_workspace *workspace, level_info level);
    void (*search_categories)(const grow_workspace *workspace, level_info level);
    // Proposes this rank's best split for each node of the batch.
    void (*propose)(const grow_workspace *workspace, level_info level);
    // Accepts the best proposals, and makes the next level's nodes.
    void (*select)(const grow_workspace *workspace, level_info level);
    // Sets the bits of the rows whose splits this rank owns, and clears the others'.
    void (*decide)(const grow_workspace *workspace);
    // Moves rows to the children and counts them: by the bits or, on one rank, by the bins.
    void (*descend)(const grow_workspace *workspace);

    // In these, no tree has more than `nodes` nodes.
    // Undoes splits, by the stand-ins that `cursors` holds.
    void (*prune)(const grow_workspace *workspace, int64_t nodes);
    // Sums each leaf's rows, and sets its value.
    void (*value)(const grow_workspace *workspace, int64_t nodes);
    void (*restore_monotonicity)(const grow_workspace *workspace);
    // Adds each row's leaf's value to its margin. Margins lie tree after tree.
    void (*add)(const grow_workspace *workspace, double *margins);
} grow_ops;

extern const grow_ops grow_cpu, grow_cuda;

END_C
