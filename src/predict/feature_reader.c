// Reading a table's features and sending them to the device in pieces, dense or sparse, whatever
// the order of the table's columns.
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "data/table/batch/gather.h"
#include "predict/feature_reader.h"

static int compare_columns(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

stave_status feature_reader_open(feature_reader *reader, predictor *scorer, const int32_t *columns,
                                 bool sparse, int64_t ordered_rows) {
    *reader = (feature_reader){.scorer = scorer, .sparse = sparse};
    const int64_t features = scorer->layout.features;
    const size_t size = sizeof *columns, bytes = (size_t)features * size;
    TRY(ALLOCATE(reader->columns, features));
    for (int64_t s = 0; s < features; s++)
        if (columns[s] >= 0) reader->columns[reader->count++] = columns[s];
    bool ascending = true;
    for (int64_t i = 1; i < reader->count; i++)
        ascending &= reader->columns[i - 1] < reader->columns[i];
    if (!ascending) qsort(reader->columns, (size_t)reader->count, size, compare_columns);
    if (scorer->layout.recoded.columns) TRY(ALLOCATE(reader->features, features));
    for (int32_t s = 0; reader->features && s < features; s++) reader->features[s] = s;
    if (memcmp(reader->columns, columns, bytes) == 0) return STAVE_OK;
    TRY(ALLOCATE(reader->position, features));
    for (int64_t s = 0; s < features; s++) {
        const int32_t *found =
            bsearch(&columns[s], reader->columns, (size_t)reader->count, size, compare_columns);
        reader->position[s] = found ? (int32_t)(found - reader->columns) : -1;
        if (found && reader->features) reader->features[reader->position[s]] = (int32_t)s;
    }
    if (ordered_rows && !sparse) return ALLOCATE(reader->unordered, ordered_rows * features);
    TRY(DEVICE_ALLOCATE(scorer->dev, &reader->device_position, reader->device_position, features));
    device_copy(scorer->dev, reader->device_position, reader->position, bytes);
    return STAVE_OK;
}

void feature_reader_close(feature_reader *reader) {
    if (reader->device_position) device_release(reader->scorer->dev, &reader->device_position);
    free(reader->columns);
    free(reader->position);
    free(reader->features);
    free(reader->unordered);
}

typedef struct {
    const feature_reader *reader;
    float *out;
} reorder_loop;

static void reorder_rows(void *context, loop_range range) {
    const reorder_loop loop = *(reorder_loop *)context;
    const feature_reader *reader = loop.reader;
    const int64_t count = reader->count;
    for (int64_t r = range.begin; r < range.end; r++)
        for (int64_t i = 0; i < count; i++)
            loop.out[r * count + i] = reader->unordered[r * count + reader->position[i]];
}

static void take_dense(const feature_reader *reader, const batch *view, int64_t first,
                       int64_t rows) {
    const int64_t count = reader->count;
    const int threads = reader->scorer->dev->threads;
    float *out = (float *)stage_buffer(&reader->scorer->cells) + reader->waiting * count;
    float *read = reader->unordered ? reader->unordered : out;
    if (reader->features)
        batch_read_recoded(view, first, rows, threads, reader->scorer->map.recoded,
                           reader->features, reader->recoded, read);
    else
        batch_read(view, first, rows, threads, read);
    if (!reader->unordered) return;
    parallel_for(threads, rows, grain_for(count), reorder_rows, &(reorder_loop){reader, out});
}

// Copies the rows that wait on the host to the device, for a piece that also has rows from there.
static stave_status upload_waiting(feature_reader *reader) {
    stage *cells = &reader->scorer->cells;
    const int64_t at = reader->on_device * reader->count;
    const int64_t count = reader->waiting * reader->count - at;
    reader->on_device = reader->waiting;
    if (!count) return STAVE_OK;
    device_copy(cells->dev, (float *)cells->landing + at, (float *)stage_buffer(cells) + at,
                count * sizeof(float));
    return device_wait(cells->dev);
}

static stave_status take_from_device(feature_reader *reader, batch view, int64_t first,
                                     int64_t rows) {
    TRY(upload_waiting(reader));
    int32_t *in_order = NULL;
    if (reader->unordered) {
        TRY(ALLOCATE(in_order, reader->count));
        for (int64_t i = 0; i < reader->count; i++)
            in_order[i] =
                (int32_t)(batch_array_column(&view, reader->position[i]) + view.column_base);
        view.pick_columns = in_order;
        view.merged = NULL; // it would name the wrong column
    }
    float *out = (float *)reader->scorer->cells.landing + reader->on_device * reader->count;
    const stave_status status =
        batch_gather(reader->scorer->dev, &view, first, rows, STAVE_FLOAT32, out);
    reader->on_device += rows;
    free(in_order);
    return status;
}

static stave_status take_sparse(const feature_reader *reader, const batch *view, int64_t first,
                                int64_t rows) {
    predictor *scorer = reader->scorer;
    sparse_rows *piece = &scorer->piece, *read = reader->waiting ? &scorer->read : piece;
    TRY(batch_read_sparse(view, first, rows, scorer->dev->threads, read));
    return read == piece ? STAVE_OK : sparse_rows_append(piece, read, 0, rows);
}

stave_status feature_reader_take(feature_reader *reader, const batch *view, int64_t first,
                                 int64_t rows) {
    TRY(interrupt_check());
    if (view->array.memory == STAVE_DEVICE)
        TRY(take_from_device(reader, *view, first, rows));
    else if (reader->sparse)
        TRY(take_sparse(reader, view, first, rows));
    else
        take_dense(reader, view, first, rows);
    reader->waiting += rows;
    return STAVE_OK;
}

// The device's copy is reallocated only when the host's arrays have grown, which is seldom.
static stave_status upload_sparse(device *dev, const sparse_rows *from, sparse_rows *to) {
    const int64_t entries = from->row_start[from->rows];
    if (to->row_capacity <= from->rows || to->value_capacity < entries) {
        device_release(dev, to);
        *to = (sparse_rows){0};
        TRY(DEVICE_ALLOCATE(dev, to, to->row_start, from->row_capacity));
        TRY(DEVICE_ALLOCATE(dev, to, to->columns, from->value_capacity));
        TRY(DEVICE_ALLOCATE(dev, to, to->values, from->value_capacity));
        to->row_capacity = from->row_capacity;
        to->value_capacity = from->value_capacity;
    }
    device_copy(dev, to->row_start, from->row_start,
                (size_t)(from->rows + 1) * sizeof *from->row_start);
    device_copy(dev, to->columns, from->columns, (size_t)entries * sizeof *from->columns);
    device_copy(dev, to->values, from->values, (size_t)entries * sizeof *from->values);
    return STAVE_OK;
}

stave_status feature_reader_send(feature_reader *reader, cell_view *cells) {
    predictor *scorer = reader->scorer;
    *cells = (cell_view){.rows = reader->waiting,
                         .type = STAVE_FLOAT32,
                         .compacted = true,
                         .position = reader->device_position};
    const bool on_device = reader->on_device > 0;
    if (on_device) TRY(upload_waiting(reader));
    reader->waiting = reader->on_device = 0;
    if (!reader->sparse) {
        cells->row_stride = reader->count;
        cells->column_stride = 1;
        cells->values =
            on_device
                ? scorer->cells.landing
                : stage_send(&scorer->cells, cells->rows * reader->count * (int64_t)sizeof(float));
        return STAVE_OK;
    }
    const bool on_gpu = scorer->dev->kind == DEVICE_CUDA;
    if (on_gpu) TRY(upload_sparse(scorer->dev, &scorer->piece, &scorer->sent));
    const sparse_rows *piece = on_gpu ? &scorer->sent : &scorer->piece;
    cells->row_start = piece->row_start;
    cells->columns = piece->columns;
    cells->values = piece->values;
    return STAVE_OK;
}
