// Sorting and running sums on the GPU, by CUB.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "base/device/cuda/launch.cuh"
#include "base/sort/sort.h"

// With no scratch, CUB only says how much it needs.
static void sort_pairs(device *dev, sort_space *space, int bits, size_t &bytes) {
    cub::DoubleBuffer<uint64_t> keys(space->keys, space->spare_keys);
    cub::DoubleBuffer<int32_t> items(space->items, space->spare_items);
    cuda_check(dev,
               cub::DeviceRadixSort::SortPairs(space->scratch, bytes, keys, items,
                                               int(space->count), 0, bits, stream_of(dev)),
               "sorting");
    if (keys.selector) sort_space_swap(space);
}

static void scan(device *dev, const sort_space *space, int64_t *values, size_t &bytes) {
    cuda_check(dev,
               cub::DeviceScan::InclusiveSum(space->scratch, bytes, values, values,
                                             int(space->count), stream_of(dev)),
               "running sums");
}

static size_t scratch_bytes(device *dev, int64_t count) {
    sort_space sized = {};
    sized.count = count;
    size_t sorting = 0, scanning = 0;
    sort_pairs(dev, &sized, 64, sorting);
    scan(dev, &sized, nullptr, scanning);
    return std::max({sorting, scanning, size_t(1)});
}

static void sort(device *dev, sort_space *space, int bits) {
    size_t bytes = space->scratch_bytes;
    if (bits) sort_pairs(dev, space, bits, bytes);
}

static void accumulate(device *dev, const sort_space *space, int64_t *values) {
    size_t bytes = space->scratch_bytes;
    scan(dev, space, values, bytes);
}

const sort_ops sort_cuda = {scratch_bytes, sort, accumulate};
