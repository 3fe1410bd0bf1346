// Ranks the rows by time once, and queues the count of concordant pairs on any back end.
#include "metric/survival/concordance.h"

#include "metric/survival/ops.h"
#include "metric/survival/time_order.h"

stave_status concordance_allocate(concordance *pairs, const void *owner, const scored_rows *rows,
                                  bool margin_is_risk) {
    device *dev = rows->dev;
    *pairs = (concordance){rows->weights, rows->margins, .margin_is_risk = margin_is_risk};
    TRY(DEVICE_ALLOCATE(dev, owner, pairs->row_at, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, owner, pairs->ranks, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, owner, pairs->rows, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, owner, pairs->split_rows, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, owner, pairs->zeros, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, owner, pairs->zero_weights, rows->rows));
    return sort_space_open(&pairs->order, dev, owner, rows->rows);
}

static stave_status upload_ranks(concordance *pairs, const labelled_rows *data, device *dev,
                                 const time_order *order) {
    const int64_t count = pairs->order.count = order->sorted.count;
    uint32_t *ranks, later_times = 0;
    TRY(DEVICE_ALLOCATE(order->host, order, ranks, count));
    double before = 0, outlasting = 0;
    for (int64_t at = 0; at < count; at++) {
        const double weight = row_weight(data, order->sorted.items[at]);
        ranks[at] = 2 * later_times + is_event_at(order, at);
        if (at && ranks[at] != ranks[at - 1]) outlasting = before;
        if (is_event_at(order, at)) pairs->pair_weight += weight * outlasting;
        before += weight;
        later_times += ends_time(order, at);
    }
    if (pairs->pair_weight == 0)
        return FAIL(STAVE_ERROR_INPUT,
                    "the metric concordance needs a row that outlasts an event, and %s has none",
                    data->origin);
    pairs->bits = 32 - __builtin_clz(ranks[count - 1]);
    pairs->scale = power_of_two(60 - ilogb(before));
    device_copy(dev, pairs->row_at, order->sorted.items, count * sizeof *pairs->row_at);
    device_copy(dev, pairs->ranks, ranks, count * sizeof *ranks);
    return STAVE_OK;
}

stave_status concordance_fill(concordance *pairs, const labelled_rows *data,
                              const scored_rows *rows) {
    time_order order;
    stave_status status = time_order_open(&order, data, rows, "the metric concordance");
    if (!status) status = upload_ranks(pairs, data, rows->dev, &order);
    time_order_close(&order);
    return status;
}

static void take_step(const concordance *pairs, device *dev, survival_step_kind kind) {
    survival_queue(dev, (survival_step){kind, .pairs = *pairs}, pairs->order.count);
}

void concordance_queue(concordance *pairs, device *dev) {
    const sort_ops *ops = sort_ops_of(dev);
    take_step(pairs, dev, STORE_RISK_KEYS);
    ops->sort(dev, &pairs->order, 64);
    take_step(pairs, dev, STORE_RANKED_ROWS);
    for (pairs->bit = pairs->bits - 1; pairs->bit >= 0; pairs->bit--) {
        take_step(pairs, dev, MARK_ZEROS);
        ops->accumulate(dev, &pairs->order, pairs->zeros);
        ops->accumulate(dev, &pairs->order, pairs->zero_weights);
        take_step(pairs, dev, SPLIT_RANKED_ROWS);
        ranked_row *split = pairs->split_rows;
        pairs->split_rows = pairs->rows;
        pairs->rows = split;
    }
}
