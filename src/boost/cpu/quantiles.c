// Runs the passes of a search for quantiles on the CPU.
#include "boost/quantiles.h"

#include "base/parallel.h"

// Each copy of the table takes a range of the rows.
static void fill_copy(const quantile_search search, int64_t copy) {
    uint64_t *cells = search.table + copy * table_cells(&search);
    const int64_t end = search.rows * (copy + 1) / search.copies;
    for (int64_t row = search.rows * copy / search.copies; row < end; row++) {
        const int64_t cell = cell_of_row(&search, row);
        if (cell != NO_CELL) cells[cell] += weight_in_search(&search, row);
    }
}

static void fill_copies(void *search, loop_range range) {
    for (int64_t copy = range.begin; copy < range.end; copy++)
        fill_copy(*(const quantile_search *)search, copy);
}

static void narrow_groups(void *context, loop_range range) {
    const quantile_search *search = context;
    const int64_t digits = (int64_t)1 << search->digit_bits;
    uint64_t through[1 << MOST_DIGIT_BITS] = {0};
    for (int64_t group = range.begin; group < range.end; group++) {
        for (int64_t digit = 0; digit < digits; digit++)
            through[digit] =
                (digit ? through[digit - 1] : 0) + take_cell(search, group * digits + digit);
        narrow_group(search, group, through, 0);
    }
}

static void find_digit(device *dev, const quantile_search *search) {
    parallel_for(dev->threads, search->copies, 1, fill_copies, (void *)search);
    parallel_for(dev->threads, search->groups, 1, narrow_groups, (void *)search);
}

static void find_next_in_rows(void *context, loop_range range) {
    const quantile_search *search = context;
    for (int64_t row = range.begin; row < range.end; row++) {
        if (!may_be_next(search, row)) continue;
        uint32_t *next = &quantile_of_row(search, row)->next;
        uint32_t seen = __atomic_load_n(next, __ATOMIC_RELAXED);
        while (search->keys[row] < seen &&
               !__atomic_compare_exchange_n(next, &seen, search->keys[row], true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED)) {
        }
    }
}

static void find_next(device *dev, const quantile_search *search) {
    parallel_for(dev->threads, search->rows, GRAIN_CELLS, find_next_in_rows, (void *)search);
}

const quantile_ops quantile_cpu = {find_digit, find_next};
