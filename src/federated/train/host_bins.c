// Copying a shard's bins from its device, column by column.
#include "federated/train/host_bins.h"

#include <stdlib.h>

#include "base/memory.h"

enum { PIECE_BYTES = 1 << 20 };

static stave_status fetch_dense(const shard *data, host_bins *bins) {
    device *dev = comm_device(data->ranks);
    const int64_t stride = data->by_row.row_stride, most = max_i64(1, PIECE_BYTES / stride);
    uint8_t *piece;
    TRY(ALLOCATE(piece, most * stride));
    for (int64_t first = 0; first < data->rows; first += most) {
        const int64_t rows = min_i64(most, data->rows - first);
        device_copy(dev, piece, bin_cell(data->by_row, first, 0), (size_t)(rows * stride));
        for (int64_t column = 0; column < data->columns; column++)
            for (int64_t row = 0; row < rows; row++)
                bins->cells[column * data->rows + first + row] = piece[row * stride + column];
    }
    free(piece);
    return device_wait(dev);
}

// `pointer` is the address of a pointer to device memory, which then points to a copy on the host.
static stave_status fetch_array(device *dev, void *pointer, int64_t count, size_t size) {
    const void **array = (const void **)pointer;
    const void *from = *array;
    TRY(host_allocate(pointer, count, size));
    device_copy(dev, (void *)*array, from, (size_t)count * size);
    return device_wait(dev);
}

static stave_status fetch_entries(const shard *data, host_bins *bins) {
    device *dev = comm_device(data->ranks);
    entry_matrix copy = data->by_entry;
    copy.common_bin = data->common_bin + data->columns;
    stave_status statuses[] = {
        fetch_array(dev, (void *)&copy.bin_start, copy.columns + 1, sizeof *copy.bin_start),
        fetch_array(dev, (void *)&copy.row_start, data->rows + 1, sizeof *copy.row_start),
        fetch_array(dev, (void *)&copy.entries, data->entry_count, sizeof *copy.entries)};
    const stave_status status = statuses[0] ? statuses[0] : statuses[1] ? statuses[1] : statuses[2];
    uint16_t *cell = bins->cells + data->columns * data->rows;
    for (int64_t column = 0; !status && column < copy.columns; column++)
        for (int64_t row = 0; row < data->rows; row++)
            *cell++ = (uint16_t)entry_bin(&copy, row, column);
    free((void *)copy.bin_start);
    free((void *)copy.row_start);
    free((void *)copy.entries);
    return status;
}

// `context` is a host_bins whose cells start at the first 2-bit column.
static void copy_strip(void *context, strip_view strip, int64_t first_row, int64_t rows) {
    const host_bins *bins = context;
    for (int c = 0; c < strip.columns; c++) {
        uint16_t *cells = bins->cells + (strip.first_column + c) * bins->rows + first_row;
        for (int64_t row = 0; row < rows; row++) cells[row] = (uint16_t)strip_bin(strip, row, c);
    }
}

stave_status host_bins_fetch(const shard *data, host_bins *bins) {
    bins->rows = data->rows;
    TRY(ALLOCATE(bins->cells, shard_columns(data) * data->rows));
    if (data->columns) TRY(fetch_dense(data, bins));
    if (data->by_entry.columns) TRY(fetch_entries(data, bins));
    host_bins last = {data->rows, bins->cells + shard_first_two_bit(data) * data->rows};
    return shard_visit_strips(data, copy_strip, &last);
}
