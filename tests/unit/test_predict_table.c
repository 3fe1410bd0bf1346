// Prediction over a table that the ranks divide by rows or by columns, against a plain walker.
// Ranks: 2 3
#include "objective/table.h"
#include "predict/scoring.h"
#include "predict/walk.h"
#include "random_forest.h"

static const forest_shape shapes[] = {
    {OBJECTIVE_SOFTMAX, 3, 11, 8, 9, false, 101},
    {OBJECTIVE_LOGISTIC, 1, 1, 3, 12, true, 40},         // ranks with no column
    {OBJECTIVE_SQUARED_ERROR, 1, 2000, 5, 9, false, 50}, // most columns unused
    {OBJECTIVE_SQUARED_ERROR, 1, 4, 2, 0, false, 2},     // only leaves; ranks with no row
    {OBJECTIVE_SQUARED_ERROR, 1, 4, 0, 0, false, 3},     // no trees
};
enum { SHAPES = sizeof shapes / sizeof *shapes };

// A small table goes in several pieces, and a larger one in pieces of several tiles.
static int64_t piece_rows(int64_t rows) {
    return rows < 500 ? 40 : 333;
}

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
    for (const int64_t piece = piece_rows(rows); rows > 0; rows -= piece) {
        total.calls += depth;
        total.bytes += depth * 2 * round_up(min_i64(rows, piece) * model->trees, 64) / 8;
    }
    return total;
}

static void *wanted_results(const forest *model, const table *data, const double *cells,
                            stave_output output) {
    double *results = plain_results(model, cells, data->rows, output);
    forest moved = *model;
    double start[3] = {0};
    moved.base_margin = start;
    for (int64_t r = 0; data->meta.margins && output != STAVE_OUTPUT_LEAF && r < data->rows; r++) {
        for (int64_t k = 0; k < model->outputs; k++)
            start[k] = data->meta.margins[k * data->rows + r];
        double *row = plain_results(&moved, cells + r * model->columns, 1, output);
        memcpy(results + r * model->outputs, row, (size_t)model->outputs * sizeof *row);
        free(row);
    }
    if (output == STAVE_OUTPUT_VALUE)
        for (int64_t r = 0; r < data->rows; r++)
            apply_link(link_of(model->objective), results + r * model->outputs, model->outputs);
    return results;
}

// `cells` are the table's, with the model's columns in the model's order.
static void check_table(const forest *model, table *data, const double *cells, split_option split,
                        stave_output output, bool sends_bits) {
    comm *ranks = test_comm();
    predictor *scorer;
    ASSERT_OK(predictor_create(ranks, model, &scorer));
    scorer->bits_on_one_rank = scorer->always_sparse = true;
    scorer->most_piece_rows = piece_rows(data->rows);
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
    if (comm_size(ranks) > 1 && depth_of(model) <= 16) {
        ck_assert_int_eq(after.calls - before.calls, sent.calls);
        ck_assert_int_eq(after.bytes - before.bytes, sent.bytes);
    }
    ck_assert_int_eq(kept.rows, comm_rank(ranks) ? 0 : data->rows);
    void *wanted = wanted_results(model, data, cells, output);
    assert_same_bytes(kept.results, wanted, kept.rows * kept.row_bytes);
    free(wanted);
    free(kept.results);
    predictor_free(scorer);
}

static void give_margins(table *data, int64_t outputs) {
    double *margins;
    ASSERT_OK(ALLOCATE(margins, data->rows * outputs));
    for (int64_t i = 0; i < data->rows * outputs; i++) margins[i] = (double)(i % 11) / 7 - 1;
    ASSERT_OK(table_set_margins(data, margins, data->rows, outputs));
    free(margins);
}

enum { WITH_CATEGORIES = 1, WITH_ZEROS = 2, WITH_MARGINS = 4 };

START_TEST(a_whole_table_gives_the_same_bytes_by_rows_and_by_columns) {
    // Few mixtures, because collectives are slow where ranks share a GPU.
    static const int mixtures[] = {0, WITH_CATEGORIES | WITH_ZEROS | WITH_MARGINS,
                                   WITH_CATEGORIES | WITH_MARGINS};
    const forest_shape *shape = &shapes[_i % SHAPES];
    const int mixture = mixtures[_i / SHAPES];
    forest *model = random_forest(shape);
    double *cells = random_cells(shape);
    if (mixture & WITH_CATEGORIES) make_categorical(model, 2, cells, shape->rows);
    const stave_batch array = mixture & WITH_ZEROS ? thin_out(cells, shape->rows, shape->columns)
                                                   : batch_of(cells, shape->rows, shape->columns);
    table *data;
    ASSERT_OK(table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &data));
    if (mixture & WITH_MARGINS) give_margins(data, shape->outputs);
    for (stave_output output = STAVE_OUTPUT_VALUE; output <= STAVE_OUTPUT_LEAF; output++) {
        check_table(model, data, cells, SPLIT_AUTO, output, false);
        check_table(model, data, cells, SPLIT_COLUMNS, output, true);
    }
    table_free(data);
    if (mixture & WITH_ZEROS) free_sparse(&array);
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
    if (array->row_starts)
        array->row_starts += from->next;
    else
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

// The table has the model's columns backwards, and arrives a few rows at a time.
START_TEST(sparse_columns_in_another_order_are_found_by_name) {
    enum { ROWS = 101, COLUMNS = 11 };
    forest *model = random_forest(&shapes[0]);
    model->names = numbered_texts("x", COLUMNS);
    double *backwards = random_cells(&shapes[0]), cells[ROWS * COLUMNS];
    trickle from = {thin_out(backwards, ROWS, COLUMNS), 9, 0};
    for (int i = 0; i < ROWS * COLUMNS; i++)
        cells[i] = backwards[i + COLUMNS - 1 - 2 * (i % COLUMNS)];
    const char *names[COLUMNS];
    for (int c = 0; c < COLUMNS; c++) names[c] = model->names[COLUMNS - 1 - c];
    const stave_source source = {.context = &from,
                                 .rewind = rewind_trickle,
                                 .next = next_trickle,
                                 .columns = COLUMNS,
                                 .names = names};
    table *data;
    ASSERT_OK(table_from_source(test_comm(), &source, STAVE_WHOLE_TABLE, &data));
    ck_assert(data->sparse);
    check_table(model, data, cells, SPLIT_ROWS, STAVE_OUTPUT_LEAF, false);
    check_table(model, data, cells, SPLIT_COLUMNS, STAVE_OUTPUT_LEAF, true);
    table_free(data);
    free_sparse(&from.array);
    free(backwards);
    forest_free(model);
}
END_TEST

typedef struct {
    forest *model;
    double *cells;
    table *data;
} subject;

static subject open_subject(const forest_shape *shape) {
    subject it = {random_forest(shape), random_cells(shape), NULL};
    const stave_batch array = batch_of(it.cells, shape->rows, shape->columns);
    ASSERT_OK(table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &it.data));
    return it;
}

static void close_subject(subject *it) {
    table_free(it->data);
    free(it->cells);
    forest_free(it->model);
}

START_TEST(the_exchange_ends_when_the_rows_have_left_a_deep_tree) {
    subject it = open_subject(&(forest_shape){OBJECTIVE_SQUARED_ERROR, 1, 3, 1, 5000, true, 9});
    int32_t *leaves = plain_results(it.model, it.cells, 9, STAVE_OUTPUT_LEAF);
    int64_t deepest = 0;
    for (int r = 0; r < 9; r++) deepest = max_i64(deepest, (leaves[r] + 1) / 2);
    ck_assert_int_lt(deepest, 500);
    const int64_t before = comm_traffic(test_comm(), TRAFFIC_BITS).calls;
    check_table(it.model, it.data, it.cells, SPLIT_COLUMNS, STAVE_OUTPUT_LEAF, true);
    ck_assert_int_le(comm_traffic(test_comm(), TRAFFIC_BITS).calls - before, deepest + 16);
    free(leaves);
    close_subject(&it);
}
END_TEST

static const forest_shape larger[] = {
    {OBJECTIVE_SOFTMAX, 3, 10, 70, 9, false, 589},         // cells are staged; 256 rows are left
    {OBJECTIVE_SQUARED_ERROR, 1, 900, 9, 200, false, 500}, // too many features for that
    {OBJECTIVE_SQUARED_ERROR, 1, 6, 2, 8191, false, 500},  // the most nodes that pack in 16 bits
    {OBJECTIVE_SQUARED_ERROR, 1, 6, 2, 8192, false, 500},  // and one split more
};

START_TEST(pieces_of_several_tiles_descend_by_bits) {
    subject it = open_subject(&larger[_i]);
    for (stave_output output = STAVE_OUTPUT_MARGIN; output <= STAVE_OUTPUT_LEAF; output++)
        check_table(it.model, it.data, it.cells, SPLIT_COLUMNS, output, true);
    close_subject(&it);
}
END_TEST

// Another party may send any bits.
START_TEST(a_pair_at_a_leaf_ignores_its_bits) {
    const full_node leaf = {.threshold = INFINITY, .link = 2 * 5 + 1};
    for (uint32_t bits = 0; bits < 4; bits++)
        ck_assert_uint_eq(follow_bits(pack_children(leaf), bits / 2, bits % 2), 5);
}
END_TEST

START_TEST(every_rank_gets_margins_and_leaves_as_training_lays_them_out) {
    enum { ROWS = 101, OUTPUTS = 3, TREES = 8, FIRST = 2, SOME = 5 };
    subject it = open_subject(&shapes[0]);
    if (_i) give_margins(it.data, OUTPUTS);
    device *dev = test_device();
    double *margins, got_margins[OUTPUTS][ROWS];
    int32_t *leaves, got_leaves[SOME][ROWS];
    ASSERT_OK(DEVICE_ALLOCATE(dev, &it, margins, OUTPUTS * (int64_t)ROWS));
    ASSERT_OK(DEVICE_ALLOCATE(dev, &it, leaves, SOME * (int64_t)ROWS));
    ASSERT_OK(predict_training_margins(test_comm(), it.model, it.data, margins));
    ASSERT_OK(predict_training_leaves(test_comm(), it.model, it.data, FIRST, SOME, leaves));
    device_copy(dev, got_margins, margins, sizeof got_margins);
    device_copy(dev, got_leaves, leaves, sizeof got_leaves);
    ASSERT_OK(device_wait(dev));
    device_release(dev, &it);
    margins = wanted_results(it.model, it.data, it.cells, STAVE_OUTPUT_MARGIN);
    leaves = wanted_results(it.model, it.data, it.cells, STAVE_OUTPUT_LEAF);
    for (int r = 0; r < ROWS; r++) {
        for (int k = 0; k < OUTPUTS; k++)
            ck_assert_double_eq(got_margins[k][r], margins[r * OUTPUTS + k]);
        for (int t = 0; t < SOME; t++)
            ck_assert_int_eq(got_leaves[t][r], leaves[r * TREES + FIRST + t]);
    }
    free(margins);
    free(leaves);
    close_subject(&it);
}
END_TEST

START_TEST(starting_margins_of_another_width_are_refused) {
    subject it = open_subject(&shapes[0]);
    give_margins(it.data, 2);
    ASSERT_FAILS(predict_training_margins(test_comm(), it.model, it.data, NULL), STAVE_ERROR_INPUT,
                 "2 starting margins a row, but the model has 3 outputs");
    close_subject(&it);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_whole_table_gives_the_same_bytes_by_rows_and_by_columns, 0,
                        2 * SHAPES + 1);
    tcase_add_loop_test(tests, ranks_with_their_own_columns_may_cut_the_rows_differently, 0, 3);
    tcase_add_test(tests, columns_in_another_order_are_found_by_name);
    tcase_add_test(tests, sparse_columns_in_another_order_are_found_by_name);
    tcase_add_test(tests, the_exchange_ends_when_the_rows_have_left_a_deep_tree);
    tcase_add_loop_test(tests, pieces_of_several_tiles_descend_by_bits, 0,
                        sizeof larger / sizeof *larger);
    tcase_add_test(tests, a_pair_at_a_leaf_ignores_its_bits);
    tcase_add_loop_test(tests, every_rank_gets_margins_and_leaves_as_training_lays_them_out, 0, 2);
    tcase_add_test(tests, starting_margins_of_another_width_are_refused);
}
