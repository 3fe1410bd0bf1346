// Adds new categories to a model, as when training continues on another table, and rewrites the
// categorical splits for the new codes.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/table/category/number_word.h"
#include "model/forest.h"

// The new categories and sets. They replace the model's only once all of them have been built.
typedef struct {
    forest next;     // only these fields: columns, categories and the sets
    int32_t **codes; // for each column, the old code of each new one, or NO_CATEGORY
    int64_t *starts; // of each node's set
} category_update;

static int compare_categories(const categories *a, int64_t i, const categories *b, int64_t j) {
    if (i == a->count || j == b->count) return i == a->count ? 1 : -1;
    if (a->words) return strcmp(a->words[i], b->words[j]);
    return (a->values[i] > b->values[j]) - (a->values[i] < b->values[j]);
}

static stave_status merge(const categories *old, const categories *more, categories *both,
                          int32_t **codes) {
    const bool words = (old->count ? old : more)->words != NULL;
    TRY(ALLOCATE(*codes, old->count + more->count));
    TRY(ALLOCATE(both->values, old->count + more->count));
    if (words) TRY(ALLOCATE(both->words, old->count + more->count));
    for (int64_t i = 0, j = 0; i < old->count || j < more->count;) {
        const int order = compare_categories(old, i, more, j);
        const categories *from = order <= 0 ? old : more;
        const int64_t at = order <= 0 ? i : j, code = both->count++;
        both->values[code] = words ? (float)code : from->values[at];
        if (words) TRY(host_copy_text(&both->words[code], from->words[at]));
        (*codes)[code] = order <= 0 ? (int32_t)i++ : NO_CATEGORY;
        j += order >= 0;
    }
    return STAVE_OK;
}

static int32_t find_as_word(const categories *words, float number) {
    return categories_find_word(words, number_word_of(number, 0).text);
}

// Whether every number in `old` appears as a word in `more`. That happens when the new table has
// integers too large for float32, since such a column's categories are kept as words.
static bool has_all_as_words(const categories *old, const categories *more) {
    for (int64_t i = 0; i < old->count; i++)
        if (find_as_word(more, old->values[i]) == NO_CATEGORY) return false;
    return true;
}

static stave_status convert_numbers_to_words(const categories *old, const categories *more,
                                             categories *both, int32_t **codes) {
    TRY(categories_copy_column(both, more));
    TRY(ALLOCATE(*codes, more->count));
    for (int64_t code = 0; code < more->count; code++) (*codes)[code] = NO_CATEGORY;
    for (int32_t i = 0; i < old->count; i++) (*codes)[find_as_word(more, old->values[i])] = i;
    return STAVE_OK;
}

static stave_status merge_column(const forest *model, int64_t column, const categories *more,
                                 category_update *update) {
    const categories none = {0}, *old = model->categories ? &model->categories[column] : &none;
    if (!old->count && !more->count) return STAVE_OK;
    categories *both = &update->next.categories[column];
    if (old->count && !old->words && has_all_as_words(old, more))
        return convert_numbers_to_words(old, more, both, &update->codes[column]);
    if (old->count && more->count && !old->words != !more->words)
        return FAIL(STAVE_ERROR_INPUT,
                    "the categories of column %s are %s in the model, but %s in the table",
                    forest_quote_column(model, column).text, old->words ? "words" : "numbers",
                    more->words ? "words" : "numbers");
    TRY(merge(old, more, both, &update->codes[column]));
    if (both->count <= MAX_CATEGORIES) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "column %s has %lld categories in the model and the table together, and the limit "
                "is %d",
                forest_quote_column(model, column).text, (long long)both->count, MAX_CATEGORIES);
}

static stave_status rewrite_set(const forest *model, const forest_node *node,
                                category_update *update, int64_t *start) {
    const int64_t old_count = forest_category_count(model, node->column);
    if (!old_count)
        return FAIL(STAVE_ERROR_INPUT,
                    "column %s is numeric in the model, but categorical in the table",
                    forest_quote_column(model, node->column).text);
    TRY(forest_add_set(&update->next, node->column, start));
    const int32_t *codes = update->codes[node->column];
    for (int64_t code = 0; code < update->next.categories[node->column].count; code++)
        if (codes[code] == NO_CATEGORY ? node->missing_left
                                       : set_has(model->sets + node->set, codes[code]))
            set_add(update->next.sets + *start, code);
    return STAVE_OK;
}

static stave_status apply_update(forest *model, const categories *more, category_update *update) {
    const int64_t nodes = model->tree_start[model->trees];
    TRY(ALLOCATE(update->next.categories, model->columns));
    TRY(ALLOCATE(update->codes, model->columns));
    TRY(ALLOCATE(update->starts, nodes));
    for (int64_t c = 0; c < model->columns; c++) TRY(merge_column(model, c, &more[c], update));
    for (int64_t i = 0; i < nodes; i++)
        if (forest_splits_by_set(&update->next, &model->nodes[i]))
            TRY(rewrite_set(model, &model->nodes[i], update, &update->starts[i]));
    for (int64_t i = 0; i < nodes; i++) model->nodes[i].set = update->starts[i];
    const forest before = *model;
    model->categories = update->next.categories;
    model->sets = update->next.sets;
    model->set_words = update->next.set_words;
    model->capacity.sets = update->next.capacity.sets;
    update->next = before;
    return STAVE_OK;
}

stave_status forest_add_categories(forest *model, const categories *more) {
    if (!more) return STAVE_OK;
    category_update update = {.next.columns = model->columns};
    const stave_status status = apply_update(model, more, &update);
    categories_free(update.next.categories, model->columns);
    free(update.next.sets);
    for (int64_t c = 0; update.codes && c < model->columns; c++) free(update.codes[c]);
    free(update.codes);
    free(update.starts);
    return status;
}
