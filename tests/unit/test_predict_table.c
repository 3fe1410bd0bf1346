// Prediction over a table that the ranks divide by rows or by columns, against a plain walker.
// Ranks: 2 3
#include "predict/scoring.h"
#include "random_forest.h"

static const forest_shape shapes[] = {
    {OBJECTIVE_SOFTMAX, 3, 11, 8, 9, false, 101},
    {OBJECTIVE_LOGISTIC, 1, 1, 3, 12, true, 40},         // ranks with no column
    {OBJECTIVE_SQUARED_ERROR, 1, 2000, 5, 9, false, 50}, // most columns unused
    {OBJECTIVE_SQUARED_ERROR, 1, 4, 2, 0, false, 2},     // only leaves; ranks with no row
    {OBJECTIVE_SQUARED_ERROR, 1, 4, 0, 0, false, 3},     // no trees
};
enum { SHAPES = sizeof shapes / sizeof *shapes, PIECE_ROWS = 40 };

typedef struct {
    char *results;
    int64_t rows, row_bytes;
} inbox;

static int keep_results(void *context, int64_t first_row, int64_t rows, const void *results) {
    inbox *kept = context;
    ck_assert_int_eq(first_row, kept->rows);
    memcpy(kept->results + first_row * kept->row_bytes, results, (size_t)(rows * kept->row_bytes));
    kept->rows += rows;
    return 0;
}

static int64_t depth_of(const forest *model) {
    int64_t deepest = 0, *depth;
    ASSERT_OK(ALLOCATE(depth, model->tree_start[model->trees]));
    for (int64_t t = 0; t < model->trees; t++) {
        for (int64_t i = model->tree_start[t]; i < model->tree_start[t + 1]; i++) {
            deepest = max_i64(deepest, depth[i]);
            const int64_t left = model->tree_start[t] + model->nodes[i].left;
            if (model->nodes[i].column >= 0) depth[left] = depth[left + 1] = depth[i] + 1;
        }
    }
    free(depth);
    return deepest;
}

// Two bits a row a tree a level, in one sum a level for each batch.
static traffic bit_traffic(const forest *model, int64_t rows) {
    const int64_t depth = depth_of(model);
    traffic total = {0};
    for (; rows > 0; rows -= PIECE_ROWS) {
        total.calls += depth;
        total.bytes += depth * 2 * round_up(min_i64(rows, PIECE_ROWS) * model->trees, 64) / 8;
    }
    return total;
}

// `cells` are the table's, with the model's columns in the model's order.
static void check_table(const forest *model, table *data, const double *cells, split_wish split,
                        stave_output output, bool sends_bits) {
    comm *ranks = test_comm();
    predictor *scorer;
    ASSERT_OK(predictor_create(ranks, model, &scorer));
    scorer->bits_on_one_rank = true;
    scorer->most_piece_rows = PIECE_ROWS;
    stave_options options = test_options();
    options.split = (int)split;
    options.output = (int)output;
    inbox kept = {.row_bytes = result_bytes(model, output)};
    ASSERT_OK(ALLOCATE(kept.results, data->rows * kept.row_bytes));
    const traffic before = comm_traffic(ranks, TRAFFIC_BITS);
    ASSERT_OK(predict_table(scorer, data, &options, keep_results, &kept));
    const traffic after = comm_traffic(ranks, TRAFFIC_BITS);

    if (sends_bits) ck_assert_int_eq(scorer->latest_variant, WALK_ANY); // no fused walk ran
    const traffic sent = bit_traffic(model, sends_bits ? data->rows : 0);
    if (comm_size(ranks) > 1) {
        ck_assert_int_eq(after.calls - before.calls, sent.calls);
        ck_assert_int_eq(after.bytes - before.bytes, sent.bytes);
    }
    ck_assert_int_eq(kept.rows, comm_rank(ranks) ? 0 : data->rows);
    void *wanted = plain_results(model, cells, data->rows, output);
    const stave_batch array = batch_of(cells, data->rows, model->columns);
    if (output == STAVE_OUTPUT_VALUE) ASSERT_OK(predict_batch(scorer, &array, output, wanted));
    assert_same_bytes(kept.results, wanted, kept.rows * kept.row_bytes);
    free(wanted);
    free(kept.results);
    predictor_free(scorer);
}

START_TEST(a_whole_table_gives_the_same_bytes_by_rows_and_by_columns) {
    const forest_shape *shape = &shapes[_i];
    forest *model = random_forest(shape);
    double *cells = random_cells(shape);
    const stave_batch array = batch_of(cells, shape->rows, shape->columns);
    table *data;
    ASSERT_OK(table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &data));
    for (stave_output output = STAVE_OUTPUT_VALUE; output <= STAVE_OUTPUT_LEAF; output++) {
        check_table(model, data, cells, SPLIT_AUTO, output, false);
        check_table(model, data, cells, SPLIT_COLUMNS, output, true);
    }
    table_free(data);
    free(cells);
    forest_free(model);
}
END_TEST

// Hands over `array` a few rows at a time.
typedef struct {
    stave_batch array;
    int64_t step, next;
} trickle;

static int rewind_trickle(void *context) {
    ((trickle *)context)->next = 0;
    return 0;
}

static int next_trickle(void *context, stave_batch *array) {
    trickle *from = context;
    *array = from->array;
    array->values = (const double *)array->values + from->next * array->row_stride;
    array->rows = min_i64(from->step, array->rows - from->next);
    from->next += array->rows;
    return 0;
}

START_TEST(ranks_with_their_own_columns_may_cut_the_rows_differently) {
    const forest_shape *shape = &shapes[_i];
    forest *model = random_forest(shape);
    double *cells = random_cells(shape);
    const int64_t rank = comm_rank(test_comm()), size = comm_size(test_comm());
    const int64_t first = shape->columns * rank / size, end = shape->columns * (rank + 1) / size;
    trickle from = {batch_of(cells + first, shape->rows, shape->columns), 7 + 50 * rank, 0};
    from.array.columns = end - first;
    const stave_source source = {
        .context = &from, .rewind = rewind_trickle, .next = next_trickle, .columns = end - first};
    table *data;
    ASSERT_OK(table_from_source(test_comm(), &source, STAVE_OWN_COLUMNS, &data));
    check_table(model, data, cells, size > 1 ? SPLIT_AUTO : SPLIT_COLUMNS, STAVE_OUTPUT_MARGIN,
                true);
    table_free(data);
    free(cells);
    forest_free(model);
}
END_TEST

START_TEST(columns_in_another_order_are_found_by_name) {
    const forest_shape *shape = &shapes[0];
    forest *model = random_forest(shape);
    model->names = numbered_texts("x", shape->columns);
    double *cells = random_cells(shape);
    stave_batch reversed = batch_of(cells + shape->columns - 1, shape->rows, shape->columns);
    reversed.column_stride = -1;
    const char *names[11];
    for (int c = 0; c < 11; c++) names[c] = model->names[10 - c];
    table *data;
    ASSERT_OK(table_from_batch(test_comm(), &reversed, names, STAVE_WHOLE_TABLE, &data));
    check_table(model, data, cells, SPLIT_ROWS, STAVE_OUTPUT_LEAF, false);
    check_table(model, data, cells, SPLIT_COLUMNS, STAVE_OUTPUT_LEAF, true);
    table_free(data);
    free(cells);
    forest_free(model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_whole_table_gives_the_same_bytes_by_rows_and_by_columns, 0,
                        SHAPES);
    tcase_add_loop_test(tests, ranks_with_their_own_columns_may_cut_the_rows_differently, 0, 3);
    tcase_add_test(tests, columns_in_another_order_are_found_by_name);
}
