// Seeded tables in memory, for the tests of binning and training.
#pragma once

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/bin/shard.h"
#include "harness.h"

typedef struct {
    int64_t rows, columns;
    float *values; // row-major
    double *labels, *weights;
    bool *categorical; // of each column, or NULL
    bool sparse;       // it is handed over as CSR
    storage_option storage;
    const char *const *names;
} made_table;

static inline double uniform(uint64_t key, int64_t counter) {
    return (double)(random_draw(key, (uint64_t)counter) >> 11) * 0x1p-53;
}

// Values and labels of zero, and no weights.
static inline made_table make_table(int64_t rows, int64_t columns) {
    made_table made = {.rows = rows, .columns = columns};
    ASSERT_OK(ALLOCATE(made.values, rows * columns));
    ASSERT_OK(ALLOCATE(made.labels, rows));
    return made;
}

static inline void free_made(made_table *made) {
    free(made->values);
    free(made->labels);
    free(made->weights);
    free(made->categorical);
}

// A table over a made one, with the memory of its sparse form.
typedef struct {
    table *source;
    sparse_rows cells;
} open_table;

// Passes only the columns [first, end), as this rank's own, unless the layout is a whole table.
static inline open_table open_columns(comm *ranks, const made_table *made, stave_layout layout,
                                      int64_t first, int64_t end) {
    open_table opened = {0};
    batch view = {.rows = made->rows, .columns = end - first};
    view.array = (stave_batch){.values = made->values + first,
                               .rows = made->rows,
                               .columns = view.columns,
                               .row_stride = made->columns,
                               .column_stride = 1};
    if (made->sparse) {
        ASSERT_OK(batch_read_sparse(&view, 0, made->rows, 1, &opened.cells));
        view = sparse_rows_view(&opened.cells, end - first);
    }
    const char *const *names = made->names ? made->names + first : NULL;
    ASSERT_OK(table_from_batch(ranks, &view.array, names, layout, &opened.source));
    ASSERT_OK(table_set_labels(opened.source, made->labels, made->rows));
    if (made->weights) ASSERT_OK(table_set_weights(opened.source, made->weights, made->rows));
    if (!made->categorical) return opened;
    int64_t *listed, count = 0;
    ASSERT_OK(ALLOCATE(listed, made->columns));
    for (int64_t c = 0; c < made->columns; c++)
        if (made->categorical[c]) listed[count++] = c;
    ASSERT_OK(table_set_categorical(opened.source, listed, count));
    free(listed);
    return opened;
}

static inline open_table open_made(comm *ranks, const made_table *made) {
    return open_columns(ranks, made, STAVE_WHOLE_TABLE, 0, made->columns);
}

static inline void close_made(open_table *opened) {
    table_free(opened->source);
    sparse_rows_clear(&opened->cells);
}

static inline shard *shard_of(comm *ranks, const made_table *made, const stave_options *options) {
    open_table opened = open_made(ranks, made);
    shard *data;
    ASSERT_OK(shard_build_stored(opened.source, options, made->storage, &data));
    close_made(&opened);
    return data;
}

static inline shard *shard_like(const shard *training, const made_table *made) {
    open_table opened = open_made(training->ranks, made);
    shard *data;
    ASSERT_OK(shard_build_like(opened.source, training, &data));
    close_made(&opened);
    return data;
}
