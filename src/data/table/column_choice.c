// Finds the feature that an option refers to, by its name or by its index in the user's file.
#include "data/table/column_choice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/quote.h"
#include "base/spelling.h"
#include "data/table/text/cells.h"

enum { NAMES_SHOWN = 8 };

int64_t column_index_in(const char *text) {
    return *text && !text[strspn(text, "0123456789")] ? strtoll(text, NULL, 10) : -1;
}

// Counts the dropped columns before `place`. That is a feature's number if `among_features`, and
// otherwise an index in the file.
static int64_t dropped_before(const column_names *known, int64_t place, bool among_features) {
    int64_t low = 0;
    for (int64_t high = known->dropped_count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (known->dropped[middle] < place + (among_features ? middle + 1 : 0))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t column_file_index(const column_names *known, int64_t feature) {
    return feature + dropped_before(known, feature, true);
}

stave_status column_list_each(const char *list, stave_status (*take)(void *, const char *),
                              void *context) {
    const dialect commas = {.separator = ',', .quotes = true};
    const char *const end = list + strlen(list);
    stave_status status = STAVE_OK;
    text_pool item = {0};
    cell text;
    while (!status && next_cell(&commas, &list, end, &text)) {
        item.size = 0;
        status = pool_add_cell(&item, text);
        if (!status && item.size > 1) status = take(context, item.bytes);
    }
    free(item.bytes);
    return status;
}

stave_status column_list_add(text_pool *list, const char *item) {
    TRY(pool_append_quoted(list, item));
    return pool_append(list, ",", 1);
}

stave_status column_unknown(char *const *names, int64_t count, const char *name) {
    if (!names || !count)
        return FAIL(STAVE_ERROR_USAGE,
                    "%s; it was read as having no header, so give an index from 0",
                    status_message());
    nearest_spelling nearest = {0};
    const char *suggestion = NULL;
    for (int64_t i = 0; i < count; i++) {
        const char *before = nearest.text;
        spelling_consider(name, names[i], &nearest);
        if (nearest.text != before) suggestion = names[i];
    }
    if (suggestion)
        status_set_message("%s (did you mean %s?)", status_message(), quote_text(suggestion).text);
    for (int64_t i = 0; i < min_i64(count, NAMES_SHOWN); i++)
        status_set_message("%s%s%s", status_message(), i ? ", " : "; its columns are ",
                           quote_text(names[i]).text);
    return FAIL(STAVE_ERROR_USAGE, "%s%s", status_message(), count > NAMES_SHOWN ? ", ..." : "");
}

stave_status column_finder_open(column_finder *finder, const column_names *known) {
    *finder = (column_finder){.known = *known};
    return name_index_build(&finder->by_name, known->names, known->columns);
}

void column_finder_close(column_finder *finder) {
    name_index_clear(&finder->by_name);
}

static stave_status choose_by_index(const column_names *known, const char *option, int64_t index,
                                    int32_t *feature) {
    const int64_t width = known->columns + known->dropped_count;
    if (index >= width)
        return FAIL(STAVE_ERROR_USAGE,
                    "--%s: the table has %" PRId64
                    " columns, counted from 0, so there is no column %" PRId64,
                    option, width, index);
    const int64_t before = dropped_before(known, index, false);
    if (before < known->dropped_count && known->dropped[before] == index)
        return FAIL(STAVE_ERROR_USAGE,
                    "--%s: column %" PRId64 " is not a feature; an index counts all of the file's "
                    "columns from 0, with the label and any that are ignored",
                    option, index);
    *feature = (int32_t)(index - before);
    return STAVE_OK;
}

stave_status column_choose(const column_finder *finder, const char *option, const char *text,
                           int32_t *feature) {
    const column_names *known = &finder->known;
    const int64_t index = column_index_in(text);
    const name_matches exact = name_index_find(&finder->by_name, text);
    const name_matches found =
        exact.count || index >= 0 ? exact : name_index_find_caseless(&finder->by_name, text);
    if (found.count == 1) {
        *feature = (int32_t)found.items->column;
        return STAVE_OK;
    }
    if (index >= 0 && known->names_only)
        return FAIL(STAVE_ERROR_USAGE,
                    "--%s: this model's columns go by name, not by index; give the column's name",
                    option);
    if (index >= 0) return choose_by_index(known, option, index, feature);
    if (exact.count)
        return FAIL(STAVE_ERROR_USAGE, "--%s: several columns are named %s; give an index", option,
                    quote_text(text).text);
    status_set_message("--%s: the table has no feature column %s", option, quote_text(text).text);
    return finder->terse ? STAVE_ERROR_USAGE : column_unknown(known->names, known->columns, text);
}

typedef struct {
    column_finder finder;
    const char *option;
    int32_t *features;
    int64_t count, capacity;
} choices;

static stave_status add_choice(void *context, const char *text) {
    choices *list = context;
    TRY(RESERVE(list->features, list->capacity, list->count + 1));
    TRY(column_choose(&list->finder, list->option, text, &list->features[list->count]));
    list->count++;
    return STAVE_OK;
}

stave_status column_choose_list(const column_names *known, const char *option, const char *list,
                                int32_t **features, int64_t *count) {
    choices chosen = {.option = option};
    stave_status status = column_finder_open(&chosen.finder, known);
    if (!status)
        status = name_index_find(&chosen.finder.by_name, list).count
                     ? add_choice(&chosen, list)
                     : column_list_each(list, add_choice, &chosen);
    column_finder_close(&chosen.finder);
    *features = chosen.features;
    *count = chosen.count;
    return status;
}
