// Decides which columns of delimited text hold words, from all their rows of positive weight.
//
// A quick count decides the columns that have no words, or only words. The others are counted in
// full. Those that then prove to mix words and numbers are read once more, to collect the numbers.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/csv/count_categories.h"

typedef struct {
    text_reader *reader;
    uint8_t *kinds; // this and `words`: for each column that this rank holds
    word_set *words;
    int64_t usable_rows;
    word_counting count;
    // These have an item for each field that is being counted.
    int32_t *fields, *columns;
    bool *keeps_numbers;
} kind_search;

static stave_status refuse_word(const kind_search *search, int64_t place, const char *complaint) {
    const column_counts *column = search->count.counts[place];
    char line[PLACE_BYTES];
    reader_locate_row(&search->reader->base, column->first_row, line, sizeof line);
    return FAIL(STAVE_ERROR_INPUT, "%s%s: %s %s", line,
                text_place_field(search->reader, search->fields[place]).text,
                column->first_word.text, complaint);
}

static cell word_at(const word_set *set, int64_t number) {
    int64_t length;
    const char *word = word_set_at(set, number, &length);
    return (cell){word, word + length, false};
}

static stave_status refuse_stray_word(const kind_search *search, int64_t place) {
    const char *quoted = search->count.counts[place]->first_word.text;
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a column with words has counts.
    const cell word = {quoted + 1, quoted + strlen(quoted) - 1, false};
    return refuse_word(search, place, cell_fault(word, CELL_WORD));
}

// As in "10kg" or "R$10". Letters before digits, as in "A10", make a code.
static bool is_number_in_unit(cell text) {
    const char *at = text.begin;
    while (at < text.end && !is_digit(*at)) at++;
    const bool priced = at > text.begin && at[-1] == '$';
    if (at == text.end || (!priced && at > text.begin + (*text.begin == '-'))) return false;
    while (at < text.end && (is_digit(*at) || *at == '.' || *at == ',')) at++;
    if (at == text.end) return priced;
    while (at < text.end && !is_digit(*at)) at++;
    return at == text.end;
}

static bool is_number(const dialect *form, const char *begin, const char *end) {
    double value;
    return cell_value(form, (cell){begin, end, false}, &value) == CELL_NUMBER;
}

// As programs print them: "[3]", "np.int64(3)", "Decimal('1.5')" or Fortran's "3.0D+00".
static bool is_printed_number(const dialect *form, cell text) {
    const char *end = text.end;
    while (end > text.begin && strchr(")]'", end[-1])) end--;
    for (const char *at = end; at > text.begin; at--) {
        if (strchr("(['", at[-1])) return end < text.end && is_number(form, at, end);
        if ((at[-1] | ' ') == 'd' && at < end && (*at == '+' || *at == '-'))
            return is_number(form, text.begin, at - 1) && is_number(form, at, text.end);
    }
    return false;
}

// Either of those, or as in "10 m2" or "EUR 10".
static bool is_number_and_word(const dialect *form, cell text) {
    if (is_number_in_unit(text) || is_printed_number(form, text)) return true;
    const char *space = memchr(text.begin, ' ', (size_t)(text.end - text.begin));
    if (!space || memchr(space + 1, ' ', (size_t)(text.end - space - 1))) return false;
    double value;
    return (cell_value(form, (cell){text.begin, space, false}, &value) == CELL_WORD) !=
           (cell_value(form, (cell){space + 1, text.end, false}, &value) == CELL_WORD);
}

// A few such words are labels, like "Zone 3". Many are more likely amounts.
static void warn_of_units(const kind_search *search, int64_t place) {
    enum { MANY_WORDS = 20 };
    if (search->reader->rank) return;
    const column_counts *column = search->count.counts[place];
    int64_t amounts = 0;
    for (int64_t i = 0; i < column->seen.count; i++)
        amounts += is_number_and_word(&search->reader->form, word_at(&column->seen, i));
    if (amounts < MANY_WORDS || 2 * amounts <= column->seen.count) return;
    comm_warn(search->reader->base.ranks,
              "%s%s: cells such as %s are taken as categories; if they are amounts, write them "
              "as plain numbers, and if not, name the column in --categorical",
              search->reader->base.path,
              text_place_field(search->reader, search->fields[place]).text,
              column->first_word.text);
}

// Refuses a column whose words are mostly numbers, plain or formatted, such as "$1,200". They are
// quantities, and it would be wrong to treat them as categories.
static stave_status check_words(const kind_search *search, int64_t place) {
    const word_set *seen = &search->count.counts[place]->seen;
    int64_t numbers = 0;
    for (int64_t i = 0; i < seen->count; i++) {
        double value;
        const cell word = word_at(seen, i);
        numbers += cell_value(&search->reader->form, word, &value) != CELL_WORD ||
                   is_formatted_number(word);
    }
    if (2 * numbers > seen->count) return refuse_stray_word(search, place);
    warn_of_units(search, place);
    return STAVE_OK;
}

// Decides a column's kind, or leaves it for the next count.
static stave_status decide_kind(kind_search *search, int64_t place, bool *settled) {
    static const column_counts nothing;
    column_counts *found = search->count.counts[place];
    const column_counts *column = found ? found : &nothing;
    uint8_t *kind = &search->kinds[search->columns[place]];
    const bool declared = *kind != COLUMN_UNKNOWN;
    const bool has_words = column->words || *kind == COLUMN_WORDS || (declared && column->inexact);
    const bool counted = column->words + column->missing + column->numbers == search->usable_rows;
    *settled = counted || !(declared || has_words || column->zero_weight_words);
    if (!*settled) return STAVE_OK;
    if (!has_words) {
        *kind = declared                    ? COLUMN_CODES
                : column->zero_weight_words ? COLUMN_NUMBERS_IGNORING_WORDS
                                            : COLUMN_NUMBERS;
        return STAVE_OK;
    }
    if (!declared && column->numbers >= column->words) return refuse_stray_word(search, place);
    *settled = !column->numbers || search->keeps_numbers[place];
    search->keeps_numbers[place] = true;
    if (!*settled || !found) return STAVE_OK;
    if (!declared) TRY(check_words(search, place));
    *kind = COLUMN_WORDS;
    search->words[search->columns[place]] = found->seen;
    found->seen = (word_set){0};
    return STAVE_OK;
}

// Collective. Counts the words, and keeps the columns that are still undecided for the next count.
static stave_status count_and_decide(kind_search *search) {
    TRY(count_words(search->reader, &search->count));
    int64_t left = 0;
    for (int64_t place = 0; place < search->count.count; place++) {
        bool settled;
        TRY(decide_kind(search, place, &settled));
        if (settled) continue;
        search->fields[left] = search->fields[place];
        search->columns[left] = search->columns[place];
        search->keeps_numbers[left++] = search->keeps_numbers[place];
    }
    word_counting_clear(&search->count);
    search->count.count = left;
    return STAVE_OK;
}

static stave_status find_kinds(kind_search *search, const float *weights) {
    const table_reader *base = &search->reader->base;
    TRY(ALLOCATE(search->fields, base->use.feature_count));
    TRY(ALLOCATE(search->columns, base->use.feature_count));
    TRY(ALLOCATE(search->keeps_numbers, base->use.feature_count));
    const int64_t rows = search->reader->blocks[search->reader->block_count].row;
    for (int64_t row = 0; row < rows; row++) search->usable_rows += !weights || weights[row] > 0;
    search->count = (word_counting){weights, search->fields, 0, true, search->keeps_numbers, NULL};
    for (int32_t c = 0; c < base->use.feature_count; c++) {
        if (search->kinds[c] == COLUMN_NUMBERS || search->kinds[c] == COLUMN_CODES) continue;
        search->fields[search->count.count] = base->use.features[c];
        search->columns[search->count.count++] = c;
    }
    for (int taken = 0; search->count.count; taken++) {
        if (taken == 3) return bytes_changed(&search->reader->file);
        search->count.quick = taken == 0;
        TRY(count_and_decide(search));
    }
    return STAVE_OK;
}

stave_status text_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                             word_set *words) {
    if (!base->has_words) return libsvm_find_words((text_reader *)base, weights, kinds, words);
    kind_search search = {.reader = (text_reader *)base, .words = words};
    search.kinds = kinds;
    const stave_status status = find_kinds(&search, weights);
    word_counting_clear(&search.count);
    free(search.fields);
    free(search.columns);
    free(search.keeps_numbers);
    return status;
}
