// This rank's columns as bins on its device, with what training needs of the table.
#pragma once

#include "data/bin/cuts.h"
#include "data/bin/entries.h"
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

typedef struct stave_shard {
    comm *ranks;
    int64_t rows;
    // The shard's columns are `columns` of bytes, and then those of `by_entry`. A table's column
    // that cannot be split is on no rank. One with more cuts than a byte can number may be several
    // adjacent columns of bytes, each with the next of its cuts.
    int64_t columns;
    int32_t *global_column; // of each; ascending within each of the two kinds
    int32_t *cut_count;     // of each: it has two more bins than this, with the missing one
    int64_t *cut_start;     // of each, in `cuts`
    float *cuts;            // a categorical column has none: a category's bin is 1 + its code
    int64_t cut_total;      // the length of `cuts`
    uint16_t *common_bin;   // of each: where most of the sampled rows are
    int64_t max_bins;       // the option that it was built with
    bool any_missing;       // on any rank
    bool any_categorical;
    party_map parties;

    int32_t *splittable; // the table's columns that are on any rank, ascending
    int64_t splittable_count;
    int32_t *splittable_place; // of each of the shard's columns, in that list

    bin_matrix by_row; // on the GPU, rows are padded with MISSING_BIN to a multiple of 32
    // For reading one column: `by_row` itself, or a copy whose columns are padded with MISSING_BIN
    // to a multiple of 128. It is a copy if that costs little, or trees take few of its columns.
    bin_matrix by_column;
    entry_matrix by_entry; // all zeros where it has no columns
    int64_t entry_count;

    // Copied from the table, and the same on every rank. A shard that is built like another has
    // that one's columns, names and categories. A party has empty names and no categories for other
    // parties' columns, its own file's `dropped`, and no labels unless it is the holder.
    char *origin;
    int64_t table_columns;
    char **names;
    int64_t *dropped, dropped_count;
    table_labels labels;
    float *weights;
    categories *categories;
    int64_t *group_start, groups;
    double *margins;
    int64_t margin_outputs;
} shard;

static inline int64_t shard_columns(const shard *data) {
    return data->columns + data->by_entry.columns;
}

// The threshold of a split of a column of numbers after one of its bins, other than the missing.
static inline float shard_threshold(const shard *data, int64_t column, int64_t bin) {
    if (bin > data->cut_count[column]) return FLT_MAX;
    return data->cuts[data->cut_start[column] + bin - 1];
}

// Where the columns that fit in one byte go. It changes speed and memory, and never the model.
typedef enum { STORE_AUTO, STORE_BYTES, STORE_ENTRIES } storage_option;

// Collective. Reads the options max-bins and colsample. Only a custom objective needs no labels.
stave_status shard_build(table *source, const stave_options *options, shard **out);
stave_status shard_build_stored(table *source, const stave_options *options, storage_option storage,
                                shard **out);
// Collective. Bins other rows as `training` is binned, with the same columns on each rank. It finds
// the columns and their categories as prediction does.
stave_status shard_build_like(table *source, const shard *training, shard **out);
// Collective. Fills in all that a shard says of its columns, with an estimate of its entries, and
// reads no more than that takes. It has no bins.
stave_status shard_outline(table *source, const stave_options *options, shard **out);
void shard_free(shard *data);
// Whether bins of this shape are kept column by column as well.
bool shard_keeps_copy(device *dev, int64_t rows, int64_t columns, bool samples_columns);
// Fills `by_column`, once `by_row` is whole.
stave_status shard_copy_by_column(shard *data, bool samples_columns);
// The device memory that finding the cuts of so many columns takes, of which `kept` stays until the
// bins are made.
int64_t shard_sample_bytes(device *dev, int64_t rows, int64_t columns, int64_t max_bins, bool alone,
                           int64_t *kept);

// Collective. A hash of the bins, cuts, names and per-row fields, whatever the ranks and devices.
stave_status shard_digest(const shard *data, uint64_t *digest);
// Collective. As stave_shard_save() and stave_shard_load().
stave_status shard_save(const shard *data, const char *pattern);
stave_status shard_load(comm *ranks, const char *pattern, const stave_options *options,
                        shard **out);

static inline bool options_sample_columns(const stave_options *options) {
    return options->colsample < 0.5;
}

END_C
