// Checks a caller's batch, and brings a sparse one into the form that views read.
#include "data/table/batch/input.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/batch/batch.h"
#include "data/table/labelled_rows.h"

// CSR or CSC: `count` lines, which are rows or columns, of `length` cells.
typedef struct {
    const int64_t *starts;
    const int32_t *indices;
    const char *values;
    int64_t count, length, cell_bytes;
    const char *line, *across; // "row" and "column", or the reverse
} lines;

static lines lines_of(const stave_batch *array) {
    const int64_t size = batch_cell_bytes(array);
    if (array->row_starts)
        return (lines){array->row_starts,
                       array->column_indices,
                       array->values,
                       array->rows,
                       array->columns,
                       size,
                       "row",
                       "column"};
    return (lines){array->column_starts,
                   array->row_indices,
                   array->values,
                   array->columns,
                   array->rows,
                   size,
                   "column",
                   "row"};
}

void sparse_copy_clear(sparse_copy *copy) {
    free(copy->starts);
    free(copy->indices);
    free(copy->values);
    *copy = (sparse_copy){0};
}

static stave_status check_reach(device *dev, const void *memory) {
    if (device_reaches(dev, memory)) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "the batch is not in GPU %d's memory", dev->ordinal);
}

static stave_status check_starts(const lines *all) {
    const int64_t *starts = all->starts;
    for (int64_t i = 0; i < all->count; i++)
        if (starts[i] < 0 || starts[i + 1] < starts[i])
            return FAIL(STAVE_ERROR_INPUT,
                        "%s %" PRId64 " of a sparse batch starts at %" PRId64
                        " and ends at %" PRId64,
                        all->line, i, starts[i], starts[i + 1]);
    if (starts[all->count] > starts[0] && (!all->values || !all->indices))
        return FAIL(STAVE_ERROR_USAGE, "a sparse batch lacks its values or its %s indices",
                    all->across);
    return STAVE_OK;
}

static stave_status check_indices(const lines *all) {
    for (int64_t line = 0; all->indices && line < all->count; line++)
        for (int64_t i = all->starts[line], last = -1; i < all->starts[line + 1]; i++) {
            const int64_t index = all->indices[i];
            if (index <= last || index >= all->length)
                return FAIL(STAVE_ERROR_INPUT,
                            "%s %" PRId64 " of a sparse batch has the %s index %" PRId64
                            ", but indices must rise within a %s and lie from 0 to %" PRId64,
                            all->line, line, all->across, index, all->line, all->length - 1);
            last = index;
        }
    return STAVE_OK;
}

static stave_status download(device *dev, lines *all, sparse_copy *copy) {
    TRY(check_reach(dev, all->starts));
    TRY(ALLOCATE(copy->starts, all->count + 1));
    device_copy(dev, copy->starts, all->starts, (all->count + 1) * sizeof *copy->starts);
    TRY(device_wait(dev));
    all->starts = copy->starts;
    TRY(check_starts(all));
    const int64_t first = copy->starts[0], entries = copy->starts[all->count] - first;
    TRY(ALLOCATE(copy->indices, entries));
    TRY(host_allocate(&copy->values, entries, (size_t)all->cell_bytes));
    if (entries) {
        device_copy(dev, copy->indices, all->indices + first, entries * sizeof *copy->indices);
        device_copy(dev, copy->values, all->values + first * all->cell_bytes,
                    entries * all->cell_bytes);
    }
    for (int64_t i = 0; i <= all->count; i++) copy->starts[i] -= first;
    all->indices = copy->indices;
    all->values = copy->values;
    return device_wait(dev);
}

// A counting sort by row. starts[r + 1] is row r's cursor, and so ends as the next row's start.
static stave_status transpose(const lines *columns, sparse_copy *rows) {
    const int64_t first = columns->starts[0], end = columns->starts[columns->count];
    const int64_t size = columns->cell_bytes;
    TRY(ALLOCATE(rows->starts, columns->length + 2));
    TRY(ALLOCATE(rows->indices, end - first));
    TRY(host_allocate(&rows->values, end - first, (size_t)size));
    for (int64_t i = first; i < end; i++) rows->starts[(int64_t)columns->indices[i] + 2]++;
    for (int64_t r = 0; r < columns->length; r++) rows->starts[r + 2] += rows->starts[r + 1];
    for (int32_t c = 0; c < columns->count; c++)
        for (int64_t i = columns->starts[c]; i < columns->starts[c + 1]; i++) {
            const int64_t at = rows->starts[columns->indices[i] + 1]++;
            rows->indices[at] = c;
            memcpy(rows->values + at * size, columns->values + i * size, (size_t)size);
        }
    return STAVE_OK;
}

static stave_status accept_sparse(device *dev, stave_batch *array, sparse_copy *copy) {
    if (array->row_stride || array->column_stride)
        return FAIL(
            STAVE_ERROR_USAGE,
            "a batch has both %s starts and strides; a sparse batch must leave its strides zero",
            lines_of(array).line);
    lines all = lines_of(array);
    const bool on_host = array->memory == STAVE_HOST, by_row = array->row_starts != NULL;
    sparse_copy fetched = {0};
    stave_status status = on_host ? check_starts(&all) : download(dev, &all, &fetched);
    if (!status) status = check_indices(&all);
    if (on_host && by_row) return status;
    sparse_copy_clear(copy);
    if (by_row) {
        *copy = fetched;
    } else {
        if (!status) status = transpose(&all, copy);
        sparse_copy_clear(&fetched);
    }
    *array = (stave_batch){.values = copy->values,
                           .rows = array->rows,
                           .columns = array->columns,
                           .type = array->type,
                           .row_starts = copy->starts,
                           .column_indices = copy->indices};
    return status;
}

static stave_status check_fields(const device *dev, const stave_batch *array) {
    if (array->columns < 0 || array->columns > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT, "a batch has %" PRId64 " columns, and the limit is %" PRId64,
                    array->columns, MAX_COLUMNS);
    if ((unsigned)array->type > STAVE_INT8)
        return FAIL(STAVE_ERROR_USAGE, "a batch has the unknown type %d", (int)array->type);
    if ((unsigned)array->memory > STAVE_DEVICE)
        return FAIL(STAVE_ERROR_USAGE, "a batch has the unknown memory %d", (int)array->memory);
    if (array->memory == STAVE_DEVICE && dev->kind != DEVICE_CUDA)
        return FAIL(STAVE_ERROR_USAGE, "the batch is in GPU memory, but this rank runs on the CPU");
    if (array->reserved[0] || array->reserved[1])
        return FAIL(STAVE_ERROR_USAGE, "a batch's reserved fields must be zero");
    if (array->row_starts && array->column_starts)
        return FAIL(STAVE_ERROR_USAGE, "a batch has both row starts and column starts");
    if (array->column_indices && !array->row_starts)
        return FAIL(STAVE_ERROR_USAGE, "a batch has column indices, but no row starts");
    if (array->row_indices && !array->column_starts)
        return FAIL(STAVE_ERROR_USAGE, "a batch has row indices, but no column starts");
    return STAVE_OK;
}

stave_status batch_accept(device *dev, stave_batch *array, sparse_copy *copy) {
    if (array->rows < 0 || array->rows > MAX_ROWS)
        return FAIL(STAVE_ERROR_INPUT, "a batch has %" PRId64 " rows, and the limit is %" PRId64,
                    array->rows, MAX_ROWS);
    if (!array->rows) return STAVE_OK;
    TRY(check_fields(dev, array));
    if (array->row_starts || array->column_starts) return accept_sparse(dev, array, copy);
    if (!array->columns) return STAVE_OK;
    if (!array->values) return FAIL(STAVE_ERROR_USAGE, "a batch has no values");
    if ((array->rows > 1 || array->columns > 1) && !array->row_stride && !array->column_stride)
        return FAIL(STAVE_ERROR_USAGE,
                    "a batch's strides are not set; for a row-major array, row_stride is the "
                    "number of columns and column_stride is 1");
    return array->memory == STAVE_DEVICE ? check_reach(dev, array->values) : STAVE_OK;
}
