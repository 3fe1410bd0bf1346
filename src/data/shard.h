// This rank's columns as one-byte bins on its device, with what training needs of the table.
#pragma once

#include "data/cuts.h"
#include "data/table.h"

BEGIN_C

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
    int64_t columns;        // this rank's; a column that cannot be split is on no rank
    int32_t *global_column; // of each, ascending
    int32_t *cut_count;     // of each
    float *cuts;            // CUT_STRIDE a column
    int64_t max_bins;       // the option that it was built with
    bool any_missing;       // on any rank

    bin_matrix by_row;    // on the GPU, rows are padded with MISSING_BIN to a multiple of 32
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
stave_status shard_build(table *source, const stave_options *options, shard **out);
void shard_free(shard *data);

END_C
