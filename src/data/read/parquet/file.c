// Opens a Parquet file, and reads its schema.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"

#define PANDAS_INDEX "__index_level_"

enum { PHRASE_BYTES = 128 };

// A file's columns and its number of rows.
typedef struct {
    char **names;
    uint8_t *types;
    int64_t fields, rows;
} parquet_schema;

typedef struct {
    parquet_reader *reader;
    parquet_schema *schema;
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
    parquet_schema *schema = query->schema;
    for (int64_t r = 0; r < rows; r++) {
        const int64_t children = (int64_t)engine_number(columns[1], r);
        if (query->nested) {
            query->nested += children - 1;
        } else if (query->seen++ &&
                   query->seen - 2 < schema->fields) { // the first node is the root
            const cell name = trim_cell(engine_text(columns[0], r));
            text_pool copy = {0};
            const stave_status status = pool_add_text(&copy, name.begin, name.end - name.begin);
            schema->names[query->seen - 2] = copy.bytes;
            TRY(status);
            query->nested = children;
        }
    }
    return STAVE_OK;
}

static stave_status take_rows(void *context, const engine_column *columns, int64_t rows) {
    const schema_query *query = context;
    const parquet_reader *reader = query->reader;
    const double count = engine_number(columns[0], 0);
    if (!(count >= 0 && count <= (double)(MAX_ROWS - reader->rows)))
        return FAIL(STAVE_ERROR_INPUT, "%s has more rows than the limit of %" PRId64,
                    reader->base.path, MAX_ROWS);
    query->schema->rows = (int64_t)count;
    return STAVE_OK;
}

static stave_status run_query(schema_query *query, const char *before, const char *after,
                              engine_sink sink) {
    char sql[2 * PHRASE_BYTES];
    (void)snprintf(sql, sizeof sql, "%s" THE_FILE "%s", before, query->reader->file.descriptor,
                   after);
    return engine_query(query->reader->database, sql, sink, query);
}

static stave_status describe(parquet_reader *reader, parquet_schema *schema) {
    schema_query query = {.reader = reader, .schema = schema};
    const stave_status status = run_query(
        &query, "SELECT column_type FROM (DESCRIBE SELECT * FROM read_parquet", ")", take_types);
    schema->types = (uint8_t *)query.types.bytes;
    TRY(status);
    TRY(ALLOCATE(schema->names, query.types.size));
    schema->fields = query.types.size;
    TRY(run_query(&query, "SELECT name, coalesce(num_children, 0)::DOUBLE FROM parquet_schema", "",
                  take_names));
    if (query.seen != schema->fields + 1)
        return FAIL(STAVE_ERROR_INPUT, "%s has a damaged Parquet schema", reader->file.path);
    // pandas puts a row index that has no name after the columns.
    while (schema->fields > 1 &&
           strncmp(schema->names[schema->fields - 1], PANDAS_INDEX, strlen(PANDAS_INDEX)) == 0)
        free(schema->names[--schema->fields]);
    return run_query(&query, "SELECT count(*)::DOUBLE FROM read_parquet", "", take_rows);
}

static bool holds_numbers(int type) {
    return type == STORED_INTEGERS || type == STORED_NUMBERS;
}

// One file may have integers where another has floats, as pandas writes a column with gaps.
static stave_status merge_schema(parquet_reader *reader, const parquet_schema *schema) {
    static const char *const kinds[] = {"strings", "dates or times", "numbers", "numbers",
                                        "lists, maps or structs"};
    const table_reader *base = &reader->base;
    const char *path = reader->file.path, *first = reader->pieces[0].path;
    for (int64_t c = 0; c < max_i64(schema->fields, base->fields); c++) {
        const bool here = c < schema->fields, there = c < base->fields;
        if (!here || !there || strcmp(schema->names[c], base->names[c]) != 0)
            return FAIL(STAVE_ERROR_INPUT,
                        "column %" PRId64 " is %s in %s, but %s in %s; a folder's files must have "
                        "the same columns in the same order. For files of different columns, give "
                        "a pattern, such as 'folder/*.parquet'",
                        c, here ? quote_text(schema->names[c]).text : "absent", path,
                        there ? quote_text(base->names[c]).text : "absent", first);
        if (schema->types[c] == reader->types[c]) continue;
        if (!holds_numbers(schema->types[c]) || !holds_numbers(reader->types[c]))
            return FAIL(STAVE_ERROR_INPUT,
                        "column %s has %s in %s, but %s in %s; write all of a folder's files with "
                        "one schema",
                        quote_text(base->names[c]).text, kinds[schema->types[c]], path,
                        kinds[reader->types[c]], first);
        reader->types[c] = STORED_NUMBERS;
    }
    return STAVE_OK;
}

// A file without rows may lack types, so it counts only until there is one that has rows.
static stave_status add_piece(parquet_reader *reader, parquet_schema *schema) {
    table_reader *base = &reader->base;
    engine_set_path(reader->database, reader->file.path);
    TRY(describe(reader, schema));
    if (reader->rows && !schema->rows) return STAVE_OK;
    if (reader->rows) {
        TRY(merge_schema(reader, schema));
    } else {
        const parquet_schema old = {base->names, reader->types, base->fields, schema->rows};
        base->names = schema->names;
        reader->types = schema->types;
        base->fields = schema->fields;
        *schema = old;
        reader->piece_count = 0;
    }
    reader->piece = &reader->pieces[reader->piece_count];
    reader->pieces[reader->piece_count++] =
        (parquet_piece){reader->file.path, reader->rows, schema->rows, reader->file.opened};
    reader->rows += schema->rows;
    return STAVE_OK;
}

stave_status parquet_add_piece(parquet_reader *reader) {
    if (reader->file.gzip)
        return FAIL(STAVE_ERROR_INPUT, "%s is a Parquet file inside gzip; run gunzip on it first",
                    reader->file.path);
    if (!reader->database) TRY(engine_open(reader->file.path, &reader->database));
    reader->piece = NULL;
    parquet_schema schema = {0};
    const stave_status status = add_piece(reader, &schema);
    host_free_texts(schema.names, schema.fields);
    free(schema.types);
    return status;
}

static void close_parquet(table_reader *base) {
    parquet_reader *reader = (parquet_reader *)base;
    engine_close(reader->database);
    bytes_close(&reader->file);
    dialect_clear(&reader->form);
    file_list_clear(&reader->folder);
    free(reader->pieces);
    free(reader->types);
}

stave_status parquet_start(table_reader **out, const stave_options *options) {
    static const reader_ops ops = {.name = "Parquet",
                                   .first_pass = parquet_first_pass,
                                   .scan = parquet_scan,
                                   .find_words = parquet_find_words,
                                   .close = close_parquet,
                                   .reads_skipped_rows = true};
    TRY(reader_extend(out, sizeof(parquet_reader), &ops));
    parquet_reader *reader = (parquet_reader *)*out;
    reader->base.has_words = true;
    reader->form.decimal = '.';
    return dialect_set_missing(&reader->form, options->missing);
}

static stave_status open_parquet(table_reader **out, byte_file *file, const stave_options *options,
                                 file_use use) {
    TRY(parquet_start(out, options));
    parquet_reader *reader = (parquet_reader *)*out;
    reader->file = *file;
    *file = (byte_file){0};
    TRY(ALLOCATE(reader->pieces, 1));
    return parquet_add_piece(reader);
}

// A text table may start with "PAR1" too, but there no Thrift structure follows.
static bool is_parquet(const unsigned char *start, int64_t size) {
    return size > 4 && memcmp(start, "PAR1", 4) == 0 &&
           (start[4] == 0x15 || memchr(start, '\0', (size_t)size));
}

const file_format parquet_file_format = {is_parquet, open_parquet};
