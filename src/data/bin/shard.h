// A shard: this rank's columns as bins on its device, with their cuts and the table's labels.
#pragma once

#include "data/bin/cuts.h"
#include "data/bin/entries.h"
#include "data/bin/two_bit.h"
#include "data/table/table.h"

BEGIN_C

enum { MOST_PARTS = 8 }; // columns of bytes that one column may become

// Bins in device memory. Cell (r, c) is cells[r * row_stride + c * column_stride].
typedef struct {
    uint8_t *cells;
    int64_t row_stride, column_stride;
} bin_matrix;

SHARED uint8_t *bin_cell(bin_matrix bins, int64_t row, int64_t column) {
    return bins.cells + row * bins.row_stride + column * bins.column_stride;
}

// The thresholds between the bins of a shard's columns, in host memory.
typedef struct {
    int32_t *count;   // by column. A column has two more bins than this, counting the missing bin
    int64_t *start;   // by column: the index of its first cut in `values`
    float *values;    // a categorical column has none here: a category's bin is 1 + its code
    int64_t total;    // the length of `values`
    int64_t max_bins; // the value of --max-bins that they were chosen with
    // Whether --weighted-cuts and --rare-values were on, and had work to do on this table.
    bool follow_weights, find_rare_values;
} shard_cuts;

// All the feature columns of the table that a shard was made from. It is the same on every rank,
// and a validation shard has the training shard's.
typedef struct {
    int64_t columns;
    char **names;                    // or NULL
    char **variants;                 // or NULL: see data/table/variant/variant.h
    categories *categories;          // by column; NULL if no column is categorical
    int64_t *dropped, dropped_count; // the file's columns that are not features, ascending
} table_schema;

typedef struct stave_shard {
    comm *ranks;
    int64_t rows;
    // The shard has `columns` columns of bytes, then those of `by_entry`, then those of `two_bit`.
    // A table's column that cannot be split is on no rank. One with more cuts than a byte can
    // number may become several adjacent columns of bytes, each with the next of its cuts.
    int64_t columns;
    int32_t *global_column; // by column: the table's column; ascending within each kind
    uint16_t *common_bin;   // by column: the bin that has the most sampled rows
    shard_cuts cuts;
    bool any_missing, any_categorical; // on any rank
    // How many columns before and after this rank's own are in tables that it cannot see. They have
    // empty names and no categories here. Both are 0 if all ranks opened one table together.
    struct {
        int64_t before, after;
    } unseen_columns;

    int32_t *splittable; // the table's columns that are on any rank, ascending
    int64_t splittable_count;
    int32_t *splittable_place; // by column: its index in `splittable`

    bin_matrix by_row; // on the GPU, rows are padded with MISSING_BIN to a multiple of 32
    // For reading one column: `by_row` itself, or a column-major copy whose columns are padded with
    // MISSING_BIN to a multiple of 128. shard_keeps_copy() says which.
    bin_matrix by_column;
    entry_matrix by_entry; // all zeros if it has no columns
    int64_t entry_count;
    two_bit_matrix two_bit;

    table_schema schema;
    labelled_rows meta; // a copy of the table's
    // Rank 0 has them all in memory, and the others only their name. If the table had none but left
    // rows out, they are the numbers of its rows in the file.
    row_ids ids;
    // A view owns only its `meta` and `left_out`; its other arrays are this shard's. Otherwise
    // NULL.
    const struct stave_shard *viewed;
    // By row, or NULL: those that a view's files left out. Their labels and so on are only
    // placeholders, so their weights must stay zero.
    bool *left_out;
} shard;

static inline const shard *shard_bins_owner(const shard *data) {
    return data->viewed ? data->viewed : data;
}

static inline int64_t shard_first_two_bit(const shard *data) {
    return data->columns + data->by_entry.columns;
}

static inline int64_t shard_columns(const shard *data) {
    return shard_first_two_bit(data) + data->two_bit.columns;
}

// Whether a column has the next cuts of the same feature as the column before it.
static inline bool shard_is_later_part(const shard *data, int64_t column) {
    return column && data->global_column[column] == data->global_column[column - 1];
}

// The columns whose names and categories this rank knows.
static inline column_span shard_own_columns(const shard *data) {
    const int64_t before = data->unseen_columns.before;
    return (column_span){before, data->schema.columns - before - data->unseen_columns.after};
}

// The threshold of a split of a column of numbers after one of its bins, other than the missing.
static inline float shard_threshold(const shard *data, int64_t column, int64_t bin) {
    if (bin > data->cuts.count[column]) return FLT_MAX;
    return data->cuts.values[data->cuts.start[column] + bin - 1];
}

// Where the columns that fit in one byte go. It changes speed and memory, and never the model.
// STORE_TWO_BITS takes every column that fits in 2 bits, and STORE_NO_TWO_BITS takes none. Both
// leave the other columns to STORE_AUTO.
typedef enum {
    STORE_AUTO,
    STORE_BYTES,
    STORE_ENTRIES,
    STORE_TWO_BITS,
    STORE_NO_TWO_BITS,
    STORAGE_OPTIONS
} storage_option;

// What --two-bit asks for.
storage_option storage_asked(const stave_options *options);
bool may_store_two_bits(storage_option storage);
// Whether STORE_AUTO gives a rank 2-bit columns, if it has this many that would fit.
bool two_bits_pay(int64_t columns, device_kind kind);

// Collective. Only a custom objective needs no labels.
stave_status shard_build(table *source, const stave_options *options, shard **out);
stave_status shard_build_stored(table *source, const stave_options *options, storage_option storage,
                                shard **out);
// Collective. The same for a table that has only some of a job's columns, so may have no labels and
// no features.
stave_status shard_build_partial(table *source, const stave_options *options, shard **out);
// Collective. Makes `any_missing` and `any_categorical` cover all ranks of the shard's job.
stave_status shard_share_flags(shard *data);
// Collective. Bins other rows as `training` is binned, with the same columns on each rank. It finds
// the columns and their categories as prediction does.
stave_status shard_build_like(table *source, const shard *training, shard **out);
// Collective. For planning: makes a shard that has its columns, its cuts and an estimate of its
// entries, but no bins. It reads only the rows that this takes. `kind` is the planned device.
stave_status shard_outline(table *source, const stave_options *options, device_kind kind,
                           shard **out);
// Collective. As stave_shard_view().
stave_status shard_view(const shard *data, const table *labelled, const int64_t *rows,
                        int64_t count, shard **out);
// Collective. As stave_shard_view_with_files().
stave_status shard_view_with_files(const shard *data, const stave_options *options, shard **out);
void shard_free(shard *data);
// Refuses options that ask for other cuts or storage than the shard has. The message calls the
// shard `name`.
stave_status shard_check_options(const shard *data, const stave_options *options, const char *name);
// Records in a new shard how its cuts are chosen.
void shard_note_cut_options(shard *data, const stave_options *options);
// Copies a table's IDs to the shard that is made from it.
stave_status shard_keep_ids(shard *data, const table *source);
// Whether the device can spare this much memory for a copy of bins that only saves time.
bool shard_has_room_for_copy(device *dev, int64_t bytes);
// Whether bins of this shape are kept column by column as well.
bool shard_keeps_copy(device *dev, int64_t rows, int64_t columns, bool samples_columns);
// Fills `by_column`, once `by_row` is whole.
stave_status shard_copy_by_column(shard *data, bool samples_columns);
// The device memory that finding the cuts of this many columns takes. Of that, `cached` bytes stay
// in use until the bins are made.
int64_t shard_sample_bytes(device *dev, int64_t rows, int64_t columns, int64_t max_bins, bool alone,
                           int64_t *cached);

// Copies the 2-bit columns to the host, some rows of one strip at a time. Row 0 of the view is the
// shard's row `first_row`.
typedef void (*strip_visitor)(void *context, strip_view strip, int64_t first_row, int64_t rows);
stave_status shard_visit_strips(const shard *data, strip_visitor visit, void *context);

// Collective. A hash of the bins, cuts, names and per-row fields, whatever the ranks and devices.
stave_status shard_digest(const shard *data, uint64_t *digest);
// Collective. As stave_shard_save() and stave_shard_load().
stave_status shard_save(const shard *data, const char *pattern);
stave_status shard_load(comm *ranks, const char *pattern, const stave_options *options,
                        shard **out);
// The same. 2-bit columns become bytes, unless may_store_two_bits() allows them.
stave_status shard_load_stored(comm *ranks, const char *pattern, const stave_options *options,
                               storage_option storage, shard **out);

static inline bool options_sample_columns(const stave_options *options) {
    return options->colsample < 0.5;
}

END_C
