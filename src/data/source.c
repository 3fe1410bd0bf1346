// Tables over a caller's own array or reader. Their batches are views, never copies.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/reader.h"

typedef struct {
    table_reader base;
    stave_source source;
    int64_t rows;
    stave_batch array; // of a table of one batch, which is then its own source
    bool array_given;
} source_reader;

static stave_status check_sparse(const stave_batch *array) {
    const int64_t *starts = array->row_starts;
    if (array->memory != STAVE_HOST)
        return FAIL(STAVE_ERROR_USAGE, "a sparse batch must be in host memory");
    if (array->row_stride || array->column_stride)
        return FAIL(STAVE_ERROR_USAGE, "a batch has both row starts and strides");
    for (int64_t r = 0; r < array->rows; r++)
        if (starts[r] < 0 || starts[r + 1] < starts[r])
            return FAIL(STAVE_ERROR_INPUT,
                        "row %" PRId64 " of a sparse batch starts at %" PRId64
                        " and ends at %" PRId64,
                        r, starts[r], starts[r + 1]);
    if (starts[array->rows] > starts[0] && (!array->values || !array->column_indices))
        return FAIL(STAVE_ERROR_USAGE, "a sparse batch lacks its values or its column indices");
    for (int64_t r = 0; r < array->rows; r++)
        for (int64_t i = starts[r], last = -1; i < starts[r + 1]; i++) {
            const int64_t column = array->column_indices[i];
            if (column <= last || column >= array->columns)
                return FAIL(STAVE_ERROR_INPUT,
                            "row %" PRId64 " of a sparse batch has the column index %" PRId64
                            ", but indices must rise within a row and lie from 0 to %" PRId64,
                            r, column, array->columns - 1);
            last = column;
        }
    return STAVE_OK;
}

stave_status batch_check(const stave_batch *array) {
    if (array->rows < 0 || array->rows > MAX_ROWS)
        return FAIL(STAVE_ERROR_INPUT, "a batch has %" PRId64 " rows, and the limit is %" PRId64,
                    array->rows, MAX_ROWS);
    if (!array->rows) return STAVE_OK;
    const int64_t columns = array->columns;
    if (array->type != STAVE_FLOAT32 && array->type != STAVE_FLOAT64)
        return FAIL(STAVE_ERROR_USAGE, "a batch has the unknown type %d", (int)array->type);
    for (size_t i = 0; i < sizeof array->reserved / sizeof *array->reserved; i++)
        if (array->reserved[i])
            return FAIL(STAVE_ERROR_USAGE, "a batch's reserved fields must be zero");
    if (array->row_starts) return check_sparse(array);
    if (array->column_indices)
        return FAIL(STAVE_ERROR_USAGE, "a batch has column indices, but no row starts");
    if (columns && !array->values) return FAIL(STAVE_ERROR_USAGE, "a batch has no values");
    if (columns && (array->rows > 1 || columns > 1) && !array->row_stride && !array->column_stride)
        return FAIL(STAVE_ERROR_USAGE, "a batch's strides are not set");
    return STAVE_OK;
}

static stave_status check_batch(const stave_batch *array, int64_t columns) {
    TRY(batch_check(array));
    if (!array->rows) return STAVE_OK;
    if (array->columns != columns)
        return FAIL(STAVE_ERROR_USAGE,
                    "a batch has %" PRId64 " columns, but its source has %" PRId64, array->columns,
                    columns);
    if (array->memory != STAVE_HOST)
        return FAIL(STAVE_ERROR_USAGE, "a table's batches must be in host memory");
    return STAVE_OK;
}

static stave_status rewind_source(const stave_source *source) {
    const int code = source->rewind(source->context);
    return code ? FAIL(STAVE_ERROR_CALLER, "the source's rewind() returned %d", code) : STAVE_OK;
}

static stave_status next_batch(const stave_source *source, stave_batch *array) {
    *array = (stave_batch){0};
    const int code = source->next(source->context, array);
    if (code) return FAIL(STAVE_ERROR_CALLER, "the source's next() returned %d", code);
    return check_batch(array, source->columns);
}

// A view of the selected fields in some of an array's rows.
static batch view_rows(pass *cells, const stave_batch *array, int64_t first, int64_t rows) {
    batch view = {.array = *array,
                  .rows = rows,
                  .columns = cells->field_count,
                  .pick_columns = cells->field_count == array->columns ? NULL : cells->fields,
                  .column_places = cells->field_places,
                  .merged = &cells->merged_pick};
    const int64_t size = batch_cell_bytes(array);
    if (array->row_starts)
        view.array.row_starts += first;
    else if (array->values && rows)
        view.array.values = (const char *)array->values + first * array->row_stride * size;
    view.array.rows = rows;
    return view;
}

static stave_status deliver(pass *cells, const stave_batch *array, int64_t first_row) {
    const int64_t first = pass_rows_before(cells, first_row);
    batch view = view_rows(cells, array, 0, array->rows);
    view.rows = pass_rows_before(cells, first_row + array->rows) - first;
    view.pick_rows = cells->rows ? cells->rows + first : NULL;
    view.row_base = first_row;
    return view.rows ? cells->sink(cells->context, &view, first) : STAVE_OK;
}

static stave_status deliver_shares(comm *ranks, pass *cells, const stave_batch *array,
                                   int64_t first_row) {
    // The ranks' rounds line up only if their sources cut the rows alike.
    int64_t extremes[2] = {array->rows, -array->rows};
    TRY(comm_max_host(ranks, extremes, 2));
    if (extremes[0] != -extremes[1])
        return FAIL(STAVE_ERROR_USAGE,
                    "to be split by rows, a source must give every rank the same batches");
    const int size = comm_size(ranks), rank = comm_rank(ranks);
    for (int64_t done = 0; done < array->rows;) {
        const int64_t rows = min_i64(array->rows - done, cells->share_rows * size);
        const int64_t first = done + rows * rank / size, end = done + rows * (rank + 1) / size;
        const batch view = view_rows(cells, array, first, end - first);
        TRY(cells->sink(cells->context, &view, first_row + first));
        done += rows;
    }
    return STAVE_OK;
}

static stave_status scan_source(table_reader *base, pass *cells) {
    source_reader *reader = (source_reader *)base;
    TRY(rewind_source(&reader->source));
    for (int64_t row = 0;;) {
        stave_batch array;
        TRY(next_batch(&reader->source, &array));
        if (!array.rows && row == reader->rows) return STAVE_OK;
        if (!array.rows || row + array.rows > reader->rows)
            return FAIL(STAVE_ERROR_INPUT,
                        "the source should have %" PRId64 " rows, but a pass gave %s%" PRId64,
                        reader->rows, array.rows ? "at least " : "", row + array.rows);
        TRY(cells->share_rows ? deliver_shares(base->ranks, cells, &array, row)
                              : deliver(cells, &array, row));
        row += array.rows;
    }
}

static const reader_ops source_ops = {.scan = scan_source};

// Also learns from the first batch whether the table is sparse.
static stave_status count_rows(source_reader *reader) {
    reader->rows = reader->source.rows;
    stave_batch array;
    TRY(rewind_source(&reader->source));
    TRY(next_batch(&reader->source, &array));
    reader->base.sparse = array.row_starts != NULL;
    while (!reader->source.rows && array.rows && reader->rows <= MAX_ROWS) {
        reader->rows += array.rows;
        TRY(next_batch(&reader->source, &array));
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
    comm *own = comm_private(ranks);
    if (!status) status = describe(reader, own, layout);
    if (!status && own != ranks && layout != STAVE_OWN_COLUMNS)
        status = FAIL(STAVE_ERROR_USAGE, "a party's table must have the layout STAVE_OWN_COLUMNS");
    return table_assemble(own, status, (table_reader *)reader, "the table",
                          status ? 0 : reader->rows, out);
}

stave_status table_from_source(comm *ranks, const stave_source *source, stave_layout layout,
                               table **out) {
    source_reader *reader = NULL;
    const stave_status status = ALLOCATE(reader, 1);
    if (!status) reader->source = *source;
    return assemble(ranks, status, reader, layout, out);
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
    const stave_status status = ALLOCATE(reader, 1);
    if (!status) {
        reader->array = *array;
        reader->source = (stave_source){.context = reader,
                                        .rewind = rewind_array,
                                        .next = next_array,
                                        .columns = array->columns,
                                        .names = names};
    }
    return assemble(ranks, status, reader, layout, out);
}
