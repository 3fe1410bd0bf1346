// Finds the columns that --only keeps: by name, by index, by pattern, or listed in a file.
#include "data/read/subset/kept_columns.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "data/read/subset/list_file.h"
#include "data/read/text/text.h"
#include "data/table/column_choice.h"

typedef struct {
    const column_offer *offer;
    bool *kept;
    int64_t items;
} column_keeper;

// These three return whether there is such a column.

static bool keep_named(const column_keeper *keeper, name_matches found) {
    for (int64_t i = 0; i < found.count; i++) keeper->kept[found.items[i].column] = true;
    return found.count;
}

static bool keep_indexed(const column_keeper *keeper, double index) {
    if (!(index >= 0) || index != floor(index)) return false;
    if (index >= (double)keeper->offer->count) return keeper->offer->open_ended;
    return keeper->kept[(int64_t)index] = true;
}

static bool keep_matching(const column_keeper *keeper, const char *pattern) {
    const name_index *all = keeper->offer->by_name;
    bool any = false;
    for (int64_t i = 0; i < all->count; i++)
        if (!fnmatch(pattern, all->sorted[i].name, 0))
            any = keeper->kept[all->sorted[i].column] = true;
    return any;
}

// In a file, a number is an index only if the table has no names: a list of variants may also
// have their chromosomes and positions.
static bool keep_listed(const column_keeper *keeper, const char *word) {
    const name_index *by_name = keeper->offer->by_name;
    if (by_name->count)
        return keep_named(keeper, name_index_find(by_name, word)) ||
               keep_named(keeper, name_index_find_caseless(by_name, word));
    double index;
    const char *end = word + strlen(word);
    return *word && number_parse(word, end, &index) == end && keep_indexed(keeper, index);
}

// A line is one name, or else several with separators between them.
static stave_status keep_lines(const column_keeper *keeper, const list_file *list,
                               text_pool *word) {
    int64_t found = 0, absent = 0;
    quotation first_absent = {""};
    for (int64_t i = 0; i < list->count; i++) {
        TRY(list_file_word(list, i, WHOLE_LINE, word));
        const bool one_name = keep_listed(keeper, word->bytes);
        found += one_name;
        if (one_name || *word->bytes == '#') continue;
        cell text;
        for (const char *at = list->lines[i].begin;
             next_cell(&list->form, &at, list->lines[i].end, &text);) {
            word->size = 0;
            TRY(pool_add_cell(word, trim_cell(text)));
            if (!*word->bytes) continue;
            if (keep_listed(keeper, word->bytes))
                found++;
            else if (!absent++)
                first_absent = quote_text(word->bytes);
        }
    }
    const column_offer *offer = keeper->offer;
    if (!found)
        return FAIL(STAVE_ERROR_INPUT, "--only: %s has none of the columns that %s lists%s%s%s",
                    offer->origin, list->path, absent ? ", such as " : "", first_absent.text,
                    offer->by_name->count ? "" : "; it has no header, so list indexes from 0");
    if (absent && comm_rank(offer->ranks) == 0)
        comm_warn(offer->ranks,
                  "--only: %s lacks %" PRId64 " of the %" PRId64
                  " columns that %s lists, the first being %s",
                  offer->origin, absent, found + absent, list->path, first_absent.text);
    return STAVE_OK;
}

static stave_status keep_from_file(const column_keeper *keeper, const char *path) {
    list_file list;
    text_pool word = {0};
    stave_status status = list_file_read(&list, keeper->offer->ranks, path);
    if (!status) status = keep_lines(keeper, &list, &word);
    list_file_clear(&list);
    free(word.bytes);
    return status;
}

static bool is_file(const char *item) {
    return !access(item, F_OK) || strstr(item, "{rank}");
}

static stave_status keep_item(void *context, const char *item) {
    column_keeper *keeper = context;
    const column_offer *offer = keeper->offer;
    const int64_t index = column_index_in(item);
    keeper->items++;
    if (keep_named(keeper, name_index_find(offer->by_name, item))) return STAVE_OK;
    if (index >= 0)
        return keep_indexed(keeper, (double)index)
                   ? STAVE_OK
                   : FAIL(STAVE_ERROR_USAGE,
                          "--only: %s has %" PRId64
                          " columns, counted from 0, so there is no column %s",
                          offer->origin, offer->count, item);
    if (is_file(item)) return keep_from_file(keeper, item);
    if (keep_named(keeper, name_index_find_caseless(offer->by_name, item))) return STAVE_OK;
    if (strpbrk(item, "*?[") && keep_matching(keeper, item)) return STAVE_OK;
    status_set_message("--only: %s is not a file, and matches no column of %s",
                       quote_text(item).text, offer->origin);
    const bool all_named = offer->by_name->count == offer->count;
    if (offer->by_name->count && !all_named) return STAVE_ERROR_USAGE;
    return column_unknown(all_named ? offer->names : NULL, offer->count, item);
}

stave_status find_kept_columns(const column_offer *offer, const char *only, bool **kept) {
    TRY(ALLOCATE(*kept, offer->count));
    column_keeper keeper = {.offer = offer, .kept = *kept};
    if (name_index_find(offer->by_name, only).count || !access(only, F_OK))
        return keep_item(&keeper, only);
    TRY(column_list_each(only, keep_item, &keeper));
    return keeper.items ? STAVE_OK : FAIL(STAVE_ERROR_USAGE, "--only lists no columns");
}

stave_status keep_libsvm_columns(table_reader *reader, const char *only) {
    if (!reader->shared && comm_size(reader->ranks) > 1)
        return FAIL(STAVE_ERROR_USAGE,
                    "--only cannot be used when each rank has its own LibSVM file");
    text_reader *text = (text_reader *)reader;
    const column_offer offer = {reader->ranks, reader->path,   &(name_index){0},
                                NULL,          reader->fields, true};
    TRY(find_kept_columns(&offer, only, &text->kept));
    text->kept_count = reader->fields;
    return STAVE_OK;
}
