// The operations that a back end supplies for growing trees, and the workspace that they act on.
#pragma once

#include "tree/grow_state.h"
#include "tree/joined_columns.h"

BEGIN_C

// Adjacent entry columns that are searched together: up to RANGE_COLUMNS that have FEW_BINS bins or
// fewer, or one that has more.
enum { RANGE_COLUMNS = 256, FEW_BINS = 256 };

typedef struct {
    int32_t first, count; // local columns
    bool many_bins;
} entry_range;

// The bins of one tile that a warp of the GPU searches. The missing bin is never one of them.
enum { RANGE_BINS = 8 };

typedef struct __attribute__((aligned(8))) {
    int32_t tile;
    int16_t begin, end;
} bin_range;

// What the GPU's search of one node has found so far. It is zero between searches.
typedef struct {
    int32_t best_estimate; // see cuda/estimate.cuh
    uint32_t found;        // how many candidates
} node_search_state;

// A node's histogram is searched in independent parts: the tiles or, on the GPU, their bin ranges,
// then each entry_range, each categorical column, and each strip of 2-bit columns or, on the GPU,
// each warp's share of one. On the CPU, each part writes its best split to its own place here. On
// the GPU, they are appended.
typedef struct {
    split *splits; // [scratch_index()][parts]
    int64_t tile_parts, entry_parts, strip_parts, parts;
    // Only on the GPU.
    uint32_t *frontier_readers;  // [trees] blocks that have read the frontier, while selecting
    node_search_state *searches; // [scratch_index()]
    uint32_t
        *tile_readers; // [scratch_index() / 2][tiles] ranges that are done with a parent's tile
} split_candidates;

// What a back end's operations are given: the device, the state that its kernels take, and what the
// host needs to launch them.
typedef struct {
    device *dev;
    grow_state state;
    const int64_t *tile_start; // the host's copy of state.pool.tile_start
    int tallest_tile;          // the most bins that a tile has
    int64_t row_entries;       // entries in a row, on average
    split_candidates candidates;
    const entry_range *entry_ranges;
    // Only on the GPU.
    const bin_range *bin_ranges;
    joined_columns joined;
} grow_workspace;

SHARED split *candidates_of(const split_candidates *candidates, int64_t scratch) {
    return candidates->splits + scratch * candidates->parts;
}

SHARED split *strip_candidate(const split_candidates *candidates, int64_t scratch, int64_t strip) {
    return candidates_of(candidates, scratch) + candidates->parts - candidates->strip_parts + strip;
}

// Copies a host array to device memory that the workspace owns, and points `array` at the copy. An
// empty array is not copied.
#define UPLOAD(workspace, array, items, count)                                                     \
    ((count) > 0 ? DEVICE_UPLOAD((workspace)->dev, workspace, array, items, count) : STAVE_OK)

// Each operation is queued on the device, and serves all the trees that grow at once.
typedef struct {
    // Fills the joined columns, once. It is NULL on the CPU, which has none.
    void (*join)(const grow_workspace *workspace);
    // Copies each tree's sample of the columns into state.tiled.by_row.
    void (*gather)(const grow_workspace *workspace);
    // Quantizes the gradients, and puts every row in a new root. `first_tree` is for tree_number().
    void (*start)(const grow_workspace *workspace, int64_t first_tree);

    // Decides which of a level's histograms to build from rows, and gives each a slot.
    void (*plan)(const grow_workspace *workspace, level_info level);
    // Lists the rows of all those tasks, task by task, if lists_rows(). The GPU also clears the
    // batch's histograms that several blocks will add to.
    void (*start_batch)(const grow_workspace *workspace, level_info level);
    // Builds the dense columns' histograms for the batch's tasks.
    void (*build_tiles)(const grow_workspace *workspace, level_info level);
    // Gets their siblings' histograms by subtraction, and searches both for thresholds.
    void (*search_tiles)(const grow_workspace *workspace, level_info level);
    // Builds the entry columns' histograms, and gets the siblings' by subtraction.
    void (*build_entries)(const grow_workspace *workspace, level_info level);
    void (*search_entries)(const grow_workspace *workspace, level_info level);
    // Builds the 2-bit columns' histograms, subtracts them and searches them, in one step.
    void (*search_two_bits)(const grow_workspace *workspace, level_info level);
    void (*search_categories)(const grow_workspace *workspace, level_info level);
    // Proposes this rank's best split for each node of the batch.
    void (*propose)(const grow_workspace *workspace, level_info level);
    // Accepts the best proposals, and makes the next level's nodes.
    void (*select)(const grow_workspace *workspace, level_info level);
    // Writes each row's decision bit and missing bit: zeros unless this rank owns its node's split.
    void (*decide)(const grow_workspace *workspace);
    // Moves rows to their nodes' children, and counts them. It reads the bits or, on one rank, the
    // rows' bins. There are at most `counted` children, unless that is 0: then no counts are
    // needed.
    void (*descend)(const grow_workspace *workspace, int64_t counted);

    // Undoes splits. The caller has put each node's survivor in `cursors`: see move_to_survivor().
    // Here and below, no tree has more than `nodes` nodes.
    void (*prune)(const grow_workspace *workspace, int64_t nodes);
    // Sums each leaf's rows, and sets its value.
    void (*value)(const grow_workspace *workspace, int64_t nodes);
    // Makes renewed leaf values obey the monotone constraints again.
    void (*restore_monotonicity)(const grow_workspace *workspace);
    // Adds the value of each row's leaf to its margin. `margins` is [trees][rows].
    void (*add)(const grow_workspace *workspace, double *margins);
} grow_ops;

extern const grow_ops grow_cpu, grow_cuda;

END_C
