// Stands in for DuckDB in a build without it.
#include "data/read/parquet/engine.h"

stave_status engine_open(const char *path, engine **out) {
    return FAIL(STAVE_ERROR_INPUT,
                "%s is a Parquet file, and this build of Stave has no Parquet reader; run "
                "scripts/parquet.sh and build again, or save the table as CSV or .npy",
                path);
}

void engine_close(engine *database) {}

stave_status engine_query(engine *database, const char *sql, engine_sink sink, void *context) {
    return FAIL(STAVE_ERROR_USAGE, "this build of Stave has no Parquet reader");
}

cell engine_text(engine_column column, int64_t row) {
    return (cell){0};
}
