// Builds a shard's sparse storage. A GPU lists the entries of a dense table, whose values it gets
// anyway. Those of a sparse table are listed on the host, and uploaded.
#include "data/bin/entry_list.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort/sort.h"

enum { PARALLEL_CELLS = 16384 }; // fewer are not worth waking threads for
enum { AHEAD = 16 };             // how many sparse cells early their columns' cuts are fetched

// A GPU lists the entries itself if their cells' bins take at most an eighth of its free memory.
enum { MEMORY_DIVISOR = 8 };

int64_t entry_list_device_bytes(device *dev, int64_t rows, int64_t columns) {
    if (dev->kind != DEVICE_CUDA || !columns) return 0;
    const int64_t bytes = rows * columns * (int64_t)sizeof(uint16_t);
    return bytes <= device_available(dev) / MEMORY_DIVISOR ? bytes : 0;
}

// `bin_start` is a host array as long as the device's.
static stave_status number_bins(shard *data, uint32_t *bin_start) {
    entry_matrix *matrix = &data->by_entry;
    for (int64_t i = 0; i < matrix->columns; i++) {
        const int64_t end = (int64_t)bin_start[i] + data->cuts.count[data->columns + i] + 2;
        if (end > INT32_MAX)
            return FAIL(STAVE_ERROR_INPUT,
                        "%s: one rank's columns have more than %d bins in all; lower --max-bins, "
                        "or use more ranks",
                        data->meta.origin, INT32_MAX);
        bin_start[i + 1] = (uint32_t)end;
    }
    matrix->bins = bin_start[matrix->columns];
    device *dev = comm_device(data->ranks);
    TRY(DEVICE_UPLOAD(dev, data, matrix->bin_start, bin_start, matrix->columns + 1));
    return DEVICE_UPLOAD(dev, data, matrix->common_bin, data->common_bin + data->columns,
                         matrix->columns);
}

static stave_status open_on_device(entry_list *list, shard *data) {
    int64_t *row_start;
    TRY(DEVICE_ALLOCATE(list->dev, data, row_start, data->rows + 1));
    device_zero(list->dev, row_start, sizeof *row_start);
    data->by_entry.row_start = row_start;
    list->cells.counts = row_start + 1;
    return DEVICE_ALLOCATE(list->dev, list, list->cells.bins, data->rows * data->by_entry.columns);
}

static stave_status open_on_host(entry_list *list, const shard *data, const int32_t *places,
                                 pass_column *columns, const uint32_t *bin_start) {
    TRY(ALLOCATE(list->in_chunk, data->by_entry.columns));
    TRY(ALLOCATE(list->row_start, data->rows + 1));
    // Until the list is finished, `entry_count` is the sample's estimate, or 0.
    TRY(RESERVE(list->entries, list->capacity, data->entry_count + data->entry_count / 16 + 1));
    for (int64_t i = 0; i < data->by_entry.columns; i++) {
        const int64_t column = data->columns + i;
        pass_column *read = &columns[places[column]];
        read->rule = shard_rule(data, column);
        read->first_bin = bin_start[i];
        read->common_bin = data->common_bin[column];
        read->zero_is_common = shard_zero_is_common(data, column);
        if (read->slot != NO_SLOT) list->in_chunk[list->in_chunk_count++] = places[column];
    }
    return STAVE_OK;
}

stave_status entry_list_open(entry_list *list, shard *data, const int32_t *places,
                             pass_column *columns, bool on_device) {
    *list = (entry_list){.dev = comm_device(data->ranks), .columns = columns};
    uint32_t *bin_start;
    TRY(ALLOCATE(bin_start, data->by_entry.columns + 1));
    stave_status status = number_bins(data, bin_start);
    if (!status)
        status = on_device ? open_on_device(list, data)
                           : open_on_host(list, data, places, columns, bin_start);
    free(bin_start);
    return status;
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
    const int threads = cells >= PARALLEL_CELLS ? list->dev->threads : 1;
    list_loop loop = {list, chunk, sparse, start};
    parallel_for(threads, divide_up(chunk.rows, HOST_LANES), 1, list_blocks, &loop);
    for (int64_t r = 0; r < chunk.rows; r++) start[r + 1] += start[r];
    TRY(RESERVE(list->entries, list->capacity, start[chunk.rows]));
    parallel_for(threads, chunk.rows, 1, pack_rows, &loop);
    list->rows += chunk.rows;
    return STAVE_OK;
}

// Adds up the rows' counts, which then are their ends.
static stave_status finish_on_device(entry_list *list, shard *data) {
    device *dev = list->dev;
    const sort_ops *sorter = sort_ops_of(dev);
    sort_space space = {data->rows, .scratch_bytes = sorter->scratch_bytes(dev, data->rows)};
    TRY(DEVICE_ALLOCATE(dev, list, space.scratch, (int64_t)space.scratch_bytes));
    sorter->accumulate(dev, &space, list->cells.counts);
    device_copy(dev, &data->entry_count, data->by_entry.row_start + data->rows,
                sizeof data->entry_count);
    TRY(device_wait(dev));
    uint32_t *entries;
    TRY(DEVICE_ALLOCATE(dev, data, entries, data->entry_count));
    binning_for(dev)->list_entries(dev, list->cells.bins, data->rows, data->by_entry, entries);
    data->by_entry.entries = entries;
    return STAVE_OK;
}

stave_status entry_list_finish(entry_list *list, shard *data) {
    if (list->cells.bins) return finish_on_device(list, data);
    entry_matrix *matrix = &data->by_entry;
    TRY(DEVICE_UPLOAD(list->dev, data, matrix->row_start, list->row_start, data->rows + 1));
    data->entry_count = list->row_start[data->rows];
    return DEVICE_UPLOAD(list->dev, data, matrix->entries, list->entries, data->entry_count);
}

void entry_list_close(entry_list *list) {
    if (list->dev) device_release(list->dev, list);
    free(list->in_chunk);
    free(list->row_start);
    free(list->entries);
    free(list->unpacked);
}
