// Streams a table's values to the device, a chunk of rows at a time.
#include "base/interrupt.h"
#include "data/bin/binning.h"
#include "data/table/batch/gather.h"

enum { CHUNK_CELLS = 4 << 20, CHUNK_ROWS = 1 << 20 }; // at most
// A smaller table still goes in several chunks: on the CPU to save memory, and on a GPU so that one
// is filled while another is copied. A GPU's chunks are few and large, because it copies at half
// its rate from one that is small enough to stay in the cores' own caches.
enum { LEAST_CPU_CHUNKS = 64, LEAST_GPU_CHUNKS = 4, LEAST_CHUNK_CELLS = 1 << 19 };
// A table's values are cached if they take at most an eighth of a GPU's free memory, or on the CPU
// at most this many bytes. That limit does not grow with the machine, because ranks and other
// programs share host memory and a larger cache would only save one more read.
enum { CACHE_DIVISOR = 8, HOST_CACHE_BYTES = 256 << 20 };

typedef struct {
    stage *buffers;
    const chunk_handler *handler;
    int64_t capacity;      // in rows
    int64_t first, filled; // of the chunk being filled
} chunk_writer;

int64_t stream_chunk_cells(const device *dev, int64_t cells) {
    const int64_t chunks = dev->kind == DEVICE_CUDA ? LEAST_GPU_CHUNKS : LEAST_CPU_CHUNKS;
    return clamp_i64(cells / chunks, LEAST_CHUNK_CELLS, CHUNK_CELLS);
}

stave_status stream_open(value_stream *input, table *source) {
    const int64_t held = table_readable_columns(source);
    *input = (value_stream){.source = source, .dev = comm_device(source->ranks)};
    const int64_t all = source->rows * held;
    const int64_t cells = stream_chunk_cells(input->dev, all);
    input->cells = clamp_i64(cells, held, all);
    return stage_open(&input->buffers, input->dev, input->cells * (int64_t)sizeof(float));
}

void stream_close(value_stream *input) {
    stage_close(&input->buffers);
    if (input->cached) device_release(input->dev, &input->cached);
}

static void send_chunk(chunk_writer *writer) {
    const chunk_handler *handler = writer->handler;
    if (writer->filled && handler->use) {
        const int64_t bytes = writer->filled * handler->width * (int64_t)sizeof(float);
        handler->use(handler->context,
                     (value_chunk){stage_send(writer->buffers, bytes), writer->first,
                                   writer->filled, handler->width});
    }
    writer->first += writer->filled;
    writer->filled = 0;
}

static stave_status write_device_batch(chunk_writer *writer, const batch *view) {
    const chunk_handler *handler = writer->handler;
    send_chunk(writer);
    for (int64_t done = 0; handler->use && view->columns && done < view->rows;) {
        const int64_t rows = min_i64(view->rows - done, writer->capacity);
        float *values = writer->buffers->landing;
        TRY(batch_gather(writer->buffers->dev, view, done, rows, STAVE_FLOAT32, values));
        handler->use(handler->context, (value_chunk){values, writer->first, rows, handler->width});
        writer->first += rows;
        done += rows;
    }
    return STAVE_OK;
}

static stave_status write_batch(void *context, const batch *view, int64_t first) {
    chunk_writer *writer = context;
    if (view->array.memory == STAVE_DEVICE) return write_device_batch(writer, view);
    const chunk_handler *handler = writer->handler;
    for (int64_t done = 0; view->columns && done < view->rows;) {
        TRY(interrupt_check());
        const int64_t rows = min_i64(view->rows - done, writer->capacity - writer->filled);
        float *out = (float *)stage_buffer(writer->buffers) + writer->filled * handler->width;
        if (handler->read)
            TRY(handler->read(handler->context, view, done, rows, out));
        else
            batch_read(view, done, rows, writer->buffers->dev->threads, out);
        done += rows;
        writer->filled += rows;
        if (writer->filled == writer->capacity) send_chunk(writer);
    }
    return STAVE_OK;
}

stave_status stream_scan(value_stream *input, const selection *cells,
                         const chunk_handler *handler) {
    chunk_writer writer = {.buffers = &input->buffers, .handler = handler, .capacity = CHUNK_ROWS};
    if (handler->width) writer.capacity = min_i64(CHUNK_ROWS, input->cells / handler->width);
    table_allow_device_views(input->source, !handler->read);
    table_allow_word_views(input->source, true);
    const stave_status status = table_scan(input->source, cells, write_batch, &writer);
    table_allow_device_views(input->source, false);
    table_allow_word_views(input->source, false);
    TRY(status);
    send_chunk(&writer);
    return STAVE_OK;
}

static void cache_chunk(void *context, value_chunk chunk) {
    const value_stream *input = context;
    device_copy(input->dev, input->cached + chunk.first * chunk.width, chunk.values,
                chunk.rows * chunk.width * sizeof *chunk.values);
}

bool stream_would_cache(device *dev, int64_t cells) {
    const int64_t room =
        dev->kind == DEVICE_CUDA ? device_available(dev) / CACHE_DIVISOR : HOST_CACHE_BYTES;
    return cells * (int64_t)sizeof(float) <= room;
}

stave_status stream_cache(value_stream *input, const selection *all) {
    device *dev = input->dev;
    const int64_t cells = all->row_count * all->column_count;
    if (!stream_would_cache(dev, cells)) return STAVE_OK;
    TRY(DEVICE_ALLOCATE(dev, &input->cached, input->cached, cells));
    return stream_scan(input, all, &(chunk_handler){all->column_count, NULL, cache_chunk, input});
}

void stream_replay(const value_stream *input, int64_t column, chunk_sink use, void *context) {
    const int64_t rows = input->source->rows, width = input->source->columns;
    for (int64_t first = 0; first < rows; first += CHUNK_ROWS)
        use(context, (value_chunk){input->cached + first * width + column, first,
                                   min_i64(CHUNK_ROWS, rows - first), width});
}

stave_status read_sparse_chunk(const batch *view, int64_t first, int64_t most_rows, int threads,
                               sparse_rows *out) {
    TRY(interrupt_check());
    int64_t rows = min_i64(most_rows, CHUNK_ROWS);
    while (rows > 1 && batch_stored(view, first, rows) > CHUNK_CELLS) rows /= 2;
    return batch_read_sparse(view, first, rows, threads, out);
}
