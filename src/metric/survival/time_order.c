// Sorts the rows of a survival table by time.
#include "metric/survival/time_order.h"

static stave_status count_rows(const labelled_rows *data, const scored_rows *rows, const char *user,
                               int64_t *count) {
    bool any_event = false;
    for (int64_t row = 0; row < data->rows; row++) {
        if (row_weight(data, row) == 0) continue;
        const bool event = rows->host_upper_bounds[row] == rows->host_targets[row];
        if (!event && isfinite(rows->host_upper_bounds[row]))
            return FAIL(STAVE_ERROR_INPUT,
                        "%s, row %lld: the time is only known to lie between two bounds, but %s "
                        "needs times that are exact or right-censored; for such rows, use "
                        "survival:aft and aft-nloglik",
                        data->origin, row_number(data, row), user);
        any_event |= event;
        ++*count;
    }
    if (any_event) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT, "%s has no events, since every row is censored; %s needs some",
                data->origin, user);
}

stave_status time_order_open(time_order *order, const labelled_rows *data, const scored_rows *rows,
                             const char *user) {
    *order = (time_order){0};
    int64_t count = 0;
    TRY(count_rows(data, rows, user, &count));
    TRY(device_open(DEVICE_CPU, 0, threads_for(data), &order->host));
    sort_space *sorted = &order->sorted;
    TRY(sort_space_open(sorted, order->host, order, count));
    for (int64_t row = 0, at = 0; row < data->rows; row++) {
        if (row_weight(data, row) == 0) continue;
        const float time = rows->host_targets[row]; // not negative, so its bits sort as it does
        sorted->keys[at] =
            (INT32_MAX - float_bits(time)) << 1 | (rows->host_upper_bounds[row] == time);
        sorted->items[at++] = (int32_t)row;
    }
    sort_cpu.sort(order->host, sorted, 32);
    return STAVE_OK;
}

void time_order_close(time_order *order) {
    if (order->host) device_close(order->host);
    *order = (time_order){0};
}
