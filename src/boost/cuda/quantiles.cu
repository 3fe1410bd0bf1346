// Runs the passes of a search for quantiles on the GPU.
#include <cub/block/block_scan.cuh>

#include "boost/quantiles.h"
#include "objective/cuda/rows.cuh"

// A thread takes a row, and blocks take turns among the table's copies. Lanes that have the same
// cell add their weights first, in two halves that fit 32 bits, since ties are common.
static __global__ void digit_kernel(const quantile_search search) {
    constexpr int HALF = QUANTILE_WEIGHT_BITS / 2;
    const int64_t row = thread_item();
    const int64_t cell = row < search.rows ? cell_of_row(&search, row) : NO_CELL;
    uint64_t weight = cell == NO_CELL ? 0 : weight_in_search(&search, row);
    const unsigned counted = __ballot_sync(ALL_LANES, weight != 0);
    if (!weight) return;
    const unsigned peers = __match_any_sync(counted, static_cast<unsigned long long>(cell));
    if (__popc(peers) > 1) {
        const uint32_t low = sum_over_lanes(peers, uint32_t(weight) & ((1U << HALF) - 1));
        const uint32_t high = sum_over_lanes(peers, uint32_t(weight >> HALF));
        weight = (uint64_t(high) << HALF) + low;
    }
    if (int(threadIdx.x % WARP) != __ffs(int(peers)) - 1) return;
    const unsigned copy = blockIdx.x % unsigned(search.copies);
    atomic_add(search.table + copy * table_cells(&search) + cell, weight);
}

// A thread takes a cell, and then the first of each group's threads takes the group.
static __global__ void narrow_kernel(const quantile_search search) {
    static_assert(THREADS % (1 << MOST_DIGIT_BITS) == 0);
    using block_scan = cub::BlockScan<uint64_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ block_scan::TempStorage scratch;
    __shared__ uint64_t through[THREADS];
    const bool present = thread_item() < table_cells(&search);
    const uint64_t own = present ? take_cell(&search, thread_item()) : 0;
    block_scan(scratch).InclusiveSum(own, through[threadIdx.x]);
    __syncthreads();
    if (present && threadIdx.x % (1U << search.digit_bits) == 0)
        narrow_group(&search, thread_item() >> search.digit_bits, through + threadIdx.x,
                     through[threadIdx.x] - own);
}

static void find_digit(device *dev, const quantile_search *search) {
    launch(dev, "summing weights for quantiles", digit_kernel, for_each(search->rows), *search);
    launch(dev, "narrowing quantiles", narrow_kernel, for_each(table_cells(search)), *search);
}

// A thread takes a row. If it reads an outdated `next`, that is too high and only costs an atomic.
static __global__ void next_kernel(const quantile_search search) {
    const int64_t row = thread_item();
    if (row >= search.rows || !may_be_next(&search, row)) return;
    uint32_t *next = &quantile_of_row(&search, row)->next;
    if (search.keys[row] < __ldcg(next)) atomicMin(next, search.keys[row]);
}

static void find_next(device *dev, const quantile_search *search) {
    launch(dev, "finding midpoints", next_kernel, for_each(search->rows), *search);
}

const quantile_ops quantile_cuda = {find_digit, find_next};
