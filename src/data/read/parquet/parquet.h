// What the files of the Parquet reader share. None of its operations is collective.
#pragma once

#include "data/read/format.h"
#include "data/read/parquet/engine.h"

BEGIN_C

typedef enum {
    STORED_TEXT,
    STORED_DATETIMES,
    STORED_INTEGERS,
    STORED_NUMBERS,
    STORED_NESTED
} stored_type;

static inline bool stored_as_words(int type) {
    return type == STORED_TEXT || type == STORED_DATETIMES;
}

typedef struct {
    table_reader base;
    byte_file file;
    engine *database;
    dialect form; // the spellings of a missing value
    int64_t rows;
    uint8_t *types; // each field's stored_type
} parquet_reader;

// Some consecutive rows of one field.
typedef struct {
    const parquet_reader *reader;
    int64_t field, first_row;
    bool as_text;
    engine_column cells;
} parquet_chunk;

typedef stave_status (*parquet_sink)(void *context, const parquet_chunk *chunks, int64_t first_row,
                                     int64_t rows);

// Reads every row of these fields, and no other field's bytes. A field comes as text if it is
// stored so, or if `as_text` is set for it; that has an item for each of `fields`, and may be NULL.
stave_status parquet_read(parquet_reader *reader, const int32_t *fields, const bool *as_text,
                          int64_t count, parquet_sink sink, void *context);

// In these three, `row` counts from the start of the file. A cell is classified as a number, a
// missing value or a word just as it would be in delimited text.
cell_kind parquet_cell_value(const parquet_chunk *chunk, int64_t row, double *value);
// For a chunk that was read as text. The word has no terminator.
stave_status parquet_cell_word(const parquet_chunk *chunk, int64_t row, cell *word);
// Fails with a message that gives the cell's row, column and text, and then the complaint.
stave_status parquet_refuse_cell(const parquet_chunk *chunk, int64_t row, const char *complaint);

// Warns of a feature that pandas' metadata calls the frame's row index.
void parquet_warn_of_index(parquet_reader *reader);

// The reader_ops of these names.
stave_status parquet_first_pass(table_reader *base, const int64_t roles[ROLES],
                                row_metadata *metadata);
stave_status parquet_scan(table_reader *base, pass *cells);
stave_status parquet_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                                word_set *words);

END_C
