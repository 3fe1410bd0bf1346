// Contributions against Shapley's own formula, selections of rows, and batches in device memory.
#include "objective/table.h"
#include "predict/predictor.h"
#include "predict/select.h"
#include "random_forest.h"

enum { COLUMNS = 10, ROWS = 70 };

static void *on_device(const void *items, int64_t bytes) {
    char *copy;
    ASSERT_OK(DEVICE_UPLOAD(test_device(), test_device(), copy, (const char *)items, bytes));
    return copy;
}

// The expected value of a tree, given the row's cells in the columns that have a bit in `known`.
// NOLINTNEXTLINE(misc-no-recursion)
static double expected(const forest *model, const forest_node *tree, int32_t at, const double *row,
                       int known) {
    const forest_node *node = &tree[at];
    if (node->column < 0) return node->value;
    if (known >> node->column & 1)
        return expected(model, tree, node->left + !plain_goes_left(model, node, row[node->column]),
                        row, known);
    double mean = 0;
    for (int32_t child = node->left; child < node->left + 2; child++)
        mean += expected(model, tree, child, row, known) * tree[child].cover / node->cover;
    return mean;
}

static void shapley(const forest *model, const double *row, double *values) {
    static double worth[1 << COLUMNS];
    for (int known = 0; known < 1 << COLUMNS; known++) {
        worth[known] = model->base_margin[0];
        for (int64_t t = 0; t < model->trees; t++)
            worth[known] += expected(model, model->nodes + model->tree_start[t], 0, row, known);
    }
    memset(values, 0, COLUMNS * sizeof *values);
    values[COLUMNS] = worth[0];
    for (int known = 0; known < 1 << COLUMNS; known++)
        for (int c = 0, size = __builtin_popcount(known); c < COLUMNS; c++)
            if (!(known >> c & 1))
                values[c] += (worth[known | 1 << c] - worth[known]) * tgamma(size + 1) *
                             tgamma(COLUMNS - size) / tgamma(COLUMNS + 1);
}

// Gives the same bytes from the host's memory and from a GPU's.
static void predict_both_ways(const forest *model, const double *cells, stave_output output,
                              void *out, int64_t bytes) {
    predictor *scorer;
    ASSERT_OK(predictor_create(test_comm(), model, &scorer));
    stave_batch rows = batch_of(cells, ROWS, COLUMNS);
    ASSERT_OK(predict_batch(scorer, &rows, output, out));
    if (test_device_kind() == DEVICE_CUDA) {
        char *fetched, *results = on_device(out, bytes);
        ASSERT_OK(ALLOCATE(fetched, bytes));
        device_zero(test_device(), results, bytes);
        rows.values = on_device(cells, sizeof *cells * ROWS * COLUMNS);
        rows.memory = STAVE_DEVICE;
        ASSERT_OK(predict_batch(scorer, &rows, output, results));
        device_copy(test_device(), fetched, results, bytes);
        ASSERT_OK(device_wait(test_device()));
        assert_same_bytes(fetched, out, bytes);
        free(fetched);
        device_release(test_device(), test_device());
    }
    predictor_free(scorer);
}

// A chain has more than eight columns on a path, and repeats them.
START_TEST(contributions_are_shapley_values) {
    const forest_shape shape = {OBJECTIVE_SQUARED_ERROR, 1, COLUMNS, 3, 40, _i, ROWS};
    forest *model = random_forest(&shape);
    double *cells = random_cells(&shape), got[ROWS][COLUMNS + 1], wanted[COLUMNS + 1], largest = 0;
    make_categorical(model, 4, cells, ROWS);
    for (int64_t t = 0; t < model->trees; t++)
        for (int64_t first = model->tree_start[t], i = model->tree_start[t + 1] - 1; i >= first;
             i--) {
            forest_node *node = &model->nodes[i], *left = &model->nodes[first + node->left];
            node->cover =
                node->column < 0 ? (double)(1 + i * i % 17) : left[0].cover + left[1].cover;
            largest = fmax(largest, fabsf(node->value));
        }
    predict_both_ways(model, cells, STAVE_OUTPUT_CONTRIB, got, sizeof got);
    for (int64_t row = 0; row < ROWS; row += 3) {
        shapley(model, cells + row * COLUMNS, wanted);
        for (int c = 0; c <= COLUMNS; c++)
            ck_assert_double_eq_tol(got[row][c], wanted[c], 1e-12 * largest);
    }
    free(cells);
    forest_free(model);
}
END_TEST

START_TEST(lightgbms_thresholds_part_doubles_that_share_a_float) {
    char text[] = "tree\nnum_tree_per_iteration=1\nmax_feature_idx=9\nTree=0\nnum_leaves=3\n"
                  "split_feature=2 2\nsplit_gain=1 1\nthreshold=1.00000000001 1.00000000003\n"
                  "decision_type=8 8\nleft_child=-3 -1\nright_child=1 -2\nleaf_value=1 2 3\n"
                  "internal_count=3 2\nend of trees\n";
    forest *model;
    ASSERT_OK(forest_parse(text, sizeof text - 1, &model));
    double cells[ROWS][COLUMNS] = {{0}};
    int32_t leaves[ROWS];
    for (int row = 0; row < ROWS; row++) cells[row][2] = 1 + row % 3 * 2e-11;
    predict_both_ways(model, cells[0], STAVE_OUTPUT_LEAF, leaves, sizeof leaves);
    for (int row = 0; row < ROWS; row++) ck_assert_int_eq(leaves[row], (row + 2) % 3);
    forest_free(model);
}
END_TEST

// Widths with and without vector loads, and each number of lanes to a row.
static const int64_t WIDTHS[] = {1, 2, 3, 4, 8, 13, 16, 32, 64, 67, 130};

static void assert_pages(const row_selection *chosen, const double *values, const int64_t *wanted,
                         int offset) {
    enum { PAGE = 700 };
    device *dev = test_device();
    const int64_t width = chosen->from.width;
    double *pinned, *on_card;
    int64_t numbers[PAGE];
    ASSERT_OK(PINNED_ALLOCATE(dev, dev, pinned, 2 * width * PAGE + 1));
    ASSERT_OK(DEVICE_ALLOCATE(dev, dev, on_card, PAGE * width + 1));
    double *direct = pinned + offset, *copied = direct + PAGE * width;
    for (int64_t first = 0; first < chosen->count; first += PAGE) {
        const int64_t count = min_i64(PAGE, chosen->count - first);
        ASSERT_OK(selection_fetch(chosen, first, count, NULL, on_card + offset));
        device_copy(dev, copied, on_card + offset, count * width * sizeof *copied);
        ASSERT_OK(selection_fetch(chosen, first, count, numbers, direct));
        assert_same_bytes(numbers, wanted + first, count * (int64_t)sizeof *numbers);
        assert_same_bytes(copied, direct, count * width * (int64_t)sizeof *direct);
        for (int64_t i = 0; i < count; i++)
            if (memcmp(direct + i * width, values + numbers[i] * width, width * sizeof *values) !=
                0)
                ck_abort();
    }
}

START_TEST(a_selection_gives_none_some_or_all_rows_in_order) {
    enum { MANY = 1531 };
    static const char *const tests[] = {"< 0", "!=3", ">=0"};
    const int64_t width = WIDTHS[_i];
    int64_t wanted[MANY];
    double *values;
    ASSERT_OK(ALLOCATE(values, MANY * width));
    for (int64_t i = 0; i < MANY * width; i++) values[i] = (double)(random_draw(1, i) % 5);
    const value_rows from = {on_device(values, MANY * width * (int64_t)sizeof *values), MANY,
                             width};
    for (int kind = 0; kind < 3; kind++) {
        row_test test = {.column = width / 2};
        ASSERT_OK(row_test_read(tests[kind], &test));
        int64_t count = 0;
        for (int64_t row = 0; row < MANY; row++)
            if (kind == 2 || (kind == 1 && values[row * width + test.column] != 3))
                wanted[count++] = row;
        row_selection *chosen;
        ASSERT_OK(selection_create(test_device(), from, test, &chosen));
        ck_assert_int_eq(chosen->count, count);
        for (int offset = 0; offset < 2; offset++) assert_pages(chosen, values, wanted, offset);
        ASSERT_FAILS(selection_fetch(chosen, count, 1, wanted, NULL), STAVE_ERROR_USAGE,
                     "cannot fetch");
        selection_free(chosen);
    }
    device_release(test_device(), test_device());
    free(values);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, contributions_are_shapley_values, 0, 2);
    tcase_add_test(tests, lightgbms_thresholds_part_doubles_that_share_a_float);
    tcase_add_loop_test(tests, a_selection_gives_none_some_or_all_rows_in_order, 0,
                        sizeof WIDTHS / sizeof *WIDTHS);
}
