// The operations that a back end supplies for growing trees. Each is queued on the device, and
// serves all the trees that grow side by side.
#pragma once

#include "tree/growth.h"

BEGIN_C

// Columns of entries are searched in runs: up to RUN_COLUMNS with few bins, or one with many.
enum { RUN_COLUMNS = 256, FEW_BINS = 256 };

typedef struct {
    int32_t first, count; // columns of the shard
    bool many_bins;
} entry_run;

// A node's histogram is searched in parts, and each part sends its best split to a final.
typedef struct {
    split *splits; // [seats][parts]: for the tiles, then the runs, then the categorical columns
    int64_t tile_parts, runs, parts;
} finals;

typedef struct {
    device *dev;
    growth trees;
    const int64_t *tile_start; // the host's copy
    int tallest_tile;
    int64_t row_entries; // in a row, on average
    finals final;
    const entry_run *runs;
    const struct strip *strips; // what each warp of the GPU searches
} workspace;

SHARED split *finalists_of(const finals *final, int64_t seat) {
    return final->splits + seat * final->parts;
}

// Points `array` at the workspace's own copy of a host array, unless that is empty.
#define UPLOAD(work, array, items, count)                                                          \
    ((count) > 0 ? DEVICE_UPLOAD((work)->dev, work, array, items, count) : STAVE_OK)

typedef struct {
    // Sets final.tile_parts, and allocates what else it needs with the workspace as the owner.
    stave_status (*prepare)(workspace *work);
    // Copies each tree's picked columns into its rows of `by_row`.
    void (*gather)(const workspace *work);
    // Rounds the gradients, and puts every row in a new root.
    void (*start)(const workspace *work);

    // Plans a level's tasks.
    void (*plan)(const workspace *work, level at);
    // Lists those tasks' rows.
    void (*list)(const workspace *work);
    // Builds the tiles of the batch's tasks.
    void (*build_tiles)(const workspace *work, level at);
    // Subtracts for their siblings, and searches both for thresholds.
    void (*search_tiles)(const workspace *work, level at);
    // Builds and subtracts the sums of the columns of entries.
    void (*build_entries)(const workspace *work, level at);
    void (*search_entries)(const workspace *work, level at);
    void (*search_categories)(const workspace *work, level at);
    // Proposes this rank's best split for each node of the batch.
    void (*propose)(const workspace *work, level at);
    // Accepts the best proposals, and makes the next level's nodes.
    void (*select)(const workspace *work, level at);
    // Sets the bits of the rows whose splits this rank owns, and clears the others'.
    void (*decide)(const workspace *work);
    // Moves rows to the children and counts them: by the bits or, on one rank, by the bins.
    void (*descend)(const workspace *work);

    // In these, no tree has more than `nodes` nodes.
    // Undoes splits, by the stand-ins that `cursors` holds.
    void (*prune)(const workspace *work, int64_t nodes);
    // Sums each leaf's rows, and sets its value.
    void (*value)(const workspace *work, int64_t nodes);
    void (*restore_monotony)(const workspace *work);
    // Adds each row's leaf's value to its margin. Margins lie tree after tree.
    void (*add)(const workspace *work, double *margins);
} grow_ops;

extern const grow_ops grow_cpu, grow_cuda;

END_C
