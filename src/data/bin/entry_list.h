// Builds a shard's sparse storage, some rows at a time.
#pragma once

#include "data/bin/binning.h"

// How one of a pass's columns is read.
typedef struct {
    bin_rule rule;      // this and the next three are for a column of entries
    uint32_t first_bin; // in the numbering of all such columns' bins
    uint16_t common_bin;
    bool zero_is_common;
    int32_t slot; // its column in a chunk, or NO_SLOT if it is read from sparse rows
} pass_column;

enum { NO_SLOT = -1 };

typedef struct {
    device *dev;
    unlisted_bins cells; // if the entries are listed on the device; the rest is for the host
    const pass_column *columns;
    int32_t *in_chunk; // the pass's columns of entries that have a slot, in the shard's order
    int64_t in_chunk_count;

    int64_t rows, *row_start; // so far
    uint32_t *entries, *unpacked;
    int64_t capacity, unpacked_capacity;
    bool any_missing;
} entry_list;

// The memory that a GPU needs, besides the shard, to list the entries of a dense table of this
// shape. It is 0 if they are to be listed on the host.
int64_t entry_list_device_bytes(device *dev, int64_t rows, int64_t columns);

// `places` has the pass's column for each of the shard's. The slots of `columns` must be set, and
// this fills in the rest. Close the list after a failure too.
stave_status entry_list_open(entry_list *list, shard *data, const int32_t *places,
                             pass_column *columns, bool on_device);
// On the host, adds the next rows, from a chunk in host memory and, unless that is NULL, from
// `sparse`.
stave_status entry_list_add(entry_list *list, value_chunk chunk, const sparse_rows *sparse);
// Fills `by_entry`.
stave_status entry_list_finish(entry_list *list, shard *data);
void entry_list_close(entry_list *list);
