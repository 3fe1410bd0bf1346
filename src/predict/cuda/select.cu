// Selecting rows on the GPU, and copying them.
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_select.cuh>

#include "base/device/cuda/launch.cuh"
#include "predict/select.h"

constexpr int THREADS = 256, GROUP_ROWS = 4;

struct passing {
    value_rows from;
    row_test test;

    __device__ bool operator()(int64_t row) const {
        return row_passes(from, test, row);
    }
};

static void run_selection(device *dev, void *scratch, size_t &bytes, int64_t *rows, passing test) {
    cuda_check(dev,
               cub::DeviceSelect::If(scratch, bytes, thrust::counting_iterator<int64_t>(0), rows,
                                     rows ? rows + test.from.rows : rows, test.from.rows, test,
                                     stream_of(dev)),
               "selecting rows");
}

static size_t scratch_bytes(device *dev, int64_t rows) {
    size_t bytes = 0;
    run_selection(dev, nullptr, bytes, nullptr, {{nullptr, rows, 1}, {}});
    return bytes;
}

static void find_rows(const row_selection *chosen, row_test test) {
    size_t bytes = chosen->scratch_bytes;
    run_selection(chosen->dev, chosen->scratch, bytes, chosen->rows, {chosen->from, test});
}

// The lanes along x share a row, an item each at a time, and have several rows in flight.
template <typename Item>
static __global__ __launch_bounds__(THREADS) void copy_kernel(const Item *from, int64_t width,
                                                              const int64_t *rows, int64_t count,
                                                              Item *out) {
    const int64_t top = int64_t(blockIdx.x) * blockDim.y * GROUP_ROWS + threadIdx.y;
    const Item *starts[GROUP_ROWS];
#pragma unroll
    for (int i = 0; i < GROUP_ROWS; i++)
        starts[i] = from + rows[min_i64(top + int64_t(i) * blockDim.y, count - 1)] * width;
    for (int64_t at = threadIdx.x; at < width; at += blockDim.x) {
        Item items[GROUP_ROWS];
#pragma unroll
        for (int i = 0; i < GROUP_ROWS; i++) items[i] = starts[i][at];
#pragma unroll
        for (int i = 0; i < GROUP_ROWS; i++)
            if (const int64_t row = top + int64_t(i) * blockDim.y; row < count)
                out[row * width + at] = items[i];
    }
}

template <typename Item>
static void copy_items(device *dev, value_rows from, const int64_t *rows, int64_t count,
                       double *out) {
    const int64_t width = from.width * int64_t(sizeof(double)) / int64_t(sizeof(Item));
    unsigned lanes = 1;
    while (lanes < WARP && lanes < width) lanes *= 2;
    const dim3 block(lanes, THREADS / lanes);
    launch(dev, "copying selected rows", copy_kernel<Item>,
           {blocks_for(count, int64_t(block.y) * GROUP_ROWS), block},
           reinterpret_cast<const Item *>(from.values), width, rows, count,
           reinterpret_cast<Item *>(out));
}

static void copy_rows(device *dev, value_rows from, const int64_t *rows, int64_t count,
                      double *out) {
    const bool aligned = (uintptr_t(from.values) | uintptr_t(out)) % sizeof(double2) == 0;
    (aligned && from.width % 2 == 0 ? copy_items<double2> : copy_items<double>)(dev, from, rows,
                                                                                count, out);
}

const select_ops select_cuda = {scratch_bytes, find_rows, copy_rows};
