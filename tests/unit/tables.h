// Seeded tables in memory, for the tests of binning and training.
#pragma once

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/shard.h"
#include "harness.h"

typedef struct {
    int64_t rows, columns;
    float *values; // row-major
    double *labels, *weights;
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
}

static inline shard *shard_of(comm *ranks, const made_table *made, const stave_options *options) {
    const stave_batch array = {.values = made->values,
                               .rows = made->rows,
                               .columns = made->columns,
                               .row_stride = made->columns,
                               .column_stride = 1};
    table *source;
    ASSERT_OK(table_from_batch(ranks, &array, NULL, STAVE_WHOLE_TABLE, &source));
    ASSERT_OK(table_set_labels(source, made->labels, made->rows));
    if (made->weights) ASSERT_OK(table_set_weights(source, made->weights, made->rows));
    shard *data;
    ASSERT_OK(shard_build(source, options, &data));
    table_free(source);
    return data;
}
