// Finds the category that a cell stands for, however its source spells it.
#include "data/table/category/lookup.h"

#include <stdlib.h>

#include "base/memory.h"
#include "data/table/category/datetime.h"

// A key that is the same for all spellings of one value: a letter for the type, and then the value.
typedef struct {
    char bytes[1 + NUMBER_WORD_BYTES];
    int64_t length; // 0 for none
} value_key;

enum { ANY_NUMBER = 'n', PLAIN_INTEGER = 'i', TIMESTAMP = 'd', TIME_OF_DAY = 't' };

static value_key make_key(char kind, const void *value, int64_t length) {
    value_key made = {{kind}, 1 + length};
    memcpy(made.bytes + 1, value, (size_t)length);
    return made;
}

// True of "7" and "7.0". False of "07" and "1.10", whose zeros may distinguish them from other
// words.
static bool is_plain_integer(cell word, const number_word *number) {
    const int64_t extra = word.end - word.begin - number->length;
    return number->value == floor(number->value) &&
           (extra == 0 || (extra == 2 && memcmp(word.end - 2, ".0", 2) == 0)) &&
           memcmp(word.begin, number->text, (size_t)number->length) == 0;
}

// `number` is the one that the word spells, or NULL.
static value_key key_of_word(cell word, const number_word *number) {
    if (number && is_plain_integer(word, number))
        return make_key(PLAIN_INTEGER, number->text, number->length);
    datetime when;
    if (!datetime_parse(word.begin, word.end, &when)) return (value_key){0};
    const int64_t instant[] = {when.days, when.nanoseconds};
    return make_key(when.has_date ? TIMESTAMP : TIME_OF_DAY, instant, sizeof instant);
}

static stave_status add_key(category_lookup *known, value_key key, int32_t code) {
    if (!key.length) return STAVE_OK;
    const int64_t before = known->value_keys.count;
    int32_t at;
    TRY(word_set_add(&known->value_keys, key.bytes, key.length, &at));
    known->codes[at] = at < before ? NO_CATEGORY : code;
    return STAVE_OK;
}

static int32_t find_key(const category_lookup *known, value_key key) {
    const int32_t at = word_set_find(&known->value_keys, key.bytes, key.length);
    return at < 0 ? NO_CATEGORY : known->codes[at];
}

static stave_status add_trimmed(category_lookup *known, cell word, int32_t code) {
    const cell inner = trim_cell(word);
    const int64_t length = inner.end - inner.begin, before = known->trimmed.count;
    if (!length || length == word.end - word.begin) return STAVE_OK;
    int32_t at;
    TRY(word_set_add(&known->trimmed, inner.begin, length, &at));
    known->trimmed_codes[at] = at < before ? NO_CATEGORY : code;
    return STAVE_OK;
}

stave_status lookup_fill(category_lookup *known, const categories *column) {
    const bool coded = known->coded;
    lookup_clear(known);
    known->coded = coded;
    if (!column->count) return STAVE_OK;
    if (!column->words) {
        known->ends_at_limit =
            fmaxf(-column->values[0], column->values[column->count - 1]) == FLOAT32_INTEGERS;
        return STAVE_OK;
    }
    TRY(ALLOCATE(known->codes, 2 * column->count));
    TRY(ALLOCATE(known->trimmed_codes, column->count));
    bool merges = false;
    for (int32_t code = 0; code < column->count; code++) {
        const cell word = whole_word(column->words[code]);
        TRY(word_set_add(&known->words, word.begin, word.end - word.begin, NULL));
        TRY(add_trimmed(known, word, code));
        number_word number;
        const bool is_number = number_word_read(word, &number);
        TRY(add_key(known, key_of_word(word, is_number ? &number : NULL), code));
        if (!is_number) continue;
        TRY(add_key(known, make_key(ANY_NUMBER, number.text, number.length), code));
        known->number_count++;
        merges = merges || number_word_merges(&number);
    }
    known->large_integers = merges && known->number_count == column->count;
    return STAVE_OK;
}

void lookup_clear(category_lookup *known) {
    word_set_clear(&known->words);
    word_set_clear(&known->value_keys);
    word_set_clear(&known->trimmed);
    free(known->codes);
    free(known->trimmed_codes);
    *known = (category_lookup){0};
}

int32_t lookup_find_number(const category_lookup *known, const number_word *number) {
    const int32_t code = word_set_find(&known->words, number->text, number->length);
    if (code >= 0) return code;
    return find_key(known, make_key(ANY_NUMBER, number->text, number->length));
}

int32_t lookup_find_word(const category_lookup *known, cell word) {
    const int32_t code = word_set_find(&known->words, word.begin, word.end - word.begin);
    if (code >= 0) return code;
    const int32_t at = word_set_find(&known->trimmed, word.begin, word.end - word.begin);
    if (at >= 0) return known->trimmed_codes[at];
    if (!known->value_keys.count) return NO_CATEGORY;
    number_word number;
    const bool is_number = known->number_count && number_word_read(word, &number);
    if (is_number && known->large_integers) return lookup_find_number(known, &number);
    return find_key(known, key_of_word(word, is_number ? &number : NULL));
}

int32_t lookup_find_string(const category_lookup *known, const char *string) {
    const int32_t code = lookup_find_word(known, whole_word(string));
    return code >= 0 ? code : lookup_find_word(known, trim_cell(whole_word(string)));
}

stave_status lookup_collect(const category_lookup *known, const number_word *number,
                            word_set *found) {
    if (found->count > MAX_CATEGORIES || lookup_find_number(known, number) >= 0) return STAVE_OK;
    return word_set_add(found, number->text, number->length, NULL);
}

bool words_are_numbers(const categories *column) {
    number_word number;
    for (int64_t k = 0; k < column->count; k++)
        if (!number_word_read(whole_word(column->words[k]), &number)) return false;
    return true;
}

// ---- A reader's lookups ----

stave_status reader_set_categories(table_reader *reader, const uint8_t *kinds,
                                   const categories *const *known) {
    bool wanted = reader->has_words;
    for (int64_t c = 0; c < reader->use.feature_count; c++)
        wanted = wanted || (kinds[c] != COLUMN_UNKNOWN && kinds[c] != COLUMN_NUMBERS);
    if (!wanted) return STAVE_OK;
    if (!reader->categories.kinds) TRY(ALLOCATE(reader->categories.kinds, reader->fields));
    if (!reader->categories.lookups) TRY(ALLOCATE(reader->categories.lookups, reader->fields));
    if (!reader->categories.word_fields)
        TRY(ALLOCATE(reader->categories.word_fields, reader->use.feature_count));
    reader->categories.word_field_count = 0;
    for (int64_t c = 0; c < reader->use.feature_count; c++) {
        const int32_t field = reader->use.features[c];
        reader->categories.kinds[field] = kinds[c];
        if (kinds[c] == COLUMN_WORDS)
            reader->categories.word_fields[reader->categories.word_field_count++] = field;
        // Categories are only ever added, so an unchanged count means unchanged words.
        if (known[c] && known[c]->count != reader->categories.lookups[field].words.count)
            TRY(lookup_fill(&reader->categories.lookups[field], known[c]));
    }
    return STAVE_OK;
}

void reader_forget_categories(table_reader *reader) {
    for (int64_t field = 0; reader->categories.lookups && field < reader->fields; field++)
        if (reader->categories.lookups[field].codes && !reader->categories.lookups[field].borrowed)
            lookup_clear(&reader->categories.lookups[field]);
    free(reader->categories.lookups);
    free(reader->categories.kinds);
    free(reader->categories.word_fields);
    reader->categories.lookups = NULL;
    reader->categories.kinds = NULL;
    reader->categories.word_fields = NULL;
    reader->categories.word_field_count = 0;
}
