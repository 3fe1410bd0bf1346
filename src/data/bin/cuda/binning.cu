// Sampling, cutting and binning on the GPU.
#include <cub/device/device_segmented_radix_sort.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "base/device/cuda/launch.cuh"
#include "data/bin/binning.h"

constexpr int WARPS = 8;
constexpr int BIN_BLOCK_ROWS = 256;

// A block turns a square of 32 rows and columns over in shared memory, so that lanes read along a
// row and write along a column.
static __global__ void collect_kernel(value_chunk chunk, cut_sample sample) {
    __shared__ uint32_t square[WARP][WARP + 1];
    const int64_t left = int64_t(blockIdx.x) * WARP, top = int64_t(blockIdx.y) * WARP;
    const int lane = int(threadIdx.x);
    for (int r = int(threadIdx.y); r < WARP; r += WARPS)
        if (top + r < chunk.rows && left + lane < sample.columns)
            square[r][lane] = key_of(chunk.values[(top + r) * chunk.width + left + lane]);
    __syncthreads();
    for (int c = int(threadIdx.y); c < WARP; c += WARPS)
        if (top + lane < chunk.rows && left + c < sample.columns)
            sample_store(&sample, left + c, chunk.first + top + lane, square[lane][c]);
}

static void collect(device *dev, value_chunk chunk, const cut_sample *sample) {
    launch(dev, "sampling", collect_kernel,
           {{blocks_for(sample->columns, WARP), blocks_for(chunk.rows, WARP)}, {WARP, WARPS}},
           chunk, *sample);
}

// One thread walks one sorted column. Each is a block of its own, since no two take the same steps.
static __global__ void pick_kernel(cut_sample sample, float *cuts, column_summary *summaries) {
    const int64_t column = blockIdx.x;
    const sorted_keys sorted = {sample.keys + column * sample.shape.rows, 0, 0};
    summaries[column] = cuts_pick(sorted, sample.shape, cuts + column * cut_room(&sample));
}

struct column_start {
    int rows;
    __host__ __device__ int operator()(int column) const {
        return column * rows;
    }
};

// With no scratch memory, this only says how much it needs.
static void sort_columns(device *dev, cub::DoubleBuffer<uint32_t> &keys, int rows, int columns,
                         void *scratch, size_t &scratch_bytes) {
    const auto starts =
        thrust::make_transform_iterator(thrust::counting_iterator<int>(0), column_start{rows});
    cuda_check(dev,
               cub::DeviceSegmentedRadixSort::SortKeys(scratch, scratch_bytes, keys, rows * columns,
                                                       columns, starts, starts + 1, 0, 32,
                                                       stream_of(dev)),
               "sorting the sample");
}

static stave_status find_cuts(device *dev, const cut_sample *sample, float *cuts,
                              column_summary *summaries) {
    const int rows = sample->shape.rows, most = int(min_i64(SORT_KEYS / rows, sample->columns));
    uint32_t *alternate = nullptr;
    char *scratch = nullptr;
    size_t scratch_bytes = 0;
    cub::DoubleBuffer<uint32_t> keys;
    sort_columns(dev, keys, rows, most, nullptr, scratch_bytes);
    stave_status status = DEVICE_ALLOCATE(dev, &alternate, alternate, int64_t(most) * rows);
    if (!status) status = DEVICE_ALLOCATE(dev, &alternate, scratch, int64_t(scratch_bytes));
    for (int64_t first = 0; !status && first < sample->columns; first += most) {
        const int columns = int(min_i64(most, sample->columns - first));
        uint32_t *home = sample->keys + first * rows;
        keys = cub::DoubleBuffer<uint32_t>(home, alternate);
        sort_columns(dev, keys, rows, columns, scratch, scratch_bytes);
        if (keys.Current() != home)
            device_copy(dev, home, alternate, sizeof *home * columns * rows);
    }
    if (!status)
        launch(dev, "choosing cuts", pick_kernel, {unsigned(sample->columns), 1}, *sample, cuts,
               summaries);
    device_release(dev, &alternate);
    return status;
}

// A block takes 32 columns of many rows, a warp a row, and a lane a column. The cuts lie in shared
// memory with each column's in its lane's own bank.
static __global__ void bin_kernel(value_chunk chunk, const byte_rule *rules, int64_t columns,
                                  bin_matrix by_row, int64_t *missing) {
    __shared__ float near[BYTE_CUTS][WARP];
    const int lane = int(threadIdx.x);
    const int64_t column = int64_t(blockIdx.x) * WARP + lane;
    const byte_rule mine = column < columns ? rules[column] : byte_rule{};
    const bin_rule rule = mine.rule;
    for (int i = int(threadIdx.y); i < rule.count && !rule.categorical; i += WARPS)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): without boundaries, the count is 0.
        near[i][lane] = rule.boundaries[i];
    __syncthreads();
    const int64_t top = int64_t(blockIdx.y) * BIN_BLOCK_ROWS;
    bool any = false;
    for (int64_t r = top + threadIdx.y; r < min_i64(top + BIN_BLOCK_ROWS, chunk.rows); r += WARPS) {
        int32_t cell = MISSING_BIN;
        if (column < columns) {
            const float value = chunk.values[r * chunk.width + mine.source];
            if (rule.categorical)
                cell = bin_of(rule, value);
            else
                bins_of_numbers(&near[0][lane], WARP, rule.count, 1, &value, &cell);
            any |= cell == MISSING_BIN;
        }
        *bin_cell(by_row, chunk.first + r, column) = uint8_t(cell);
    }
    if (any) *missing = 1;
}

static void bin(device *dev, value_chunk chunk, const byte_rule *rules, const shard *data,
                int64_t *missing) {
    const dim3 grid(blocks_for(data->by_row.row_stride, WARP),
                    blocks_for(chunk.rows, BIN_BLOCK_ROWS));
    launch(dev, "binning", bin_kernel, {grid, {WARP, WARPS}}, chunk, rules, data->columns,
           data->by_row, missing);
}

// A block turns 128 rows of 32 columns over in shared memory. A warp reads 32 bytes of a row, and
// writes 128 of a column, four a lane.
static __global__ void transpose_kernel(bin_matrix by_row, bin_matrix by_column, int64_t rows,
                                        int64_t columns) {
    __shared__ alignas(4) uint8_t tile[WARP][COLUMN_PADDING + 4];
    const int lane = int(threadIdx.x);
    const int64_t across = divide_up(columns, WARP);
    const int64_t left = blockIdx.x % across * WARP, top = blockIdx.x / across * COLUMN_PADDING;
#pragma unroll
    for (int step = 0; step < COLUMN_PADDING; step += WARPS) {
        const int r = step + int(threadIdx.y);
        tile[lane][r] =
            top + r < rows ? *bin_cell(by_row, top + r, left + lane) : uint8_t(MISSING_BIN);
    }
    __syncthreads();
    for (int c = int(threadIdx.y); c < WARP && left + c < columns; c += WARPS)
        reinterpret_cast<uint32_t *>(bin_cell(by_column, top, left + c))[lane] =
            reinterpret_cast<const uint32_t *>(tile[c])[lane];
}

static void transpose(device *dev, const shard *data) {
    const unsigned blocks =
        blocks_for(data->columns, WARP) * blocks_for(data->rows, COLUMN_PADDING);
    launch(dev, "copying bins by column", transpose_kernel, {blocks, {WARP, WARPS}}, data->by_row,
           data->by_column, data->rows, data->columns);
}

// A block takes 32 bytes of many rows, a warp a row, and a lane the four columns of one byte.
static __global__ void pack_kernel(value_chunk chunk, const byte_rule *rules, two_bit_matrix matrix,
                                   int64_t *missing) {
    const int64_t byte = int64_t(blockIdx.x) * WARP + threadIdx.x, first = byte * CELLS_PER_BYTE;
    if (byte >= two_bit_row_bytes(matrix.columns)) return;
    const strip_view strip = strip_of(&matrix, byte / STRIP_BYTES);
    const int64_t top = int64_t(blockIdx.y) * BIN_BLOCK_ROWS;
    bool any = false;
    for (int64_t r = top + threadIdx.y; r < min_i64(top + BIN_BLOCK_ROWS, chunk.rows); r += WARPS) {
        int32_t cells = 0;
        for (int c = 0; c < CELLS_PER_BYTE && first + c < matrix.columns; c++) {
            const byte_rule column = rules[first + c];
            const int32_t cell = bin_of(column.rule, chunk.values[r * chunk.width + column.source]);
            any |= cell == MISSING_BIN;
            cells |= cell << 2 * c;
        }
        strip.cells[(chunk.first + r) * strip.row_bytes + byte % STRIP_BYTES] = uint8_t(cells);
    }
    if (any) *missing = 1;
}

static void pack(device *dev, value_chunk chunk, const byte_rule *rules, two_bit_matrix matrix,
                 int64_t *missing) {
    const dim3 grid(blocks_for(two_bit_row_bytes(matrix.columns), WARP),
                    blocks_for(chunk.rows, BIN_BLOCK_ROWS));
    launch(dev, "packing bins", pack_kernel, {grid, {WARP, WARPS}}, chunk, rules, matrix, missing);
}

// A block takes 32 columns of many rows, a warp a row, and a lane a column.
static __global__ void distinct_kernel(value_chunk chunk, distinct_values seen) {
    const int64_t column = int64_t(blockIdx.x) * WARP + threadIdx.x;
    if (column >= seen.columns) return;
    const int64_t top = int64_t(blockIdx.y) * BIN_BLOCK_ROWS;
    for (int64_t r = top + threadIdx.y; r < min_i64(top + BIN_BLOCK_ROWS, chunk.rows); r += WARPS)
        distinct_add(seen, column, chunk.values[r * chunk.width + column]);
}

static void add_distinct(device *dev, value_chunk chunk, distinct_values seen) {
    const dim3 grid(blocks_for(seen.columns, WARP), blocks_for(chunk.rows, BIN_BLOCK_ROWS));
    launch(dev, "finding distinct values", distinct_kernel, {grid, {WARP, WARPS}}, chunk, seen);
}

// A warp takes a row, and a lane one of every 32 columns.
static __global__ void count_entries_kernel(value_chunk chunk, const byte_rule *rules,
                                            entry_matrix matrix, unlisted_bins cells,
                                            int64_t *missing) {
    const int64_t r = int64_t(blockIdx.x) * WARPS + threadIdx.y, row = chunk.first + r;
    if (r >= chunk.rows) return;
    uint32_t count = 0;
    bool any = false;
    for (int64_t c = threadIdx.x; c < matrix.columns; c += WARP) {
        const byte_rule column = rules[c];
        const int32_t cell = bin_of(column.rule, chunk.values[r * chunk.width + column.source]);
        cells.bins[row * matrix.columns + c] = uint16_t(cell);
        count += cell != matrix.common_bin[c];
        any |= cell == MISSING_BIN;
    }
    count = sum_over_lanes(ALL_LANES, count);
    if (!threadIdx.x) cells.counts[row] = count;
    if (any && !*missing) *missing = 1;
}

static void count_entries(device *dev, value_chunk chunk, const byte_rule *rules,
                          entry_matrix matrix, unlisted_bins cells, int64_t *missing) {
    launch(dev, "counting entries", count_entries_kernel,
           {blocks_for(chunk.rows, WARPS), {WARP, WARPS}}, chunk, rules, matrix, cells, missing);
}

// A warp takes a row, 32 columns at a time. The lanes that have an entry write side by side.
static __global__ void list_entries_kernel(const uint16_t *bins, int64_t rows, entry_matrix matrix,
                                           uint32_t *entries) {
    const int64_t row = int64_t(blockIdx.x) * WARPS + threadIdx.y;
    if (row >= rows) return;
    int64_t next = matrix.row_start[row];
    for (int64_t left = 0; left < matrix.columns; left += WARP) {
        const int64_t c = left + threadIdx.x;
        const uint32_t cell = c < matrix.columns ? bins[row * matrix.columns + c] : 0;
        const bool listed = c < matrix.columns && cell != matrix.common_bin[c];
        const unsigned lanes = __ballot_sync(ALL_LANES, listed);
        if (listed)
            entries[next + __popc(lanes & ((1U << threadIdx.x) - 1))] = matrix.bin_start[c] + cell;
        next += __popc(lanes);
    }
}

static void list_entries(device *dev, const uint16_t *bins, int64_t rows, entry_matrix matrix,
                         uint32_t *entries) {
    launch(dev, "listing entries", list_entries_kernel, {blocks_for(rows, WARPS), {WARP, WARPS}},
           bins, rows, matrix, entries);
}

const binning_ops binning_cuda = {gpu_row_stride, collect,       find_cuts,   bin, transpose, pack,
                                  add_distinct,   count_entries, list_entries};
