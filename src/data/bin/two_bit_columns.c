// Decides whether a shard may have 2-bit columns, reads them on the host, and turns them into bytes
// where it may not.
#include <stdlib.h>

#include "base/memory.h"
#include "data/bin/binning.h"

enum { PIECE_ROWS = 1 << 16, PIECE_BYTES = 16 << 20 }; // that pass through the host at a time

storage_option storage_asked(const stave_options *options) {
    return options->two_bit == TOGGLE_YES  ? STORE_TWO_BITS
           : options->two_bit == TOGGLE_NO ? STORE_NO_TWO_BITS
                                           : STORE_AUTO;
}

bool may_store_two_bits(storage_option storage) {
    return storage == STORE_AUTO || storage == STORE_TWO_BITS;
}

stave_status shard_visit_strips(const shard *data, strip_visitor visit, void *context) {
    if (!data->two_bit.columns) return STAVE_OK;
    device *dev = comm_device(data->ranks);
    uint8_t *buffer;
    TRY(ALLOCATE(buffer, min_i64(PIECE_ROWS, data->rows) * STRIP_BYTES));
    stave_status status = STAVE_OK;
    for (int64_t strip = 0; !status && strip < strip_count(&data->two_bit); strip++)
        for (int64_t first = 0; !status && first < data->rows; first += PIECE_ROWS) {
            const int64_t rows = min_i64(PIECE_ROWS, data->rows - first);
            strip_view piece = strip_of(&data->two_bit, strip);
            device_copy(dev, buffer, piece.cells + first * piece.row_bytes,
                        (size_t)(rows * piece.row_bytes));
            piece.cells = buffer;
            status = device_wait(dev);
            if (!status) visit(context, piece, first, rows);
        }
    free(buffer);
    return status;
}

// Makes item i of an array what item from[i] was.
static stave_status reorder(void *items, size_t size, const int32_t *from, int64_t count) {
    char *before;
    TRY(host_duplicate((void *)&before, items, count, size));
    for (int64_t i = 0; i < count; i++)
        memcpy((char *)items + i * size, before + from[i] * size, size);
    free(before);
    return STAVE_OK;
}

// Merges the 2-bit columns into the columns of bytes, in the table's order. `from` gets each
// column's former number.
static stave_status merge_columns(shard *data, int32_t *from) {
    const int64_t count = shard_columns(data);
    const int32_t *global = data->global_column;
    int32_t *next = from, byte = 0, two_bit = (int32_t)shard_first_two_bit(data);
    while (byte < data->columns || two_bit < count) {
        const bool byte_first =
            two_bit == count || (byte < data->columns && global[byte] < global[two_bit]);
        *next++ = byte_first ? byte++ : two_bit++;
    }
    while (byte < shard_first_two_bit(data)) *next++ = byte++;
    data->columns += data->two_bit.columns;
    data->two_bit = (two_bit_matrix){0};
    TRY(reorder(data->global_column, sizeof *data->global_column, from, count));
    TRY(reorder(data->splittable_place, sizeof *data->splittable_place, from, count));
    TRY(reorder(data->common_bin, sizeof *data->common_bin, from, count));
    TRY(reorder(data->cuts.count, sizeof *data->cuts.count, from, count));
    return reorder(data->cuts.start, sizeof *data->cuts.start, from, count);
}

// `before` is the shard as it was, with its cells in host memory. `buffer` holds `most` rows.
static stave_status upload_rows(const shard *before, const int32_t *from, uint8_t *buffer,
                                int64_t most, shard *data) {
    device *dev = comm_device(data->ranks);
    const int64_t stride = data->by_row.row_stride, first_two_bit = shard_first_two_bit(before);
    TRY(DEVICE_ALLOCATE(dev, data, data->by_row.cells, data->rows * stride));
    for (int64_t first = 0; first < data->rows; first += most) {
        const int64_t rows = min_i64(most, data->rows - first);
        for (int64_t r = 0; r < rows; r++)
            for (int64_t c = 0; c < data->columns; c++)
                buffer[r * stride + c] =
                    from[c] < before->columns
                        ? *bin_cell(before->by_row, first + r, from[c])
                        : (uint8_t)two_bit_bin(&before->two_bit, first + r,
                                               (uint32_t)(from[c] - first_two_bit));
        device_copy(dev, bin_cell(data->by_row, first, 0), buffer, (size_t)(rows * stride));
    }
    return device_wait(dev);
}

stave_status shard_upload_as_bytes(shard *data) {
    const shard before = *data;
    const int64_t stride =
        binning_for(comm_device(data->ranks))->row_stride(data->columns + data->two_bit.columns);
    const int64_t most = clamp_i64(PIECE_BYTES / stride, 1, data->rows);
    data->by_row = (bin_matrix){NULL, stride, 1};
    int32_t *from = NULL;
    uint8_t *buffer = NULL;
    stave_status status = ALLOCATE(from, shard_columns(data));
    if (!status) status = ALLOCATE(buffer, most * stride);
    if (!status) status = merge_columns(data, from);
    if (!status) status = upload_rows(&before, from, buffer, most, data);
    free(from);
    free(buffer);
    return status;
}
