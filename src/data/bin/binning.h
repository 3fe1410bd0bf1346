// The steps from a table's values to bins, and the operations that each back end supplies for them.
#pragma once

#include "base/device/staging.h"
#include "data/bin/distinct.h"
#include "data/bin/sample_rows.h"
#include "data/bin/shard.h"

BEGIN_C

// ---- The back ends ----

enum { COLUMN_PADDING = 128 }; // the columns of a copy are a multiple of this long

enum { SORT_KEYS = 1 << 25 }; // that a GPU sorts at once, which bounds its scratch memory

// A GPU fetches 64 bytes at a time, so rows do not straddle more of those than they must.
static inline int64_t gpu_row_stride(int64_t columns) {
    return round_up(columns, columns <= 32 ? 32 : 64);
}

// A sample of some columns, in device memory.
typedef struct {
    uint32_t *keys; // [columns][shape.rows]
    int64_t columns;
    sample_shape shape;
    const int32_t *first_copy; // as in drawn_rows
} cut_sample;

// Stores the key of a cell of the `row`th row that was drawn.
SHARED void sample_store(const cut_sample *sample, int64_t column, int64_t row, uint32_t key) {
    uint32_t *keys = sample->keys + column * sample->shape.rows;
    if (!sample->first_copy)
        keys[row] = key;
    else
        for (int32_t at = sample->first_copy[row]; at < sample->first_copy[row + 1]; at++)
            keys[at] = key;
}

SHARED int64_t cut_room(const cut_sample *sample) {
    return most_cuts(sample->shape, sample->shape.rows);
}

typedef struct {
    bin_rule rule;
    int32_t source; // the column of the values that it is made from
} byte_rule;

// Some rows of values, row-major.
typedef struct {
    const float *values;
    int64_t first, rows, width;
} value_chunk;

enum { HOST_LANES = 16 }; // the rows that a thread bins in step

// Copies a column's values from row `top` on, with zeros past the chunk's end. Returns their count.
static inline int chunk_lanes(value_chunk chunk, int64_t top, int64_t column,
                              float values[HOST_LANES]) {
    const int count = (int)min_i64(HOST_LANES, chunk.rows - top);
    for (int i = 0; i < HOST_LANES; i++)
        values[i] = i < count ? chunk.values[(top + i) * chunk.width + column] : 0;
    return count;
}

// bins_of() for HOST_LANES values, arranged for a CPU.
void bins_of_lanes(bin_rule rule, const float values[HOST_LANES], int32_t bins[HOST_LANES]);

// The columns of sparse storage with a bin for every cell, on their way to becoming entries.
typedef struct {
    uint16_t *bins;  // [rows][columns]
    int64_t *counts; // by row: its cells that are outside their common bins
} unlisted_bins;

// All pointers are to device memory, other than those to the sample and the shard themselves.
typedef struct {
    // The bytes between rows of a shard of so many columns.
    int64_t (*row_stride)(int64_t columns);
    // Adds the chunk's first `sample->columns` columns to the sample.
    void (*collect)(device *dev, value_chunk chunk, const cut_sample *sample);
    // Fills a summary for each column, and its cuts, cut_room() apart. It overwrites the keys.
    stave_status (*find_cuts)(device *dev, const cut_sample *sample, float *cuts,
                              column_summary *summaries);
    // Fills rows of `by_row`, and sets *missing to 1 if a value is missing.
    void (*bin)(device *dev, value_chunk chunk, const byte_rule *rules, const shard *data,
                int64_t *missing);
    // Fills `by_column` from `by_row`.
    void (*transpose)(device *dev, const shard *data);
    // As bin(), for `two_bit`. `rules` starts at the first 2-bit column's.
    void (*pack)(device *dev, value_chunk chunk, const byte_rule *rules, two_bit_matrix matrix,
                 int64_t *missing);
    // Adds the values of the chunk's columns to those that have been seen.
    void (*add_distinct)(device *dev, value_chunk chunk, distinct_values seen);
    // These two are NULL on the CPU. The first is as bin(), and `rules` starts at the first column
    // of `matrix`. The second writes the entries, once `matrix` has its rows' starts.
    void (*count_entries)(device *dev, value_chunk chunk, const byte_rule *rules,
                          entry_matrix matrix, unlisted_bins cells, int64_t *missing);
    void (*list_entries)(device *dev, const uint16_t *bins, int64_t rows, entry_matrix matrix,
                         uint32_t *entries);
} binning_ops;

extern const binning_ops binning_cpu, binning_cuda;

static inline const binning_ops *binning_for(const device *dev) {
    return dev->kind == DEVICE_CUDA ? &binning_cuda : &binning_cpu;
}

// On the host. Returns whichever of the two arrays holds the result.
const uint32_t *sort_keys(uint32_t *keys, uint32_t *scratch, int count);

// ---- Passes ----

// The values of --rare-values and --weighted-cuts.
typedef struct {
    bool finds_rare_values, follows_weights;
} cut_method;

// A table, with the buffers through which its values reach the device.
typedef struct {
    table *source;
    device *dev;
    cut_method method;
    stage buffers;
    int64_t cells; // that a buffer holds
    float *cached; // all of the table's values, row-major on the device; or NULL
} value_stream;

// How many values a buffer holds, for a table of so many cells.
int64_t stream_chunk_cells(const device *dev, int64_t cells);
// Close the stream after a failure too.
stave_status stream_open(value_stream *input, table *source);
void stream_close(value_stream *input);

// Receives a chunk in device memory, which stays valid for the work that it queues.
typedef void (*chunk_sink)(void *context, value_chunk chunk);

typedef struct {
    int64_t width;
    // Writes a view's rows, from `first` on, to host memory. NULL reads every column, and
    // leaves values that are on the device there.
    stave_status (*read)(void *context, const batch *view, int64_t first, int64_t rows, float *out);
    chunk_sink use; // with NULL, they stay on the host
    void *context;
} chunk_handler;

// Collective. A pass over a table that sends its cells to the device in bounded chunks.
stave_status stream_scan(value_stream *input, const selection *cells, const chunk_handler *handler);
// For a job of one rank. If the device has room, it caches the whole table there, so that later
// passes need not read it again.
stave_status stream_cache(value_stream *input, const selection *all);
bool stream_would_cache(device *dev, int64_t cells);
// Hands over the cached values, each row from `column` on.
void stream_replay(const value_stream *input, int64_t column, chunk_sink use, void *context);
// Reads the next rows of a view: one at least, `most_rows` at most, and about a chunk of cells.
stave_status read_sparse_chunk(const batch *view, int64_t first, int64_t most_rows, int threads,
                               sparse_rows *out);

// ---- The steps ----

// The cuts of the table's columns [first, end), in host memory that the caller frees.
typedef struct {
    int64_t first, end;
    sample_shape shape;
    column_summary *summaries;
    float *cuts; // end to end
    int64_t cut_count, cut_capacity;
} found_cuts;

// Collective. Fills in `found` from its `first`, `end` and `shape.bins`. Ranks differ in columns.
stave_status choose_cuts(value_stream *input, found_cuts *found);
// These two are collective. Each fills the cuts and summaries of `found`, which has no cuts yet,
// for a list of columns. The second reads `found->shape`, which is that of the even sample.
stave_status cut_from_sample(value_stream *input, const drawn_rows *sample, const int32_t *columns,
                             int64_t count, found_cuts *found);
stave_status cut_from_all_rows(value_stream *input, const int32_t *columns, int64_t count,
                               found_cuts *found);
// Collective. One pass of cut_from_sample() for a sparse table, over the columns after the first
// `done`.
stave_status cut_sparse_columns(value_stream *input, const drawn_rows *sample,
                                const selection *cells, found_cuts *found, int64_t done);
// Collective. Warns, once for a table, of columns whose cuts are few because float32 has merged
// their values. `sample` has the rows that the cuts come from.
stave_status warn_of_lost_resolution(table *source, const found_cuts *found,
                                     const selection *sample);
// Appends a column's cuts to the `cut_count` that are kept. They lie later in the same array.
void keep_cuts(found_cuts *found, int64_t column, const float *cuts);

// Collective. Gives each rank its columns with their cuts, and chooses how each is stored on a
// device of this kind.
stave_status shard_take_columns(value_stream *input, storage_option storage, device_kind kind,
                                shard *data);
bin_rule shard_rule(const shard *data, int64_t column);
// Whether a zero is a value in the column's common bin, and so needs no entry.
bool shard_zero_is_common(const shard *data, int64_t column);

// Collective. Fills `by_row`, `by_entry` and `two_bit`, and sets `any_missing` for this rank.
// `found` gives the table's column for each column that `global_column` numbers, or is NULL if they
// are the same.
stave_status shard_fill(value_stream *input, const int32_t *found, shard *data);
// Takes a shard whose `by_row` and `two_bit` are in host memory, which the caller keeps, and puts
// all those columns on the device as bytes.
stave_status shard_upload_as_bytes(shard *data);

END_C
