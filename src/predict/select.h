// Selecting the rows of results that pass a test, on the device, and copying only those.
#pragma once

#include "base/device/device.h"

BEGIN_C

// [rows][width], in device memory.
typedef struct {
    const double *values;
    int64_t rows, width;
} value_rows;

typedef struct {
    int64_t column;
    double value;
    bool below, equal, above; // which values pass
} row_test;

SHARED bool row_passes(value_rows from, row_test test, int64_t row) {
    const double value = from.values[row * from.width + test.column];
    return value < test.value   ? test.below
           : value > test.value ? test.above
                                : value == test.value && test.equal;
}

typedef struct stave_selection {
    device *dev;
    value_rows from;
    int64_t count;
    int64_t
        *rows; // On the device: the rows that passed, ascending. Item `from.rows` is their count.
    void *scratch;
    size_t scratch_bytes;
} row_selection;

// The work is queued.
typedef struct {
    size_t (*scratch_bytes)(device *dev, int64_t rows);
    void (*find)(const row_selection *chosen, row_test test);
    void (*copy)(device *dev, value_rows from, const int64_t *rows, int64_t count, double *out);
} select_ops;

extern const select_ops select_cpu, select_cuda;

// Reads a comparison and a number, as in ">0.9".
stave_status row_test_read(const char *text, row_test *test);

// These three behave as stave.h describes the stave_ functions of the same names.
stave_status selection_create(device *dev, value_rows from, row_test test, row_selection **out);
stave_status selection_fetch(const row_selection *chosen, int64_t first, int64_t count,
                             int64_t *row_numbers, double *values);
void selection_free(row_selection *chosen);
// Selects again, from no more rows than the selection was created with.
stave_status selection_repeat(row_selection *chosen, int64_t rows, row_test test);
// selection_create() without the selecting.
stave_status selection_open(device *dev, value_rows from, row_selection **out);

END_C
