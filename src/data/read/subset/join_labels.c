// Matches the rows of a label table to the data's, and gives the data their labels.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/queries.h"
#include "data/read/subset/label_table.h"
#include "data/table/join/id_index.h"
#include "data/table/text/cells.h"

typedef struct {
    label_table *labels;
    table_reader *data;
    row_metadata *metadata; // the data's
    row_filter *filter;
    int64_t *source; // the table's row for each of the data's; 0 for a row that is left out

    word_set ids;      // the table's
    int64_t *taken_by; // for each of the table's rows, one more than the data's row, or 0
    text_pool id;      // of the data's row in hand
} label_join;

static stave_status take_row(label_join *join, int64_t row, int64_t source) {
    join->filter->absent += source == NO_MATCH;
    if (source == NO_MATCH || !row_has_label(&join->labels->found.labels, source))
        return filter_unlabelled(join->filter, row, join->metadata->rows);
    join->source[row] = source;
    return STAVE_OK;
}

static stave_status match_by_place(label_join *join) {
    const table_reader *reader = join->labels->reader;
    if (join->labels->found.rows != join->metadata->rows)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s has %" PRId64 " rows, but %s has %" PRId64
                    "; to match their rows by ID, give --id",
                    reader->path, join->labels->found.rows, join->data->path, join->metadata->rows);
    comm_warn(join->data->ranks,
              "without --id, the rows of %s are matched to those of %s by their place in the file",
              reader->path, join->data->path);
    for (int64_t row = 0; row < join->metadata->rows; row++)
        if (filter_keeps(join->filter, row)) TRY(take_row(join, row, row));
    return STAVE_OK;
}

// A spreadsheet, R or pandas saves the ID 007 as 7, and the rows of such IDs would be left out.
static bool warns_of_lost_zeros(const label_join *join) {
    const char *id = join->id.bytes, *bare = id + strspn(id, "0");
    if (bare == id || join_find_id(&join->ids, bare) == NO_MATCH) return false;
    comm_warn(join->data->ranks,
              "%s has the ID %s but not %s, so it may have lost the leading zeros of its IDs; IDs "
              "are compared as text",
              join->labels->reader->path, quote_text(bare).text, quote_text(id).text);
    return true;
}

static stave_status match_ids(label_join *join, id_cursor *cursor) {
    const row_metadata *found = &join->labels->found;
    table_reader *reader = join->labels->reader;
    const char *id = found->ids.bytes;
    for (int64_t row = 0; row < found->rows; row++, id += strlen(id) + 1)
        TRY(join_add_id(reader, id, &join->ids));
    TRY(ALLOCATE(join->taken_by, found->rows));
    bool any = false, warned = false;
    for (int64_t row = 0; row < join->metadata->rows; row++) {
        if (!filter_keeps(join->filter, row)) continue;
        join->id.size = 0;
        TRY(id_cursor_append(cursor, row, &join->id));
        const int32_t source = join_find_id(&join->ids, join->id.bytes);
        TRY(take_row(join, row, source));
        if (source == NO_MATCH) {
            warned = warned || warns_of_lost_zeros(join);
            continue;
        }
        if (join->taken_by[source])
            return join_refuse_duplicate(join->data, join->id.bytes, row,
                                         join->taken_by[source] - 1);
        join->taken_by[source] = row + 1;
        any = true;
    }
    if (any) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "%s and %s have no ID in common: one has IDs such as %s, and the other such as %s; "
                "IDs must be spelt alike, leading zeros and letter case too",
                join->data->path, reader->path, quote_text(join->id.bytes).text,
                quote_text(found->ids.bytes).text);
}

static stave_status match_by_id(label_join *join) {
    const row_ids ids = ids_read(join->data, join->metadata);
    id_cursor cursor = {.ids = &ids, .path = join->data->path};
    const stave_status status = match_ids(join, &cursor);
    id_cursor_clear(&cursor);
    return status;
}

// A row that is left out joins the query of a row beside it, so that it parts no query.
static stave_status list_queries(const label_join *join, const char *const *names,
                                 text_pool *runs) {
    int64_t kept = 0, last = 0;
    while (kept < join->metadata->rows && !filter_keeps(join->filter, kept)) kept++;
    for (int64_t row = 0; kept < join->metadata->rows && row < join->metadata->rows; row++) {
        if (filter_keeps(join->filter, row)) kept = row;
        const char *name = names[join->source[kept]];
        const cell text = {name, name + strlen(name), false};
        if (cell_value(&(dialect){0}, text, &(double){0}) == CELL_MISSING) {
            char place[PLACE_BYTES];
            reader_locate_row(join->labels->reader, join->source[kept], place, sizeof place);
            return FAIL(STAVE_ERROR_INPUT, "%s: the query is missing", place);
        }
        TRY(queries_add_row(runs, &last, name, text.end - name));
    }
    return STAVE_OK;
}

// Reads the column of queries as text, in the way of IDs.
static stave_status take_queries(const label_join *join) {
    table_reader *reader = join->labels->reader;
    int64_t roles[ROLES] = NO_ROLES;
    roles[ROLE_ID] = join->labels->plan.roles[ROLE_GROUP];
    row_metadata column = {0};
    const char **names = NULL;
    text_pool runs = {0};
    stave_status status = reader->ops->first_pass(reader, roles, &column);
    if (!status && column.rows != join->labels->found.rows)
        status = FAIL(STAVE_ERROR_INPUT, "%s changed while it was being read", reader->path);
    if (!status) status = ALLOCATE(names, column.rows);
    const char *name = column.ids.bytes;
    for (int64_t row = 0; !status && row < column.rows; row++, name += strlen(name) + 1)
        names[row] = name;
    if (!status) status = list_queries(join, names, &runs);
    if (!status) status = queries_find_starts(join->data, &runs, join->metadata);
    row_metadata_clear(&column);
    free((void *)names);
    free(runs.bytes);
    return status;
}

// Warns of numbers that are labels here, though PLINK would take them for missing ones.
static void warn_of_plink_codes(const label_join *join) {
    const table_reader *reader = join->labels->reader;
    const table_labels *labels = &join->labels->found.labels;
    const int64_t id = join->labels->plan.roles[ROLE_ID];
    if (labels->words || id == NO_FIELD) return;
    int64_t minus_nines = 0, zeros = 0, twos = 0, others = 0;
    for (int64_t i = 0; i < join->labels->found.rows * label_columns(labels); i++) {
        const double label = labels->values[i];
        minus_nines += label == -9;
        zeros += label == 0;
        twos += label == 2;
        others += !isnan(label) && label != 0 && label != 1 && label != 2;
    }
    if (minus_nines && reader->names && strstr(reader->names[id], "IID"))
        comm_warn(reader->ranks,
                  "%s: %" PRId64 " label(s) of -9 are taken as numbers, because %s is not a PLINK "
                  "file; if they are missing, write NA for them",
                  reader->path, minus_nines, join->data->path);
    if (join->data->variants && zeros && twos && !others)
        comm_warn(reader->ranks,
                  "%s: %" PRId64 " label(s) of 0 are taken as numbers, like 1 and 2; if they mean "
                  "that the status is unknown, write NA or -9 for them",
                  reader->path, zeros);
}

static stave_status run_join(label_join *join) {
    label_table *labels = join->labels;
    row_metadata *found = &labels->found, *metadata = join->metadata;
    if (!found->rows) return FAIL(STAVE_ERROR_INPUT, "%s has no rows", labels->reader->path);
    TRY(ALLOCATE(join->source, metadata->rows));
    TRY(labels->plan.roles[ROLE_ID] == NO_FIELD ? match_by_place(join) : match_by_id(join));
    warn_of_plink_codes(join);
    if (labels->plan.roles[ROLE_GROUP] != NO_FIELD) TRY(take_queries(join));
    TRY(DUPLICATE(labels->reader->order, join->source, metadata->rows));
    TRY(order_metadata(labels->reader, metadata->rows, false, found));
    TRY(refuse_missing_values(labels->reader, found, join->source, join->filter,
                              &(stave_options){0}));
    labels_clear(&metadata->labels);
    metadata->labels = found->labels;
    if (found->folds.values) metadata->folds = found->folds;
    if (found->weights) metadata->weights = found->weights;
    if (found->margins) {
        metadata->margins = found->margins;
        metadata->margin_outputs = found->margin_outputs;
    }
    *found = (row_metadata){0};
    return STAVE_OK;
}

stave_status label_table_join(label_table *labels, table_reader *data, row_metadata *metadata,
                              row_filter *filter) {
    label_join join = {.labels = labels, .data = data, .metadata = metadata, .filter = filter};
    filter->label_table = labels->reader->path;
    const stave_status status = run_join(&join);
    word_set_clear(&join.ids);
    free(join.source);
    free(join.taken_by);
    free(join.id.bytes);
    return status;
}
