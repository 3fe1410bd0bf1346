// Finds the category that a cell stands for, however its source spells it.
#include "data/table/category/lexicon.h"

#include <stdlib.h>

#include "base/memory.h"
#include "data/table/category/datetime.h"

// What equal things have in common: a letter for their kind, and then their value.
typedef struct {
    char bytes[1 + NUMBER_WORD_BYTES];
    int64_t length; // 0 for none
} meaning;

enum { ANY_NUMBER = 'n', PLAIN_INTEGER = 'i', TIMESTAMP = 'd', TIME_OF_DAY = 't' };

static meaning meaning_of(char kind, const void *value, int64_t length) {
    meaning made = {{kind}, 1 + length};
    memcpy(made.bytes + 1, value, (size_t)length);
    return made;
}

// As "7" and "7.0" are, but neither "07" nor "1.10", whose zeros may tell them from other words.
static bool is_plain_integer(cell word, const number_word *number) {
    const int64_t extra = word.end - word.begin - number->length;
    return number->value == floor(number->value) &&
           (extra == 0 || (extra == 2 && memcmp(word.end - 2, ".0", 2) == 0)) &&
           memcmp(word.begin, number->text, (size_t)number->length) == 0;
}

// `number` is the one that the word spells, or NULL.
static meaning meaning_of_word(cell word, const number_word *number) {
    if (number && is_plain_integer(word, number))
        return meaning_of(PLAIN_INTEGER, number->text, number->length);
    moment when;
    if (!moment_parse(word.begin, word.end, &when)) return (meaning){0};
    const int64_t instant[] = {when.days, when.nanoseconds};
    return meaning_of(when.has_date ? TIMESTAMP : TIME_OF_DAY, instant, sizeof instant);
}

static stave_status add_meaning(lexicon *known, meaning key, int32_t code) {
    if (!key.length) return STAVE_OK;
    const int64_t before = known->meanings.count;
    int32_t at;
    TRY(word_set_add(&known->meanings, key.bytes, key.length, &at));
    known->codes[at] = at < before ? NO_CATEGORY : code;
    return STAVE_OK;
}

static int32_t find_meaning(const lexicon *known, meaning key) {
    const int32_t at = word_set_find(&known->meanings, key.bytes, key.length);
    return at < 0 ? NO_CATEGORY : known->codes[at];
}

static stave_status add_trimmed(lexicon *known, cell word, int32_t code) {
    const cell inner = trim_cell(word);
    const int64_t length = inner.end - inner.begin, before = known->trimmed.count;
    if (!length || length == word.end - word.begin) return STAVE_OK;
    int32_t at;
    TRY(word_set_add(&known->trimmed, inner.begin, length, &at));
    known->trimmed_codes[at] = at < before ? NO_CATEGORY : code;
    return STAVE_OK;
}

stave_status lexicon_fill(lexicon *known, const categories *column) {
    const bool coded = known->coded;
    lexicon_clear(known);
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
        TRY(add_meaning(known, meaning_of_word(word, is_number ? &number : NULL), code));
        if (!is_number) continue;
        TRY(add_meaning(known, meaning_of(ANY_NUMBER, number.text, number.length), code));
        known->number_count++;
        merges = merges || number_word_merges(&number);
    }
    known->large_integers = merges && known->number_count == column->count;
    return STAVE_OK;
}

void lexicon_clear(lexicon *known) {
    word_set_clear(&known->words);
    word_set_clear(&known->meanings);
    word_set_clear(&known->trimmed);
    free(known->codes);
    free(known->trimmed_codes);
    *known = (lexicon){0};
}

int32_t lexicon_find_number(const lexicon *known, const number_word *number) {
    const int32_t code = word_set_find(&known->words, number->text, number->length);
    if (code >= 0) return code;
    return find_meaning(known, meaning_of(ANY_NUMBER, number->text, number->length));
}

int32_t lexicon_find_word(const lexicon *known, cell word) {
    const int32_t code = word_set_find(&known->words, word.begin, word.end - word.begin);
    if (code >= 0) return code;
    const int32_t at = word_set_find(&known->trimmed, word.begin, word.end - word.begin);
    if (at >= 0) return known->trimmed_codes[at];
    if (!known->meanings.count) return NO_CATEGORY;
    number_word number;
    const bool is_number = known->number_count && number_word_read(word, &number);
    if (is_number && known->large_integers) return lexicon_find_number(known, &number);
    return find_meaning(known, meaning_of_word(word, is_number ? &number : NULL));
}

int32_t lexicon_find_string(const lexicon *known, const char *string) {
    const int32_t code = lexicon_find_word(known, whole_word(string));
    return code >= 0 ? code : lexicon_find_word(known, trim_cell(whole_word(string)));
}

stave_status lexicon_collect(const lexicon *known, const number_word *number, word_set *found) {
    if (found->count > MAX_CATEGORIES || lexicon_find_number(known, number) >= 0) return STAVE_OK;
    return word_set_add(found, number->text, number->length, NULL);
}

bool words_are_numbers(const categories *column) {
    number_word number;
    for (int64_t k = 0; k < column->count; k++)
        if (!number_word_read(whole_word(column->words[k]), &number)) return false;
    return true;
}

// ---- A reader's lexicons ----

stave_status reader_set_categories(table_reader *reader, const uint8_t *kinds,
                                   const categories *const *known) {
    bool wanted = reader->has_words;
    for (int64_t c = 0; c < reader->use.feature_count; c++)
        wanted = wanted || (kinds[c] != COLUMN_UNKNOWN && kinds[c] != COLUMN_NUMBERS);
    if (!wanted) return STAVE_OK;
    if (!reader->categories.kinds) TRY(ALLOCATE(reader->categories.kinds, reader->fields));
    if (!reader->categories.lexicons) TRY(ALLOCATE(reader->categories.lexicons, reader->fields));
    if (!reader->categories.word_fields)
        TRY(ALLOCATE(reader->categories.word_fields, reader->use.feature_count));
    reader->categories.word_field_count = 0;
    for (int64_t c = 0; c < reader->use.feature_count; c++) {
        const int32_t field = reader->use.features[c];
        reader->categories.kinds[field] = kinds[c];
        if (kinds[c] == COLUMN_WORDS)
            reader->categories.word_fields[reader->categories.word_field_count++] = field;
        // Categories are only ever added, so as many words are the same words.
        if (known[c] && known[c]->count != reader->categories.lexicons[field].words.count)
            TRY(lexicon_fill(&reader->categories.lexicons[field], known[c]));
    }
    return STAVE_OK;
}

void reader_forget_categories(table_reader *reader) {
    for (int64_t field = 0; reader->categories.lexicons && field < reader->fields; field++)
        if (reader->categories.lexicons[field].codes)
            lexicon_clear(&reader->categories.lexicons[field]);
    free(reader->categories.lexicons);
    free(reader->categories.kinds);
    free(reader->categories.word_fields);
    reader->categories.lexicons = NULL;
    reader->categories.kinds = NULL;
    reader->categories.word_fields = NULL;
    reader->categories.word_field_count = 0;
}
