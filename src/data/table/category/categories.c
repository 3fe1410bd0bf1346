// Copies, frees and searches the categories of columns.
#include "data/table/category/categories.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

int compare_category_values(const void *a, const void *b) {
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

int compare_category_words(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int32_t categories_find_word(const categories *column, const char *word) {
    if (!column->words) return NO_CATEGORY;
    char **hit =
        bsearch(&word, column->words, (size_t)column->count, sizeof *hit, compare_category_words);
    return hit ? (int32_t)(hit - column->words) : NO_CATEGORY;
}

stave_status categories_copy_column(categories *copy, const categories *from) {
    *copy = (categories){.count = from->count};
    if (!from->count) return STAVE_OK;
    TRY(DUPLICATE(copy->values, from->values, from->count));
    return host_copy_texts(&copy->words, from->words, from->count);
}

static void clear_column(categories *column) {
    free(column->values);
    host_free_texts(column->words, column->count);
    *column = (categories){0};
}

stave_status categories_copy(categories **copy, const categories *from, int64_t columns) {
    *copy = NULL;
    if (!from) return STAVE_OK;
    TRY(ALLOCATE(*copy, columns));
    for (int64_t c = 0; c < columns; c++) TRY(categories_copy_column(&(*copy)[c], &from[c]));
    return STAVE_OK;
}

void categories_free(categories *all, int64_t columns) {
    for (int64_t c = 0; all && c < columns; c++) clear_column(&all[c]);
    free(all);
}
