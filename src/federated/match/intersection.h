// Private set intersection over links: the label holder finds its IDs in each feature party's list.
#pragma once

#include "data/table/table.h"
#include "data/table/word_set.h"
#include "federated/link/session.h"

typedef struct {
    session *parties; // it knows who the label holder is
    const table *data;
    const word_set *ids;       // in the order of the table's rows
    const int64_t *other_rows; // how many rows the party at the end of each link has
    int unmatched;             // the holder's unmatched_option, other than auto
} intersection;

typedef struct {
    int64_t *rows; // this party's row for each row of the joined table, or -1 if it has none
    int64_t count;
    int64_t incomplete; // on the holder, how many of them another party lacks
} matched_rows;

// For rank 0 of every party. The caller frees `matched->rows`, after a failure too.
stave_status intersect_ids(const intersection *inputs, matched_rows *matched);
// The holder's last step, which keeps rows as `unmatched` says. `positions` is [link][row]: where
// the row is in that party's list, or -1.
stave_status choose_matched_rows(const intersection *inputs, const int32_t *positions,
                                 matched_rows *matched);
