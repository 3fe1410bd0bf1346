// Decides whether a shard also keeps its bins column by column, and makes that copy.
#include "data/bin/binning.h"

// Routing reads one cell of each row. In a shard this narrow, that would cost as much as the
// histograms do, so the bins are kept column by column as well.
enum { NARROW_COLUMNS = 128 };
// If this many copies would fit, one is also kept for trees that take few columns, and on a GPU
// where it is small.
enum { SPARE_COPIES = 3 };
#define SMALL_COPY_BYTES ((int64_t)3 << 29)

bool shard_keeps_copy(device *dev, int64_t rows, int64_t columns, bool samples_columns) {
    const int64_t bytes = columns * round_up(rows, COLUMN_PADDING);
    const bool wanted = samples_columns || (dev->kind == DEVICE_CUDA && bytes <= SMALL_COPY_BYTES);
    return columns <= NARROW_COLUMNS || (wanted && bytes * SPARE_COPIES <= device_available(dev));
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
