// A feature party's encrypted histograms, over this rank's columns, for some nodes of one level.
#pragma once

#include "federated/paillier/paillier.h"
#include "federated/train/host_bins.h"

BEGIN_C

// The columns that one tree may use, and where each one's bins lie in a node's histogram.
typedef struct {
    const shard *data;
    const host_bins *bins;
    int32_t *local; // [count] the shard's columns
    int64_t *start; // [count + 1]; a column's first bin is its missing bin
    int64_t count;
} histogram_layout;

static inline int64_t histogram_bins(const histogram_layout *layout) {
    return layout->start[layout->count];
}

static inline bool shard_column_is_categorical(const shard *data, int64_t local) {
    const categories *known = data->schema.categories;
    return known && known[data->global_column[local]].count;
}

// The rows that a tree learns from, grouped by their node in the current level.
typedef struct {
    ciphertexts gradients; // one for each sampled row
    int32_t *row;          // of the table, for each of those
    int32_t *by_node;      // indices into both, one node's after another's
    int64_t *node_start;   // [width + 1], in `by_node`
} sampled_rows;

// In a numeric column, each bin but the missing one holds its own sum plus those of the lower bins,
// which is the left side of the split after it. It starts zeroed, and must not move.
typedef struct {
    int64_t first_node, nodes;
    int32_t *slot;    // [nodes] each node's place in the next two
    ciphertexts sums; // [nodes][bins]
    int32_t *counts;  // [nodes][bins] the rows in each bin by itself, in the clear
} encrypted_histograms;

// Builds every node's histogram from its rows.
stave_status histograms_build(encrypted_histograms *out, const histogram_layout *layout,
                              const sampled_rows *rows, int64_t first_node, int64_t nodes);
// For a whole level, builds the histogram of each child that has fewer rows than its sibling, and
// subtracts it from the parent's. `parent` has each pair's node in the level above.
stave_status histograms_subtract(encrypted_histograms *out, const histogram_layout *layout,
                                 const sampled_rows *rows, int64_t width,
                                 const encrypted_histograms *above, const int32_t *parent);
// Leaves them zeroed. Call it after a failure too.
void histograms_free(encrypted_histograms *histograms, device *dev);

END_C
