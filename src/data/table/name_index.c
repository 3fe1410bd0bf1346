// Sorts column names, so that each of a long list of them is found by a binary search.
#include "data/table/name_index.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

typedef int (*name_order)(const char *, const char *);

// Names that differ only in letter case come together.
static int compare_names(const char *a, const char *b) {
    const int order = strcasecmp(a, b);
    return order ? order : strcmp(a, b);
}

static int compare_columns(const void *a, const void *b) {
    const named_column *x = a, *y = b;
    const int order = compare_names(x->name, y->name);
    return order ? order : (x->column > y->column) - (x->column < y->column);
}

stave_status name_index_build(name_index *index, char *const *names, int64_t count) {
    *index = (name_index){0};
    if (!names) return STAVE_OK;
    TRY(ALLOCATE(index->sorted, count));
    for (int64_t c = 0; c < count; c++)
        if (names[c]) index->sorted[index->count++] = (named_column){names[c], c};
    qsort(index->sorted, (size_t)index->count, sizeof *index->sorted, compare_columns);
    return STAVE_OK;
}

void name_index_clear(name_index *index) {
    free(index->sorted);
    *index = (name_index){0};
}

// Counts the names that come before `name`, and with `or_equal` those that equal it too.
static int64_t count_before(const name_index *index, const char *name, name_order compare,
                            bool or_equal) {
    int64_t low = 0;
    for (int64_t high = index->count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (compare(index->sorted[middle].name, name) < (int)or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static name_matches find(const name_index *index, const char *name, name_order compare) {
    if (!index->count) return (name_matches){0};
    const int64_t first = count_before(index, name, compare, false);
    return (name_matches){index->sorted + first, count_before(index, name, compare, true) - first};
}

name_matches name_index_find(const name_index *index, const char *name) {
    return find(index, name, compare_names);
}

name_matches name_index_find_caseless(const name_index *index, const char *name) {
    return find(index, name, strcasecmp);
}
