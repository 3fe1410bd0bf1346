// Drops the column options that name another party's columns, so that one command line can serve
// all parties.
#include "federated/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "federated/column_list.h"
#include "federated/label_holder.h"

typedef struct {
    const table_reader *reader;
    name_index by_name;
    party_list items;
    text_pool kept; // the items that this party has, as a comma-separated list
} list_filter;

static bool has_name(const table_reader *reader, const char *name) {
    for (int64_t field = 0; reader->names && field < reader->fields; field++)
        if (strcmp(reader->names[field], name) == 0) return true;
    return false;
}

static bool has_index(const table_reader *reader, const char *text) {
    const int64_t index = column_index_in(text);
    return index >= 0 && index < reader->fields;
}

typedef struct {
    const table_reader *reader;
    bool by_index, found;
} list_search;

static stave_status search_item(void *context, const char *item) {
    list_search *search = context;
    search->found |=
        has_name(search->reader, item) || (search->by_index && has_index(search->reader, item));
    return STAVE_OK;
}

// Whether this party has the column, or any of a list of columns.
static bool has_column(const table_reader *reader, const char *text, bool by_index) {
    list_search search = {reader, by_index, has_name(reader, text)};
    return search.found || (!column_list_each(text, search_item, &search) && search.found);
}

// Keeps an item if this party has its column.
static stave_status filter_item(void *context, const char *item) {
    list_filter *filter = context;
    const bool found =
        name_index_find(&filter->by_name, item).count || has_index(filter->reader, item);
    TRY(party_list_add(&filter->items, item, found));
    return found ? column_list_add(&filter->kept, item) : STAVE_OK;
}

// Collective. Replaces an option's list of columns with a list of those that this party has.
static stave_status filter_list(comm *job, const table_reader *reader, const char *option,
                                char **list) {
    list_filter filter = {.reader = reader};
    stave_status status =
        *list ? name_index_build(&filter.by_name, reader->names, reader->fields) : STAVE_OK;
    if (!status && *list)
        status = has_name(reader, *list) ? filter_item(&filter, *list)
                                         : column_list_each(*list, filter_item, &filter);
    name_index_clear(&filter.by_name);
    if (filter.kept.size) filter.kept.bytes[filter.kept.size - 1] = '\0';
    free(*list);
    *list = filter.kept.bytes;
    return party_list_check(job, status, option, &filter.items);
}

static void clear_option(char **text) {
    free(*text);
    *text = NULL;
}

// Collective. Only the label holder's labels, weights, queries and margins are used, so the other
// parties drop these options. A party that has a column of that name keeps the option, so that the
// column does not become a feature.
static stave_status filter_role(comm *job, const table_reader *reader, int holder,
                                const char *option, char **column, char **file) {
    const bool is_holder = comm_rank(job) == holder, given = *column || *file;
    int64_t any[] = {given, is_holder && given};
    TRY(comm_max_host(job, any, 2));
    if (any[0] && !any[1])
        return comm_agree(job, FAIL(STAVE_ERROR_USAGE,
                                    "--%s must be given to the label holder, which is rank %d",
                                    option, holder));
    if (is_holder) return STAVE_OK;
    clear_option(file);
    if (*column && !has_column(reader, *column, false)) clear_option(column);
    return STAVE_OK;
}

stave_status party_keep_own_options(comm *job, const table_reader *reader, stave_options *options) {
    int holder;
    TRY(label_holder_find(job, options->lead, &holder));
    const bool labelled =
        options->label_file || (options->label && has_column(reader, options->label, true));
    if (holder < 0) TRY(label_holder_find(job, labelled, &holder));
    if (holder >= 0) {
        TRY(filter_role(job, reader, holder, "label", &options->label, &options->label_file));
        TRY(filter_role(job, reader, holder, "weight", &options->weight, &options->weight_file));
        TRY(filter_role(job, reader, holder, "group", &options->group, &options->group_file));
        TRY(filter_role(job, reader, holder, "margin", &options->margin, &options->margin_file));
    }
    TRY(filter_list(job, reader, "ignore", &options->ignore));
    TRY(filter_list(job, reader, "categorical", &options->categorical));
    return filter_list(job, reader, "numeric", &options->numeric);
}
