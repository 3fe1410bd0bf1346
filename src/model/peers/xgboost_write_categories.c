// Writes the "cats" object, with which XGBoost 3.1 and later encodes a DataFrame's categories.
#include <stdlib.h>

#include "base/memory.h"
#include "model/peers/export.h"

#define INT64_ARRAY "15" // XGBoost's number for the type that pandas gives to integers

// XGBoost compares words as signed bytes.
static int compare_entries(const void *a, const void *b, void *context) {
    const peer_dictionary *dictionary = context;
    const int32_t i = *(const int32_t *)a, j = *(const int32_t *)b;
    const int64_t *integers = dictionary->integers;
    if (integers) return (integers[i] > integers[j]) - (integers[i] < integers[j]);
    if (!dictionary->words) return i - j;
    const char *x = dictionary->words[i], *y = dictionary->words[j];
    for (; *x && *x == *y; x++) y++;
    return *x && *y ? (int8_t)*x - (int8_t)*y : (*x != 0) - (*y != 0);
}

static stave_status put_order(output_file *file, const peer_dictionary *dictionary, int64_t first) {
    int32_t *order;
    TRY(ALLOCATE(order, dictionary->size));
    for (int32_t code = 0; code < dictionary->size; code++) order[code] = code;
    qsort_r(order, (size_t)dictionary->size, sizeof *order, compare_entries, (void *)dictionary);
    for (int64_t i = 0; i < dictionary->size; i++)
        put_number(file, first + i, order[i], NUMBER_WHOLE);
    free(order);
    return STAVE_OK;
}

// The words' bytes are written end to end, with the offset of each word. A column that is not
// categorical has no words.
static stave_status put_encoding(output_file *file, const peer_dictionary *dictionary) {
    if (dictionary->size && !dictionary->words) {
        put(file, "{\"type\":" INT64_ARRAY ",\"values\":");
        TRY(put_dictionary(file, dictionary));
        put(file, "}");
        return STAVE_OK;
    }
    put(file, dictionary->size ? "{\"offsets\":[0" : "{\"offsets\":[");
    for (int64_t code = 0, end = 0; code < dictionary->size; code++)
        put_number(file, 1, (double)(end += (int64_t)strlen(dictionary->words[code])),
                   NUMBER_WHOLE);
    put(file, "],\"values\":[");
    for (int64_t code = 0, written = 0; code < dictionary->size; code++)
        for (const char *at = dictionary->words[code]; *at; at++)
            put_number(file, written++, (int8_t)*at, NUMBER_WHOLE);
    put(file, "]}");
    return STAVE_OK;
}

stave_status xgboost_put_categories(output_file *file, const peer_dictionary *all,
                                    int64_t columns) {
    put(file, "\"cats\":{\"enc\":[");
    for (int64_t c = 0; c < columns; c++) {
        if (c) put(file, ",");
        TRY(put_encoding(file, &all[c]));
    }
    put(file, "],\"feature_segments\":[0");
    for (int64_t c = 0, end = 0; c < columns; c++)
        put_number(file, 1, (double)(end += all[c].size), NUMBER_WHOLE);
    put(file, "],\"sorted_idx\":[");
    for (int64_t c = 0, first = 0; c < columns; first += all[c++].size)
        if (all[c].size) TRY(put_order(file, &all[c], first));
    put(file, "]},\n");
    return STAVE_OK;
}
