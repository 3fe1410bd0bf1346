// Putting a file's labels, weights, margins, queries and IDs in the order of a join.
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
                              bool *seen, row_facts *facts) {
    facts->groups = 0;
    for (int64_t row = 0; row < rows; row++) {
        const int32_t query = query_of[reader->order[row]];
        if (row && query == query_of[reader->order[row - 1]]) continue;
        if (seen[query])
            return FAIL(STAVE_ERROR_INPUT,
                        "the join would part the rows of a query of %s; give that rank --lead",
                        reader->path);
        seen[query] = true;
        facts->group_start[facts->groups++] = row;
    }
    facts->group_start[facts->groups] = rows;
    return STAVE_OK;
}

static stave_status order_queries(const table_reader *reader, int64_t rows, row_facts *facts) {
    int32_t *query_of = NULL;
    bool *seen = NULL;
    stave_status status = ALLOCATE(query_of, facts->rows);
    if (!status) status = ALLOCATE(seen, facts->groups);
    for (int32_t query = 0; !status && query < facts->groups; query++)
        for (int64_t row = facts->group_start[query]; row < facts->group_start[query + 1]; row++)
            query_of[row] = query;
    if (!status) status = find_runs(reader, rows, query_of, seen, facts);
    free(query_of);
    free(seen);
    return status;
}

stave_status order_facts(table_reader *reader, int64_t rows, bool leads, row_facts *facts) {
    const int64_t *order = reader->order;
    const bool any = facts->labels.values || facts->weights || facts->margins || facts->groups;
    for (int64_t row = 0; any && row < rows; row++)
        if (order[row] == NO_MATCH)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s has labels, weights, margins or queries, so --unmatched missing cannot "
                        "make up for its absent rows; give that rank --lead",
                        reader->path);
    TRY(order_items(order, rows, (void *)&facts->labels.values, sizeof(double)));
    TRY(order_items(order, rows, (void *)&facts->weights, sizeof(float)));
    TRY(order_items(order, rows, (void *)&facts->margins, facts->margin_outputs * sizeof(double)));
    if (facts->groups) TRY(order_queries(reader, rows, facts));
    if (leads) {
        order_ids(order, rows, &facts->ids);
    } else {
        free(facts->ids.bytes);
        facts->ids = (text_pool){0};
    }
    facts->rows = rows;
    return STAVE_OK;
}
