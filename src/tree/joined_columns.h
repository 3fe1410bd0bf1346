// A 16-bit copy of the dense columns, from which the GPU builds histograms of more than 256 bins.
//
// The shard stores a feature that has many bins as several columns of bytes, its parts. Building
// their histograms would take an update for each part of each cell. A joined column is the parts
// put together again, and takes one. Its histogram is then written out as those of its parts, so
// the search finds the same sums either way, and no other step knows of the copy.
#pragma once

#include "data/bin/shard.h"

// A block of the GPU takes a group of joined columns, and holds all their bins in shared memory.
// It needs a row of GROUP_BIN_BYTES for each bin, and one for each of its warps.
enum { GROUP_COLUMNS = 16, GROUP_BIN_BYTES = 2 * GROUP_COLUMNS * 4, GROUP_WARPS = 16 };

// Where a column of bytes lies in its joined column. Its bin b, from 1 to `cuts`, ends where the
// joined column's bin `cuts_before` + b does.
typedef struct __attribute__((aligned(4))) {
    uint16_t cuts_before;
    uint8_t cuts;
    uint8_t in_group; // the joined column's number within its group
} column_part;

BEGIN_UNPADDED
typedef struct {
    int32_t groups; // 0 if there is no copy
    int32_t bins;   // of the joined column that has most
    // [rows][groups * GROUP_COLUMNS] A cell is not a bin, but the place of that bin's gradient sum
    // among the words of the group's histogram.
    uint16_t *cells;
    const int32_t *first_part; // [groups * GROUP_COLUMNS + 1] each joined column's first dense one
    const column_part *parts;  // one for each column of each tile, padding included
} joined_columns;
END_UNPADDED

// Lays out and allocates the copy, if the device is a GPU that gains from one and has the room.
// The cells are left for grow_ops.join to fill. `joined` must be zeroed, and must not move.
stave_status joined_columns_open(const shard *data, joined_columns *joined);
// Frees the copy once queued work is done with it, and zeros `joined`.
void joined_columns_close(device *dev, joined_columns *joined);
