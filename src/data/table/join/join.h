// Joining the ranks' own files on their IDs, in the order of the rank that leads.
#pragma once

#include "data/table/reader.h"
#include "data/table/word_set.h"

BEGIN_C

// What the ranks know of a join once it is done.
typedef struct {
    int lead;
    bool joined;     // if not, rows are matched by their place in the files
    int64_t partial; // on the lead, the rows that it kept though another rank lacks them
} join_outcome;

// Collective over `job`. If every rank has IDs, and they are not simply the same, this sets the
// reader's `order`, and puts the facts in that order. In a federated job, no party learns an ID
// that it lacks, and only the lead keeps any facts.
stave_status join_rows(comm *job, table_reader *reader, const stave_options *options, bool has_ids,
                       row_facts *facts, join_outcome *outcome);

// A pass over the rows of a reader that has an `order`.
stave_status scan_in_order(table_reader *reader, pass *cells);

// ---- Within this folder ----

enum { NO_MATCH = -1 };

// The rank that leads learns where its IDs are in a list that each other rank makes of its own.
typedef struct {
    comm *job;
    int lead;
    const word_set *ids; // this rank's, numbered as its rows are
    const int64_t *rows; // of each rank
    int32_t *places;     // on the lead: [ranks][its rows], in each rank's list, or NO_MATCH
    int32_t *listed;     // on the others: the row at each place in their list
} id_match;

// Both are collective, and fill the arrays, which the caller allocates.
stave_status match_openly(id_match *match);
stave_status match_privately(id_match *match);

// Collective. The lead receives each other rank's bytes, end to end, in memory that the caller
// frees. `sizes` has an item for each rank, of which the lead's is 0.
stave_status gather_at_lead(const id_match *match, const void *mine, const int64_t *sizes,
                            void *all);

// Puts labels, weights, margins, queries and IDs in the reader's order.
stave_status order_facts(table_reader *reader, int64_t rows, bool leads, row_facts *facts);

END_C
