// The categories of a column, and finding a value's code among them.
//
// A column's categories are either numbers or words (strings). A category's code is its index in
// `values`. A table hands over a word as its index in `words`, and an unknown word as NaN.
#pragma once

#include "base/status.h"

BEGIN_C

enum { MAX_CATEGORIES = 65535, NO_CATEGORY = -1 };

typedef struct {
    int64_t count; // 0 for a column that is not categorical
    float *values; // ascending and finite; for words, 0, 1, 2 and so on
    char **words;  // sorted by bytes; NULL where the categories are numbers
} categories;

// A value that is none of the categories, NaN among them, has no code and counts as missing.
SHARED int32_t category_code(const float *values, int32_t count, float value) {
    int32_t at = 0;
    for (int32_t left = count; left > 1; left -= left / 2)
        at += values[at + left / 2] <= value ? left / 2 : 0;
    return count && values[at] == value ? at : NO_CATEGORY;
}

// The orders of `values` and `words`, for qsort().
int compare_category_values(const void *a, const void *b);
int compare_category_words(const void *a, const void *b);

// A word's code, or NO_CATEGORY.
int32_t categories_find_word(const categories *column, const char *word);

// Copies an array that has an item for each column. NULL gives NULL. After a failure, free the
// copy.
stave_status categories_copy(categories **copy, const categories *from, int64_t columns);
// Frees such an array, which may be NULL.
void categories_free(categories *all, int64_t columns);

// Copies one column.
stave_status categories_copy_column(categories *copy, const categories *from);

END_C
