// A feature party's candidate splits: listing them from its histograms, and hiding which is which.
#pragma once

#include "federated/train/histograms.h"
#include "federated/train/messages.h"

BEGIN_C

// What one encrypted sum stands for: a numeric candidate's left side, or a categorical column's
// bin.
BEGIN_UNPADDED
typedef struct {
    int32_t node;
    int32_t column; // of the party's table
    int32_t local;  // of the shard on the rank that has it
    uint16_t bin;   // the last that goes left, or the category's
    uint8_t categorical;
    uint8_t missing; // a missing_side
} candidate;
END_UNPADDED

typedef enum { NONE_MISSING, MISSING_RIGHT, MISSING_LEFT } missing_side;

// The sums that the holder was sent for a level's nodes, in that order. It is the same on all the
// party's ranks.
typedef struct {
    candidate *items;
    int64_t count, capacity;
    int64_t *node_start; // [width + 1], in `items`
} level_candidates;

// Says whether column sampling lets a node use one of the shard's columns.
typedef bool (*column_filter)(const void *context, int64_t node, int32_t local);

// Collective over the party's ranks. Appends the candidates of the histograms' nodes to `level`. On
// rank 0, it also writes their MESSAGE_SUMS: shuffled, packed and re-randomised.
stave_status candidates_prepare(const encrypted_histograms *histograms,
                                const histogram_layout *layout, const sum_format *format,
                                column_filter allowed, const void *context, level_candidates *level,
                                message *out);

END_C
