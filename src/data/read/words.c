// Turns labels that are words into indices among the sorted, distinct words.
#include <search.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/text.h"

static int compare_texts(const void *a, const void *b) {
    return strcmp(a, b);
}

static int compare_pointed(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void keep_key(void *key) {}

static stave_status collect_words(const text_pool *texts, int64_t rows, void **seen,
                                  table_labels *labels) {
    int64_t capacity = 0;
    const char *word = texts->bytes;
    for (int64_t row = 0; row < rows; row++, word += strlen(word) + 1) {
        const char *const *first = tsearch(word, seen, compare_texts);
        if (!first) return FAIL(STAVE_ERROR_MEMORY, "out of host memory for the labels");
        if (*first != word) continue;
        TRY(RESERVE(labels->words, capacity, labels->word_count + 1));
        TRY(host_copy_text(&labels->words[labels->word_count], word));
        labels->word_count++;
    }
    return STAVE_OK;
}

stave_status labels_from_words(const text_pool *texts, int64_t rows, table_labels *labels) {
    void *seen = NULL;
    const stave_status status = collect_words(texts, rows, &seen, labels);
    tdestroy(seen, keep_key);
    if (status || !labels->words) return status;
    const size_t count = (size_t)labels->word_count;
    qsort(labels->words, count, sizeof(char *), compare_pointed);
    TRY(ALLOCATE(labels->values, rows));
    const char *word = texts->bytes;
    for (int64_t row = 0; row < rows; row++, word += strlen(word) + 1) {
        char **hit = bsearch(&word, labels->words, count, sizeof(char *), compare_pointed);
        labels->values[row] = (double)(hit - labels->words);
    }
    return STAVE_OK;
}
