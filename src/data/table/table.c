// A table over the ranks' readers: its passes, their warnings, and the places of its rows and
// columns.
#include "data/table/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/table/join/join.h"
#include "data/table/variant/aligned_pass.h"

void table_forget_alignment(table *data) {
    free(data->alignment.swapped);
    free(data->alignment.hidden);
    data->alignment.swapped = data->alignment.hidden = NULL;
    data->alignment.absent_columns = 0;
}

void table_free(table *data) {
    if (!data) return;
    free(data->server_positions);
    table_forget_categories(data);
    table_forget_alignment(data);
    reader_free(data->reader);
    host_free_texts(data->names, data->columns);
    host_free_texts(data->variants, data->columns);
    labelled_rows_clear(&data->meta);
    free(data);
}

// Collective. Sets `*column` to the lowest, over all ranks, of itself and the column of `field`.
static stave_status lowest_column(const table *data, int64_t field, int64_t *column) {
    const table_reader *reader = data->reader;
    for (int64_t c = 0; field != INT64_MAX && c < reader->use.feature_count; c++)
        if (reader->use.features[c] == field) *column = min_i64(*column, data->first_held + c);
    return comm_min_host(data->ranks, column, 1);
}

// Collective.
static stave_status warn_of_merging(table *data, const selection *cells, const pass *done) {
    if (data->warnings.warned_of_merging) return STAVE_OK;
    int64_t column =
        done->merged_pick < done->field_count ? cells->columns[done->merged_pick] : INT64_MAX;
    TRY(lowest_column(data, done->merged_field, &column));
    data->warnings.warned_of_merging = column != INT64_MAX;
    if (column != INT64_MAX && comm_rank(data->ranks) == 0)
        comm_warn(
            data->ranks,
            "%s: feature %s has integers above 16777216, where neighbouring integers merge in "
            "float32, the precision that trees use; subtract an offset if they must be told apart",
            data->meta.origin, table_quote_column(data, column).text);
    return STAVE_OK;
}

// Collective.
static stave_status warn_of_unseen(table *data, const pass *done) {
    if (!data->warnings.watches_unseen) return STAVE_OK;
    int64_t column = INT64_MAX;
    TRY(lowest_column(data, done->unseen_field, &column));
    data->warnings.watches_unseen = column == INT64_MAX;
    if (column != INT64_MAX && comm_rank(data->ranks) == 0)
        comm_warn(data->ranks,
                  "%s: column %s, and perhaps later ones, has words that were not among its "
                  "categories in training; they count as missing",
                  data->meta.origin, table_quote_column(data, column).text);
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
        (*fields)[i] = data->reader->use.features[column - data->first_held];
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
    pass reading = {.fields = fields,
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
    if (!status) status = (reader->order ? scan_in_order : reader_scan)(reader, &reading);
    free(fields);
    free(places);
    // The other ranks may be inside a collective of their sink, so a failure is announced.
    if (status) return comm_announce(data->ranks, status);
    TRY(comm_agree(data->ranks, STAVE_OK));
    if (data->warnings.quiet) return STAVE_OK;
    TRY(warn_of_unseen(data, &reading));
    return warn_of_merging(data, cells, &reading);
}

static stave_status run_aligned_pass(table *data, const selection *cells, int64_t share_rows,
                                     batch_sink sink, void *context) {
    selection read = *cells;
    while (data->alignment.absent_columns && read.column_count &&
           read.columns[read.column_count - 1] >= data->columns)
        read.column_count--;
    aligning_sink aligner = {.swapped = data->alignment.swapped,
                             .hidden = data->alignment.hidden,
                             .columns = cells->columns,
                             .column_count = cells->column_count,
                             .threads = comm_device(data->ranks)->threads,
                             .whole_batches = share_rows > 0,
                             .sink = sink,
                             .context = context};
    if (!aligning_is_needed(&aligner, read.column_count))
        return run_pass(data, cells, share_rows, sink, context);
    const stave_status status = run_pass(data, &read, share_rows, align_batch, &aligner);
    free(aligner.read);
    free(aligner.aligned);
    return status;
}

void table_set_quiet(table *data, bool quiet) {
    data->warnings.quiet = quiet;
}

stave_status table_scan(table *data, const selection *cells, batch_sink sink, void *context) {
    return run_aligned_pass(data, cells, 0, sink, context);
}

stave_status table_scan_share(table *data, const selection *cells, int64_t most_rows,
                              batch_sink sink, void *context) {
    if (cells->rows || most_rows < 1 || (!data->reader->shared && comm_size(data->ranks) > 1))
        return FAIL(STAVE_ERROR_USAGE, "a pass can be divided between the ranks only if it takes "
                                       "every row, and every rank has the whole table");
    if (data->reader->order && comm_size(data->ranks) > 1)
        return FAIL(STAVE_ERROR_USAGE, "the rows of a joined table cannot be divided among ranks");
    return run_aligned_pass(data, cells, min_i64(most_rows, MAX_ROWS), sink, context);
}

const int64_t *table_dropped_columns(const table *data, int64_t *count) {
    *count = data->reader->use.dropped_count;
    return data->reader->use.dropped;
}

const char *table_id_name(const table *data) {
    return data->reader->row_ids.name;
}

id_cursor table_id_cursor(const table *data) {
    return (id_cursor){.ids = &data->reader->row_ids, .path = data->reader->path};
}

void table_locate_row(const table *data, int64_t row, char *text, size_t bytes) {
    const int64_t *order = data->reader->order;
    reader_locate_row(data->reader, order && order[row] >= 0 ? order[row] : row, text, bytes);
}

column_names table_column_names(const table *data) {
    return (column_names){data->names, data->columns, data->reader->use.dropped,
                          data->reader->use.dropped_count, false};
}

quotation table_quote_column(const table *data, int64_t column) {
    if (data->names) return quote_text(data->names[column]);
    const column_names known = table_column_names(data);
    quotation name;
    (void)snprintf(name.text, QUOTE_BYTES, "%" PRId64, column_file_index(&known, column));
    return name;
}
