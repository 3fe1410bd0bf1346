// Copying a forest, cutting it short, giving it more categories, and what it keeps of its loss.
#include "objective/table.h"
#include "options/table.h"
#include "random_forest.h"
#include "whole_file.h"

static const forest_shape shape = {OBJECTIVE_SOFTMAX, 2, 6, 8, 12, false, 200};

static forest *categorical_forest(const forest_shape *chosen, double *cells) {
    forest *model = random_forest(chosen);
    make_categorical(model, 2, cells, cells ? chosen->rows : 0);
    return model;
}

static forest *saved_and_loaded(const forest *model) {
    forest *loaded;
    ASSERT_OK(forest_save(model, test_path("model.json")));
    ASSERT_OK(forest_load(test_path("model.json"), &loaded));
    return loaded;
}

static void assert_same_leaves(const forest *a, const double *a_cells, const forest *b,
                               const double *b_cells, int64_t rows) {
    void *wanted = plain_results(a, a_cells, rows, STAVE_OUTPUT_LEAF);
    void *got = plain_results(b, b_cells, rows, STAVE_OUTPUT_LEAF);
    assert_same_bytes(got, wanted, rows * result_bytes(a, STAVE_OUTPUT_LEAF));
    free(wanted);
    free(got);
}

START_TEST(a_copy_and_a_loaded_file_route_rows_as_the_original_does) {
    double *cells = random_cells(&shape);
    forest *model = categorical_forest(&shape, cells), *copy, *loaded = saved_and_loaded(model);
    model->names = numbered_texts("x", shape.columns);
    const uint32_t checksum = forest_checksum(model);
    ASSERT_OK(forest_copy(model, &copy));
    assert_same_leaves(model, cells, loaded, cells, shape.rows);
    forest_free(model);
    ck_assert_uint_eq(forest_checksum(copy), checksum);
    assert_same_leaves(copy, cells, loaded, cells, shape.rows);
    forest_free(copy);
    forest_free(loaded);
    free(cells);
}
END_TEST

START_TEST(a_forest_cut_short_keeps_its_first_rounds_and_can_grow_again) {
    forest *model = categorical_forest(&shape, NULL), *cut = saved_and_loaded(model);
    forest_truncate(cut, 99);
    ck_assert_int_eq(cut->trees, shape.trees);
    forest_truncate(cut, _i);
    ck_assert_int_eq(cut->trees, _i * shape.outputs);
    for (int64_t t = cut->trees; t < model->trees; t++) {
        const int64_t first = model->tree_start[t], count = model->tree_start[t + 1] - first;
        forest_node *nodes;
        ASSERT_OK(forest_add_tree(cut, count, &nodes));
        cut->learning_rates[t] = model->learning_rates[t];
        for (int64_t i = 0; i < count; i++) {
            nodes[i] = model->nodes[first + i];
            if (!forest_splits_by_set(cut, &nodes[i])) continue;
            ASSERT_OK(forest_add_set(cut, nodes[i].column, &nodes[i].set));
            memcpy(cut->sets + nodes[i].set, model->sets + model->nodes[first + i].set,
                   (size_t)forest_set_words(cut, nodes[i].column) * sizeof *cut->sets);
        }
    }
    ck_assert_int_eq(cut->set_words, model->set_words);
    ck_assert_uint_eq(forest_checksum(cut), forest_checksum(model));
    forest_free(cut);
    forest_free(model);
}
END_TEST

START_TEST(added_numbers_change_no_prediction) {
    double *cells = random_cells(&shape);
    forest *model = categorical_forest(&shape, cells), *enlarged;
    float values[] = {-2.5F, 0.1F, 0.5F, 1, 3e7F}; // the cells often have these
    const categories more[6] = {[0] = {5, values, NULL}, [4] = {5, values, NULL}};
    ASSERT_OK(forest_copy(model, &enlarged));
    ASSERT_OK(forest_add_categories(enlarged, more));
    ASSERT_OK(forest_check(enlarged));
    ck_assert_int_eq(enlarged->categories[0].count, model->categories[0].count + 4);
    assert_same_leaves(model, cells, enlarged, cells, shape.rows);
    forest_free(enlarged);
    forest_free(model);
    free(cells);
}
END_TEST

START_TEST(added_words_take_their_sorted_places_and_go_the_missing_way) {
    forest *model, *enlarged;
    ASSERT_OK(forest_load(STAVE_FIXTURES "/model-version-1.json", &model));
    char *words[] = {"amber", "green", "red"};
    float places[] = {0, 1, 2};
    const categories more[5] = {[3] = {3, places, words}};
    ASSERT_OK(forest_copy(model, &enlarged));
    ASSERT_OK(forest_add_categories(enlarged, more));
    const char *wanted[] = {"amber", "blue", "green", "red", "\xe9"};
    ck_assert_int_eq(stave_model_categories(enlarged, 3), 5);
    for (int code = 0; code < 5; code++) {
        const double earlier[] = {NAN, 0, NAN, 1, 2}, before[] = {0, 0, 0, earlier[code], 7};
        double after[] = {0, 0, 0, 0, 7};
        ck_assert_str_eq(stave_model_category(enlarged, 3, code, &after[3]), wanted[code]);
        assert_same_leaves(model, before, enlarged, after, 1);
    }
    forest_free(enlarged);
    forest_free(model);
}
END_TEST

START_TEST(categories_that_do_not_fit_are_refused_and_change_nothing) {
    forest *model;
    ASSERT_OK(forest_load(STAVE_FIXTURES "/model-version-1.json", &model));
    const uint32_t checksum = forest_checksum(model);
    static float values[MAX_CATEGORIES];
    for (int i = 0; i < MAX_CATEGORIES; i++) values[i] = (float)i;
    const categories one = {1, values, NULL}, most = {MAX_CATEGORIES, values, NULL};
    const categories more[][5] = {{[0] = one}, {[3] = one}, {[4] = most}};
    const char *faults[] = {"\"age\" is numeric in the model",
                            "\"colour\" are words in the model, but numbers",
                            "\"zone\" has 65537 categories"};
    ASSERT_FAILS(forest_add_categories(model, more[_i]), STAVE_ERROR_INPUT, faults[_i]);
    ck_assert_uint_eq(forest_checksum(model), checksum);
    forest_free(model);
}
END_TEST

START_TEST(a_set_takes_room_for_its_smaller_side_only) {
    forest *model = random_forest(&(forest_shape){OBJECTIVE_SQUARED_ERROR, 1, 1, 1, 1, false, 0});
    ASSERT_OK(ALLOCATE(model->categories, 1));
    ASSERT_OK(ALLOCATE(model->categories->values, 200));
    model->categories->count = 200;
    ASSERT_OK(forest_add_set(model, 0, &model->nodes->set));
    for (int code = 0; code < 200; code++) {
        model->categories->values[code] = (float)code;
        if ((code == 5 || code == 199) == _i) set_add(model->sets, code);
    }
    forest_free(saved_and_loaded(model));
    const char *text = file_text(test_path("model.json"));
    ck_assert_ptr_nonnull(strstr(text, _i ? "[{\"left\":[5,199]}]" : "[{\"right\":[5,199]}]"));
    set_add(model->sets, 200);
    ASSERT_FAILS(forest_check(model), STAVE_ERROR_INPUT, "a category that its column lacks");
    forest_free(model);
}
END_TEST

START_TEST(every_objective_and_its_parameter_come_back_from_the_file) {
    const objective_kind objective = (objective_kind)_i;
    const int64_t outputs =
        has_output_per_class(objective) || objective == OBJECTIVE_CUSTOM ? 3 : 1;
    forest *model = random_forest(&(forest_shape){objective, outputs, 2, outputs, 1, false, 0});
    const stave_options given = {.huber_delta = 0.1,
                                 .fair_c = 0.2,
                                 .quantile = 0.3,
                                 .tweedie_power = 1.4,
                                 .rank_depth = 5,
                                 .aft_scale = 0.6};
    const char *name = loss_parameter_name(objective);
    if (name) ASSERT_FAILS(forest_check(model), STAVE_ERROR_INPUT, name);
    forest_keep_loss(model, &given);
    forest *loaded = saved_and_loaded(model);
    stave_options recalled = {0};
    forest_recall_loss(loaded, &recalled);
    ck_assert_int_eq(recalled.objective, objective);
    const option_entry *option;
    if (name) ASSERT_OK(option_find(name, &option));
    if (name)
        assert_same_bytes((const char *)&recalled + option->offset,
                          (const char *)&given + option->offset, sizeof(double));
    forest_free(loaded);
    forest_free(model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_copy_and_a_loaded_file_route_rows_as_the_original_does);
    tcase_add_loop_test(tests, a_forest_cut_short_keeps_its_first_rounds_and_can_grow_again, 0, 3);
    tcase_add_test(tests, added_numbers_change_no_prediction);
    tcase_add_test(tests, added_words_take_their_sorted_places_and_go_the_missing_way);
    tcase_add_loop_test(tests, categories_that_do_not_fit_are_refused_and_change_nothing, 0, 3);
    tcase_add_loop_test(tests, a_set_takes_room_for_its_smaller_side_only, 0, 2);
    tcase_add_loop_test(tests, every_objective_and_its_parameter_come_back_from_the_file, 0,
                        OBJECTIVE_KINDS);
}
