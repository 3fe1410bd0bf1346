// Opening a party's table with the ordinary readers, and deciding how its rows are matched.
#include "federated/table.h"

#include "data/read/formats.h"
#include "federated/job.h"
#include "federated/label_holder.h"
#include "federated/options.h"
#include "federated/private_match.h"

// Only the label holder's labels, weights, queries and margins are used.
static void keep_only_ids(row_metadata *facts) {
    const row_metadata kept = {.rows = facts->rows, .ids = facts->ids};
    facts->ids.bytes = NULL;
    row_metadata_clear(facts);
    *facts = kept;
}

// Collective. Ordinary ranks compare checksums of their IDs, and skip the join if all are equal. A
// party may not send even a checksum, so parties that have IDs always join.
static stave_status plan_join(comm *job, const table_reader *reader, const stave_options *options,
                              bool has_ids, row_metadata *facts, join_outcome *outcome) {
    TRY(label_holder_find(job, options->lead, &outcome->lead));
    if (outcome->lead < 0)
        TRY(label_holder_find(job, facts->labels.values != NULL, &outcome->lead));
    if (outcome->lead < 0) outcome->lead = 0;
    if (comm_rank(job) != outcome->lead) keep_only_ids(facts);
    int64_t any[] = {has_ids, !has_ids};
    TRY(comm_max_host(job, any, 2));
    if (any[0] && any[1])
        return comm_agree(job, FAIL(STAVE_ERROR_USAGE, "some parties have an --id column and "
                                                       "others do not; every party needs --id, or "
                                                       "none"));
    outcome->joined = has_ids;
    if (!has_ids) join_warn_of_no_ids(job, reader);
    return STAVE_OK;
}

stave_status party_table_open(comm *job, table_paths paths, const stave_options *options,
                              table **out) {
    const open_hooks hooks = {.table_ranks = comm_alone(job),
                              .check_files = party_keep_own_options,
                              .join = {plan_join, match_privately}};
    return table_open_with(job, paths, options, &hooks, out);
}

stave_status party_table_check_layout(const comm *job, stave_status status, stave_layout layout,
                                      table **data) {
    if (status || !job_is_federated(job) || layout == STAVE_OWN_COLUMNS) return status;
    table_free(*data);
    *data = NULL;
    return FAIL(STAVE_ERROR_USAGE, "a party's table must have the layout STAVE_OWN_COLUMNS");
}
