// Deciding which columns of bytes to join, and whether that is worth a copy.
#include "tree/joined_columns.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tree/histogram.h"

// More would take shared memory from the L1 cache that reading the rows depends on.
enum { MOST_JOINED_BINS = 5 * BYTE_CUTS + 2 };
// The copy must at least halve the number of columns.
enum { LEAST_MEAN_PARTS = 2 };

typedef struct {
    int32_t *first_part;
    column_part *parts;
    int64_t columns, bins;
} host_layout;

static int64_t most_bins(const device *dev) {
    return min_i64(MOST_JOINED_BINS, (int64_t)dev->shared_bytes / GROUP_BIN_BYTES - GROUP_WARPS);
}

// A feature that has more than `most` bins becomes several joined columns.
static stave_status lay_out(const shard *data, int64_t most, host_layout *layout) {
    TRY(ALLOCATE(layout->first_part, round_up(data->columns, GROUP_COLUMNS) + 1));
    TRY(ALLOCATE(layout->parts, round_up(data->columns, TILE_COLUMNS)));
    for (int64_t c = 0, before = 0; c < data->columns; before += data->cuts.count[c++]) {
        const int64_t cuts = data->cuts.count[c];
        if (!shard_is_later_part(data, c) || before + cuts + 2 > most) {
            layout->first_part[layout->columns++] = (int32_t)c;
            before = 0;
        }
        layout->parts[c] = (column_part){(uint16_t)before, (uint8_t)cuts,
                                         (uint8_t)((layout->columns - 1) % GROUP_COLUMNS)};
        layout->bins = max_i64(layout->bins, before + cuts + 2);
    }
    for (int64_t c = layout->columns; c <= round_up(layout->columns, GROUP_COLUMNS); c++)
        layout->first_part[c] = (int32_t)data->columns;
    return STAVE_OK;
}

static stave_status allocate(const shard *data, const host_layout *layout, joined_columns *joined) {
    device *dev = comm_device(data->ranks);
    const int64_t padded = round_up(layout->columns, GROUP_COLUMNS), cells = data->rows * padded;
    if (data->columns < LEAST_MEAN_PARTS * layout->columns ||
        !shard_has_room_for_copy(dev, cells * (int64_t)sizeof *joined->cells))
        return STAVE_OK;
    TRY(comm_wait(data->ranks)); // the uploads wait for the device too, but without a deadline
    TRY(DEVICE_UPLOAD(dev, joined, joined->first_part, layout->first_part, padded + 1));
    TRY(DEVICE_UPLOAD(dev, joined, joined->parts, layout->parts,
                      round_up(data->columns, TILE_COLUMNS)));
    TRY(DEVICE_ALLOCATE(dev, joined, joined->cells, cells));
    joined->groups = (int32_t)(padded / GROUP_COLUMNS);
    joined->bins = (int32_t)layout->bins;
    return STAVE_OK;
}

stave_status joined_columns_open(const shard *data, joined_columns *joined) {
    const device *dev = comm_device(data->ranks);
    // Up to a tile of parts costs no more than a group would.
    if (dev->kind != DEVICE_CUDA || data->columns <= TILE_COLUMNS) return STAVE_OK;
    host_layout layout = {0};
    stave_status status = lay_out(data, most_bins(dev), &layout);
    if (!status) status = allocate(data, &layout, joined);
    free(layout.first_part);
    free(layout.parts);
    return status;
}

void joined_columns_close(device *dev, joined_columns *joined) {
    device_release(dev, joined);
    *joined = (joined_columns){0};
}
