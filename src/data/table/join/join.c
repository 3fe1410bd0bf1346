// Decides whether to join the ranks' files, and turns the lead's matches into each rank's order of
// rows.
#include "data/table/join/join.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "data/table/join/id_index.h"

typedef struct {
    comm *job;
    table_reader *reader;
    row_metadata *metadata;
    int unmatched; // an unmatched_option, other than auto
    int64_t partial;
    int64_t *order; // among the rows that go into the join, which may be only some of the file's
    word_set ids;
    id_match match;
    int64_t *rows, *send, *receive; // one a rank
    int32_t *sent, *received;       // places in the ranks' lists, in the joined order
} join_state;

static stave_status index_ids(join_state *join) {
    const char *id = join->metadata->ids.bytes;
    for (int64_t row = 0; row < join->metadata->rows; row++, id += strlen(id) + 1)
        TRY(join_add_id(join->reader, id, &join->ids));
    return STAVE_OK;
}

// A rank that lacks one of the lead's rows, or -1.
static int lacking(const join_state *join, int64_t row) {
    for (int rank = 0; rank < comm_size(join->job); rank++)
        if (rank != join->match.lead && join->match.places[rank * join->ids.count + row] < 0)
            return rank;
    return -1;
}

static stave_status refuse_unmatched(const join_state *join, int64_t count) {
    int64_t row = 0;
    while (lacking(join, row) < 0) row++;
    char place[PLACE_BYTES];
    join_locate_row(join->reader, row, place);
    return FAIL(STAVE_ERROR_INPUT,
                "%lld of %lld IDs are absent from another rank's file, the first being %s at %s, "
                "which rank %d lacks; --unmatched missing scores such rows with that rank's "
                "columns missing, and --unmatched drop leaves them out",
                (long long)count, (long long)join->ids.count,
                quote_text(word_set_at(&join->ids, row, NULL)).text, place, lacking(join, row));
}

// On the lead. Sets its own order, and what it sends to the others.
static stave_status choose_rows(join_state *join, int64_t *joined) {
    const int64_t rows = join->ids.count;
    int64_t matched = 0, *order;
    TRY(ALLOCATE(order, rows));
    join->order = order;
    for (int64_t row = 0; row < rows; row++) {
        const bool whole = lacking(join, row) < 0;
        matched += whole;
        if (whole || join->unmatched == UNMATCHED_MISSING) order[(*joined)++] = row;
    }
    if (matched < rows && join->unmatched == UNMATCHED_ERROR)
        return refuse_unmatched(join, rows - matched);
    if (!matched && join->metadata->labels.values) *joined = 0; // there is nothing to learn from
    join->partial = *joined - matched;
    TRY(ALLOCATE(join->sent, *joined * comm_size(join->job)));
    int32_t *next = join->sent;
    for (int rank = 0; rank < comm_size(join->job); rank++) {
        if (rank == join->match.lead) continue;
        join->send[rank] = *joined * (int64_t)sizeof *next;
        for (int64_t i = 0; i < *joined; i++) *next++ = join->match.places[rank * rows + order[i]];
    }
    return STAVE_OK;
}

static stave_status take_order(join_state *join, int64_t joined) {
    TRY(ALLOCATE(join->order, joined));
    for (int64_t i = 0; i < joined; i++) {
        const int32_t place = join->received[i];
        if (place >= join->ids.count)
            return FAIL(STAVE_ERROR_COMM,
                        "the rank that leads asked for a row that does not exist");
        join->order[i] = place < 0 ? NO_MATCH : join->match.listed[place];
    }
    return STAVE_OK;
}

static stave_status apply_order(join_state *join, int64_t joined, bool leads) {
    int64_t *const kept = join->reader->order, *const order = join->order;
    join->reader->order = order;
    join->order = NULL;
    const stave_status status = order_metadata(join->reader, joined, leads, join->metadata);
    for (int64_t i = 0; kept && i < joined; i++)
        if (order[i] != NO_MATCH) order[i] = kept[order[i]];
    free(kept);
    return status;
}

static stave_status run_join(join_state *join, const join_method *method, int lead) {
    comm *job = join->job;
    const int64_t size = comm_size(job), rows = join->metadata->rows;
    const bool leads = comm_rank(job) == lead;
    TRY(comm_agree(job, index_ids(join)));
    id_match *match = &join->match;
    *match = (id_match){job, lead, &join->ids, join->rows, NULL, NULL};
    TRY(leads ? ALLOCATE(match->places, size * rows) : ALLOCATE(match->listed, rows));
    if (leads) memset(match->places, NO_MATCH, (size_t)(size * rows) * sizeof *match->places);
    TRY(method->match(match));
    int64_t joined = 0;
    TRY(comm_agree(job, leads ? choose_rows(join, &joined) : STAVE_OK));
    TRY(comm_broadcast(job, &joined, sizeof joined, lead));
    if (!joined && join->rows[lead])
        return comm_agree(job, FAIL(STAVE_ERROR_INPUT,
                                    "no ID is in every rank's file, so the overlap is empty; IDs "
                                    "must be spelt alike, leading zeros and letter case too"));
    TRY(ALLOCATE(join->received, leads ? 0 : joined));
    join->receive[lead] = leads ? 0 : joined * (int64_t)sizeof *join->received;
    TRY(comm_exchange(job, join->sent, join->send, join->received, join->receive));
    if (!leads) TRY(take_order(join, joined));
    return comm_agree(job, apply_order(join, joined, leads));
}

stave_status join_find_ranks(comm *job, bool mine, int *lowest, int *highest) {
    const int64_t rank = comm_rank(job);
    int64_t ends[] = {mine ? rank : -1, mine ? -rank : -INT32_MAX};
    TRY(comm_max_host(job, ends, 2));
    *highest = (int)ends[0];
    *lowest = ends[0] < 0 ? -1 : (int)-ends[1];
    return STAVE_OK;
}

void join_warn_of_no_ids(const comm *job, const table_reader *reader) {
    comm_warn(job, "%s has no --id column, so its rows are matched by their place in the file",
              reader->path);
}

// Collective. The lead is the rank with --lead, or else the lowest that has labels, or else rank 0.
static stave_status find_lead(comm *job, const stave_options *options, const row_metadata *metadata,
                              int *lead) {
    int highest;
    TRY(join_find_ranks(job, options->lead, lead, &highest));
    if (*lead != highest)
        return comm_agree(job, FAIL(STAVE_ERROR_USAGE,
                                    "ranks %d and %d both have --lead, but only one rank can lead; "
                                    "give --lead to that rank alone, with mpirun's colon form",
                                    *lead, highest));
    if (*lead < 0) TRY(join_find_ranks(job, metadata->labels.values != NULL, lead, &highest));
    if (*lead < 0) *lead = 0;
    return STAVE_OK;
}

stave_status plan_open_join(comm *job, const table_reader *reader, const stave_options *options,
                            bool has_ids, row_metadata *metadata, join_outcome *outcome) {
    TRY(find_lead(job, options, metadata, &outcome->lead));
    const int64_t sum = (int64_t)crc32_z(metadata->families, (const Bytef *)metadata->ids.bytes,
                                         metadata->ids.size);
    int64_t any[] = {has_ids, !has_ids, sum, -sum};
    TRY(comm_max_host(job, any, 4));
    outcome->joined = !any[1] && any[2] != -any[3];
    if (!has_ids && any[0]) join_warn_of_no_ids(job, reader);
    return STAVE_OK;
}

// Collective. Shares each rank's number of rows, and decides what --unmatched auto means.
static stave_status prepare_join(join_state *join, const stave_options *options) {
    int64_t labelled = join->metadata->labels.values != NULL;
    TRY(comm_max_host(join->job, &labelled, 1));
    join->unmatched = options->unmatched ? options->unmatched
                      : labelled         ? UNMATCHED_DROP
                                         : UNMATCHED_ERROR;
    return comm_allgather(join->job, &join->metadata->rows, sizeof join->metadata->rows,
                          join->rows);
}

stave_status join_rows(comm *job, const join_method *method, table_reader *reader,
                       const stave_options *options, row_metadata *metadata,
                       join_outcome *outcome) {
    const int64_t size = comm_size(job);
    join_state join = {.job = job, .reader = reader, .metadata = metadata};
    TRY(ALLOCATE(join.rows, 3 * size));
    join.send = join.rows + size;
    join.receive = join.send + size;
    stave_status status = prepare_join(&join, options);
    if (!status) status = run_join(&join, method, outcome->lead);
    outcome->partial = join.partial;
    word_set_clear(&join.ids);
    free(join.match.places);
    free(join.match.listed);
    free(join.order);
    free(join.rows);
    free(join.sent);
    free(join.received);
    return status;
}
