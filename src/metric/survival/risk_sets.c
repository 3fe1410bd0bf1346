// Finds the risk sets once, and queues their sums for each round on any back end.
#include "metric/survival/risk_sets.h"

#include "metric/survival/ops.h"
#include "metric/survival/time_order.h"

stave_status risk_sets_allocate(risk_sets *sets, const void *owner, const scored_rows *rows,
                                bool for_gradients) {
    device *dev = rows->dev;
    const int64_t sums = running_sums_size(rows->rows);
    *sets = (risk_sets){.weights = rows->weights, .margins = rows->margins};
    TRY(DEVICE_ALLOCATE(dev, owner, sets->row_at, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, owner, sets->set_end, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, owner, sets->risks, sums));
    if (!for_gradients) return STAVE_OK;
    TRY(DEVICE_ALLOCATE(dev, owner, sets->events, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, owner, sets->hazards, sums));
    return DEVICE_ALLOCATE(dev, owner, sets->squares, sums);
}

static stave_status upload_sets(risk_sets *sets, const labelled_rows *data, device *dev,
                                const time_order *order) {
    const int32_t *row_at = order->sorted.items;
    int32_t *set_end;
    double *events, tied = 0;
    sets->count = order->sorted.count;
    TRY(DEVICE_ALLOCATE(order->host, order, set_end, data->rows));
    TRY(DEVICE_ALLOCATE(order->host, order, events, sets->count));
    for (int64_t at = 0, first = 0; at < sets->count; at++) {
        if (is_event_at(order, at)) tied += row_weight(data, row_at[at]);
        events[at] = 0;
        if (!ends_time(order, at)) continue;
        while (first <= at) set_end[row_at[first++]] = (int32_t)at;
        events[at] = tied;
        sets->event_weight += tied;
        tied = 0;
    }
    device_copy(dev, sets->row_at, row_at, sets->count * sizeof *row_at);
    device_copy(dev, sets->set_end, set_end, data->rows * sizeof *set_end);
    if (sets->events) device_copy(dev, sets->events, events, sets->count * sizeof *events);
    return STAVE_OK;
}

stave_status risk_sets_fill(risk_sets *sets, const labelled_rows *data, const scored_rows *rows,
                            const char *user) {
    time_order order;
    stave_status status = time_order_open(&order, data, rows, user);
    if (!status) status = upload_sets(sets, data, rows->dev, &order);
    time_order_close(&order);
    return status;
}

static void queue_running_sums(device *dev, scaled_number *level, int64_t count) {
    while (count > 1) {
        const int64_t chunks = divide_up(count, SUM_CHUNK);
        survival_queue(dev, (survival_step){SUM_CHUNKS, .level = level, .level_count = count},
                       chunks);
        level += count;
        count = chunks;
    }
}

void risk_sets_queue(const risk_sets *sets, device *dev) {
    survival_queue(dev, (survival_step){STORE_RISKS, .sets = *sets}, sets->count);
    queue_running_sums(dev, sets->risks, sets->count);
    if (!sets->hazards) return;
    survival_queue(dev, (survival_step){STORE_HAZARDS, .sets = *sets}, sets->count);
    queue_running_sums(dev, sets->hazards, sets->count);
    queue_running_sums(dev, sets->squares, sets->count);
}
