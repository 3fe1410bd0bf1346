// Selecting rows on the CPU, and copying them.
#include "predict/select.h"

#include <string.h>

#include "base/parallel.h"

static size_t no_scratch(device *dev, int64_t rows) {
    return 0;
}

static void find_rows(const row_selection *chosen, row_test test) {
    int64_t count = 0;
    for (int64_t row = 0; row < chosen->from.rows; row++)
        if (row_passes(chosen->from, test, row)) chosen->rows[count++] = row;
    chosen->rows[chosen->from.rows] = count;
}

typedef struct {
    value_rows from;
    const int64_t *rows;
    double *out;
} copy_loop;

static void copy_some_rows(void *context, loop_range range) {
    const copy_loop loop = *(copy_loop *)context;
    const int64_t width = loop.from.width;
    for (int64_t i = range.begin; i < range.end; i++)
        memcpy(loop.out + i * width, loop.from.values + loop.rows[i] * width,
               width * sizeof *loop.out);
}

static void copy_rows(device *dev, value_rows from, const int64_t *rows, int64_t count,
                      double *out) {
    parallel_for(dev->threads, count, grain_for(from.width), copy_some_rows,
                 &(copy_loop){from, rows, out});
}

const select_ops select_cpu = {no_scratch, find_rows, copy_rows};
