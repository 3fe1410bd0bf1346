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
} description;

static bool starts_with(cell text, const char *start) {
    const size_t length = strlen(start);
    return (size_t)(text.end - text.begin) >= length && memcmp(text.begin, start, length) == 0;
}

static stored_type type_named(cell name) {
    static const char *const integers[] = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"};
    static const char *const numbers[] = {"FLOAT", "DOUBLE", "DECIMAL", "BOOLEAN"};
    if (name.end[-1] == ']' || starts_with(name, "STRUCT") || starts_with(name, "MAP"))
        return STORED_NESTED;
    if (starts_with(name, "DATE") || starts_with(name, "TIME")) return STORED_MOMENTS;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (starts_with(name, numbers[i])) return STORED_NUMBERS;
    name.begin += starts_with(name, "U");
    for (size_t i = 0; i < sizeof integers / sizeof *integers; i++)
        if (starts_with(name, integers[i])) return STORED_INTEGERS;
    return STORED_TEXT;
}

static stave_status take_types(void *context, const engine_column *columns, int64_t rows) {
    description *job = context;
    for (int64_t r = 0; r < rows; r++)
        TRY(pool_append(&job->types, &(uint8_t){type_named(engine_text(columns[0], r))}, 1));
    return STAVE_OK;
}

// The schema is a tree in preorder. Unlike a query, it does not rename columns that differ in case.
static stave_status take_names(void *context, const engine_column *columns, int64_t rows) {
    description *job = context;
    table_reader *base = &job->reader->base;
    for (int64_t r = 0; r < rows; r++) {
        const int64_t children = (int64_t)engine_number(columns[1], r);
        if (job->nested) {
            job->nested += children - 1;
        } else if (job->seen++ && job->seen - 2 < base->fields) { // the first node is the root
            const cell name = trim_cell(engine_text(columns[0], r));
            text_pool copy = {0};
            const stave_status status = pool_add_text(&copy, name.begin, name.end - name.begin);
            base->names[job->seen - 2] = copy.bytes;
            TRY(status);
            job->nested = children;
        }
    }
    return STAVE_OK;
}

static stave_status take_rows(void *context, const engine_column *columns, int64_t rows) {
    parquet_reader *reader = ((description *)context)->reader;
    const double count = engine_number(columns[0], 0);
    if (!(count >= 0 && count <= (double)MAX_ROWS))
        return FAIL(STAVE_ERROR_INPUT, "%s has more rows than the limit of %" PRId64,
                    reader->base.path, MAX_ROWS);
    reader->rows = (int64_t)count;
    return STAVE_OK;
}

static stave_status ask(description *job, const char *before, const char *after, engine_sink sink) {
    char sql[2 * PHRASE_BYTES];
    (void)snprintf(sql, sizeof sql, "%s" THE_FILE "%s", before, job->reader->file.descriptor,
                   after);
    return engine_query(job->reader->database, sql, sink, job);
}

static stave_status describe(parquet_reader *reader) {
    table_reader *base = &reader->base;
    description job = {.reader = reader};
    const stave_status status =
        ask(&job, "SELECT column_type FROM (DESCRIBE SELECT * FROM read_parquet", ")", take_types);
    reader->types = (uint8_t *)job.types.bytes;
    TRY(status);
    TRY(ALLOCATE(base->names, job.types.size));
    base->fields = job.types.size;
    TRY(ask(&job, "SELECT name, coalesce(num_children, 0)::DOUBLE FROM parquet_schema", "",
            take_names));
    if (job.seen != base->fields + 1)
        return FAIL(STAVE_ERROR_INPUT, "%s has a damaged Parquet schema", base->path);
    // pandas puts a row index that has no name after the columns.
    while (base->fields > 1 &&
           strncmp(base->names[base->fields - 1], PANDAS_INDEX, strlen(PANDAS_INDEX)) == 0)
        free(base->names[--base->fields]);
    return ask(&job, "SELECT count(*)::DOUBLE FROM read_parquet", "", take_rows);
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
                                   .survey = parquet_survey,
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

// A table of text may start with these letters too, but no Thrift structure follows them there.
static bool is_parquet(const unsigned char *start, int64_t size) {
    return size > 4 && memcmp(start, "PAR1", 4) == 0 &&
           (start[4] == 0x15 || memchr(start, '\0', (size_t)size));
}

const file_format parquet_file_format = {is_parquet, open_parquet};

// ---- Reading fields ----

typedef struct {
    parquet_reader *reader;
    parquet_strip *strips;
    int64_t count, done;
    strip_sink sink;
    void *context;
    text_pool sql;
} reading;

static stave_status wrong_row_count(const parquet_reader *reader) {
    TRY(bytes_check(&reader->file));
    return FAIL(STAVE_ERROR_INPUT, "%s is damaged: it lacks the %" PRId64 " rows that it declares",
                reader->base.path, reader->rows);
}

static stave_status take_chunk(void *context, const engine_column *columns, int64_t rows) {
    reading *job = context;
    if (job->done + rows > job->reader->rows) return wrong_row_count(job->reader);
    for (int64_t i = 0; i < job->count; i++) {
        job->strips[i].cells = columns[i];
        job->strips[i].first_row = job->done;
    }
    job->done += rows;
    return job->sink(job->context, job->strips, job->done - rows, rows);
}

static stave_status read_strips(reading *job, const int32_t *fields, const bool *as_text) {
    parquet_reader *reader = job->reader;
    TRY(ALLOCATE(job->strips, job->count));
    char phrase[PHRASE_BYTES];
    for (int64_t i = 0; i < job->count; i++) {
        const int32_t field = fields[i];
        if (reader->types[field] == STORED_NESTED)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: column %d %s holds lists, maps or structs; make a column of each "
                        "item, or leave it out with --ignore",
                        reader->base.path, field, quote_text(reader->base.names[field]).text);
        const bool text = stored_as_words(reader->types[field]) || (as_text && as_text[i]);
        job->strips[i] = (parquet_strip){.reader = reader, .field = field, .as_text = text};
        TRY(pool_append(&job->sql, phrase,
                        snprintf(phrase, sizeof phrase, "%s #%d::%s", i ? "," : "SELECT", field + 1,
                                 text ? "VARCHAR" : "DOUBLE")));
    }
    TRY(pool_add_text(
        &job->sql, phrase,
        snprintf(phrase, sizeof phrase, " FROM read_parquet" THE_FILE, reader->file.descriptor)));
    TRY(engine_query(reader->database, job->sql.bytes, take_chunk, job));
    return job->done == reader->rows ? bytes_check(&reader->file) : wrong_row_count(reader);
}

stave_status parquet_read(parquet_reader *reader, const int32_t *fields, const bool *as_text,
                          int64_t count, strip_sink sink, void *context) {
    if (!count) return sink(context, NULL, 0, reader->rows);
    reading job = {.reader = reader, .count = count, .sink = sink, .context = context};
    const stave_status status = read_strips(&job, fields, as_text);
    free(job.strips);
    free(job.sql.bytes);
    return status;
}

cell_kind strip_value(const parquet_strip *strip, int64_t row, double *value) {
    const dialect *form = &strip->reader->form;
    if (strip->as_text)
        return cell_value(form, engine_text(strip->cells, row - strip->first_row), value);
    *value = engine_number(strip->cells, row - strip->first_row);
    for (int64_t i = 0; i < form->missing_number_count; i++)
        if (*value == form->missing_numbers[i]) *value = NAN;
    return isnan(*value) ? CELL_MISSING : CELL_NUMBER;
}

stave_status strip_word(const parquet_strip *strip, int64_t row, cell *word) {
    *word = trim_cell(engine_text(strip->cells, row - strip->first_row));
    return memchr(word->begin, '\0', (size_t)(word->end - word->begin))
               ? strip_refuse(strip, row, "has a zero byte")
               : STAVE_OK;
}

stave_status strip_refuse(const parquet_strip *strip, int64_t row, const char *complaint) {
    const table_reader *base = &strip->reader->base;
    const int64_t at = row - strip->first_row;
    quotation shown = {"null"};
    if (!engine_is_null(strip->cells, at) && strip->as_text) {
        const cell text = engine_text(strip->cells, at);
        shown = quote_span(text.begin, text.end);
    } else if (!engine_is_null(strip->cells, at)) {
        number_format(engine_number(strip->cells, at), shown.text);
    }
    return FAIL(STAVE_ERROR_INPUT, "%s row %" PRId64 ", column %" PRId64 " %s: %s %s", base->path,
                row, strip->field, quote_text(base->names[strip->field]).text, shown.text,
                complaint);
}
