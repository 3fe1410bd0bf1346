// Random forests and rows for the prediction tests, and a plain walker to judge the results by.
#pragma once

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "harness.h"
#include "model/forest.h"
#include "model/link.h"

typedef struct {
    objective_kind objective;
    int64_t outputs, columns, trees;
    int64_t splits; // of the first tree; the others have up to as many
    bool chain;     // each split is below the one before
    int64_t rows;
} forest_shape;

static inline int64_t draw(uint64_t *state, int64_t count) {
    return (int64_t)(random_draw(17, (*state)++) % (uint64_t)count);
}

// There are few, so that cells often land on one.
static inline float draw_threshold(uint64_t *state) {
    static const float thresholds[] = {-FLT_MAX, -2.5F, -1, -0.0F,  0,    FLT_TRUE_MIN,
                                       0.1F,     0.5F,  1,  1e-20F, 3e7F, FLT_MAX};
    return thresholds[draw(state, sizeof thresholds / sizeof *thresholds)];
}

static inline double draw_cell(uint64_t *state) {
    static const double extremes[] = {NAN, NAN, NAN, INFINITY, -INFINITY, 1e39, -1e39, 0.1};
    const float threshold = draw_threshold(state);
    const double choices[] = {threshold, nextafterf(threshold, INFINITY),
                              nextafterf(threshold, -INFINITY), extremes[draw(state, 8)]};
    return choices[draw(state, 4)];
}

// Leaves differ so much in size that adding them in another order would change the sum.
static inline void add_random_tree(forest *model, int64_t splits, bool chain, uint64_t *state) {
    forest_node *nodes;
    ASSERT_OK(forest_add_tree(model, 2 * splits + 1, &nodes));
    model->learning_rates[model->trees - 1] = 1 / (double)model->trees;
    for (int64_t i = 0; i <= 2 * splits; i++) {
        const float value =
            ldexpf((float)draw(state, 1 << 24) - 0x1p23F, -22 - (int)draw(state, 50));
        nodes[i] = (forest_node){.column = -1, .value = value, .cover = (double)i / 3};
    }
    for (int64_t count = 1; count <= 2 * splits; count += 2) {
        int64_t at = chain ? count - 1 : draw(state, count);
        while (nodes[at].column >= 0) at = nodes[at].left + draw(state, 2);
        nodes[at] = (forest_node){.left = (int32_t)count, .gain = 1 / (double)count, .cover = 7};
        nodes[at].column = (int32_t)draw(state, model->columns);
        // A chain's thresholds let most rows go on down it.
        nodes[at].threshold = chain && draw(state, 20) ? -FLT_MAX : draw_threshold(state);
        nodes[at].missing_left = draw(state, chain ? 20 : 2) == 0;
    }
}

static inline char **numbered_texts(const char *prefix, int64_t count) {
    char **texts;
    ASSERT_OK(ALLOCATE(texts, count));
    for (int64_t i = 0; i < count; i++)
        ck_assert_int_gt(asprintf(&texts[i], "%s%lld", prefix, (long long)i), 0);
    return texts;
}

static inline forest *random_forest(const forest_shape *shape) {
    uint64_t state = 0;
    forest *model;
    ASSERT_OK(forest_create(shape->objective, shape->outputs, shape->columns, &model));
    for (int64_t k = 0; k < shape->outputs; k++) model->base_margin[k] = 0.1 * (double)(k - 1);
    if (has_classes(shape->objective)) {
        model->class_count = max_i64(2, shape->outputs);
        model->classes = numbered_texts("class", model->class_count);
    }
    for (int64_t t = 0; t < shape->trees; t++)
        add_random_tree(model, t ? draw(&state, shape->splits + 1) : shape->splits, shape->chain,
                        &state);
    return model;
}

// Row-major. The caller frees them.
static inline double *random_cells(const forest_shape *shape) {
    uint64_t state = (uint64_t)1 << 40;
    double *cells;
    ASSERT_OK(ALLOCATE(cells, shape->rows * shape->columns));
    for (int64_t i = 0; i < shape->rows * shape->columns; i++) cells[i] = draw_cell(&state);
    return cells;
}

// Makes every `step`th column categorical, with random sets. Most of their cells become categories.
static inline void make_categorical(forest *model, int64_t step, double *cells, int64_t rows) {
    static const int64_t counts[] = {33, 1, 32, 300, 5};
    uint64_t state = (uint64_t)2 << 40;
    ASSERT_OK(ALLOCATE(model->categories, model->columns));
    for (int64_t c = 0, n = 0; c < model->columns; c += step, n++) {
        categories *list = &model->categories[c];
        list->count = counts[n % 5];
        ASSERT_OK(ALLOCATE(list->values, list->count));
        for (int64_t i = 0; i < list->count; i++) // from 0, from 1, or with uneven steps
            list->values[i] = n % 3 < 2 ? (float)(i + n % 3) : (float)(i * i) / 4 - 1;
        for (int64_t r = 0; r < rows; r++)
            if (draw(&state, 4))
                cells[r * model->columns + c] = list->values[draw(&state, list->count)];
    }
    for (int64_t i = model->tree_start[model->trees] - 1; i >= 0; i--) {
        forest_node *node = &model->nodes[i];
        if (!forest_splits_by_set(model, node)) continue;
        node->threshold = 0;
        ASSERT_OK(forest_add_set(model, node->column, &node->set));
        for (int64_t code = 0; code < model->categories[node->column].count; code++)
            if (draw(&state, 2)) set_add(model->sets + node->set, code);
    }
}

static inline bool plain_goes_left(const forest *model, const forest_node *node, double cell) {
    if (isnan(cell)) return node->missing_left;
    const float value = (float)fmax(-FLT_MAX, fmin(cell, FLT_MAX));
    const categories *list = model->categories ? &model->categories[node->column] : NULL;
    if (!list || !list->count) return value <= node->threshold;
    for (int64_t code = 0; code < list->count; code++)
        if (list->values[code] == value)
            return model->sets[node->set + code / 32] & 1U << code % 32;
    return node->missing_left;
}

static inline int32_t plain_leaf(const forest *model, const forest_node *tree, const double *row) {
    int32_t at = 0;
    while (tree[at].column >= 0) {
        const bool left = plain_goes_left(model, &tree[at], row[tree[at].column]);
        at = left ? tree[at].left : tree[at].left + 1;
    }
    return at;
}

static inline int64_t result_bytes(const forest *model, stave_output output) {
    return output == STAVE_OUTPUT_LEAF ? model->trees * 4 : model->outputs * 8;
}

// The leaves or the margins of some rows. The caller frees them.
static inline void *plain_results(const forest *model, const double *cells, int64_t rows,
                                  stave_output output) {
    void *results;
    ASSERT_OK(host_allocate(&results, rows * result_bytes(model, output), 1));
    for (int64_t r = 0; r < rows; r++) {
        int32_t *leaves = results;
        double *margins = results;
        for (int64_t k = 0; k < model->outputs && output != STAVE_OUTPUT_LEAF; k++)
            margins[r * model->outputs + k] = model->base_margin[k];
        for (int64_t t = 0; t < model->trees; t++) {
            const forest_node *tree = model->nodes + model->tree_start[t];
            const int32_t leaf = plain_leaf(model, tree, cells + r * model->columns);
            if (output == STAVE_OUTPUT_LEAF)
                leaves[r * model->trees + t] = leaf;
            else
                margins[r * model->outputs + t % model->outputs] += tree[leaf].value;
        }
    }
    return results;
}

static inline stave_batch batch_of(const double *cells, int64_t rows, int64_t columns) {
    return (stave_batch){.values = cells,
                         .rows = rows,
                         .columns = columns,
                         .row_stride = columns,
                         .column_stride = 1,
                         .type = STAVE_FLOAT64};
}

// Turns most cells into zeros, and returns the others as a sparse batch, for free_sparse().
static inline stave_batch thin_out(double *cells, int64_t rows, int64_t columns) {
    uint64_t state = (uint64_t)3 << 40;
    int64_t *starts, count = 0;
    int32_t *indices;
    double *values;
    ASSERT_OK(ALLOCATE(starts, rows + 1));
    ASSERT_OK(ALLOCATE(indices, rows * columns));
    ASSERT_OK(ALLOCATE(values, rows * columns));
    for (int64_t i = 0; i < rows * columns; i++) {
        if (i / columns % 7 == 3 || draw(&state, 3)) {
            cells[i] = 0;
        } else {
            indices[count] = (int32_t)(i % columns);
            values[count++] = cells[i];
        }
        starts[i / columns + 1] = count;
    }
    return (stave_batch){.values = values,
                         .rows = rows,
                         .columns = columns,
                         .type = STAVE_FLOAT64,
                         .row_starts = starts,
                         .column_indices = indices};
}

static inline void free_sparse(const stave_batch *array) {
    free((void *)array->values);
    free((void *)array->row_starts);
    free((void *)array->column_indices);
}

static inline void assert_same_bytes(const void *got, const void *wanted, int64_t bytes) {
    int64_t same = 0;
    while (same < bytes && memcmp((const char *)got + same, (const char *)wanted + same, 1) == 0)
        same++;
    ck_assert_msg(same == bytes, "byte %lld of %lld differs", (long long)same, (long long)bytes);
}
