// Reading --monotone and --interactions, in Stave's spelling, XGBoost's and LightGBM's.
#include "tree/constraints.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/exchange.h"

typedef struct {
    const categories *lists;
    column_names known;
    column_finder finder; // of the option in hand
    constraints *out;
    int64_t plain, named; // items of --monotone without a column, and with one
    int64_t group, group_capacity;
    const column_observer *observer; // or NULL
} parser;

enum { FOREIGN = -1 };

static char *trimmed(char *text) {
    while (isspace((unsigned char)*text)) text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);) text[--end] = 0;
    return text;
}

// Takes off one pair of brackets of any kind.
static char *unwrapped(char *text) {
    text = trimmed(text);
    const size_t length = strlen(text);
    const char ends[] = {text[0], text[length > 1 ? length - 1 : length], '\0'};
    if (strcmp(ends, "()") != 0 && strcmp(ends, "[]") != 0 && strcmp(ends, "{}") != 0) return text;
    text[length - 1] = '\0';
    return trimmed(text + 1);
}

// Takes off quotes of either kind, as Python and JSON put them round a name. Within double quotes,
// two stand for one, as in a CSV file.
static char *unquoted(char *name) {
    const size_t length = strlen(name);
    const char mark = name[0];
    if (length < 2 || (mark != '\'' && mark != '"') || name[length - 1] != mark) return name;
    name[length - 1] = '\0';
    char *to = name;
    for (const char *at = name + 1; *at; at++) {
        *to++ = *at;
        at += mark == '"' && at[0] == '"' && at[1] == '"';
    }
    *to = '\0';
    return name;
}

static stave_status find_column(const parser *reading, const char *option, char *name,
                                int32_t *column) {
    name = unquoted(trimmed(name));
    const stave_status status = column_choose(&reading->finder, option, name, column);
    if (!reading->observer) return status;
    if (status) *column = FOREIGN;
    return reading->observer->note(reading->observer->context, name, !status);
}

// Ends the text at its next `mark` character outside double quotes. Returns what follows that, or
// NULL if there is none.
static char *cut_at(char *text, char mark) {
    for (bool quoted = false; *text; text++) {
        quoted ^= *text == '"';
        if (quoted || *text != mark) continue;
        *text = '\0';
        return text + 1;
    }
    return NULL;
}

static stave_status read_sign(const char *text, int8_t *sign) {
    static const char *const SIGNS[] = {"-1", "0", "1", "+1"};
    for (int i = 0; i < 4; i++) {
        if (strcmp(text, SIGNS[i]) != 0) continue;
        *sign = (int8_t)min_i64(i - 1, 1);
        return STAVE_OK;
    }
    return FAIL(STAVE_ERROR_USAGE,
                "--monotone: \"%.100s\" is not +1, 0 or -1; write it as in age:+1,debt:-1", text);
}

static stave_status take_monotone(parser *reading, char *item) {
    char *colon = strrchr(item, ':');
    int8_t sign = 0;
    TRY(read_sign(trimmed(colon ? colon + 1 : item), &sign));
    int32_t column = (int32_t)reading->plain;
    if (colon) {
        *colon = '\0';
        reading->named++;
        TRY(find_column(reading, "monotone", item, &column));
        if (column == FOREIGN) return STAVE_OK;
        if (reading->out->monotone[column] && reading->out->monotone[column] != sign)
            return FAIL(STAVE_ERROR_USAGE,
                        "--monotone gives %.100s two directions; give each column only one", item);
    } else if (reading->plain++ >= reading->known.columns) {
        return STAVE_OK;
    }
    reading->out->monotone[column] = sign;
    reading->out->any_monotone |= sign != 0;
    if (sign && reading->lists && reading->lists[column].count)
        return FAIL(STAVE_ERROR_USAGE,
                    "--monotone: column %lld%s%.100s is categorical, so has no order; take it out "
                    "of --monotone",
                    (long long)column_file_index(&reading->known, column),
                    reading->known.names ? ", " : "",
                    reading->known.names ? reading->known.names[column] : "");
    return STAVE_OK;
}

static stave_status read_monotone(parser *reading, char *text) {
    const int64_t columns = reading->known.columns;
    text = unwrapped(text);
    if (!*text) return STAVE_OK;
    TRY(ALLOCATE(reading->out->monotone, columns));
    for (char *next; text; text = next) {
        next = cut_at(text, ',');
        if (next || *trimmed(text)) TRY(take_monotone(reading, text));
    }
    if (reading->plain && reading->named)
        return FAIL(STAVE_ERROR_USAGE,
                    "--monotone mixes COLUMN:SIGN with signs alone; either name every column, as "
                    "in age:+1,debt:-1, or give one sign for each feature, as in 1,0,-1");
    if (reading->plain && reading->plain != columns)
        return FAIL(STAVE_ERROR_USAGE,
                    "--monotone has %lld signs for %lld features; give one sign for each feature, "
                    "or name the "
                    "columns as in age:+1",
                    (long long)reading->plain, (long long)columns);
    return STAVE_OK;
}

static stave_status take_group(parser *reading, char *list) {
    for (char *next; list; list = next) {
        next = cut_at(list, ',');
        if (!*trimmed(list)) continue;
        int32_t column;
        TRY(find_column(reading, "interactions", list, &column));
        if (column == FOREIGN) continue;
        constraints *out = reading->out;
        TRY(RESERVE(out->groups, reading->group_capacity, out->group_words + 1));
        out->groups[out->group_words++] = (group_word){column, (int32_t)(reading->group / 64),
                                                       (uint64_t)1 << reading->group % 64};
    }
    reading->group++;
    return STAVE_OK;
}

static int compare_words(const void *a, const void *b) {
    const group_word *x = a, *y = b;
    return x->column != y->column ? x->column - y->column : x->word - y->word;
}

// Sorts the group words, and merges those of the same column and word number.
static void merge_words(constraints *out) {
    if (!out->group_words) return;
    qsort(out->groups, (size_t)out->group_words, sizeof *out->groups, compare_words);
    int64_t last = 0;
    for (int64_t i = 1; i < out->group_words; i++)
        if (compare_words(&out->groups[last], &out->groups[i]) == 0)
            out->groups[last].bits |= out->groups[i].bits;
        else
            out->groups[++last] = out->groups[i];
    out->group_words = last + 1;
}

static stave_status read_interactions(parser *reading, char *text) {
    text = trimmed(text);
    const char *second = *text ? text + 1 + strspn(text + 1, " \t\r\n") : text;
    if (*second == '[' || (*second == ']' && !second[1]) || *second == ')') text = unwrapped(text);
    while (*text) {
        char *rest = *text == '[' ? cut_at(text, ']') : NULL;
        if (!rest)
            return FAIL(
                STAVE_ERROR_USAGE,
                "--interactions must be groups in brackets, as in [a,b],[b,c], not \"%.100s\"",
                text);
        TRY(take_group(reading, text + 1));
        text = rest + strspn(rest, ", \t\r\n");
    }
    reading->out->any_group = reading->group > 0;
    merge_words(reading->out);
    return STAVE_OK;
}

static stave_status read_option(parser *reading, const char *value,
                                stave_status (*read)(parser *, char *)) {
    if (!value) return STAVE_OK;
    char *text;
    TRY(host_copy_text(&text, value));
    stave_status status = column_finder_open(&reading->finder, &reading->known);
    reading->finder.terse = reading->observer != NULL;
    if (!status) status = read(reading, text);
    column_finder_close(&reading->finder);
    free(text);
    return status;
}

static stave_status read_options(parser *reading, const stave_options *options) {
    TRY(read_option(reading, options->monotone, read_monotone));
    return read_option(reading, options->interactions, read_interactions);
}

stave_status constraints_read(column_names known, const categories *lists,
                              const stave_options *options, constraints *out) {
    *out = (constraints){0};
    parser reading = {.lists = lists, .known = known, .out = out};
    return read_options(&reading, options);
}

stave_status constraints_add_own(const shard *data, const stave_options *options,
                                 const column_observer *observer, constraints *out) {
    const column_span span = shard_own_columns(data);
    const column_names known = {data->schema.names ? data->schema.names + span.first : NULL,
                                span.count, data->schema.dropped, data->schema.dropped_count,
                                false};
    const categories *lists = data->schema.categories ? data->schema.categories + span.first : NULL;
    parser reading = {.lists = lists, .known = known, .out = out, .observer = observer};
    return read_options(&reading, options);
}

stave_status constraints_for_shard(const shard *data, const stave_options *options,
                                   constraints *out) {
    const exchange_ops *exchange = exchange_of(data->ranks);
    if (exchange->read_constraints) return exchange->read_constraints(data, options, out);
    *out = (constraints){0};
    return comm_agree(data->ranks, constraints_add_own(data, options, NULL, out));
}
