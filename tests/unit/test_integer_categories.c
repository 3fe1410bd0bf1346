// A caller's numbers, where a model's categories are large integers or other words.
// Ranks: 2
#include <math.h>

#include "harness.h"

enum { KINDS = 4, ROWS = 20 * KINDS };

static const double ids[KINDS] = {2, 0, 900000001, 900000002}, means[KINDS] = {1, 5, 9, 20};
static int warnings;

static void count_warning(void *context, const char *message) {
    warnings++;
}

static stave_batch column_of(const double *cells, int64_t rows) {
    return (stave_batch){cells, rows, 1, 1, 1, .type = STAVE_FLOAT64};
}

static stave_options *exact_options(void) {
    stave_options *options;
    ASSERT_OK(stave_options_create(&options));
    ASSERT_OK(stave_options_set(options, "rounds", "1"));
    ASSERT_OK(stave_options_set(options, "learning-rate", "1"));
    ASSERT_OK(stave_options_set(options, "l2", "0"));
    return options;
}

static stave_table *table_of(stave_batch array, const char *const *words) {
    stave_table *data;
    ASSERT_OK(stave_table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &data));
    if (words) ASSERT_OK(stave_table_set_words(data, &(stave_words){0, words, KINDS}, 1));
    return data;
}

// It predicts `means` for these categories. With `words`, they are places in that list.
static stave_model *trained_on(const double *kinds, const char *const *words) {
    double cells[ROWS], labels[ROWS];
    for (int r = 0; r < ROWS; r++) {
        cells[r] = kinds[r % KINDS];
        labels[r] = means[r % KINDS];
    }
    warnings = 0;
    stave_job_on_warning(test_comm(), count_warning, NULL);
    stave_table *data = table_of(column_of(cells, ROWS), words);
    stave_options *options = exact_options();
    stave_shard *shard;
    stave_model *model;
    ASSERT_OK(stave_table_set_labels(data, labels, ROWS));
    ASSERT_OK(stave_table_set_categorical(data, (int64_t[]){0}, 1));
    ASSERT_OK(stave_shard_build(data, options, &shard));
    ASSERT_OK(stave_train(shard, options, NULL, NULL, &model));
    stave_shard_free(shard);
    stave_options_free(options);
    stave_table_free(data);
    return model;
}

static int check_results(void *context, int64_t first, int64_t rows, const void *results) {
    for (int64_t r = 0; r < rows; r++)
        ck_assert_double_eq_tol(((const double *)results)[r], ((double *)context)[first + r], 1e-4);
    return 0;
}

// Frees the table.
static void check_table(const stave_model *model, stave_table *data, const double *expected) {
    stave_predictor *scorer;
    stave_options *options;
    ASSERT_OK(stave_options_create(&options));
    ASSERT_OK(stave_predictor_create(test_comm(), model, &scorer));
    ASSERT_OK(stave_predict_table(scorer, data, options, check_results, (void *)expected));
    stave_predictor_free(scorer);
    stave_options_free(options);
    stave_table_free(data);
}

// Scores it both as a batch and as a table.
static void check_array(const stave_model *model, stave_batch array, const double *expected) {
    stave_predictor *scorer;
    double results[KINDS];
    ASSERT_OK(stave_predictor_create(test_comm(), model, &scorer));
    ASSERT_OK(stave_predict_batch(scorer, &array, STAVE_OUTPUT_VALUE, results));
    stave_predictor_free(scorer);
    check_results((void *)expected, 0, array.rows, results);
    check_table(model, table_of(array, NULL), expected);
}

START_TEST(an_array_of_large_integers_is_scored_as_it_was_learnt) {
    stave_model *model = trained_on(ids, NULL);
    ck_assert_str_eq(stave_model_category(model, 0, 3, NULL), "900000002");
    check_array(model, column_of(ids, KINDS), means);
    const stave_batch sparse = {.values = (double[]){2, 900000001, 900000002},
                                .rows = KINDS,
                                .columns = 1,
                                .type = STAVE_FLOAT64,
                                .row_starts = (int64_t[]){0, 1, 1, 2, 3},
                                .column_indices = (int32_t[]){0, 0, 0}};
    check_array(model, sparse, means);
    ck_assert_int_eq(warnings, 0);
    check_array(model, column_of((double[]){1, 0, 2, 3}, KINDS), means); // their codes
    ck_assert_int_gt(warnings, 0);
    stave_model_free(model);
}
END_TEST

START_TEST(a_new_integer_does_not_round_to_a_known_category) {
    stave_model *model = trained_on((double[]){3, -1, 16777216, NAN}, NULL);
    check_array(model, column_of((double[]){3, -1, 16777216, 16777217}, KINDS), means);
    const char *const words[] = {"3.0", "-1", "16777216", "16777217"};
    check_table(model, table_of(column_of((double[]){0, 1, 2, 3}, KINDS), words), means);
    stave_model_free(model);
}
END_TEST

START_TEST(an_integer_that_rounds_to_a_large_category_is_warned_of) {
    stave_model *model = trained_on((double[]){20000000, 30000000, 1, 2}, NULL);
    ck_assert_int_eq(warnings, 0);
    check_array(model, column_of((double[]){20000001}, 1), means);
    ck_assert_int_eq(warnings, comm_rank(test_comm()) == 0 ? 2 : 1);
    stave_model_free(model);
}
END_TEST

START_TEST(numbers_are_codes_unless_the_table_matches_by_value) {
    const double places[] = {0, 1, 2, 3};
    stave_model *model = trained_on(places, (const char *[]){"1", "2", "3", "4+"});
    check_array(model, column_of(places, KINDS), means);
    stave_table *data = table_of(column_of(places + 1, 3), NULL);
    ASSERT_OK(stave_table_match_by_value(data));
    check_table(model, data, means);
    ck_assert_int_eq(warnings, 0);
    stave_model_free(model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_array_of_large_integers_is_scored_as_it_was_learnt);
    tcase_add_test(tests, a_new_integer_does_not_round_to_a_known_category);
    tcase_add_test(tests, an_integer_that_rounds_to_a_large_category_is_warned_of);
    tcase_add_test(tests, numbers_are_codes_unless_the_table_matches_by_value);
}
