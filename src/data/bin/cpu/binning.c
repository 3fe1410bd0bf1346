// Sampling, cutting and binning on the CPU.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/bin/binning.h"

// A thread takes a block of cells whose values, cuts and results stay in its cache.
enum { BLOCK_ROWS = 256, BLOCK_COLUMNS = 16 };
enum { FEW_KEYS = 64 };
enum { IN_STEP = 8 }; // it divides HOST_LANES

static int64_t count_blocks(int64_t rows, int64_t columns) {
    return divide_up(rows, BLOCK_ROWS) * divide_up(columns, BLOCK_COLUMNS);
}

static int64_t row_stride(int64_t columns) {
    return columns;
}

typedef struct {
    value_chunk chunk;
    const cut_sample *sample;
} collect_loop;

static void collect_blocks(void *context, loop_range range) {
    const collect_loop loop = *(collect_loop *)context;
    const value_chunk chunk = loop.chunk;
    const cut_sample sample = *loop.sample;
    const int64_t columns = sample.columns;
    const int64_t down = divide_up(chunk.rows, BLOCK_ROWS);
    for (int64_t block = range.begin; block < range.end; block++) {
        const int64_t left = block / down * BLOCK_COLUMNS, top = block % down * BLOCK_ROWS;
        for (int64_t c = left; c < min_i64(left + BLOCK_COLUMNS, columns); c++)
            for (int64_t r = top; r < min_i64(top + BLOCK_ROWS, chunk.rows); r++)
                sample_store(&sample, c, chunk.first + r,
                             key_of(chunk.values[r * chunk.width + c]));
    }
}

static void collect(device *dev, value_chunk chunk, const cut_sample *sample) {
    parallel_for(dev->threads, count_blocks(chunk.rows, sample->columns), 1, collect_blocks,
                 &(collect_loop){chunk, sample});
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
const uint32_t *sort_keys(uint32_t *keys, uint32_t *scratch, int count) {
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
        for (int i = 0; i < count; i++) scratch[start[keys[i] >> 8 * byte & 0xff]++] = keys[i];
        uint32_t *sorted = scratch;
        scratch = keys;
        keys = sorted;
    }
    return keys;
}

typedef struct {
    const cut_sample *sample;
    uint32_t *scratch;
    float *cuts;
    column_summary *summaries;
} cut_loop;

static void cut_columns(void *context, loop_range range) {
    const cut_loop loop = *(cut_loop *)context;
    const cut_sample *sample = loop.sample;
    const int64_t rows = sample->shape.rows;
    for (int64_t c = range.begin; c < range.end; c++) {
        const uint32_t *keys =
            sort_keys(sample->keys + c * rows, loop.scratch + range.thread * rows, (int)rows);
        loop.summaries[c] =
            cuts_pick((sorted_keys){.keys = keys}, sample->shape, loop.cuts + c * cut_room(sample));
    }
}

static stave_status find_cuts(device *dev, const cut_sample *sample, float *cuts,
                              column_summary *summaries) {
    const int64_t rows = sample->shape.rows;
    uint32_t *scratch;
    TRY(ALLOCATE(scratch, rows * min_i64(dev->threads, sample->columns)));
    parallel_for(dev->threads, sample->columns, 1, cut_columns,
                 &(cut_loop){sample, scratch, cuts, summaries});
    free(scratch);
    return STAVE_OK;
}

// Counts the ascending `boundaries` that are below each value. It searches for a few values in
// step, whose places fit in registers.
static void count_below(const float *boundaries, int32_t count, const float *values,
                        int32_t *below) {
    for (int first = 0; first < HOST_LANES; first += IN_STEP) {
        int64_t at[IN_STEP] = {0};
        for (int64_t left = count + 1; left > 1; left -= left / 2)
#pragma GCC unroll 8
            for (int i = 0; i < IN_STEP; i++)
                at[i] += boundaries[at[i] + left / 2 - 1] < values[first + i] ? left / 2 : 0;
#pragma GCC unroll 8
        for (int i = 0; i < IN_STEP; i++) below[first + i] = (int32_t)at[i];
    }
}

// Categories are most often consecutive integers, and then a subtraction gives a value's code.
// Returns false if any value that is not missing is elsewhere, or is no category.
static bool guess_bins(bin_rule rule, const float *values, int32_t *bins) {
    bool right = true;
    for (int i = 0; i < HOST_LANES; i++) {
        const float distance = values[i] - rule.boundaries[0];
        const int32_t code = distance >= 0 && distance < (float)rule.count ? (int32_t)distance : 0;
        const bool found = rule.boundaries[code] == values[i];
        bins[i] = found ? 1 + code : MISSING_BIN;
        right &= found | isnan(values[i]);
    }
    return right;
}

void bins_of_lanes(bin_rule rule, const float values[HOST_LANES], int32_t bins[HOST_LANES]) {
    if (rule.categorical && guess_bins(rule, values, bins)) return;
    count_below(rule.boundaries, rule.count - rule.categorical, values, bins);
    for (int i = 0; !rule.categorical && i < HOST_LANES; i++) bins[i] += !isnan(values[i]);
    for (int i = 0; rule.categorical && i < HOST_LANES; i++)
        bins[i] = rule.boundaries[bins[i]] == values[i] ? 1 + bins[i] : MISSING_BIN;
}

// Bins a block's rows of one column, and returns whether any is missing.
static bool bin_run(value_chunk chunk, int64_t top, byte_rule column, uint8_t *cells,
                    int64_t stride) {
    bool any = false;
    for (int64_t r = top; r < min_i64(top + BLOCK_ROWS, chunk.rows); r += HOST_LANES) {
        float values[HOST_LANES];
        int32_t bins[HOST_LANES];
        const int count = chunk_lanes(chunk, r, column.source, values);
        bins_of_lanes(column.rule, values, bins);
        for (int i = 0; i < count; i++) {
            cells[(r + i) * stride] = (uint8_t)bins[i];
            any |= bins[i] == MISSING_BIN;
        }
    }
    return any;
}

typedef struct {
    value_chunk chunk;
    const byte_rule *rules;
    const shard *data;
    bool *any_missing;
} bin_loop;

static void bin_blocks(void *context, loop_range range) {
    const bin_loop loop = *(bin_loop *)context;
    const bin_matrix bins = loop.data->by_row;
    const int64_t columns = loop.data->columns, across = divide_up(columns, BLOCK_COLUMNS);
    bool any = false;
    for (int64_t block = range.begin; block < range.end; block++) {
        const int64_t top = block / across * BLOCK_ROWS, left = block % across * BLOCK_COLUMNS;
        for (int64_t c = left; c < min_i64(left + BLOCK_COLUMNS, columns); c++)
            any |= bin_run(loop.chunk, top, loop.rules[c], bin_cell(bins, loop.chunk.first, c),
                           bins.row_stride);
    }
    if (any) parallel_set(loop.any_missing);
}

static void bin(device *dev, value_chunk chunk, const byte_rule *rules, const shard *data,
                int64_t *missing) {
    bool any = false;
    parallel_for(dev->threads, count_blocks(chunk.rows, data->columns), 1, bin_blocks,
                 &(bin_loop){chunk, rules, data, &any});
    *missing |= any;
}

static void transpose_blocks(void *context, loop_range range) {
    const shard *data = context;
    const bin_matrix from = data->by_row, to = data->by_column;
    const int64_t rows = data->rows, columns = data->columns;
    for (int64_t top = range.begin * COLUMN_PADDING; top < range.end * COLUMN_PADDING;
         top += COLUMN_PADDING)
        for (int64_t c = 0; c < columns; c++)
            for (int64_t r = top; r < top + COLUMN_PADDING; r++)
                *bin_cell(to, r, c) = r < rows ? *bin_cell(from, r, c) : MISSING_BIN;
}

static void transpose(device *dev, const shard *data) {
    parallel_for(dev->threads, divide_up(data->by_column.column_stride, COLUMN_PADDING), 1,
                 transpose_blocks, (void *)data);
}

typedef struct {
    value_chunk chunk;
    const byte_rule *rules;
    two_bit_matrix matrix;
    bool *any_missing;
} pack_loop;

// Bins a block as bytes, and packs those. It returns whether any cell is missing.
static bool pack_block(const pack_loop *loop, int64_t top, int64_t left) {
    value_chunk block = loop->chunk;
    block.values += top * block.width;
    block.rows = min_i64(BLOCK_ROWS, block.rows - top);
    uint8_t bins[BLOCK_ROWS][BLOCK_COLUMNS];
    memset(bins, MISSING_BIN, block.rows * sizeof *bins);
    bool any = false;
    for (int64_t c = left; c < min_i64(left + BLOCK_COLUMNS, loop->matrix.columns); c++)
        any |= bin_run(block, 0, loop->rules[c], &bins[0][c - left], BLOCK_COLUMNS);
    const strip_view strip = strip_of(&loop->matrix, left / STRIP_COLUMNS);
    uint8_t *out =
        strip.cells + (block.first + top) * strip.row_bytes + left % STRIP_COLUMNS / CELLS_PER_BYTE;
    for (int64_t r = 0; r < block.rows; r++, out += strip.row_bytes)
        for (int c = 0; c < BLOCK_COLUMNS; c += CELLS_PER_BYTE)
            out[c / CELLS_PER_BYTE] = (uint8_t)(bins[r][c] | bins[r][c + 1] << 2 |
                                                bins[r][c + 2] << 4 | bins[r][c + 3] << 6);
    return any;
}

static void pack_blocks(void *context, loop_range range) {
    const pack_loop *loop = context;
    const int64_t across = two_bit_row_bytes(loop->matrix.columns) * CELLS_PER_BYTE / BLOCK_COLUMNS;
    bool any = false;
    for (int64_t block = range.begin; block < range.end; block++)
        any |= pack_block(loop, block / across * BLOCK_ROWS, block % across * BLOCK_COLUMNS);
    if (any) parallel_set(loop->any_missing);
}

static void pack(device *dev, value_chunk chunk, const byte_rule *rules, two_bit_matrix matrix,
                 int64_t *missing) {
    bool any = false;
    const int64_t padded = two_bit_row_bytes(matrix.columns) * CELLS_PER_BYTE;
    parallel_for(dev->threads, count_blocks(chunk.rows, padded), 1, pack_blocks,
                 &(pack_loop){chunk, rules, matrix, &any});
    *missing |= any;
}

typedef struct {
    value_chunk chunk;
    distinct_values seen;
} distinct_loop;

static void add_distinct_rows(void *context, loop_range range) {
    const distinct_loop loop = *(distinct_loop *)context;
    for (int64_t r = range.begin; r < range.end; r++)
        for (int64_t c = 0; c < loop.seen.columns; c++)
            distinct_add(loop.seen, c, loop.chunk.values[r * loop.chunk.width + c]);
}

static void add_distinct(device *dev, value_chunk chunk, distinct_values seen) {
    parallel_for(dev->threads, chunk.rows, grain_for(seen.columns), add_distinct_rows,
                 &(distinct_loop){chunk, seen});
}

const binning_ops binning_cpu = {row_stride, collect,      find_cuts, bin, transpose,
                                 pack,       add_distinct, NULL,      NULL};
