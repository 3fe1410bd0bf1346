// The ranking objectives, LambdaRank and XE-NDCG, for queries of any size.
//
// Each round sorts every query's rows by falling margin. A slot is one position in that order. A
// query's slots are cut into spans, each about the square root of the query's size. A sum over the
// query is taken within each span first, and then over the spans. That way a huge query keeps all
// threads busy, and every sum has one fixed order. Rows of weight zero sort last and are ignored.
#pragma once

#include "base/float_key.h"
#include "base/random.h"
#include "base/sort/sort.h"
#include "metric/ranking.h"
#include "metric/rows.h"
#include "objective/objective.h"

BEGIN_C

// clang-format off
#define RELEVANCE_LABELS {0, MAX_RELEVANCE, true, "ranking needs a whole number from 0 to 60"}

DEFINE_OBJECTIVE(lambdarank,
    .info = {.name = "rank:ndcg",
             .spellings = "rank:ndcg lambdarank",
             .parameter = "rank-depth",
             .metric = "ndcg",
             .xgboost = {.imports = "rank:ndcg rank:pairwise rank:map", .exports = "rank:ndcg",
                         .settings = "\"lambdarank_param\":{}"},
             .lightgbm = {.name = "lambdarank"}},
    .labels = RELEVANCE_LABELS,
    .base_score = BASE_ZERO,
    .ranking = RANKING_PAIRWISE);

DEFINE_OBJECTIVE(xendcg,
    .info = {.name = "rank_xendcg",
             .spellings = "rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
             .metric = "ndcg",
             .xgboost = {.exports = "rank:ndcg", .settings = "\"lambdarank_param\":{}"},
             .lightgbm = {.name = "rank_xendcg"}},
    .labels = RELEVANCE_LABELS,
    .base_score = BASE_ZERO,
    .ranking = RANKING_LISTWISE);
// clang-format on

enum { XENDCG_TERMS = 3 };

// For LambdaRank, sums over pairs: the gradient, the hessian, and the gradient's size, lambda.
// XE-NDCG uses the fields for its own sums: see series_of() and series_over().
typedef struct {
    double g, h, lambda;
} rank_sums;

typedef struct {
    int32_t start, count; // its slots, not counting rows of weight zero
    int32_t top_count;    // a pair counts only if one of its rows is in this many top slots
    int32_t span;         // slots in a span, at least `top_count`; the last has the remainder too
    double inverse_ideal_dcg; // 1 / the best DCG that the top slots could have, or 0
    double normalizer;        // LambdaRank's factor on the query's gradients
    double odds, gain, terms[XENDCG_TERMS - 1]; // XE-NDCG's sums over the query
} rank_query;

typedef struct {
    double margin, odds; // odds are exp(margin), relative to the query's first slot
    double gain;         // for XE-NDCG, with noise
    double discount;
} rank_slot;

// Arrays are in device memory. There are as many slots as rows.
typedef struct {
    bool pairwise; // LambdaRank; otherwise XE-NDCG
    rank_query *queries;
    int32_t *query_of; // of each row, and of each slot
    sort_space order;  // its items are the slots' rows
    int key_bits;
    rank_slot *slots;
    rank_sums *parts; // each top slot's sums over a span, stored at the start of that span
    uint64_t key;     // for the round's random numbers
    int term;         // the term of XE-NDCG's series that is being summed
} ranking;

// The steps of a round, in order. XE-NDCG repeats RANK_SPAN to RANK_QUERY for each of its terms.
typedef enum { RANK_KEY, RANK_SLOT, RANK_SPAN, RANK_TOP, RANK_QUERY, RANK_GRADIENT } rank_step;

// Device memory belongs to `owner`.
stave_status ranking_open(ranking *ranker, const void *owner, const labelled_rows *data,
                          const scored_rows *rows, const stave_options *options);
// The part of ranking_open() that allocates device memory. `groups` is at least 1.
stave_status ranking_allocate(ranking *ranker, device *dev, const void *owner, int64_t rows,
                              int64_t groups);
// Queues the gradients of a round, counted from 0.
void ranking_queue(ranking *ranker, device *dev, const gradient_pass *pass,
                   const stave_options *options, int64_t round);

typedef struct {
    // Queues take_rank_step() for every slot.
    void (*step)(device *dev, const ranking *ranker, const gradient_pass *pass, rank_step step);
} ranking_ops;

extern const ranking_ops ranking_cpu, ranking_cuda;

SHARED void add_rank_sums(rank_sums *total, rank_sums part) {
    total->g += part.g;
    total->h += part.h;
    total->lambda += part.lambda;
}

// ---- LambdaRank ----

// The gradient of a pair's logistic loss, weighted by the change in NDCG if its rows were swapped.
SHARED rank_sums pair_sums(rank_slot own, rank_slot other, bool all_tied) {
    const bool better = own.gain > other.gain;
    const double difference = better ? own.margin - other.margin : other.margin - own.margin;
    const double both = own.odds + other.odds;
    const double wrong =
        both > 1e-280 ? (better ? other.odds : own.odds) / both : sigmoid(-difference);
    double change = fabs(own.gain - other.gain) * fabs(own.discount - other.discount);
    if (!all_tied) change /= 0.01 + fabs(difference);
    const double lambda = wrong * change;
    const rank_sums pair = {better ? -lambda : lambda, lambda * (1 - wrong), lambda};
    return pair;
}

// Sums the pairs of one position with those from `begin` to `end`. A pair of two top slots is
// visited from both sides, so the lambda of any other pair is doubled to match.
SHARED rank_sums pairs_with(const rank_query *query, const rank_slot *slots, int32_t position,
                            int32_t begin, int32_t end) {
    const bool all_tied = slots[0].margin == slots[query->count - 1].margin;
    const rank_slot own = slots[position];
    rank_sums total = {0, 0, 0};
    for (int32_t other = begin; other < end; other++) {
        if (slots[other].gain == own.gain) continue;
        rank_sums pair = pair_sums(own, slots[other], all_tied);
        if (other >= query->top_count) pair.lambda *= 2;
        add_rank_sums(&total, pair);
    }
    return total;
}

// LightGBM's normalisation: with S the sum of a query's lambdas, it scales them by log2(1 + S) / S.
SHARED double normalizer_of(const rank_query *query, const rank_sums *top_sums) {
    double lambda = 0;
    for (int32_t position = 0; position < query->top_count; position++)
        lambda += top_sums[position].lambda;
    lambda *= query->inverse_ideal_dcg;
    const double ratio = lambda > 1e-8 ? exact_log(1 + lambda) / lambda : 1;
    return query->inverse_ideal_dcg * ratio / (LN2_HIGH + LN2_LOW);
}

// ---- XE-NDCG ----

// The first terms of a series for the softmax's Newton step. Returns their sum in `g`, the hessian
// in `h`, and in `lambda` the value that the next term is computed from.
SHARED rank_sums series_of(const rank_query *query, rank_slot slot, int terms) {
    const double share = slot.odds / query->odds, rest = 1 - share > 1e-9 ? 1 - share : 1e-9;
    double term = share - slot.gain / query->gain;
    rank_sums series = {term, share * (1 - share), term / rest};
    for (int i = 1; i < terms; i++) {
        term = share * (query->terms[i - 1] - series.lambda);
        series.g += term;
        series.lambda = term / rest;
    }
    return series;
}

SHARED rank_sums series_over(const rank_query *query, const rank_slot *slots, int term,
                             int32_t begin, int32_t end) {
    rank_sums total = {0, 0, 0};
    for (int32_t position = begin; position < end; position++) {
        const rank_sums first = {slots[position].odds, slots[position].gain, 0};
        add_rank_sums(&total, term ? series_of(query, slots[position], term) : first);
    }
    return total;
}

// ---- Steps on one slot ----

SHARED void write_sort_key(const ranking *ranker, const gradient_pass *pass, int64_t row) {
    const uint32_t key =
        plain_weight(pass, row) > 0 ? ~ordered_key(saturate(pass->margins[row]) + 0) : UINT32_MAX;
    ranker->order.keys[row] = (uint64_t)ranker->query_of[row] << 32 | key;
    ranker->order.items[row] = (int32_t)row;
}

SHARED rank_slot slot_at(const ranking *ranker, const gradient_pass *pass, int32_t start,
                         int32_t position) {
    const int32_t row = ranker->order.items[start + position];
    // The sort compared margins as floats, so this one may be slightly above the first.
    const double margin = pass->margins[row];
    const double difference = margin - pass->margins[ranker->order.items[start]];
    rank_slot slot = {margin, exact_exp(difference < 1 ? difference : 1),
                      relevance_gain(pass->targets[row]), position_discount(position)};
    if (!ranker->pairwise)
        slot.gain += (double)((random_draw(ranker->key, (uint64_t)row) >> 11) + 1) * 0x1p-53;
    return slot;
}

SHARED void sum_span(const ranking *ranker, bool pairs, const rank_query *query, int32_t position) {
    const int32_t last = query->count / query->span - 1;
    const int32_t span = (int32_t)min_i64(position / query->span, last);
    const int32_t begin = span * query->span, top = position - begin;
    if (top >= query->top_count) return;
    const int32_t end = span == last ? query->count : begin + query->span;
    const rank_slot *slots = ranker->slots + query->start;
    ranker->parts[query->start + position] =
        pairs ? pairs_with(query, slots, top, begin, end)
              : series_over(query, slots, ranker->term, begin, end);
}

SHARED void sum_top_slot(const ranking *ranker, const rank_query *query, int32_t position) {
    rank_sums *parts = ranker->parts + query->start + position, total = parts[0];
    for (int64_t span = 1, spans = query->count / query->span; span < spans; span++)
        add_rank_sums(&total, parts[span * query->span]);
    parts[0] = total;
}

SHARED void sum_query(const ranking *ranker, bool pairs, rank_query *query) {
    const rank_sums *top_sums = ranker->parts + query->start;
    if (pairs) {
        query->normalizer = normalizer_of(query, top_sums);
    } else if (ranker->term) {
        query->terms[ranker->term - 1] = top_sums->lambda;
    } else {
        query->odds = top_sums->g;
        query->gain = top_sums->h;
    }
}

SHARED rank_sums gradient_at(const ranking *ranker, bool pairs, const rank_query *query,
                             int32_t position) {
    const rank_slot *slots = ranker->slots + query->start;
    if (!pairs) return series_of(query, slots[position], XENDCG_TERMS);
    rank_sums total = position < query->top_count
                          ? ranker->parts[query->start + position]
                          : pairs_with(query, slots, position, 0, query->top_count);
    total.g *= query->normalizer;
    total.h *= query->normalizer;
    return total;
}

SHARED void take_rank_step(const ranking *ranker, const gradient_pass *pass, rank_step step,
                           int64_t slot) {
    const bool pairs = ranker->pairwise;
    rank_query *query = ranker->queries + ranker->query_of[slot];
    const int32_t position = (int32_t)slot - query->start;
    const bool has_weight = position < query->count;
    if (step == RANK_KEY) write_sort_key(ranker, pass, slot);
    if (step == RANK_SLOT && has_weight)
        ranker->slots[slot] = slot_at(ranker, pass, query->start, position);
    if (step == RANK_SPAN && has_weight) sum_span(ranker, pairs, query, position);
    if (step == RANK_TOP && position < query->top_count) sum_top_slot(ranker, query, position);
    if (step == RANK_QUERY && has_weight && !position) sum_query(ranker, pairs, query);
    if (step != RANK_GRADIENT) return;
    const int32_t row = ranker->order.items[slot];
    const rank_sums none = {0, 0, 0},
                    own = has_weight ? gradient_at(ranker, pairs, query, position) : none;
    pass->gradients[row] = weighted_gradient(own.g, own.h, plain_weight(pass, row));
}

END_C
