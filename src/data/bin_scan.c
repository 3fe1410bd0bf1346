// Passing a table's values through the device, a piece at a time.
#include "base/stage.h"
#include "data/binning.h"

enum { PIECE_BYTES = 16 << 20 };

typedef struct {
    stage buffers;
    int64_t row_bytes, capacity; // capacity is in rows
    int64_t first, filled;       // of the piece being filled
    device_sink sink;
    void *context;
} feeder;

static void send_piece(feeder *feed) {
    if (!feed->filled) return;
    const float *values = stage_send(&feed->buffers, feed->filled * feed->row_bytes);
    feed->sink(feed->context, values, feed->first, feed->filled);
    feed->first += feed->filled;
    feed->filled = 0;
}

static stave_status feed_batch(void *context, const batch *view, int64_t first) {
    feeder *feed = context;
    for (int64_t done = 0; view->columns && done < view->rows;) {
        const int64_t rows = min_i64(view->rows - done, feed->capacity - feed->filled);
        float *piece = stage_buffer(&feed->buffers);
        batch_read(view, done, rows, feed->buffers.dev->threads,
                   piece + feed->filled * view->columns);
        done += rows;
        feed->filled += rows;
        if (feed->filled == feed->capacity) send_piece(feed);
    }
    return STAVE_OK;
}

stave_status scan_to_device(table *source, const selection *cells, device_sink sink,
                            void *context) {
    device *dev = comm_device(source->ranks);
    feeder feed = {.row_bytes = cells->column_count * 4, .sink = sink, .context = context};
    feed.capacity = clamp_i64(PIECE_BYTES / max_i64(feed.row_bytes, 1), 1,
                              cells->rows ? cells->row_count : source->rows);
    stave_status status = stage_open(&feed.buffers, dev, feed.capacity * feed.row_bytes);
    if (!status) status = table_scan(source, cells, feed_batch, &feed);
    if (!status) {
        send_piece(&feed);
        status = device_wait(dev);
    }
    stage_close(&feed.buffers);
    return status;
}
