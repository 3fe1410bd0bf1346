// Batches: the one form in which every reader, and a caller of the C API, hands over rows.
#pragma once

#include <math.h>

#include "base/status.h"
#include "data/table/recoding.h"

BEGIN_C

// In a column of words, a caller's cell is an index into the column's list of strings. This maps
// those indices to categories.
typedef struct {
    const int64_t *starts; // in `codes`, of each column and of the end; NULL if no column has words
    const float *codes;    // each word's category, NaN if it is empty, or UNSEEN_WORD
} word_codes;

#define UNSEEN_WORD INFINITY // a word that is not among the categories

// A number that stands for a missing value, as NaN always does: -127 in an array of int8, say.
typedef struct {
    bool given;
    double value;
} missing_number;

// A view of some rows and columns of a host array, dense or sparse. Its cell (r, c) is the array's
// (pick_rows ? pick_rows[r] - row_base : r, pick_columns ? pick_columns[c] - column_base : c).
typedef struct {
    stave_batch array;
    int64_t rows, columns; // of the view
    const int64_t *pick_rows;
    const int32_t *pick_columns; // ascending
    // For a sparse view, so that it need not search `pick_columns`: each array column's index in
    // that list, or -1.
    const int32_t *column_places;
    int64_t row_base, column_base;
    int64_t *merged; // if set, batch_read() lowers it to the first column where integers merge
    // Only batch_gather() takes a view of device memory. Only it and batch_read() take words.
    word_codes words;
    int64_t *unseen; // if set, it is lowered to the first array column with an UNSEEN_WORD
    // NULL, or laid out as the values of a dense host array: what float64 lost of each integer.
    const int16_t *remainders;
    missing_number missing; // it does not apply to a column of words
} batch;

// Receives the selected cells in row order. `first` counts the selected rows before this batch.
typedef stave_status (*batch_sink)(void *context, const batch *view, int64_t first);

SHARED int64_t batch_array_row(const batch *view, int64_t row) {
    return view->pick_rows ? view->pick_rows[row] - view->row_base : row;
}

SHARED int64_t batch_array_column(const batch *view, int64_t column) {
    return view->pick_columns ? view->pick_columns[column] - view->column_base : column;
}

static inline int64_t batch_cell_bytes(const stave_batch *array) {
    return array->type == STAVE_FLOAT32 ? 4 : array->type == STAVE_FLOAT64 ? 8 : 1;
}

SHARED double batch_array_value(const stave_batch *array, int64_t offset) {
    if (array->type == STAVE_FLOAT32) return ((const float *)array->values)[offset];
    if (array->type == STAVE_FLOAT64) return ((const double *)array->values)[offset];
    if (array->type == STAVE_UINT8) return ((const uint8_t *)array->values)[offset];
    return ((const int8_t *)array->values)[offset];
}

// batch_array_value(), but NaN for the view's missing number.
SHARED double batch_value(const batch *view, int64_t offset) {
    const double value = batch_array_value(&view->array, offset);
    if (!view->missing.given) return value;
    const bool rounded = view->array.type == STAVE_FLOAT32;
    return value == (rounded ? (float)view->missing.value : view->missing.value) ? NAN : value;
}

SHARED bool batch_has_words(const batch *view, int64_t field) {
    return view->words.starts && view->words.starts[field] < view->words.starts[field + 1];
}

// The item of `codes` that a cell of words stands for, or NaN if it is not one of their indices.
SHARED float word_code(const float *codes, int64_t count, double index) {
    if (__builtin_expect(index >= 0 && index < (double)count && (double)(int64_t)index == index, 1))
        return codes[(int64_t)index];
    return NAN;
}

// Whether `value` is an integer that float32 cannot tell from one of its neighbours.
SHARED bool integer_merges(double value) {
    return fabs(value) > 0x1p24 && fabs(value) <= 0x1p64 && (double)(float)value != value &&
           value == floor(value);
}

// What float64 loses of a 64-bit integer.
static inline int16_t integer_remainder(uint64_t bits, bool is_signed) {
    if (bits >> 53 == 0 || (is_signed && ~bits >> 53 == 0)) return 0;
    const __int128_t exact = is_signed ? (__int128_t)(int64_t)bits : (__int128_t)bits;
    return (int16_t)(exact - (__int128_t)(double)exact);
}

// Writes `rows` of the view's rows, from `first` on, as row-major float32 with `view->columns` a
// row: the values as the trees see them, saturated, and NaN where missing.
void batch_read(const batch *view, int64_t first, int64_t rows, int threads, float *out);

// Fails if zero is missing in sparse batches, since the cells that they leave out are zeros.
stave_status batch_check_missing(missing_number missing, bool sparse);

// Like batch_read(), for a model with another library's rules. `order` gives the index in `how` of
// each of the view's columns. With `stored_done`, the reader has already recoded the stored cells,
// and only the absent ones are left.
void batch_read_recoded(const batch *view, int64_t first, int64_t rows, int threads, recodings how,
                        const int32_t *order, bool stored_done, float *out);

// The cells of some rows that are not zero as float32. It starts zeroed, and may be filled again.
typedef struct {
    int64_t rows;
    int64_t *row_start; // [rows + 1], from 0
    int32_t *columns;   // of the view; ascending within a row
    float *values;      // saturated, and NaN where missing
    int64_t row_capacity, column_capacity, value_capacity;
} sparse_rows;

// Like batch_read(). For a sparse view it takes time in proportion to the rows' stored cells.
stave_status batch_read_sparse(const batch *view, int64_t first, int64_t rows, int threads,
                               sparse_rows *out);
// An upper bound on the number of cells that batch_read_sparse() would give. It takes constant
// time.
int64_t batch_stored(const batch *view, int64_t first, int64_t rows);
// Adds each of a view's cells, unrounded, to out[column * stride + row].
void batch_add_exact(const batch *view, int64_t stride, double *out);
// batch_read() for a sparse view.
void batch_expand(const batch *view, int64_t first, int64_t rows, int threads, float *out);
// batch_read_recoded() for a sparse view.
void batch_expand_recoded(const batch *view, int64_t first, int64_t rows, int threads,
                          recodings how, const int32_t *order, bool stored_done, float *out);

// A view of the whole of a row-major array.
batch batch_of_floats(const float *values, int64_t rows, int64_t columns);

// Makes room for this many rows and cells in all, and keeps what is there.
stave_status sparse_rows_reserve(sparse_rows *cells, int64_t rows, int64_t entries);
// Appends `rows` of another's rows, from `first` on.
stave_status sparse_rows_append(sparse_rows *cells, const sparse_rows *from, int64_t first,
                                int64_t rows);
batch sparse_rows_view(const sparse_rows *cells, int64_t columns);
void sparse_rows_clear(sparse_rows *cells);

END_C
