// What the files of the Parquet reader share. None of its operations is collective.
//
// No query holds a user's text. A file is named by the descriptor that is open on it, so that
// DuckDB cannot take its path for a pattern or a URL, and a field is named by its position.
#pragma once

#include "data/read/file_list.h"
#include "data/read/format.h"
#include "data/read/parquet/engine.h"

BEGIN_C

#define THE_FILE "('/proc/self/fd/%d')"

extern const file_format parquet_file_format;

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

// A file that has some consecutive rows of the table, or all of them.
typedef struct {
    const char *path;
    int64_t first_row, rows;
    struct stat opened; // when the table was opened
} parquet_piece;

typedef struct {
    table_reader base;
    file_list folder; // empty if the table is one file
    parquet_piece *pieces;
    int64_t piece_count;
    const parquet_piece *piece; // the one that is open, as `file`
    byte_file file;
    engine *database;
    dialect form; // the spellings of a missing value
    int64_t rows;
    uint8_t *types; // each field's stored_type
} parquet_reader;

// Makes `*out` a Parquet reader that has no pieces yet.
stave_status parquet_start(table_reader **out, const stave_options *options);
// Makes the file that is open the table's next piece. Its columns must be those of the others,
// and `pieces` must have room for it.
stave_status parquet_add_piece(parquet_reader *reader);

// Calls `step` for each of `count` items, on the rank's threads if `parallel`. It returns the
// failure of the lowest item that has one.
typedef stave_status (*parquet_step)(void *context, int64_t item);
stave_status parquet_each(const parquet_reader *reader, bool parallel, int64_t count,
                          parquet_step step, void *context);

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
// The threads divide the fields, and the sink is called on the caller's thread.
stave_status parquet_read(parquet_reader *reader, const int32_t *fields, const bool *as_text,
                          int64_t count, parquet_sink sink, void *context);

// In these three, `row` counts from the start of the table. A cell is classified as a number, a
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
