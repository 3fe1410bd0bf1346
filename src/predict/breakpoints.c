// Listing each feature's breakpoints (its thresholds or category codes) for a model from XGBoost or
// LightGBM. recoding.h says how they are used.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/layout.h"

enum { MAX_BREAKPOINTS = (1 << 24) - 2 }; // so that a float holds every breakpoint's index exactly
enum { FILTER_BITS_EACH = 64, MOST_FILTER_BITS = 24 }; // for a breakpoint, and log2 of the total

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// LightGBM reads tiny numbers as zero. A threshold among them moves to one end of their range, so
// that they all go as zero does even if they are left as they are.
static double breakpoint_of(library_rules rules, double threshold) {
    if (rules != RULES_LIGHTGBM || fabs(threshold) > LIGHTGBM_ZERO) return threshold;
    return threshold >= 0 ? LIGHTGBM_ZERO : nextafter(-(double)LIGHTGBM_ZERO, -INFINITY);
}

float recoded_threshold(const used_features *map, const forest_node *node) {
    const recoding *how =
        map->recoded.columns ? &map->recoded.columns[map->feature[node->column]] : NULL;
    if (!how || !how->count) return (float)node->threshold;
    const double point = breakpoint_of(how->library, node->threshold);
    if (!how->ranked) return round_threshold(point);
    return (float)(1 + breakpoints_below(map->recoded.breakpoints + how->first, how->count, point));
}

// Whether rounding would merge two of the thresholds, or one lies between the largest float32 and
// an infinite value, which saturate() merges.
static bool needs_ranks(const double *thresholds, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        const double threshold = thresholds[i];
        if (threshold < -FLT_MAX || (threshold >= FLT_MAX && threshold < DBL_MAX) ||
            (i && round_threshold(thresholds[i - 1]) == round_threshold(threshold)))
            return true;
    }
    return false;
}

// A negative breakpoint that is a float32 has another hash than the doubles just above it, though
// they may be rounded to it. So the next double up is entered too.
static stave_status build_filter(recodings *all, int64_t features, int64_t breakpoint_count) {
    int bits = 6;
    while (bits < MOST_FILTER_BITS && (int64_t)1 << bits < breakpoint_count * FILTER_BITS_EACH)
        bits++;
    uint64_t *filter;
    TRY(ALLOCATE(filter, ((int64_t)1 << bits) / 64));
    all->filter = filter;
    all->filter_bits = bits;
    for (const recoding *how = all->columns; how < all->columns + features; how++)
        for (int32_t i = 0; how->rule != READ_TRUNCATED && i < 2 * how->count; i++) {
            const double point = all->breakpoints[how->first + i / 2];
            const uint64_t hash = breakpoint_hash(i % 2 ? nextafter(point, INFINITY) : point, bits);
            filter[hash / 64] |= (uint64_t)1 << hash % 64;
        }
    return STAVE_OK;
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
        if (breakpoints)
            breakpoints[how->first + how->count] = breakpoint_of(model->rules, node->threshold);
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
            (recoding){columns[s].first, kept, model->rules, model->readings[map->column[s]],
                       model->rules == RULES_LIGHTGBM && needs_ranks(own, kept)};
        map->recodes_doubles |= recoding_changes(columns[s], true);
        map->recodes_floats |= recoding_changes(columns[s], false);
    }
    return model->rules == RULES_LIGHTGBM ? build_filter(&map->recoded, features, *breakpoint_count)
                                          : STAVE_OK;
}
