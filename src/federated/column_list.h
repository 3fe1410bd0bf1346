// Checking an option that lists columns, such as --ignore. One command line may list the columns of
// all parties, so a column that this party lacks is an error only if no other party has it.
#pragma once

#include "base/quote.h"
#include "comm/comm.h"

// The items of one option. It starts zeroed.
typedef struct {
    quotation *items;
    uint8_t *found; // whether this party has each item's column
    int64_t count, item_capacity, found_capacity;
} party_list;

// Notes the next item.
stave_status party_list_add(party_list *list, const char *item, bool found);
// Collective. Refuses an item that no party has, and empties the list. `status` is the outcome of
// reading the option. The parties send only the positions of the items that they have, not names.
stave_status party_list_check(comm *job, stave_status status, const char *option, party_list *list);
