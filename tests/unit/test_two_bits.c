// Columns of at most four bins: when they take 2 bits a cell, and that nothing else changes.
// Ranks: 2
#include "boost/boost.h"
#include "fetched_bins.h"
#include "model/forest.h"

enum { KINDS = 9, THREE_CATEGORIES = 4, FOUR_VALUES = 5, SMOOTH = 6 };

static float value_of_kind(int64_t kind, double u) {
    switch (kind) {
    case 0:
        return u < 0.05 ? NAN : (float)floor(u * 3);
    case 1:
        return u < 0.3 ? 1.0F : 0.0F;
    case 2:
        return u < 0.4 ? NAN : 7;
    case 3:
        return u < 0.2 ? -1e30F : u < 0.7 ? 0 : 0.5F;
    case THREE_CATEGORIES:
        return u < 0.1 ? NAN : 10 * (float)floor(u * 3);
    case FOUR_VALUES:
        return (float)floor(u * 4);
    case SMOOTH:
        return (float)u;
    default:
        return u < 0.01 ? (float)u : 0;
    }
}

// Five of every nine columns fit in 2 bits, and two are nearly constant.
static made_table make_mixed(int64_t rows, int64_t columns) {
    made_table made = make_table(rows, columns);
    ASSERT_OK(ALLOCATE(made.categorical, columns));
    for (int64_t c = 0; c < columns; c++) made.categorical[c] = c % KINDS == THREE_CATEGORIES;
    for (int64_t i = 0; i < rows * columns; i++) {
        const double u = uniform(1, i);
        made.values[i] = value_of_kind(i % columns % KINDS, u);
        if (i % columns % 97 < KINDS) made.labels[i / columns] += sin(9 * u);
    }
    return made;
}

static int64_t summed(int64_t count) {
    ASSERT_OK(comm_sum_host(test_comm(), &count, 1));
    return count;
}

static uint64_t digest_of(const shard *data) {
    uint64_t digest;
    ASSERT_OK(shard_digest(data, &digest));
    return digest;
}

static uint32_t model_of(shard *data) {
    stave_options options = test_options();
    options.rounds = 2;
    options.max_depth = 3;
    stave_trainer *trainer;
    forest *model;
    ASSERT_OK(stave_trainer_create(data, &options, &trainer));
    ASSERT_OK(stave_trainer_run(trainer, NULL, NULL));
    ASSERT_OK(stave_trainer_model(trainer, &model));
    const uint32_t checksum = forest_checksum(model);
    ck_assert_int_gt(model->tree_start[1], 7);
    stave_trainer_free(trainer);
    forest_free(model);
    return checksum;
}

START_TEST(two_bits_hold_the_bins_that_bytes_do) {
    static const int64_t shapes[][2] = {{301, 9}, {530, 108}, {150, 1890}};
    made_table made = make_mixed(shapes[_i / 2][0], shapes[_i / 2][1]);
    const stave_options options = test_options();
    made.sparse = _i % 2;
    made.storage = STORE_BYTES;
    shard *bytes = shard_of(test_comm(), &made, &options);
    made.storage = STORE_TWO_BITS;
    shard *data = shard_of(test_comm(), &made, &options), *valid = shard_like(data, &made);
    ck_assert_int_eq(summed(bytes->two_bit.columns), 0);
    ck_assert_int_ge(summed(data->two_bit.columns), made.columns / KINDS * 5);
    assert_binned(data, &made);
    assert_binned(valid, &made);
    ck_assert_uint_eq(digest_of(data), digest_of(bytes));
    shard_free(valid);
    shard_free(data);
    shard_free(bytes);
    free_made(&made);
}
END_TEST

START_TEST(a_rank_needs_enough_such_columns_to_store_them_in_two_bits) {
    made_table made = make_mixed(300, (int64_t[]){8, 30, 70}[_i] * KINDS * comm_size(test_comm()));
    const stave_options options = test_options();
    shard *data = shard_of(test_comm(), &made, &options);
    int64_t fitting = 0;
    for (int64_t c = 0; c < shard_columns(data); c++) {
        const bool as_entries = c >= data->columns && c < shard_first_two_bit(data);
        fitting += !as_entries && data->cuts.count[c] <= 2;
    }
    const bool enough = _i >= (test_device_kind() == DEVICE_CUDA ? 2 : 1); // 256 columns, or 64
    ck_assert_int_gt(fitting, 0);
    ck_assert_int_eq(data->two_bit.columns, enough ? fitting : 0);
    shard_free(data);
    free_made(&made);
}
END_TEST

START_TEST(a_saved_shard_loads_as_two_bits_or_as_bytes) {
    made_table made = make_mixed(500, 1200);
    const stave_options options = test_options();
    made.storage = STORE_TWO_BITS;
    shard *data = shard_of(test_comm(), &made, &options), *loaded;
    ck_assert_int_gt(summed(data->by_entry.columns), 0);
    const char *path = test_path("{rank}.shard");
    ASSERT_OK(shard_save(data, path));
    ASSERT_OK(
        shard_load_stored(test_comm(), path, &options, _i ? STORE_BYTES : STORE_TWO_BITS, &loaded));
    ck_assert_int_eq(loaded->two_bit.columns, _i ? 0 : data->two_bit.columns);
    assert_binned(loaded, &made);
    ck_assert_uint_eq(digest_of(loaded), digest_of(data));
    ck_assert_uint_eq(model_of(loaded), model_of(data));
    shard_free(loaded);
    shard_free(data);
    free_made(&made);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, two_bits_hold_the_bins_that_bytes_do, 0, 6);
    tcase_add_loop_test(tests, a_rank_needs_enough_such_columns_to_store_them_in_two_bits, 0, 3);
    tcase_add_loop_test(tests, a_saved_shard_loads_as_two_bits_or_as_bytes, 0, 2);
}
