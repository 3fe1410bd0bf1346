// A table over the ranks' readers: its shape, its names and its passes.
#include "data/table/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/table/join/join.h"

// What one rank's reader holds.
BEGIN_UNPADDED
typedef struct {
    int64_t rows, fields, features, named, shared;
    char origin[PLACE_BYTES];
} part;
END_UNPADDED

static stave_status check_parts(const table *data, const part *parts, int count) {
    int64_t columns = 0;
    for (int r = 0; r < count; r++) {
        if (parts[r].shared != parts[0].shared)
            return FAIL(STAVE_ERROR_USAGE, "ranks 0 and %d differ in the table's layout", r);
        if (parts[r].rows != parts[0].rows)
            return FAIL(STAVE_ERROR_INPUT,
                        "the ranks must hold the same rows, but %s has %" PRId64
                        " rows on rank 0 and %s has %" PRId64 " on rank %d",
                        parts[0].origin, parts[0].rows, parts[r].origin, parts[r].rows, r);
        if (parts[0].shared &&
            (parts[r].features != parts[0].features || parts[r].named != parts[0].named))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s must be the same on every rank, but has %" PRId64
                        " %s columns on rank 0 and %" PRId64 " %s ones on rank %d",
                        data->origin, parts[0].features, parts[0].named ? "named" : "unnamed",
                        parts[r].features, parts[r].named ? "named" : "unnamed", r);
        columns += r == 0 || !parts[0].shared ? parts[r].features : 0;
    }
    if (columns > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT, "%s has %" PRId64 " columns, and the limit is %" PRId64,
                    data->origin, columns, MAX_COLUMNS);
    return STAVE_OK;
}

static stave_status list_names(const table_reader *reader, text_pool *names) {
    for (int64_t c = 0; c < reader->feature_count; c++) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every rank with features has names.
        const char *name = reader->names[reader->features[c]];
        if (!is_utf8(name, strlen(name)))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: the name of column %d, %s, is not UTF-8; save the table as UTF-8",
                        reader->path ? reader->path : "the table", reader->features[c],
                        quote_text(name).text);
        TRY(pool_add_text(names, name, (int64_t)strlen(name)));
    }
    return STAVE_OK;
}

// Collective. Joins the ranks' lists in rank order, unless each already has the whole.
static stave_status join_lists(const table *data, stave_status status, text_pool *list) {
    TRY(comm_agree(data->ranks, status));
    if (data->reader->shared) return STAVE_OK;
    void *all = NULL;
    TRY(comm_allgather_sized(data->ranks, list->bytes, list->size, &all, NULL));
    free(list->bytes);
    *list = (text_pool){.bytes = all};
    return STAVE_OK;
}

static stave_status gather_names(table *data) {
    text_pool names = {0};
    stave_status status = join_lists(data, list_names(data->reader, &names), &names);
    if (!status) status = ALLOCATE(data->names, data->columns);
    const char *name = names.bytes;
    for (int64_t c = 0; !status && name && c < data->columns; c++, name += strlen(name) + 1)
        status = host_copy_text(&data->names[c], name);
    free(names.bytes);
    return status;
}

static stave_status gather_dropped(table *data, int64_t first_field) {
    table_reader *reader = data->reader;
    text_pool list = {0};
    stave_status status = STAVE_OK;
    for (int64_t field = 0, c = 0; !status && field < reader->fields; field++) {
        const int64_t place = first_field + field;
        if (c < reader->feature_count && reader->features[c] == field)
            c++;
        else
            status = pool_append(&list, &place, sizeof place);
    }
    status = join_lists(data, status, &list);
    reader->dropped = (void *)list.bytes;
    return status;
}

static stave_status lay_out(table *data, part *parts) {
    table_reader *reader = data->reader;
    part mine = {
        data->rows, reader->fields, reader->feature_count, reader->names != NULL, reader->shared,
        ""};
    (void)snprintf(mine.origin, sizeof mine.origin, "%s",
                   reader->path ? reader->path : data->origin);
    TRY(comm_allgather(data->ranks, UNPADDED(&mine), sizeof mine, parts));
    TRY(comm_agree(data->ranks, check_parts(data, parts, comm_size(data->ranks))));

    const int count = reader->shared ? 1 : comm_size(data->ranks);
    int64_t first_field = 0;
    bool named = true;
    for (int r = 0; r < count; r++) {
        if (!reader->shared && r < comm_rank(data->ranks)) {
            data->first_held += parts[r].features;
            first_field += parts[r].fields;
        }
        data->columns += parts[r].features;
        reader->dropped_count += parts[r].fields - parts[r].features;
        named = named && (parts[r].named || !parts[r].features);
    }
    data->end_held = data->first_held + reader->feature_count;
    TRY(gather_dropped(data, first_field));
    return comm_agree(data->ranks, named && data->columns ? gather_names(data) : STAVE_OK);
}

stave_status table_assemble(comm *ranks, stave_status status, table_reader *reader,
                            const char *origin, int64_t rows, table **out) {
    table *data = NULL;
    part *parts = NULL;
    if (!status) status = ALLOCATE(data, 1);
    if (status) {
        reader_free(reader);
        *out = NULL;
        (void)comm_agree(ranks, status);
        return status;
    }
    *data = (table){.ranks = ranks,
                    .rows = rows,
                    .sparse = reader->sparse,
                    .file_rows = rows,
                    .matched_rows = rows,
                    .lead = -1,
                    .reader = reader};
    for (int64_t row = 0; reader->order && row < rows; row++)
        data->matched_rows -= reader->order[row] < 0;
    data->layout = reader->shared ? STAVE_WHOLE_TABLE : STAVE_OWN_COLUMNS;
    status = host_copy_text(&data->origin, origin);
    if (!status) status = ALLOCATE(parts, comm_size(ranks));
    status = comm_agree(ranks, status);
    if (!status && parts) status = lay_out(data, parts);
    free(parts);
    if (status) table_free(data);
    *out = status ? NULL : data;
    return status;
}

void table_free(table *data) {
    if (!data) return;
    table_forget_categories(data);
    reader_free(data->reader);
    host_free_texts(data->names, data->columns);
    labels_clear(&data->labels);
    free(data->weights);
    free(data->group_start);
    free(data->margins);
    free(data->origin);
    free(data);
}

// Collective. Lowers `*column` to that of `field`, and then to the lowest on any rank.
static stave_status lowest_column(const table *data, int64_t field, int64_t *column) {
    const table_reader *reader = data->reader;
    for (int64_t c = 0; field != INT64_MAX && c < reader->feature_count; c++)
        if (reader->features[c] == field) *column = min_i64(*column, data->first_held + c);
    return comm_min_host(data->ranks, column, 1);
}

// Collective.
static stave_status warn_of_merging(table *data, const selection *cells, const pass *done) {
    if (data->reader->warned_of_merging) return STAVE_OK;
    int64_t column =
        done->merged_pick < done->field_count ? cells->columns[done->merged_pick] : INT64_MAX;
    TRY(lowest_column(data, done->merged_field, &column));
    data->reader->warned_of_merging = column != INT64_MAX;
    if (column != INT64_MAX && comm_rank(data->ranks) == 0)
        comm_warn(data->ranks,
                  "%s: feature %s has integers above 16777216, and neighbours among those merge "
                  "in float32; subtract an offset if they must be told apart",
                  data->origin, table_quote_column(data, column).text);
    return STAVE_OK;
}

// Collective.
static stave_status warn_of_unseen(table *data, const pass *done) {
    if (!data->reader->warns_of_unseen) return STAVE_OK;
    int64_t column = INT64_MAX;
    TRY(lowest_column(data, done->unseen_field, &column));
    data->reader->warns_of_unseen = column == INT64_MAX;
    if (column != INT64_MAX && comm_rank(data->ranks) == 0)
        comm_warn(data->ranks,
                  "%s: column %s, and perhaps later ones, has words that were not among its "
                  "categories in training; they count as missing",
                  data->origin, table_quote_column(data, column).text);
    return STAVE_OK;
}

static stave_status find_fields(const table *data, const selection *cells, int32_t **fields) {
    TRY(ALLOCATE(*fields, cells->column_count));
    for (int64_t i = 0; i < cells->column_count; i++) {
        const int64_t column = cells->columns[i];
        if (column < data->first_held || column >= data->end_held ||
            (i && column <= cells->columns[i - 1]))
            return FAIL(STAVE_ERROR_USAGE, "column %" PRId64 " is out of order, or not this rank's",
                        column);
        (*fields)[i] = data->reader->features[column - data->first_held];
    }
    return STAVE_OK;
}

static stave_status place_fields(const table *data, const int32_t *fields, int64_t count,
                                 int32_t **places) {
    TRY(ALLOCATE(*places, data->reader->fields));
    memset(*places, -1, (size_t)data->reader->fields * sizeof **places);
    for (int64_t i = 0; i < count; i++) (*places)[fields[i]] = (int32_t)i;
    return STAVE_OK;
}

static stave_status run_pass(table *data, const selection *cells, int64_t share_rows,
                             batch_sink sink, void *context) {
    int32_t *fields = NULL, *places = NULL;
    stave_status status = find_fields(data, cells, &fields);
    if (!status && data->sparse) status = place_fields(data, fields, cells->column_count, &places);
    pass walk = {.fields = fields,
                 .field_count = cells->column_count,
                 .field_places = places,
                 .rows = cells->rows,
                 .row_count = cells->rows ? cells->row_count : data->rows,
                 .share_rows = share_rows,
                 .sink = sink,
                 .context = context,
                 .merged_pick = INT64_MAX,
                 .merged_field = INT64_MAX,
                 .unseen_field = INT64_MAX};
    table_reader *reader = data->reader;
    if (!status) status = (reader->order ? scan_in_order : reader_scan)(reader, &walk);
    free(fields);
    free(places);
    // The other ranks may be inside a collective of their sink, so a failure is announced.
    if (status) return comm_announce(data->ranks, status);
    TRY(comm_agree(data->ranks, STAVE_OK));
    if (reader->quiet) return STAVE_OK;
    TRY(warn_of_unseen(data, &walk));
    return warn_of_merging(data, cells, &walk);
}

void table_set_quiet(table *data, bool quiet) {
    data->reader->quiet = quiet;
}

stave_status table_scan(table *data, const selection *cells, batch_sink sink, void *context) {
    return run_pass(data, cells, 0, sink, context);
}

stave_status table_scan_share(table *data, const selection *cells, int64_t most_rows,
                              batch_sink sink, void *context) {
    if (cells->rows || most_rows < 1 || (!data->reader->shared && comm_size(data->ranks) > 1))
        return FAIL(STAVE_ERROR_USAGE, "only all the rows of a whole table can be divided");
    return run_pass(data, cells, min_i64(most_rows, MAX_ROWS), sink, context);
}

const int64_t *table_dropped_columns(const table *data, int64_t *count) {
    *count = data->reader->dropped_count;
    return data->reader->dropped;
}

stave_status table_check_parties(const table *data, int holder) {
    comm *job = table_job(data);
    int64_t rows = data->rows;
    TRY(comm_broadcast(job, &rows, sizeof rows, holder));
    stave_status status = STAVE_OK;
    if (rows != data->rows)
        status = FAIL(STAVE_ERROR_INPUT,
                      "%s has %" PRId64 " rows, but rank %d has %" PRId64
                      "; without --id, parties must hold the same rows in the same order",
                      data->origin, data->rows, holder, rows);
    if (data->lead >= 0 && data->lead != holder)
        status =
            FAIL(STAVE_ERROR_USAGE, "rank %d is the label holder, so it must lead the join of %s",
                 holder, data->origin);
    return comm_agree(job, status);
}

const char *table_id_name(const table *data) {
    return data->reader->id_name;
}

void table_locate_row(const table *data, int64_t row, char *text, size_t bytes) {
    const int64_t *order = data->reader->order;
    reader_locate_row(data->reader, order && order[row] >= 0 ? order[row] : row, text, bytes);
}

void reader_locate_row(table_reader *reader, int64_t row, char *text, size_t bytes) {
    const int64_t line = reader->ops->line_of ? reader->ops->line_of(reader, row) : 0;
    if (line)
        (void)snprintf(text, bytes, "%s line %" PRId64, reader->path, line);
    else if (reader->path)
        (void)snprintf(text, bytes, "%s row %" PRId64, reader->path, row);
    else
        (void)snprintf(text, bytes, "row %" PRId64, row);
}

column_names table_column_names(const table *data) {
    return (column_names){data->names, data->columns, data->reader->dropped,
                          data->reader->dropped_count, false};
}

quotation table_quote_column(const table *data, int64_t column) {
    if (data->names) return quote_text(data->names[column]);
    const column_names known = table_column_names(data);
    quotation name;
    (void)snprintf(name.text, QUOTE_BYTES, "%" PRId64, column_file_index(&known, column));
    return name;
}
