// A forest's memory.
#include "model/forest.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

stave_status forest_create(objective_kind objective, int64_t outputs, int64_t columns,
                           forest **out) {
    forest *model;
    *out = NULL;
    TRY(ALLOCATE(model, 1));
    *model = (forest){
        .objective = objective, .outputs = outputs, .columns = columns, .tree_capacity = 1};
    stave_status status = ALLOCATE(model->base_margin, outputs);
    if (!status) status = ALLOCATE(model->tree_start, 1);
    if (status)
        forest_free(model);
    else
        *out = model;
    return status;
}

void forest_free(forest *model) {
    if (!model) return;
    free(model->base_margin);
    host_free_texts(model->classes, model->class_count);
    host_free_texts(model->names, model->columns);
    free(model->dropped);
    free(model->tree_start);
    free(model->nodes);
    free(model);
}

stave_status forest_add_tree(forest *model, int64_t count, forest_node **nodes) {
    const int64_t first = model->tree_start[model->trees];
    TRY(RESERVE(model->tree_start, model->tree_capacity, model->trees + 2));
    TRY(RESERVE(model->nodes, model->node_capacity, first + count));
    *nodes = model->nodes + first;
    memset(*nodes, 0, (size_t)count * sizeof **nodes);
    model->tree_start[++model->trees] = first + count;
    return STAVE_OK;
}
