// Builds a shard's sparse storage on the host, some rows at a time, and uploads it to the device.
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
    int threads;
    const pass_column *columns;
    int32_t *in_chunk; // the pass's columns of entries that have a slot, in the shard's order
    int64_t in_chunk_count;
    uint32_t *bin_start;

    int64_t rows, *row_start; // so far
    uint32_t *entries, *unpacked;
    int64_t capacity, unpacked_capacity;
    bool any_missing;
} entry_list;

// `places` has the pass's column for each of the shard's. The slots of `columns` must be set, and
// this fills in the rest. Close the list after a failure too.
stave_status entry_list_open(entry_list *list, const shard *data, const int32_t *places,
                             pass_column *columns);
// Adds the next rows, from a chunk in host memory and, unless that is NULL, from `sparse`.
stave_status entry_list_add(entry_list *list, value_chunk chunk, const sparse_rows *sparse);
// Fills `by_entry`.
stave_status entry_list_finish(const entry_list *list, shard *data);
void entry_list_close(entry_list *list);
