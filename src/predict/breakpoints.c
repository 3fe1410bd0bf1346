// Listing each feature's breakpoints (its thresholds or category codes) for a model from XGBoost or
// LightGBM. recoding.h says how they are used.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/layout.h"

enum { MAX_BREAKPOINTS = (1 << 24) - 2 }; // so that a float holds every breakpoint's index exactly

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Counts each feature's breakpoints, with repeats, and writes them unless the array is NULL.
static void collect(const forest *model, const used_features *map, int64_t features,
                    recoding *columns, double *breakpoints) {
    for (int64_t s = 0; s < features; s++) {
        const int32_t column = map->column[s];
        const bool coded = model->readings[column] == READ_TRUNCATED;
        columns[s].count = coded ? (int32_t)forest_category_count(model, column) : 0;
        for (int32_t i = 0; breakpoints && i < columns[s].count; i++)
            breakpoints[columns[s].first + i] = model->categories[column].values[i];
    }
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++) {
        const forest_node *node = &model->nodes[i];
        if (node->column < 0 || forest_splits_by_set(model, node)) continue;
        recoding *how = &columns[map->feature[node->column]];
        if (breakpoints) breakpoints[how->first + how->count] = node->threshold;
        how->count++;
    }
}

stave_status list_breakpoints(const forest *model, int64_t features, used_features *map,
                              int64_t *breakpoint_count) {
    recoding *columns;
    double *breakpoints;
    TRY(ALLOCATE(columns, features));
    map->recoded.columns = columns;
    collect(model, map, features, columns, NULL);
    *breakpoint_count = 0;
    for (int64_t s = 0; s < features; *breakpoint_count += columns[s++].count)
        columns[s].first = *breakpoint_count;
    TRY(ALLOCATE(breakpoints, *breakpoint_count));
    map->recoded.breakpoints = breakpoints;
    collect(model, map, features, columns, breakpoints);
    for (int64_t s = 0; s < features; s++) {
        double *own = breakpoints + columns[s].first;
        qsort(own, (size_t)columns[s].count, sizeof *own, compare_doubles);
        int32_t kept = 0;
        for (int32_t i = 0; i < columns[s].count; i++)
            if (!kept || own[i] != own[kept - 1]) own[kept++] = own[i];
        if (kept > MAX_BREAKPOINTS)
            return FAIL(STAVE_ERROR_INPUT,
                        "the imported model splits one column at more than %d different "
                        "thresholds, which is the limit",
                        MAX_BREAKPOINTS);
        columns[s] =
            (recoding){columns[s].first, kept, model->rules, model->readings[map->column[s]]};
    }
    return STAVE_OK;
}
