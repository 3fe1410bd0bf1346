// Turning another library's trees into a forest, and trusting nothing in them.
#include "model/peers/draft.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/table.h"
#include "data/table/text/cells.h"
#include "model/link.h"

enum { MOST_OUTPUTS = 1 << 16, MOST_CODE = 1 << 24 };

stave_status draft_open(draft *work, library_rules rules, objective_kind objective, int64_t outputs,
                        int64_t columns) {
    if (outputs < 1 || outputs > MOST_OUTPUTS || columns < 1 || columns > MAX_COLUMNS)
        return INVALID("it has %lld outputs and %lld columns, and the limits are %d and %lld",
                       (long long)outputs, (long long)columns, MOST_OUTPUTS,
                       (long long)MAX_COLUMNS);
    TRY(forest_create(objective, outputs, columns, &work->model));
    forest *model = work->model;
    stave_options defaults;
    options_init(&defaults);
    forest_keep_loss(model, &defaults);
    model->rules = rules;
    TRY(ALLOCATE(model->readings, columns));
    if (!has_classes(objective)) return STAVE_OK;
    const int64_t classes = has_output_per_class(objective) ? outputs : 2;
    TRY(ALLOCATE(model->classes, classes));
    for (; model->class_count < classes; model->class_count++) {
        char name[NUMBER_BYTES];
        number_format_whole(model->class_count, name);
        TRY(host_copy_text(&model->classes[model->class_count], name));
    }
    return STAVE_OK;
}

stave_status draft_add_tree(draft *work, int64_t count, draft_node **nodes) {
    if (count < 1) return INVALID("it has no nodes");
    TRY(RESERVE(work->tree_end, work->tree_capacity, work->trees + 1));
    TRY(RESERVE(work->nodes, work->node_capacity, work->node_count + count));
    *nodes = work->nodes + work->node_count;
    memset(*nodes, 0, (size_t)count * sizeof **nodes);
    work->tree_end[work->trees++] = work->node_count += count;
    return STAVE_OK;
}

stave_status draft_add_code(draft *work, draft_node *node, int64_t code) {
    if (code < 0 || code >= MOST_CODE) return INVALID("a category's code is out of range");
    TRY(RESERVE(work->codes, work->code_capacity, work->code_count + 1));
    if (!node->codes++) node->first_code = work->code_count;
    work->codes[work->code_count++] = (int32_t)code;
    return STAVE_OK;
}

static bool are_own_codes(const json_t *values) {
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (!json_is_number(value) || json_number_value(value) != (double)i) return false;
    }
    return true;
}

stave_status draft_add_dictionary(draft *work, int64_t column, json_t *values) {
    // An export lists every number up to the largest, which may be more than a model can list.
    if (json_array_size(values) >= MAX_CATEGORIES && are_own_codes(values)) {
        json_decref(values);
        return STAVE_OK;
    }
    char key[NUMBER_BYTES];
    number_format_whole(column, key);
    if (!work->dictionaries) work->dictionaries = json_object();
    if (!json_object_set_new(work->dictionaries, key, values)) return STAVE_OK;
    return FAIL(STAVE_ERROR_MEMORY, "out of host memory for the categories");
}

// A frame keeps the spaces round a word, and Stave's readers drop them.
static stave_status trim_word(json_t *word) {
    const char *text = json_string_value(word);
    const cell kept = trim_cell((cell){.begin = text, .end = text + json_string_length(word)});
    if (!json_string_setn(word, kept.begin, (size_t)(kept.end - kept.begin))) return STAVE_OK;
    return FAIL(STAVE_ERROR_MEMORY, "out of host memory for the categories");
}

static const json_t *dictionary_of(const draft *work, int64_t column) {
    char key[NUMBER_BYTES];
    number_format_whole(column, key);
    return json_object_get(work->dictionaries, key);
}

// ---- Categories ----

// Words that were told apart by the spaces round them become one category.
static stave_status merge_repeats(categories *list) {
    int64_t kept = 1;
    for (int64_t i = 1; i < list->count; i++) {
        if (list->values[i - 1] == list->values[i])
            return UNSUPPORTED("categories that are one number in float32, as those near %.9g are",
                               list->values[i]);
        if (list->words && strcmp(list->words[kept - 1], list->words[i]) == 0)
            free(list->words[i]);
        else if (list->words)
            list->words[kept++] = list->words[i];
    }
    if (list->words) list->count = kept;
    return STAVE_OK;
}

static stave_status find_places(const json_t *values, const categories *list,
                                library_codes *codes) {
    codes->count = (int64_t)json_array_size(values);
    TRY(ALLOCATE(codes->places, codes->count));
    for (int64_t code = 0; code < codes->count; code++) {
        const json_t *value = json_array_get(values, code);
        codes->places[code] = list->words ? categories_find_word(list, json_string_value(value))
                                          : category_code(list->values, (int32_t)list->count,
                                                          saturate(json_number_value(value)));
    }
    return STAVE_OK;
}

static stave_status take_dictionary(const json_t *values, categories *list, library_codes *codes) {
    const bool words = !json_is_number(json_array_get(values, 0));
    list->count = (int64_t)json_array_size(values);
    if (!list->count) return INVALID("a categorical column has no categories");
    TRY(ALLOCATE(list->values, list->count));
    if (words) TRY(ALLOCATE(list->words, list->count));
    for (int64_t i = 0; i < list->count; i++) {
        json_t *value = json_array_get(values, i);
        if (words ? !json_is_string(value) : !json_is_number(value))
            return UNSUPPORTED("categories that are not all words, or all numbers");
        list->values[i] = words ? (float)i : saturate(json_number_value(value));
        if (words) TRY(trim_word(value));
        if (words) TRY(host_copy_text(&list->words[i], json_string_value(value)));
    }
    if (words)
        qsort((void *)list->words, (size_t)list->count, sizeof(char *), compare_category_words);
    qsort(list->values, (size_t)list->count, sizeof(float), compare_category_values);
    TRY(merge_repeats(list));
    return find_places(values, list, codes);
}

// Without a dictionary, a column's categories are the codes in its sets, and one for all others.
static stave_status take_codes(const draft *work, const draft_node *from, int64_t *capacity) {
    categories *list = &work->model->categories[from->node.column];
    work->model->readings[from->node.column] = READ_TRUNCATED;
    TRY(RESERVE(list->values, *capacity, list->count + from->codes + 1));
    list->values[list->count++] = OTHER_CODE;
    for (int64_t i = 0; i < from->codes; i++)
        list->values[list->count++] = (float)work->codes[from->first_code + i];
    return STAVE_OK;
}

static void keep_distinct(categories *list) {
    qsort(list->values, (size_t)list->count, sizeof(float), compare_category_values);
    int64_t kept = 1;
    for (int64_t i = 1; i < list->count; i++)
        if (list->values[i] != list->values[kept - 1]) list->values[kept++] = list->values[i];
    list->count = kept;
}

static stave_status list_categories(const draft *work, int64_t *capacities) {
    forest *model = work->model;
    for (int64_t i = 0; i < work->node_count; i++) {
        const draft_node *from = &work->nodes[i];
        const int32_t column = from->node.column;
        if (column < 0 || !from->by_set) continue;
        if (!model->categories) TRY(ALLOCATE(model->categories, model->columns));
        if (!model->codes) TRY(ALLOCATE(model->codes, model->columns));
        const json_t *dictionary = dictionary_of(work, column);
        if (!dictionary)
            TRY(take_codes(work, from, &capacities[column]));
        else if (!model->categories[column].count)
            TRY(take_dictionary(dictionary, &model->categories[column], &model->codes[column]));
    }
    for (int64_t c = 0; model->categories && c < model->columns; c++) {
        if (capacities[c]) keep_distinct(&model->categories[c]);
        if (model->categories[c].count > MAX_CATEGORIES)
            return UNSUPPORTED("more than %d categories in a column", MAX_CATEGORIES);
    }
    return STAVE_OK;
}

// Codes that share a category must all be in the set, which lists no code twice, or none of them.
static stave_status check_merged_words(const draft *work, const draft_node *from,
                                       const uint32_t *set) {
    const library_codes *codes = &work->model->codes[from->node.column];
    if (codes->count <= work->model->categories[from->node.column].count) return STAVE_OK;
    int64_t members = 0;
    for (int64_t code = 0; code < codes->count; code++)
        members += set_has(set, codes->places[code]);
    if (members == from->codes) return STAVE_OK;
    return UNSUPPORTED("a split between categories that differ only in the spaces round them");
}

static stave_status fill_set(const draft *work, const draft_node *from, forest_node *node) {
    forest *model = work->model;
    const categories *list = &model->categories[node->column];
    const library_codes *codes = &model->codes[node->column];
    TRY(forest_add_set(model, node->column, &node->set));
    uint32_t *set = model->sets + node->set;
    for (int64_t i = 0; i < from->codes; i++) {
        const int32_t code = work->codes[from->first_code + i];
        const int32_t place = !codes->count
                                  ? category_code(list->values, (int32_t)list->count, (float)code)
                              : code < codes->count ? codes->places[code]
                                                    : NO_CATEGORY;
        if (place < 0) return INVALID("a set has a category that its column lacks");
        set_add(set, place);
    }
    TRY(check_merged_words(work, from, set));
    if (!from->set_goes_left) set_invert(set, list->count);
    return STAVE_OK;
}

// Whether an array's cell could be any other category than the one that Stave would take it for.
static bool codes_matter(const forest *model) {
    for (int64_t c = 0; c < model->columns; c++)
        for (int64_t code = 0; code < forest_code_count(model, c); code++)
            if (model->categories[c].values[model->codes[c].places[code]] != (float)code)
                return true;
    return false;
}

// ---- Trees ----

// Lists the nodes that the root leads to, level by level.
static stave_status order_nodes(const draft_node *nodes, int64_t count, int64_t *order,
                                int64_t *reached) {
    *reached = 1;
    order[0] = 0;
    for (int64_t at = 0; at < *reached; at++)
        for (int side = 0; nodes[order[at]].node.column >= 0 && side < 2; side++) {
            const int64_t child = nodes[order[at]].children[side];
            if (child < 1 || child >= count || *reached == count)
                return INVALID("its nodes do not form a tree");
            order[(*reached)++] = child;
        }
    return STAVE_OK;
}

static stave_status build_tree(const draft *work, int64_t tree, int64_t *order) {
    const int64_t first = tree ? work->tree_end[tree - 1] : 0;
    int64_t count;
    TRY(order_nodes(work->nodes + first, work->tree_end[tree] - first, order, &count));
    forest_node *nodes;
    TRY(forest_add_tree(work->model, count, &nodes));
    for (int32_t at = 0, next = 1; at < count; at++) {
        const draft_node *from = &work->nodes[first + order[at]];
        nodes[at] = from->node;
        if (nodes[at].column < 0) continue;
        nodes[at].left = next;
        next += 2;
        if (from->by_set)
            TRY(fill_set(work, from, &nodes[at]));
        else if (forest_splits_by_set(work->model, &nodes[at]) ||
                 dictionary_of(work, nodes[at].column))
            return UNSUPPORTED("a threshold on a categorical column");
    }
    return STAVE_OK;
}

static stave_status build(const draft *work, int64_t **scratch) {
    TRY(ALLOCATE(*scratch, max_i64(work->model->columns, work->node_count)));
    TRY(list_categories(work, *scratch));
    if (work->trees % work->model->outputs) return INVALID("its last round lacks some trees");
    for (int64_t tree = 0; tree < work->trees; tree++) {
        const stave_status status = build_tree(work, tree, *scratch);
        if (status) return FAIL(status, "tree %lld: %s", (long long)tree, status_message());
    }
    if (!codes_matter(work->model)) forest_free_codes(work->model);
    return forest_check(work->model);
}

stave_status draft_finish(draft *work, stave_status status, forest **model) {
    int64_t *scratch = NULL;
    if (!status) status = build(work, &scratch);
    *model = work->model;
    free(scratch);
    free(work->nodes);
    free(work->tree_end);
    free(work->codes);
    json_decref(work->dictionaries);
    return status;
}
