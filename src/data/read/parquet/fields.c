// Reads chosen fields of a Parquet table, one file after another.
//
// The fields are divided into groups, one for each thread, and each group has a query of its own.
// So even a file of one row group is decoded on all threads, and only a chunk of rows is held.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "data/read/parquet/parquet.h"

enum { PHRASE_BYTES = 128 };
enum { LEAST_GROUP_CELLS = 1 << 15 }; // fewer are not worth another query

typedef struct {
    parquet_step step;
    void *context;
    int64_t failed; // the lowest item that has
    stave_status status;
    char message[MESSAGE_BYTES]; // a copy, since a message belongs to its thread
} step_loop;

static void run_steps(void *context, loop_range range) {
    step_loop *loop = context;
    for (int64_t item = range.begin; item < range.end; item++) {
        const stave_status status = loop->step(loop->context, item);
        if (!status) continue;
        parallel_lock();
        if (item < loop->failed) {
            loop->failed = item;
            loop->status = status;
            (void)snprintf(loop->message, sizeof loop->message, "%s", status_message());
        }
        parallel_unlock();
        return;
    }
}

stave_status parquet_each(const parquet_reader *reader, bool parallel, int64_t count,
                          parquet_step step, void *context) {
    step_loop loop = {step, context, .failed = count};
    parallel_for(parallel ? comm_device(reader->base.ranks)->threads : 1, count, 1, run_steps,
                 &loop);
    return loop.status ? FAIL(loop.status, "%s", loop.message) : STAVE_OK;
}

typedef struct {
    engine_cursor *cursor;
    int64_t first, end; // which of the query's chunks it fills
    int64_t end_row;    // of those chunks
} field_group;

typedef struct {
    parquet_reader *reader;
    parquet_chunk *chunks;
    field_group *groups;
    int64_t count, group_count;
    int64_t done; // the rows that the sink has had
} field_query;

static stave_status start_group(void *context, int64_t item) {
    const field_query *query = context;
    field_group *group = &query->groups[item];
    text_pool sql = {0};
    char phrase[PHRASE_BYTES];
    stave_status status = STAVE_OK;
    for (int64_t i = group->first; !status && i < group->end; i++)
        status = pool_append(&sql, phrase,
                             snprintf(phrase, sizeof phrase, "%s #%" PRId64 "::%s",
                                      i > group->first ? "," : "SELECT", query->chunks[i].field + 1,
                                      query->chunks[i].as_text ? "VARCHAR" : "DOUBLE"));
    if (!status)
        status = pool_add_text(&sql, phrase,
                               snprintf(phrase, sizeof phrase, " FROM read_parquet" THE_FILE,
                                        query->reader->file.descriptor));
    if (!status) status = cursor_start(group->cursor, sql.bytes);
    free(sql.bytes);
    return status;
}

// Replaces a group's chunks if the sink has had all their rows.
static stave_status advance_group(void *context, int64_t item) {
    const field_query *query = context;
    field_group *group = &query->groups[item];
    if (group->end_row > query->done) return STAVE_OK;
    const engine_column *columns;
    int64_t rows;
    TRY(cursor_next(group->cursor, &columns, &rows));
    for (int64_t i = group->first; rows && i < group->end; i++) {
        query->chunks[i].cells = columns[i - group->first];
        query->chunks[i].first_row = query->done;
    }
    group->end_row += rows;
    return STAVE_OK;
}

static stave_status open_piece(parquet_reader *reader, const parquet_piece *piece) {
    if (reader->piece == piece) return STAVE_OK;
    reader->piece = NULL;
    bytes_close(&reader->file);
    TRY(bytes_open(&reader->file, piece->path));
    reader->piece = piece;
    reader->file.opened = piece->opened;
    engine_set_path(reader->database, piece->path);
    return bytes_check(&reader->file);
}

static stave_status read_piece(field_query *query, const parquet_piece *piece, parquet_sink sink,
                               void *context) {
    parquet_reader *reader = query->reader;
    const int64_t end = piece->first_row + piece->rows;
    TRY(open_piece(reader, piece));
    TRY(parquet_each(reader, true, query->group_count, start_group, query));
    for (;;) {
        TRY(interrupt_check());
        TRY(parquet_each(reader, true, query->group_count, advance_group, query));
        int64_t least = INT64_MAX, most = 0;
        for (int64_t g = 0; g < query->group_count; g++) {
            least = min_i64(least, query->groups[g].end_row);
            most = max_i64(most, query->groups[g].end_row);
        }
        if (most == end && query->done == end) return bytes_check(&reader->file);
        if (most > end || least == query->done) break;
        TRY(sink(context, query->chunks, query->done, least - query->done));
        query->done = least;
    }
    TRY(bytes_check(&reader->file));
    return FAIL(STAVE_ERROR_INPUT, "%s is damaged: it lacks the %" PRId64 " rows that it declares",
                piece->path, piece->rows);
}

static stave_status plan_query(field_query *query, const int32_t *fields, const bool *as_text) {
    const parquet_reader *reader = query->reader;
    TRY(ALLOCATE(query->chunks, query->count));
    for (int64_t i = 0; i < query->count; i++) {
        const int32_t field = fields[i];
        if (reader->types[field] == STORED_NESTED)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: column %d %s holds lists, maps or structs; make a column of each "
                        "item, or leave it out with --ignore",
                        reader->base.path, field, quote_text(reader->base.names[field]).text);
        const bool text = stored_as_words(reader->types[field]) || (as_text && as_text[i]);
        query->chunks[i] = (parquet_chunk){.reader = reader, .field = field, .as_text = text};
    }
    const int64_t cells = reader->rows / reader->piece_count * query->count;
    const int64_t groups =
        clamp_i64(cells / LEAST_GROUP_CELLS, 1,
                  min_i64(query->count, comm_device(reader->base.ranks)->threads));
    TRY(ALLOCATE(query->groups, groups));
    query->group_count = groups;
    for (int64_t g = 0; g < groups; g++) {
        query->groups[g].first = query->count * g / groups;
        query->groups[g].end = query->count * (g + 1) / groups;
        TRY(cursor_open(reader->database, &query->groups[g].cursor));
    }
    return STAVE_OK;
}

stave_status parquet_read(parquet_reader *reader, const int32_t *fields, const bool *as_text,
                          int64_t count, parquet_sink sink, void *context) {
    if (!count) return sink(context, NULL, 0, reader->rows);
    field_query query = {.reader = reader, .count = count};
    stave_status status = plan_query(&query, fields, as_text);
    for (int64_t k = 0; !status && k < reader->piece_count; k++)
        status = read_piece(&query, &reader->pieces[k], sink, context);
    for (int64_t g = 0; g < query.group_count; g++) cursor_close(query.groups[g].cursor);
    free(query.groups);
    free(query.chunks);
    return status;
}

// ---- Cells ----

cell_kind parquet_cell_value(const parquet_chunk *chunk, int64_t row, double *value) {
    const dialect *form = &chunk->reader->form;
    if (chunk->as_text)
        return cell_value(form, engine_text(chunk->cells, row - chunk->first_row), value);
    *value = engine_number(chunk->cells, row - chunk->first_row);
    for (int64_t i = 0; i < form->missing_number_count; i++)
        if (*value == form->missing_numbers[i]) *value = NAN;
    return isnan(*value) ? CELL_MISSING : CELL_NUMBER;
}

stave_status parquet_cell_word(const parquet_chunk *chunk, int64_t row, cell *word) {
    *word = trim_cell(engine_text(chunk->cells, row - chunk->first_row));
    return memchr(word->begin, '\0', (size_t)(word->end - word->begin))
               ? parquet_refuse_cell(chunk, row, "has a zero byte")
               : STAVE_OK;
}

stave_status parquet_refuse_cell(const parquet_chunk *chunk, int64_t row, const char *complaint) {
    const table_reader *base = &chunk->reader->base;
    const parquet_piece *piece = chunk->reader->piece;
    const int64_t at = row - chunk->first_row;
    quotation shown = {"null"};
    if (!engine_is_null(chunk->cells, at) && chunk->as_text) {
        const cell text = engine_text(chunk->cells, at);
        shown = quote_span(text.begin, text.end);
    } else if (!engine_is_null(chunk->cells, at)) {
        number_format(engine_number(chunk->cells, at), shown.text);
    }
    return FAIL(STAVE_ERROR_INPUT, "%s row %" PRId64 ", column %" PRId64 " %s: %s %s", piece->path,
                row - piece->first_row, chunk->field, quote_text(base->names[chunk->field]).text,
                shown.text, complaint);
}
