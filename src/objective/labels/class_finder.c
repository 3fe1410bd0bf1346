// Finds a model's class by its name, or by the number that its name spells.
#include "objective/labels/class_finder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

double label_as_number(const char *text) {
    const char *const end = text + strlen(text);
    double value = NAN;
    return number_parse(text, end, &value) == end && isfinite(value) ? value : NAN;
}

static int compare_values(const void *a, const void *b) {
    const double x = ((const numbered_class *)a)->value, y = ((const numbered_class *)b)->value;
    return (x > y) - (x < y);
}

static int compare_classes(const void *a, const void *b) {
    const numbered_class *x = a, *y = b;
    return x->value != y->value ? compare_values(a, b) : (int)(x->index - y->index);
}

stave_status class_finder_open(class_finder *finder, const forest *model) {
    *finder = (class_finder){0};
    TRY(name_index_build(&finder->by_name, model->classes, model->class_count));
    TRY(ALLOCATE(finder->by_number, model->class_count));
    for (int64_t k = 0; k < model->class_count; k++) {
        const double value = label_as_number(model->classes[k]);
        if (!isnan(value)) finder->by_number[finder->numbers++] = (numbered_class){value, k};
    }
    qsort(finder->by_number, (size_t)finder->numbers, sizeof *finder->by_number, compare_classes);
    return STAVE_OK;
}

void class_finder_close(class_finder *finder) {
    name_index_clear(&finder->by_name);
    free(finder->by_number);
}

int64_t class_finder_find(const class_finder *finder, const char *name) {
    const name_matches named = name_index_find(&finder->by_name, name);
    if (named.count) return named.items->column;
    const numbered_class key = {.value = label_as_number(name)};
    if (isnan(key.value)) return -1;
    const numbered_class *found =
        bsearch(&key, finder->by_number, (size_t)finder->numbers, sizeof key, compare_values);
    while (found && found > finder->by_number && found[-1].value == key.value) found--;
    return found ? found->index : -1;
}
