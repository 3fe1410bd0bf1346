// Rows that a join holds while it puts them in another order. A PLINK variant's cells can be held
// in 2 bits, and all others are floats.
#pragma once

#include "data/table/reader.h"

BEGIN_C

typedef struct {
    int64_t own, place; // a row of the file, and its place in the window
} wanted_row;

// Sorts a window's rows as the file has them, unless they are `sorted` already, and lists them in
// `own_rows`. Each one's index in that list goes to held_as[place].
void list_in_file_order(wanted_row *wanted, int64_t count, bool sorted, int64_t *own_rows,
                        int64_t *held_as);

typedef struct {
    int64_t width, float_columns, code_bytes; // of a row
    int threads;
    bool *packed;   // by column
    float *floats;  // [rows][float_columns]
    uint8_t *codes; // [rows][code_bytes]
    float *read;    // a few whole rows, before they are packed
    int64_t read_capacity;
} held_rows;

// Makes room for `rows` rows of some of a reader's fields. Without `packs`, which saves
// memory but takes time, all are held as floats. Clear it after a failure too.
stave_status held_rows_open(held_rows *held, const table_reader *reader, const int32_t *fields,
                            int64_t width, int64_t rows, bool packs);
void held_rows_clear(held_rows *held);

// Stores a batch as the rows from `first` on.
stave_status held_rows_store(held_rows *held, const batch *view, int64_t first);
// Writes a row as `width` floats. They are all missing if `row` is NO_MATCH.
void held_rows_copy(const held_rows *held, int64_t row, float *out);

END_C
