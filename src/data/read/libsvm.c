// Reads one record of LibSVM text: a label, then index:value entries.
#include <inttypes.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "data/quote.h"
#include "data/read/text.h"

enum { RECOGNISED_RECORDS = 32 };

static bool is_space(char c) {
    return c == ' ' || c == '\t';
}

// Returns false at the record's end, or at a comment.
static bool next_token(const char **at, const char *end, cell *token) {
    const char *p = *at;
    while (p < end && is_space(*p)) p++;
    token->begin = p;
    while (p < end && !is_space(*p) && *p != '#') p++;
    *at = token->end = p;
    token->quoted = false;
    return p > token->begin;
}

static bool holds(cell token, char c) {
    return memchr(token.begin, c, (size_t)(token.end - token.begin)) != NULL;
}

static bool is_query(cell token) {
    return token.end - token.begin > 4 && memcmp(token.begin, "qid:", 4) == 0;
}

// Splits index:value, leaving the value in `token`. Returns -1 if it has another form, and at most
// MAX_COLUMNS.
static int64_t split_entry(cell *token) {
    const char *at = token->begin;
    int64_t index = 0;
    for (; at < token->end && is_digit(*at); at++)
        index = min_i64(index * 10 + (*at - '0'), MAX_COLUMNS);
    if (at == token->begin || at + 1 >= token->end || *at != ':') return -1;
    token->begin = at + 1;
    return index;
}

static bool has_separator(cell token) {
    return holds(token, ',') || holds(token, ';') || holds(token, '|');
}

bool libsvm_recognise(const char *begin, const char *end, bool *labelled) {
    const dialect form = {.separator = ' '};
    int64_t rows = 0, entries = 0, others = 0;
    record line;
    while (rows < RECOGNISED_RECORDS && next_record(&form, &begin, end, &line)) {
        cell token;
        int64_t count = 0;
        for (const char *at = line.begin; next_token(&at, line.end, &token); count++) {
            const bool entry = is_query(token) || (split_entry(&token) >= 0 && !holds(token, ':'));
            if (!rows && !count) *labelled = !entry;
            entries += entry && !has_separator(token);
            others += has_separator(token) || (count && !entry);
        }
        if (others && !entries) return false; // a header, or a row of a delimited table
        rows += count > 0 && entries;
    }
    return entries > 2 * others;
}

static bool is_row(const text_reader *reader, const record *line) {
    const char *at = line->begin;
    cell token;
    return next_token(&at, line->end, &token);
}

static int compare_indices(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

static stave_status refuse_repeats(text_pool *list) {
    int32_t *indices = (void *)list->bytes;
    const size_t count = (size_t)list->size / sizeof *indices;
    qsort(indices, count, sizeof *indices, compare_indices);
    for (size_t i = 1; i < count; i++)
        if (indices[i] == indices[i - 1])
            return FAIL(STAVE_ERROR_INPUT, ": index %d is given twice", indices[i]);
    return STAVE_OK;
}

static stave_status survey_record(const text_reader *reader, const record *line, text_pool *scratch,
                                  record_facts *facts) {
    const char *at = line->begin;
    cell token;
    if (reader->labelled && next_token(&at, line->end, &token)) {
        if (holds(token, ':') || holds(token, ','))
            return FAIL(STAVE_ERROR_INPUT, ": a LibSVM row starts with one label, not %s",
                        quote_span(token.begin, token.end).text);
        facts->roles[ROLE_LABEL] = token;
    }
    bool ascending = true;
    scratch->size = 0;
    while (next_token(&at, line->end, &token)) {
        if (is_query(token)) continue;
        cell value = token;
        const int32_t index = (int32_t)split_entry(&value);
        if (index < 0)
            return FAIL(STAVE_ERROR_INPUT, ": %s is not a LibSVM entry, index:value",
                        quote_span(token.begin, token.end).text);
        if (index >= MAX_COLUMNS)
            return FAIL(STAVE_ERROR_INPUT,
                        ": the index in %s is past the limit of %" PRId64 " columns",
                        quote_span(token.begin, token.end).text, MAX_COLUMNS);
        ascending = ascending && index >= facts->fields;
        facts->fields = max_i64(facts->fields, index + 1);
        TRY(pool_append(scratch, &index, sizeof index));
    }
    return ascending ? STAVE_OK : refuse_repeats(scratch);
}

static stave_status convert_record(const text_reader *reader, const record *line,
                                   const field_picks *picks, float *out, int64_t *merged) {
    memset(out, 0, (size_t)picks->count * sizeof *out);
    cell token;
    for (const char *at = line->begin; next_token(&at, line->end, &token);) {
        const int64_t field = split_entry(&token); // the label and the query are not entries
        if (field < 0 || field >= reader->base.fields || picks->place_of[field] < 0) continue;
        double value = 0;
        const bool plain = !reader->form.missing_number_count &&
                           read_plain_number(token.begin, token.end, '.', &value) == token.end;
        if (!plain && cell_value(&reader->form, token, &value) == CELL_WORD)
            return FAIL(STAVE_ERROR_INPUT, ", column %" PRId64 ": %s is not a number", field,
                        quote_span(token.begin, token.end).text);
        out[picks->place_of[field]] = saturate(value);
        if (field < *merged && integer_merges(value)) *merged = field;
    }
    return STAVE_OK;
}

const text_format libsvm_format = {is_row, survey_record, convert_record};
