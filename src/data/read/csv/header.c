// Infers whether the first record of delimited text names the columns.
#include <stdlib.h>

#include "base/memory.h"
#include "base/quote.h"
#include "data/read/csv/sample.h"
#include "data/table/column_choice.h"

// It takes ROWS_FOR_A_RANGE rows to show that a number lies outside its column's range. Consecutive
// integers look like names from LEAST_COUNTED_LABEL on: 2019, 2020, 2021 do, but 1, 2, 3 may be a
// row.
enum { ROWS_FOR_A_RANGE = 8, LEAST_COUNTED_LABEL = 100 };

// A cell of the first record, and what lies below it.
typedef struct {
    cell top;
    cell_kind kind;
    double value, least, most;
    int32_t numbers, fractions, words, repeats;
} column_profile;

// The first record's cells, by kind.
typedef struct {
    int64_t words, numbers;
    int64_t recurring; // words that come again below, even among numbers
    int64_t words_over_numbers, repeated_words, numbers_over_fractions;
    bool counting;        // its numbers go up by one, as 0, 1, 2 or years do
    int64_t rises, falls; // from one of its numbers to the next
    int64_t far_numbers;  // that lie further from the numbers below than those do from each other
    double first_number, last_number;
    cell odd_word; // the first of the words over numbers
} evidence;

static bool same_text(cell a, cell b) {
    return a.end - a.begin == b.end - b.begin &&
           memcmp(a.begin, b.begin, (size_t)(a.end - a.begin)) == 0;
}

static void profile_columns(const dialect *form, const sampled_record *records, int64_t count,
                            column_profile *columns) {
    for (int64_t i = 0; i < count; i++) {
        const char *at = records[i].line.begin;
        cell text;
        for (int64_t c = 0;
             c < records[0].cells && next_cell(form, &at, records[i].line.end, &text); c++) {
            double value;
            const cell_kind kind = cell_value(form, text, &value);
            column_profile *column = &columns[c];
            if (i == 0) {
                *column = (column_profile){.top = trim_cell(text),
                                           .kind = kind,
                                           .value = value,
                                           .least = INFINITY,
                                           .most = -INFINITY};
                continue;
            }
            column->numbers += kind == CELL_NUMBER || kind == CELL_AMBIGUOUS;
            column->fractions += kind == CELL_NUMBER && value != floor(value);
            if (kind == CELL_NUMBER) {
                column->least = fmin(column->least, value);
                column->most = fmax(column->most, value);
            }
            column->words += kind == CELL_WORD;
            column->repeats += same_text(trim_cell(text), column->top);
        }
    }
}

static bool is_plain_integer(cell text) {
    for (const char *at = text.begin; at < text.end; at++)
        if (!is_digit(*at)) return false;
    return true;
}

static bool is_far(const column_profile *column) {
    const double span = column->most - column->least;
    return column->numbers >= ROWS_FOR_A_RANGE && span >= 0 &&
           (column->value > column->most + span || column->value < column->least - span);
}

static evidence gather_evidence(const column_profile *columns, int64_t count) {
    evidence seen = {.counting = true};
    for (const column_profile *column = columns; column < columns + count; column++) {
        if (column->kind == CELL_WORD) {
            seen.words++;
            seen.recurring += column->repeats > 0;
            seen.repeated_words += column->words > column->numbers && column->repeats;
            if (column->numbers > column->words && !seen.words_over_numbers++)
                seen.odd_word = column->top;
        } else if (column->kind != CELL_MISSING) {
            if (!seen.numbers) seen.first_number = column->value;
            seen.counting = seen.counting && is_plain_integer(column->top) &&
                            column->value == seen.first_number + (double)seen.numbers;
            seen.rises += seen.numbers && column->value > seen.last_number;
            seen.falls += seen.numbers && column->value < seen.last_number;
            seen.far_numbers += is_far(column);
            seen.last_number = column->value;
            seen.numbers++;
            seen.numbers_over_fractions += 2 * column->fractions > column->numbers;
        }
    }
    seen.counting = seen.counting && seen.numbers > 1;
    return seen;
}

typedef struct {
    const column_profile *columns;
    int64_t count;
    bool found;
} name_search;

static stave_status search_first_record(void *context, const char *name) {
    name_search *search = context;
    for (const column_profile *c = search->columns; c < search->columns + search->count; c++)
        search->found |= c->kind == CELL_WORD && cell_spells(c->top, name);
    return STAVE_OK;
}

// Whether an option calls a column by a word in the first record, in any letter case.
static bool names_a_column(const stave_options *options, const column_profile *columns,
                           int64_t count) {
    const char *const names[] = {options->label, options->weight, options->id, options->group,
                                 options->margin};
    name_search search = {columns, count, false};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i]) (void)search_first_record(&search, names[i]);
    if (options->label) (void)column_list_each(options->label, search_first_record, &search);
    return search.found;
}

// Whether its numbers are in order and unlike a row's, as years or wavelengths are.
static bool looks_like_ordered_names(const evidence *seen) {
    const bool ordered = max_i64(seen->rises, seen->falls) == seen->numbers - 1;
    return seen->numbers > 2 && ordered && !seen->repeated_words &&
           (2 * seen->far_numbers > seen->numbers ||
            (seen->counting && seen->first_number >= LEAST_COUNTED_LABEL));
}

static stave_status decide(const evidence *seen, bool starts_empty, const char *path,
                           bool *header) {
    if (seen->words_over_numbers) {
        *header = seen->counting || seen->words_over_numbers > seen->numbers;
        if (*header) return STAVE_OK;
        return FAIL(
            STAVE_ERROR_INPUT,
            "%s: line 1 of the table has numbers, but also the word %s above numbers, so it "
            "may be a header or a faulty row; pass --header yes or --header no",
            path, quote_span(seen->odd_word.begin, seen->odd_word.end).text);
    }
    if (seen->counting && seen->first_number == 0 && !seen->repeated_words) {
        // What pandas writes for columns that have no names.
        *header = seen->numbers > 2 &&
                  (starts_empty || seen->words || 2 * seen->numbers_over_fractions > seen->numbers);
        if (*header || (seen->numbers == 2 && seen->numbers_over_fractions < 2)) return STAVE_OK;
        return FAIL(STAVE_ERROR_INPUT,
                    "%s: line 1 of the table counts up from 0, as pandas' default column names do, "
                    "so it may be a header or a row; pass --header yes or --header no",
                    path);
    }
    if (looks_like_ordered_names(seen))
        return FAIL(STAVE_ERROR_INPUT,
                    "%s: the numbers on line 1 of the table are in order, like years, so it may be "
                    "a header or a row; pass --header yes or --header no",
                    path);
    *header = seen->words && !seen->numbers && !seen->repeated_words;
    return STAVE_OK;
}

stave_status infer_header(const dialect *form, const sampled_record *records, int64_t count,
                          const stave_options *options, const char *path, header_decision *header) {
    column_profile *columns;
    const int64_t width = records[0].cells;
    TRY(ALLOCATE(columns, width));
    profile_columns(form, records, count, columns);
    const evidence seen = gather_evidence(columns, width);
    const bool starts_empty = columns[0].top.begin == columns[0].top.end;
    const bool named = names_a_column(options, columns, width);
    free(columns);
    header->present = named;
    if (!named) TRY(decide(&seen, starts_empty, path, &header->present));
    header->guessed = header->present && !named && !seen.words_over_numbers && !seen.numbers;
    // One word above numbers may be a category, as "more" is above 2 and 3.
    header->certain = !seen.recurring && (named || (seen.words_over_numbers > 1 && !seen.numbers));
    return STAVE_OK;
}
