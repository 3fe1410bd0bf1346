// The ranking metrics: NDCG and mean average precision (MAP).
//
// If rows of a query tie on their score, the query gets its mean value over all orders of those
// rows. So the order of the table does not matter.
#pragma once

#include "metric/metric.h"
#include "metric/ties.h"

// Without a cut-off, a metric looks at the whole query.
#define QUERY_CUTOFF                                                                               \
    { "a whole cut-off, 1 or more", 1, INT32_MAX, true, .fallback = INT32_MAX }

// Positions in the sorted rows, around one of them.
typedef struct {
    int64_t first, cutoff; // of its query. The metric looks at the positions before `cutoff`
    int64_t tie, tie_end;  // of the rows that have its score
    double factor;         // of its query
} query_window;

// False if the row at this position adds nothing: it has no weight, or ranks below the cut-off.
SHARED bool find_window(const metric_pass *pass, int64_t at, query_window *window) {
    const uint64_t *keys = pass->order.keys;
    const int64_t query = pass->query_of[at];
    const int64_t first = pass->query_start[query], end = pass->query_start[query + 1];
    const double depth = pass->parameter;
    const int64_t cutoff = (double)(end - first) > depth ? first + (int64_t)depth : end;
    const bool weightless = keys[at] == UINT64_MAX;
    if (weightless || keys[at] > keys[cutoff - 1]) return false;
    const query_window found = {first, cutoff, start_of_tie(keys, first, at),
                                end_of_tie(keys, at, end), pass->query_factors[query]};
    *window = found;
    return true;
}

// ---- NDCG ----

SHARED double relevance_gain(float relevance) {
    return power_of_two((int)relevance) - 1;
}

// 1 / log2(position + 2), for a position counted from 0.
SHARED double position_discount(int64_t position) {
    return (LN2_HIGH + LN2_LOW) / exact_log((double)(position + 2));
}

// A tied row is equally likely to be at any of its tie's positions, so it gets their mean discount.
SHARED double ndcg_term(const metric_pass *pass, int64_t at) {
    query_window window;
    if (!find_window(pass, at, &window)) return 0;
    const double gain = relevance_gain(pass->targets[pass->order.items[at]]);
    const int64_t tied = window.tie_end - window.tie;
    if (gain == 0) return 0;
    if (tied == 1) return window.factor * (gain * position_discount(at - window.first));
    const double sum = pass->discount_sums[min_i64(window.tie_end, window.cutoff) - window.first] -
                       pass->discount_sums[window.tie - window.first];
    return window.factor * (gain * (sum / (double)tied));
}

static inline double ideal_dcg(const int64_t rows_with[MAX_RELEVANCE + 1], int64_t cutoff) {
    double best = 0;
    for (int64_t relevance = MAX_RELEVANCE, position = 0; relevance > 0; relevance--)
        for (int64_t left = rows_with[relevance]; left && position < cutoff; left--)
            best += relevance_gain((float)relevance) * position_discount(position++);
    return best;
}

static inline const char *check_relevance_label(float label, double unused) {
    const bool valid = label >= 0 && label <= MAX_RELEVANCE && label == floorf(label);
    return valid ? NULL : "a whole number from 0 to 60";
}

DEFINE_METRIC(ndcg, .spellings = "ndcg lambdarank rank_xendcg xendcg", .scope = SCOPE_QUERY,
              .higher_is_better = true, .parameter = QUERY_CUTOFF,
              .check_label = check_relevance_label, .graded = true, .best_sum = ideal_dcg);

// ---- MAP ----

// The chance that this position has a relevant row, times the mean precision here when it has.
SHARED double map_term(const metric_pass *pass, int64_t at) {
    query_window window;
    if (!find_window(pass, at, &window)) return 0;
    const int64_t tied = window.tie_end - window.tie;
    const int64_t before = sum_before(pass->positives, window.tie);
    const int64_t relevant = pass->positives[window.tie_end - 1] - before;
    if (at >= window.cutoff || !relevant) return 0;
    double hits = (double)(before - sum_before(pass->positives, window.first) + 1);
    if (tied > 1) hits += (double)((at - window.tie) * (relevant - 1)) / (double)(tied - 1);
    return window.factor *
           ((double)relevant / (double)tied * (hits / (double)(at - window.first + 1)));
}

static inline double most_hits(const int64_t rows_with[MAX_RELEVANCE + 1], int64_t cutoff) {
    return (double)min_i64(rows_with[1], cutoff);
}

DEFINE_METRIC(map, .spellings = "map mean_average_precision", .scope = SCOPE_QUERY,
              .higher_is_better = true, .parameter = QUERY_CUTOFF, .best_sum = most_hits);
