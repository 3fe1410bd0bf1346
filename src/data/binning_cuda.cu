// Sampling, cutting and binning on the GPU.
#include <cub/device/device_segmented_radix_sort.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "base/launch.cuh"
#include "data/binning.h"

constexpr int WARPS = 8;
constexpr int BIN_BLOCK_ROWS = 1024;
constexpr int64_t SORT_KEYS = 1 << 25; // sorted at once, which bounds the sort's spare memory

// Memory is fetched 64 bytes at a time, so rows do not straddle more of those than they must.
static int64_t row_stride(int64_t columns) {
    return round_up(columns, columns <= WARP ? WARP : 2 * WARP);
}

// A block turns a square of 32 rows and columns over in shared memory, so that lanes read along a
// row and write along a column.
static __global__ void collect_kernel(const float *values, int64_t first, int64_t rows,
                                      cut_sample sample) {
    __shared__ uint32_t square[WARP][WARP + 1];
    const int64_t left = int64_t(blockIdx.x) * WARP, top = int64_t(blockIdx.y) * WARP;
    const int lane = int(threadIdx.x);
    for (int r = int(threadIdx.y); r < WARP; r += WARPS)
        if (top + r < rows && left + lane < sample.columns)
            square[r][lane] = key_of(values[(top + r) * sample.columns + left + lane]);
    __syncthreads();
    for (int c = int(threadIdx.y); c < WARP; c += WARPS)
        if (top + lane < rows && left + c < sample.columns)
            sample.keys[(left + c) * sample.rows + first + top + lane] = square[lane][c];
}

static void collect(device *dev, const float *values, int64_t first, int64_t rows,
                    const cut_sample *sample) {
    launch(dev, "sampling", collect_kernel,
           {{blocks_for(sample->columns, WARP), blocks_for(rows, WARP)}, {WARP, WARPS}}, values,
           first, rows, *sample);
}

// One thread walks one sorted column. Each is a block of its own, since no two take the same steps.
static __global__ void pick_kernel(const uint32_t *sorted, cut_sample sample, float *cuts,
                                   int32_t *counts) {
    const int64_t column = blockIdx.x;
    counts[column] = cuts_pick(sorted + column * sample.rows, int(sample.rows), sample.bins,
                               sample.partial, cuts + column * CUT_STRIDE);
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

static stave_status find_cuts(device *dev, const cut_sample *sample, float *cuts, int32_t *counts) {
    const int rows = int(sample->rows), most = int(min_i64(SORT_KEYS / rows, sample->columns));
    uint32_t *spare = nullptr;
    char *scratch = nullptr;
    size_t scratch_bytes = 0;
    cub::DoubleBuffer<uint32_t> keys;
    sort_columns(dev, keys, rows, most, nullptr, scratch_bytes);
    stave_status status = DEVICE_ALLOCATE(dev, &spare, spare, int64_t(most) * rows);
    if (!status) status = DEVICE_ALLOCATE(dev, &spare, scratch, int64_t(scratch_bytes));
    for (int64_t first = 0; !status && first < sample->columns; first += most) {
        const int columns = int(min_i64(most, sample->columns - first));
        keys = cub::DoubleBuffer<uint32_t>(sample->keys + first * rows, spare);
        sort_columns(dev, keys, rows, columns, scratch, scratch_bytes);
        launch(dev, "choosing cuts", pick_kernel, {unsigned(columns), 1}, keys.Current(), *sample,
               cuts + first * CUT_STRIDE, counts + first);
    }
    device_release(dev, &spare);
    return status;
}

// A block takes 32 columns of many rows, a warp a row, and a lane a column. The cuts lie in shared
// memory with each column's in its lane's own bank.
static __global__ void bin_kernel(const float *values, int64_t first, int64_t rows, int64_t columns,
                                  const float *cuts, bin_matrix by_row, bin_matrix by_column,
                                  int64_t *missing) {
    __shared__ float near[CUT_STRIDE][WARP];
    const int lane = int(threadIdx.x);
    const int64_t column = int64_t(blockIdx.x) * WARP + lane;
    for (int i = int(threadIdx.y); i < CUT_STRIDE && column < columns; i += WARPS)
        near[i][lane] = cuts[column * CUT_STRIDE + i];
    __syncthreads();
    const int64_t top = int64_t(blockIdx.y) * BIN_BLOCK_ROWS;
    bool any = false;
#pragma unroll 4
    for (int64_t r = top + threadIdx.y; r < min_i64(top + BIN_BLOCK_ROWS, rows); r += WARPS) {
        uint8_t cell = MISSING_BIN;
        if (column < columns) {
            cell = bin_of(&near[0][lane], WARP, values[r * columns + column]);
            any |= cell == MISSING_BIN;
            if (by_column.cells != by_row.cells) *bin_cell(by_column, first + r, column) = cell;
        }
        *bin_cell(by_row, first + r, column) = cell;
    }
    if (any) *missing = 1;
}

static void bin(device *dev, const float *values, int64_t first, int64_t rows, const float *cuts,
                const shard *data, int64_t *missing) {
    const dim3 grid(blocks_for(data->columns, WARP), blocks_for(rows, BIN_BLOCK_ROWS));
    launch(dev, "binning", bin_kernel, {grid, {WARP, WARPS}}, values, first, rows, data->columns,
           cuts, data->by_row, data->by_column, missing);
}

const binning_ops binning_cuda = {row_stride, collect, find_cuts, bin};
