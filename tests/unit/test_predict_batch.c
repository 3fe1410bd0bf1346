// One rank's fused prediction, against a plain walker.
// Shared memory: 99 64
#include "objective/table.h"
#include "predict/packed/packed.h"
#include "predict/scoring.h"
#include "random_forest.h"

typedef struct {
    forest_shape shape;
    walk_variant first_fit; // the first variant that any GPU has room for
} example;

static const example examples[] = {
    {{OBJECTIVE_SQUARED_ERROR, 1, 3, 0, 0, false, 5}, WALK_NARROW},      // no trees
    {{OBJECTIVE_SQUARED_ERROR, 1, 3, 6, 0, false, 33}, WALK_NARROW},     // only leaves
    {{OBJECTIVE_SQUARED_ERROR, 1, 1, 1, 1, false, 1}, WALK_NARROW},      // one stump, one row
    {{OBJECTIVE_LOGISTIC, 1, 28, 13, 60, false, 531}, WALK_NARROW},      // two tiles
    {{OBJECTIVE_LOGISTIC, 1, 9, 301, 5, false, 37}, WALK_NARROW},        // more chunks than groups
    {{OBJECTIVE_SOFTMAX, 7, 54, 38, 20, false, 70}, WALK_NARROW},        // a round cut short
    {{OBJECTIVE_SOFTMAX, 40, 5, 25, 3, false, 9}, WALK_NARROW},          // classes with no tree
    {{OBJECTIVE_SQUARED_ERROR, 1, 4, 3, 150, true, 40}, WALK_NARROW},    // deep chains
    {{OBJECTIVE_SQUARED_ERROR, 1, 3000, 30, 200, false, 29}, WALK_WIDE}, // thousands of columns
    {{OBJECTIVE_SQUARED_ERROR, 1, 6, 2, 16383, false, 35}, WALK_WIDE},   // the largest packed tree
    {{OBJECTIVE_SQUARED_ERROR, 1, 6, 2, 16384, false, 35}, WALK_DIRECT}, // and one split more
    {{OBJECTIVE_SQUARED_ERROR, 1, 200000, 20, 9000, false, 3}, WALK_DIRECT}, // too many features
    // These have perfect nodes: with one feature, with many, and with many rows and outputs.
    {{OBJECTIVE_SQUARED_ERROR, 1, 1, 90, 3, false, 200}, WALK_NARROW},
    {{OBJECTIVE_SQUARED_ERROR, 1, 3000, 2500, 3, false, 21}, WALK_WIDE},
    {{OBJECTIVE_SOFTMAX, 3, 16, 70, 3, false, 5000}, WALK_NARROW},
};
enum { EXAMPLES = sizeof examples / sizeof *examples, PERFECT_EXAMPLES = 3 };

typedef struct {
    forest *model;
    predictor *scorer;
    double *cells;
    stave_batch array;
} subject;

// `step` is make_categorical()'s, or 0.
static subject open_subject(const forest_shape *shape, int64_t step) {
    subject it = {.model = random_forest(shape), .cells = random_cells(shape)};
    if (step) make_categorical(it.model, step, it.cells, shape->rows);
    it.array = batch_of(it.cells, shape->rows, shape->columns);
    ASSERT_OK(predictor_create(test_comm(), it.model, &it.scorer));
    return it;
}

static void close_subject(subject *it) {
    predictor_free(it->scorer);
    forest_free(it->model);
    free(it->cells);
}

// Scores a copy of the batch in GPU memory. Its cells are the first `bytes` of `storage`.
static void predict_on_gpu(predictor *scorer, stave_batch array, const void *storage, int64_t bytes,
                           double missing, stave_output output, void *out) {
    device *dev = test_device();
    const int64_t out_bytes = array.rows * result_bytes(scorer->model, output);
    char *cells, *results;
    ASSERT_OK(DEVICE_ALLOCATE(dev, &array, cells, bytes));
    ASSERT_OK(DEVICE_ALLOCATE(dev, &array, results, out_bytes));
    device_copy(dev, cells, storage, (size_t)bytes);
    array.values = cells + ((const char *)array.values - (const char *)storage);
    array.memory = STAVE_DEVICE;
    ASSERT_OK(predict_batch_with_missing(scorer, &array, missing, output, results));
    device_copy(dev, out, results, (size_t)out_bytes);
    ASSERT_OK(device_wait(dev));
    device_release(dev, &array);
}

// Checks the margins and the leaves of `array`, which holds the subject's cells, from each memory.
static void check_results(const subject *it, const stave_batch *array, const void *storage,
                          int64_t storage_bytes) {
    for (stave_output output = STAVE_OUTPUT_MARGIN; output <= STAVE_OUTPUT_LEAF; output++) {
        const int64_t bytes = array->rows * result_bytes(it->model, output);
        char *wanted = plain_results(it->model, it->cells, array->rows, output), *got;
        ASSERT_OK(ALLOCATE(got, bytes));
        ASSERT_OK(predict_batch(it->scorer, array, output, got));
        assert_same_bytes(got, wanted, bytes);
        if (test_device_kind() == DEVICE_CUDA && !array->row_starts) {
            memset(got, 0, (size_t)bytes);
            predict_on_gpu(it->scorer, *array, storage, storage_bytes, NAN, output, got);
            assert_same_bytes(got, wanted, bytes);
        }
        free(wanted);
        free(got);
    }
}

static void check_subject(const subject *it) {
    check_results(it, &it->array, it->cells, it->array.rows * it->array.columns * 8);
}

static walk_variant last_variant(void) {
    return test_device_kind() == DEVICE_CUDA ? WALK_DIRECT : WALK_ANY;
}

static int64_t step_for(const forest_shape *shape) {
    return 2 + shape->columns / 100;
}

// The second half of the runs have categorical splits.
START_TEST(every_variant_gives_the_plain_walkers_bytes) {
    const example *chosen = &examples[_i % EXAMPLES];
    subject it = open_subject(&chosen->shape, _i < EXAMPLES ? 0 : step_for(&chosen->shape));
    for (walk_variant variant = WALK_ANY; variant <= last_variant(); variant++) {
        it.scorer->wanted_variant = variant;
        check_subject(&it);
        if (variant != WALK_ANY)
            ck_assert_int_eq(it.scorer->latest_variant, max_i64(variant, chosen->first_fit));
    }
    close_subject(&it);
}
END_TEST

static float cell_of(const predictor *scorer, const double *row, uint32_t feature) {
    return feature < scorer->layout.features ? saturate(row[scorer->map.column[feature]]) : NAN;
}

// Walks one row down one tree of a forest that is packed in host memory.
static int32_t packed_leaf(const predictor *scorer, int64_t tree, const double *row) {
    const forest_layout *layout = &scorer->layout;
    const int64_t round = tree / layout->outputs;
    const packed_chunk chunk =
        layout->packed.chunks[tree % layout->outputs * layout->output_chunks + round / CHUNK_TREES];
    const packed_forest *packed = &layout->packed;
    uint32_t at = round % CHUNK_TREES + (packed->bounds ? CHUNK_TREES : 0);
    for (int32_t level = 0; level < chunk.depth; level++) {
        if (packed->bounds) {
            const perfect_node node = ((const perfect_node *)packed->nodes)[chunk.start + at];
            const float cell =
                signed_cell(node, cell_of(scorer, row, (node & packed->feature_mask) / 2));
            const bool close = needs_full_bound(node, packed->feature_mask, cell);
            at = 2 * at +
                 (cell >= (close ? packed->bounds[chunk.start + at] : float_from_bits(node)));
        } else {
            const linked_node node = ((const linked_node *)packed->nodes)[chunk.start + at];
            at = linked_step(layout->sets, layout->regular, node,
                             cell_of(scorer, row, (node.link & LINKED_FEATURE_MASK) / 4));
        }
    }
    return packed->tree_index[chunk.start + at];
}

// Only a GPU walks packed nodes, but a CPU can check them. The odd runs have categorical splits.
START_TEST(packed_nodes_lead_to_the_plain_walkers_leaves) {
    if (test_device_kind() == DEVICE_CUDA) return;
    const forest_shape *shape = &examples[_i / 2].shape;
    subject it = open_subject(shape, _i % 2 ? step_for(shape) : 0);
    forest_layout *layout = &it.scorer->layout;
    ASSERT_OK(pack_forest(test_device(), layout->chunks, layout->nodes, layout));
    if (_i % 2 == 0 && _i / 2 >= EXAMPLES - PERFECT_EXAMPLES) ck_assert(layout->packed.bounds);
    ck_assert_int_eq(!layout->packed.chunks, examples[_i / 2].first_fit == WALK_DIRECT);
    int32_t *wanted = plain_results(it.model, it.cells, shape->rows, STAVE_OUTPUT_LEAF);
    for (int64_t i = 0; layout->packed.chunks && i < shape->rows * shape->trees; i++) {
        const double *row = it.cells + i / shape->trees * shape->columns;
        ck_assert_int_eq(packed_leaf(it.scorer, i % shape->trees, row), wanted[i]);
    }
    free(wanted);
    close_subject(&it);
}
END_TEST

START_TEST(sparse_rows_give_the_plain_walkers_bytes) {
    const forest_shape *shape = &examples[_i].shape;
    subject it = open_subject(shape, _i % 2 ? step_for(shape) : 0);
    const stave_batch array = thin_out(it.cells, shape->rows, shape->columns);
    check_results(&it, &array, NULL, 0);
    it.scorer->always_sparse = true;
    for (it.scorer->most_piece_rows = 16; it.scorer->most_piece_rows < 1000;
         it.scorer->most_piece_rows *= 8)
        check_results(&it, &array, NULL, 0);
    ck_assert_int_eq(it.scorer->latest_variant, WALK_SPARSE);
    free_sparse(&array);
    close_subject(&it);
}
END_TEST

// As dense rows, even the columns in use would take 80 GB.
START_TEST(a_million_sparse_columns_are_never_written_out) {
    enum { SIZE = 1000000, SAMPLED = 9973 };
    forest *model =
        random_forest(&(forest_shape){OBJECTIVE_SQUARED_ERROR, 1, SIZE, 1, 20000, false, 0});
    int64_t *starts;
    int32_t *indices;
    double *values, *got, *row;
    ASSERT_OK(ALLOCATE(starts, SIZE + 1));
    ASSERT_OK(ALLOCATE(indices, SIZE));
    ASSERT_OK(ALLOCATE(values, SIZE));
    ASSERT_OK(ALLOCATE(got, SIZE));
    ASSERT_OK(ALLOCATE(row, SIZE));
    for (int64_t r = 0; r < SIZE; r++) {
        starts[r + 1] = r + 1;
        indices[r] = (int32_t)max_i64(model->nodes[r % 3].column, 0);
        values[r] = r % 2 ? INFINITY : -INFINITY;
    }
    const stave_batch array = {.values = values,
                               .rows = SIZE,
                               .columns = SIZE,
                               .type = STAVE_FLOAT64,
                               .row_starts = starts,
                               .column_indices = indices};
    predictor *scorer;
    ASSERT_OK(predictor_create(test_comm(), model, &scorer));
    ASSERT_OK(predict_batch(scorer, &array, STAVE_OUTPUT_MARGIN, got));
    ck_assert_int_eq(scorer->latest_variant, WALK_SPARSE);
    for (int64_t r = 0; r < SIZE; r += SAMPLED) {
        row[indices[r]] = values[r];
        const float leaf = model->nodes[plain_leaf(model, model->nodes, row)].value;
        ck_assert_double_eq(got[r], model->base_margin[0] + leaf);
        row[indices[r]] = 0;
    }
    predictor_free(scorer);
    forest_free(model);
    free_sparse(&array);
    free(got);
    free(row);
}
END_TEST

START_TEST(floats_with_any_strides_give_the_same_results) {
    enum { ROWS = 45, COLUMNS = 37, ROOM = 2 * (ROWS + 1) * (COLUMNS + 1) };
    static const int64_t layouts[][3] = {// the first cell, the row stride and the column stride
                                         {0, COLUMNS, 1},
                                         {1, 1, ROWS + 1},
                                         {3, 2 * COLUMNS + 1, 2},
                                         {ROWS * COLUMNS - 1, -COLUMNS, -1}};
    subject it = open_subject(&(forest_shape){OBJECTIVE_SOFTMAX, 2, COLUMNS, 10, 6, false, ROWS},
                              _i % 2 ? 3 : 0);
    static float storage[ROOM];
    float *first = storage + layouts[_i][0];
    const stave_batch array = {.values = first,
                               .rows = ROWS,
                               .columns = COLUMNS,
                               .row_stride = layouts[_i][1],
                               .column_stride = layouts[_i][2]};
    for (int64_t r = 0; r < ROWS; r++)
        for (int64_t c = 0; c < COLUMNS; c++)
            first[r * array.row_stride + c * array.column_stride] =
                (float)it.cells[r * COLUMNS + c];
    for (walk_variant variant = WALK_ANY; variant <= last_variant(); variant++) {
        it.scorer->wanted_variant = variant;
        check_results(&it, &array, storage, sizeof storage);
    }
    close_subject(&it);
}
END_TEST

// The cells are float32 values of ordinary size, so every library's rules give the same sides.
START_TEST(imported_models_and_missing_numbers_give_the_plain_walkers_bytes) {
    enum { ROWS = 45, COLUMNS = 7, CELLS = ROWS * COLUMNS };
    const bool narrow = _i % 2;
    const double missing = _i / 2 % 2 ? -127 : NAN;
    const forest_shape shape = {OBJECTIVE_SQUARED_ERROR, 1, COLUMNS, 10, 6, false, ROWS};
    subject it = {.model = random_forest(&shape), .cells = random_cells(&shape)};
    float floats[CELLS];
    for (int i = 0; i < CELLS; i++) {
        const double size = fabs(it.cells[i]);
        it.cells[i] = size < 1e-30 || size > 1e30 ? 1 : (float)it.cells[i];
    }
    char *wanted = plain_results(it.model, it.cells, ROWS, STAVE_OUTPUT_MARGIN);
    for (int i = 0; i < CELLS; i++)
        floats[i] = (float)(it.cells[i] = isnan(it.cells[i]) ? missing : it.cells[i]);
    it.model->rules = (library_rules)(_i / 4);
    if (it.model->rules != RULES_STAVE) ASSERT_OK(ALLOCATE(it.model->readings, COLUMNS));
    ASSERT_OK(predictor_create(test_comm(), it.model, &it.scorer));
    ck_assert(it.model->rules == RULES_LIGHTGBM || !it.scorer->map.recodes_doubles);
    const stave_batch array = {narrow ? (void *)floats : it.cells,
                               ROWS,
                               COLUMNS,
                               COLUMNS,
                               1,
                               .type = narrow ? STAVE_FLOAT32 : STAVE_FLOAT64};
    double got[ROWS];
    ASSERT_OK(predict_batch_with_missing(it.scorer, &array, missing, STAVE_OUTPUT_MARGIN, got));
    assert_same_bytes(got, wanted, sizeof got);
    if (test_device_kind() == DEVICE_CUDA) {
        memset(got, 0, sizeof got);
        predict_on_gpu(it.scorer, array, array.values, CELLS * batch_cell_bytes(&array), missing,
                       STAVE_OUTPUT_MARGIN, got);
        assert_same_bytes(got, wanted, sizeof got);
    }
    free(wanted);
    close_subject(&it);
}
END_TEST

START_TEST(pieces_join_up_and_later_calls_allocate_nothing) {
    subject it = open_subject(&examples[5].shape, 0);
    it.scorer->most_piece_rows = 16;
    check_subject(&it);
    const struct allocation *latest = test_device()->allocations;
    it.scorer->most_piece_rows = 35;
    check_subject(&it);
    ck_assert_ptr_eq(test_device()->allocations, latest);
    close_subject(&it);
}
END_TEST

static double plain_value(objective_kind objective, const double *row, int64_t outputs, int64_t k) {
    double sum = 0;
    for (int64_t i = 0; i < outputs; i++) sum += exp(row[i]);
    switch (objective) {
    case OBJECTIVE_SOFTMAX:
        return exp(row[k]) / sum;
    case OBJECTIVE_LOGISTIC:
    case OBJECTIVE_ONE_AGAINST_ALL:
        return exp(row[k]) / (1 + exp(row[k]));
    case OBJECTIVE_POISSON:
        return exp(row[k]);
    default:
        return row[k];
    }
}

static const forest_shape linked[] = {{OBJECTIVE_SQUARED_ERROR, 1, 9, 12, 9, false, 70},
                                      {OBJECTIVE_LOGISTIC, 1, 9, 12, 9, false, 70},
                                      {OBJECTIVE_SOFTMAX, 7, 9, 38, 9, false, 70},
                                      {OBJECTIVE_POISSON, 1, 9, 12, 9, false, 70},
                                      {OBJECTIVE_ONE_AGAINST_ALL, 3, 9, 12, 9, false, 70},
                                      {OBJECTIVE_CUSTOM, 2, 9, 12, 9, false, 70}};

START_TEST(values_are_the_margins_through_the_link) {
    subject it = open_subject(&linked[_i], 0);
    const int64_t rows = it.array.rows, outputs = it.model->outputs;
    double *margins = plain_results(it.model, it.cells, rows, STAVE_OUTPUT_MARGIN), *values;
    ASSERT_OK(ALLOCATE(values, rows * outputs));
    ASSERT_OK(predict_batch(it.scorer, &it.array, STAVE_OUTPUT_VALUE, values));
    for (int64_t i = 0; i < rows * outputs; i++) {
        const int64_t k = i % outputs;
        const double wanted = plain_value(it.model->objective, margins + i - k, outputs, k);
        ck_assert_double_eq_tol(values[i], wanted, 1e-14 * (1 + fabs(wanted)));
    }
    predict_cpu_ops()->link(&(device){.threads = 1}, &it.scorer->layout, rows, margins);
    assert_same_bytes(values, margins, rows * outputs * 8);
    free(margins);
    free(values);
    close_subject(&it);
}
END_TEST

START_TEST(a_wrong_batch_is_refused) {
    subject it = open_subject(&examples[1].shape, 0);
    double out[33];
    stave_batch array = it.array;
    ASSERT_FAILS(predict_batch(it.scorer, &array, 9, out), STAVE_ERROR_USAGE, "unknown output");
    array.columns = 2;
    ASSERT_FAILS(predict_batch(it.scorer, &array, STAVE_OUTPUT_VALUE, out), STAVE_ERROR_INPUT,
                 "has 2 columns, but the model needs 3");
    array = it.array;
    array.row_stride = array.column_stride = 0;
    ASSERT_FAILS(predict_batch(it.scorer, &array, STAVE_OUTPUT_VALUE, out), STAVE_ERROR_USAGE,
                 "strides");
    array = it.array;
    array.memory = STAVE_DEVICE; // which it is not in
    ASSERT_FAILS(predict_batch(it.scorer, &array, STAVE_OUTPUT_VALUE, out), STAVE_ERROR_USAGE,
                 "GPU");
    close_subject(&it);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_variant_gives_the_plain_walkers_bytes, 0, 2 * EXAMPLES);
    tcase_add_loop_test(tests, packed_nodes_lead_to_the_plain_walkers_leaves, 0, 2 * EXAMPLES);
    tcase_add_loop_test(tests, sparse_rows_give_the_plain_walkers_bytes, 0, EXAMPLES);
    tcase_add_test(tests, a_million_sparse_columns_are_never_written_out);
    tcase_add_loop_test(tests, floats_with_any_strides_give_the_same_results, 0, 4);
    tcase_add_loop_test(tests, imported_models_and_missing_numbers_give_the_plain_walkers_bytes, 0,
                        12);
    tcase_add_test(tests, pieces_join_up_and_later_calls_allocate_nothing);
    tcase_add_loop_test(tests, values_are_the_margins_through_the_link, 0,
                        sizeof linked / sizeof *linked);
    tcase_add_test(tests, a_wrong_batch_is_refused);
}
