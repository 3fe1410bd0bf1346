// Enlarging a forest's lists of categories, and re-expressing its sets under them.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/table/category/number_word.h"
#include "model/forest.h"

// A forest's categories and sets, as they are to be.
typedef struct {
    forest next;     // only these fields: columns, categories and the sets
    int32_t **codes; // for each column, the old code of each new one, or NO_CATEGORY
    int64_t *starts; // of each node's set
} enlargement;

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

// Whether `more` has a word for each of the numbers of `old`, as it does when a table brings
// integers that float32 would merge.
static bool spells_all(const categories *old, const categories *more) {
    for (int64_t i = 0; i < old->count; i++)
        if (find_as_word(more, old->values[i]) == NO_CATEGORY) return false;
    return true;
}

static stave_status respell(const categories *old, const categories *more, categories *both,
                            int32_t **codes) {
    TRY(categories_copy_column(both, more));
    TRY(ALLOCATE(*codes, more->count));
    for (int64_t code = 0; code < more->count; code++) (*codes)[code] = NO_CATEGORY;
    for (int32_t i = 0; i < old->count; i++) (*codes)[find_as_word(more, old->values[i])] = i;
    return STAVE_OK;
}

static stave_status merge_column(const forest *model, int64_t column, const categories *more,
                                 enlargement *work) {
    const categories none = {0}, *old = model->categories ? &model->categories[column] : &none;
    if (!old->count && !more->count) return STAVE_OK;
    categories *both = &work->next.categories[column];
    if (old->count && !old->words && spells_all(old, more))
        return respell(old, more, both, &work->codes[column]);
    if (old->count && more->count && !old->words != !more->words)
        return FAIL(STAVE_ERROR_INPUT,
                    "the categories of column %s are %s in the model, but %s in the table",
                    forest_quote_column(model, column).text, old->words ? "words" : "numbers",
                    more->words ? "words" : "numbers");
    TRY(merge(old, more, both, &work->codes[column]));
    if (both->count <= MAX_CATEGORIES) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "column %s has %lld categories in the model and the table together, and the limit "
                "is %d",
                forest_quote_column(model, column).text, (long long)both->count, MAX_CATEGORIES);
}

static stave_status rewrite_set(const forest *model, const forest_node *node, enlargement *work,
                                int64_t *start) {
    const int64_t old_count = forest_category_count(model, node->column);
    if (!old_count)
        return FAIL(STAVE_ERROR_INPUT,
                    "column %s is numeric in the model, but categorical in the table",
                    forest_quote_column(model, node->column).text);
    TRY(forest_add_set(&work->next, node->column, start));
    const int32_t *codes = work->codes[node->column];
    for (int64_t code = 0; code < work->next.categories[node->column].count; code++)
        if (codes[code] == NO_CATEGORY ? node->missing_left
                                       : set_has(model->sets + node->set, codes[code]))
            set_add(work->next.sets + *start, code);
    return STAVE_OK;
}

static stave_status enlarge(forest *model, const categories *more, enlargement *work) {
    const int64_t nodes = model->tree_start[model->trees];
    TRY(ALLOCATE(work->next.categories, model->columns));
    TRY(ALLOCATE(work->codes, model->columns));
    TRY(ALLOCATE(work->starts, nodes));
    for (int64_t c = 0; c < model->columns; c++) TRY(merge_column(model, c, &more[c], work));
    for (int64_t i = 0; i < nodes; i++)
        if (forest_splits_by_set(&work->next, &model->nodes[i]))
            TRY(rewrite_set(model, &model->nodes[i], work, &work->starts[i]));
    for (int64_t i = 0; i < nodes; i++) model->nodes[i].set = work->starts[i];
    const forest before = *model;
    model->categories = work->next.categories;
    model->sets = work->next.sets;
    model->set_words = work->next.set_words;
    model->set_capacity = work->next.set_capacity;
    work->next = before;
    return STAVE_OK;
}

stave_status forest_add_categories(forest *model, const categories *more) {
    if (!more) return STAVE_OK;
    enlargement work = {.next.columns = model->columns};
    const stave_status status = enlarge(model, more, &work);
    categories_free(work.next.categories, model->columns);
    free(work.next.sets);
    for (int64_t c = 0; work.codes && c < model->columns; c++) free(work.codes[c]);
    free(work.codes);
    free(work.starts);
    return status;
}
