// Infers whether the first record of delimited text names the columns.
#include <stdlib.h>

#include "base/memory.h"
#include "data/quote.h"
#include "data/read/sample.h"

// A cell of the first record, and what lies below it.
typedef struct {
    cell top;
    cell_kind kind;
    double value;
    int32_t numbers, fractions, words, repeats;
} column_profile;

// The first record's cells, by kind.
typedef struct {
    int64_t words, numbers;
    int64_t words_over_numbers, repeated_words, numbers_over_fractions;
    bool counting; // its numbers go up by one, as 0, 1, 2 or years do
    double first_number;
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
                *column = (column_profile){.top = trim_cell(text), .kind = kind, .value = value};
                continue;
            }
            column->numbers += kind == CELL_NUMBER || kind == CELL_AMBIGUOUS;
            column->fractions += kind == CELL_NUMBER && value != floor(value);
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

static evidence weigh(const column_profile *columns, int64_t count) {
    evidence seen = {.counting = true};
    for (const column_profile *column = columns; column < columns + count; column++) {
        if (column->kind == CELL_WORD) {
            seen.words++;
            seen.repeated_words += column->words > column->numbers && column->repeats;
            if (column->numbers > column->words && !seen.words_over_numbers++)
                seen.odd_word = column->top;
        } else if (column->kind != CELL_MISSING) {
            if (!seen.numbers) seen.first_number = column->value;
            seen.counting = seen.counting && is_plain_integer(column->top) &&
                            column->value == seen.first_number + (double)seen.numbers;
            seen.numbers++;
            seen.numbers_over_fractions += 2 * column->fractions > column->numbers;
        }
    }
    seen.counting = seen.counting && seen.numbers > 1;
    return seen;
}

// Whether an option calls a column by a word in the first record.
static bool names_a_column(const stave_options *options, const column_profile *columns,
                           int64_t count) {
    const char *const names[] = {options->label, options->weight, options->id, options->group,
                                 options->margin};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        for (int64_t c = 0; names[i] && c < count; c++)
            if (columns[c].kind == CELL_WORD &&
                same_text(columns[c].top, (cell){names[i], names[i] + strlen(names[i]), false}))
                return true;
    return false;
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
        return FAIL(
            STAVE_ERROR_INPUT,
            "%s: line 1 of the table counts up from 0, so it may be a header or a row; pass "
            "--header yes or --header no",
            path);
    }
    *header = seen->words && !seen->numbers && !seen->repeated_words;
    return STAVE_OK;
}

stave_status infer_header(const dialect *form, const sampled_record *records, int64_t count,
                          const stave_options *options, const char *path, header_verdict *header) {
    column_profile *columns;
    const int64_t width = records[0].cells;
    TRY(ALLOCATE(columns, width));
    profile_columns(form, records, count, columns);
    const evidence seen = weigh(columns, width);
    const bool starts_empty = columns[0].top.begin == columns[0].top.end;
    const bool named = names_a_column(options, columns, width);
    free(columns);
    header->present = named;
    if (!named) TRY(decide(&seen, starts_empty, path, &header->present));
    header->guessed = header->present && !named && !seen.words_over_numbers && !seen.numbers;
    return STAVE_OK;
}
