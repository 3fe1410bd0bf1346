// Copying columns' names, variants and categories into a model, from a table or from a part.
#include "model/schema.h"

#include <stdlib.h>

#include "base/memory.h"
#include "data/table/variant/variant.h"

stave_status forest_take_schema(forest *model, const table_schema *schema) {
    TRY(host_copy_texts(&model->names, schema->names, schema->columns));
    TRY(host_copy_texts(&model->variants, schema->variants, schema->columns));
    TRY(forest_add_categories(model, schema->categories));
    // Named columns are found by name, so the model need not record where the label's column was.
    if (schema->names) return STAVE_OK;
    model->dropped_count = schema->dropped_count;
    return DUPLICATE(model->dropped, schema->dropped, schema->dropped_count);
}

static stave_status renumber_columns(shard *data, int64_t columns, const int32_t *found) {
    int32_t *in_model;
    TRY(ALLOCATE(in_model, data->schema.columns));
    for (int32_t c = 0; c < columns; c++)
        if (found[c] < data->schema.columns) in_model[found[c]] = c;
    for (int64_t c = 0; c < shard_columns(data); c++)
        data->global_column[c] = in_model[data->global_column[c]];
    for (int64_t i = 0; i < data->splittable_count; i++)
        data->splittable[i] = in_model[data->splittable[i]];
    free(in_model);
    return STAVE_OK;
}

stave_status shard_take_model_columns(shard *data, const forest *model, const int32_t *found) {
    TRY(renumber_columns(data, model->columns, found));
    table_schema *schema = &data->schema;
    host_free_texts(schema->names, schema->columns);
    host_free_texts(schema->variants, schema->columns);
    categories_free(schema->categories, schema->columns);
    free(schema->dropped);
    *schema = (table_schema){.columns = model->columns};
    TRY(host_copy_texts(&schema->names, model->names, model->columns));
    TRY(host_copy_texts(&schema->variants, model->variants, model->columns));
    return categories_copy(&schema->categories, model->categories, model->columns);
}

static stave_status copy_variant(const char *text, forest *whole, int64_t to) {
    if (!whole->names)
        return FAIL(STAVE_ERROR_INPUT,
                    "one part has PLINK variants, which are matched by name, and another has no "
                    "column names, so they cannot be merged; train with a header in every file");
    if (!whole->variants) {
        TRY(ALLOCATE(whole->variants, whole->columns));
        for (int64_t c = 0; c < whole->columns; c++) TRY(host_copy_text(&whole->variants[c], ""));
    }
    free(whole->variants[to]);
    return host_copy_text(&whole->variants[to], text);
}

stave_status forest_copy_column(const forest *part, int64_t column, forest *whole, int64_t to) {
    if (whole->names && part->names) TRY(host_copy_text(&whole->names[to], part->names[column]));
    if (column_is_variant(part->variants, column))
        TRY(copy_variant(part->variants[column], whole, to));
    if (!forest_category_count(part, column)) return STAVE_OK;
    if (!whole->categories) TRY(ALLOCATE(whole->categories, whole->columns));
    return categories_copy_column(&whole->categories[to], &part->categories[column]);
}

stave_status forest_with_unique_names(const forest *model, forest *shown, char ***names) {
    *shown = *model;
    *names = NULL;
    if (!model->variants) return STAVE_OK;
    TRY(variant_unique_names(model->names, model->variants, model->columns, names));
    shown->names = *names;
    return STAVE_OK;
}
