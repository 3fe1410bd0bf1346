// The CSV file of predictions, and predictions that are refused.
#include "objective/table.h"
#include "predict/predictor.h"
#include "random_forest.h"
#include "whole_file.h"

// Two stumps on column 0: up to 1 gives 0.25 and -1, and more gives 0.5 and 2.
static forest *two_stumps(objective_kind objective, int64_t outputs) {
    forest *model = random_forest(&(forest_shape){objective, outputs, 1, 0, 0, false, 0});
    memset(model->base_margin, 0, (size_t)outputs * sizeof *model->base_margin);
    for (int t = 0; t < 2; t++) {
        forest_node *nodes;
        ASSERT_OK(forest_add_tree(model, 3, &nodes));
        nodes[0] = (forest_node){.column = 0, .left = 1, .threshold = 1};
        nodes[1] = (forest_node){.column = -1, .value = t ? -1 : 0.25F};
        nodes[2] = (forest_node){.column = -1, .value = t ? 2 : 0.5F};
    }
    return model;
}

static table *column_of(const double *cells, int64_t rows, stave_layout layout) {
    const stave_batch array = batch_of(cells, rows, 1);
    table *data;
    ASSERT_OK(table_from_batch(test_comm(), &array, NULL, layout, &data));
    return data;
}

static table *two_rows(stave_layout layout) {
    static const double cells[] = {1, 2};
    return column_of(cells, 2, layout);
}

// Frees the model and the table.
static stave_status write_file(forest *model, table *data, stave_output output, split_option split,
                               const char *path) {
    stave_options options = test_options();
    options.output = (int)output;
    options.split = (int)split;
    predictor *scorer;
    ASSERT_OK(predictor_create(test_comm(), model, &scorer));
    const stave_status status = predict_to_file(scorer, data, &options, path);
    predictor_free(scorer);
    table_free(data);
    forest_free(model);
    return status;
}

static const char *written(forest *model, table *data, stave_output output) {
    ASSERT_OK(write_file(model, data, output, SPLIT_AUTO, test_path("out.csv")));
    return file_text(test_path("out.csv"));
}

START_TEST(each_output_has_its_header) {
    static const struct {
        objective_kind objective;
        int outputs;
        stave_output output;
        const char *text;
    } cases[] = {
        {OBJECTIVE_SQUARED_ERROR, 1, STAVE_OUTPUT_VALUE, "prediction\n-0.75\n2.5\n"},
        {OBJECTIVE_LOGISTIC, 1, STAVE_OUTPUT_MARGIN, "prediction\n-0.75\n2.5\n"},
        {OBJECTIVE_SOFTMAX, 2, STAVE_OUTPUT_MARGIN, "class0,class1\n0.25,-1\n0.5,2\n"},
        {OBJECTIVE_SOFTMAX, 2, STAVE_OUTPUT_LEAF, "tree_0,tree_1\n1,1\n2,2\n"},
        {OBJECTIVE_ONE_AGAINST_ALL, 2, STAVE_OUTPUT_MARGIN, "class0,class1\n0.25,-1\n0.5,2\n"},
        {OBJECTIVE_CUSTOM, 2, STAVE_OUTPUT_VALUE, "output_0,output_1\n0.25,-1\n0.5,2\n"},
    };
    forest *model = two_stumps(cases[_i].objective, cases[_i].outputs);
    const char *text = written(model, two_rows(STAVE_WHOLE_TABLE), cases[_i].output);
    ck_assert_str_eq(text, cases[_i].text);
}
END_TEST

static table *file_of(const char *text, const char *margin) {
    const char *path = test_path("rows.csv");
    put_file_text(path, text);
    stave_options options = test_options();
    if (margin) ASSERT_OK(options_set(&options, "margin", margin));
    table *data;
    ASSERT_OK(table_open(test_comm(), path, &options, &data));
    options_clear(&options);
    return data;
}

// The fixture's last tree: red gives 8; any other colour 32 in zone 7, and else 16.
START_TEST(what_is_no_category_goes_the_missing_way) {
    forest *model;
    ASSERT_OK(forest_load(STAVE_FIXTURES "/model-version-1.json", &model));
    for (int64_t i = 0; i < model->tree_start[3]; i++) model->nodes[i].value = 0;
    model->names[2][3] = 'e'; // a header must be UTF-8
    table *data = file_of("zone,colour,cafe,age\n7,red,0,0\n7,blue,0,0\n7,pink,0,0\n7,,0,0\n"
                          "7,1,0,0\n7.0,Red,0,0\n,blue,0,0\n-7,blue,0,0\n1e39,blue,0,0\n"
                          "7.5,blue,0,0\n",
                          NULL);
    const char *text = written(model, data, STAVE_OUTPUT_MARGIN);
    ck_assert_str_eq(text,
                     "prediction\n8.5\n32.5\n32.5\n32.5\n32.5\n32.5\n16.5\n16.5\n16.5\n16.5\n");
}
END_TEST

START_TEST(a_column_of_margins_replaces_the_base_margin) {
    forest *model = two_stumps(OBJECTIVE_SQUARED_ERROR, 1);
    model->base_margin[0] = 100;
    const char *text =
        written(model, file_of("start,x\n10,1\n-1,2\n", "start"), STAVE_OUTPUT_VALUE);
    ck_assert_str_eq(text, "prediction\n9.25\n1.5\n");
}
END_TEST

START_TEST(a_users_text_stays_text) {
    static const char *const names[] = {"=1+1", "-5",   "+1e3", "-inf",      "@a",   "-1-1",
                                        "a,b",  "a\"b", "\tx",  "=\"a\",\n", " pad", ""};
    enum { NAMES = sizeof names / sizeof *names };
    forest *model = two_stumps(OBJECTIVE_SOFTMAX, NAMES);
    for (int k = 0; k < NAMES; k++) {
        free(model->classes[k]);
        ASSERT_OK(host_copy_text(&model->classes[k], names[k]));
    }
    const char *header = "'=1+1,-5,+1e3,'-inf,'@a,'-1-1,\"a,b\",\"a\"\"b\",\"'\tx\","
                         "\"'=\"\"a\"\",\n\",\" pad\",\n";
    assert_same_bytes(written(model, two_rows(STAVE_WHOLE_TABLE), STAVE_OUTPUT_VALUE), header,
                      (int64_t)strlen(header));
}
END_TEST

START_TEST(many_rows_read_back_exactly_and_in_order) {
    const forest_shape shape = {OBJECTIVE_SQUARED_ERROR, 1, 1, 3, 6, false, 20000};
    forest *model = random_forest(&shape);
    double *cells = random_cells(&shape);
    double *wanted = plain_results(model, cells, shape.rows, STAVE_OUTPUT_MARGIN);
    const char *text =
        written(model, column_of(cells, shape.rows, STAVE_WHOLE_TABLE), STAVE_OUTPUT_VALUE);
    char *at = strchr(text, '\n');
    int64_t same = 0;
    while (same < shape.rows && strtod(at, &at) == wanted[same]) same++;
    ck_assert_int_eq(same, shape.rows);
    ck_assert_str_eq(at, "\n");
    free(wanted);
    free(cells);
}
END_TEST

START_TEST(a_refused_prediction_leaves_the_earlier_file) {
    const char *path = test_path("kept.csv");
    put_file_text(path, "earlier");
    ASSERT_FAILS(write_file(two_stumps(OBJECTIVE_SQUARED_ERROR, 1), two_rows(STAVE_OWN_COLUMNS),
                            STAVE_OUTPUT_VALUE, SPLIT_ROWS, path),
                 STAVE_ERROR_USAGE, "split=rows needs the whole table");
    ck_assert_str_eq(file_text(path), "earlier");
}
END_TEST

static int refuse_results(void *context, int64_t first_row, int64_t rows, const void *results) {
    return 7;
}

START_TEST(a_receiver_can_fail_the_prediction) {
    forest *model = two_stumps(OBJECTIVE_SQUARED_ERROR, 1);
    table *data = two_rows(STAVE_WHOLE_TABLE);
    const stave_options options = test_options();
    predictor *scorer;
    ASSERT_OK(predictor_create(test_comm(), model, &scorer));
    ASSERT_FAILS(predict_table(scorer, data, &options, refuse_results, NULL), STAVE_ERROR_CALLER,
                 "returned 7");
    predictor_free(scorer);
    table_free(data);
    forest_free(model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_output_has_its_header, 0, 6);
    tcase_add_test(tests, what_is_no_category_goes_the_missing_way);
    tcase_add_test(tests, a_column_of_margins_replaces_the_base_margin);
    tcase_add_test(tests, a_users_text_stays_text);
    tcase_add_test(tests, many_rows_read_back_exactly_and_in_order);
    tcase_add_test(tests, a_refused_prediction_leaves_the_earlier_file);
    tcase_add_test(tests, a_receiver_can_fail_the_prediction);
}
