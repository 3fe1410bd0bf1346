// Categorical, wide and sparse columns, how they are stored, and tables binned like another.
// Ranks: 3
#include <stdio.h>

#include "fetched_bins.h"

enum { KINDS = 12, FEW_CATEGORIES = 8, MANY_CATEGORIES = 9, RARE_CATEGORIES = 10 };

static float mixed_value(int kind, double u, double v) {
    switch (kind) {
    case 0:
        return (float)(u - 0.5);
    case 1:
        return u < 0.01 ? (float)(v - 0.5) : 0;
    case 2:
        return u < 0.01 ? (float)v : u < 0.02 ? 0 : NAN;
    case 3:
        return u < 0.02 ? 0 : 1;
    case 4:
        return u < 0.005 ? NAN : u < 0.01 ? -1 : -0.0F;
    case 5:
        return u < 0.6 ? 0 : (float)floor(v * 900 - 450);
    case 6:
        return 0;
    case 7:
        return (float)floor(u * 3);
    case FEW_CATEGORIES:
        return u < 0.1 ? NAN : (float)floor(v * 20 - 5);
    case MANY_CATEGORIES:
        return (float)floor(v * 700);
    case RARE_CATEGORIES:
        return u < 0.02 ? (float)floor(v * 5 + 1) : NAN;
    default:
        return u < 0.0005 ? 5 : 0;
    }
}

static made_table make_mixed(int64_t rows, int64_t columns, uint64_t seed) {
    made_table made = make_table(rows, columns);
    ASSERT_OK(ALLOCATE(made.categorical, columns));
    for (int64_t c = 0; c < columns; c++)
        made.categorical[c] = c % KINDS >= FEW_CATEGORIES && c % KINDS <= RARE_CATEGORIES;
    for (int64_t i = 0; i < rows * columns; i++)
        made.values[i] =
            mixed_value((int)(i % columns % KINDS), uniform(seed, i), uniform(seed + 100, i));
    return made;
}

static shard *shard_with_bins(const made_table *made, int64_t max_bins) {
    stave_options options = test_options();
    options.max_bins = max_bins;
    return shard_of(test_comm(), made, &options);
}

static int64_t summed(int64_t count) {
    ASSERT_OK(comm_sum_host(test_comm(), &count, 1));
    return count;
}

// Over all ranks, the shard's columns in [first, end) that are made from one of the table's.
static int64_t parts_in(const shard *data, int64_t first, int64_t end, int64_t column) {
    int64_t count = 0;
    for (int64_t c = first; c < end; c++) count += data->global_column[c] == column;
    return summed(count);
}

static void assert_stored(const shard *data, int64_t column, int64_t byte_columns) {
    ck_assert_int_eq(parts_in(data, 0, data->columns, column), byte_columns);
    ck_assert_int_eq(parts_in(data, data->columns, shard_columns(data), column), !byte_columns);
}

// Over all ranks, a sum that changes with any column's thresholds, however it is stored.
static int64_t cuts_checksum(const shard *data) {
    int64_t sum = 0;
    for (int64_t c = 0; c < shard_columns(data); c++) {
        const int32_t column = data->global_column[c];
        for (int bin = 1; !data->schema.categories[column].count && bin <= data->cuts.count[c];
             bin++)
            sum += (int64_t)(random_draw(column, float_bits(shard_threshold(data, c, bin))) >> 32);
    }
    return summed(sum);
}

START_TEST(every_form_and_storage_has_the_same_cuts_and_right_bins) {
    static const struct {
        int64_t rows, columns, max_bins;
    } cases[] = {{1, 12, 256},    {3001, 36, 2},     {3001, 36, 256},
                 {3001, 24, 700}, {3001, 24, 65536}, {70001, 12, 256}};
    made_table made = make_mixed(cases[_i].rows, cases[_i].columns, 1);
    int64_t first = 0;
    for (int way = 0; way < 4; way++) {
        made.sparse = way % 2;
        made.storage = way / 2 ? STORE_ENTRIES : STORE_BYTES;
        shard *data = shard_with_bins(&made, cases[_i].max_bins);
        assert_binned(data, &made);
        const int64_t sum = cuts_checksum(data);
        if (!way) first = sum;
        ck_assert_int_eq(sum, first);
        if (made.rows > 1) assert_stored(data, 7, made.storage == STORE_BYTES);
        shard_free(data);
    }
    free_made(&made);
}
END_TEST

START_TEST(the_common_bin_is_the_fullest) {
    made_table made = make_mixed(2000, KINDS, 2);
    made.categorical[MANY_CATEGORIES] = false;
    made.sparse = _i;
    shard *data = shard_with_bins(&made, 256);
    uint16_t *bins = fetch_bins(data);
    for (int64_t c = 0; c < shard_columns(data); c++) {
        int64_t counts[BYTE_BINS] = {0}, most = 0;
        for (int64_t r = 0; r < made.rows; r++)
            most = max_i64(most, ++counts[bins[r * shard_columns(data) + c]]);
        ck_assert_int_eq(counts[data->common_bin[c]], most);
    }
    free(bins);
    shard_free(data);
    free_made(&made);
}
END_TEST

START_TEST(a_columns_own_bins_decide_its_parts) {
    static const struct {
        int distinct, byte_columns;
        bool categorical;
    } kinds[] = {{255, 1, false},  {256, 2, false},  {509, 2, false}, {510, 3, false},
                 {2033, 8, false}, {2034, 0, false}, {2, 1, false},   {255, 1, true},
                 {256, 0, true},   {300, 0, false}};
    enum { COLUMNS = sizeof kinds / sizeof *kinds };
    made_table made = make_table(12000, COLUMNS);
    ASSERT_OK(ALLOCATE(made.categorical, COLUMNS));
    for (int c = 0; c < COLUMNS; c++) {
        made.categorical[c] = kinds[c].categorical;
        const int64_t filled = c == COLUMNS - 1 ? kinds[c].distinct : made.rows; // the last is rare
        for (int64_t r = 0; r < filled; r++)
            made.values[r * COLUMNS + c] = (float)(r % kinds[c].distinct);
    }
    shard *data = shard_with_bins(&made, 65536);
    assert_binned(data, &made);
    for (int c = 0; c < COLUMNS; c++) {
        assert_stored(data, c, kinds[c].byte_columns);
        int64_t cuts = 0;
        for (int64_t i = 0; i < shard_columns(data); i++)
            cuts += data->global_column[i] == c ? data->cuts.count[i] : 0;
        ck_assert(!cuts || cuts == kinds[c].distinct - 1); // on one rank
        ck_assert_int_eq(summed(cuts), kinds[c].distinct - 1);
    }
    shard_free(data);
    free_made(&made);
}
END_TEST

START_TEST(the_most_bins_are_all_used_and_evenly) {
    made_table made = make_table((int64_t)MAX_VALUE_BINS * 3, 1);
    for (int64_t r = 0; r < made.rows; r++) made.values[r] = (float)(made.rows - 1 - r);
    shard *data = shard_with_bins(&made, 65536);
    uint16_t *bins = fetch_bins(data);
    int64_t right = 0;
    for (int64_t r = 0; r < made.rows * shard_columns(data); r++)
        right += bins[r] == MAX_VALUE_BINS - r / 3;
    ck_assert_int_eq(summed(right), made.rows);
    free(bins);
    shard_free(data);
    free_made(&made);
}
END_TEST

// `dense` columns of many values, and then flags that are set in one row of a hundred.
static made_table make_flags(int64_t dense, int64_t flags) {
    made_table made = make_table(500, dense + flags);
    for (int64_t r = 0; r < made.rows; r++)
        for (int64_t c = 0; c < made.columns; c++)
            made.values[r * made.columns + c] = (float)(c < dense ? r : (r + c) % 100 == 0);
    return made;
}

START_TEST(rare_columns_go_in_entries_only_if_they_are_many) {
    made_table made = make_flags(6, _i ? 1200 : 30);
    shard *data = shard_with_bins(&made, 256);
    assert_binned(data, &made);
    ck_assert_int_eq(summed(data->by_entry.columns), _i ? 1200 : 0);
    ck_assert_int_eq(summed(data->entry_count), _i ? 1200 * 5 : 0);
    shard_free(data);
    free_made(&made);
}
END_TEST

START_TEST(ranks_share_the_work_and_not_the_columns) {
    made_table made = make_flags(30, 300); // the flags cost less than five of the others
    shard *data = shard_with_bins(&made, 256);
    ck_assert_int_le(llabs(data->columns - 30 / comm_size(test_comm())), 3);
    shard_free(data);
    free_made(&made);
}
END_TEST

START_TEST(a_sparse_table_takes_memory_for_its_non_zeros_alone) {
    enum { SIDE = 200000, A_ROW = 4, CELLS = SIDE * A_ROW };
    sparse_rows cells = {.rows = SIDE};
    double *labels;
    ASSERT_OK(ALLOCATE(labels, SIDE));
    ASSERT_OK(sparse_rows_reserve(&cells, SIDE, CELLS));
    for (int64_t r = 0; r <= SIDE; r++) cells.row_start[r] = r * A_ROW;
    for (int64_t i = 0; i < CELLS; i++) {
        cells.columns[i] = (int32_t)(((double)(i % A_ROW) + uniform(1, i)) * SIDE / A_ROW);
        cells.values[i] = (float)(1 + uniform(2, i));
    }
    const batch view = sparse_rows_view(&cells, SIDE);
    const stave_options options = test_options();
    table *source;
    shard *data;
    ASSERT_OK(table_from_batch(test_comm(), &view.array, NULL, STAVE_WHOLE_TABLE, &source));
    ASSERT_OK(table_set_labels(source, labels, SIDE));
    test_device()->peak_bytes = 0;
    ASSERT_OK(shard_build(source, &options, &data));
    ck_assert_int_le(test_device()->peak_bytes, 32 << 20);
    ck_assert_int_eq(data->columns, 0);
    ck_assert_int_eq(summed(data->entry_count), CELLS);
    ck_assert_int_le(summed(data->cuts.total), 2 * SIDE + CELLS);
    shard_free(data);
    table_free(source);
    sparse_rows_clear(&cells);
    free(labels);
}
END_TEST

START_TEST(the_limit_on_a_copy_by_column_follows_the_cards_memory) {
    device *small, *large;
    ASSERT_OK(device_open_counter(DEVICE_CUDA, (int64_t)80e9, &small));
    ASSERT_OK(device_open_counter(DEVICE_CUDA, (int64_t)141e9, &large));
    ck_assert(shard_keeps_copy(small, 1000000, 1000, false));
    ck_assert(!shard_keeps_copy(small, 2500000, 1000, false));
    ck_assert(shard_keeps_copy(large, 2500000, 1000, false));
    device_close(small);
    device_close(large);
}
END_TEST

START_TEST(trees_that_take_few_columns_get_a_copy_by_column) {
    made_table made = make_flags(411, 0);
    stave_options options = test_options();
    options.colsample = _i ? 0.4 : 0.5;
    shard *data = shard_of(test_comm(), &made, &options);
    ck_assert_int_eq(data->by_column.cells != data->by_row.cells,
                     _i || test_device_kind() == DEVICE_CUDA);
    assert_binned(data, &made);
    shard_free(data);
    free_made(&made);
}
END_TEST

// Sparse on one rank and dense on the others.
static open_table open_own(made_table *made, int64_t shift) {
    const int me = comm_rank(test_comm()), size = comm_size(test_comm());
    made->sparse = me == 1;
    const int64_t first = me ? made->columns * me / size + shift : 0;
    const int64_t end = made->columns * (me + 1) / size + (me + 1 < size ? shift : 0);
    return open_columns(test_comm(), made, STAVE_OWN_COLUMNS, first, end);
}

START_TEST(ranks_keep_the_columns_that_they_brought) {
    enum { COLUMNS = 3 * KINDS };
    made_table made = make_mixed(1500, COLUMNS, 3), other = make_mixed(200, COLUMNS, 4);
    open_table opened = open_own(&made, 0), same = open_own(&other, 0), moved = open_own(&other, 1);
    const stave_options options = test_options();
    shard *data, *valid;
    ASSERT_OK(shard_build(opened.source, &options, &data));
    assert_binned(data, &made);
    ck_assert_int_eq(data->global_column[0], opened.source->first_held);
    ASSERT_OK(shard_build_like(same.source, data, &valid));
    assert_binned(valid, &other);
    shard_free(valid);
    if (comm_size(test_comm()) > 1)
        ASSERT_FAILS(shard_build_like(moved.source, data, &valid), STAVE_ERROR_INPUT,
                     "column 12 is with another rank");
    shard_free(data);
    close_made(&opened);
    close_made(&same);
    close_made(&moved);
    free_made(&made);
    free_made(&other);
}
END_TEST

START_TEST(other_rows_are_binned_alike_with_columns_in_any_order) {
    enum { COLUMNS = 2 * KINDS };
    char texts[COLUMNS][8];
    const char *names[COLUMNS], *reversed_names[COLUMNS];
    made_table made = make_mixed(600, COLUMNS, 5), other = make_mixed(900, COLUMNS, 6);
    made_table reversed = make_table(other.rows, COLUMNS);
    for (int c = 0; c < COLUMNS; c++) {
        (void)snprintf(texts[c], sizeof texts[c], "c%d", c);
        names[c] = reversed_names[COLUMNS - 1 - c] = texts[c];
        for (int64_t r = 0; r < other.rows; r++)
            reversed.values[r * COLUMNS + COLUMNS - 1 - c] = other.values[r * COLUMNS + c];
    }
    made.names = names;
    made.storage = _i / 2 ? STORE_ENTRIES : STORE_BYTES;
    reversed.names = reversed_names;
    reversed.sparse = _i % 2;
    reversed.labels[7] = 3;
    shard *data = shard_with_bins(&made, 400), *valid = shard_like(data, &reversed);
    ck_assert_int_eq(valid->columns, data->columns);
    ck_assert_int_eq(valid->by_entry.bins, data->by_entry.bins);
    ck_assert_int_eq(cuts_checksum(valid), cuts_checksum(data));
    ck_assert_double_eq(valid->meta.labels.values[7], 3);
    shard_free(data);
    assert_binned(valid, &other);
    shard_free(valid);
    free_made(&made);
    free_made(&other);
    free_made(&reversed);
}
END_TEST

static shard *shard_of_text(const char *name, const char *text, const shard *training) {
    const char *path = test_path(name);
    char shared_path[PLACE_BYTES] = "";
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && !fclose(file));
    (void)snprintf(shared_path, sizeof shared_path, "%s", path);
    ASSERT_OK(comm_broadcast(test_comm(), shared_path, sizeof shared_path, 0));
    stave_options options = test_options();
    ASSERT_OK(options_set(&options, "label", "y"));
    table *source;
    shard *data;
    ASSERT_OK(table_open(test_comm(), shared_path, &options, &source));
    ASSERT_OK(training ? shard_build_like(source, training, &data)
                       : shard_build(source, &options, &data));
    table_free(source);
    options_clear(&options);
    return data;
}

START_TEST(other_rows_words_take_the_codes_of_training) {
    shard *data = shard_of_text("train.csv", "y,w\n0,pear\n1,fig\n0,plum\n1,fig\n", NULL);
    shard *valid = shard_of_text("valid.csv", "w,y\nplum,0\napple,1\npear,0\n", data);
    uint16_t *bins = fetch_bins(valid);
    const uint16_t expected[] = {3, MISSING_BIN, 2};
    ck_assert_int_eq(summed(valid->columns), 1);
    for (int r = 0; valid->columns && r < 3; r++) ck_assert_int_eq(bins[r], expected[r]);
    ck_assert(valid->any_missing && !data->any_missing);
    free(bins);
    shard_free(valid);
    shard_free(data);
}
END_TEST

START_TEST(a_shard_keeps_the_groups_and_margins) {
    made_table made = make_table(3, 1);
    open_table opened = open_made(test_comm(), &made);
    const int64_t sizes[] = {1, 2}, starts[] = {0, 1, 3};
    const double margins[] = {1, 2, 3, 4, 5, 6}, by_output[] = {1, 3, 5, 2, 4, 6};
    ASSERT_OK(table_set_groups(opened.source, sizes, 2));
    ASSERT_OK(table_set_margins(opened.source, margins, 3, 2));
    const stave_options options = test_options();
    shard *data;
    ASSERT_OK(shard_build(opened.source, &options, &data));
    close_made(&opened);
    ck_assert(data->meta.groups == 2 && data->meta.margin_outputs == 2 && !shard_columns(data));
    for (int i = 0; i < 3; i++) ck_assert_int_eq(data->meta.group_start[i], starts[i]);
    for (int i = 0; i < 6; i++) ck_assert_double_eq(data->meta.margins[i], by_output[i]);
    shard_free(data);
    free_made(&made);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_form_and_storage_has_the_same_cuts_and_right_bins, 0, 6);
    tcase_add_loop_test(tests, the_common_bin_is_the_fullest, 0, 2);
    tcase_add_test(tests, a_columns_own_bins_decide_its_parts);
    tcase_add_test(tests, the_most_bins_are_all_used_and_evenly);
    tcase_add_loop_test(tests, rare_columns_go_in_entries_only_if_they_are_many, 0, 2);
    tcase_add_test(tests, ranks_share_the_work_and_not_the_columns);
    tcase_add_test(tests, a_sparse_table_takes_memory_for_its_non_zeros_alone);
    tcase_add_loop_test(tests, trees_that_take_few_columns_get_a_copy_by_column, 0, 2);
    tcase_add_test(tests, the_limit_on_a_copy_by_column_follows_the_cards_memory);
    tcase_add_test(tests, ranks_keep_the_columns_that_they_brought);
    tcase_add_loop_test(tests, other_rows_are_binned_alike_with_columns_in_any_order, 0, 4);
    tcase_add_test(tests, other_rows_words_take_the_codes_of_training);
    tcase_add_test(tests, a_shard_keeps_the_groups_and_margins);
}
