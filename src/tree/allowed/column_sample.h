// Column sampling for a tree (--colsample): the sampled dense columns are copied next to each
// other, so that building histograms skips the others. Sampled 2-bit columns are only marked.
#pragma once

#include "tree/grow_ops.h"

typedef struct {
    int64_t capacity;      // the most dense columns in a sample; 0 if no copies are made
    int32_t *picked;       // the host's copy of tiled_columns.picked
    bool *two_bit_in_tree; // the host's copy of that of the column_rules
    uint8_t *in_tree;      // a flag for each splittable column
    int64_t drawn_for;     // the first of the trees that those copies are for, or -1
    int64_t most;          // columns in the largest of those trees' samples
} column_sample;

// Decides whether copying is worthwhile. The workspace's column_rules must be set.
void sample_plan(column_sample *sample, grow_workspace *workspace, const shard *data);
// Allocates the copies. The workspace must know how many trees grow at once.
stave_status sample_open(column_sample *sample, grow_workspace *workspace);
void sample_close(column_sample *sample);
// Draws the samples for `count` trees on the host. It may be called early, while the device works.
void sample_draw(column_sample *sample, const column_rules *choice, const tiled_columns *tiled,
                 const round_params *params, const shard *data, int64_t first_tree, int count);
// Queues the copying of the columns that were drawn last.
void sample_gather(const column_sample *sample, grow_workspace *workspace, const grow_ops *ops);
