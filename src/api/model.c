// The public functions for models.
#include <math.h>
#include <strings.h>

#include "api/checks.h"
#include "federated/inspect.h"
#include "federated/parts.h"
#include "model/format.h"
#include "model/link.h"
#include "model/part/part.h"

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

static stave_status find_format(const char *format, library_rules *library) {
    for (*library = RULES_STAVE; *library <= RULES_LIGHTGBM; (*library)++)
        if (!strcasecmp(format, rules_names[*library])) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "the format must be stave, xgboost or lightgbm, not \"%.200s\"",
                format);
}

stave_status stave_model_export(const stave_model *model, const char *format, const char *path) {
    NEED(model);
    NEED(format);
    NEED(path);
    library_rules library;
    TRY(find_format(format, &library));
    if (library == RULES_XGBOOST) return forest_save_xgboost(model, path);
    return library == RULES_LIGHTGBM ? forest_save_lightgbm(model, path) : forest_save(model, path);
}

stave_status stave_model_export_warnings(const stave_model *model, const char *format,
                                         stave_warning_fn receive, void *context) {
    NEED(model);
    NEED(format);
    NEED(receive);
    library_rules library;
    TRY(find_format(format, &library));
    return forest_warn_of_export(model, library, receive, context);
}

stave_status stave_model_slice(const stave_model *model, int64_t first_round, int64_t rounds,
                               stave_model **slice) {
    NEED(slice);
    *slice = NULL;
    NEED(model);
    return forest_slice(model, first_round, rounds, slice);
}

const char *stave_model_name(const stave_model *model, int64_t column) {
    return column >= 0 && column < stave_model_columns(model) && model->names ? model->names[column]
                                                                              : NULL;
}

const char *stave_model_class(const stave_model *model, int64_t index) {
    return model && index >= 0 && index < model->class_count ? model->classes[index] : NULL;
}

const char *stave_model_output_name(const stave_model *model, int64_t output) {
    const bool named = output >= 0 && output < stave_model_outputs(model) && model->separate.names;
    return named ? model->separate.names[output] : NULL;
}

stave_status stave_model_importances(const stave_model *model, stave_importance kind,
                                     double *values) {
    NEED(model);
    NEED(values);
    if ((unsigned)kind > STAVE_IMPORTANCE_COVER)
        return FAIL(STAVE_ERROR_USAGE, "unknown importance %d", (int)kind);
    forest_importances(model, kind, values);
    return STAVE_OK;
}

stave_status stave_model_describe(const stave_model *model, const stave_options *options,
                                  char **text) {
    NEED(text);
    *text = NULL;
    NEED(model);
    NEED(options);
    return forest_describe(model, options, &party_summary, text);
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

const char *stave_model_objective(const stave_model *model) {
    return model ? objective_name(model->objective) : NULL;
}

stave_status stave_model_link(const stave_model *model, double *values, int64_t rows) {
    NEED(model);
    if (rows > 0) NEED(values);
    const link_kind link = forest_link(model);
    for (int64_t row = 0; row < rows; row++)
        apply_link(link, values + row * model->outputs, model->outputs);
    return STAVE_OK;
}

int64_t stave_model_categories(const stave_model *model, int64_t column) {
    return model ? forest_category_count(model, column) : 0;
}

const char *stave_model_category(const stave_model *model, int64_t column, int64_t code,
                                 double *cell) {
    const bool known = code >= 0 && code < stave_model_categories(model, column);
    const categories *list = known ? &model->categories[column] : NULL;
    if (cell) *cell = list ? forest_category_cell(model, column, code) : NAN;
    return list && list->words ? list->words[code] : NULL;
}

int stave_model_parties(const stave_model *model, int *rank, int *holder) {
    const party_map map = model ? model->parties : (party_map){0};
    if (rank) *rank = map.rank;
    if (holder) *holder = map.holder;
    return map.count;
}

stave_part stave_model_part(const stave_model *model) {
    if (!model || !model->part.kind) return STAVE_NO_PART;
    return model->part.kind == PART_HOLDER ? STAVE_HOLDER_PART : STAVE_FEATURE_PARTY_PART;
}

stave_status stave_model_merge(const stave_model *const *parts, int count, stave_model **model) {
    NEED(model);
    *model = NULL;
    NEED(parts);
    if (count < 1) return FAIL(STAVE_ERROR_USAGE, "there are no parts to merge");
    for (int party = 0; party < count; party++) NEED(parts[party]);
    for (int party = 0; party < count; party++)
        if (parts[party]->part.kind) return part_merge(parts, count, model);
    return parts_merge(parts, count, model);
}

void stave_model_free(stave_model *model) {
    if (model) forest_free(model);
}
