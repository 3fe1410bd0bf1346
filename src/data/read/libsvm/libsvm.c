// Reads one record of LibSVM text: a label, then index:value entries.
#include <inttypes.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/quote.h"
#include "data/read/text/text.h"
#include "data/table/category/lookup.h"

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

static bool is_time_of_day(cell token) {
    const int64_t hours = split_entry(&token);
    return hours >= 0 && hours <= 24 && token.end - token.begin == 2 && is_digit(token.begin[0]) &&
           token.begin[0] < '6' && is_digit(token.begin[1]);
}

bool libsvm_recognise(const char *begin, const char *end, libsvm_traits *traits) {
    const dialect form = {.separator = ' '};
    int64_t rows = 0, entries = 0, others = 0, times = 0;
    record line;
    while (rows < RECOGNISED_RECORDS && next_record(&form, &begin, end, &line)) {
        cell token;
        int64_t count = 0;
        for (const char *at = line.begin; next_token(&at, line.end, &token); count++) {
            times += is_time_of_day(token);
            const bool entry = is_query(token) || (split_entry(&token) >= 0 && !holds(token, ':'));
            if (!rows && !count) traits->labelled = !entry;
            entries += entry && !has_separator(token);
            others += has_separator(token) || (count && !entry);
        }
        if (others && !entries) return false; // a header, or a row of a delimited table
        rows += count > 0 && entries;
    }
    traits->like_times = times == entries;
    return entries > 2 * others;
}

static bool is_row(const text_reader *reader, const record *line) {
    const char *at = line->begin;
    cell token;
    return next_token(&at, line->end, &token) || (reader->keeps_empty && at == line->end);
}

typedef struct {
    int32_t index;
    float value;
} entry;

static int compare_entries(const void *a, const void *b) {
    return ((const entry *)a)->index - ((const entry *)b)->index;
}

// Sorts a list of entries, and returns them.
static const entry *sort_entries(text_pool *list, int64_t *count) {
    *count = list->size / (int64_t)sizeof(entry);
    if (*count) qsort(list->bytes, (size_t)*count, sizeof(entry), compare_entries);
    return (const void *)list->bytes;
}

static stave_status refuse_repeats(const record *line, text_pool *scratch) {
    scratch->size = 0;
    cell token;
    for (const char *at = line->begin; next_token(&at, line->end, &token);) {
        const entry next = {(int32_t)split_entry(&token), 0};
        if (next.index >= 0) TRY(pool_append(scratch, &next, sizeof next));
    }
    int64_t count;
    const entry *entries = sort_entries(scratch, &count);
    for (int64_t i = 1; i < count; i++)
        if (entries[i].index == entries[i - 1].index)
            return FAIL(STAVE_ERROR_INPUT, ": index %d is given twice", entries[i].index);
    return STAVE_OK;
}

static stave_status inspect_record(const text_reader *reader, const record *line, text_slot *slot,
                                   record_info *info) {
    const char *at = line->begin;
    cell token, query = {at, at, false};
    if (reader->labelled && next_token(&at, line->end, &token)) {
        if (holds(token, ':') || holds(token, ','))
            return FAIL(STAVE_ERROR_INPUT, ": a LibSVM row starts with one label, not %s",
                        quote_span(token.begin, token.end).text);
        info->roles[ROLE_LABEL] = token;
    }
    bool ascending = true;
    int64_t fields = 0;
    while (next_token(&at, line->end, &token)) {
        cell value = token;
        const int64_t index = split_entry(&value);
        if (index < 0 && is_query(token) && query.begin == query.end) {
            query = (cell){token.begin + strlen("qid:"), token.end, false};
            continue;
        }
        if (index < 0)
            return FAIL(STAVE_ERROR_INPUT, ": %s is not a LibSVM entry, index:value",
                        quote_span(token.begin, token.end).text);
        if (index >= MAX_COLUMNS)
            return FAIL(STAVE_ERROR_INPUT,
                        ": the index in %s is past the limit of %" PRId64 " columns",
                        quote_span(token.begin, token.end).text, MAX_COLUMNS);
        ascending = ascending && index >= fields;
        fields = max_i64(fields, index + 1);
    }
    info->fields = fields;
    if (reader->roles[ROLE_GROUP] != NO_FIELD) info->roles[ROLE_GROUP] = query;
    return ascending ? STAVE_OK : refuse_repeats(line, &slot->scratch);
}

static stave_status sort_cells(int32_t *columns, float *values, int64_t count, text_pool *scratch) {
    scratch->size = 0;
    for (int64_t i = 0; i < count; i++)
        TRY(pool_append(scratch, &(entry){columns[i], values[i]}, sizeof(entry)));
    const entry *entries = sort_entries(scratch, &count);
    for (int64_t i = 0; i < count; i++) {
        columns[i] = entries[i].index;
        values[i] = entries[i].value;
    }
    return STAVE_OK;
}

// ---- Columns whose categories are words, as integers are that float32 would merge ----

// Returns false if the entry's value is missing, or is no number.
static bool entry_word(const text_reader *reader, cell value, number_word *word) {
    double number;
    if (cell_value(&reader->form, value, &number) != CELL_NUMBER) return false;
    if (!number_word_read(value, word)) *word = number_word_of(number, 0);
    return true;
}

// What a search finds in one field.
typedef struct {
    word_set *words; // NULL if the field is not searched
    int64_t entries;
} field_words;

// Counts the rows of positive weight in `*rows`.
static stave_status collect_block(text_reader *reader, int64_t block, const float *weights,
                                  field_words *fields, int64_t *rows) {
    text_slot *slot = &reader->slots[0];
    TRY(text_load_block(reader, slot, block));
    int64_t row = reader->blocks[block].row;
    record line;
    for (const char *next = slot->text;
         row < reader->blocks[block + 1].row &&
         next_record(&reader->form, &next, slot->text + slot->size, &line);) {
        if (!is_row(reader, &line)) continue;
        const bool counts = !weights || weights[row] > 0;
        row++;
        if (!counts) continue;
        ++*rows;
        cell token;
        for (const char *at = line.begin; next_token(&at, line.end, &token);) {
            const int64_t field = split_entry(&token);
            if (field < 0 || field >= reader->base.fields || !fields[field].words) continue;
            fields[field].entries++;
            number_word word;
            if (entry_word(reader, token, &word))
                TRY(lookup_collect(&reader->base.categories.lookups[field], &word,
                                   fields[field].words));
        }
    }
    return STAVE_OK;
}

stave_status libsvm_find_words(text_reader *reader, const float *weights, const uint8_t *kinds,
                               word_set *words) {
    const table_reader *base = &reader->base;
    field_words *fields;
    TRY(ALLOCATE(fields, base->fields));
    for (int64_t c = 0; c < base->use.feature_count; c++)
        if (kinds[c] == COLUMN_WORDS) fields[base->use.features[c]].words = &words[c];
    stave_status status = STAVE_OK;
    int64_t rows = 0;
    for (int64_t block = 0; !status && block < reader->block_count; block++)
        status = collect_block(reader, block, weights, fields, &rows);
    const number_word zero = number_word_of(0, 0);
    for (int64_t field = 0; !status && field < base->fields; field++)
        if (fields[field].words && fields[field].entries < rows)
            status = lookup_collect(&base->categories.lookups[field], &zero, fields[field].words);
    free(fields);
    return status;
}

// The code of an entry's word, or NaN.
static float entry_code(const text_reader *reader, int64_t field, cell value, conversion *out) {
    number_word word;
    if (!entry_word(reader, value, &word)) return NAN;
    const int32_t code = lookup_find_number(&reader->base.categories.lookups[field], &word);
    if (code < 0) out->unseen_field = min_i64(out->unseen_field, field);
    return code < 0 ? NAN : (float)code;
}

static int compare_columns(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

// Gives the row, which has `count` sorted cells so far, the code of "0" where it lacks a word.
static stave_status add_absent_words(const text_reader *reader, int64_t count, conversion *out) {
    const table_reader *base = &reader->base;
    sparse_rows *rows = out->sparse;
    int32_t *columns = rows->columns + rows->row_start[rows->rows - 1];
    float *values = rows->values + rows->row_start[rows->rows - 1];
    int64_t end = count;
    for (int64_t i = 0; i < base->categories.word_field_count; i++) {
        const int32_t field = base->categories.word_fields[i], column = out->picks->index_of[field];
        if (column < 0 || bsearch(&column, columns, (size_t)count, sizeof column, compare_columns))
            continue;
        if (base->use.recoded.columns && isnan(recode_absent(base->use.recoded, field))) continue;
        columns[end] = column;
        values[end++] = entry_code(reader, field, whole_word("0"), out);
    }
    rows->row_start[rows->rows] += end - count;
    return end > count ? sort_cells(columns, values, end, &out->slot->scratch) : STAVE_OK;
}

// ---- Converting ----

static stave_status convert_record(const text_reader *reader, const record *line, conversion *out) {
    enum { SHORTEST_ENTRY = 4 }; // with its space
    sparse_rows *rows = out->sparse;
    const int64_t first = rows->row_start[rows->rows];
    TRY(sparse_rows_reserve(rows, rows->rows + 1,
                            first + (line->end - line->begin) / SHORTEST_ENTRY + 1 +
                                reader->base.categories.word_field_count));
    int32_t *columns = rows->columns + first;
    float *values = rows->values + first;
    int64_t count = 0;
    bool ascending = true;
    cell token;
    for (const char *at = line->begin; next_token(&at, line->end, &token);) {
        const int64_t field = split_entry(&token); // the label and the query are not entries
        if (field < 0 || field >= reader->base.fields || out->picks->index_of[field] < 0) continue;
        if (field < reader->kept_count && !reader->kept[field]) continue;
        double value = 0;
        const bool plain = !reader->form.missing_number_count &&
                           read_plain_number(token.begin, token.end, '.', &value) == token.end;
        if (!plain && cell_value(&reader->form, token, &value) >= CELL_WORD)
            return FAIL(STAVE_ERROR_INPUT, ", column %" PRId64 ": %s is not a number", field,
                        quote_span(token.begin, token.end).text);
        const int kind =
            reader->base.categories.kinds ? reader->base.categories.kinds[field] : COLUMN_NUMBERS;
        if (kind == COLUMN_WORDS) value = entry_code(reader, field, token, out);
        if (kind == COLUMN_CODES &&
            lookup_rules_out(&reader->base.categories.lookups[field], value))
            value = NAN;
        const bool recoded = reader->base.use.recoded.columns; // then a zero is not an absent entry
        if (recoded || reader->base.pass_mode.gives_remainders)
            value = text_adjust(&reader->base, field, value);
        if (field < out->merged_field && integer_merges(value)) out->merged_field = field;
        columns[count] = out->picks->index_of[field];
        values[count] = saturate(value);
        ascending = ascending && (!count || columns[count - 1] < columns[count]);
        count += recoded || kind == COLUMN_WORDS || values[count] != 0;
    }
    rows->row_start[++rows->rows] = first + count;
    if (!ascending) TRY(sort_cells(columns, values, count, &out->slot->scratch));
    return reader->base.categories.word_field_count ? add_absent_words(reader, count, out)
                                                    : STAVE_OK;
}

const text_format libsvm_format = {is_row, inspect_record, convert_record};
