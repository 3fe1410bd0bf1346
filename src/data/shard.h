// This rank's columns as one-byte bins on its device, with what training needs of the table.
#pragma once

#include "data/table.h"

BEGIN_C

// Bin 0 is missing. A value's bin is 1 + the number of its column's cuts that are below it.
enum { MISSING_BIN = 0, MAX_CUTS = 254, CUT_STRIDE = 256 };
enum { TILE_COLUMNS = 32 }; // columns whose histograms are built together

// Bins in device memory. Cell (r, c) is cells[r * row_stride + c * column_stride].
typedef struct {
    uint8_t *cells;
    int64_t row_stride, column_stride;
} bin_matrix;

typedef struct stave_shard {
    comm *ranks;
    int64_t rows;
    int64_t columns;        // this rank's; a column that cannot be split is on no rank
    int32_t *global_column; // of each, ascending
    int32_t *cut_count;     // of each
    float *cuts;            // CUT_STRIDE a column: ascending, then FLT_MAX
    int64_t max_bins;       // the option that it was built with
    bool any_missing;       // on any rank

    bin_matrix by_row;    // rows are padded to whole tiles with MISSING_BIN
    bin_matrix by_column; // for reading one column: a copy if the shard is narrow, else `by_row`

    // Copied from the table, and the same on every rank.
    char *origin;
    int64_t table_columns;
    char **names;
    int64_t *dropped, dropped_count;
    table_labels labels;
    float *weights;
} shard;

// Collective. Reads the option max-bins.
stave_status shard_build(table *data, const stave_options *options, shard **out);
void shard_free(shard *data);

END_C
