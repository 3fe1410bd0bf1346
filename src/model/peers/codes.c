// Adapts an imported model to numeric arrays, in which a category is given by the code that XGBoost
// or LightGBM gave it.
#include <stdlib.h>

#include "base/memory.h"
#include "model/forest.h"

void forest_free_codes(forest *model) {
    for (int64_t c = 0; model->codes && c < model->columns; c++) free(model->codes[c].places);
    free(model->codes);
    model->codes = NULL;
}

float forest_category_cell(const forest *model, int64_t column, int64_t position) {
    const categories *list = &model->categories[column];
    for (int64_t code = 0; list->words && code < forest_code_count(model, column); code++)
        if (model->codes[column].places[code] == position) return (float)code;
    return list->values[position];
}

// A column's categories become OTHER_CODE, 0, 1, 2 and so on.
static stave_status list_codes(const forest *model, forest *coded) {
    TRY(ALLOCATE(coded->categories, model->columns));
    for (int64_t c = 0; c < model->columns; c++) {
        categories *list = &coded->categories[c];
        if (!forest_code_count(model, c)) {
            if (model->categories[c].count)
                TRY(categories_copy_column(list, &model->categories[c]));
            continue;
        }
        coded->readings[c] = READ_TRUNCATED;
        list->count = 1 + model->codes[c].count;
        TRY(ALLOCATE(list->values, list->count));
        for (int64_t i = 0; i < list->count; i++) list->values[i] = (float)(OTHER_CODE + i);
    }
    return STAVE_OK;
}

// XGBoost sends a code that it does not know left, and LightGBM sends it right.
static stave_status rewrite_set(const forest *model, forest *coded, forest_node *node) {
    const uint32_t *old = model->sets + node->set;
    TRY(forest_add_set(coded, node->column, &node->set));
    uint32_t *set = coded->sets + node->set;
    const library_codes *codes = &model->codes[node->column];
    if (!codes->count) memcpy(set, old, forest_set_words(model, node->column) * sizeof *set);
    if (codes->count && model->rules == RULES_XGBOOST) set_add(set, 0);
    for (int64_t code = 0; code < codes->count; code++)
        if (set_has(old, codes->places[code])) set_add(set, 1 + code);
    return STAVE_OK;
}

stave_status forest_by_codes(const forest *model, forest **out) {
    TRY(forest_copy(model, out));
    forest *coded = *out;
    forest_free_codes(coded);
    categories_free(coded->categories, coded->columns);
    coded->categories = NULL;
    coded->set_words = 0;
    TRY(list_codes(model, coded));
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++)
        if (forest_splits_by_set(model, &model->nodes[i]))
            TRY(rewrite_set(model, coded, &coded->nodes[i]));
    return STAVE_OK;
}
