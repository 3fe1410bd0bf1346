// What parties tell each other of their columns and roles.
#include "data/table/parties.h"

#include <stdlib.h>

#include "base/memory.h"

int party_of_column(const party_map *map, int64_t column) {
    int party = 0;
    while (column >= map->first_column[party + 1]) party++;
    return party;
}

stave_status party_map_copy(party_map *copy, const party_map *map) {
    *copy = *map;
    return DUPLICATE(copy->first_column, map->first_column, map->count + 1);
}

stave_status parties_find_holder(comm *job, bool claims, int *holder) {
    const int64_t rank = comm_rank(job);
    int64_t ends[] = {claims ? rank : -1, claims ? -rank : -INT32_MAX};
    TRY(comm_max_host(job, ends, 2));
    *holder = (int)ends[0];
    if (ends[0] < 0 || ends[0] == -ends[1]) return STAVE_OK;
    return comm_agree(job, FAIL(STAVE_ERROR_USAGE,
                                "ranks %d and %d both have labels or --lead, but one party must; "
                                "give --label or --lead yes to it alone, with mpirun's colon form",
                                (int)-ends[1], *holder));
}

stave_status party_list_add(party_list *list, const char *item, bool found) {
    TRY(RESERVE(list->found, list->found_capacity, list->count + 1));
    TRY(RESERVE(list->items, list->item_capacity, list->count + 1));
    list->items[list->count] = quote_text(item);
    list->found[list->count++] = found;
    return STAVE_OK;
}

// Collective. Marks the items that a party with a list of the same length has.
static stave_status share_finds(comm *job, party_list *list) {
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

// Lists are private, so parties whose lists differ, as files of options may, cannot tell that they
// do. A misspelt item then passes for another party's.
static void warn_of_others(const comm *job, const char *option, const party_list *list,
                           int64_t first, int64_t count) {
    comm_warn(job, "--%s: rank %d has no column %s, and leaves %lld of %lld items to other parties",
              option, comm_rank(job), list->items[first].text, (long long)count,
              (long long)list->count);
}

stave_status party_list_settle(comm *job, stave_status status, const char *option,
                               party_list *list) {
    const bool common = comm_has_one_command(job);
    status = comm_agree(job, status);
    int64_t lacked = 0, first = 0;
    for (int64_t i = 0; i < list->count; i++)
        if (!list->found[i] && !lacked++) first = i;
    if (!status && common) status = share_finds(job, list);
    for (int64_t i = 0; !status && i < list->count; i++)
        if (!list->found[i])
            status = FAIL(STAVE_ERROR_USAGE, "--%s: %s column %s", option,
                          common ? "no party has a" : "this party has no", list->items[i].text);
    if (!status && lacked) warn_of_others(job, option, list, first, lacked);
    free(list->found);
    free(list->items);
    *list = (party_list){0};
    return comm_agree(job, status);
}
