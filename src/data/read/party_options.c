// Leaves a party the options that concern its own file, when one command line serves all parties.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/read/formats.h"

typedef struct {
    const table_reader *reader;
    name_index by_name;
    party_list items;
    text_pool kept; // as a list again
} sieve;

static bool has_name(const table_reader *reader, const char *name) {
    for (int64_t field = 0; reader->names && field < reader->fields; field++)
        if (strcmp(reader->names[field], name) == 0) return true;
    return false;
}

static bool has_index(const table_reader *reader, const char *text) {
    const int64_t index = column_index_in(text);
    return index >= 0 && index < reader->fields;
}

static bool has_column(const table_reader *reader, const char *text) {
    return has_name(reader, text) || has_index(reader, text);
}

static stave_status sift_item(void *context, const char *item) {
    sieve *work = context;
    const bool found = name_index_find(&work->by_name, item).count || has_index(work->reader, item);
    TRY(party_list_add(&work->items, item, found));
    if (!found) return STAVE_OK;
    TRY(pool_append(&work->kept, "\"", 1));
    for (; *item; item++)
        TRY(pool_append(&work->kept, *item == '"' ? "\"\"" : item, 1 + (*item == '"')));
    return pool_append(&work->kept, "\",", 2);
}

// Collective.
static stave_status sift_list(comm *job, const table_reader *reader, const char *option,
                              char **list) {
    sieve work = {.reader = reader};
    stave_status status =
        *list ? name_index_build(&work.by_name, reader->names, reader->fields) : STAVE_OK;
    if (!status && *list)
        status = has_name(reader, *list) ? sift_item(&work, *list)
                                         : column_list_each(*list, sift_item, &work);
    name_index_clear(&work.by_name);
    if (work.kept.size) work.kept.bytes[work.kept.size - 1] = '\0';
    free(*list);
    *list = work.kept.bytes;
    return party_list_settle(job, status, option, &work.items);
}

static void forget(char **text) {
    free(*text);
    *text = NULL;
}

// Collective. Only the holder's rows' facts count. Another party's copy of such a column keeps its
// role, so that it does not become a feature.
static stave_status sift_role(comm *job, const table_reader *reader, int holder, const char *option,
                              char **column, char **file) {
    const bool holds = comm_rank(job) == holder, given = *column || *file;
    int64_t any[] = {given, holds && given};
    TRY(comm_max_host(job, any, 2));
    if (any[0] && !any[1])
        return comm_agree(job, FAIL(STAVE_ERROR_USAGE,
                                    "--%s must be given to the label holder, which is rank %d",
                                    option, holder));
    if (holds) return STAVE_OK;
    forget(file);
    if (*column && !has_name(reader, *column)) forget(column);
    return STAVE_OK;
}

stave_status sift_party_options(comm *job, const table_reader *reader, stave_options *options) {
    int holder;
    TRY(parties_find_holder(job, options->lead, &holder));
    const bool labelled =
        options->label_file || (options->label && has_column(reader, options->label));
    if (holder < 0) TRY(parties_find_holder(job, labelled, &holder));
    if (holder >= 0) {
        TRY(sift_role(job, reader, holder, "label", &options->label, &options->label_file));
        TRY(sift_role(job, reader, holder, "weight", &options->weight, &options->weight_file));
        TRY(sift_role(job, reader, holder, "group", &options->group, &options->group_file));
        TRY(sift_role(job, reader, holder, "margin", &options->margin, &options->margin_file));
    }
    TRY(sift_list(job, reader, "ignore", &options->ignore));
    TRY(sift_list(job, reader, "categorical", &options->categorical));
    return sift_list(job, reader, "numeric", &options->numeric);
}
