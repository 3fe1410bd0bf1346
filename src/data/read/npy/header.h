// The header of a .npy file, and the types of cell that it can name.
#pragma once

#include "data/read/bytes.h"

BEGIN_C

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_BYTES = 6 };

typedef struct {
    int64_t start; // of the cells
    int64_t rows, columns;
    int64_t size; // of a cell
    char kind;    // 'f', 'i', 'u' or 'b'
    bool swapped; // the byte order is not this machine's
    bool fortran;
} npy_header;

// Also checks the file's length. With `one_column`, the array may have one dimension.
stave_status npy_read_header(byte_file *file, bool one_column, npy_header *array);

static inline bool npy_is_float32(const npy_header *array) {
    return array->kind == 'f' && array->size == 4;
}

// Turns cells as the file has them into float32, if they are that, or else float64, in place.
// `remainders` is NULL, or for 64-bit integers gets what float64 loses of each.
void npy_decode(const npy_header *array, char *cells, int64_t count, int16_t *remainders);

END_C
