// Passing a table's values through the device, a piece at a time.
#include "base/interrupt.h"
#include "data/bin/binning.h"
#include "data/table/batch/gather.h"

enum { PIECE_CELLS = 4 << 20, PIECE_ROWS = 1 << 20 }; // at most
// Pinning memory costs far more than filling it, so a small table goes in this many small pieces.
enum { LEAST_PIECES = 64, LEAST_PIECE_CELLS = 1 << 19 };
// Values are kept if they take this part of a GPU's free memory, or this much of the host's.
enum { KEPT_SHARE = 8, KEPT_HOST_BYTES = 256 << 20 };

typedef struct {
    stage *buffers;
    const piece_handler *handler;
    int64_t capacity;      // in rows
    int64_t first, filled; // of the piece being filled
} feeder;

stave_status feed_open(feed *input, table *source) {
    const int64_t held = source->end_held - source->first_held;
    *input = (feed){.source = source, .dev = comm_device(source->ranks)};
    const int64_t all = source->rows * held;
    const int64_t cells = clamp_i64(all / LEAST_PIECES, LEAST_PIECE_CELLS, PIECE_CELLS);
    input->cells = clamp_i64(cells, held, all);
    return stage_open(&input->buffers, input->dev, input->cells * (int64_t)sizeof(float));
}

void feed_close(feed *input) {
    stage_close(&input->buffers);
    if (input->kept) device_release(input->dev, &input->kept);
}

static void send_piece(feeder *work) {
    const piece_handler *handler = work->handler;
    if (work->filled && handler->use) {
        const int64_t bytes = work->filled * handler->width * (int64_t)sizeof(float);
        handler->use(handler->context, (piece){stage_send(work->buffers, bytes), work->first,
                                               work->filled, handler->width});
    }
    work->first += work->filled;
    work->filled = 0;
}

static stave_status feed_from_device(feeder *work, const batch *view) {
    const piece_handler *handler = work->handler;
    send_piece(work);
    for (int64_t done = 0; handler->use && view->columns && done < view->rows;) {
        const int64_t rows = min_i64(view->rows - done, work->capacity);
        float *values = work->buffers->landing;
        TRY(batch_gather(work->buffers->dev, view, done, rows, STAVE_FLOAT32, values));
        handler->use(handler->context, (piece){values, work->first, rows, handler->width});
        work->first += rows;
        done += rows;
    }
    return STAVE_OK;
}

static stave_status feed_batch(void *context, const batch *view, int64_t first) {
    feeder *work = context;
    if (view->array.memory == STAVE_DEVICE) return feed_from_device(work, view);
    const piece_handler *handler = work->handler;
    for (int64_t done = 0; view->columns && done < view->rows;) {
        TRY(interrupt_check());
        const int64_t rows = min_i64(view->rows - done, work->capacity - work->filled);
        float *out = (float *)stage_buffer(work->buffers) + work->filled * handler->width;
        if (handler->read)
            TRY(handler->read(handler->context, view, done, rows, out));
        else
            batch_read(view, done, rows, work->buffers->dev->threads, out);
        done += rows;
        work->filled += rows;
        if (work->filled == work->capacity) send_piece(work);
    }
    return STAVE_OK;
}

stave_status feed_scan(feed *input, const selection *cells, const piece_handler *handler) {
    feeder work = {.buffers = &input->buffers, .handler = handler, .capacity = PIECE_ROWS};
    if (handler->width) work.capacity = min_i64(PIECE_ROWS, input->cells / handler->width);
    table_allow_device_views(input->source, !handler->read);
    const stave_status status = table_scan(input->source, cells, feed_batch, &work);
    table_allow_device_views(input->source, false);
    TRY(status);
    send_piece(&work);
    return STAVE_OK;
}

static void keep_piece(void *context, piece part) {
    const feed *input = context;
    device_copy(input->dev, input->kept + part.first * part.width, part.values,
                part.rows * part.width * sizeof *part.values);
}

bool feed_would_keep(device *dev, int64_t cells) {
    const int64_t room =
        dev->kind == DEVICE_CUDA ? device_available(dev) / KEPT_SHARE : KEPT_HOST_BYTES;
    return cells * (int64_t)sizeof(float) <= room;
}

stave_status feed_keep(feed *input, const selection *all) {
    device *dev = input->dev;
    const int64_t cells = all->row_count * all->column_count;
    if (!feed_would_keep(dev, cells)) return STAVE_OK;
    TRY(DEVICE_ALLOCATE(dev, &input->kept, input->kept, cells));
    return feed_scan(input, all, &(piece_handler){all->column_count, NULL, keep_piece, input});
}

void feed_replay(const feed *input, int64_t column, piece_sink use, void *context) {
    const int64_t rows = input->source->rows, width = input->source->columns;
    for (int64_t first = 0; first < rows; first += PIECE_ROWS)
        use(context, (piece){input->kept + first * width + column, first,
                             min_i64(PIECE_ROWS, rows - first), width});
}

stave_status read_sparse_piece(const batch *view, int64_t first, int64_t most_rows, int threads,
                               sparse_rows *out) {
    TRY(interrupt_check());
    int64_t rows = min_i64(most_rows, PIECE_ROWS);
    while (rows > 1 && batch_stored(view, first, rows) > PIECE_CELLS) rows /= 2;
    return batch_read_sparse(view, first, rows, threads, out);
}
