// Decides whether a shard also keeps its bins column by column, and makes that copy.
#include "data/bin/binning.h"

// Sending rows to a split's children reads one cell of each row, which in row-major storage fetches
// a whole cache line. In a shard this narrow that would cost as much as the histograms do, so it
// always has a copy.
enum { NARROW_COLUMNS = 128 };
// A wider shard gains less, and the copy doubles its memory, which a large table needs for its
// histograms and validation sets. So a GPU keeps one only if it takes at most 1/48 of the card:
// about 1.7 GB of an 80 GB H100. Trees that sample few columns gain more, and get a copy of any
// size.
enum { SMALL_COPY_DIVISOR = 48 };
// In both of those cases, the free memory must have room for this many copies.
enum { ROOM_FOR_COPIES = 3 };

bool shard_has_room_for_copy(device *dev, int64_t bytes) {
    return bytes * ROOM_FOR_COPIES <= device_available(dev);
}

bool shard_keeps_copy(device *dev, int64_t rows, int64_t columns, bool samples_columns) {
    if (columns <= NARROW_COLUMNS) return true;
    const int64_t bytes = columns * round_up(rows, COLUMN_PADDING);
    const bool small = dev->kind == DEVICE_CUDA && bytes <= dev->total_bytes / SMALL_COPY_DIVISOR;
    return (samples_columns || small) && shard_has_room_for_copy(dev, bytes);
}

stave_status shard_copy_by_column(shard *data, bool samples_columns) {
    device *dev = comm_device(data->ranks);
    const int64_t stride = round_up(data->rows, COLUMN_PADDING), bytes = data->columns * stride;
    data->by_column = data->by_row;
    if (!shard_keeps_copy(dev, data->rows, data->columns, samples_columns)) return STAVE_OK;
    data->by_column = (bin_matrix){NULL, 1, stride};
    TRY(DEVICE_ALLOCATE(dev, data, data->by_column.cells, bytes));
    binning_for(dev)->transpose(dev, data);
    return device_wait(dev);
}
