// A small seeded table that suits any objective, and ways to train on it and compare models.
#pragma once

#include "boost/boost.h"
#include "gradient_rig.h"
#include "objective/table.h"

enum { LESSON_ROWS = 1500, LESSON_COLUMNS = 4, LESSON_QUERY_ROWS = 50 };

static inline double label_for(objective_kind kind, double signal) {
    if (kind == OBJECTIVE_LOGISTIC) return signal > 0.6;
    if (kind == OBJECTIVE_CROSS_ENTROPY) return signal;
    if (has_classes(kind) || is_ranking(kind)) return floor(3 * signal);
    return kind == OBJECTIVE_POISSON || kind == OBJECTIVE_TWEEDIE ? floor(6 * signal)
                                                                  : 0.1 + 6 * signal;
}

// Every seventh row has a weight of zero.
static inline made_table draw_lesson(objective_kind kind) {
    made_table made = make_table(LESSON_ROWS, LESSON_COLUMNS);
    ASSERT_OK(ALLOCATE(made.weights, made.rows));
    for (int64_t row = 0; row < made.rows; row++) {
        float *x = made.values + row * made.columns;
        for (int64_t c = 0; c < made.columns; c++) x[c] = (float)uniform(1 + c, row);
        made.labels[row] = label_for(kind, (x[0] + x[3] + uniform(9, row)) / 3);
        made.weights[row] = row % 7 ? 1 + (double)(row % 3) : 0;
    }
    return made;
}

static inline stave_options lesson_options(objective_kind kind) {
    stave_options options = test_options();
    options.objective = kind;
    options.rounds = 4;
    options.max_depth = 3;
    options.min_child_weight = 0.01;
    options.quantile = 0.75;
    return options;
}

static inline shard *lesson_shard(comm *ranks, const made_table *made,
                                  const stave_options *options) {
    shard *data = shard_of(ranks, made, options);
    if (!is_ranking(options->objective)) return data;
    data->meta.groups = made->rows / LESSON_QUERY_ROWS;
    ASSERT_OK(ALLOCATE(data->meta.group_start, data->meta.groups + 1));
    for (int64_t i = 0; i <= data->meta.groups; i++)
        data->meta.group_start[i] = i * LESSON_QUERY_ROWS;
    return data;
}

static inline stave_status try_lesson(comm *ranks, const made_table *made,
                                      const stave_options *options, forest **model) {
    shard *data = lesson_shard(ranks, made, options);
    const stave_status status = stave_train(data, options, NULL, NULL, model);
    shard_free(data);
    return status;
}

static inline forest *learn(comm *ranks, const made_table *made, const stave_options *options) {
    forest *model;
    ASSERT_OK(try_lesson(ranks, made, options, &model));
    return model;
}

// Frees the model, which must have learnt something.
static inline uint32_t checksum_of(forest *model) {
    ck_assert_int_gt(model->tree_start[model->trees], 2 * model->trees);
    ASSERT_OK(forest_check(model));
    const uint32_t checksum = forest_checksum(model);
    forest_free(model);
    return checksum;
}
