// Cuts that look beyond the even sample: at the rare values of a long table, and at the weights.
// Ranks: 2
#include "fetched_bins.h"
#include "objective/table.h"

enum { LONG = 200000 }; // rows, of which the sample has a third

// Collective. Writes a column's cuts, and returns their count, or UNSPLITTABLE.
static int cuts_of(const made_table *made, const char *option, int64_t column,
                   float cuts[BYTE_BINS]) {
    stave_options options = test_options();
    if (option) ASSERT_OK(options_set(&options, option, "no"));
    shard *data = shard_of(test_comm(), made, &options);
    int64_t bits[BYTE_BINS + 1] = {0};
    for (int64_t c = 0; c < shard_columns(data); c++) {
        if (data->global_column[c] != column) continue;
        bits[BYTE_BINS] = data->cuts.count[c] + 1;
        for (int i = 0; i < data->cuts.count[c]; i++)
            bits[i] = float_bits(shard_threshold(data, c, i + 1));
    }
    ASSERT_OK(comm_sum_host(test_comm(), bits, BYTE_BINS + 1));
    for (int i = 0; i < BYTE_BINS; i++) cuts[i] = float_from_bits((uint32_t)bits[i]);
    shard_free(data);
    return (int)bits[BYTE_BINS] - 1;
}

// The same, after checking that the sparse form of the table gives those cuts too.
static int cuts_in_both_forms(made_table *made, int64_t column, float cuts[BYTE_BINS]) {
    float sparse[BYTE_BINS];
    made->sparse = true;
    cuts_of(made, NULL, column, sparse);
    made->sparse = false;
    const int count = cuts_of(made, NULL, column, cuts);
    ck_assert_mem_eq(cuts, sparse, sizeof sparse);
    return count;
}

static int count_between(const float *cuts, int count, float low, float high) {
    int between = 0;
    for (int i = 0; i < count; i++) between += cuts[i] > low && cuts[i] < high;
    return between;
}

START_TEST(each_rare_value_of_a_long_table_gets_a_bin) {
    made_table made = make_table(LONG, 1);
    for (int64_t row = 0; _i && row < LONG; row++) made.values[row] = NAN;
    for (int64_t value = 1; value <= 200; value++) made.values[value * 997] = (float)value;
    float cuts[BYTE_BINS];
    ck_assert_int_eq(cuts_in_both_forms(&made, 0, cuts), 200 - _i);
    for (int i = 0; i < 200 - _i; i++) ck_assert_float_eq(cuts[i], (float)(i + _i) + 0.5F);
    ck_assert_int_lt(cuts_of(&made, "rare-values", 0, cuts), 100);
    free_made(&made);
}
END_TEST

START_TEST(a_long_table_has_no_bins_to_spare_and_no_constant_column) {
    made_table made = make_table(LONG, 2);
    ASSERT_OK(ALLOCATE(made.weights, LONG));
    for (int64_t row = 0; row < LONG; row++) {
        made.values[2 * row] = 7;
        made.values[2 * row + 1] = (float)(row % 3);
        made.weights[row] = row != 5;
    }
    made.values[10] = made.values[11] = 9; // in the row of weight zero
    float cuts[BYTE_BINS];
    ck_assert_int_eq(cuts_in_both_forms(&made, 0, cuts), UNSPLITTABLE);
    ck_assert_int_eq(cuts_in_both_forms(&made, 1, cuts), 2);
    free_made(&made);
}
END_TEST

// The sample has about 200 of the 2,000 rare values, and they are too many to keep them all.
START_TEST(many_rare_values_share_the_bins_that_frequent_ones_leave) {
    made_table made = make_table(650000, 1);
    for (int64_t row = 600000; row < made.rows; row++) made.values[row] = 5000.5F;
    for (int64_t value = 1; value <= 2000; value++) made.values[value * 299] = (float)value * 5;
    float cuts[BYTE_BINS];
    const int count = cuts_in_both_forms(&made, 0, cuts);
    ck_assert_int_ge(count, 250);
    for (int low = 0; low < 10000; low += 2500)
        ck_assert_int_ge(count_between(cuts, count, (float)low, (float)low + 2500), 50);
    ck_assert_int_ge(count_between(cuts, count, 4950, 5000.5F), 1);
    ck_assert_int_ge(count_between(cuts, count, 5000.5F, 5050), 1);
    free_made(&made);
}
END_TEST

// With zero, the columns have as many values as bins, few, one too many, and far too many.
START_TEST(a_column_with_more_values_than_bins_leaves_the_others_alone) {
    made_table made = make_table(LONG, 4);
    const int64_t rare[] = {254, 2, 255, 999};
    for (int64_t c = 0; c < 4; c++) {
        made.values[c] = NAN;
        for (int64_t value = 1; value <= rare[c]; value++)
            made.values[value * 199 * 4 + c] = (float)value;
    }
    float cuts[BYTE_BINS];
    ck_assert_int_eq(cuts_in_both_forms(&made, 0, cuts), 254);
    ck_assert_int_eq(cuts_in_both_forms(&made, 1, cuts), 2);
    ck_assert_int_ge(cuts_in_both_forms(&made, 2, cuts), 250);
    const int count = cuts_in_both_forms(&made, 3, cuts);
    ck_assert_int_ge(count_between(cuts, count, 750, 1000), 50);
    free_made(&made);
}
END_TEST

// The middle column has many values, so the pass for rare ones takes only the other two.
START_TEST(an_array_on_the_device_has_its_rare_values_found) {
    made_table made = make_table(LONG, 3);
    for (int64_t row = 0; row < LONG; row++) made.values[3 * row + 1] = (float)row;
    for (int64_t value = 1; value <= 600; value++) {
        made.values[value * 3 * 331] = (float)(value % 100);
        made.values[value * 3 * 331 + 2] = (float)value;
    }
    stave_batch array = {.rows = LONG, .columns = 3, .row_stride = 3, .column_stride = 1};
    const float *values;
    ASSERT_OK(DEVICE_UPLOAD(test_device(), &array, values, made.values, (int64_t)3 * LONG));
    array.values = values;
    array.memory = test_device_kind() == DEVICE_CUDA ? STAVE_DEVICE : STAVE_HOST;
    stave_options options = test_options();
    options.objective = OBJECTIVE_CUSTOM;
    table *source;
    shard *data;
    ASSERT_OK(stave_table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &source));
    ASSERT_OK(shard_build(source, &options, &data));
    for (int64_t c = 0; c < shard_columns(data); c++) {
        if (data->global_column[c] == 0) ck_assert_int_eq(data->cuts.count[c], 99);
        if (data->global_column[c] == 2) ck_assert_int_ge(data->cuts.count[c], 250);
    }
    shard_free(data);
    stave_table_free(source);
    device_release(test_device(), &array);
    free_made(&made);
}
END_TEST

START_TEST(bins_hold_equal_weights) {
    made_table made = make_table(_i ? LONG : 30000, 2);
    ASSERT_OK(ALLOCATE(made.weights, made.rows));
    for (int64_t row = 0; row < made.rows; row++) {
        made.values[2 * row] = (float)(row % 10);
        made.values[2 * row + 1] = (float)(uniform(1, row) + (row % 10 ? 1 : 0));
        made.weights[row] = row % 10 ? 0.01 : 0.27; // a tenth of the rows has 3/4 of the weight
    }
    float cuts[BYTE_BINS];
    int count = cuts_in_both_forms(&made, 1, cuts);
    ck_assert_int_le(abs(count_between(cuts, count, 0, 1) - 191), 12);
    ck_assert_int_eq(cuts_of(&made, NULL, 0, cuts), 9);
    count = cuts_of(&made, "weighted-cuts", 1, cuts);
    ck_assert_int_le(abs(count_between(cuts, count, 0, 1) - 25), 3);
    free_made(&made);
}
END_TEST

START_TEST(a_whole_weight_counts_as_copies_of_the_row) {
    made_table weighted = make_table(1000, 1), copied = make_table(1500, 1);
    ASSERT_OK(ALLOCATE(weighted.weights, 1000));
    for (int64_t row = 0, made = 0; row < 1000; row++) {
        weighted.values[row] = (float)uniform(2, row);
        weighted.weights[row] = (double)(row % 4);
        for (int copy = 0; copy < row % 4; copy++) copied.values[made++] = weighted.values[row];
    }
    float cuts[2][BYTE_BINS];
    ck_assert_int_eq(cuts_in_both_forms(&weighted, 0, cuts[0]), cuts_of(&copied, NULL, 0, cuts[1]));
    ck_assert_mem_eq(cuts[0], cuts[1], sizeof *cuts);
    free_made(&weighted);
    free_made(&copied);
}
END_TEST

START_TEST(a_few_huge_weights_leave_the_other_rows_their_bins) {
    made_table made = make_table(3000, 2);
    ASSERT_OK(ALLOCATE(made.weights, made.rows));
    for (int64_t row = 0; row < made.rows; row++) {
        made.values[2 * row] = (float)row;
        made.values[2 * row + 1] = row < 1000 ? 0 : (float)row;
        made.weights[row] = row < 3 ? 1e30 / (double)(1 + row * 1000) : row < 1000 ? 1 : 1e-20;
    }
    float cuts[BYTE_BINS];
    const int count = cuts_in_both_forms(&made, 0, cuts);
    ck_assert_int_ge(count_between(cuts, count, 3, 1000), 240);
    // This column varies only in rows of next to no weight, and can still be split.
    ck_assert_int_gt(cuts_in_both_forms(&made, 1, cuts), 0);
    free_made(&made);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_rare_value_of_a_long_table_gets_a_bin, 0, 2);
    tcase_add_test(tests, a_long_table_has_no_bins_to_spare_and_no_constant_column);
    tcase_add_test(tests, many_rare_values_share_the_bins_that_frequent_ones_leave);
    tcase_add_test(tests, a_column_with_more_values_than_bins_leaves_the_others_alone);
    tcase_add_test(tests, an_array_on_the_device_has_its_rare_values_found);
    tcase_add_loop_test(tests, bins_hold_equal_weights, 0, 2);
    tcase_add_test(tests, a_whole_weight_counts_as_copies_of_the_row);
    tcase_add_test(tests, a_few_huge_weights_leave_the_other_rows_their_bins);
}
