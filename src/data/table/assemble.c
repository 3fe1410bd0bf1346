// Makes one table out of the ranks' readers: checks that they fit together, and numbers and names
// the columns over all ranks.
#include "data/table/assemble.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// What one rank's reader holds.
BEGIN_UNPADDED
typedef struct {
    int64_t rows, fields, features, named, shared;
    char origin[PLACE_BYTES];
} rank_shape;
END_UNPADDED

static stave_status check_shapes(const table *data, const rank_shape *shapes, int count) {
    int64_t columns = 0;
    for (int r = 0; r < count; r++) {
        if (shapes[r].shared != shapes[0].shared)
            return FAIL(STAVE_ERROR_USAGE,
                        "ranks 0 and %d differ in the table's layout: one has the whole table, and "
                        "the other only its own columns; give every rank the same layout",
                        r);
        if (shapes[r].rows != shapes[0].rows)
            return FAIL(STAVE_ERROR_INPUT,
                        "the ranks must hold the same rows, but %s has %" PRId64
                        " rows on rank 0 and %s has %" PRId64 " on rank %d",
                        shapes[0].origin, shapes[0].rows, shapes[r].origin, shapes[r].rows, r);
        if (shapes[0].shared &&
            (shapes[r].features != shapes[0].features || shapes[r].named != shapes[0].named))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s must be the same on every rank, but has %" PRId64
                        " %s columns on rank 0 and %" PRId64 " %s ones on rank %d",
                        data->meta.origin, shapes[0].features,
                        shapes[0].named ? "named" : "unnamed", shapes[r].features,
                        shapes[r].named ? "named" : "unnamed", r);
        columns += r == 0 || !shapes[0].shared ? shapes[r].features : 0;
    }
    if (columns > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT, "%s has %" PRId64 " columns, and the limit is %" PRId64,
                    data->meta.origin, columns, MAX_COLUMNS);
    return STAVE_OK;
}

static stave_status list_names(const table_reader *reader, text_pool *names) {
    for (int64_t c = 0; c < reader->use.feature_count; c++) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every rank with features has names.
        const char *name = reader->names[reader->use.features[c]];
        if (!is_utf8(name, strlen(name)))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: the name of column %d, %s, is not UTF-8; save the table as UTF-8",
                        reader->path ? reader->path : "the table", reader->use.features[c],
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

// Collective. Makes a list with a string for each column, from those that each rank lists.
static stave_status
gather_texts(table *data, stave_status (*list)(const table_reader *, text_pool *), char ***texts) {
    text_pool all = {0};
    stave_status status = join_lists(data, list(data->reader, &all), &all);
    if (!status) status = ALLOCATE(*texts, data->columns);
    const char *text = all.bytes;
    for (int64_t c = 0; !status && text && c < data->columns; c++, text += strlen(text) + 1)
        status = host_copy_text(&(*texts)[c], text);
    free(all.bytes);
    return status;
}

static stave_status list_variants(const table_reader *reader, text_pool *variants) {
    for (int64_t c = 0; c < reader->use.feature_count; c++) {
        const char *text = reader->variants ? reader->variants[reader->use.features[c]] : "";
        TRY(pool_add_text(variants, text, (int64_t)strlen(text)));
    }
    return STAVE_OK;
}

// Collective. Columns are matched to a model's variants by name, so a table without names is
// refused.
static stave_status gather_variants(table *data) {
    const table_reader *reader = data->reader;
    int64_t any = 0;
    for (int64_t c = 0; reader->variants && c < reader->use.feature_count; c++)
        any |= *reader->variants[reader->use.features[c]] != 0;
    TRY(comm_max_host(data->ranks, &any, 1));
    if (!any) return STAVE_OK;
    if (!data->names)
        return FAIL(STAVE_ERROR_INPUT,
                    "%s: a file that goes with PLINK files needs a header, because columns are "
                    "matched to a model's variants by name",
                    data->meta.origin);
    return gather_texts(data, list_variants, &data->variants);
}

static stave_status gather_dropped(table *data, int64_t first_field) {
    table_reader *reader = data->reader;
    text_pool list = {0};
    stave_status status = STAVE_OK;
    for (int64_t field = 0, c = 0; !status && field < reader->fields; field++) {
        const int64_t place = first_field + field;
        if (c < reader->use.feature_count && reader->use.features[c] == field)
            c++;
        else
            status = pool_append(&list, &place, sizeof place);
    }
    status = join_lists(data, status, &list);
    reader->use.dropped = (void *)list.bytes;
    return status;
}

static stave_status lay_out(table *data, rank_shape *shapes) {
    table_reader *reader = data->reader;
    rank_shape mine = {data->rows,
                       reader->fields,
                       reader->use.feature_count,
                       reader->names != NULL,
                       reader->shared,
                       ""};
    (void)snprintf(mine.origin, sizeof mine.origin, "%s",
                   reader->path ? reader->path : data->meta.origin);
    TRY(comm_allgather(data->ranks, UNPADDED(&mine), sizeof mine, shapes));
    TRY(comm_agree(data->ranks, check_shapes(data, shapes, comm_size(data->ranks))));

    const int count = reader->shared ? 1 : comm_size(data->ranks);
    int64_t first_field = 0;
    bool named = true;
    for (int r = 0; r < count; r++) {
        if (!reader->shared && r < comm_rank(data->ranks)) {
            data->first_held += shapes[r].features;
            first_field += shapes[r].fields;
        }
        data->columns += shapes[r].features;
        reader->use.dropped_count += shapes[r].fields - shapes[r].features;
        named = named && (shapes[r].named || !shapes[r].features);
    }
    data->end_held = data->first_held + reader->use.feature_count;
    TRY(gather_dropped(data, first_field));
    if (named && data->columns)
        TRY(comm_agree(data->ranks, gather_texts(data, list_names, &data->names)));
    return comm_agree(data->ranks, gather_variants(data));
}

stave_status table_assemble(comm *ranks, stave_status status, table_reader *reader,
                            const char *origin, int64_t rows, table **out) {
    table *data = NULL;
    rank_shape *shapes = NULL;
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
                    .meta = {.ranks = ranks, .rows = rows},
                    .file_rows = rows,
                    .matched_rows = rows,
                    .lead = -1,
                    .reader = reader};
    for (int64_t row = 0; reader->order && row < rows; row++)
        data->matched_rows -= reader->order[row] < 0;
    data->layout = reader->shared ? STAVE_WHOLE_TABLE : STAVE_OWN_COLUMNS;
    status = host_copy_text(&data->meta.origin, origin);
    if (!status) status = DUPLICATE(data->meta.file_row, reader->order, rows);
    if (!status) status = ALLOCATE(shapes, comm_size(ranks));
    status = comm_agree(ranks, status);
    if (!status && shapes) status = lay_out(data, shapes);
    free(shapes);
    if (status) table_free(data);
    *out = status ? NULL : data;
    return status;
}
