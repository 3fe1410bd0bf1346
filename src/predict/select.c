// Parsing a test such as ">0.9", and creating, fetching and freeing a selection on any back end.
#include "predict/select.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

static const select_ops *ops_of(const device *dev) {
    return dev->kind == DEVICE_CUDA ? &select_cuda : &select_cpu;
}

stave_status row_test_read(const char *text, row_test *test) {
    const char *sign = text + strspn(text, " "), *number = sign + strspn(sign, "<>=!");
    static const char *const signs[] = {"<", "=", "<=", ">",
                                        // index + 1 has the bits below, equal, above
                                        "!=", ">=", "=="};
    int bits = 0;
    for (int i = 0; i < 7; i++)
        if (!strncmp(signs[i], sign, number - sign) && !signs[i][number - sign])
            bits = i < 6 ? i + 1 : 2;
    number += strspn(number, " ");
    const char *end = number_parse(number, number + strlen(number), &test->value);
    if (!bits || !end || end[strspn(end, " ")] || isnan(test->value))
        return FAIL(STAVE_ERROR_USAGE,
                    "a test is <, <=, >, >=, == or != and then a number, not \"%.200s\"", text);
    test->below = bits & 1;
    test->equal = bits & 2;
    test->above = bits & 4;
    return STAVE_OK;
}

stave_status selection_open(device *dev, value_rows from, row_selection **out) {
    TRY(ALLOCATE(*out, 1));
    row_selection *chosen = *out;
    *chosen =
        (row_selection){dev, from, .scratch_bytes = ops_of(dev)->scratch_bytes(dev, from.rows)};
    // One allocation, since each costs a GPU more than finding the rows does.
    const int64_t words = round_up(from.rows + 1, 32);
    TRY(DEVICE_ALLOCATE(dev, chosen, chosen->rows,
                        words + divide_up((int64_t)chosen->scratch_bytes, 8)));
    chosen->scratch = chosen->rows + words;
    return STAVE_OK;
}

stave_status selection_repeat(row_selection *chosen, int64_t rows, row_test test) {
    chosen->from.rows = rows;
    ops_of(chosen->dev)->find(chosen, test);
    device_copy(chosen->dev, &chosen->count, chosen->rows + rows, sizeof chosen->count);
    return device_wait(chosen->dev);
}

stave_status selection_create(device *dev, value_rows from, row_test test, row_selection **out) {
    if (from.rows < 0 || from.rows > INT32_MAX || test.column < 0 || test.column >= from.width ||
        from.width > INT32_MAX)
        return FAIL(STAVE_ERROR_USAGE,
                    "cannot select by column %lld of an array with %lld rows and %lld columns: the "
                    "column must be in the array, and both sizes below 2^31",
                    (long long)test.column, (long long)from.rows, (long long)from.width);
    if (from.rows && !device_reaches(dev, from.values))
        return FAIL(STAVE_ERROR_USAGE, "the values must be in GPU %d's memory", dev->ordinal);
    stave_status status = selection_open(dev, from, out);
    if (!status) status = selection_repeat(*out, from.rows, test);
    if (!status) return STAVE_OK;
    selection_free(*out);
    *out = NULL;
    return status;
}

stave_status selection_fetch(const row_selection *chosen, int64_t first, int64_t count,
                             int64_t *row_numbers, double *values) {
    device *dev = chosen->dev;
    if (first < 0 || count < 0 || count > chosen->count - first)
        return FAIL(STAVE_ERROR_USAGE,
                    "cannot fetch %lld rows starting at index %lld: the selection has %lld rows",
                    (long long)count, (long long)first, (long long)chosen->count);
    if (!count) return STAVE_OK;
    if (values && !device_reaches(dev, values))
        return FAIL(
            STAVE_ERROR_USAGE,
            "the buffer for the selected values must be in GPU %d's memory, or in pinned memory",
            dev->ordinal);
    if (values) ops_of(dev)->copy(dev, chosen->from, chosen->rows + first, count, values);
    if (row_numbers)
        device_copy(dev, row_numbers, chosen->rows + first, count * sizeof *row_numbers);
    return device_wait(dev);
}

void selection_free(row_selection *chosen) {
    if (!chosen) return;
    device_release(chosen->dev, chosen);
    free(chosen);
}
