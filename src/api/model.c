// The public functions for models.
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

void stave_model_free(stave_model *model) {
    if (model) forest_free(model);
}
