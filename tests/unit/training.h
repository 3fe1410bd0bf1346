// Seeded problems and options from one line of text, for tests of the public training functions.
#pragma once

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/forest.h"
#include "tables.h"

enum { PROBLEM_COLUMNS = 5 };

// Sets each name=value of a list separated by spaces. The caller clears the options.
static inline stave_options options_from(const char *line) {
    stave_options options = test_options();
    char text[512], *rest = text;
    (void)snprintf(text, sizeof text, "%s", line);
    for (char *value; (value = strsep(&rest, " ")) && *value;) {
        const char *name = strsep(&value, "=");
        ASSERT_OK(options_set(&options, name, value));
    }
    return options;
}

// A noisy signal in the first three columns, of which the second has gaps. `classes` is 0 for
// amounts, which are positive.
static inline made_table make_problem(uint64_t seed, int64_t rows, int classes) {
    made_table made = make_table(rows, PROBLEM_COLUMNS);
    for (int64_t row = 0; row < rows; row++) {
        float *x = made.values + row * PROBLEM_COLUMNS;
        for (int c = 0; c < PROBLEM_COLUMNS; c++) x[c] = (float)uniform(seed * 8 + c, row);
        const double signal = (x[0] + x[1] * x[2] + uniform(seed * 8 + 6, row)) / 3;
        made.labels[row] = classes ? floor(fmin(signal * 1.3, 0.99) * classes) : 10 * signal;
        if (uniform(seed * 8 + 7, row) < 0.1) x[1] = NAN;
    }
    return made;
}

// Trains in one call.
static inline stave_model *train_on(comm *ranks, const made_table *made, const char *line) {
    stave_options options = options_from(line);
    stave_shard *data = shard_of(ranks, made, &options);
    stave_model *model;
    ASSERT_OK(stave_train(data, &options, NULL, NULL, &model));
    stave_shard_free(data);
    options_clear(&options);
    return model;
}

// Row-major results of the fused predictor, for the caller to free.
static inline void *predict_on(const stave_model *model, const made_table *made,
                               stave_output output) {
    const stave_batch array = {made->values, made->rows, made->columns, made->columns,
                               .column_stride = 1};
    stave_predictor *scorer;
    double *results;
    ASSERT_OK(ALLOCATE(results, made->rows * max_i64(model->outputs, model->trees)));
    ASSERT_OK(stave_predictor_create(test_comm(), model, &scorer));
    ASSERT_OK(stave_predict_batch(scorer, &array, output, results));
    stave_predictor_free(scorer);
    return results;
}

// Frees both.
static inline void assert_same_models(stave_model *a, stave_model *b) {
    ck_assert_int_eq(a->trees, b->trees);
    ck_assert_uint_eq(forest_checksum(a), forest_checksum(b));
    stave_model_free(a);
    stave_model_free(b);
}
