// Joins the ranks' own files on their IDs, in the order of the rank that leads.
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

// A pass over the rows of a reader that has an `order`.
stave_status scan_in_order(table_reader *reader, pass *cells);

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

// A way to join the ranks' files. Both functions are collective.
typedef struct {
    // Sets the outcome's `lead` and `joined`. It may clear the metadata that is not to be used.
    stave_status (*plan)(comm *job, const table_reader *reader, const stave_options *options,
                         bool has_ids, row_metadata *metadata, join_outcome *outcome);
    // Fills the arrays of `match`, which the caller allocates.
    stave_status (*match)(id_match *match);
} join_method;

// The ordinary way: join if every rank has IDs and they differ, and send the IDs to the lead.
stave_status plan_open_join(comm *job, const table_reader *reader, const stave_options *options,
                            bool has_ids, row_metadata *metadata, join_outcome *outcome);
stave_status match_openly(id_match *match);

// Collective over `job`. Makes the join that the method has planned, of the rows in the reader's
// `order` if it has one. It sets that `order`, and puts the metadata in it.
stave_status join_rows(comm *job, const join_method *method, table_reader *reader,
                       const stave_options *options, row_metadata *metadata, join_outcome *outcome);

// ---- For the methods ----

// Collective. Finds the lowest and the highest rank that pass true. Both are -1 if none does.
stave_status join_find_ranks(comm *job, bool mine, int *lowest, int *highest);
void join_warn_of_no_ids(const comm *job, const table_reader *reader);

// Collective. The lead receives each other rank's bytes, end to end, in memory that the caller
// frees. `sizes` has an item for each rank, of which the lead's is 0.
stave_status gather_at_lead(const id_match *match, const void *mine, const int64_t *sizes,
                            void *all);

// Puts the labels, weights, margins, queries and IDs in the reader's order.
stave_status order_metadata(table_reader *reader, int64_t rows, bool leads, row_metadata *metadata);

END_C
