// Builds a shard's sparse storage on the host. The entries are smaller than the values that they
// come from, so less has to travel to a GPU.
#include "data/bin/entry_list.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"

enum { PARALLEL_CELLS = 16384 }; // fewer are not worth waking threads for
enum { AHEAD = 16 };             // how many sparse cells early their columns' cuts are fetched

stave_status entry_list_open(entry_list *list, const shard *data, const int32_t *places,
                             pass_column *columns) {
    const int64_t count = data->by_entry.columns;
    *list = (entry_list){.threads = comm_device(data->ranks)->threads, .columns = columns};
    TRY(ALLOCATE(list->in_chunk, count));
    TRY(ALLOCATE(list->bin_start, count + 1));
    TRY(ALLOCATE(list->row_start, data->rows + 1));
    // Until the list is finished, `entry_count` is the sample's estimate, or 0.
    TRY(RESERVE(list->entries, list->capacity, data->entry_count + data->entry_count / 16 + 1));
    for (int64_t i = 0; i < count; i++) {
        const int64_t column = data->columns + i;
        const int64_t end = (int64_t)list->bin_start[i] + data->cuts.count[column] + 2;
        if (end > INT32_MAX)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: one rank's columns have more than %d bins in all; lower --max-bins, "
                        "or use more ranks",
                        data->meta.origin, INT32_MAX);
        list->bin_start[i + 1] = (uint32_t)end;
        pass_column *read = &columns[places[column]];
        read->rule = shard_rule(data, column);
        read->first_bin = list->bin_start[i];
        read->common_bin = data->common_bin[column];
        read->zero_is_common = shard_zero_is_common(data, column);
        if (read->slot != NO_SLOT) list->in_chunk[list->in_chunk_count++] = places[column];
    }
    return STAVE_OK;
}

// One row's entries, as they are found.
typedef struct {
    uint32_t *entries;
    int64_t count;
    bool unordered, any_missing;
} row_list;

static inline void list_cell(row_list *row, const pass_column *column, int32_t bin) {
    row->any_missing |= bin == MISSING_BIN;
    if (bin == column->common_bin) return;
    const uint32_t entry = column->first_bin + (uint32_t)bin;
    row->unordered |= row->count && entry < row->entries[row->count - 1];
    row->entries[row->count++] = entry;
}

static int compare_entries(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

// Where a row's entries are first written, with room for one from each of its cells.
static int64_t unpacked_start(const entry_list *list, const sparse_rows *sparse, int64_t r) {
    return r * list->in_chunk_count + (sparse ? sparse->row_start[r] : 0);
}

static void list_chunk_column(row_list rows[HOST_LANES], value_chunk chunk, int64_t top,
                              const pass_column *column) {
    float values[HOST_LANES];
    int32_t bins[HOST_LANES];
    const int count = chunk_lanes(chunk, top, column->slot, values);
    int others = !column->zero_is_common;
    for (int i = 0; i < HOST_LANES; i++) others |= values[i] != 0;
    if (!others) return;
    bins_of_lanes(column->rule, values, bins);
    for (int i = 0; i < count; i++) list_cell(&rows[i], column, bins[i]);
}

static void list_sparse_row(row_list *row, const pass_column *columns, const sparse_rows *sparse,
                            int64_t r) {
    const int64_t last = sparse->row_start[sparse->rows] - 1;
    for (int64_t i = sparse->row_start[r]; i < sparse->row_start[r + 1]; i++) {
        __builtin_prefetch(&columns[sparse->columns[min_i64(i + AHEAD + AHEAD, last)]]);
        __builtin_prefetch(columns[sparse->columns[min_i64(i + AHEAD, last)]].rule.boundaries);
        const pass_column *column = &columns[sparse->columns[i]];
        if (column->slot == NO_SLOT)
            list_cell(row, column, bin_of(column->rule, sparse->values[i]));
    }
}

// Lists HOST_LANES rows from `top` on, and sets their counts. Returns whether a cell is missing.
static bool list_rows(const entry_list *list, value_chunk chunk, const sparse_rows *sparse,
                      int64_t top, int64_t *counts) {
    const int64_t count = min_i64(HOST_LANES, chunk.rows - top);
    row_list rows[HOST_LANES] = {0};
    for (int i = 0; i < count; i++)
        rows[i].entries = list->unpacked + unpacked_start(list, sparse, top + i);
    for (int64_t i = 0; i < list->in_chunk_count; i++)
        list_chunk_column(rows, chunk, top, &list->columns[list->in_chunk[i]]);
    bool any = false;
    for (int i = 0; i < count; i++) {
        row_list *row = &rows[i];
        if (sparse) list_sparse_row(row, list->columns, sparse, top + i);
        if (row->unordered)
            qsort(row->entries, (size_t)row->count, sizeof *row->entries, compare_entries);
        counts[top + i] = row->count;
        any |= row->any_missing;
    }
    return any;
}

typedef struct {
    entry_list *list;
    value_chunk chunk;
    const sparse_rows *sparse;
    int64_t *start;
} list_loop;

static void list_blocks(void *context, loop_range range) {
    const list_loop loop = *(list_loop *)context;
    bool any = false;
    for (int64_t block = range.begin; block < range.end; block++)
        any |= list_rows(loop.list, loop.chunk, loop.sparse, block * HOST_LANES, loop.start + 1);
    if (any) parallel_set(&loop.list->any_missing);
}

static void pack_rows(void *context, loop_range range) {
    const list_loop loop = *(list_loop *)context;
    const entry_list *list = loop.list;
    for (int64_t r = range.begin; r < range.end; r++)
        memcpy(list->entries + loop.start[r], list->unpacked + unpacked_start(list, loop.sparse, r),
               (size_t)(loop.start[r + 1] - loop.start[r]) * sizeof *list->entries);
}

stave_status entry_list_add(entry_list *list, value_chunk chunk, const sparse_rows *sparse) {
    const int64_t cells = unpacked_start(list, sparse, chunk.rows);
    TRY(RESERVE(list->unpacked, list->unpacked_capacity, cells + 1));
    int64_t *start = list->row_start + list->rows;
    const int threads = cells >= PARALLEL_CELLS ? list->threads : 1;
    list_loop loop = {list, chunk, sparse, start};
    parallel_for(threads, divide_up(chunk.rows, HOST_LANES), 1, list_blocks, &loop);
    for (int64_t r = 0; r < chunk.rows; r++) start[r + 1] += start[r];
    TRY(RESERVE(list->entries, list->capacity, start[chunk.rows]));
    parallel_for(threads, chunk.rows, 1, pack_rows, &loop);
    list->rows += chunk.rows;
    return STAVE_OK;
}

#define UPLOAD(data, array, items, count)                                                          \
    DEVICE_UPLOAD(comm_device((data)->ranks), data, array, items, count)

stave_status entry_list_finish(const entry_list *list, shard *data) {
    entry_matrix *matrix = &data->by_entry;
    matrix->bins = list->bin_start[matrix->columns];
    TRY(UPLOAD(data, matrix->bin_start, list->bin_start, matrix->columns + 1));
    TRY(UPLOAD(data, matrix->common_bin, data->common_bin + data->columns, matrix->columns));
    TRY(UPLOAD(data, matrix->row_start, list->row_start, data->rows + 1));
    data->entry_count = list->row_start[data->rows];
    return UPLOAD(data, matrix->entries, list->entries, data->entry_count);
}

void entry_list_close(entry_list *list) {
    free(list->in_chunk);
    free(list->bin_start);
    free(list->row_start);
    free(list->entries);
    free(list->unpacked);
}
