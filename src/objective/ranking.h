// LambdaRank's and XE-NDCG's gradients, for queries of any size.
//
// Each round sorts every query's rows by margin, into slots. A query's slots are cut into spans of
// about the square root of their number, and a sum over the query is taken within each span and
// then over the spans. So a huge query keeps all threads busy, and sums have one fixed order.
// Rows of weight zero sort last, and are no part of their query.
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
             .lightgbm = {"lambdarank"}},
    .labels = RELEVANCE_LABELS,
    .base_score = BASE_ZERO,
    .ranking = RANKING_PAIRWISE);

DEFINE_OBJECTIVE(xendcg,
    .info = {.name = "rank_xendcg",
             .spellings = "rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
             .metric = "ndcg",
             .xgboost = {.exports = "rank:ndcg", .settings = "\"lambdarank_param\":{}"},
             .lightgbm = {"rank_xendcg"}},
    .labels = RELEVANCE_LABELS,
    .base_score = BASE_ZERO,
    .ranking = RANKING_LISTWISE);
// clang-format on

enum { XENDCG_TERMS = 3 };

// LambdaRank sums pairs' gradients, hessians and pulls. XE-NDCG borrows the first two.
typedef struct {
    double g, h, pull;
} rank_sums;

typedef struct {
    int32_t start, count; // its slots, without those of weight zero
    int32_t leaders;      // each pair that LambdaRank weighs has one of so many first slots
    int32_t span;         // the last span has the remainder too; at least `leaders`
    double worth;         // 1 over the best DCG that the leaders could have, or 0
    double damping;       // LambdaRank's factor on the query's gradients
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
    rank_sums *parts; // each leader's sums over a span, in that span's first slots
    uint64_t key;     // of the round's draws
    int term;         // XE-NDCG's, in hand
} ranking;

// In order. XE-NDCG repeats the three that take sums for each of its terms.
typedef enum { RANK_KEY, RANK_SLOT, RANK_SPAN, RANK_LEADER, RANK_QUERY, RANK_GRADIENT } rank_step;

// Device memory belongs to `owner`.
stave_status ranking_open(ranking *ranker, const void *owner, const labelled_rows *data,
                          const scored_rows *rows, const stave_options *options);
// The part of that which takes device memory, for one query or more.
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
    total->pull += part.pull;
}

// ---- LambdaRank ----

// Of the pair's logistic loss, weighted by the change in NDCG if its rows changed places.
SHARED rank_sums pair_sums(rank_slot own, rank_slot other, bool all_level) {
    const bool better = own.gain > other.gain;
    const double lead = better ? own.margin - other.margin : other.margin - own.margin;
    const double both = own.odds + other.odds;
    const double wrong = both > 1e-280 ? (better ? other.odds : own.odds) / both : sigmoid(-lead);
    double change = fabs(own.gain - other.gain) * fabs(own.discount - other.discount);
    if (!all_level) change /= 0.01 + fabs(lead);
    const double pull = wrong * change;
    const rank_sums pair = {better ? -pull : pull, pull * (1 - wrong), pull};
    return pair;
}

// The pairs of one place with those from `begin` to `end`. A pair of leaders is met twice, so that
// any other pair's pull is counted double.
SHARED rank_sums pairs_with(const rank_query *query, const rank_slot *slots, int32_t place,
                            int32_t begin, int32_t end) {
    const bool all_level = slots[0].margin == slots[query->count - 1].margin;
    const rank_slot own = slots[place];
    rank_sums total = {0, 0, 0};
    for (int32_t other = begin; other < end; other++) {
        if (slots[other].gain == own.gain) continue;
        rank_sums pair = pair_sums(own, slots[other], all_level);
        if (other >= query->leaders) pair.pull *= 2;
        add_rank_sums(&total, pair);
    }
    return total;
}

// Makes a query's whole pull grow as the logarithm of its pairs'.
SHARED double damping_of(const rank_query *query, const rank_sums *leaders) {
    double pull = 0;
    for (int32_t place = 0; place < query->leaders; place++) pull += leaders[place].pull;
    pull *= query->worth;
    const double ratio = pull > 1e-8 ? exact_log(1 + pull) / pull : 1;
    return query->worth * ratio / (LN2_HIGH + LN2_LOW);
}

// ---- XE-NDCG ----

// The first terms of a series for the softmax's Newton step. It gives their sum as `g`, and as
// `pull` what the last of them hands to the next.
SHARED rank_sums series_of(const rank_query *query, rank_slot slot, int terms) {
    const double share = slot.odds / query->odds, rest = 1 - share > 1e-9 ? 1 - share : 1e-9;
    double term = share - slot.gain / query->gain;
    rank_sums series = {term, share * (1 - share), term / rest};
    for (int i = 1; i < terms; i++) {
        term = share * (query->terms[i - 1] - series.pull);
        series.g += term;
        series.pull = term / rest;
    }
    return series;
}

SHARED rank_sums series_over(const rank_query *query, const rank_slot *slots, int term,
                             int32_t begin, int32_t end) {
    rank_sums total = {0, 0, 0};
    for (int32_t place = begin; place < end; place++) {
        const rank_sums first = {slots[place].odds, slots[place].gain, 0};
        add_rank_sums(&total, term ? series_of(query, slots[place], term) : first);
    }
    return total;
}

// ---- Steps on one slot ----

SHARED void key_row(const ranking *ranker, const gradient_pass *pass, int64_t row) {
    const uint32_t key =
        plain_weight(pass, row) > 0 ? ~ordered_key(saturate(pass->margins[row]) + 0) : UINT32_MAX;
    ranker->order.keys[row] = (uint64_t)ranker->query_of[row] << 32 | key;
    ranker->order.items[row] = (int32_t)row;
}

SHARED rank_slot slot_at(const ranking *ranker, const gradient_pass *pass, int32_t start,
                         int32_t place) {
    const int32_t row = ranker->order.items[start + place];
    // The sort saw the margins as floats, so one may be a little above the first.
    const double margin = pass->margins[row];
    const double lead = margin - pass->margins[ranker->order.items[start]];
    rank_slot slot = {margin, exact_exp(lead < 1 ? lead : 1), relevance_gain(pass->targets[row]),
                      position_discount(place)};
    if (!ranker->pairwise)
        slot.gain += (double)((random_draw(ranker->key, (uint64_t)row) >> 11) + 1) * 0x1p-53;
    return slot;
}

SHARED void sum_span(const ranking *ranker, bool pairs, const rank_query *query, int32_t place) {
    const int32_t last = query->count / query->span - 1;
    const int32_t span = (int32_t)min_i64(place / query->span, last);
    const int32_t begin = span * query->span, leader = place - begin;
    if (leader >= query->leaders) return;
    const int32_t end = span == last ? query->count : begin + query->span;
    const rank_slot *slots = ranker->slots + query->start;
    ranker->parts[query->start + place] = pairs
                                              ? pairs_with(query, slots, leader, begin, end)
                                              : series_over(query, slots, ranker->term, begin, end);
}

SHARED void sum_leader(const ranking *ranker, const rank_query *query, int32_t place) {
    rank_sums *parts = ranker->parts + query->start + place, total = parts[0];
    for (int64_t span = 1, spans = query->count / query->span; span < spans; span++)
        add_rank_sums(&total, parts[span * query->span]);
    parts[0] = total;
}

SHARED void sum_query(const ranking *ranker, bool pairs, rank_query *query) {
    const rank_sums *leaders = ranker->parts + query->start;
    if (pairs) {
        query->damping = damping_of(query, leaders);
    } else if (ranker->term) {
        query->terms[ranker->term - 1] = leaders->pull;
    } else {
        query->odds = leaders->g;
        query->gain = leaders->h;
    }
}

SHARED rank_sums gradient_at(const ranking *ranker, bool pairs, const rank_query *query,
                             int32_t place) {
    const rank_slot *slots = ranker->slots + query->start;
    if (!pairs) return series_of(query, slots[place], XENDCG_TERMS);
    rank_sums total = place < query->leaders ? ranker->parts[query->start + place]
                                             : pairs_with(query, slots, place, 0, query->leaders);
    total.g *= query->damping;
    total.h *= query->damping;
    return total;
}

SHARED void take_rank_step(const ranking *ranker, const gradient_pass *pass, rank_step step,
                           int64_t slot) {
    const bool pairs = ranker->pairwise;
    rank_query *query = ranker->queries + ranker->query_of[slot];
    const int32_t place = (int32_t)slot - query->start;
    const bool counts = place < query->count;
    if (step == RANK_KEY) key_row(ranker, pass, slot);
    if (step == RANK_SLOT && counts)
        ranker->slots[slot] = slot_at(ranker, pass, query->start, place);
    if (step == RANK_SPAN && counts) sum_span(ranker, pairs, query, place);
    if (step == RANK_LEADER && place < query->leaders) sum_leader(ranker, query, place);
    if (step == RANK_QUERY && counts && !place) sum_query(ranker, pairs, query);
    if (step != RANK_GRADIENT) return;
    const int32_t row = ranker->order.items[slot];
    const rank_sums none = {0, 0, 0},
                    own = counts ? gradient_at(ranker, pairs, query, place) : none;
    pass->gradients[row] = weighted_gradient(own.g, own.h, plain_weight(pass, row));
}

END_C
