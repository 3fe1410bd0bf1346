// Splits delimited text into records and cells, and reads a cell's value. The text must be followed
// by a zero byte.
#pragma once

#include <string.h>

#include "base/arithmetic.h"
#include "base/number.h"
#include "base/quote.h"
#include "data/table/text/text_pool.h"

BEGIN_C

#define MAX_RECORD_BYTES ((int64_t)128 << 20)
#define NOT_UTF8 "is not UTF-8; save the table as UTF-8"

typedef struct {
    char separator; // a space stands for any run of spaces and tabs
    bool quotes;    // whether double quotes can enclose a cell
    char decimal;   // '.' or ',' where the first rows show which; else 0
    // The caller's spellings of a missing value, and those of them that are numbers.
    char **missing;
    double *missing_numbers;
    int64_t missing_count, missing_number_count;
} dialect;

// `list` is comma-separated, or NULL for the usual spellings.
stave_status dialect_set_missing(dialect *form, const char *list);
// Appends the usual spellings as such a list, without a terminator.
stave_status list_usual_missing(text_pool *list);
void dialect_clear(dialect *form);

// Whether `c` is space that may surround a cell.
static inline bool is_padding(const dialect *form, char c) {
    return c == ' ' || (c == '\t' && form->separator != '\t');
}

static inline bool is_digit(char c) {
    return (unsigned)(c - '0') < 10;
}

// Whether a quote at `at` would open a quoted cell. If only padding lies between `begin` and `at`,
// the text cannot tell, and `at_start` is returned.
bool opens_cell(const dialect *form, const char *begin, const char *at, bool at_start);

static inline const char *skip_byte_order_marks(const char *at) {
    while (at[0] == '\xef' && at[1] == '\xbb' && at[2] == '\xbf') at += 3;
    return at;
}

// CRLF counts once.
int64_t count_line_breaks(const char *begin, const char *end);

// A line, or several where quotes enclose line breaks, without its last line break.
typedef struct {
    const char *begin, *end;
    bool quoted;       // some cell is in quotes
    int64_t hidden;    // separators within quotes, which end no cell
    const char *fault; // why it cannot be read, or NULL
} record;

// The fast way to find a record's end. It returns the first line break or zero byte, or `end`, and
// sets `quoted` and `hidden`. If that position is within quotes, or a quote opens anywhere but at a
// cell's first byte, the line is not simple: it returns `line->begin` and sets nothing.
const char *skip_simple_line(const dialect *form, const char *end, record *line);
// Reads the record at `*at`, and moves past it. Returns false at `end`.
bool next_record(const dialect *form, const char **at, const char *end, record *out);
// Whether it holds only padding or, if `or_separators`, only padding and separators.
bool record_is_blank(const dialect *form, const record *line, bool or_separators);
int64_t count_cells(const dialect *form, const record *line);

// A cell's text, without its padding and enclosing quotes.
typedef struct {
    const char *begin, *end;
    bool quoted; // quotes within are doubled
} cell;

// `at` starts as the record's beginning, and is past `end` after the last cell.
bool next_cell(const dialect *form, const char **at, const char *end, cell *out);
// Takes spaces, tabs and no-break spaces off both ends.
void trim_spaces(cell *text);
static inline cell trim_cell(cell text) {
    if (text.begin < text.end &&
        ((signed char)*text.begin <= ' ' || (signed char)text.end[-1] <= ' '))
        trim_spaces(&text);
    return text;
}
// Moves past `count` of a record's cells.
const char *skip_cells(const dialect *form, const record *line, const char *at, int64_t count);
// Makes doubled quotes single, for which it uses `scratch`.
stave_status unquote_cell(cell *text, text_pool *scratch);
// Trims a cell and unquotes it, which gives the word that it stands for.
static inline stave_status cell_word(cell *text, text_pool *scratch) {
    *text = trim_cell(*text);
    return text->quoted ? unquote_cell(text, scratch) : STAVE_OK;
}
// next_cell(), but quicker for the usual record, and it may leave padding for trim_cell().
static inline bool next_untrimmed_cell(const dialect *form, const record *line, const char **at,
                                       cell *out) {
    if (line->quoted || form->separator == ' ' || *at > line->end) {
        const char *next = *at; // copies, so that the caller's own can stay in registers
        cell text = {next, next, false};
        const bool found = next_cell(form, &next, line->end, &text);
        *at = next;
        *out = text;
        return found;
    }
    const char *end = memchr(*at, form->separator, (size_t)(line->end - *at));
    *out = (cell){*at + (**at == ' '), end ? end : line->end, false};
    *at = out->end + 1;
    return true;
}
// Adds the cell's text, with doubled quotes made single.
stave_status pool_add_cell(text_pool *pool, cell text);

typedef enum {
    CELL_NUMBER,
    CELL_MISSING,
    CELL_WORD,
    CELL_AMBIGUOUS, // such as 1,234
} cell_kind;

// `value` is NaN unless the cell is a number.
cell_kind cell_value(const dialect *form, cell text, double *value);
// Whether the text, which must be whole records, has only missing values and cells that look like
// numbers. It is much quicker than reading the cells.
bool only_numerals(const dialect *form, const char *begin, const char *end);
// Whether a word is a formatted number, with a currency sign, a percent sign or thousands
// separators.
bool is_formatted_number(cell text);
// Whether `text` is `word`, in any letter case.
bool cell_spells(cell text, const char *word);
// Whether `text` is UTF-8.
bool cell_is_utf8(cell text);
// The decimal mark that a cell proves its file to use, or 0.
char cell_decimal_mark(cell text);
// Whether it has the form of 1,234 or 12,345,678, with `mark` for the comma.
bool has_digit_groups(cell text, char mark);
// Whether the first cell that is not empty says "Total" or the like.
bool record_names_total(const dialect *form, const record *line);
// Why a cell that is neither a number nor missing cannot be read. In a message, it follows the
// cell's quoted text.
const char *cell_fault(cell text, cell_kind kind);

// Reads a number that has a digit before its decimal mark, and returns its end, or else NULL. Up
// to 15 digits, and a power of ten, are exact doubles, so their quotient is rounded correctly.
static inline const char *read_plain_number(const char *begin, const char *end, char mark,
                                            double *value) {
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    static const double signs[] = {1, -1};
    const bool negative = *begin == '-';
    const char *const first = begin + negative, *at = first;
    uint64_t digits = 0;
    while (is_digit(*at)) digits = digits * 10 + (uint64_t)(*at++ - '0');
    const int64_t whole = at - first;
    if (!whole) return NULL;
    int64_t places = 0;
    if (*at == mark) {
        const char *const fraction = ++at;
        while (is_digit(*at)) digits = digits * 10 + (uint64_t)(*at++ - '0');
        places = at - fraction;
    }
    if (whole + places > 15 || (*at | ' ') == 'e') {
        double parsed = 0; // so that a caller that ignores `value` pays for no arithmetic
        at = mark == '.' ? number_parse(begin, end, &parsed) : NULL;
        *value = parsed;
        return at;
    }
    *value = (double)(int64_t)digits / powers[places] * signs[negative];
    return at;
}

// Reads the cell at `*at` and moves past it, if it is a plain number, perhaps in quotes.
static inline bool read_plain_cell(char separator, char mark, const char **at, const char *end,
                                   double *value) {
    if (*at >= end) return false;
    const bool quoted = **at == '"';
    const char *after = read_plain_number(*at + (quoted | (**at == ' ')), end, mark, value);
    if (!after || (quoted && *after++ != '"')) return false;
    if (*after != separator && after != end) return false;
    *at = after + 1;
    return true;
}

static inline char decimal_mark(const dialect *form) {
    return form->decimal == ',' ? ',' : '.';
}

// Whether read_plain_cell() reads cells as cell_value() would.
static inline bool allows_plain_cells(const dialect *form) {
    return !form->missing_number_count && decimal_mark(form) != form->separator;
}

END_C
