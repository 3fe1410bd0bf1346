// Queues the passes of a search for quantiles, on any back end.
#include "boost/quantiles.h"

enum { LEAST_DIGIT_BITS = 2, GPU_COPIES = 32 };
// The table has about as many cells as there are rows, so that neither dominates a pass.
enum { LEAST_CELLS = 1 << 16, MOST_CELLS = 1 << 22 };

stave_status quantiles_open(quantile_search *search, device *dev, const void *owner, int64_t rows,
                            int64_t groups) {
    *search = (quantile_search){.rows = rows, .groups = groups};
    search->capacity =
        max_i64(clamp_i64(rows, LEAST_CELLS, MOST_CELLS), groups << LEAST_DIGIT_BITS);
    TRY(DEVICE_ALLOCATE(dev, owner, search->found, groups));
    return DEVICE_ALLOCATE(dev, owner, search->table, search->capacity);
}

void quantiles_find(device *dev, quantile_search search, bool with_next) {
    const quantile_ops *ops = dev->kind == DEVICE_CUDA ? &quantile_cuda : &quantile_cpu;
    search.digit_bits = MOST_DIGIT_BITS;
    while (table_cells(&search) > search.capacity) search.digit_bits /= 2;
    search.copies = min_i64(search.capacity / table_cells(&search),
                            dev->kind == DEVICE_CUDA ? GPU_COPIES : dev->threads);
    device_zero(dev, search.found, search.groups * sizeof *search.found);
    device_zero(dev, search.table, search.copies * table_cells(&search) * sizeof *search.table);
    for (search.shift = 32 - search.digit_bits; search.shift >= 0;
         search.shift -= search.digit_bits)
        ops->find_digit(dev, &search);
    if (with_next) ops->find_next(dev, &search);
}
