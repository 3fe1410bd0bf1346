// Converts an imported model's categories from its library's codes to Stave's sorted lists.
#include <stdlib.h>
#include <string.h>

#include "data/table/text/cells.h"
#include "model/peers/draft.h"

// ---- Dictionaries ----

static stave_status add_dictionary(draft *imported, int64_t column, int64_t count,
                                   draft_dictionary **added) {
    if (!imported->dictionaries) TRY(ALLOCATE(imported->dictionaries, imported->model->columns));
    *added = &imported->dictionaries[column];
    free((void *)(*added)->words);
    free((*added)->numbers);
    **added = (draft_dictionary){.present = true, .count = count};
    return STAVE_OK;
}

stave_status draft_begin_words(draft *imported, int64_t column, int64_t count, int64_t length,
                               packed_texts *words) {
    draft_dictionary *added;
    TRY(add_dictionary(imported, column, count, &added));
    TRY(host_pack_begin(words, count, length));
    added->words = words->texts;
    return STAVE_OK;
}

// A DataFrame keeps the spaces around a word, but Stave's readers drop them.
void draft_add_word(packed_texts *words, const char *text, int64_t length) {
    const cell kept = trim_cell((cell){.begin = text, .end = text + length});
    memcpy(host_pack_add(words, kept.end - kept.begin), kept.begin, kept.end - kept.begin);
}

static stave_status add_words(draft *imported, int64_t column, doc_value values, int64_t count) {
    packed_texts words;
    TRY(draft_begin_words(imported, column, count, values.end - values.begin, &words));
    doc_cursor items = doc_items(values);
    for (int64_t i = 0; i < count; i++) {
        const doc_value item = doc_next(&items);
        const char *word = doc_text(item);
        imported->dictionaries[column].mixed |= !doc_is_string(item);
        draft_add_word(&words, word, (int64_t)strlen(word));
    }
    return STAVE_OK;
}

static bool equal_their_codes(doc_cursor items, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (doc_number(doc_next(&items)) != (double)i) return false;
    return true;
}

stave_status draft_add_dictionary(draft *imported, int64_t column, doc_value values, double wrap) {
    const int64_t count = doc_length(values);
    doc_cursor items = doc_items(values), first = items;
    // A model that Stave exported lists every number up to the largest category, and those may be
    // more than a column can have. Such a list is not needed, since each number is its own code.
    if (count >= MAX_CATEGORIES && equal_their_codes(items, count)) return STAVE_OK;
    if (count && isnan(doc_number(doc_next(&first))))
        return add_words(imported, column, values, count);
    draft_dictionary *added;
    TRY(add_dictionary(imported, column, count, &added));
    TRY(ALLOCATE(added->numbers, count));
    for (int64_t i = 0; i < count; i++) {
        const double number = doc_number(doc_next(&items));
        added->mixed |= isnan(number);
        added->numbers[i] = saturate(number < 0 ? number + wrap : number);
    }
    return STAVE_OK;
}

static draft_dictionary *dictionary_of(const draft *imported, int64_t column) {
    const bool present = imported->dictionaries && imported->dictionaries[column].present;
    return present ? &imported->dictionaries[column] : NULL;
}

// ---- The model's categories ----

// Words that differ only in the spaces around them become one category.
static stave_status merge_repeats(categories *list) {
    int64_t kept = 1;
    for (int64_t i = 1; i < list->count; i++) {
        if (list->values[i - 1] == list->values[i])
            return UNSUPPORTED("categories that are one number in float32, as those near %.9g are",
                               list->values[i]);
        if (list->words && strcmp(list->words[kept - 1], list->words[i]) != 0)
            list->words[kept++] = list->words[i];
    }
    if (list->words) list->count = kept;
    return STAVE_OK;
}

// `unsorted` is the same categories as `list`, in the order of the library's codes.
static stave_status find_positions(const draft_dictionary *unsorted, const categories *list,
                                   library_codes *codes) {
    codes->count = unsorted->count;
    TRY(ALLOCATE(codes->places, codes->count));
    for (int64_t code = 0; code < codes->count; code++)
        codes->places[code] = unsorted->words ? categories_find_word(list, unsorted->words[code])
                                              : category_code(list->values, (int32_t)list->count,
                                                              unsorted->numbers[code]);
    return STAVE_OK;
}

static stave_status take_dictionary(draft_dictionary *from, categories *list,
                                    library_codes *codes) {
    if (!from->count) return INVALID("a categorical column has no categories");
    if (from->mixed) return UNSUPPORTED("categories that are not all words, or all numbers");
    list->count = from->count;
    TRY(ALLOCATE(list->values, list->count));
    for (int64_t i = 0; i < list->count; i++)
        list->values[i] = from->words ? (float)i : from->numbers[i];
    qsort(list->values, (size_t)list->count, sizeof(float), compare_category_values);
    if (from->words) { // the list takes the words, and the dictionary keeps pointers to them
        list->words = from->words;
        TRY(DUPLICATE(from->words, list->words, list->count));
        qsort((void *)list->words, (size_t)list->count, sizeof(char *), compare_category_words);
    }
    TRY(merge_repeats(list));
    TRY(find_positions(from, list, codes));
    free((void *)from->words);
    free(from->numbers);
    *from = (draft_dictionary){.present = true};
    return STAVE_OK;
}

static void keep_distinct(categories *list) {
    qsort(list->values, (size_t)list->count, sizeof(float), compare_category_values);
    int64_t kept = 1;
    for (int64_t i = 1; i < list->count; i++)
        if (list->values[i] != list->values[kept - 1]) list->values[kept++] = list->values[i];
    list->count = kept;
}

// Without a dictionary, a column's categories are the codes in its sets, and one for all others.
static stave_status take_codes(const draft *imported, const draft_set *from, int64_t *capacity) {
    categories *list = &imported->model->categories[from->column];
    imported->model->readings[from->column] = READ_TRUNCATED;
    if (list->count + from->codes + 1 > *capacity) {
        if (list->count) keep_distinct(list);
        TRY(RESERVE(list->values, *capacity, 2 * list->count + from->codes + 1));
    }
    list->values[list->count++] = OTHER_CODE;
    for (int64_t i = 0; i < from->codes; i++)
        list->values[list->count++] = (float)imported->codes[from->first_code + i];
    return STAVE_OK;
}

static stave_status list_categories(const draft *imported, int64_t *capacities) {
    forest *model = imported->model;
    for (int64_t i = 0; i < imported->set_count; i++) {
        const draft_set *from = &imported->sets[i];
        const int32_t column = from->column;
        if (!model->categories) TRY(ALLOCATE(model->categories, model->columns));
        if (!model->codes) TRY(ALLOCATE(model->codes, model->columns));
        draft_dictionary *dictionary = dictionary_of(imported, column);
        if (!dictionary)
            TRY(take_codes(imported, from, &capacities[column]));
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

// If several codes were merged into one category, a set must have all of them or none. A set lists
// no code twice, so counting them is enough.
static stave_status check_merged_words(const draft *imported, const draft_set *from,
                                       const uint32_t *set) {
    const library_codes *codes = &imported->model->codes[from->column];
    if (codes->count <= imported->model->categories[from->column].count) return STAVE_OK;
    int64_t members = 0;
    for (int64_t code = 0; code < codes->count; code++)
        members += set_has(set, codes->places[code]);
    if (members == from->codes) return STAVE_OK;
    return UNSUPPORTED("a split between categories that differ only in the spaces round them");
}

static stave_status fill_set(const draft *imported, const draft_set *from, forest_node *node) {
    forest *model = imported->model;
    const categories *list = &model->categories[node->column];
    const library_codes *codes = &model->codes[node->column];
    TRY(forest_add_set(model, node->column, &node->set));
    uint32_t *set = model->sets + node->set;
    for (int64_t i = 0; i < from->codes; i++) {
        const int32_t code = imported->codes[from->first_code + i];
        const int32_t position =
            !codes->count         ? category_code(list->values, (int32_t)list->count, (float)code)
            : code < codes->count ? codes->places[code]
                                  : NO_CATEGORY;
        if (position < 0) return INVALID("a set has a category that its column lacks");
        set_add(set, position);
    }
    TRY(check_merged_words(imported, from, set));
    if (!from->goes_left) set_invert(set, list->count);
    return STAVE_OK;
}

// Whether any of the library's codes differs from Stave's for the same category.
static bool codes_matter(const forest *model) {
    for (int64_t c = 0; c < model->columns; c++)
        for (int64_t code = 0; code < forest_code_count(model, c); code++)
            if (model->categories[c].values[model->codes[c].places[code]] != (float)code)
                return true;
    return false;
}

static stave_status convert_tree(const draft *imported, int64_t tree) {
    const forest *model = imported->model;
    for (int64_t i = model->tree_start[tree]; i < model->tree_start[tree + 1]; i++) {
        forest_node *node = &model->nodes[i];
        if (node->column < 0) continue;
        if (node->set)
            TRY(fill_set(imported, &imported->sets[node->set - 1], node));
        else if (forest_splits_by_set(model, node) || dictionary_of(imported, node->column))
            return UNSUPPORTED("a threshold on a categorical column");
    }
    return STAVE_OK;
}

stave_status draft_convert_categories(draft *imported) {
    int64_t *capacities;
    TRY(ALLOCATE(capacities, imported->model->columns));
    stave_status status = list_categories(imported, capacities);
    free(capacities);
    TRY(status);
    for (int64_t tree = 0; tree < imported->model->trees; tree++) {
        status = convert_tree(imported, tree);
        if (status) return FAIL(status, "tree %lld: %s", (long long)tree, status_message());
    }
    if (!codes_matter(imported->model)) forest_free_codes(imported->model);
    return STAVE_OK;
}
