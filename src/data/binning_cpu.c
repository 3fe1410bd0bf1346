// Sampling, cutting and binning on the CPU.
#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/binning.h"

// A thread takes a block of cells whose values, cuts and results stay in its cache.
enum { BLOCK_ROWS = 256, BLOCK_COLUMNS = 16 };

static int64_t row_stride(int64_t columns) {
    return columns;
}

static void collect(device *dev, const float *values, int64_t first, int64_t rows,
                    const cut_sample *sample) {
    const int64_t columns = sample->columns;
#pragma omp parallel for collapse(2) num_threads(dev->threads)
    for (int64_t left = 0; left < columns; left += BLOCK_COLUMNS)
        for (int64_t top = 0; top < rows; top += BLOCK_ROWS)
            for (int64_t c = left; c < min_i64(left + BLOCK_COLUMNS, columns); c++)
                for (int64_t r = top; r < min_i64(top + BLOCK_ROWS, rows); r++)
                    sample->keys[c * sample->rows + first + r] = key_of(values[r * columns + c]);
}

// Sorts by bytes, lowest first, and returns whichever of the two arrays holds the result.
static const uint32_t *sort_keys(uint32_t *keys, uint32_t *spare, int count) {
    int starts[4][256] = {{0}};
    for (int i = 0; i < count; i++)
        for (int byte = 0; byte < 4; byte++) starts[byte][keys[i] >> 8 * byte & 0xff]++;
    for (int byte = 0; byte < 4; byte++) {
        int *start = starts[byte];
        if (start[keys[0] >> 8 * byte & 0xff] == count) continue;
        for (int digit = 0, before = 0; digit < 256; digit++) {
            const int held = start[digit];
            start[digit] = before;
            before += held;
        }
        for (int i = 0; i < count; i++) spare[start[keys[i] >> 8 * byte & 0xff]++] = keys[i];
        uint32_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

static stave_status find_cuts(device *dev, const cut_sample *sample, float *cuts, int32_t *counts) {
    const int rows = (int)sample->rows;
    uint32_t *spare;
    TRY(ALLOCATE(spare, sample->rows * dev->threads));
#pragma omp parallel for schedule(dynamic) num_threads(dev->threads)
    for (int64_t c = 0; c < sample->columns; c++) {
        const uint32_t *sorted =
            sort_keys(sample->keys + c * rows, spare + omp_get_thread_num() * sample->rows, rows);
        counts[c] = cuts_pick(sorted, rows, sample->bins, sample->partial, cuts + c * CUT_STRIDE);
    }
    free(spare);
    return STAVE_OK;
}

static void bin(device *dev, const float *values, int64_t first, int64_t rows, const float *cuts,
                const shard *data, int64_t *missing) {
    const int64_t columns = data->columns;
    const bin_matrix by_row = data->by_row, by_column = data->by_column;
    int any = 0;
#pragma omp parallel for collapse(2) reduction(| : any) num_threads(dev->threads)
    for (int64_t top = 0; top < rows; top += BLOCK_ROWS)
        for (int64_t left = 0; left < columns; left += BLOCK_COLUMNS)
            for (int64_t r = top; r < min_i64(top + BLOCK_ROWS, rows); r++)
                for (int64_t c = left; c < min_i64(left + BLOCK_COLUMNS, columns); c++) {
                    const uint8_t cell = bin_of(cuts + c * CUT_STRIDE, 1, values[r * columns + c]);
                    *bin_cell(by_row, first + r, c) = *bin_cell(by_column, first + r, c) = cell;
                    any |= cell == MISSING_BIN;
                }
    *missing |= any;
}

const binning_ops binning_cpu = {row_stride, collect, find_cuts, bin};
