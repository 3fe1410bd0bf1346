// Saving and loading models, whole and damaged.
#include "base/arithmetic.h"
#include "objective/table.h"
#include "predict/predictor.h"
#include "random_forest.h"
#include "whole_file.h"

#define FIXTURE STAVE_FIXTURES "/model-version-1.json"

static const forest_shape shapes[] = {
    {OBJECTIVE_SQUARED_ERROR, 1, 0, 0, 0, false, 0},
    {OBJECTIVE_LOGISTIC, 1, 5, 3, 0, false, 0},
    {OBJECTIVE_SOFTMAX, 4, 3000, 9, 50, false, 0},
    {OBJECTIVE_SQUARED_ERROR, 1, 2, 1, 5000, true, 0},
};

static void assert_same_nodes(const forest *a, const forest *b) {
    ck_assert_int_eq(a->trees, b->trees);
    assert_same_bytes(a->tree_start, b->tree_start, (a->trees + 1) * 8);
    int64_t differing = 0;
    for (int64_t i = 0; i < a->tree_start[a->trees]; i++) {
        const forest_node x = a->nodes[i], y = b->nodes[i];
        differing += x.column != y.column || x.left != y.left || x.missing_left != y.missing_left ||
                     double_bits(x.threshold) != double_bits(y.threshold) ||
                     float_bits(x.value) != float_bits(y.value) || x.gain != y.gain ||
                     x.cover != y.cover;
    }
    ck_assert_int_eq(differing, 0);
}

// Returns the loaded copy.
static forest *round_trip(const forest *model) {
    forest *loaded;
    ASSERT_OK(forest_save(model, test_path("model.json")));
    ASSERT_OK(forest_load(test_path("model.json"), &loaded));
    assert_same_nodes(model, loaded);
    assert_same_bytes(model->base_margin, loaded->base_margin, model->outputs * 8);
    return loaded;
}

// Loads the fixture with the first `old` in it replaced.
static stave_status load_edited(const char *old, const char *replacement) {
    const char *text = file_text(FIXTURE), *at = strstr(text, old);
    ck_assert_msg(at, "the fixture has no %s", old);
    char edited[4096];
    (void)snprintf(edited, sizeof edited, "%.*s%s%s", (int)(at - text), text, replacement,
                   at + strlen(old));
    const char *path = test_path("edited.json");
    put_file_text(path, edited);
    forest *model;
    const stave_status status = forest_load(path, &model);
    forest_free(model);
    return status;
}

START_TEST(a_model_reads_back_exactly) {
    forest *model = random_forest(&shapes[_i]);
    forest_free(round_trip(model));
    forest_free(model);
}
END_TEST

START_TEST(awkward_numbers_read_back_exactly) {
    // The first is the float whose shortest text goes wrong when it is read through a double.
    const float numbers[] = {7.038531e-26F, -7.038531e-26F, -0.0F, FLT_MAX,     -FLT_MAX,
                             FLT_TRUE_MIN,  FLT_MIN,        1e10F, 123456792.0F};
    forest *model = random_forest(&(forest_shape){OBJECTIVE_SQUARED_ERROR, 1, 1, 1, 1, false, 0});
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        model->nodes[0].threshold = model->nodes[1].value = numbers[i];
        model->base_margin[0] = model->nodes[0].gain = (double)numbers[i] * 1e12;
        forest_free(round_trip(model));
    }
    forest_free(model);
}
END_TEST

START_TEST(names_of_any_bytes_read_back_exactly) {
    const char *names[] = {"", "a\"b\\c\n\x01", "gr\xc3\xb6\xc3\x9f", "caf\xe9", "\xed\xa0\x80"};
    forest *model = random_forest(&shapes[1]);
    ASSERT_OK(ALLOCATE(model->names, 5));
    for (int i = 0; i < 5; i++) ASSERT_OK(host_copy_text(&model->names[i], names[i]));
    forest *loaded = round_trip(model);
    for (int i = 0; i < 5; i++) ck_assert_str_eq(loaded->names[i], names[i]);
    ck_assert_str_eq(loaded->classes[1], "class1");
    forest_free(loaded);
    forest_free(model);
}
END_TEST

START_TEST(the_version_1_fixture_predicts_as_it_always_has) {
    const double cells[][5] = {
        {1.5, 0, 0, 1, 7}, {2, 0, 0.1, 0, 7}, {2, 0, NAN, 3, 2.5}, {NAN, 0, -3, NAN, 8}};
    const double base = 0.5, tenth = 0.1F;
    const double wanted[] = {base - 0.25 + tenth - 2 + 8, base + 0.5 + tenth - 2 + 32,
                             base + 0.125 + tenth + 1 + 16, base - 0.25 + tenth + 1 + 16};
    const stave_batch array = batch_of(cells[0], 4, 5);
    forest *model;
    predictor *scorer;
    double got[4] = {0};
    ASSERT_OK(forest_load(FIXTURE, &model));
    stave_options options;
    options_init(&options);
    options.device = WANT_CPU;
    comm *ranks;
    ASSERT_OK(comm_open(&options, &ranks));
    ASSERT_OK(predictor_create(ranks, model, &scorer));
    ASSERT_OK(predict_batch(scorer, &array, STAVE_OUTPUT_MARGIN, got));
    assert_same_bytes(got, wanted, sizeof got);
    predictor_free(scorer);
    comm_close(ranks);
    forest_free(model);
}
END_TEST

START_TEST(the_fixture_saves_as_the_same_bytes) {
    forest *model;
    const char *path = _i ? STAVE_FIXTURES "/model-version-1-quantile.json" : FIXTURE;
    ASSERT_OK(forest_load(path, &model));
    ASSERT_OK(forest_save(model, test_path("copy.json")));
    char *wanted;
    ASSERT_OK(host_copy_text(&wanted, file_text(path)));
    ck_assert_str_eq(file_text(test_path("copy.json")), wanted);
    free(wanted);
    forest_free(model);
}
END_TEST

START_TEST(the_same_json_spelled_otherwise_loads) {
    ASSERT_OK(load_edited("{\n", "\xef\xbb\xbf{\r\n    "));
    ASSERT_OK(load_edited("[1.5,0,0.1,", "[ 15e-1, 0.0, 0.10000000000000001,\n"));
    ASSERT_OK(load_edited("{\"left\":[1]}", "{\"right\":[0,2]}"));
    ASSERT_OK(load_edited("\"age\"", "\"\\u0061ge\""));
    ASSERT_OK(load_edited("\"format\":\"stave-model\",\n\"version\":1",
                          "\"version\":1,\"format\":\"stave-model\""));
}
END_TEST

START_TEST(a_fault_is_named) {
    static const char *const faults[][3] = {
        {"\"version\":1", "\"version\":2", "format version 2"},
        {"stave-model", "other", "not a Stave model"},
        {"binary:logistic", "rank:map", "the objective \"rank:map\""},
        {"binary:logistic", "huber", "\"parameters\""},
        {"\"parameters\":{}", "\"parameters\":{\"quantile\":0.5}", "\"parameters\""},
        {"\"blue\",", "\"red\",", "categories of column 3 are repeated or out of order"},
        {"[-1,2.5,", "[2.5,2.5,", "categories of column 4 are repeated or out of order"},
        {"{\"column\":4,", "{\"column\":5,", "\"categories\""},
        {"{\"left\":[1]}", "{\"left\":[3]}", "tree 3: \"sets\""},
        {"{\"left\":[1]}", "{\"left\":[2]}", "checksum"},
        {"{\"left\":[1]},", "", "tree 3: \"sets\""},
        {"\"sets\":[]", "\"sets\":[{\"left\":[]}]", "tree 0: \"sets\""},
        {"[0.5]", "[0.5,1]", "cannot have 2 outputs"},
        {"[0.5]", "[0.6]", "checksum"},
        {"\"columns\":5", "\"columns\":1e15", "\"columns\""},
        {"\"columns\":5", "\"columns\":6", "5 names for 6 columns"},
        {"\"columns\":5", "\"columns\":5,\"extra\":0", "unknown key"},
        {"\"columns\":5", "\"columns\":5,\"\\u0063olumns\":5", "duplicate object key"},
        {"\"columns\":5", "\"columns\":05", "not JSON (line 9, column 12"},
        {"\"columns\":5", "\"columns\":NaN", "not JSON"},
        {"[0.5]", "[1e999]", "overflow"},
        {"[0.5]", "[0.5,]", "not JSON"},
        {"\"age\"", "\"\\u0000\"", "not JSON"},
        {"\"dropped\":[1]", "\"dropped\":[6]", "dropped columns"},
        {"[0,-1,2,", "[0,-1,5,", "node 2: it splits on column 5 of 5"},
        {"[1,0,3,", "[1,0,1,", "node 2: its children"},
        {"[1,0,3,", "[1,0,4,", "node 2: its children"},
        {"[1,0,3,", "[2,0,3,", "node 1: it has no parent"},
        {"[1,0,3,", "[1,3,", "\"left\" has 4 items for 5 nodes"},
        {"[1.5,0,", "[1e39,0,", "\"threshold\""},
        {"[1.5,0,", "[1.50000001,0,", "\"threshold\""},
        {"[1.5,0,", "[1.5,7,", "\"threshold\""},
        {"\"column\":[-1]", "\"column\":[]", "tree 1: it has no nodes"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        ASSERT_FAILS(load_edited(faults[i][0], faults[i][1]), STAVE_ERROR_INPUT, faults[i][2]);
    forest *model;
    ASSERT_FAILS(forest_load(test_path("absent"), &model), STAVE_ERROR_IO, "absent: No such file");
    ASSERT_FAILS(forest_load(test_path("."), &model), STAVE_ERROR_IO, "Is a directory");
}
END_TEST

static bool is_refused(const char *path, const char *text, size_t bytes) {
    forest *model;
    put_file_bytes(path, text, bytes);
    const stave_status status = forest_load(path, &model);
    forest_free(model);
    return status == STAVE_ERROR_INPUT;
}

START_TEST(every_truncation_is_refused) {
    const char *path = test_path("cut.json"), *text = file_text(FIXTURE);
    for (size_t bytes = 0; bytes < strlen(text) - 1; bytes++) // the last byte is a line break
        ck_assert_msg(is_refused(path, text, bytes), "%zu bytes loaded", bytes);
}
END_TEST

START_TEST(a_change_to_any_byte_is_refused) {
    const char *path = test_path("changed.json");
    char *text;
    ASSERT_OK(host_copy_text(&text, file_text(FIXTURE)));
    const size_t bytes = strlen(text);
    for (size_t i = 0; i < bytes; i++) {
        const char was = text[i];
        const char changes[] = {(char)(was ^ 1), (char)(was ^ 0x80), '7', '-', ',', '"', ']'};
        for (size_t c = 0; c < sizeof changes; c++) {
            text[i] = changes[c];
            ck_assert_msg(text[i] == was || is_refused(path, text, bytes), "loaded: %s", text);
        }
        text[i] = was;
    }
    free(text);
}
END_TEST

START_TEST(a_forest_that_could_not_be_loaded_is_not_saved) {
    forest *model = random_forest(&(forest_shape){OBJECTIVE_SQUARED_ERROR, 1, 1, 1, 3, true, 0});
    const char *path = test_path("kept.json");
    put_file_text(path, "earlier");
    model->nodes[6].value = INFINITY;
    ASSERT_FAILS(forest_save(model, path), STAVE_ERROR_INPUT, "node 6: its value is not finite");
    model->nodes[1] = (forest_node){.left = model->nodes[2].left};
    ASSERT_FAILS(forest_save(model, path), STAVE_ERROR_INPUT, "node 2: it shares a child");
    ck_assert_str_eq(file_text(path), "earlier");
    forest_free(model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_model_reads_back_exactly, 0, sizeof shapes / sizeof *shapes);
    tcase_add_test(tests, awkward_numbers_read_back_exactly);
    tcase_add_test(tests, names_of_any_bytes_read_back_exactly);
    tcase_add_test(tests, the_version_1_fixture_predicts_as_it_always_has);
    tcase_add_loop_test(tests, the_fixture_saves_as_the_same_bytes, 0, 2);
    tcase_add_test(tests, the_same_json_spelled_otherwise_loads);
    tcase_add_test(tests, a_fault_is_named);
    tcase_add_test(tests, every_truncation_is_refused);
    tcase_add_test(tests, a_change_to_any_byte_is_refused);
    tcase_add_test(tests, a_forest_that_could_not_be_loaded_is_not_saved);
}
