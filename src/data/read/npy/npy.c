// Reads NumPy's .npy files, a bounded window of rows at a time.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/read/format.h"
#include "data/read/npy/header.h"
#include "data/read/number_roles.h"
#include "data/table/text/cells.h"

enum {
    WINDOW_CELLS = 1 << 22,
    RUN_CELLS = 1 << 16,  // a thread's share of a long read
    SKIPPED_CELLS = 1024, // fewer cells in a row are cheaper to read than to skip
};

// Consecutive cells of the file, and where they go in the window.
typedef struct {
    int64_t cell, count, place;
} run;

typedef struct {
    table_reader base;
    byte_file file;
    npy_header array;
    missing_number missing; // for the features: a label is read as it is
    char *window;           // as float32 if the file is, else as float64
    int16_t *remainders;    // of the window, if it has 64-bit integers and the table has categories
    int64_t remainder_capacity;
    run *runs;
    int64_t window_capacity, run_count, run_capacity, filled;
} npy_reader;

static bool keeps_remainders(const npy_reader *reader) {
    return reader->array.kind != 'f' && reader->array.size == 8 && reader->base.categories.kinds;
}

static stave_status add_run(npy_reader *reader, int64_t first, int64_t count) {
    while (count > 0) {
        const int64_t length = min_i64(count, RUN_CELLS);
        TRY(RESERVE(reader->runs, reader->run_capacity, reader->run_count + 1));
        reader->runs[reader->run_count++] = (run){first, length, reader->filled};
        reader->filled += length;
        first += length;
        count -= length;
    }
    return STAVE_OK;
}

typedef struct {
    npy_reader *reader;
    int64_t size; // of a cell in the window
    stave_status status;
    char message[MESSAGE_BYTES]; // a copy, since a message belongs to its thread
} run_loop;

static void read_some_runs(void *context, loop_range range) {
    run_loop *loop = context;
    npy_reader *reader = loop->reader;
    const npy_header *array = &reader->array;
    for (int64_t i = range.begin; i < range.end; i++) {
        const run *part = &reader->runs[i];
        char *out = reader->window + part->place * loop->size;
        const stave_status read = bytes_read_again(
            &reader->file, array->start + part->cell * array->size, part->count * array->size, out);
        if (!read) {
            npy_decode(array, out, part->count,
                       keeps_remainders(reader) ? reader->remainders + part->place : NULL);
            continue;
        }
        parallel_lock();
        loop->status = read;
        (void)snprintf(loop->message, sizeof loop->message, "%s", status_message());
        parallel_unlock();
    }
}

static stave_status read_runs(npy_reader *reader, batch *view) {
    stave_batch *window = &view->array;
    const npy_header *array = &reader->array;
    const int64_t size = npy_is_float32(array) ? sizeof(float) : sizeof(double);
    TRY(RESERVE(reader->window, reader->window_capacity, reader->filled * size + 1));
    const bool wide = keeps_remainders(reader);
    if (wide) TRY(RESERVE(reader->remainders, reader->remainder_capacity, reader->filled + 1));
    view->remainders = wide ? reader->remainders : NULL;
    window->values = reader->window;
    window->type = npy_is_float32(array) ? STAVE_FLOAT32 : STAVE_FLOAT64;
    const int threads = reader->filled > RUN_CELLS ? comm_device(reader->base.ranks)->threads : 1;
    run_loop loop = {.reader = reader, .size = size};
    parallel_for(threads, reader->run_count, 1, read_some_runs, &loop);
    return loop.status ? FAIL(loop.status, "%s", loop.message) : bytes_check(&reader->file);
}

// The fields that are read from each row of a file in C order.
static run row_span(const npy_reader *reader, const pass *cells) {
    if (!cells->field_count) return (run){0};
    const int64_t count = cells->fields[cells->field_count - 1] + 1 - cells->fields[0];
    if (reader->base.fields - count < SKIPPED_CELLS) return (run){0, reader->base.fields, 0};
    return (run){cells->fields[0], count, 0};
}

static int64_t window_rows(const npy_reader *reader, const pass *cells) {
    const int64_t width =
        reader->array.fortran ? cells->field_count : row_span(reader, cells).count;
    return max_i64(1, WINDOW_CELLS / max_i64(width, 4));
}

// Reads the selected cells of the table's rows from `row` to `end`.
static stave_status load(npy_reader *reader, pass *cells, int64_t row, int64_t end, batch *view) {
    const int64_t first = pass_rows_before(cells, row), fields = reader->base.fields;
    *view = (batch){.rows = pass_rows_before(cells, end) - first,
                    .columns = cells->field_count,
                    .merged = &cells->merged_pick,
                    .missing = reader->missing};
    reader->run_count = reader->filled = 0;
    if (reader->array.fortran) {
        for (int64_t i = 0; view->rows && i < cells->field_count; i++)
            TRY(add_run(reader, cells->fields[i] * reader->array.rows + row, end - row));
        view->array = (stave_batch){.rows = end - row,
                                    .columns = view->columns,
                                    .row_stride = 1,
                                    .column_stride = end - row};
        view->pick_rows = cells->rows ? cells->rows + first : NULL;
        view->row_base = row;
        return read_runs(reader, view);
    }
    const run span = row_span(reader, cells);
    const bool one_run = !cells->rows && span.count == fields;
    if (one_run) TRY(add_run(reader, row * fields, view->rows * fields));
    for (int64_t i = first; !one_run && i < first + view->rows; i++)
        TRY(add_run(reader, (cells->rows ? cells->rows[i] : i) * fields + span.cell, span.count));
    view->array = (stave_batch){
        .rows = view->rows, .columns = span.count, .row_stride = span.count, .column_stride = 1};
    view->pick_columns = cells->fields;
    view->column_base = span.cell;
    return read_runs(reader, view);
}

static stave_status scan_npy(table_reader *base, pass *cells) {
    npy_reader *reader = (npy_reader *)base;
    const int size = cells->share_rows ? comm_size(base->ranks) : 1;
    const int rank = cells->share_rows ? comm_rank(base->ranks) : 0;
    const int64_t most =
        min_i64(window_rows(reader, cells), cells->share_rows ? cells->share_rows : MAX_ROWS);
    for (int64_t done = 0; done < reader->array.rows;) {
        const int64_t rows = min_i64(reader->array.rows - done, most * size);
        const int64_t first = done + rows * rank / size;
        batch view;
        TRY(load(reader, cells, first, done + rows * (rank + 1) / size, &view));
        if (view.rows || cells->share_rows)
            TRY(cells->sink(cells->context, &view, pass_rows_before(cells, first)));
        done += rows;
    }
    return STAVE_OK;
}

static stave_status npy_first_pass(table_reader *base, const int64_t roles[ROLES],
                                   row_metadata *metadata) {
    const npy_header *array = &((npy_reader *)base)->array;
    return first_pass_of_numbers(base, array->rows, array->kind != 'f', roles, metadata);
}

static void close_npy(table_reader *base) {
    npy_reader *reader = (npy_reader *)base;
    bytes_close(&reader->file);
    free(reader->window);
    free(reader->remainders);
    free(reader->runs);
}

static const reader_ops npy_ops = {.name = ".npy",
                                   .first_pass = npy_first_pass,
                                   .scan = scan_npy,
                                   .find_words = reader_find_number_words,
                                   .transposes = true,
                                   .close = close_npy,
                                   .gives_numbers = true};

// An array in C order is its own transpose in Fortran order.
static stave_status transpose(npy_reader *reader) {
    npy_header *array = &reader->array;
    const int64_t features = array->rows;
    if (features > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT, "%s has %lld features, and the limit is %lld",
                    reader->base.path, (long long)features, (long long)MAX_COLUMNS);
    array->rows = array->columns;
    array->columns = features;
    array->fortran = !array->fortran;
    return STAVE_OK;
}

// Any words in --missing are for the table's other files.
static stave_status read_missing(npy_reader *reader, const char *list) {
    dialect form = {0};
    stave_status status = dialect_set_missing(&form, list);
    if (!status && form.missing_number_count > 1)
        status = FAIL(STAVE_ERROR_USAGE, "--missing can have only one number for the .npy file %s",
                      reader->base.path);
    reader->base.codes_missing = form.missing_number_count;
    if (!status && form.missing_number_count)
        reader->missing = (missing_number){true, form.missing_numbers[0]};
    dialect_clear(&form);
    return status;
}

static stave_status open_npy(table_reader **out, byte_file *file, const stave_options *options,
                             file_use use) {
    TRY(reader_extend(out, sizeof(npy_reader), &npy_ops));
    npy_reader *reader = (npy_reader *)*out;
    reader->file = *file;
    *file = (byte_file){0};
    TRY(npy_read_header(&reader->file, use.one_column, &reader->array));
    if (options->transposed) TRY(transpose(reader));
    reader->base.fields = reader->array.columns;
    return options->missing && !use.one_column ? read_missing(reader, options->missing) : STAVE_OK;
}

static bool is_npy(const unsigned char *start, int64_t size) {
    return size >= NPY_MAGIC_BYTES && memcmp(start, NPY_MAGIC, NPY_MAGIC_BYTES) == 0;
}

const file_format npy_file_format = {is_npy, open_npy};
