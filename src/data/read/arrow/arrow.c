// A table over an Arrow stream. A stream is read once, so its record batches are held, and each
// pass converts them a chunk at a time.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/read/array/source.h"
#include "data/read/arrow/arrow_abi.h"
#include "data/table/category/datetime.h"
#include "data/table/word_set.h"

enum { CHUNK_CELLS = 1 << 20 };

typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray *records;
    int64_t record_count, record_capacity, rows;
    const char **names;
    word_set *words; // by column: its strings, or the bytes of its ticks if it has dates or times
    int threads;
    int64_t record, row, chunk_rows; // where the next chunk starts, and the most that it holds
    double *chunk;                   // column-major
    int16_t *remainders;             // of the chunk, if any column has 64-bit integers
} arrow_source;

// ---- Cells ----

static const char *format_of(const struct ArrowSchema *column) {
    return column->dictionary ? column->dictionary->format : column->format;
}

static bool is_text(const char *format) {
    return !strcmp(format, "u") || !strcmp(format, "U") || !strcmp(format, "vu");
}

static bool is_number(const char *format) {
    return format[0] && !format[1] && strchr("nbcCsSiIlLfg", format[0]);
}

static bool is_wide(const char *format) {
    return !strcmp(format, "l") || !strcmp(format, "L");
}

// Of a date, a time or a timestamp. Any other format gives 0.
static int64_t ticks_a_day(const char *format) {
    static const char units[] = "smun";
    if (!strcmp(format, "tdD")) return 1;
    if (format[0] != 't' || !format[1] || !strchr("dts", format[1]) || !format[2] ||
        !strchr(units, format[2]))
        return 0;
    int64_t ticks = 86400;
    for (const char *unit = units; *unit != format[2]; unit++) ticks *= 1000;
    return ticks;
}

static bool has_words(const char *format) {
    return is_text(format) || ticks_a_day(format);
}

static bool bit_at(const void *bits, int64_t at) {
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

// A place in an array's buffers.
typedef struct {
    const char *format;
    const struct ArrowArray *array;
    int64_t at;
} arrow_cell;

static bool is_null(arrow_cell cell) {
    const struct ArrowArray *array = cell.array;
    return *cell.format == 'n' ||
           (array->null_count && array->buffers[0] && !bit_at(array->buffers[0], cell.at));
}

static double number_at(arrow_cell cell) {
    const void *values = cell.array->buffers[1];
    switch (*cell.format) {
    case 'b':
        return bit_at(values, cell.at);
    case 'c':
        return ((const int8_t *)values)[cell.at];
    case 'C':
        return ((const uint8_t *)values)[cell.at];
    case 's':
        return ((const int16_t *)values)[cell.at];
    case 'S':
        return ((const uint16_t *)values)[cell.at];
    case 'i':
        return ((const int32_t *)values)[cell.at];
    case 'I':
        return ((const uint32_t *)values)[cell.at];
    case 'l':
        return (double)((const int64_t *)values)[cell.at];
    case 'L':
        return (double)((const uint64_t *)values)[cell.at];
    case 'f':
        return ((const float *)values)[cell.at];
    default:
        return ((const double *)values)[cell.at];
    }
}

static const char *text_at(arrow_cell cell, int64_t *length) {
    enum { INLINE_BYTES = 12 };
    const void **buffers = cell.array->buffers;
    if (*cell.format == 'v') { // a length, then the text, or a prefix, a buffer and an offset
        const int32_t *view = (const int32_t *)buffers[1] + 4 * cell.at;
        *length = view[0];
        return view[0] <= INLINE_BYTES ? (const char *)(view + 1)
                                       : (const char *)buffers[2 + view[2]] + view[3];
    }
    arrow_cell offset = {*cell.format == 'u' ? "i" : "l", cell.array, cell.at};
    const int64_t start = (int64_t)number_at(offset);
    offset.at++;
    *length = (int64_t)number_at(offset) - start;
    return *length ? (const char *)buffers[2] + start : "";
}

// What tells a cell of a column that has words from the others: its text, or the bytes of its
// ticks.
static const char *key_at(arrow_cell cell, int64_t *length) {
    if (*cell.format != 't') return text_at(cell, length);
    const char *type = cell.format + 1;
    *length = !strcmp(type, "dD") || !strcmp(type, "ts") || !strcmp(type, "tm") ? 4 : 8;
    return (const char *)cell.array->buffers[1] + cell.at * *length;
}

static datetime datetime_of(const char *format, const word_set *keys, int64_t number) {
    int64_t length, ticks = 0;
    int32_t narrow = 0;
    const char *key = word_set_at(keys, number, &length);
    memcpy(length == sizeof narrow ? (void *)&narrow : &ticks, key, (size_t)length);
    datetime when =
        datetime_from_ticks(length == sizeof narrow ? narrow : ticks, ticks_a_day(format));
    when.has_date = format[1] != 't';
    when.zoned = format[1] == 's' && strlen(format) > strlen("tss:");
    return when;
}

// Finds a cell's value, through any dictionary. Returns false if it is null.
static bool find_cell(const arrow_source *arrow, const struct ArrowArray *record, int64_t row,
                      int64_t column, arrow_cell *cell) {
    const struct ArrowSchema *schema = arrow->schema.children[column];
    const struct ArrowArray *array = record->children[column];
    if (is_null((arrow_cell){arrow->schema.format, record, record->offset + row})) return false;
    *cell = (arrow_cell){schema->format, array, record->offset + array->offset + row};
    if (is_null(*cell)) return false;
    if (!schema->dictionary) return true;
    const double index = number_at(*cell);
    if (index < 0 || index >= (double)array->dictionary->length) return false;
    *cell = (arrow_cell){format_of(schema), array->dictionary,
                         array->dictionary->offset + (int64_t)index};
    return !is_null(*cell);
}

// ---- Passes ----

static int rewind_records(void *context) {
    arrow_source *arrow = context;
    arrow->record = arrow->row = 0;
    return 0;
}

static void convert(const arrow_source *arrow, int64_t column, int64_t rows, double *out) {
    const char *format = format_of(arrow->schema.children[column]);
    const bool text = has_words(format), wide = is_wide(format);
    int16_t *remainders = arrow->remainders ? arrow->remainders + column * rows : NULL;
    if (remainders) memset(remainders, 0, (size_t)rows * sizeof *remainders);
    for (int64_t r = 0, length; r < rows; r++) {
        arrow_cell cell;
        if (!find_cell(arrow, &arrow->records[arrow->record], arrow->row + r, column, &cell)) {
            out[r] = NAN;
        } else if (text) {
            const char *word = key_at(cell, &length);
            out[r] = word_set_find(&arrow->words[column], word, length);
        } else {
            out[r] = number_at(cell);
            if (wide && remainders)
                remainders[r] = integer_remainder(
                    ((const uint64_t *)cell.array->buffers[1])[cell.at], *format == 'l');
        }
    }
}

typedef struct {
    arrow_source *arrow;
    int64_t rows;
} convert_loop;

static void convert_columns(void *context, loop_range range) {
    const convert_loop loop = *(convert_loop *)context;
    for (int64_t c = range.begin; c < range.end; c++)
        convert(loop.arrow, c, loop.rows, loop.arrow->chunk + c * loop.rows);
}

static int next_chunk(void *context, stave_batch *chunk) {
    arrow_source *arrow = context;
    for (; arrow->record < arrow->record_count; arrow->record++, arrow->row = 0) {
        const int64_t columns = arrow->schema.n_children;
        const int64_t rows =
            min_i64(arrow->chunk_rows, arrow->records[arrow->record].length - arrow->row);
        if (!rows) continue;
        parallel_for(arrow->threads, columns, grain_for(rows), convert_columns,
                     &(convert_loop){arrow, rows});
        *chunk = (stave_batch){.values = arrow->chunk,
                               .rows = rows,
                               .columns = columns,
                               .row_stride = 1,
                               .column_stride = rows,
                               .type = STAVE_FLOAT64};
        arrow->row += rows;
        break;
    }
    return 0;
}

// ---- Opening ----

static void release_records(void *context) {
    arrow_source *arrow = context;
    if (!arrow) return;
    for (int64_t i = 0; i < arrow->record_count; i++) arrow->records[i].release(&arrow->records[i]);
    for (int64_t c = 0; arrow->words && c < arrow->schema.n_children; c++)
        word_set_clear(&arrow->words[c]);
    if (arrow->schema.release) arrow->schema.release(&arrow->schema);
    free(arrow->records);
    free(arrow->names);
    free(arrow->words);
    free(arrow->chunk);
    free(arrow->remainders);
    free(arrow);
}

static stave_status stream_status(struct ArrowArrayStream *stream, int code) {
    if (!code) return STAVE_OK;
    const char *cause = stream->get_last_error(stream);
    return FAIL(STAVE_ERROR_CALLER, "the Arrow stream failed: %s", cause ? cause : strerror(code));
}

static stave_status read_schema(arrow_source *arrow, struct ArrowArrayStream *stream) {
    if (!stream->release) return FAIL(STAVE_ERROR_USAGE, "the Arrow stream has been released");
    TRY(stream_status(stream, stream->get_schema(stream, &arrow->schema)));
    if (strcmp(arrow->schema.format, "+s") != 0)
        return FAIL(STAVE_ERROR_INPUT, "the Arrow stream is not one of record batches; pass a "
                                       "stream of a whole table, and not of one column");
    const int64_t columns = arrow->schema.n_children;
    TRY(ALLOCATE(arrow->names, columns));
    TRY(ALLOCATE(arrow->words, columns));
    bool wide = false;
    for (int64_t c = 0; c < columns; c++) {
        const struct ArrowSchema *column = arrow->schema.children[c];
        arrow->names[c] = column->name ? column->name : "";
        wide = wide || is_wide(format_of(column));
        if (!has_words(format_of(column)) && !is_number(format_of(column)))
            return FAIL(STAVE_ERROR_INPUT,
                        "column %s has the Arrow format %s; cast it to integers, floats or strings",
                        quote_text(arrow->names[c]).text, quote_text(format_of(column)).text);
    }
    arrow->chunk_rows = divide_up(CHUNK_CELLS, max_i64(columns, 1));
    if (wide) TRY(ALLOCATE(arrow->remainders, arrow->chunk_rows * columns));
    return ALLOCATE(arrow->chunk, arrow->chunk_rows * columns);
}

static stave_status collect_words(arrow_source *arrow, const struct ArrowArray *record) {
    if (record->n_children != arrow->schema.n_children)
        return FAIL(STAVE_ERROR_INPUT, "an Arrow record batch does not have its schema's columns");
    for (int64_t c = 0; c < record->n_children; c++) {
        const char *format = format_of(arrow->schema.children[c]);
        if (!has_words(format)) continue;
        const bool text = is_text(format);
        for (int64_t row = 0, length; row < record->length; row++) {
            arrow_cell cell;
            if (!find_cell(arrow, record, row, c, &cell)) continue;
            const char *word = key_at(cell, &length);
            if (text && memchr(word, 0, (size_t)length))
                return FAIL(
                    STAVE_ERROR_INPUT,
                    "column %s has a word with a NUL in it; remove the zero bytes from its strings",
                    quote_text(arrow->names[c]).text);
            TRY(word_set_add(&arrow->words[c], word, length, NULL));
        }
    }
    return STAVE_OK;
}

static stave_status read_stream(arrow_source *arrow, struct ArrowArrayStream *stream) {
    TRY(read_schema(arrow, stream));
    for (;;) {
        TRY(RESERVE(arrow->records, arrow->record_capacity, arrow->record_count + 1));
        struct ArrowArray *record = &arrow->records[arrow->record_count];
        TRY(stream_status(stream, stream->get_next(stream, record)));
        if (!record->release) return STAVE_OK;
        arrow->record_count++;
        arrow->rows += record->length;
        TRY(collect_words(arrow, record));
    }
}

// What the table is told of the categorical columns.
typedef struct {
    stave_words *lists;
    char **spelt;      // by column: the words of its dates or times, DATETIME_BYTES apart
    int64_t *numbered; // the dictionaries of numbers
    int64_t list_count, numbered_count;
} declaration;

static stave_status spell_datetimes(const char *format, const word_set *keys, const char **words,
                                    char **spelt) {
    TRY(ALLOCATE(*spelt, keys->count * DATETIME_BYTES));
    int precision = DATE_ALONE;
    for (int64_t k = 0; k < keys->count; k++)
        precision = (int)max_i64(precision, datetime_precision(datetime_of(format, keys, k)));
    for (int64_t k = 0; k < keys->count; k++) {
        words[k] = *spelt + k * DATETIME_BYTES;
        datetime_format(datetime_of(format, keys, k), precision, *spelt + k * DATETIME_BYTES);
    }
    return STAVE_OK;
}

static stave_status list_categories(const arrow_source *arrow, int64_t first, declaration *all) {
    TRY(ALLOCATE(all->lists, arrow->schema.n_children));
    TRY(ALLOCATE(all->spelt, arrow->schema.n_children));
    TRY(ALLOCATE(all->numbered, arrow->schema.n_children));
    for (int64_t c = 0; c < arrow->schema.n_children; c++) {
        const struct ArrowSchema *column = arrow->schema.children[c];
        if (!has_words(format_of(column))) {
            if (column->dictionary) all->numbered[all->numbered_count++] = first + c;
            continue;
        }
        const word_set *set = &arrow->words[c];
        const char **words;
        TRY(ALLOCATE(words, set->count));
        for (int64_t k = 0; k < set->count; k++) words[k] = word_set_at(set, k, NULL);
        all->lists[all->list_count++] = (stave_words){c, words, set->count};
        if (!is_text(format_of(column)))
            TRY(spell_datetimes(format_of(column), set, words, &all->spelt[c]));
    }
    return STAVE_OK;
}

// Collective.
static stave_status declare_categories(const arrow_source *arrow, table *data) {
    declaration all = {0};
    stave_status status = comm_agree(data->ranks, list_categories(arrow, data->first_held, &all));
    if (!status) status = table_set_words(data, all.lists, all.list_count);
    if (!status) status = table_set_categorical(data, all.numbered, all.numbered_count);
    for (int64_t i = 0; i < all.list_count; i++) free((void *)all.lists[i].words);
    host_free_texts(all.spelt, arrow->schema.n_children);
    free(all.lists);
    free(all.numbered);
    return status;
}

stave_status table_from_arrow(comm *ranks, struct ArrowArrayStream *stream, stave_layout layout,
                              table **out) {
    arrow_source *arrow = NULL;
    stave_status status = ALLOCATE(arrow, 1);
    if (!status) status = read_stream(arrow, stream);
    if (stream->release) stream->release(stream);
    stave_source source = {.context = arrow, .rewind = rewind_records, .next = next_chunk};
    if (!status) {
        arrow->threads = comm_device(ranks)->threads;
        source.columns = arrow->schema.n_children;
        source.rows = arrow->rows;
        source.names = arrow->names;
    }
    TRY(table_adopt_source(ranks, status, &source, release_records, layout, out));
    ((source_reader *)(*out)->reader)->remainders = arrow->remainders;
    table_match_by_value(*out);
    status = declare_categories(arrow, *out);
    if (!status) return STAVE_OK;
    table_free(*out);
    *out = NULL;
    return status;
}
