// Finds where queries start, from the query that each row names.
#include "data/read/queries.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/word_set.h"

typedef int64_t run_rows;

stave_status queries_add_row(text_pool *runs, int64_t *last, const char *name, int64_t length) {
    run_rows rows = 1;
    if (runs->size && runs->size - *last == (int64_t)sizeof rows + length + 1 &&
        memcmp(runs->bytes + *last + sizeof rows, name, (size_t)length) == 0) {
        memcpy(&rows, runs->bytes + *last, sizeof rows);
        rows++;
        memcpy(runs->bytes + *last, &rows, sizeof rows);
        return STAVE_OK;
    }
    *last = runs->size;
    TRY(pool_append(runs, &rows, sizeof rows));
    return pool_add_text(runs, name, length);
}

static stave_status refuse_row(table_reader *reader, int64_t row, const char *name, bool again) {
    char place[PLACE_BYTES];
    reader_locate_row(reader, row, place, sizeof place);
    if (!again)
        return FAIL(STAVE_ERROR_INPUT, "%s: the row has %s qid:, unlike the rows above it", place,
                    *name ? "a" : "no");
    return FAIL(STAVE_ERROR_INPUT,
                "%s: query %s comes again after other queries; sort the rows so that each query's "
                "are together",
                place, quote_text(name).text);
}

static stave_status find_starts(table_reader *reader, const text_pool *runs, word_set *seen,
                                row_metadata *metadata) {
    const bool named = runs->bytes[sizeof(run_rows)] != '\0';
    int64_t row = 0, capacity = 0;
    for (const char *at = runs->bytes; at < runs->bytes + runs->size;) {
        run_rows rows;
        memcpy(&rows, at, sizeof rows);
        const char *name = at + sizeof rows;
        const int64_t length = (int64_t)strlen(name);
        at = name + length + 1;
        if (named != (length > 0)) return refuse_row(reader, row, name, false);
        int32_t query;
        TRY(word_set_add(seen, name, length, &query));
        if (query < seen->count - 1) return refuse_row(reader, row, name, true);
        row += rows;
        if (!named) continue;
        TRY(RESERVE(metadata->group_start, capacity, seen->count + 1));
        metadata->group_start[0] = 0;
        metadata->group_start[metadata->groups = seen->count] = row;
    }
    return STAVE_OK;
}

stave_status queries_find_starts(table_reader *reader, const text_pool *runs,
                                 row_metadata *metadata) {
    word_set seen = {0};
    const stave_status status = runs->size ? find_starts(reader, runs, &seen, metadata) : STAVE_OK;
    word_set_clear(&seen);
    return status;
}
