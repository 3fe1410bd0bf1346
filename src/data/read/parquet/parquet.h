// The reader of Parquet files, within this folder. None of its operations is collective.
#pragma once

#include "data/read/format.h"
#include "data/read/parquet/engine.h"

BEGIN_C

typedef enum {
    STORED_TEXT,
    STORED_MOMENTS,
    STORED_INTEGERS,
    STORED_NUMBERS,
    STORED_NESTED
} stored_type;

static inline bool stored_as_words(int type) {
    return type == STORED_TEXT || type == STORED_MOMENTS;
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
} parquet_strip;

typedef stave_status (*strip_sink)(void *context, const parquet_strip *strips, int64_t first_row,
                                   int64_t rows);

// Reads every row of these fields, and no other field's bytes. A field comes as text if it is
// stored so, or if `as_text` is set for it; that is by place in `fields`, and may be NULL.
stave_status parquet_read(parquet_reader *reader, const int32_t *fields, const bool *as_text,
                          int64_t count, strip_sink sink, void *context);

// Rows are the file's in these three. A cell is judged as it would be in delimited text.
cell_kind strip_value(const parquet_strip *strip, int64_t row, double *value);
// Of a strip that is text. The word has no terminator.
stave_status strip_word(const parquet_strip *strip, int64_t row, cell *word);
// Fails with the cell's place and text, and then the complaint.
stave_status strip_refuse(const parquet_strip *strip, int64_t row, const char *complaint);

// Warns of a feature that pandas' metadata calls the frame's row index.
void parquet_warn_of_index(parquet_reader *reader);

// The reader_ops of these names.
stave_status parquet_survey(table_reader *base, const int64_t roles[ROLES], row_facts *facts);
stave_status parquet_scan(table_reader *base, pass *cells);
stave_status parquet_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                                word_set *words);

END_C
