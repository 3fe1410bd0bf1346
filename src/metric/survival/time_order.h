// Sorts the rows of a survival table by time. It is done once, on the host.
#pragma once

#include "base/sort/sort.h"
#include "metric/rows.h"

BEGIN_C

// The rows that have weight, by falling time. Among rows of one time, the censored ones come first.
typedef struct {
    device *host; // owns the arrays
    // `items` are the rows. A key is twice a number that rises as the time falls, plus 1 for an
    // event.
    sort_space sorted;
} time_order;

// Fails unless every row is an event or is right-censored, and some row is an event. `user` names
// the objective or metric for the message. Close the order even after a failure.
stave_status time_order_open(time_order *order, const labelled_rows *data, const scored_rows *rows,
                             const char *user);
void time_order_close(time_order *order);

static inline bool is_event_at(const time_order *order, int64_t at) {
    return order->sorted.keys[at] & 1;
}

// Whether no later position has the same time.
static inline bool ends_time(const time_order *order, int64_t at) {
    const uint64_t *keys = order->sorted.keys;
    return at + 1 == order->sorted.count || keys[at + 1] >> 1 != keys[at] >> 1;
}

END_C
