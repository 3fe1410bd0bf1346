// Who holds what in a federated job, which all parties know.
#pragma once

#include "base/quote.h"
#include "comm/comm.h"

BEGIN_C

// It is all zeros where the columns are not divided between parties.
typedef struct {
    int count, rank, holder; // the holder has the labels and the leaves' values
    int64_t *first_column;   // of each party, and then the end; from malloc
} party_map;

typedef struct {
    int64_t first, count;
} column_span;

// The columns that this rank knows about, of `all`.
static inline column_span party_span(const party_map *map, int64_t all) {
    if (!map->count) return (column_span){0, all};
    const int64_t *first = map->first_column + map->rank;
    return (column_span){first[0], first[1] - first[0]};
}

static inline bool party_lacks_labels(const party_map *map) {
    return map->count && map->rank != map->holder;
}

int party_of_column(const party_map *map, int64_t column);
// Free the copy's array after a failure too.
stave_status party_map_copy(party_map *copy, const party_map *map);

// Collective. Finds the one party that `claims`, or gives -1 if none does.
stave_status parties_find_holder(comm *job, bool claims, int *holder);

// The items of an option that lists columns. One command line may list every party's columns, and
// each party then takes its own. It starts zeroed.
typedef struct {
    uint8_t *found; // whether this party has each item's column
    quotation *items;
    int64_t count, found_capacity, item_capacity;
} party_list;

// Notes the next item.
stave_status party_list_add(party_list *list, const char *item, bool found);
// Collective. Refuses an item that no party has, and frees the list. Parties exchange only which
// places in the list they have. `status` is the outcome of reading it.
stave_status party_list_settle(comm *job, stave_status status, const char *option,
                               party_list *list);

END_C
