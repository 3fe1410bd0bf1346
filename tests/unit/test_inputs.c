// Every form of a caller's data gives the same model and the same predictions, on any thread.
// Ranks: 2
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "data/table/batch/batch.h"
#include "harness.h"
#include "model/forest.h"

// More rows than the sample for cuts takes, and more cells than one piece holds.
enum { ROWS = 70001, COLUMNS = 9, CELLS = ROWS * COLUMNS, WORDS = 5, SOURCE_ROWS = 30011 };
enum { BY_ROW, BY_COLUMN, CSR, CSC, ORDERS, TYPES = 4 };

static double labels[ROWS], expected[ROWS], got[ROWS], storage[CELLS];
static int64_t starts[ROWS + 1];
static int32_t indices[CELLS];

static int cell(int64_t row, int64_t column) {
    const uint64_t mixed = (uint64_t)(row * COLUMNS + column + 1) * 0x9e3779b97f4a7c15U;
    const int value = (int)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 57);
    return column == 1 ? value % WORDS : value % 3 ? value : 0;
}

static void store(stave_type type, int64_t at, int value) {
    if (type == STAVE_FLOAT64)
        storage[at] = value;
    else if (type == STAVE_FLOAT32)
        memcpy((char *)storage + at * 4, &(float){(float)value}, 4);
    else
        ((char *)storage)[at] = (char)value;
}

// Valid until the next call.
static stave_batch on_host(int order, stave_type type, int64_t first, int64_t rows) {
    const bool by_row = order == BY_ROW || order == CSR;
    const int64_t lines = by_row ? rows : COLUMNS, length = by_row ? COLUMNS : rows;
    for (int64_t line = 0, at = 0; line < lines; starts[++line] = at)
        for (int32_t i = 0; i < length; i++) {
            const int value = by_row ? cell(first + line, i) : cell(first + i, line);
            if (order >= CSR && !value) continue;
            indices[at] = i;
            store(type, at++, value);
        }
    return (stave_batch){.values = storage,
                         .rows = rows,
                         .columns = COLUMNS,
                         .row_stride = order == BY_ROW ? COLUMNS : order == BY_COLUMN,
                         .column_stride = order == BY_COLUMN ? rows : order == BY_ROW,
                         .type = type,
                         .row_starts = order == CSR ? starts : NULL,
                         .column_indices = order == CSR ? indices : NULL,
                         .column_starts = order == CSC ? starts : NULL,
                         .row_indices = order == CSC ? indices : NULL};
}

// The same in the memory of the back end under test.
static stave_batch placed(stave_batch array) {
    device *dev = test_device();
    if (dev->kind == DEVICE_CPU) return array;
    device_release(dev, storage);
    const double *values;
    const int64_t *lines;
    const int32_t *places;
    ASSERT_OK(DEVICE_UPLOAD(dev, storage, values, storage, CELLS));
    ASSERT_OK(DEVICE_UPLOAD(dev, storage, lines, starts, ROWS + 1));
    ASSERT_OK(DEVICE_UPLOAD(dev, storage, places, indices, CELLS));
    ASSERT_OK(device_wait(dev));
    array.memory = STAVE_DEVICE;
    array.values = values;
    if (array.row_starts) array.row_starts = lines, array.column_indices = places;
    if (array.column_starts) array.column_starts = lines, array.row_indices = places;
    return array;
}

static stave_table *table_of(stave_batch array) {
    stave_table *data;
    ASSERT_OK(stave_table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &data));
    return data;
}

// Frees the table.
static stave_model *trained_on(stave_table *data) {
    for (int64_t r = 0; r < ROWS; r++)
        labels[r] = cell(r, 0) + 40 * (cell(r, 1) % 2) + (cell(r, COLUMNS - 1) > 50) * 30;
    stave_options options = test_options();
    options.rounds = 3;
    stave_shard *bins;
    stave_model *model;
    ASSERT_OK(stave_table_set_labels(data, labels, ROWS));
    ASSERT_OK(stave_shard_build(data, &options, &bins));
    ASSERT_OK(stave_train(bins, &options, NULL, NULL, &model));
    stave_shard_free(bins);
    stave_table_free(data);
    return model;
}

static stave_batch plain(void) {
    return on_host(BY_ROW, STAVE_FLOAT32, 0, ROWS);
}

static void assert_same_and_free(stave_model *a, stave_model *b) {
    ck_assert_int_eq(forest_checksum(a), forest_checksum(b));
    stave_model_free(a);
    stave_model_free(b);
}

static int keep_results(void *context, int64_t first, int64_t rows, const void *results) {
    memcpy(got + first, results, rows * sizeof *got);
    return 0;
}

// Frees the table.
static void assert_table_scores(stave_predictor *scorer, stave_table *data) {
    stave_options options = test_options();
    for (int by_columns = 0; by_columns < 2; by_columns++) {
        options.split = by_columns ? SPLIT_COLUMNS : SPLIT_ROWS;
        memset(got, 0, sizeof got);
        ASSERT_OK(stave_predict_table(scorer, data, &options, keep_results, NULL));
        if (!comm_rank(test_comm())) ck_assert_mem_eq(got, expected, sizeof got);
    }
    stave_table_free(data);
}

static stave_predictor *scoring_plain(const stave_model *model) {
    stave_predictor *scorer;
    const stave_batch array = plain();
    ASSERT_OK(stave_predictor_create(test_comm(), model, &scorer));
    ASSERT_OK(stave_predict_batch(scorer, &array, STAVE_OUTPUT_VALUE, expected));
    return scorer;
}

START_TEST(every_order_and_type_trains_and_scores_as_row_major_floats_on_the_host_do) {
    stave_model *model = trained_on(table_of(plain()));
    stave_predictor *scorer = scoring_plain(model);
    const stave_batch array = placed(on_host(_i % ORDERS, _i / ORDERS, 0, ROWS));
    double *out;
    ASSERT_OK(DEVICE_ALLOCATE(test_device(), got, out, ROWS));
    ASSERT_OK(stave_predict_batch(scorer, &array, STAVE_OUTPUT_VALUE, out));
    device_copy(test_device(), got, out, sizeof got);
    device_release(test_device(), got);
    ck_assert_mem_eq(got, expected, sizeof got);
    assert_table_scores(scorer, table_of(array));
    stave_predictor_free(scorer);
    assert_same_and_free(model, trained_on(table_of(array)));
}

static int rewind_rows(void *row) {
    *(int64_t *)row = 0;
    return 0;
}

static int next_rows(void *context, stave_batch *array) {
    int64_t *row = context;
    const int turn = (int)(*row / SOURCE_ROWS);
    const int64_t rows = min_i64(SOURCE_ROWS, ROWS - *row);
    if (rows) *array = on_host(turn == 1 ? CSC : turn / 2, (stave_type)(turn + 1), *row, rows);
    if (rows && turn != 1) *array = placed(*array);
    *row += rows;
    return 0;
}

START_TEST(a_sources_batches_may_differ_in_order_type_and_memory) {
    int64_t row;
    const stave_source source = {&row, rewind_rows, next_rows, .columns = COLUMNS};
    stave_table *data;
    ASSERT_OK(stave_table_from_source(test_comm(), &source, STAVE_WHOLE_TABLE, &data));
    stave_model *model = trained_on(data);
    stave_predictor *scorer = scoring_plain(model);
    ASSERT_OK(stave_table_from_source(test_comm(), &source, STAVE_WHOLE_TABLE, &data));
    assert_table_scores(scorer, data);
    stave_predictor_free(scorer);
    assert_same_and_free(model, trained_on(table_of(plain())));
}

START_TEST(bytes_above_127_are_negative_only_if_signed) {
    const batch view = {.array = {.values = "\xfe", .type = _i ? STAVE_INT8 : STAVE_UINT8},
                        .rows = 1,
                        .columns = 1};
    float value;
    batch_read(&view, 0, 1, 1, &value);
    ck_assert_float_eq(value, _i ? -2 : 254);
}

// The words "a" to "e", with the cells of column 1 counting down through them if `reversed`.
static stave_table *with_words(bool reversed) {
    static const char *const forwards[] = {"a", "b", "c", "d", "e"};
    static const char *const backwards[] = {"e", "d", "c", "b", "a", "unused"};
    const stave_batch array = plain();
    for (int64_t r = 0; reversed && r < ROWS; r++)
        store(STAVE_FLOAT32, r * COLUMNS + 1, WORDS - 1 - cell(r, 1));
    stave_table *data = table_of(reversed ? placed(array) : array);
    const stave_words list = {1, reversed ? backwards : forwards, WORDS + reversed};
    ASSERT_OK(stave_table_set_words(data, &list, 1));
    return data;
}

START_TEST(words_are_categories_whatever_their_order_in_the_callers_list) {
    stave_model *model = trained_on(with_words(true));
    ck_assert_int_eq(stave_model_categories(model, 1), WORDS);
    ck_assert_str_eq(stave_model_category(model, 1, 0, NULL), "a");
    stave_predictor *scorer = scoring_plain(model);
    assert_table_scores(scorer, with_words(true));
    stave_predictor_free(scorer);
    assert_same_and_free(model, trained_on(with_words(false)));
}

START_TEST(a_column_major_sparse_batch_with_a_bad_row_index_is_refused) {
    stave_model *model = trained_on(table_of(plain()));
    stave_predictor *scorer = scoring_plain(model);
    const stave_batch array = on_host(CSC, STAVE_FLOAT32, 0, 10);
    indices[starts[COLUMNS] - 1] = 10;
    ASSERT_FAILS(stave_predict_batch(scorer, &array, STAVE_OUTPUT_VALUE, got), STAVE_ERROR_INPUT,
                 "column 8 of a sparse batch has the row index 10");
    stave_predictor_free(scorer);
    stave_model_free(model);
}

enum { THREADS = 6, TURNS = 40, TURN_ROWS = 500 };

typedef struct {
    const stave_model *model;
    stave_predictor *shared;
    int64_t first, faults;
} client;

static void *serve(void *context) {
    client *me = context;
    for (int turn = 0; turn < TURNS; turn++) {
        const int64_t first = me->first + turn;
        const stave_batch array = {(char *)storage + first * COLUMNS * sizeof(float),
                                   TURN_ROWS,
                                   COLUMNS,
                                   COLUMNS,
                                   1,
                                   .type = STAVE_FLOAT32};
        double out[TURN_ROWS];
        stave_predictor *own = NULL;
        if (turn % 2) me->faults += stave_predictor_create(test_comm(), me->model, &own);
        me->faults += stave_predict_batch(own ? own : me->shared, &array, STAVE_OUTPUT_VALUE, out);
        for (int r = 0; r < TURN_ROWS; r++) me->faults += out[r] != expected[first + r];
        stave_predictor_free(own);
    }
    return NULL;
}

START_TEST(threads_share_a_model_a_job_and_a_predictor) {
    stave_model *model = trained_on(table_of(plain()));
    stave_predictor *scorer = scoring_plain(model);
    const int64_t held = test_device()->held_bytes;
    pthread_t threads[THREADS];
    client clients[THREADS];
    // Racecheck hangs when these threads overlap. The races that it seeks are within a block.
    const char *tool = getenv("STAVE_SANITIZER");
    const bool in_turn = tool && strcmp(tool, "racecheck") == 0;
    for (int i = 0; i < THREADS; i++) {
        clients[i] = (client){model, scorer, (int64_t)i * TURN_ROWS, 0};
        ck_assert(!pthread_create(&threads[i], NULL, serve, &clients[i]));
        if (in_turn) pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < THREADS && !in_turn; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) ck_assert_int_eq(clients[i].faults, 0);
    ck_assert_int_eq(test_device()->held_bytes, held);
    stave_predictor_free(scorer);
    stave_model_free(model);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests,
                        every_order_and_type_trains_and_scores_as_row_major_floats_on_the_host_do,
                        0, ORDERS * TYPES);
    tcase_add_test(tests, a_sources_batches_may_differ_in_order_type_and_memory);
    tcase_add_loop_test(tests, bytes_above_127_are_negative_only_if_signed, 0, 2);
    tcase_add_test(tests, words_are_categories_whatever_their_order_in_the_callers_list);
    tcase_add_test(tests, a_column_major_sparse_batch_with_a_bad_row_index_is_refused);
    tcase_add_test(tests, threads_share_a_model_a_job_and_a_predictor);
}
