// Puts a file's labels, weights, margins, queries and IDs in the row order of a join.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/join/join.h"

// `pointer` is the address of an array, which may be NULL, with `size` bytes a row.
static stave_status order_items(const int64_t *order, int64_t rows, void *pointer, size_t size) {
    char *before, *after;
    memcpy((void *)&before, pointer, sizeof before);
    if (!before) return STAVE_OK;
    TRY(host_allocate((void *)&after, rows, size));
    for (int64_t row = 0; row < rows; row++)
        memcpy(after + row * size, before + order[row] * size, size);
    free(before);
    memcpy(pointer, (void *)&after, sizeof after);
    return STAVE_OK;
}

// Only the lead keeps its IDs, and its order ascends.
static void order_ids(const int64_t *order, int64_t rows, text_pool *ids) {
    const char *id = ids->bytes;
    ids->size = 0;
    for (int64_t row = 0, own = 0; row < rows; own++) {
        const size_t size = strlen(id) + 1;
        if (order[row] == own) {
            memmove(ids->bytes + ids->size, id, size);
            ids->size += (int64_t)size;
            row++;
        }
        id += size;
    }
}

static stave_status find_runs(const table_reader *reader, int64_t rows, const int32_t *query_of,
                              bool *seen, row_metadata *metadata) {
    metadata->groups = 0;
    for (int64_t row = 0; row < rows; row++) {
        const int32_t query = query_of[reader->order[row]];
        if (row && query == query_of[reader->order[row - 1]]) continue;
        if (seen[query])
            return FAIL(
                STAVE_ERROR_INPUT,
                "the join would part the rows of a query of %s, which must stay together; "
                "give that rank --lead, or name that file first, so that the joined rows keep "
                "its file's order",
                reader->path);
        seen[query] = true;
        metadata->group_start[metadata->groups++] = row;
    }
    metadata->group_start[metadata->groups] = rows;
    return STAVE_OK;
}

static stave_status order_queries(const table_reader *reader, int64_t rows,
                                  row_metadata *metadata) {
    int32_t *query_of = NULL;
    bool *seen = NULL;
    stave_status status = ALLOCATE(query_of, metadata->rows);
    if (!status) status = ALLOCATE(seen, metadata->groups);
    for (int32_t query = 0; !status && query < metadata->groups; query++)
        for (int64_t row = metadata->group_start[query]; row < metadata->group_start[query + 1];
             row++)
            query_of[row] = query;
    if (!status) status = find_runs(reader, rows, query_of, seen, metadata);
    free(query_of);
    free(seen);
    return status;
}

stave_status order_metadata(table_reader *reader, int64_t rows, bool leads,
                            row_metadata *metadata) {
    const int64_t *order = reader->order;
    const bool any = metadata->labels.values || metadata->folds.values || metadata->weights ||
                     metadata->margins || metadata->groups;
    for (int64_t row = 0; any && row < rows; row++)
        if (order[row] == NO_MATCH)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s has labels, weights, margins or queries, so --unmatched missing cannot "
                        "make up for its absent rows, which would have none; give that rank "
                        "--lead, or name that file first, so that the join uses this file's rows",
                        reader->path);
    TRY(order_items(order, rows, (void *)&metadata->labels.values,
                    label_columns(&metadata->labels) * sizeof(double)));
    TRY(order_items(order, rows, (void *)&metadata->folds.values, sizeof(double)));
    TRY(order_items(order, rows, (void *)&metadata->weights, sizeof(float)));
    TRY(order_items(order, rows, (void *)&metadata->margins,
                    metadata->margin_outputs * sizeof(double)));
    if (metadata->groups) TRY(order_queries(reader, rows, metadata));
    if (leads) {
        order_ids(order, rows, &metadata->ids);
    } else {
        free(metadata->ids.bytes);
        metadata->ids = (text_pool){0};
    }
    metadata->rows = rows;
    return STAVE_OK;
}
