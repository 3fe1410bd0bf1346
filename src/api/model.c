// The public functions for models.
#include <math.h>

#include "api/checks.h"
#include "model/forest.h"

stave_status stave_model_load(const char *path, stave_model **model) {
    NEED(model);
    *model = NULL;
    NEED(path);
    return forest_load(path, model);
}

stave_status stave_model_save(const stave_model *model, const char *path) {
    NEED(model);
    NEED(path);
    return forest_save(model, path);
}

int64_t stave_model_columns(const stave_model *model) {
    return model ? model->columns : 0;
}

int64_t stave_model_outputs(const stave_model *model) {
    return model ? model->outputs : 0;
}

int64_t stave_model_trees(const stave_model *model) {
    return model ? model->trees : 0;
}

int64_t stave_model_categories(const stave_model *model, int64_t column) {
    return model ? forest_category_count(model, column) : 0;
}

const char *stave_model_category(const stave_model *model, int64_t column, int64_t code,
                                 double *cell) {
    const bool known = code >= 0 && code < stave_model_categories(model, column);
    const categories *list = known ? &model->categories[column] : NULL;
    if (cell) *cell = list ? list->values[code] : NAN;
    return list && list->words ? list->words[code] : NULL;
}

void stave_model_free(stave_model *model) {
    if (model) forest_free(model);
}
