// Refitting on the CPU.
#include "boost/refit_rows.h"

// Each copy of the sums takes a stretch of the rows.
static void sum(device *dev, const refit_pass *pass) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t copy = 0; copy < pass->copies; copy++) {
        const int64_t end = pass->rows * (copy + 1) / pass->copies;
        for (int64_t row = pass->rows * copy / pass->copies; row < end; row++) {
            int64_t words[LEAF_WORDS];
            int64_t *totals = row_words(pass, row, copy, words);
            for (int i = 0; i < LEAF_WORDS; i++) totals[i] += words[i];
        }
    }
}

static void advance(device *dev, const refit_pass *pass) {
#pragma omp parallel for num_threads(dev->threads)
    for (int64_t row = 0; row < pass->rows; row++) advance_row(pass, row);
}

const refit_ops refit_cpu = {sum, advance};
