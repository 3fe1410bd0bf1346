// 2-bit storage: columns that have at most four bins, the missing bin among them.
//
// A byte holds one row's cells of four adjacent columns, the first in its lowest bits. The columns
// are divided into strips of STRIP_COLUMNS, which lie one after another, each row by row. So a CPU
// thread or a GPU block that sums a strip stays within one small stretch of memory, however wide
// the table is. The last strip is narrower, and its rows are padded with MISSING_BIN to a multiple
// of 16 bytes. The layout is the same on every device, and in a saved shard.
#pragma once

#include "base/portable.h"

enum { TWO_BIT_BINS = 4, CELLS_PER_BYTE = 4 };
enum { STRIP_BYTES = 128, STRIP_COLUMNS = STRIP_BYTES * CELLS_PER_BYTE, STRIP_PADDING = 16 };

typedef struct {
    uint8_t *cells;
    int64_t rows, columns;
} two_bit_matrix;

// The bytes that one row takes, in all the strips.
SHARED int64_t two_bit_row_bytes(int64_t columns) {
    return round_up(divide_up(columns, CELLS_PER_BYTE), STRIP_PADDING);
}

SHARED int64_t two_bit_bytes(const two_bit_matrix *matrix) {
    return matrix->rows * two_bit_row_bytes(matrix->columns);
}

SHARED int64_t strip_count(const two_bit_matrix *matrix) {
    return divide_up(matrix->columns, STRIP_COLUMNS);
}

// The part of a matrix that has its strips [first, end).
SHARED two_bit_matrix strips_of(const two_bit_matrix *matrix, int64_t first, int64_t end) {
    const two_bit_matrix part = {matrix->cells + first * STRIP_BYTES * matrix->rows, matrix->rows,
                                 min_i64(end * STRIP_COLUMNS, matrix->columns) -
                                     first * STRIP_COLUMNS};
    return part;
}

// Some rows of one strip.
typedef struct {
    uint8_t *cells; // [rows][row_bytes]
    int64_t first_column;
    int columns, row_bytes;
} strip_view;

SHARED strip_view strip_of(const two_bit_matrix *matrix, int64_t strip) {
    const int64_t first = strip * STRIP_COLUMNS;
    // Unsigned, so that the divisions are shifts: moving rows does this for each.
    const uint32_t columns = (uint32_t)min_i64(STRIP_COLUMNS, matrix->columns - first);
    const uint32_t padded = STRIP_PADDING * CELLS_PER_BYTE;
    const uint32_t row_bytes = (columns + padded - 1) / padded * STRIP_PADDING;
    const strip_view view = {matrix->cells + strip * STRIP_BYTES * matrix->rows, first,
                             (int)columns, (int)row_bytes};
    return view;
}

// A column's bin, from the byte that holds its cell.
SHARED uint32_t bin_in_byte(uint32_t byte, uint32_t column) {
    return byte >> column % CELLS_PER_BYTE * 2 & 3;
}

// `column` counts from the strip's first.
SHARED uint32_t strip_bin(strip_view strip, int64_t row, uint32_t column) {
    return bin_in_byte(strip.cells[row * strip.row_bytes + column / CELLS_PER_BYTE], column);
}

SHARED const uint8_t *two_bit_byte(const two_bit_matrix *matrix, int64_t row, uint32_t column) {
    const strip_view strip = strip_of(matrix, column / STRIP_COLUMNS);
    return strip.cells + row * strip.row_bytes + column % STRIP_COLUMNS / CELLS_PER_BYTE;
}

SHARED uint32_t two_bit_bin(const two_bit_matrix *matrix, int64_t row, uint32_t column) {
    return bin_in_byte(*two_bit_byte(matrix, row, column), column);
}
