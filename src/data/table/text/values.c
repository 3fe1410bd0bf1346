// What a cell's text means: a number, a missing value or a word.
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/text/cells.h"

enum { LONGEST_RESPELT = 128 }; // bytes of a number that is copied to change its marks

static const char *const usual_missing[] = {"na", "nan", "null", "?", "n/a", "#n/a", "<na>"};

static bool is_whole_number(const char *begin, const char *end, double *value) {
    return begin < end && number_parse(begin, end, value) == end;
}

stave_status dialect_set_missing(dialect *form, const char *list) {
    if (!list) return STAVE_OK;
    const int64_t most = (int64_t)strlen(list) + 1;
    TRY(ALLOCATE(form->missing, most));
    TRY(ALLOCATE(form->missing_numbers, most));
    const dialect commas = {.separator = ','};
    cell text;
    for (const char *at = list; next_cell(&commas, &at, list + most - 1, &text);) {
        text_pool copy = {0};
        const stave_status status = pool_add_cell(&copy, text);
        form->missing[form->missing_count++] = copy.bytes;
        TRY(status);
        form->missing_number_count += is_whole_number(
            text.begin, text.end, &form->missing_numbers[form->missing_number_count]);
    }
    return STAVE_OK;
}

stave_status list_usual_missing(text_pool *list) {
    for (size_t i = 0; i < sizeof usual_missing / sizeof *usual_missing; i++) {
        if (i) TRY(pool_append(list, ",", 1));
        TRY(pool_append(list, usual_missing[i], (int64_t)strlen(usual_missing[i])));
    }
    return STAVE_OK;
}

void dialect_clear(dialect *form) {
    host_free_texts(form->missing, form->missing_count);
    free(form->missing_numbers);
}

// Not strncasecmp(), which follows the locale.
static char lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c | ' ' : c);
}

bool cell_spells(cell text, const char *word) {
    for (; text.begin < text.end && *word; text.begin++, word++)
        if (lower(*text.begin) != lower(*word)) return false;
    return text.begin == text.end && !*word;
}

static bool spells_missing(const dialect *form, cell text) {
    const char *const *words = form->missing ? (const char *const *)form->missing : usual_missing;
    const int64_t count = form->missing ? form->missing_count
                                        : (int64_t)(sizeof usual_missing / sizeof *usual_missing);
    for (int64_t i = 0; i < count; i++)
        if (cell_spells(text, words[i])) return true;
    return false;
}

bool record_names_total(const dialect *form, const record *line) {
    static const char *const words[] = {"total", "totals", "grand total", "sum"};
    cell text = {0};
    for (const char *at = line->begin; text.begin == text.end;)
        if (!next_cell(form, &at, line->end, &text)) return false;
    text.end -= text.end[-1] == ':';
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (cell_spells(text, words[i])) return true;
    return false;
}

bool has_digit_groups(cell text, char mark) {
    const char *at = text.begin + (text.begin < text.end && strchr("+-", *text.begin));
    const char *const first = at;
    while (at < text.end && is_digit(*at)) at++;
    if (at == first || at - first > 3 || *first == '0' || at == text.end) return false;
    while (text.end - at >= 4 && at[0] == mark && is_digit(at[1]) && is_digit(at[2]) &&
           is_digit(at[3]))
        at += 4;
    return at == text.end;
}

// Reads a number that has a decimal comma, or the typographic minus sign.
static bool read_respelt(cell text, bool comma, double *value) {
    static const char minus[] = "\xe2\x88\x92";
    char copy[LONGEST_RESPELT];
    if (text.end - text.begin > LONGEST_RESPELT) return false;
    char *end = copy;
    for (const char *at = text.begin; at < text.end; at++) {
        const bool is_minus = text.end - at >= 3 && memcmp(at, minus, 3) == 0;
        *end++ = (char)(is_minus ? '-' : comma && *at == ',' ? '.' : *at);
        at += is_minus ? 2 : 0;
    }
    return is_whole_number(copy, end, value);
}

// Whether it starts with something that no number, "inf", "nan", "true" or "false" starts with.
static bool starts_as_word(cell text) {
    const char first = lower(*text.begin);
    return first >= ':' && first <= 'z' && first != 'i' && first != 'n' && first != 't' &&
           first != 'f';
}

static cell_kind read_number(const dialect *form, cell text, double *value) {
    if (starts_as_word(text)) return CELL_WORD;
    if (is_whole_number(text.begin, text.end, value))
        return form->decimal == ',' && has_digit_groups(text, '.') ? CELL_AMBIGUOUS : CELL_NUMBER;
    if (read_respelt(text, form->decimal != '.', value))
        return form->decimal != ',' && has_digit_groups(text, ',') ? CELL_AMBIGUOUS : CELL_NUMBER;
    *value = cell_spells(text, "true");
    return cell_spells(text, "true") || cell_spells(text, "false") ? CELL_NUMBER : CELL_WORD;
}

cell_kind cell_value(const dialect *form, cell text, double *value) {
    text = trim_cell(text);
    *value = NAN;
    if (text.begin == text.end) return CELL_MISSING;
    if ((form->missing || lower(*text.begin) == 'n') && spells_missing(form, text))
        return CELL_MISSING;
    double number = NAN;
    const cell_kind kind = read_number(form, text, &number);
    if (kind != CELL_NUMBER) return spells_missing(form, text) ? CELL_MISSING : kind;
    for (int64_t i = 0; i < form->missing_number_count; i++)
        if (number == form->missing_numbers[i]) return CELL_MISSING;
    *value = number;
    return isnan(number) ? CELL_MISSING : CELL_NUMBER;
}

char cell_decimal_mark(cell text) {
    text = trim_cell(text);
    const size_t length = (size_t)(text.end - text.begin);
    const char mark = memchr(text.begin, ',', length) ? ',' : '.';
    double value;
    const bool proves = memchr(text.begin, mark, length) && !has_digit_groups(text, mark) &&
                        read_respelt(text, true, &value);
    return (char)(proves ? mark : 0);
}

// The length of the sign that starts at `at` and may stand beside a number, or 0.
static size_t symbol_at(const char *at, const char *end) {
    // Also the minus sign, no-break spaces, and the signs of the euro, pound, yen and rupee.
    static const char *const signs[] = {"+",      "-",      "$",      "%",      "(",      ")",
                                        "'",      "\"",     "=",      " ",      "\u2212", "\u00a0",
                                        "\u202f", "\u20ac", "\u00a3", "\u00a5", "\u20b9", "\u2019"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        const size_t length = strlen(signs[i]);
        if ((size_t)(end - at) >= length && memcmp(at, signs[i], length) == 0) return length;
    }
    return 0;
}

// As 18.02.2024, 1.2.2024, 18.02.24 or 2024.02.18.
static bool is_dotted_date(cell text) {
    int64_t digits[3] = {0}, part = 0;
    for (const char *at = text.begin; at < text.end; at++) {
        if (is_digit(*at))
            digits[part]++;
        else if (*at != '.' || ++part == 3)
            return false;
    }
    const int64_t year = max_i64(digits[0], digits[2]), day = min_i64(digits[0], digits[2]);
    if (year == 2) return day == 2 && digits[1] == 2;
    return year == 4 && day >= 1 && day <= 2 && digits[1] >= 1 && digits[1] <= 2;
}

bool is_formatted_number(cell text) {
    if (is_dotted_date(text)) return false;
    const char *at = text.begin;
    for (size_t length; (length = symbol_at(at, text.end));) at += length;
    const char *const first = at;
    while (at < text.end) {
        // A hyphen between digits makes a range or a date.
        const size_t mark = *at == ',' || *at == '.' ? 1 : *at == '-' ? 0 : symbol_at(at, text.end);
        if (at + mark >= text.end || !is_digit(at[mark])) break;
        at += mark + 1;
    }
    if (at == first) return false;
    for (size_t length; *at != '+' && (length = symbol_at(at, text.end));) at += length;
    return at == text.end;
}

const char *cell_fault(cell text, cell_kind kind) {
    if (kind == CELL_AMBIGUOUS)
        return "is ambiguous, as the mark may be decimal or may group thousands; write numbers "
               "with a decimal point and no thousands separator";
    if (is_formatted_number(trim_cell(text)))
        return "is not a plain number; write numbers with one decimal mark throughout and no "
               "thousands separator or other sign, or train with the column in --categorical or "
               "--ignore";
    return "is not a number, in a column of numbers; if it means a missing value, list it in "
           "--missing, or else train with the column in --categorical or --ignore";
}
