// Queries of DuckDB, whose results come a chunk of rows at a time.
#pragma once

#include "data/table/text/cells.h"

BEGIN_C

typedef struct engine engine;

// Some rows of one column of a result, which is of type DOUBLE or VARCHAR.
typedef struct {
    const void *values;
    const uint64_t *present; // a bit a row, or NULL if none is null
} engine_column;

// The columns are valid during the call.
typedef stave_status (*engine_sink)(void *context, const engine_column *columns, int64_t rows);

// As stave_set_duckdb().
stave_status engine_set_library(const char *path);

// `path` is for messages, and must outlive the engine. The caller closes it, after a failure too.
stave_status engine_open(const char *path, engine **out);
void engine_close(engine *database);
// Changes the path in messages.
void engine_set_path(engine *database, const char *path);
// Gives the rows in order, on the calling thread.
stave_status engine_query(engine *database, const char *sql, engine_sink sink, void *context);

// Runs one query at a time. DuckDB starts no threads, and does a cursor's work on the thread that
// calls it. Different threads may use different cursors at once.
typedef struct engine_cursor engine_cursor;

// It changes the engine's settings, so no other thread may be using the engine. The caller closes
// the cursor before the engine, after a failure too.
stave_status cursor_open(engine *database, engine_cursor **out);
void cursor_close(engine_cursor *cursor);
stave_status cursor_start(engine_cursor *cursor, const char *sql);
// Gives the next rows, or none at the end. The columns are valid until the cursor's next call.
stave_status cursor_next(engine_cursor *cursor, const engine_column **columns, int64_t *rows);

static inline bool engine_is_null(engine_column column, int64_t row) {
    return column.present && !(column.present[row / 64] >> (row % 64) & 1);
}

// NaN for a null.
static inline double engine_number(engine_column column, int64_t row) {
    return engine_is_null(column, row) ? NAN : ((const double *)column.values)[row];
}

// Empty for a null. It has no terminator.
cell engine_text(engine_column column, int64_t row);

END_C
