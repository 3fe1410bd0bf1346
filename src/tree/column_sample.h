// Copying each tree's sample of the columns side by side, so that histograms skip the others.
#pragma once

#include "tree/grow_ops.h"

typedef struct {
    int64_t capacity;  // the most columns of bytes in a sample; 0 if no copies are made
    int32_t *picked;   // the host's copy
    uint8_t *in_tree;  // a flag for each splittable column
    int64_t drawn_for; // the first of the trees that `picked` is for, or -1
    int64_t most;      // columns that one of those has
} column_sample;

// Decides whether to copy, once the workspace knows its column rules.
void sample_plan(column_sample *sample, grow_workspace *workspace, const shard *data);
// Once the workspace has its sizes.
stave_status sample_open(column_sample *sample, grow_workspace *workspace);
void sample_close(column_sample *sample);
// Draws the samples for `count` trees on the host. It may be called early, while the device works.
void sample_draw(column_sample *sample, const column_rules *choice, const tiled_columns *tiled,
                 const round_params *params, const shard *data, int64_t first_tree, int count);
// Queues the copying of the latest draws.
void sample_gather(const column_sample *sample, grow_workspace *workspace, const grow_ops *ops);
