// Compares the parties' tables over their links, and gives each its rows of the joined table.
#include "federated/match/match_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/read/formats.h"
#include "data/table/join/select_rows.h"
#include "federated/job.h"
#include "federated/match/intersection.h"
#include "federated/serve/lookup.h"

// On rank 0. Settles who the label holder is, and fills in the other parties' numbers of rows.
static stave_status exchange_summaries(session *parties, const table *data, table_summary own,
                                       int64_t *other_rows, holder_claim *claims, message *buffer) {
    const int count = session_link_count(parties);
    table_summary_write(buffer, own);
    for (int i = 0; i < count; i++) TRY(link_send(session_link(parties, i), MESSAGE_TABLE, buffer));
    for (int i = 0; i < count; i++) {
        party_link *link = session_link(parties, i);
        table_summary other;
        TRY(link_receive(link, MESSAGE_TABLE, TABLE_SUMMARY_BYTES, buffer));
        TRY(table_summary_parse(buffer->bytes, buffer->size, &other));
        if (other.has_ids != own.has_ids)
            return FAIL(STAVE_ERROR_USAGE,
                        "%s has %s ID column, but the table of %s has %s; every party needs --id, "
                        "or none",
                        data->meta.origin, own.has_ids ? "an" : "no", link_name(link),
                        own.has_ids ? "none" : "one");
        if (!own.has_ids && other.rows != own.rows)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s has %lld rows, but %s has %lld; without --id, parties must hold the "
                        "same rows in the same order",
                        data->meta.origin, (long long)own.rows, link_name(link),
                        (long long)other.rows);
        claims[i] = other.claim;
        other_rows[i] = other.rows;
    }
    return session_compare_claims(parties, own.claim, claims, own.has_ids);
}

static stave_status check_feature_party(const table *data, const stave_options *options) {
    const labelled_rows *meta = &data->meta;
    const char *role = meta->weights                           ? "weight"
                       : meta->margins                         ? "margin"
                       : options->group || options->group_file ? "group"
                                                               : NULL;
    if (role)
        return FAIL(STAVE_ERROR_USAGE,
                    "--%s is for the label holder, and this party has no labels; leave it out, "
                    "and use --ignore for a column that is not a feature",
                    role);
    if (options->unmatched && data->layout == STAVE_WHOLE_TABLE)
        comm_warn(data->ranks, "--unmatched has no effect here: the label holder's choice applies");
    return STAVE_OK;
}

static int unmatched_rule(const table *data, const stave_options *options) {
    if (options->unmatched) return (int)options->unmatched;
    return data->meta.labels.values ? UNMATCHED_DROP : UNMATCHED_ERROR;
}

// On rank 0.
static stave_status match_on_links(session *parties, const table *data,
                                   const stave_options *options, matched_rows *matched) {
    // With a file for each rank, --lead chooses among this party's ranks instead.
    const bool leads = options->lead && data->layout == STAVE_WHOLE_TABLE;
    const bool labelled = data->meta.labels.values;
    const table_summary own = {session_claim(parties, labelled, leads), table_id_name(data),
                               data->rows};
    word_set ids = {0};
    message buffer = {0};
    int64_t *other_rows = NULL;
    holder_claim *claims = NULL;
    stave_status status = own.has_ids ? table_index_ids(data, &ids) : STAVE_OK;
    if (!status) status = ALLOCATE(other_rows, session_link_count(parties));
    if (!status) status = ALLOCATE(claims, session_link_count(parties));
    if (!status) status = exchange_summaries(parties, data, own, other_rows, claims, &buffer);
    if (!status && session_knows_holder(parties) && !session_is_holder(parties))
        status = check_feature_party(data, options);
    if (!status && own.has_ids) {
        const intersection inputs = {parties, data, &ids, other_rows,
                                     unmatched_rule(data, options)};
        status = intersect_ids(&inputs, matched);
    }
    word_set_clear(&ids);
    message_free(&buffer);
    free(other_rows);
    free(claims);
    return status;
}

// Collective.
static stave_status apply_match(table *data, matched_rows *matched, bool is_holder) {
    comm *ranks = data->ranks;
    int64_t counts[] = {matched->count, matched->incomplete};
    TRY(comm_broadcast(ranks, counts, sizeof counts, 0));
    // A holder that keeps all its rows reads its table as it would without links.
    if (!is_holder || counts[0] < data->rows) {
        TRY(comm_agree(ranks, comm_rank(ranks) ? ALLOCATE(matched->rows, counts[0]) : STAVE_OK));
        TRY(comm_broadcast(ranks, matched->rows, counts[0] * (int64_t)sizeof *matched->rows, 0));
        TRY(table_select_rows(data, matched->rows, counts[0], is_holder));
    }
    data->matched_rows = max_i64(0, data->matched_rows - counts[1]);
    if (data->lead < 0) data->lead = 0;
    return STAVE_OK;
}

// Collective. A table without IDs is left alone, since a caller may yet give it some.
static stave_status match_with_servers(session *servers, table *data,
                                       const stave_options *options) {
    if (!table_id_name(data)) return STAVE_OK;
    matched_rows matched = {0};
    stave_status status =
        comm_rank(data->ranks)
            ? STAVE_OK
            : look_up_rows(servers, data, unmatched_rule(data, options), &matched);
    status = comm_agree(data->ranks, status);
    if (!status) status = apply_match(data, &matched, true);
    free(matched.rows);
    return status;
}

// Collective.
static stave_status match_rows(session *parties, table *data, const stave_options *options) {
    if (session_has_servers(parties)) return match_with_servers(parties, data, options);
    data->compared = true;
    const bool has_links = comm_rank(data->ranks) == 0, has_ids = table_id_name(data);
    matched_rows matched = {0};
    stave_status status = session_share_outcome(
        parties, has_links ? match_on_links(parties, data, options, &matched) : STAVE_OK);
    if (!status && has_ids) status = apply_match(data, &matched, session_is_holder(parties));
    free(matched.rows);
    TRY(status);
    if (session_knows_holder(parties)) TRY(session_agree(parties, STAVE_OK));
    if (session_knows_holder(parties) && !session_is_holder(parties)) table_drop_labels(data);
    return STAVE_OK;
}

stave_status linked_table_open(comm *job, table_paths paths, const stave_options *options,
                               table **out) {
    // Within a party, these two are only for joining its own files.
    stave_options within_party = *options;
    if (!paths_have_rank(paths)) {
        within_party.lead = false;
        if (options->id && !paths_may_be_several(paths)) within_party.unmatched = UNMATCHED_AUTO;
    }
    TRY(table_open_files(job, paths, &within_party, out));
    const bool by_position = !table_id_name(*out) && !session_has_servers(session_of(job));
    const stave_status status = match_rows(session_of(job), *out, options);
    if (status) {
        table_free(*out);
        *out = NULL;
    } else if (by_position && comm_rank(job) == 0) {
        comm_warn(job, "%s has no --id column, so its rows are matched by their place in the file",
                  (*out)->meta.origin);
    }
    return status;
}

stave_status linked_table_compare(table *data, const stave_options *options) {
    return data->compared ? STAVE_OK : match_rows(session_of(data->ranks), data, options);
}

stave_status linked_table_set_ids(table *data, const char *const *ids, int64_t rows,
                                  const stave_options *options) {
    session *parties = session_of(data->ranks);
    if (job_is_federated(table_job(data)))
        return FAIL(STAVE_ERROR_USAGE,
                    "with --federated, the rows of tables in memory cannot be matched by their "
                    "IDs; give every party the same rows in the same order, or use files");
    if (parties && !ids && !rows && data->rows) return linked_table_compare(data, options);
    if (data->compared)
        return FAIL(STAVE_ERROR_USAGE,
                    "the rows of %s have been matched already; give a file's IDs with the option "
                    "id, and those of a table in memory before it is used",
                    data->meta.origin);
    TRY(comm_agree(data->ranks, table_set_ids(data, ids, rows)));
    return parties ? match_rows(parties, data, options) : STAVE_OK;
}
