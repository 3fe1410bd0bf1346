// A shard's bins on the host, and checking them against the raw values.
#pragma once

#include "tables.h"

static inline void *fetch(const void *memory, int64_t count, size_t size) {
    void *copy;
    ASSERT_OK(host_allocate(&copy, count, size));
    device_copy(test_device(), copy, memory, (size_t)count * size);
    ASSERT_OK(device_wait(test_device()));
    return copy;
}

// Also checks the padding, and that both matrices agree.
static inline void fetch_bytes(const shard *data, uint16_t *bins) {
    const bool copied = data->by_column.cells != data->by_row.cells;
    bin_matrix by_row = data->by_row, by_column = data->by_column;
    by_row.cells = fetch(by_row.cells, data->rows * by_row.row_stride, 1);
    by_column.cells = fetch(by_column.cells, copied * data->columns * by_column.column_stride, 1);
    int64_t wrong = 0;
    for (int64_t r = 0; r < data->rows; r++)
        for (int64_t c = 0; c < by_row.row_stride; c++) {
            if (c < data->columns) bins[r * shard_columns(data) + c] = *bin_cell(by_row, r, c);
            wrong += c >= data->columns && *bin_cell(by_row, r, c) != MISSING_BIN;
        }
    for (int64_t c = 0; copied && c < data->columns; c++)
        for (int64_t r = 0; r < by_column.column_stride; r++)
            wrong += *bin_cell(by_column, r, c) !=
                     (r < data->rows ? *bin_cell(by_row, r, c) : MISSING_BIN);
    ck_assert_int_eq(wrong, 0);
    free(by_row.cells);
    free(by_column.cells);
}

// Also checks that rows have an entry for each uncommon cell, and no others.
static inline void fetch_entries(const shard *data, uint16_t *bins) {
    const entry_matrix held = data->by_entry;
    uint32_t *bin_start = fetch(held.bin_start, held.columns + 1, sizeof *bin_start);
    uint16_t *common = fetch(held.common_bin, held.columns, sizeof *common);
    int64_t *row_start = fetch(held.row_start, data->rows + 1, sizeof *row_start);
    uint32_t *entries = fetch(held.entries, data->entry_count, sizeof *entries);
    const entry_matrix copy = {held.columns, held.bins, bin_start, common, row_start, entries};
    int64_t uncommon = 0, wrong = 0;
    for (int64_t c = 0; c < held.columns; c++) {
        const int64_t column = data->columns + c;
        wrong += (int64_t)(bin_start[c + 1] - bin_start[c]) != data->cuts.count[column] + 2;
        for (int64_t r = 0; r < data->rows; r++) {
            const uint32_t bin = entry_bin(&copy, r, c);
            bins[r * shard_columns(data) + column] = (uint16_t)bin;
            uncommon += bin != data->common_bin[column];
        }
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(held.bins, bin_start[held.columns]);
    ck_assert_int_eq(uncommon, data->entry_count);
    free(bin_start);
    free(common);
    free(row_start);
    free(entries);
}

// Also checks the padding.
static inline void fetch_two_bits(const shard *data, uint16_t *bins) {
    two_bit_matrix copy = data->two_bit;
    const int64_t row_bytes = two_bit_row_bytes(copy.columns);
    copy.cells = fetch(copy.cells, data->rows * row_bytes, 1);
    int64_t wrong = 0;
    for (int64_t r = 0; r < data->rows; r++)
        for (uint32_t c = 0; c < row_bytes * CELLS_PER_BYTE; c++) {
            const uint16_t bin = (uint16_t)two_bit_bin(&copy, r, c);
            if (c < copy.columns)
                bins[r * shard_columns(data) + shard_first_two_bit(data) + c] = bin;
            wrong += c >= copy.columns && bin != MISSING_BIN;
        }
    ck_assert_int_eq(wrong, 0);
    free(copy.cells);
}

// The bins of this rank's columns, row-major.
static inline uint16_t *fetch_bins(const shard *data) {
    uint16_t *bins;
    ASSERT_OK(ALLOCATE(bins, data->rows * shard_columns(data)));
    fetch_bytes(data, bins);
    if (data->by_entry.columns) fetch_entries(data, bins);
    if (data->two_bit.columns) fetch_two_bits(data, bins);
    return bins;
}

static inline bool bin_holds(const shard *data, int64_t column, int bin, float value) {
    const categories *known =
        data->schema.categories ? &data->schema.categories[data->global_column[column]] : NULL;
    if (bin > data->cuts.count[column] + 1) return false;
    if (known && known->count) {
        if (bin != MISSING_BIN) return known->values[bin - 1] == value;
        for (int64_t i = 0; i < known->count; i++)
            if (known->values[i] == value) return false;
        return true;
    }
    if (isnan(value) || bin == MISSING_BIN) return isnan(value) && bin == MISSING_BIN;
    return value <= shard_threshold(data, column, bin) &&
           (bin == 1 || value > shard_threshold(data, column, bin - 1));
}

// Collective. Every cell is in the bin that the thresholds or categories give its raw value.
static inline void assert_binned(const shard *data, const made_table *made) {
    const int64_t columns = shard_columns(data);
    uint16_t *bins = fetch_bins(data);
    int64_t wrong = 0, missing = 0;
    ck_assert_int_eq(data->rows, made->rows);
    for (int64_t c = 0; c < columns; c++) {
        wrong += data->splittable[data->splittable_place[c]] != data->global_column[c];
        wrong += c && c != data->columns && c != shard_first_two_bit(data) &&
                 data->global_column[c] < data->global_column[c - 1];
        for (int64_t r = 0; r < data->rows; r++) {
            const int bin = bins[r * columns + c];
            wrong +=
                !bin_holds(data, c, bin, made->values[r * made->columns + data->global_column[c]]);
            missing |= bin == MISSING_BIN;
        }
    }
    ck_assert_int_eq(wrong, 0);
    ASSERT_OK(comm_max_host(data->ranks, &missing, 1));
    ck_assert_int_eq(data->any_missing, missing);
    free(bins);
}
