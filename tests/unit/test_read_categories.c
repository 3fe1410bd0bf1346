// Which columns are categorical, their dictionaries, and matching them to a model's.
// Ranks: 3
#include "read_back.h"

#define Y "label", "y"

// Each categorical column, as in "1: <a> <b>;2: 0 5;". It frees the table.
static const char *categories_of(table *data) {
    static char result[1024];
    text_pool text = {0};
    print_to(&text, "%s", "");
    for (int64_t c = 0; data->categories && c < data->columns; c++) {
        const categories *column = &data->categories[c];
        if (column->count) print_to(&text, "%d:", (int)c);
        for (int64_t k = 0; k < column->count; k++) {
            if (column->words) {
                ck_assert(column->values[k] == (float)k);
                ck_assert_int_eq(categories_find_word(column, column->words[k]), k);
                print_to(&text, " <%s>", column->words[k]);
            } else {
                print_to(&text, " %g", column->values[k]);
            }
        }
        if (column->count) print_to(&text, ";");
    }
    (void)snprintf(result, sizeof result, "%s", text.bytes);
    free(text.bytes);
    table_free(data);
    return result;
}

static const char *found_in(table *data) {
    ASSERT_OK(table_find_categories(data));
    return categories_of(data);
}

START_TEST(a_column_of_words_is_categorical_by_itself) {
    static const reading cases[] = {
        {"y,c,x\n1,red,1\n0, blue ,2\n1,\"red\",3\n0,NA,4\n1,,5\n",
         {Y},
         "1: <red> 1;0: <blue> 2;1: <red> 3;0: _ 4;1: _ 5;"},
        {"y,c\n1,10-19\n0,20-29\n1,e\n", {Y}, "1: <10-19>;0: <20-29>;1: <e>;"},
        {"y,c\n1,A\n0,B\n1,007\n0,A\n", {Y}, "1: <A>;0: <B>;1: <007>;0: <A>;"},
        {"y,c\n1,NA\n0,EU\n1,-\n", {Y, "missing", "-"}, "1: <NA>;0: <EU>;1: _;"},
        {"y,c\n1,1\n0,2\n1,3+\n", {Y, "categorical", "c"}, "1: <1>;0: <2>;1: <3+>;"},
        {"y,c\n1,20000000\n0,20000001\n", {Y, "categorical", "1"}, "1: <20000000>;0: <20000001>;"},
        {"y,w,x\n1,1,5\n0,0,oops\n1,1,6\n", {Y, "weight", "w"}, "1: 5;0: _;1: 6;"},
    };
    CHECK_READINGS(cases);
}
END_TEST

START_TEST(numbers_are_never_silently_taken_for_categories) {
    static const reading cases[] = {
        {"y,x\n1,1\n0,2\n1,l\n0,4\n", {Y}, "!line 4, column 1 \"x\": \"l\" is not a number"},
        {"y,x\n1,none\n0,none\n1,none\n0,4.5\n0,7\n", {Y}, "!line 2, column 1 \"x\": \"none\""},
        {"y,x\n1,$5\n0,$7.50\n", {Y}, "!line 2, column 1 \"x\": \"$5\" is not a plain number"},
        {"y,x\n1,5%\n0,7 %\n", {Y}, "!\"5%\" is not a plain number"},
        {"y,x\n1,\"1,200.5\"\n0,1 300\n", {Y}, "!\"1,200.5\" is not a plain number"},
        {"y,x\n1,a\n0,b\n", {Y, "numeric", "x"}, "!line 2, column 1 \"x\": \"a\" is not a number"},
        {"y,x\n1,a\n0,caf\xe9\n", {Y}, "!line 3, column 1 \"x\": \"caf\\xe9\" is not UTF-8"},
        {"y,x\n1,1\n",
         {Y, "numeric", "x", "categorical", "1"},
         "!in both --categorical and --numeric"},
        {"y,x\n1,1\n", {Y, "categorical", "0"}, "!--categorical: column 0 is not a feature"},
    };
    CHECK_READINGS(cases);
}
END_TEST

START_TEST(dictionaries_are_sorted_and_ignore_row_order_and_rows_of_no_weight) {
    const char *const *settings = WITH("weight", "w", "categorical", "k");
    const char *wanted = "0: <Z> <a> <\xc3\xa9>;1: -1.5 0 7;";
    check_text(found_in(open_text("w,c,k\n1,a,7\n0,b,8\n2,\xc3\xa9,-0\n1,Z,-1.5\n1,a,\n1,?,7.0\n",
                                  settings)),
               wanted);
    check_text(found_in(open_text("w,c,k\n1,?,7.0\n1,a,\n1,Z,-1.5\n2,\xc3\xa9,0\n0,1,x\n1,a,7\n",
                                  settings)),
               wanted);
}
END_TEST

START_TEST(words_are_found_however_late_they_start) {
    text_pool text = {0};
    for (int row = 0; row < 3000; row++)
        print_to(&text, "%d,%s\n", row + 5, row == 2990 ? "late" : "");
    table *data;
    ASSERT_OK(open_in_blocks(file_of("t.csv", text.bytes), NO_OPTIONS, 1024, &data));
    check_text(found_in(data), "1: <late>;");
    free(text.bytes);
}
END_TEST

START_TEST(every_rank_learns_the_categories_in_the_others_files) {
    static const char *const texts[] = {"y,a\n1,x\n0,w\n", "k\n4\n2\n", "b,c\nq,5\nq,6\n"};
    if (comm_size(test_comm()) != 3) return;
    table *data;
    ASSERT_OK(open_in_blocks(own_file("p", texts[comm_rank(test_comm())]),
                             WITH(Y, "categorical", "k"), 5, &data));
    check_text(found_in(data), "0: <w> <x>;1: 2 4;2: <q>;");
}
END_TEST

START_TEST(absent_cells_of_a_sparse_table_are_the_category_zero) {
    check_text(found_in(open_text("1 1:3 2:5\n0 2:4 3:1\n", WITH("categorical", "1,2"))),
               "1: 0 3;2: 4 5;");
}
END_TEST

START_TEST(a_callers_columns_become_categorical_and_follow_its_weights) {
    const double values[] = {1, 9, 2, NAN, 3, 8};
    const stave_batch array = {.values = values,
                               .rows = 3,
                               .columns = 2,
                               .row_stride = 2,
                               .column_stride = 1,
                               .type = STAVE_FLOAT64};
    table *data;
    ASSERT_OK(table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &data));
    ASSERT_FAILS(table_set_categorical(data, (int64_t[]){2}, 1), STAVE_ERROR_USAGE,
                 "has 2 features");
    ASSERT_OK(table_set_categorical(data, (int64_t[]){1}, comm_rank(test_comm()) == 0));
    ASSERT_OK(table_find_categories(data));
    ck_assert_int_eq(data->categories[1].count, 2);
    ASSERT_OK(table_set_weights(data, (double[]){1, 1, 0}, 3));
    check_text(found_in(data), "1: 9;");
}
END_TEST

START_TEST(small_whole_numbers_and_other_numbers_are_all_found) {
    const float values[] = {7, -0.0F, 2, 1.5F, -1, NAN, 8, 70000, 2, 5};
    const stave_batch array = batch_of_floats(values, 10, 1).array;
    table *data;
    ASSERT_OK(table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &data));
    ASSERT_OK(table_set_categorical(data, (int64_t[]){0}, 1));
    ASSERT_OK(table_set_weights(data, (double[]){1, 1, 1, 1, 1, 1, 1, 1, 0, 0}, 10));
    check_text(found_in(data), "0: -1 0 1.5 2 7 8 70000;");
}
END_TEST

static char warning[MESSAGE_BYTES];

static void keep_warning(void *context, const char *message) {
    (void)snprintf(warning, sizeof warning, "%s", message);
}

// A model's columns are "c", of words, "k", of codes, and "x".
static const categories known[] = {
    {2, (float[]){0, 1}, (char *[]){"1", "red"}}, {2, (float[]){2, 4}, NULL}, {0}};

static table *open_for_model(const char *text, const char *const *settings, int32_t found[3]) {
    table *data = open_text(text, settings);
    const model_columns model = {3, (char *[]){"c", "k", "x"}, .used = (bool[]){true, true, true}};
    ASSERT_OK(table_match_columns(data, &model, found));
    return data;
}

START_TEST(matching_goes_by_the_models_words_and_warns_of_others) {
    comm_on_warning(test_comm(), keep_warning, NULL);
    int32_t found[3];
    table *data = open_for_model("x,k,c\n1,2,red\n2,3,blue\n3,z,1\n", NO_OPTIONS, found);
    for (int again = 0; again < 2; again++) {
        ASSERT_OK(table_match_categories(data, 3, known, found));
        check_text(rows_of(data), " 1 2 <red>; 2 3 _; 3 _ <1>;");
    }
    if (comm_rank(test_comm()) == 0)
        check_text(warning, "!column \"k\", and perhaps later ones, has words");
    check_text(categories_of(data), "1: 2 4;2: <1> <red>;");

    data = open_for_model("c,k,x\n1,2,5\n1,2,high\n1,2,5\n", NO_OPTIONS, found);
    ASSERT_OK(table_match_categories(data, 3, known, found));
    check_text(rows_of(data), "!line 3, column 2 \"x\": \"high\" is not a number");
    table_free(data);

    data = open_for_model("1 0:1 2:1\n", NO_OPTIONS, found);
    ASSERT_FAILS(table_match_categories(data, 3, known, found), STAVE_ERROR_INPUT,
                 "holds only numbers");
    table_free(data);
    comm_on_warning(test_comm(), NULL, NULL);
}
END_TEST

START_TEST(extending_gives_the_union_in_the_models_kinds) {
    int32_t found[3];
    table *data = open_for_model("x,k,c\n1,3,2\n2,4,1\n", NO_OPTIONS, found);
    ASSERT_OK(table_extend_categories(data, 3, known, found));
    check_text(rows_of(data), " 1 3 <2>; 2 4 <1>;");
    check_text(found_in(data), "1: 2 3 4;2: <1> <2> <red>;");
    data = open_for_model("x,k,c\n1,3,2\n", WITH("categorical", "x"), found);
    ASSERT_FAILS(table_extend_categories(data, 3, known, found), STAVE_ERROR_USAGE,
                 "in the model it is not categorical");
    table_free(data);
}
END_TEST

START_TEST(a_copy_of_categories_is_equal_and_its_own) {
    categories *copy;
    ASSERT_OK(categories_copy(&copy, known, 3));
    ck_assert(copy[0].words != known[0].words && strcmp(copy[0].words[1], "red") == 0);
    ck_assert(copy[1].values[1] == 4 && !copy[1].words && !copy[2].count);
    ck_assert_int_eq(categories_find_word(&copy[0], "blue"), NO_CATEGORY);
    categories_free(copy, 3);
}
END_TEST

START_TEST(options_choose_features_by_name_or_by_their_place_in_the_file) {
    // The file's columns are y, a, id, "b,c", 1, a.
    const column_names names = {(char *[]){"a", "b,c", "1", "a"}, 4, (int64_t[]){0, 2}, 2, false};
    int32_t *features, feature;
    int64_t count;
    ASSERT_OK(column_choose_list(&names, "o", "5, \"b,c\",1,3,", &features, &count));
    ck_assert_int_eq(count, 4);
    ck_assert(features[0] == 3 && features[1] == 1 && features[2] == 2 && features[3] == 1);
    free(features);
    ck_assert_int_eq(column_file_index(&names, 1), 3);
    column_finder finder;
    ASSERT_OK(column_finder_open(&finder, &names));
    ASSERT_FAILS(column_choose(&finder, "o", "a", &feature), STAVE_ERROR_USAGE,
                 "--o: several columns");
    ASSERT_FAILS(column_choose(&finder, "o", "2", &feature), STAVE_ERROR_USAGE, "is not a feature");
    ASSERT_FAILS(column_choose(&finder, "o", "6", &feature), STAVE_ERROR_USAGE, "has 6 columns");
    ASSERT_FAILS(column_choose(&finder, "o", "z", &feature), STAVE_ERROR_USAGE,
                 "no feature column \"z\"");
    column_finder_close(&finder);
}
END_TEST

// The last one fails inside a pass, which ends a job of several ranks, so it comes last.
START_TEST(the_limit_on_categories_is_exact) {
    text_pool text = {0};
    print_to(&text, "w,word,code\n");
    for (int row = 0; row <= MAX_CATEGORIES; row++)
        print_to(&text, "%d,w%d,%d\n", row > 0, row, row);
    const char *path = file_of("t.csv", text.bytes);
    free(text.bytes);
    table *data;
    ASSERT_OK(open_in_blocks(path, WITH("weight", "w", "categorical", "code"), 1 << 16, &data));
    ASSERT_OK(table_find_categories(data));
    ck_assert_int_eq(data->categories[0].count, MAX_CATEGORIES);
    ck_assert_int_eq(data->categories[1].count, MAX_CATEGORIES);
    table_free(data);
    check_text(read_back(path, NO_OPTIONS, 1 << 16),
               "!column \"word\" has more than 65535 categories");
    check_text(read_back(path, WITH("ignore", "word", "categorical", "code"), 1 << 16),
               "!column \"code\" has more than 65535 categories");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_column_of_words_is_categorical_by_itself);
    tcase_add_test(tests, numbers_are_never_silently_taken_for_categories);
    tcase_add_test(tests, dictionaries_are_sorted_and_ignore_row_order_and_rows_of_no_weight);
    tcase_add_test(tests, words_are_found_however_late_they_start);
    tcase_add_test(tests, every_rank_learns_the_categories_in_the_others_files);
    tcase_add_test(tests, absent_cells_of_a_sparse_table_are_the_category_zero);
    tcase_add_test(tests, a_callers_columns_become_categorical_and_follow_its_weights);
    tcase_add_test(tests, small_whole_numbers_and_other_numbers_are_all_found);
    tcase_add_test(tests, matching_goes_by_the_models_words_and_warns_of_others);
    tcase_add_test(tests, extending_gives_the_union_in_the_models_kinds);
    tcase_add_test(tests, a_copy_of_categories_is_equal_and_its_own);
    tcase_add_test(tests, options_choose_features_by_name_or_by_their_place_in_the_file);
    tcase_add_test(tests, the_limit_on_categories_is_exact);
}
