// Decides which columns of delimited text hold words, from all their rows of positive weight.
//
// A quick census settles the columns that have no words, or nothing else. The others are counted in
// full, and those that then prove to mix words and numbers are read once more, for the numbers.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/csv/count_categories.h"

typedef struct {
    text_reader *reader;
    uint8_t *kinds; // these two are by held column
    word_set *words;
    int64_t usable_rows;
    census count;
    // By place in the census.
    int32_t *fields, *columns;
    bool *keeps_numbers;
} inquiry;

static stave_status refuse_word(const inquiry *job, int64_t place, const char *complaint) {
    const tally *column = job->count.tallies[place];
    char line[PLACE_BYTES];
    reader_locate_row(&job->reader->base, column->first_row, line, sizeof line);
    return FAIL(STAVE_ERROR_INPUT, "%s%s: %s %s", line,
                text_place_field(job->reader, job->fields[place]).text, column->first_word.text,
                complaint);
}

static cell word_at(const word_set *set, int64_t number) {
    int64_t length;
    const char *word = word_set_at(set, number, &length);
    return (cell){word, word + length, false};
}

static stave_status refuse_stray(const inquiry *job, int64_t place) {
    const char *quoted = job->count.tallies[place]->first_word.text;
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a column with words has a tally.
    const cell word = {quoted + 1, quoted + strlen(quoted) - 1, false};
    return refuse_word(job, place, cell_complaint(word, CELL_WORD));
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
static void warn_of_units(const inquiry *job, int64_t place) {
    enum { MANY_WORDS = 20 };
    if (job->reader->team_rank) return;
    const tally *column = job->count.tallies[place];
    int64_t amounts = 0;
    for (int64_t i = 0; i < column->seen.count; i++)
        amounts += is_number_and_word(&job->reader->form, word_at(&column->seen, i));
    if (amounts < MANY_WORDS || 2 * amounts <= column->seen.count) return;
    comm_warn(job->reader->base.ranks,
              "%s%s: cells such as %s are taken as categories; if they are amounts, write them "
              "as plain numbers, and if not, name the column in --categorical",
              job->reader->base.path, text_place_field(job->reader, job->fields[place]).text,
              column->first_word.text);
}

// Words that are mostly numbers, plain or dressed, are quantities that categories would misread.
static stave_status check_words(const inquiry *job, int64_t place) {
    const word_set *seen = &job->count.tallies[place]->seen;
    int64_t numbers = 0;
    for (int64_t i = 0; i < seen->count; i++) {
        double value;
        const cell word = word_at(seen, i);
        numbers +=
            cell_value(&job->reader->form, word, &value) != CELL_WORD || is_dressed_number(word);
    }
    if (2 * numbers > seen->count) return refuse_stray(job, place);
    warn_of_units(job, place);
    return STAVE_OK;
}

// Settles a column's kind, or leaves it for the next census.
static stave_status judge(inquiry *job, int64_t place, bool *settled) {
    static const tally nothing;
    tally *found = job->count.tallies[place];
    const tally *column = found ? found : &nothing;
    uint8_t *kind = &job->kinds[job->columns[place]];
    const bool declared = *kind != COLUMN_UNKNOWN;
    const bool has_words = column->words || *kind == COLUMN_WORDS || (declared && column->inexact);
    const bool counted = column->words + column->missing + column->numbers == job->usable_rows;
    *settled = counted || !(declared || has_words || column->waste);
    if (!*settled) return STAVE_OK;
    if (!has_words) {
        *kind = declared ? COLUMN_CODES : column->waste ? COLUMN_NUMBERS_AND_WASTE : COLUMN_NUMBERS;
        return STAVE_OK;
    }
    if (!declared && column->numbers >= column->words) return refuse_stray(job, place);
    *settled = !column->numbers || job->keeps_numbers[place];
    job->keeps_numbers[place] = true;
    if (!*settled || !found) return STAVE_OK;
    if (!declared) TRY(check_words(job, place));
    *kind = COLUMN_WORDS;
    job->words[job->columns[place]] = found->seen;
    found->seen = (word_set){0};
    return STAVE_OK;
}

// Collective. Takes a census, and keeps the columns that it leaves unsettled for the next.
static stave_status narrow(inquiry *job) {
    TRY(census_take(job->reader, &job->count));
    int64_t left = 0;
    for (int64_t place = 0; place < job->count.count; place++) {
        bool settled;
        TRY(judge(job, place, &settled));
        if (settled) continue;
        job->fields[left] = job->fields[place];
        job->columns[left] = job->columns[place];
        job->keeps_numbers[left++] = job->keeps_numbers[place];
    }
    census_clear(&job->count);
    job->count.count = left;
    return STAVE_OK;
}

static stave_status inquire(inquiry *job, const float *weights) {
    const table_reader *base = &job->reader->base;
    TRY(ALLOCATE(job->fields, base->use.feature_count));
    TRY(ALLOCATE(job->columns, base->use.feature_count));
    TRY(ALLOCATE(job->keeps_numbers, base->use.feature_count));
    const int64_t rows = job->reader->blocks[job->reader->block_count].row;
    for (int64_t row = 0; row < rows; row++) job->usable_rows += !weights || weights[row] > 0;
    job->count = (census){weights, job->fields, 0, true, job->keeps_numbers, NULL};
    for (int32_t c = 0; c < base->use.feature_count; c++) {
        if (job->kinds[c] == COLUMN_NUMBERS || job->kinds[c] == COLUMN_CODES) continue;
        job->fields[job->count.count] = base->use.features[c];
        job->columns[job->count.count++] = c;
    }
    for (int taken = 0; job->count.count; taken++) {
        if (taken == 3) return bytes_changed(&job->reader->file);
        job->count.quick = taken == 0;
        TRY(narrow(job));
    }
    return STAVE_OK;
}

stave_status text_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                             word_set *words) {
    if (!base->has_words) return libsvm_find_words((text_reader *)base, weights, kinds, words);
    inquiry job = {.reader = (text_reader *)base, .words = words};
    job.kinds = kinds;
    const stave_status status = inquire(&job, weights);
    census_clear(&job.count);
    free(job.fields);
    free(job.columns);
    free(job.keeps_numbers);
    return status;
}
