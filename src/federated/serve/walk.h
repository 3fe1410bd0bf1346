// The label holder's side of scoring: taking a batch of rows down all trees, a level at a time.
#pragma once

#include "federated/link/session.h"
#include "federated/serve/part_rows.h"

typedef struct {
    const session *servers;
    const forest *model; // the holder's part
    const part_rows *values;
    const int32_t *positions; // [link][row of the table], as look_up_rows() recorded them
} served_walk;

// For rank 0. Fills `nodes`, which is [trees][rows], with the leaf that each of `rows` rows, from
// `first` on, reaches in each tree. There may be at most request_max_rows() of them.
stave_status walk_with_servers(const served_walk *walk, int64_t first, int64_t rows,
                               int32_t *nodes);
