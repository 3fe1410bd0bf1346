// Reads a whole table into a checksum, for the fuzz targets of the readers.
#pragma once

#include <zlib.h>

#include "data/read/formats.h"
#include "fuzz.h"

enum { MOST_COLUMNS = 1024, MOST_ROWS = 1 << 16, MOST_WORDS = 7 };

static inline stave_status add_batch(void *context, const batch *view, int64_t first) {
    uLong *sum = context;
    float row[MOST_COLUMNS];
    for (int64_t r = 0; r < view->rows; r++) {
        batch_read(view, r, 1, 1, row);
        *sum = crc32_z(*sum, (const Bytef *)row, (size_t)view->columns * sizeof *row);
    }
    return STAVE_OK;
}

static inline stave_status add_table(table *data, uLong *sum) {
    *sum = (uLong)(data->rows * 31 + data->columns);
    if (data->columns > MOST_COLUMNS || data->rows > MOST_ROWS) return STAVE_OK;
    if (data->meta.labels.values)
        *sum =
            crc32_z(*sum, (Bytef *)data->meta.labels.values, (size_t)data->rows * sizeof(double));
    TRY(table_find_categories(data));
    int32_t columns[MOST_COLUMNS];
    for (int32_t c = 0; c < data->columns; c++) columns[c] = c;
    selection cells = {.columns = columns, .column_count = data->columns};
    TRY(table_scan(data, &cells, add_batch, sum));
    if (!data->rows || !data->columns) return STAVE_OK;
    const int64_t last_row = data->rows - 1;
    cells = (selection){columns + data->columns - 1, 1, &last_row, 1};
    return table_scan(data, &cells, add_batch, sum);
}

// A checksum of what was read, or -1 if the file was refused.
static inline int64_t read_all(const char *path, const stave_options *options,
                               int64_t block_bytes) {
    comm *job = fuzz_job();
    table *data;
    uLong sum = 0;
    stave_status status = table_open_in_blocks(job, path, options, block_bytes, &data);
    if (!status) status = add_table(data, &sum);
    table_free(data);
    comm_close(job);
    return status ? -1 : (int64_t)sum;
}

static inline void require_same_in_any_blocks(const char *path, const stave_options *options) {
    require(read_all(path, options, 23) == read_all(path, options, 1 << 14),
            "small and large blocks give the same table");
}

// `words` has names and values by turns, and then NULL.
static inline void fuzz_options(const char *const *words, stave_options *options) {
    options_init(options);
    for (; *words; words += 2)
        require(!options_set(options, words[0], words[1]), "the option is valid");
}
