// Sparse storage: columns that are kept as lists of entries, because they are sparse or have too
// many bins for bytes.
//
// The bins of all such columns are numbered end to end, each column's missing bin first. A row has
// an entry for each column whose cell is not in that column's common bin.
#pragma once

#include "base/portable.h"

// All arrays are in device memory.
typedef struct {
    int64_t columns, bins;
    const uint32_t *bin_start;  // [columns + 1]
    const uint16_t *common_bin; // [columns], counted from the column's start
    const int64_t *row_start;   // [rows + 1]
    const uint32_t *entries;    // numbers of bins, ascending within a row
} entry_matrix;

// A cell's bin, counted from its column's start. A row has at most one entry for each column, which
// leaves little to search in a row that is nearly full.
SHARED uint32_t entry_bin(const entry_matrix *matrix, int64_t row, int64_t column) {
    const uint32_t first = matrix->bin_start[column];
    const int64_t end = matrix->row_start[row + 1];
    const int64_t start = matrix->row_start[row];
    int64_t low = max_i64(start, end - (matrix->columns - column));
    for (int64_t high = min_i64(end, start + column); low < high;) {
        const int64_t middle = (low + high) / 2;
        if (matrix->entries[middle] < first)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < end && matrix->entries[low] < matrix->bin_start[column + 1])
        return matrix->entries[low] - first;
    return matrix->common_bin[column];
}
