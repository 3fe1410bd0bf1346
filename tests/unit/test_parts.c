// The parts of a model trained between organisations: their files, merging, and routing rows.
// Ranks: 2
#include "federated/serve/part_rows.h"
#include "model/part/part.h"
#include "objective/table.h"
#include "random_forest.h"
#include "whole_file.h"

enum { PARTIES = 3, ROWS = 201 };
// The first column of each party, and the end. In the second case the holder has no columns.
static const int64_t layouts[][PARTIES + 1] = {{0, 3, 8, 9}, {0, 0, 4, 9}};
static const forest_shape shape = {OBJECTIVE_SOFTMAX, 3, 9, 12, 14, false, ROWS};

typedef struct {
    forest *whole, *parts[PARTIES];
    const int64_t *first;
    double *cells;
} training;

static forest *empty_part(const training *made, int party, uint8_t tag_byte) {
    const forest *whole = made->whole;
    const int64_t *first = made->first, columns = first[party + 1] - first[party];
    const uint8_t tag[PART_TAG_BYTES] = {tag_byte, 0xfe};
    forest *part;
    ASSERT_OK(forest_create(whole->objective, whole->outputs, columns, &part));
    memcpy(part->base_margin, whole->base_margin, (size_t)whole->outputs * sizeof(double));
    part->class_count = whole->class_count;
    ASSERT_OK(host_copy_texts(&part->classes, whole->classes, whole->class_count));
    if (columns) ASSERT_OK(host_copy_texts(&part->names, whole->names + first[party], columns));
    ASSERT_OK(categories_copy(&part->categories, whole->categories + first[party], columns));
    const int64_t party_columns[] = {first[2] - first[1], first[3] - first[2]};
    if (party)
        part_make_feature_party(part, tag, first[party]);
    else
        ASSERT_OK(part_make_holder(part, tag, PARTIES - 1, party_columns));
    return part;
}

static void give_to_owner(const training *made, int64_t tree, int32_t depth, forest_node *node) {
    const forest *whole = made->whole;
    forest *holder = made->parts[0];
    int party = 0;
    while (party + 1 < PARTIES && node->column >= made->first[party + 1]) party++;
    const uint32_t *set = forest_splits_by_set(whole, node) ? whole->sets + node->set : NULL;
    if (party) {
        const part_split split = {tree,
                                  depth,
                                  node->column - (int32_t)made->first[party],
                                  (float)node->threshold,
                                  set,
                                  node->missing_left};
        int32_t number;
        ASSERT_OK(part_add_split(made->parts[party], &split, &number));
        part_set_remote_split(holder, node, party, number);
    } else if (set) {
        ASSERT_OK(forest_add_set(holder, node->column, &node->set));
        memcpy(holder->sets + node->set, set, (size_t)forest_set_words(holder, node->column) * 4);
    }
}

// Cuts a random model into parts. The last tree comes first, as trees may come in any order.
static training cut_model(int layout, uint8_t tag_byte) {
    training made = {random_forest(&shape), .first = layouts[layout], random_cells(&shape)};
    forest *whole = made.whole;
    make_categorical(whole, 2, made.cells, ROWS);
    if (!whole->names) whole->names = numbered_texts("column", whole->columns);
    for (int party = 0; party < PARTIES; party++)
        made.parts[party] = empty_part(&made, party, tag_byte);
    forest *holder = made.parts[0];
    for (int64_t t = 0; t < whole->trees; t++) {
        const int64_t count = whole->tree_start[t + 1] - whole->tree_start[t];
        forest_node *nodes;
        ASSERT_OK(forest_add_tree(holder, count, &nodes));
        memcpy(nodes, whole->nodes + whole->tree_start[t], (size_t)count * sizeof *nodes);
        holder->learning_rates[t] = whole->learning_rates[t];
    }
    for (int64_t t = whole->trees - 1; t >= 0; t--) {
        int32_t depths[64] = {0};
        for (int64_t i = 0; i < whole->tree_start[t + 1] - whole->tree_start[t]; i++) {
            forest_node *node = &holder->nodes[holder->tree_start[t] + i];
            if (node->column < 0) continue;
            depths[node->left] = depths[node->left + 1] = depths[i] + 1;
            give_to_owner(&made, t, depths[i], node);
        }
    }
    for (int party = 1; party < PARTIES; party++)
        ASSERT_OK(part_extend(made.parts[party], whole->trees));
    return made;
}

static void free_training(training *made) {
    forest_free(made->whole);
    for (int party = 0; party < PARTIES; party++) forest_free(made->parts[party]);
    free(made->cells);
}

static void assert_same_file(const forest *a, const forest *b) {
    ASSERT_OK(forest_save(a, test_path("a.json")));
    ASSERT_OK(forest_save(b, test_path("b.json")));
    char *text = strdup(file_text(test_path("a.json")));
    ck_assert(strcmp(text, file_text(test_path("b.json"))) == 0);
    free(text);
}

static void assert_merge(const forest *const parts[PARTIES], const forest *whole) {
    forest *merged;
    ASSERT_OK(part_merge(parts, PARTIES, &merged));
    assert_same_file(merged, whole);
    forest_free(merged);
}

START_TEST(saved_parts_merge_into_the_whole_model_in_any_order) {
    training made = cut_model(_i, 1);
    forest *loaded[PARTIES];
    for (int party = 0; party < PARTIES; party++) {
        ASSERT_OK(forest_save(made.parts[party], test_path("part.json")));
        ASSERT_OK(forest_load(test_path("part.json"), &loaded[party]));
        assert_same_file(loaded[party], made.parts[party]);
    }
    assert_merge((const forest *[]){loaded[0], loaded[1], loaded[2]}, made.whole);
    assert_merge((const forest *[]){loaded[2], loaded[0], loaded[1]}, made.whole);
    for (int party = 0; party < PARTIES; party++) forest_free(loaded[party]);
    free_training(&made);
}
END_TEST

START_TEST(the_holders_rounds_decide_the_merged_models) {
    training made = cut_model(0, 1);
    forest *holder, *whole, *merged;
    ASSERT_OK(forest_slice(made.parts[0], 1, 2, &holder));
    ASSERT_OK(forest_slice(made.whole, 1, 2, &whole));
    forest_truncate(made.parts[1], 3);
    const forest *parts[] = {holder, made.parts[1], made.parts[2]};
    assert_merge(parts, whole);
    forest_truncate(made.parts[1], 1);
    ASSERT_FAILS(part_merge(parts, PARTIES, &merged), STAVE_ERROR_INPUT, "party 1 lacks a split");
    forest_free(holder);
    forest_free(whole);
    free_training(&made);
}
END_TEST

START_TEST(merging_needs_each_part_of_one_training_once) {
    training made = cut_model(0, 1), other = cut_model(0, 2);
    const forest *holder = made.parts[0], *first = made.parts[1], *second = made.parts[2];
    const struct {
        const forest *parts[4];
        int count;
        const char *message;
    } cases[] = {{{holder, first}, 2, "feature party 2 of 2 is missing"},
                 {{holder, second, second}, 3, "feature party 1 of 2 is missing"},
                 {{first, second}, 2, "label holder's part is missing"},
                 {{holder, holder, first}, 3, "given twice"},
                 {{holder, first, second, first}, 4, "give each part once"},
                 {{holder, first, other.parts[2]}, 3, "parts 1 and 3 are from different trainings"},
                 {{holder, made.whole}, 2, "model 2 of the 2 given is not a part"}};
    forest *merged;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_FAILS(part_merge(cases[i].parts, cases[i].count, &merged), STAVE_ERROR_INPUT,
                     cases[i].message);
    free_training(&made);
    free_training(&other);
}
END_TEST

START_TEST(a_part_with_any_digit_changed_is_refused) {
    training made = cut_model(0, 1);
    forest_truncate(made.parts[_i], 1);
    ASSERT_OK(forest_save(made.parts[_i], test_path("part.json")));
    const char *text = file_text(test_path("part.json")), *start = strstr(text, "\"part\"");
    for (const char *at = start; *at; at++) {
        // A number's last digits may round to the same double, so only its first is changed.
        if (*at < '0' || *at > '8' || strchr("0123456789.", at[-1])) continue;
        char *altered = strdup(text);
        altered[at - text]++;
        forest *loaded;
        ck_assert_msg(forest_parse(altered, strlen(text), &loaded) != STAVE_OK, "%.30s", at - 20);
        free(altered);
    }
    free_training(&made);
}
END_TEST

// Each rank passes its share of the party's columns.
static table *table_of_party(const training *made, int party) {
    comm *ranks = test_comm();
    const int64_t columns = made->parts[party]->columns;
    const int64_t begin = made->first[party] + columns * comm_rank(ranks) / comm_size(ranks);
    const int64_t end = made->first[party] + columns * (comm_rank(ranks) + 1) / comm_size(ranks);
    stave_batch cells = batch_of(made->cells + begin, ROWS, shape.columns);
    cells.columns = end - begin;
    table *data;
    ASSERT_OK(table_from_batch(ranks, &cells, (const char *const *)made->whole->names + begin,
                               STAVE_OWN_COLUMNS, &data));
    return data;
}

START_TEST(the_parts_send_rows_where_the_whole_model_does) {
    training made = cut_model(0, 1);
    part_rows rows[PARTIES] = {0};
    for (int party = 0; party < PARTIES; party++) {
        table *data = table_of_party(&made, party);
        forest *early;
        ASSERT_OK(forest_slice(made.parts[party], 0, 1, &early));
        ASSERT_OK(part_rows_read(&rows[party], early, data, false));
        ASSERT_OK(part_rows_read(&rows[party], made.parts[party], data, false));
        forest_free(early);
        table_free(data);
    }
    const forest *holder = made.parts[0];
    for (int64_t t = 0; t < holder->trees; t++)
        for (int64_t i = holder->tree_start[t]; i < holder->tree_start[t + 1]; i++) {
            const forest_node *node = &holder->nodes[i], *whole = &made.whole->nodes[i];
            const int party = part_split_owner(holder, node);
            if (party) node = part_find_split(made.parts[party], t, node->number);
            for (int64_t r = 0; whole->column >= 0 && r < ROWS; r++)
                ck_assert(part_goes_left(made.parts[party], node, &rows[party], r) ==
                          plain_goes_left(made.whole, whole,
                                          made.cells[r * shape.columns + whole->column]));
        }
    for (int party = 0; party < PARTIES; party++) part_rows_free(&rows[party]);
    free_training(&made);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, saved_parts_merge_into_the_whole_model_in_any_order, 0, 2);
    tcase_add_test(tests, the_holders_rounds_decide_the_merged_models);
    tcase_add_test(tests, merging_needs_each_part_of_one_training_once);
    tcase_add_loop_test(tests, a_part_with_any_digit_changed_is_refused, 0, 2);
    tcase_add_test(tests, the_parts_send_rows_where_the_whole_model_does);
}
