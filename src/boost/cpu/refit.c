// Runs refitting's passes over the rows on the CPU.
#include "base/parallel.h"
#include "boost/refit_rows.h"

// Each copy of the sums takes a range of the rows.
static void sum_copies(void *context, loop_range range) {
    const refit_pass *pass = context;
    for (int64_t copy = range.begin; copy < range.end; copy++) {
        const int64_t end = pass->rows * (copy + 1) / pass->copies;
        for (int64_t row = pass->rows * copy / pass->copies; row < end; row++) {
            int64_t words[LEAF_WORDS];
            int64_t *totals = row_words(pass, row, copy, words);
            for (int i = 0; i < LEAF_WORDS; i++) totals[i] += words[i];
        }
    }
}

static void sum(device *dev, const refit_pass *pass) {
    parallel_for(dev->threads, pass->copies, 1, sum_copies, (void *)pass);
}

static void advance_rows(void *pass, loop_range range) {
    for (int64_t row = range.begin; row < range.end; row++) advance_row(pass, row);
}

static void advance(device *dev, const refit_pass *pass) {
    parallel_for(dev->threads, pass->rows, GRAIN_ROWS, advance_rows, (void *)pass);
}

const refit_ops refit_cpu = {sum, advance};
