// Opens a Parquet file, and reads chosen fields of it.
//
// No query holds a user's text. The file is named by the descriptor that is open on it, so that
// DuckDB cannot take its path for a pattern or a URL, and a field is named by its position.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"

#define THE_FILE "('/proc/self/fd/%d')"
#define PANDAS_INDEX "__index_level_"

enum { PHRASE_BYTES = 128 };

typedef struct {
    parquet_reader *reader;
    int64_t seen;   // fields, or nodes of the schema
    int64_t nested; // nodes still to come within the latest field
    text_pool types;
} schema_query;

static bool starts_with(cell text, const char *start) {
    const size_t length = strlen(start);
    return (size_t)(text.end - text.begin) >= length && memcmp(text.begin, start, length) == 0;
}

static stored_type type_named(cell name) {
    static const char *const integers[] = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"};
    static const char *const numbers[] = {"FLOAT", "DOUBLE", "DECIMAL", "BOOLEAN"};
    if (name.end[-1] == ']' || starts_with(name, "STRUCT") || starts_with(name, "MAP"))
        return STORED_NESTED;
    if (starts_with(name, "DATE") || starts_with(name, "TIME")) return STORED_DATETIMES;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (starts_with(name, numbers[i])) return STORED_NUMBERS;
    name.begin += starts_with(name, "U");
    for (size_t i = 0; i < sizeof integers / sizeof *integers; i++)
        if (starts_with(name, integers[i])) return STORED_INTEGERS;
    return STORED_TEXT;
}

static stave_status take_types(void *context, const engine_column *columns, int64_t rows) {
    schema_query *query = context;
    for (int64_t r = 0; r < rows; r++)
        TRY(pool_append(&query->types, &(uint8_t){type_named(engine_text(columns[0], r))}, 1));
    return STAVE_OK;
}

// The schema is a tree in preorder. Unlike a query, it does not rename columns that differ in case.
static stave_status take_names(void *context, const engine_column *columns, int64_t rows) {
    schema_query *query = context;
    table_reader *base = &query->reader->base;
    for (int64_t r = 0; r < rows; r++) {
        const int64_t children = (int64_t)engine_number(columns[1], r);
        if (query->nested) {
            query->nested += children - 1;
        } else if (query->seen++ && query->seen - 2 < base->fields) { // the first node is the root
            const cell name = trim_cell(engine_text(columns[0], r));
            text_pool copy = {0};
            const stave_status status = pool_add_text(&copy, name.begin, name.end - name.begin);
            base->names[query->seen - 2] = copy.bytes;
            TRY(status);
            query->nested = children;
        }
    }
    return STAVE_OK;
}

static stave_status take_rows(void *context, const engine_column *columns, int64_t rows) {
    parquet_reader *reader = ((schema_query *)context)->reader;
    const double count = engine_number(columns[0], 0);
    if (!(count >= 0 && count <= (double)MAX_ROWS))
        return FAIL(STAVE_ERROR_INPUT, "%s has more rows than the limit of %" PRId64,
                    reader->base.path, MAX_ROWS);
    reader->rows = (int64_t)count;
    return STAVE_OK;
}

static stave_status run_query(schema_query *query, const char *before, const char *after,
                              engine_sink sink) {
    char sql[2 * PHRASE_BYTES];
    (void)snprintf(sql, sizeof sql, "%s" THE_FILE "%s", before, query->reader->file.descriptor,
                   after);
    return engine_query(query->reader->database, sql, sink, query);
}

static stave_status describe(parquet_reader *reader) {
    table_reader *base = &reader->base;
    schema_query query = {.reader = reader};
    const stave_status status = run_query(
        &query, "SELECT column_type FROM (DESCRIBE SELECT * FROM read_parquet", ")", take_types);
    reader->types = (uint8_t *)query.types.bytes;
    TRY(status);
    TRY(ALLOCATE(base->names, query.types.size));
    base->fields = query.types.size;
    TRY(run_query(&query, "SELECT name, coalesce(num_children, 0)::DOUBLE FROM parquet_schema", "",
                  take_names));
    if (query.seen != base->fields + 1)
        return FAIL(STAVE_ERROR_INPUT, "%s has a damaged Parquet schema", base->path);
    // pandas puts a row index that has no name after the columns.
    while (base->fields > 1 &&
           strncmp(base->names[base->fields - 1], PANDAS_INDEX, strlen(PANDAS_INDEX)) == 0)
        free(base->names[--base->fields]);
    return run_query(&query, "SELECT count(*)::DOUBLE FROM read_parquet", "", take_rows);
}

static void close_parquet(table_reader *base) {
    parquet_reader *reader = (parquet_reader *)base;
    engine_close(reader->database);
    bytes_close(&reader->file);
    dialect_clear(&reader->form);
    free(reader->types);
}

static stave_status open_parquet(table_reader **out, byte_file *file, const stave_options *options,
                                 file_use use) {
    static const reader_ops ops = {.name = "Parquet",
                                   .first_pass = parquet_first_pass,
                                   .scan = parquet_scan,
                                   .find_words = parquet_find_words,
                                   .close = close_parquet};
    if (file->gzip)
        return FAIL(STAVE_ERROR_INPUT, "%s is a Parquet file inside gzip; run gunzip on it first",
                    file->path);
    TRY(reader_extend(out, sizeof(parquet_reader), &ops));
    parquet_reader *reader = (parquet_reader *)*out;
    reader->file = *file;
    *file = (byte_file){0};
    reader->base.has_words = true;
    reader->form.decimal = '.';
    TRY(dialect_set_missing(&reader->form, options->missing));
    TRY(engine_open(reader->base.path, &reader->database));
    return describe(reader);
}

// A text table may start with "PAR1" too, but there no Thrift structure follows.
static bool is_parquet(const unsigned char *start, int64_t size) {
    return size > 4 && memcmp(start, "PAR1", 4) == 0 &&
           (start[4] == 0x15 || memchr(start, '\0', (size_t)size));
}

const file_format parquet_file_format = {is_parquet, open_parquet};

// ---- Reading fields ----

typedef struct {
    parquet_reader *reader;
    parquet_chunk *chunks;
    int64_t count, done;
    parquet_sink sink;
    void *context;
    text_pool sql;
} field_query;

static stave_status wrong_row_count(const parquet_reader *reader) {
    TRY(bytes_check(&reader->file));
    return FAIL(STAVE_ERROR_INPUT, "%s is damaged: it lacks the %" PRId64 " rows that it declares",
                reader->base.path, reader->rows);
}

static stave_status take_chunk(void *context, const engine_column *columns, int64_t rows) {
    field_query *query = context;
    if (query->done + rows > query->reader->rows) return wrong_row_count(query->reader);
    for (int64_t i = 0; i < query->count; i++) {
        query->chunks[i].cells = columns[i];
        query->chunks[i].first_row = query->done;
    }
    query->done += rows;
    return query->sink(query->context, query->chunks, query->done - rows, rows);
}

static stave_status read_column_chunks(field_query *query, const int32_t *fields,
                                       const bool *as_text) {
    parquet_reader *reader = query->reader;
    TRY(ALLOCATE(query->chunks, query->count));
    char phrase[PHRASE_BYTES];
    for (int64_t i = 0; i < query->count; i++) {
        const int32_t field = fields[i];
        if (reader->types[field] == STORED_NESTED)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: column %d %s holds lists, maps or structs; make a column of each "
                        "item, or leave it out with --ignore",
                        reader->base.path, field, quote_text(reader->base.names[field]).text);
        const bool text = stored_as_words(reader->types[field]) || (as_text && as_text[i]);
        query->chunks[i] = (parquet_chunk){.reader = reader, .field = field, .as_text = text};
        TRY(pool_append(&query->sql, phrase,
                        snprintf(phrase, sizeof phrase, "%s #%d::%s", i ? "," : "SELECT", field + 1,
                                 text ? "VARCHAR" : "DOUBLE")));
    }
    TRY(pool_add_text(
        &query->sql, phrase,
        snprintf(phrase, sizeof phrase, " FROM read_parquet" THE_FILE, reader->file.descriptor)));
    TRY(engine_query(reader->database, query->sql.bytes, take_chunk, query));
    return query->done == reader->rows ? bytes_check(&reader->file) : wrong_row_count(reader);
}

stave_status parquet_read(parquet_reader *reader, const int32_t *fields, const bool *as_text,
                          int64_t count, parquet_sink sink, void *context) {
    if (!count) return sink(context, NULL, 0, reader->rows);
    field_query query = {.reader = reader, .count = count, .sink = sink, .context = context};
    const stave_status status = read_column_chunks(&query, fields, as_text);
    free(query.chunks);
    free(query.sql.bytes);
    return status;
}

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
    const int64_t at = row - chunk->first_row;
    quotation shown = {"null"};
    if (!engine_is_null(chunk->cells, at) && chunk->as_text) {
        const cell text = engine_text(chunk->cells, at);
        shown = quote_span(text.begin, text.end);
    } else if (!engine_is_null(chunk->cells, at)) {
        number_format(engine_number(chunk->cells, at), shown.text);
    }
    return FAIL(STAVE_ERROR_INPUT, "%s row %" PRId64 ", column %" PRId64 " %s: %s %s", base->path,
                row, chunk->field, quote_text(base->names[chunk->field]).text, shown.text,
                complaint);
}
