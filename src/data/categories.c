// Copies, frees and searches the categories of columns.
#include "data/categories.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static int compare_word(const void *word, const void *item) {
    return strcmp(word, *(char *const *)item);
}

int32_t categories_find_word(const categories *column, const char *word) {
    if (!column->words) return NO_CATEGORY;
    char **hit = bsearch(word, column->words, (size_t)column->count, sizeof *hit, compare_word);
    return hit ? (int32_t)(hit - column->words) : NO_CATEGORY;
}

stave_status categories_copy_column(categories *copy, const categories *from) {
    *copy = (categories){.count = from->count};
    if (!from->count) return STAVE_OK;
    TRY(DUPLICATE(copy->values, from->values, from->count));
    return host_copy_texts(&copy->words, from->words, from->count);
}

void categories_clear_column(categories *column) {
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
    for (int64_t c = 0; all && c < columns; c++) categories_clear_column(&all[c]);
    free(all);
}
