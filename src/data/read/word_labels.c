// Turns labels that are words into indices among the sorted, distinct words.
#include "data/read/word_labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/word_set.h"

static stave_status number_words(const text_pool *texts, int64_t rows, word_set *seen,
                                 table_labels *labels) {
    TRY(ALLOCATE(labels->values, rows));
    const char *word = texts->bytes;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t length = (int64_t)strlen(word);
        int32_t number = 0;
        if (length) TRY(word_set_add(seen, word, length, &number));
        labels->values[row] = length ? (double)number : NAN;
        word += length + 1;
    }
    labels->word_count = seen->count;
    TRY(word_set_sorted(seen, &labels->words));
    double *sorted_place;
    TRY(ALLOCATE(sorted_place, seen->count));
    for (int64_t i = 0; i < seen->count; i++) {
        word = labels->words[i];
        sorted_place[word_set_find(seen, word, (int64_t)strlen(word))] = (double)i;
    }
    for (int64_t row = 0; row < rows; row++)
        if (!isnan(labels->values[row]))
            labels->values[row] = sorted_place[(int64_t)labels->values[row]];
    free(sorted_place);
    return STAVE_OK;
}

stave_status labels_from_words(const text_pool *texts, int64_t rows, table_labels *labels) {
    word_set seen = {0};
    const stave_status status = number_words(texts, rows, &seen, labels);
    word_set_clear(&seen);
    return status;
}
