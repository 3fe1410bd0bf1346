// Tables over a caller's own array or source of batches. The data is not copied unless it must be.
#include "data/read/array/source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/assemble.h"
#include "data/table/batch/gather.h"

enum { COPIED_CELLS = 1 << 20 }; // a chunk that is copied for a sink on the host

static stave_status rewind_source(const stave_source *source) {
    const int code = source->rewind(source->context);
    device_reselect();
    return code ? FAIL(STAVE_ERROR_CALLER, "the source's rewind() returned %d", code) : STAVE_OK;
}

static stave_status next_batch(source_reader *reader, stave_batch *array) {
    const stave_source *source = &reader->source;
    *array = (stave_batch){0};
    const int code = source->next(source->context, array);
    device_reselect();
    if (code) return FAIL(STAVE_ERROR_CALLER, "the source's next() returned %d", code);
    TRY(batch_accept(comm_device(reader->base.ranks), array, &reader->copy));
    if (array->rows && array->columns != source->columns)
        return FAIL(STAVE_ERROR_USAGE,
                    "a batch has %" PRId64 " columns, but its source has %" PRId64, array->columns,
                    source->columns);
    if (array->rows && array->row_starts && reader->words)
        return FAIL(STAVE_ERROR_USAGE, "a table with words must have dense batches");
    return STAVE_OK;
}

// A view of the selected fields in some of an array's rows.
static batch view_rows(const source_reader *reader, pass *cells, const stave_batch *array,
                       int64_t first, int64_t rows) {
    batch view = {.array = *array,
                  .rows = rows,
                  .columns = cells->field_count,
                  .pick_columns = cells->field_count == array->columns ? NULL : cells->fields,
                  .column_places = cells->field_places,
                  .merged = &cells->merged_pick,
                  .missing = reader->missing};
    const int64_t size = batch_cell_bytes(array);
    if (array->row_starts)
        view.array.row_starts += first;
    else if (array->values && rows)
        view.array.values = (const char *)array->values + first * array->row_stride * size;
    if (reader->remainders) view.remainders = reader->remainders + first * array->row_stride;
    view.array.rows = rows;
    return view;
}

// Copies the remainders of a view's rows, from `first` on, for a row-major copy of those rows.
static stave_status copy_remainders(source_reader *reader, const batch *view, int64_t first,
                                    batch *copy) {
    TRY(RESERVE(reader->copied_remainders, reader->remainder_capacity,
                copy->rows * copy->columns + 1));
    for (int64_t r = 0; r < copy->rows; r++)
        for (int64_t c = 0; c < copy->columns; c++)
            reader->copied_remainders[r * copy->columns + c] =
                view->remainders[batch_array_row(view, first + r) * view->array.row_stride +
                                 batch_array_column(view, c) * view->array.column_stride];
    copy->remainders = reader->copied_remainders;
    return STAVE_OK;
}

// Hands a view to the sink, as copies on the host if the sink cannot read it as it is. When the
// ranks divide the rows, the sink must be called once a round, so the view is not split.
static stave_status send_to_sink(source_reader *reader, pass *cells, batch view, int64_t first) {
    view.words = reader->codes;
    view.unseen = &cells->unseen_field;
    const allowed_views allowed = reader->base.pass_mode.views;
    if (view.array.memory == STAVE_DEVICE ? allowed.device_memory
                                          : allowed.words || !view.words.starts)
        return cells->sink(cells->context, &view, first);
    const int64_t most =
        cells->share_rows ? view.rows : divide_up(COPIED_CELLS, max_i64(view.columns, 1));
    int64_t done = 0;
    do {
        const int64_t rows = min_i64(most, view.rows - done);
        TRY(RESERVE(reader->host_copy, reader->host_copy_capacity, rows * view.columns + 1));
        TRY(batch_fetch(comm_device(reader->base.ranks), &view, done, rows, reader->host_copy));
        const stave_batch array = {.values = reader->host_copy,
                                   .rows = rows,
                                   .columns = view.columns,
                                   .row_stride = view.columns,
                                   .column_stride = 1,
                                   .type = STAVE_FLOAT64};
        batch copy = {.array = array, .rows = rows, .columns = view.columns};
        if (view.remainders) TRY(copy_remainders(reader, &view, done, &copy));
        TRY(cells->sink(cells->context, &copy, first + done));
        done += rows;
    } while (done < view.rows);
    return STAVE_OK;
}

static stave_status deliver(source_reader *reader, pass *cells, const stave_batch *array,
                            int64_t first_row) {
    const int64_t first = pass_rows_before(cells, first_row);
    batch view = view_rows(reader, cells, array, 0, array->rows);
    view.rows = pass_rows_before(cells, first_row + array->rows) - first;
    view.pick_rows = cells->rows ? cells->rows + first : NULL;
    view.row_base = first_row;
    return view.rows ? send_to_sink(reader, cells, view, first) : STAVE_OK;
}

static stave_status deliver_shares(source_reader *reader, pass *cells, const stave_batch *array,
                                   int64_t first_row) {
    comm *ranks = reader->base.ranks;
    // The ranks' rounds line up only if their sources cut the rows alike.
    int64_t extremes[2] = {array->rows, -array->rows};
    TRY(comm_max_host(ranks, extremes, 2));
    if (extremes[0] != -extremes[1])
        return FAIL(STAVE_ERROR_USAGE,
                    "the ranks' batches have different numbers of rows; to be split by rows, a "
                    "source must give every rank the same batches");
    const int size = comm_size(ranks), rank = comm_rank(ranks);
    for (int64_t done = 0; done < array->rows;) {
        const int64_t rows = min_i64(array->rows - done, cells->share_rows * size);
        const int64_t first = done + rows * rank / size, end = done + rows * (rank + 1) / size;
        const batch view = view_rows(reader, cells, array, first, end - first);
        TRY(send_to_sink(reader, cells, view, first_row + first));
        done += rows;
    }
    return STAVE_OK;
}

void table_allow_device_views(table *data, bool allowed) {
    data->reader->pass_mode.views.device_memory = allowed;
}

void table_allow_word_views(table *data, bool allowed) {
    data->reader->pass_mode.views.words = allowed;
}

stave_status table_set_missing(table *data, double value) {
    if (data->reader->ops != &source_ops)
        return FAIL(STAVE_ERROR_USAGE,
                    "%s is a file, so give its missing value as the option missing",
                    data->meta.origin);
    const missing_number missing = {!isnan(value), value};
    TRY(batch_check_missing(missing, data->sparse));
    ((source_reader *)data->reader)->missing = missing;
    table_forget_categories(data);
    return STAVE_OK;
}

stave_status source_read_batches(source_reader *reader, pass *cells) {
    TRY(rewind_source(&reader->source));
    for (int64_t row = 0;;) {
        stave_batch array;
        TRY(next_batch(reader, &array));
        if (!array.rows && row == reader->rows) return STAVE_OK;
        if (!array.rows || row + array.rows > reader->rows)
            return FAIL(STAVE_ERROR_INPUT,
                        "the source should have %" PRId64 " rows, but a pass gave %s%" PRId64,
                        reader->rows, array.rows ? "at least " : "", row + array.rows);
        TRY(cells->share_rows ? deliver_shares(reader, cells, &array, row)
                              : deliver(reader, cells, &array, row));
        row += array.rows;
    }
}

static stave_status scan_source(table_reader *base, pass *cells) {
    source_reader *reader = (source_reader *)base;
    stave_status status = source_code_words(reader, cells);
    if (!status) status = source_read_batches(reader, cells);
    source_forget_codes(reader);
    return status;
}

static void close_source(table_reader *base) {
    source_reader *reader = (source_reader *)base;
    source_forget_words(reader);
    sparse_copy_clear(&reader->copy);
    free(reader->host_copy);
    free(reader->copied_remainders);
    if (reader->release) reader->release(reader->source.context);
}

const reader_ops source_ops = {.scan = scan_source,
                               .find_words = source_find_words,
                               .find_codes = source_find_codes,
                               .close = close_source,
                               .gives_numbers = true};

// Also learns from the first batch whether the table is sparse.
static stave_status count_rows(source_reader *reader) {
    reader->rows = reader->source.rows;
    stave_batch array;
    TRY(rewind_source(&reader->source));
    TRY(next_batch(reader, &array));
    reader->base.sparse = array.row_starts != NULL;
    while (!reader->source.rows && array.rows && reader->rows <= MAX_ROWS) {
        reader->rows += array.rows;
        TRY(next_batch(reader, &array));
    }
    if (reader->rows < 0 || reader->rows > MAX_ROWS)
        return FAIL(STAVE_ERROR_INPUT, "the table has %" PRId64 " rows, and the limit is %" PRId64,
                    reader->rows, MAX_ROWS);
    return STAVE_OK;
}

static stave_status describe(source_reader *reader, comm *ranks, stave_layout layout) {
    const stave_source *source = &reader->source;
    table_reader *base = &reader->base;
    *base =
        (table_reader){.ops = &source_ops, .ranks = ranks, .shared = layout == STAVE_WHOLE_TABLE};
    if (layout != STAVE_WHOLE_TABLE && layout != STAVE_OWN_COLUMNS)
        return FAIL(STAVE_ERROR_USAGE, "unknown layout %d", (int)layout);
    if (!source->rewind || !source->next)
        return FAIL(STAVE_ERROR_USAGE, "a source needs both rewind() and next()");
    for (size_t i = 0; i < sizeof source->reserved / sizeof *source->reserved; i++)
        if (source->reserved[i])
            return FAIL(STAVE_ERROR_USAGE, "a source's reserved fields must be zero");
    if (source->columns < 0 || source->columns > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT,
                    "the table has %" PRId64 " columns, and the limit is %" PRId64, source->columns,
                    MAX_COLUMNS);
    base->fields = source->columns;
    if (source->names) TRY(ALLOCATE(base->names, base->fields));
    for (int64_t c = 0; source->names && c < base->fields; c++) {
        if (!source->names[c])
            return FAIL(STAVE_ERROR_USAGE, "the name of column %" PRId64 " is NULL", c);
        TRY(host_copy_text(&base->names[c], source->names[c]));
    }
    TRY(reader_set_features(base, NULL));
    return count_rows(reader);
}

static stave_status assemble(comm *ranks, stave_status status, source_reader *reader,
                             stave_layout layout, table **out) {
    if (!status) status = describe(reader, ranks, layout);
    return table_assemble(ranks, status, (table_reader *)reader, "the table",
                          status ? 0 : reader->rows, out);
}

stave_status table_adopt_source(comm *ranks, stave_status status, const stave_source *source,
                                void (*release)(void *context), stave_layout layout, table **out) {
    source_reader *reader = NULL;
    if (!status) status = ALLOCATE(reader, 1);
    if (!status) *reader = (source_reader){.source = *source, .release = release};
    if (status && release) release(source->context);
    return assemble(ranks, status, reader, layout, out);
}

stave_status table_from_source(comm *ranks, const stave_source *source, stave_layout layout,
                               table **out) {
    return table_adopt_source(ranks, STAVE_OK, source, NULL, layout, out);
}

static int rewind_array(void *context) {
    ((source_reader *)context)->array_given = false;
    return 0;
}

static int next_array(void *context, stave_batch *array) {
    source_reader *reader = context;
    if (!reader->array_given) *array = reader->array;
    reader->array_given = true;
    return 0;
}

stave_status table_from_batch(comm *ranks, const stave_batch *array, const char *const *names,
                              stave_layout layout, table **out) {
    source_reader *reader = NULL;
    stave_status status = ALLOCATE(reader, 1);
    if (!status) {
        reader->base.ops = &source_ops;
        reader->array = *array;
        status = batch_accept(comm_device(ranks), &reader->array, &reader->copy);
        reader->source = (stave_source){.context = reader,
                                        .rewind = rewind_array,
                                        .next = next_array,
                                        .columns = array->columns,
                                        .names = names};
    }
    return assemble(ranks, status, reader, layout, out);
}
