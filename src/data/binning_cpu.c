// Sampling, cutting and binning on the CPU.
#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/binning.h"

// A thread takes a block of cells whose values, cuts and results stay in its cache.
enum { BLOCK_ROWS = 256, BLOCK_COLUMNS = 16 };
enum { FEW_KEYS = 64 };

static int64_t row_stride(int64_t columns) {
    return columns;
}

static void collect(device *dev, piece part, const cut_sample *sample) {
    uint32_t *keys = sample->keys + part.first;
    const int64_t stride = sample->shape.rows;
#pragma omp parallel for collapse(2) num_threads(dev->threads)
    for (int64_t left = 0; left < sample->columns; left += BLOCK_COLUMNS)
        for (int64_t top = 0; top < part.rows; top += BLOCK_ROWS)
            for (int64_t c = left; c < min_i64(left + BLOCK_COLUMNS, sample->columns); c++)
                for (int64_t r = top; r < min_i64(top + BLOCK_ROWS, part.rows); r++)
                    keys[c * stride + r] = key_of(part.values[r * part.width + c]);
}

static const uint32_t *sort_few(uint32_t *keys, int count) {
    for (int i = 1; i < count; i++) {
        const uint32_t key = keys[i];
        int at = i;
        for (; at && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
        keys[at] = key;
    }
    return keys;
}

// Sorts by bytes, lowest first.
const uint32_t *sort_keys(uint32_t *keys, uint32_t *spare, int count) {
    if (count <= FEW_KEYS) return sort_few(keys, count);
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

static stave_status find_cuts(device *dev, const cut_sample *sample, float *cuts,
                              column_summary *summaries) {
    const int64_t rows = sample->shape.rows;
    uint32_t *spare;
    TRY(ALLOCATE(spare, rows * dev->threads));
#pragma omp parallel for schedule(dynamic) num_threads(dev->threads)
    for (int64_t c = 0; c < sample->columns; c++) {
        const uint32_t *keys =
            sort_keys(sample->keys + c * rows, spare + omp_get_thread_num() * rows, (int)rows);
        summaries[c] =
            cuts_pick((sorted_keys){.keys = keys}, sample->shape, cuts + c * cut_room(sample));
    }
    free(spare);
    return STAVE_OK;
}

// Bins a block's rows of one column, and returns whether any is missing.
static bool bin_run(piece part, int64_t top, byte_rule column, uint8_t *cells, int64_t stride) {
    bool any = false;
    for (int64_t r = top; r < min_i64(top + BLOCK_ROWS, part.rows); r += HOST_LANES) {
        float values[HOST_LANES];
        int32_t bins[HOST_LANES];
        const int count = piece_lanes(part, r, column.source, values);
        bins_of(column.rule, HOST_LANES, values, bins);
        for (int i = 0; i < count; i++) {
            cells[(r + i) * stride] = (uint8_t)bins[i];
            any |= bins[i] == MISSING_BIN;
        }
    }
    return any;
}

static void bin(device *dev, piece part, const byte_rule *rules, const shard *data,
                int64_t *missing) {
    const int64_t columns = data->columns;
    int any = 0;
#pragma omp parallel for collapse(2) reduction(| : any) num_threads(dev->threads)
    for (int64_t top = 0; top < part.rows; top += BLOCK_ROWS)
        for (int64_t left = 0; left < columns; left += BLOCK_COLUMNS)
            for (int64_t c = left; c < min_i64(left + BLOCK_COLUMNS, columns); c++)
                any |= bin_run(part, top, rules[c], bin_cell(data->by_row, part.first, c),
                               data->by_row.row_stride);
    *missing |= any;
}

static void transpose(device *dev, const shard *data) {
    const bin_matrix from = data->by_row, to = data->by_column;
    const int64_t rows = data->rows, columns = data->columns;
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t top = 0; top < to.column_stride; top += COLUMN_PADDING)
        for (int64_t c = 0; c < columns; c++)
            for (int64_t r = top; r < top + COLUMN_PADDING; r++)
                *bin_cell(to, r, c) = r < rows ? *bin_cell(from, r, c) : MISSING_BIN;
}

const binning_ops binning_cpu = {row_stride, collect, find_cuts, bin, transpose};
