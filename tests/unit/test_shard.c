// Cuts, bins and the dealing of columns to ranks.
// Ranks: 3
#include "fetched_bins.h"

// Bins a table of one column, and gives every rank the count of rows in each bin.
static void count_bins(made_table *made, int max_bins, int64_t counts[BYTE_BINS]) {
    stave_options options = test_options();
    options.max_bins = max_bins;
    shard *data = shard_of(test_comm(), made, &options);
    uint16_t *bins = fetch_bins(data);
    memset(counts, 0, BYTE_BINS * sizeof *counts);
    for (int64_t i = 0; i < data->rows * data->columns; i++) counts[bins[i]]++;
    ASSERT_OK(comm_sum_host(test_comm(), counts, BYTE_BINS));
    free(bins);
    shard_free(data);
    free_made(made);
}

START_TEST(a_bin_counts_the_cuts_below_its_value) {
    made_table made = make_table(700, _i ? 400 : 37);
    for (int64_t i = 0; i < made.rows * made.columns; i++) {
        const double value = (uniform(1, i) - 0.5) * (double)(1 + i % made.columns * 20);
        made.values[i] = uniform(2, i) < 0.1 ? NAN : (float)round(value);
    }
    const stave_options options = test_options();
    shard *data = shard_of(test_comm(), &made, &options);
    assert_binned(data, &made);
    ck_assert(data->any_missing);
    shard_free(data);
    free_made(&made);
}
END_TEST

START_TEST(extreme_and_adjacent_values_get_bins_in_order) {
    const float values[] = {-INFINITY, -3.4e38F,      -FLT_TRUE_MIN, -0.0F,   0,
                            1,         0x1.000002p0F, 3.4e38F,       FLT_MAX, INFINITY};
    const int64_t expected[] = {0, 1, 1, 1, 2, 1, 1, 1, 2, 0};
    made_table made = make_table(10, 1);
    memcpy(made.values, values, sizeof values);
    int64_t counts[BYTE_BINS];
    count_bins(&made, 256, counts);
    ck_assert_mem_eq(counts, expected, sizeof expected);
}
END_TEST

START_TEST(many_values_share_the_bins_evenly) {
    made_table made = make_table(200000, 1);
    for (int64_t row = 0; row < made.rows; row++) made.values[row] = (float)exp((double)row / 5000);
    int64_t counts[BYTE_BINS];
    count_bins(&made, 50, counts);
    for (int bin = 1; bin <= 50; bin++) ck_assert_int_le(llabs(counts[bin] - 4000), 10);
}
END_TEST

START_TEST(a_heavy_value_does_not_starve_the_values_round_it) {
    made_table made = make_table(20000, 1);
    for (int row = 0; row < 1000; row++) made.values[row] = (float)row - 499.5F;
    int64_t counts[BYTE_BINS];
    count_bins(&made, 21, counts);
    for (int bin = 1; bin <= 21; bin++) ck_assert_int_eq(counts[bin], bin == 11 ? 19000 : 50);
}
END_TEST

START_TEST(heavy_values_between_light_ones_each_get_a_bin) {
    made_table made = make_table(3000, 1); // 15 values of 190 rows, with 10 others after each
    for (int row = 0; row < 3000; row++)
        made.values[row] = (float)(row % 200 < 190 ? row - row % 200 : row);
    int64_t counts[BYTE_BINS];
    count_bins(&made, 20, counts);
    for (int bin = 1; bin <= 20; bin++) ck_assert_int_le(counts[bin], 210);
}
END_TEST

START_TEST(a_flag_too_rare_for_the_sample_still_gets_its_bin) {
    made_table made = make_table(1000000, 1);
    made.values[12345] = -1;
    made.values[999999] = 1;
    int64_t counts[BYTE_BINS];
    count_bins(&made, 256, counts);
    const int64_t expected[] = {0, 1, 999998, 1};
    ck_assert_mem_eq(counts, expected, sizeof expected);
}
END_TEST

START_TEST(rows_of_weight_zero_make_no_cuts) {
    made_table made = make_table(100, 1);
    ASSERT_OK(ALLOCATE(made.weights, 100));
    for (int row = 0; row < 100; row++) made.values[row] = (float)row;
    made.weights[10] = made.weights[30] = 1;
    int64_t counts[BYTE_BINS];
    count_bins(&made, 256, counts);
    const int64_t expected[] = {0, 21, 79};
    ck_assert_mem_eq(counts, expected, sizeof expected);
}
END_TEST

START_TEST(ranks_share_the_columns_that_can_be_split) {
    made_table made = make_table(50, 90); // the first 60 are constant or empty
    for (int64_t i = 0; i < made.rows * 90; i++)
        made.values[i] = i % 90 < 30 ? 7 : i % 90 < 60 ? NAN : (float)i;
    const stave_options options = test_options();
    shard *data = shard_of(test_comm(), &made, &options);
    const int share = 30 / comm_size(test_comm());
    ck_assert_int_eq(data->columns, share);
    ck_assert_int_eq(data->global_column[0], 60 + share * comm_rank(test_comm()));
    ck_assert_float_eq(data->cuts.values[0], (float)data->global_column[0] + 45);
    ck_assert(!data->any_missing);
    ck_assert_int_eq(data->splittable_count, 30);
    for (int i = 0; i < 30; i++) ck_assert_int_eq(data->splittable[i], 60 + i);
    shard_free(data);
    free_made(&made);
}
END_TEST

START_TEST(a_sample_too_large_for_one_pass_gives_each_column_its_own_cuts) {
    made_table made = make_table(2000, 34001);
    for (int64_t c = 0; c < made.columns; c += 1000)
        for (int64_t r = 0; r < made.rows; r += 2) made.values[r * made.columns + c] = (float)c + 1;
    const stave_options options = test_options();
    shard *data = shard_of(test_comm(), &made, &options);
    assert_binned(data, &made);
    ck_assert_int_eq(data->splittable_count, 35);
    for (int64_t c = 0; c < data->columns; c++)
        ck_assert_float_eq(shard_threshold(data, c, 1), (float)(data->global_column[c] + 1) / 2);
    shard_free(data);
    free_made(&made);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_bin_counts_the_cuts_below_its_value, 0, 2);
    tcase_add_test(tests, extreme_and_adjacent_values_get_bins_in_order);
    tcase_add_test(tests, many_values_share_the_bins_evenly);
    tcase_add_test(tests, a_heavy_value_does_not_starve_the_values_round_it);
    tcase_add_test(tests, heavy_values_between_light_ones_each_get_a_bin);
    tcase_add_test(tests, a_flag_too_rare_for_the_sample_still_gets_its_bin);
    tcase_add_test(tests, rows_of_weight_zero_make_no_cuts);
    tcase_add_test(tests, ranks_share_the_columns_that_can_be_split);
    tcase_add_test(tests, a_sample_too_large_for_one_pass_gives_each_column_its_own_cuts);
}
