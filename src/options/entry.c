// Works with one entry of the option table: finds it, describes it, and parses or formats its
// value.
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/spelling.h"
#include "options/peers.h"
#include "options/table.h"

stave_status option_find(const char *name, const option_entry **entry) {
    nearest_spelling nearest = {0};
    for (int i = 0; i < option_count; i++) {
        const stave_option *about = &option_table[i].about;
        if (spelling_listed(name, about->name) || spelling_listed(name, about->aliases)) {
            *entry = &option_table[i];
            return STAVE_OK;
        }
        spelling_consider(name, about->name, &nearest);
    }
    for (int i = 0; i < option_count; i++)
        spelling_consider(name, option_table[i].about.aliases, &nearest);
    for (int i = 0; i < peer_rule_count; i++)
        if (!spelling_listed(name, peer_rules[i].names))
            spelling_consider(name, peer_rules[i].names, &nearest);
    if (!nearest.text) return FAIL(STAVE_ERROR_USAGE, "unknown option --%.200s", name);
    return FAIL(STAVE_ERROR_USAGE, "unknown option --%s; did you mean --%.*s?", name,
                nearest.length, nearest.text);
}

const option_entry *option_named(const char *name) {
    int i = 0;
    while (i + 1 < option_count && strcmp(option_table[i].about.name, name) != 0) i++;
    return &option_table[i];
}

// ---- Describing ----

static int first_word_length(const char *list) {
    return (int)strcspn(list, " ");
}

static void describe_choices(const char *const *choices, char *text, size_t bytes) {
    size_t used = 0;
    for (int i = 0; choices[i] && used < bytes; i++) {
        const char *joint = i == 0 ? "" : choices[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(text + used, bytes - used, "%s%.*s", joint,
                                 first_word_length(choices[i]), choices[i]);
    }
}

static bool may_be_auto(const option_entry *entry) {
    return (entry->type == OPTION_INTEGER || entry->type == OPTION_REAL) &&
           !strcmp(entry->about.default_value, "auto");
}

static void describe_range(const option_entry *entry, char *text, size_t bytes) {
    const char *kind = entry->type == OPTION_INTEGER ? "a whole number" : "a number";
    if (isinf(entry->low))
        (void)snprintf(text, bytes, "%s", kind);
    else if (isinf(entry->high))
        (void)snprintf(text, bytes, entry->above_low ? "%s above %.0f" : "%s, %.0f or more", kind,
                       entry->low);
    else if (entry->below_high)
        (void)snprintf(text, bytes,
                       entry->above_low ? "%s above %.0f and below %.0f"
                                        : "%s, %.0f or more and below %.0f",
                       kind, entry->low, entry->high);
    else
        (void)snprintf(text, bytes,
                       entry->above_low ? "%s above %.0f, up to %.0f" : "%s from %.0f to %.0f",
                       kind, entry->low, entry->high);
}

void option_describe_values(const option_entry *entry, char *text, size_t bytes) {
    if (entry->type == OPTION_CHOICE)
        describe_choices(entry->about.choices, text, bytes);
    else if (entry->type != OPTION_TEXT)
        describe_range(entry, text, bytes);
    else if (bytes)
        text[0] = '\0';
}

static const number_list *list_of(const option_entry *entry, const stave_options *options) {
    return (const number_list *)((const char *)options + entry->list_offset);
}

static void format_list(const number_list *list, char *text, size_t bytes) {
    for (size_t i = 0, used = 0; i < (size_t)list->count && used < bytes; i++) {
        char number[NUMBER_BYTES];
        number_format(list->items[i], number);
        used += (size_t)snprintf(text + used, bytes - used, "%s%s", i ? "," : "", number);
    }
}

void option_format(const option_entry *entry, const stave_options *options, char *text,
                   size_t bytes) {
    const void *field = (const char *)options + entry->offset;
    if (entry->type == OPTION_TEXT) {
        const char *value = *(char *const *)field;
        (void)snprintf(text, bytes, value ? "\"%s\"" : "%s", value ? value : "not given");
    } else if (entry->list_offset && list_of(entry, options)->count) {
        format_list(list_of(entry, options), text, bytes);
    } else if (entry->type == OPTION_CHOICE) {
        const char *spellings = entry->about.choices[*(const int *)field];
        (void)snprintf(text, bytes, "%.*s", first_word_length(spellings), spellings);
    } else if (entry->type == OPTION_INTEGER ? *(const int64_t *)field == OPTION_AUTO
                                             : *(const double *)field == OPTION_AUTO) {
        (void)snprintf(text, bytes, "auto");
    } else if (entry->type == OPTION_INTEGER) {
        (void)snprintf(text, bytes, "%lld", (long long)*(const int64_t *)field);
    } else {
        char number[NUMBER_BYTES];
        number_format(*(const double *)field, number);
        (void)snprintf(text, bytes, "%s", number);
    }
}

char *option_whole_value(const option_entry *entry, const stave_options *options,
                         char spare[OPTION_VALUE_BYTES]) {
    option_format(entry, options, spare, OPTION_VALUE_BYTES);
    char *whole =
        entry->type == OPTION_TEXT ? *(char *const *)((const char *)options + entry->offset) : NULL;
    return whole ? whole : spare;
}

// ---- Parsing ----

static stave_status refuse_value(const option_entry *entry, const char *value) {
    char accepted[512];
    option_describe_values(entry, accepted, sizeof accepted);
    return FAIL(STAVE_ERROR_USAGE, "--%s must be %s, not \"%.200s\"", entry->about.name, accepted,
                value);
}

static stave_status parse_choice(const option_entry *entry, const char *value, int *field) {
    nearest_spelling nearest = {0};
    for (int i = 0; entry->about.choices[i]; i++) {
        if (spelling_listed(value, entry->about.choices[i])) {
            *field = i;
            return STAVE_OK;
        }
        spelling_consider(value, entry->about.choices[i], &nearest);
    }
    const stave_status status = refuse_value(entry, value);
    if (!nearest.text) return status;
    return FAIL(status, "%s; did you mean %.*s?", status_message(), nearest.length, nearest.text);
}

static stave_status parse_real(const option_entry *entry, const char *value, double *field) {
    const char *end = value + strlen(value);
    double number;
    if (number_parse(value, end, &number) != end || !isfinite(number) || number < entry->low ||
        number > entry->high || (entry->above_low && number == entry->low) ||
        (entry->below_high && number == entry->high))
        return refuse_value(entry, value);
    *field = number == 0 ? 0 : number; // -0 is 0
    return STAVE_OK;
}

// Plain digits are read exactly. "1e3" and "100.0", as scripts write them, are read as doubles.
static stave_status parse_integer(const option_entry *entry, const char *value, int64_t *field) {
    double number = 0;
    TRY(parse_real(entry, value, &number));
    char *end;
    errno = 0;
    const long long digits = strtoll(value, &end, 10);
    const bool exact = !*end && !errno;
    if (!exact && number >= 0x1p53)
        return FAIL(STAVE_ERROR_USAGE, "--%s %.200s is too large", entry->about.name, value);
    if (!exact && number != floor(number)) return refuse_value(entry, value);
    *field = exact ? digits : (int64_t)number;
    return STAVE_OK;
}

// Reads ascending numbers that are separated by commas, and may be in brackets, as XGBoost writes
// them. It changes `text`, which is a copy of `value`.
static stave_status split_list(const option_entry *entry, const char *value, char *text,
                               number_list *list) {
    const size_t length = strlen(text);
    if (length && strchr("[(", *text) && text[length - 1] == (*text == '[' ? ']' : ')')) {
        text[length - 1] = '\0';
        text++;
    }
    for (char *item; (item = strsep(&text, ",")); list->count++) {
        if (list->count == MAX_LISTED_NUMBERS)
            return FAIL(STAVE_ERROR_USAGE, "--%s takes at most %d numbers", entry->about.name,
                        MAX_LISTED_NUMBERS);
        item += strspn(item, " ");
        for (char *end = item + strlen(item); end > item && end[-1] == ' ';) *--end = '\0';
        TRY(parse_real(entry, item, &list->items[list->count]));
        if (list->count && list->items[list->count] <= list->items[list->count - 1])
            return FAIL(STAVE_ERROR_USAGE,
                        "--%s must list its numbers in ascending order, each once, not \"%.200s\"",
                        entry->about.name, value);
    }
    return STAVE_OK;
}

static stave_status parse_list(const option_entry *entry, const char *value, double *field,
                               stave_options *options) {
    char *copy;
    TRY(host_copy_text(&copy, value));
    number_list list = {0};
    const stave_status status = split_list(entry, value, copy, &list);
    free(copy);
    TRY(status);
    *field = list.items[0];
    *(number_list *)list_of(entry, options) = list.count > 1 ? list : (number_list){0};
    return STAVE_OK;
}

static stave_status replace_text(const char *value, char **field) {
    char *copy;
    TRY(host_copy_text(&copy, value));
    free(*field);
    *field = copy;
    return STAVE_OK;
}

stave_status option_parse(const option_entry *entry, const char *value, stave_options *options) {
    void *field = (char *)options + entry->offset;
    if (entry->type == OPTION_TEXT) return replace_text(value, (char **)field);
    if (entry->type == OPTION_CHOICE) return parse_choice(entry, value, field);
    if (entry->list_offset) return parse_list(entry, value, field, options);
    if (may_be_auto(entry) && spelling_listed(value, "auto")) {
        if (entry->type == OPTION_INTEGER)
            *(int64_t *)field = OPTION_AUTO;
        else
            *(double *)field = OPTION_AUTO;
        return STAVE_OK;
    }
    if (entry->type == OPTION_INTEGER) return parse_integer(entry, value, field);
    return parse_real(entry, value, field);
}

bool option_affects_trees(const option_entry *entry) {
    const stave_option *about = &entry->about;
    const bool shared =
        about->ranks_agree == AGREE_ALWAYS || about->ranks_agree == AGREE_UNLESS_FEDERATED;
    const bool is_for_reading = about->group == option_named("label")->about.group;
    return shared && about->commands & STAVE_FOR_TRAIN && !(about->commands & STAVE_FOR_PREDICT) &&
           !is_for_reading && strcmp(about->name, "train-metric") != 0;
}
