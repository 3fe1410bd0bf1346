// Builds the lists of categories for an exported model, with which XGBoost or LightGBM encodes a
// DataFrame.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/category/number_word.h"
#include "model/peers/export.h"

// Only the usual spelling counts, so "007" is a word.
static bool read_integer(const char *word, int64_t *value) {
    char usual[NUMBER_BYTES];
    *value = strtoll(word, NULL, 10);
    (void)snprintf(usual, sizeof usual, "%" PRId64, *value);
    return strcmp(word, usual) == 0;
}

bool peer_words_are_integers(const categories *list) {
    bool large = false;
    for (int64_t i = 0, value; list->words && i < list->count; i++) {
        if (!read_integer(list->words[i], &value)) return false;
        large |= fabs((double)value) > FLOAT32_INTEGERS;
    }
    return large;
}

// Appends `word` after `prefix`, unless that is listed already.
static stave_status add_spelling(peer_dictionary *out, const categories *list, const char *prefix,
                                 const char *word, int32_t position) {
    const size_t bytes = strlen(prefix) + strlen(word) + 1;
    char *spelling;
    TRY(ALLOCATE(spelling, (int64_t)bytes));
    (void)snprintf(spelling, bytes, "%s%s", prefix, word);
    if (categories_find_word(list, spelling) != NO_CATEGORY) {
        free(spelling);
        return STAVE_OK;
    }
    if (position != NO_CATEGORY)
        out->known[out->known_count++] = (peer_code){(int32_t)out->size, position};
    out->words[out->size++] = spelling;
    return STAVE_OK;
}

// From a CSV line such as `39, Private, ?`, Stave reads "Private" and a missing value, but pandas
// reads " Private" and " ?". Those spellings follow the model's own words, and go the same way.
static stave_status list_words(const categories *list, peer_dictionary *out) {
    TRY(ALLOCATE(out->words, 2 * list->count + 2));
    for (; out->size < list->count; out->size++)
        TRY(host_copy_text(&out->words[out->size], list->words[out->size]));
    for (int32_t position = 0; position < list->count; position++)
        if (*list->words[position] != ' ')
            TRY(add_spelling(out, list, " ", list->words[position], position));
    if (categories_find_word(list, "?") >= 0 || categories_find_word(list, " ?") >= 0)
        return STAVE_OK;
    TRY(add_spelling(out, list, "", "?", NO_CATEGORY));
    return add_spelling(out, list, " ", "?", NO_CATEGORY);
}

// Listing every number up to the largest makes each its own code, so that an array of the numbers
// and a frame of them are read alike.
static stave_status list_column(const categories *list, peer_dictionary *out) {
    TRY(ALLOCATE(out->known, 2 * list->count));
    for (int32_t position = 0; position < list->count; position++)
        out->known[out->known_count++] = (peer_code){(int32_t)list->values[position], position};
    if (list->words && !peer_words_are_integers(list)) return list_words(list, out);
    out->size = 1 + out->known[list->count - 1].code;
    if (list->words) TRY(ALLOCATE(out->integers, list->count));
    for (int64_t i = 0; list->words && i < list->count; i++)
        (void)read_integer(list->words[i], &out->integers[i]);
    return STAVE_OK;
}

stave_status peer_dictionaries_create(const forest *model, peer_dictionary **all) {
    TRY(ALLOCATE(*all, model->columns));
    for (int64_t c = 0; c < model->columns; c++)
        if (forest_category_count(model, c)) TRY(list_column(&model->categories[c], *all + c));
    return STAVE_OK;
}

void peer_dictionaries_free(peer_dictionary *all, int64_t columns) {
    for (int64_t c = 0; all && c < columns; c++) {
        host_free_texts(all[c].words, all[c].size);
        free(all[c].integers);
        free(all[c].known);
    }
    free(all);
}

stave_status put_dictionary(output_file *file, const peer_dictionary *dictionary) {
    if (dictionary->words) return put_texts(file, dictionary->words, dictionary->size);
    put(file, "[");
    for (int64_t code = 0; code < dictionary->size; code++) {
        char text[1 + NUMBER_BYTES] = ",";
        number_format_whole(dictionary->integers ? dictionary->integers[code] : code, text + 1);
        put(file, code ? text : text + 1);
    }
    put(file, "]");
    return STAVE_OK;
}
