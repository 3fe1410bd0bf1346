// Stands in for DuckDB in a build without it.
#include "data/read/parquet/engine.h"

stave_status engine_open(const char *path, engine **out) {
    return FAIL(STAVE_ERROR_INPUT,
                "%s is a Parquet file, and this build of Stave has no Parquet reader; run "
                "scripts/parquet.sh and build again, or save the table as CSV or .npy",
                path);
}

stave_status engine_set_library(const char *path) {
    return STAVE_OK;
}

void engine_close(engine *database) {}

stave_status engine_query(engine *database, const char *sql, engine_sink sink, void *context) {
    return FAIL(STAVE_ERROR_USAGE, "this build of Stave has no Parquet reader");
}

cell engine_text(engine_column column, int64_t row) {
    return (cell){0};
}

void engine_set_path(engine *database, const char *path) {}

stave_status cursor_open(engine *database, engine_cursor **out) {
    return STAVE_ERROR_INPUT;
}

void cursor_close(engine_cursor *cursor) {}

stave_status cursor_start(engine_cursor *cursor, const char *sql) {
    return STAVE_ERROR_INPUT;
}

stave_status cursor_next(engine_cursor *cursor, const engine_column **columns, int64_t *rows) {
    return STAVE_ERROR_INPUT;
}
