// Loads DuckDB's C library when it is first needed, and streams the results of queries.
#include "data/read/parquet/engine.h"

#include <dlfcn.h>
#include <duckdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(create_config) X(set_config) X(destroy_config) X(open_ext) X(close) X(connect) X(disconnect) \
    X(free) X(prepare) X(prepare_error) X(destroy_prepare) X(execute_prepared_streaming)           \
    X(result_error) X(destroy_result) X(column_count) X(stream_fetch_chunk) X(destroy_data_chunk)  \
    X(data_chunk_get_size) X(data_chunk_get_vector) X(vector_get_data) X(vector_get_validity)
// clang-format on

struct engine {
#define DECLARE(name) __typeof__(duckdb_##name) *(name);
    FUNCTIONS(DECLARE)
#undef DECLARE
    const char *path;
    duckdb_database database;
    engine_cursor *cursor; // for engine_query()
};

struct engine_cursor {
    const engine *duck;
    duckdb_connection connection;
    duckdb_prepared_statement statement;
    duckdb_result result;
    duckdb_data_chunk chunk;
    engine_column *columns;
    int64_t column_capacity;
};

static stave_status cannot_load(const engine *duck) {
    return FAIL(STAVE_ERROR_IO,
                "%s is a Parquet file, which needs DuckDB's library (%s); run pip install "
                "'stave-boost[parquet]', or set STAVE_DUCKDB to the path of libduckdb.so",
                duck->path, dlerror());
}

static _Atomic(char *) set_library;

stave_status engine_set_library(const char *path) {
    char *copy = strdup(path), *none = NULL;
    if (!copy) return FAIL(STAVE_ERROR_MEMORY, "out of memory for a path");
    if (!atomic_compare_exchange_strong(&set_library, &none, copy)) free(copy);
    return STAVE_OK;
}

// The library stays loaded for the life of the process.
static stave_status load(engine *duck) {
    const char *chosen = secure_getenv("STAVE_DUCKDB");
    void *library = dlopen(chosen ? chosen : STAVE_DUCKDB, RTLD_NOW | RTLD_LOCAL);
    if (!library && !chosen && set_library) library = dlopen(set_library, RTLD_NOW | RTLD_LOCAL);
    if (!library && !chosen) library = dlopen("libduckdb.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) return cannot_load(duck);
#define FIND(name)                                                                                 \
    duck->name = dlsym(library, "duckdb_" #name);                                                  \
    if (!duck->name) return cannot_load(duck);
    FUNCTIONS(FIND)
#undef FIND
    return STAVE_OK;
}

// The later lines of DuckDB's messages quote the query, which means nothing to the user.
static stave_status refuse(const engine *duck, const char *message) {
    if (!message) message = "no reason given";
    return FAIL(STAVE_ERROR_INPUT, "cannot read %s as Parquet; DuckDB says: %.*s", duck->path,
                (int)strcspn(message, "\n"), message);
}

static stave_status start(engine *duck, duckdb_config config) {
    // It must fetch nothing, write nothing, and start no threads of its own.
    static const char *const settings[][2] = {{"autoinstall_known_extensions", "false"},
                                              {"autoload_known_extensions", "false"},
                                              {"preserve_insertion_order", "true"},
                                              {"temp_directory", ""},
                                              {"threads", "1"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (duck->set_config(config, settings[i][0], settings[i][1]))
            return FAIL(STAVE_ERROR_IO, "this DuckDB refuses the setting %s", settings[i][0]);
    char *message = NULL;
    const bool failed = duck->open_ext(NULL, &duck->database, config, &message);
    const stave_status status = failed ? refuse(duck, message) : STAVE_OK;
    duck->free(message);
    return status;
}

stave_status engine_open(const char *path, engine **out) {
    TRY(ALLOCATE(*out, 1));
    engine *duck = *out;
    duck->path = path;
    TRY(load(duck));
    duckdb_config config;
    if (duck->create_config(&config)) return FAIL(STAVE_ERROR_MEMORY, "cannot start DuckDB");
    const stave_status status = start(duck, config);
    duck->destroy_config(&config);
    return status ? status : cursor_open(duck, &duck->cursor);
}

void engine_close(engine *duck) {
    if (duck) cursor_close(duck->cursor);
    if (duck && duck->database) duck->close(&duck->database);
    free(duck);
}

void engine_set_path(engine *duck, const char *path) {
    duck->path = path;
}

static void end_query(engine_cursor *cursor) {
    cursor->duck->destroy_data_chunk(&cursor->chunk);
    cursor->duck->destroy_result(&cursor->result);
    cursor->duck->destroy_prepare(&cursor->statement);
}

stave_status cursor_open(engine *duck, engine_cursor **out) {
    TRY(ALLOCATE(*out, 1));
    engine_cursor *cursor = *out;
    cursor->duck = duck;
    if (duck->connect(duck->database, &cursor->connection)) return refuse(duck, NULL);
    // A DuckDB that refuses one of these does not need it. From release 1.3 on it would keep the
    // file's bytes in memory, and with ICU it would write times in the local zone and calendar. A
    // cursor that read far ahead would keep the threads of the others waiting.
    static const char *const optional_settings[] = {
        "SET enable_external_file_cache = false", "SET TimeZone = 'UTC'",
        "SET Calendar = 'gregorian'", "SET streaming_buffer_size = '1KB'"};
    for (size_t i = 0; i < sizeof optional_settings / sizeof *optional_settings; i++)
        (void)cursor_start(cursor, optional_settings[i]);
    return STAVE_OK;
}

void cursor_close(engine_cursor *cursor) {
    if (!cursor) return;
    end_query(cursor);
    if (cursor->connection) cursor->duck->disconnect(&cursor->connection);
    free(cursor->columns);
    free(cursor);
}

stave_status cursor_start(engine_cursor *cursor, const char *sql) {
    const engine *duck = cursor->duck;
    end_query(cursor);
    if (duck->prepare(cursor->connection, sql, &cursor->statement))
        return refuse(duck, duck->prepare_error(cursor->statement));
    if (duck->execute_prepared_streaming(cursor->statement, &cursor->result))
        return refuse(duck, duck->result_error(&cursor->result));
    return STAVE_OK;
}

stave_status cursor_next(engine_cursor *cursor, const engine_column **columns, int64_t *rows) {
    const engine *duck = cursor->duck;
    *rows = 0;
    duck->destroy_data_chunk(&cursor->chunk);
    cursor->chunk = duck->stream_fetch_chunk(cursor->result);
    if (!cursor->chunk) {
        const char *message = duck->result_error(&cursor->result);
        return message ? refuse(duck, message) : STAVE_OK;
    }
    const idx_t count = duck->column_count(&cursor->result);
    TRY(RESERVE(cursor->columns, cursor->column_capacity, (int64_t)count));
    for (idx_t c = 0; c < count; c++) {
        duckdb_vector vector = duck->data_chunk_get_vector(cursor->chunk, c);
        cursor->columns[c] =
            (engine_column){duck->vector_get_data(vector), duck->vector_get_validity(vector)};
    }
    *columns = cursor->columns;
    *rows = (int64_t)duck->data_chunk_get_size(cursor->chunk);
    return STAVE_OK;
}

stave_status engine_query(engine *duck, const char *sql, engine_sink sink, void *context) {
    stave_status status = cursor_start(duck->cursor, sql);
    for (int64_t rows = 1; !status && rows;) {
        const engine_column *columns;
        status = cursor_next(duck->cursor, &columns, &rows);
        if (!status && rows) status = sink(context, columns, rows);
    }
    end_query(duck->cursor);
    return status;
}

cell engine_text(engine_column column, int64_t row) {
    const duckdb_string_t *text = (const duckdb_string_t *)column.values + row;
    const uint32_t length = engine_is_null(column, row) ? 0 : text->value.inlined.length;
    const char *begin = length <= sizeof text->value.inlined.inlined ? text->value.inlined.inlined
                                                                     : text->value.pointer.ptr;
    return (cell){begin, begin + length, false};
}
