// Checking that each column which an option lists belongs to some party.
#include "federated/column_list.h"

#include <stdlib.h>

#include "base/memory.h"

stave_status party_list_add(party_list *list, const char *item, bool found) {
    TRY(RESERVE(list->found, list->found_capacity, list->count + 1));
    TRY(RESERVE(list->items, list->item_capacity, list->count + 1));
    list->items[list->count] = quote_text(item);
    list->found[list->count++] = found;
    return STAVE_OK;
}

// Collective. Marks as found the items that another party has, if its list is as long as this one.
static stave_status add_other_parties_items(comm *job, party_list *list) {
    int64_t *lengths;
    void *all = NULL;
    TRY(ALLOCATE(lengths, comm_size(job)));
    const stave_status status = comm_allgather_sized(job, list->found, list->count, &all, lengths);
    const uint8_t *theirs = all;
    for (int party = 0; !status && party < comm_size(job); theirs += lengths[party++])
        for (int64_t i = 0; lengths[party] == list->count && i < list->count; i++)
            list->found[i] |= theirs[i];
    free(lengths);
    free(all);
    return status;
}

// The lists are private, so the parties cannot tell if theirs differ, as they may when each has its
// own file of options. A misspelt item could then be taken for another party's column.
static void warn_of_absent_columns(const comm *job, const char *option, const party_list *list,
                                   int64_t first, int64_t count) {
    comm_warn(job,
              "--%s: rank %d has no column %s, and leaves %lld of %lld items to other parties; if "
              "they are all meant to be its own columns, check their spelling",
              option, comm_rank(job), list->items[first].text, (long long)count,
              (long long)list->count);
}

stave_status party_list_check(comm *job, stave_status status, const char *option,
                              party_list *list) {
    const bool one_command = comm_has_one_command(job);
    status = comm_agree(job, status);
    int64_t absent = 0, first = 0;
    for (int64_t i = 0; i < list->count; i++)
        if (!list->found[i] && !absent++) first = i;
    if (!status && one_command) status = add_other_parties_items(job, list);
    for (int64_t i = 0; !status && i < list->count; i++)
        if (!list->found[i])
            status =
                FAIL(STAVE_ERROR_USAGE, "--%s: %s column %s", option,
                     one_command ? "no party has a" : "this party has no", list->items[i].text);
    if (!status && absent) warn_of_absent_columns(job, option, list, first, absent);
    free(list->found);
    free(list->items);
    *list = (party_list){0};
    return comm_agree(job, status);
}
