// Counts the pairs of rows that a model puts in the right order, for Harrell's concordance index.
//
// A pair is an event and a row that outlasted it. Each row gets a rank from its time, such that
// those are the rows of lower rank. The rows are sorted by risk, and then split by each bit of the
// rank in turn, from the highest, keeping their order. Before a split, rows that agree in all the
// higher bits lie together. Among them, an event with a 1 pairs with every row that has a 0, and a
// running sum gives the weight of those with a lower risk. So the time is O(n log n).
#pragma once

#include "base/sort/sort.h"
#include "metric/rows.h"
#include "metric/ties.h"

BEGIN_C

typedef struct {
    uint32_t rank; // twice the number of different later times, plus 1 for an event
    // Positions: where the rows that lie together with it start, and where those of them that have
    // its risk start and end.
    int32_t first, tie_first, tie_end;
    float weight;
    int64_t lower; // twice the weight of its pairs of lower risk so far, plus that of the tied ones
} ranked_row;

// All arrays are in device memory, and cover the rows that have weight.
typedef struct {
    const float *weights;
    const double *margins;
    bool margin_is_risk; // otherwise a higher margin means a longer time
    int32_t *row_at;     // the rows by falling time,
    uint32_t *ranks;     // and their ranks
    int bits, bit;       // how many bits a rank has, and the one to split by
    double scale;        // the power of two that turns weights into integers
    double pair_weight;  // of all pairs. A pair's weight is the product of its rows' weights
    sort_space order;
    ranked_row *rows, *split_rows;
    int64_t *zeros, *zero_weights; // running sums over the rows whose bit is 0
} concordance;

// ---- The steps, for one position ----

SHARED void store_risk_key(const concordance *pairs, int64_t at) {
    const double margin = pairs->margins[pairs->row_at[at]];
    pairs->order.keys[at] = descending_key(pairs->margin_is_risk ? -margin : margin);
    pairs->order.items[at] = (int32_t)at;
}

SHARED void store_ranked_row(const concordance *pairs, int64_t at) {
    const int32_t place = pairs->order.items[at];
    const ranked_row row = {pairs->ranks[place],
                            0,
                            (int32_t)start_of_tie(pairs->order.keys, 0, at),
                            (int32_t)end_of_tie(pairs->order.keys, at, pairs->order.count),
                            pairs->weights ? pairs->weights[pairs->row_at[place]] : 1,
                            0};
    pairs->rows[at] = row;
}

SHARED void mark_zero(const concordance *pairs, int64_t at) {
    const bool zero = !(pairs->rows[at].rank >> pairs->bit & 1);
    pairs->zeros[at] = zero;
    pairs->zero_weights[at] = zero ? (int64_t)(pairs->rows[at].weight * pairs->scale) : 0;
}

// Where a position goes when the rows with a 0 move in front of those with a 1.
SHARED int32_t after_split(const concordance *pairs, bool one, int64_t at) {
    const int64_t zeros = sum_before(pairs->zeros, at);
    return (int32_t)(one ? pairs->zeros[pairs->order.count - 1] + at - zeros : zeros);
}

SHARED void split_row(const concordance *pairs, int64_t at) {
    ranked_row row = pairs->rows[at];
    const bool one = row.rank >> pairs->bit & 1;
    const int64_t *weights = pairs->zero_weights;
    if (one)
        row.lower += sum_before(weights, row.tie_first) + sum_before(weights, row.tie_end) -
                     2 * sum_before(weights, row.first);
    row.first = after_split(pairs, one, row.first);
    row.tie_first = after_split(pairs, one, row.tie_first);
    row.tie_end = after_split(pairs, one, row.tie_end);
    pairs->split_rows[after_split(pairs, one, at)] = row;
}

// The weight of the concordant pairs of the event at a position. A tie in risk counts half.
SHARED double concordant_weight(const concordance *pairs, int64_t at) {
    if (at >= pairs->order.count || !(pairs->rows[at].rank & 1)) return 0;
    return pairs->rows[at].weight * ((double)pairs->rows[at].lower / (2 * pairs->scale));
}

END_C
