// Keeps large integer categories apart. Categories that are numbers are kept as float32. A column
// with integers that this would merge has words instead, which are the integers' digits.
#include "data/table/category/dictionary.h"

static bool has_large_number(const word_set *floats) {
    for (int64_t k = 0; k < floats->count; k++) {
        float value;
        memcpy(&value, word_set_at(floats, k, NULL), sizeof value);
        if (fabsf(value) >= FLOAT32_INTEGERS && fabsf(value) <= 0x1p64) return true;
    }
    return false;
}

// A model may have been trained on rounded integers. If the rows round to its large categories,
// they stay numbers, so that its trees still know them. `known` is the model's, or NULL.
static bool needs_words(const word_set *words, const categories *known) {
    bool merges = false;
    for (int64_t k = 0; k < words->count; k++) {
        number_word number;
        if (!number_word_read(whole_word(word_set_at(words, k, NULL)), &number)) continue;
        if (!number_word_merges(&number)) continue;
        merges = true;
        const float rounded = (float)number.value;
        if (known && fabsf(rounded) > FLOAT32_INTEGERS &&
            category_code(known->values, (int32_t)known->count, rounded) != NO_CATEGORY)
            return false;
    }
    return merges;
}

static stave_status take_words(category_search *search, int64_t column, word_set *words) {
    if (words->count > MAX_CATEGORIES) return too_many_categories(search->data, column);
    word_set *kept = &search->sets[column];
    word_set_clear(kept);
    search->kinds[column] = COLUMN_WORDS;
    if (!search->known[column]) {
        *kept = *words;
        *words = (word_set){0};
    }
    // The model's categories are numbers, so "07" is respelt as "7", and a word that is not a
    // number stays missing.
    for (int64_t k = 0; k < words->count; k++) {
        number_word number;
        if (number_word_read(whole_word(word_set_at(words, k, NULL)), &number))
            TRY(word_set_add(kept, number.text, number.length, NULL));
    }
    return STAVE_OK;
}

// Collective. `exact` is a second search, which reads the columns that have large numbers as words.
static stave_status search_exactly(category_search *search, category_search *exact) {
    const int64_t columns = search->data->columns;
    bool any = false;
    for (int64_t c = 0; c < columns; c++) {
        const bool large = search->kinds[c] == COLUMN_CODES && has_large_number(&search->sets[c]);
        exact->kinds[c] = large ? COLUMN_WORDS : COLUMN_NUMBERS;
        any = any || large;
    }
    if (!any) return STAVE_OK;
    TRY(comm_agree(search->data->ranks, search_words(exact)));
    TRY(search_share(exact));
    for (int64_t c = 0; c < columns; c++)
        if (exact->kinds[c] == COLUMN_WORDS && needs_words(&exact->sets[c], search->known[c]))
            TRY(take_words(search, c, &exact->sets[c]));
    return STAVE_OK;
}

stave_status search_large_integers(category_search *search) {
    category_search exact;
    stave_status status = search_open(&exact, search->data);
    if (!status) status = search_exactly(search, &exact);
    search_close(&exact);
    return comm_agree(search->data->ranks, status);
}
