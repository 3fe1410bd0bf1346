// Copying a table's column names and categories into a model.
#include "model/schema.h"

#include "base/memory.h"

stave_status forest_take_schema(forest *model, const table_schema *schema) {
    TRY(host_copy_texts(&model->names, schema->names, schema->columns));
    TRY(forest_add_categories(model, schema->categories));
    // Named columns are found by name, so the model need not record where the label's column was.
    if (schema->names) return STAVE_OK;
    model->dropped_count = schema->dropped_count;
    return DUPLICATE(model->dropped, schema->dropped, schema->dropped_count);
}
