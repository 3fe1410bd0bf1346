// Searching one column's histogram for its best split, by a threshold or by a set of categories.
#pragma once

#include "tree/allowed/allowed.h"
#include "tree/histogram.h"

SHARED split_evaluator node_evaluator(const node_table *nodes, int64_t tree, int32_t node,
                                      split_rules rules) {
    const grown_node *about = node_of(nodes, tree, node);
    return make_evaluator(about->total, about->bounds, rules);
}

// Completes a column's best split, so that it can be compared with other columns'.
SHARED void finish_split(split *best, int32_t local, column_info column, gradient_stats missing,
                         gradient_stats node) {
    best->column = column.global;
    best->local = local;
    best->monotone = (int8_t)column.monotone;
    set_default_direction(best, missing, node);
}

// Tries the thresholds after bins [from, to). `before` is the sum of the stored bins below them.
SHARED split search_thresholds(const bin_view *view, split_evaluator evaluator, int32_t from,
                               int32_t to, gradient_stats before) {
    split best = no_split();
    const gradient_stats missing = bin_stats(view, MISSING_BIN);
    gradient_stats cumulative = view->common < from ? stats_add(before, view->in_common) : before;
    for (int32_t bin = from; bin < to; bin++) {
        const gradient_stats own = bin_stats(view, bin);
        cumulative = stats_add(cumulative, own);
        if (!own.h || bin == MISSING_BIN) continue;
        try_threshold(&best, cumulative, missing, &evaluator, bin);
        raise_best_score(&evaluator, best.score);
    }
    return best;
}

// Finds the best threshold of a numeric entry column.
SHARED split search_entry_column(const grow_state *state, int64_t tree, int depth,
                                 const histogram_task *task, int side, split_evaluator evaluator,
                                 int32_t local) {
    const column_info column = state->binned.info[local];
    if (column.set_start >= 0) return no_split();
    bin_view view = entry_column(&state->binned, &state->pool, tree, slot_on(task, side), local);
    const gradient_stats stored = sum_bins(&view, 0, view.count), none = {0, 0, 0};
    // One child of any split lacks the common bin, so the stored bins alone must be heavy enough.
    if (stored.h < evaluator.rules.min_child_h ||
        !may_split_on(&state->choice, &state->nodes, &state->params, tree, depth,
                      node_on(task, side), column))
        return no_split();
    view.in_common = stats_subtract(evaluator.node, stored);
    evaluator.monotone = column.monotone;
    split best = search_thresholds(&view, evaluator, 0, view.count, none);
    finish_split(&best, local, column, bin_stats(&view, MISSING_BIN), evaluator.node);
    return best;
}

// ---- Categories ----

enum { FAST_KEYS = 2048 }; // up to this many keys are sorted in shared memory, or on the stack

// The options for categories, in the units of one tree's integer sums.
SHARED category_search category_search_of(const grow_state *state, int64_t tree) {
    category_search scaled = state->categorical;
    scaled.smoothing *= split_scale_of(&state->params, tree).h;
    scaled.l2 *= split_scale_of(&state->params, tree).h;
    return scaled;
}

// Turns one bin of a tile's column from cumulative sums into plain ones.
SHARED void unpack_bin(tile_view tile, int lane, int bin, sums *bins, uint32_t *rows) {
    gradient_stats own = cumulative_stats(tile, bin, lane);
    if (bin) own = stats_subtract(own, cumulative_stats(tile, bin - 1, lane));
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): `bin` is below MAX_TILE_BINS.
    bins[bin].g = own.g;
    bins[bin].h = own.h;
    rows[bin] = (uint32_t)own.rows;
}

SHARED bool one_against_rest(const category_search *categorical, const bin_view *view) {
    return view->count - 1 <= categorical->one_hot;
}

// A key that sorts categories by gradient over hessian. Its low 32 bits are the bin.
SHARED uint64_t category_key(const category_search *categorical, const bin_view *view,
                             int32_t bin) {
    const gradient_stats own = bin_stats(view, bin);
    const float ratio = (float)((double)own.g / ((double)own.h + categorical->smoothing));
    return (uint64_t)(one_against_rest(categorical, view) ? 0 : key_of(ratio)) << 32 |
           (uint32_t)bin;
}

SHARED int32_t bin_of_key(const uint64_t *keys, int32_t count, bool from_top, int32_t position) {
    return (int32_t)(uint32_t)keys[from_top ? count - 1 - position : position];
}

// How many of a node's `count` categories are tried, from each end of their order.
SHARED int32_t most_in_set(const category_search *categorical, const bin_view *view,
                           int32_t count) {
    if (one_against_rest(categorical, view)) return count;
    return (int32_t)min_i64(categorical->max_left, (count + 1) / 2);
}

// Finds the best set of categories to send left, and sets their bits in `set`, which must be clear.
// `keys` are the sorted keys of the node's `count` categories. It tries each category alone or, if
// there are many, the first few from either end of the order. It also tries missing values alone.
SHARED split search_sets(const category_search *categorical, const bin_view *view,
                         split_evaluator evaluator, const uint64_t *keys, int32_t count,
                         uint32_t *set) {
    const bool singly = one_against_rest(categorical, view);
    const gradient_stats missing = bin_stats(view, MISSING_BIN);
    const int32_t most = most_in_set(categorical, view, count);
    split best = no_split();
    bool best_from_top = false;
    try_split(&best, missing, &evaluator, 0, true);
    if (!singly) evaluator.rules.l2 += categorical->l2;
    for (int from_top = 0; from_top < (singly ? 1 : 2); from_top++) {
        const double before = best.score;
        gradient_stats cumulative = missing;
        for (int32_t position = 0; position < most; position++) {
            const gradient_stats own = bin_stats(view, bin_of_key(keys, count, from_top, position));
            cumulative = stats_add(singly ? missing : cumulative, own);
            try_threshold(&best, cumulative, missing, &evaluator, position + 1);
        }
        if (best.score > before) best_from_top = from_top;
    }
    for (int32_t position = singly && best.bin ? best.bin - 1 : 0; position < best.bin;
         position++) {
        const int32_t code = bin_of_key(keys, count, best_from_top, position) - 1;
        set[code / 32] |= 1U << code % 32;
    }
    best.bin = 0;
    return best;
}

SHARED uint32_t *candidate_set(const category_search *categorical, int64_t scratch,
                               column_info column) {
    return categorical->candidate_sets + scratch * categorical->candidate_words + column.set_start;
}

// With the missing bin, a column has one bin more than it has categories.
SHARED int32_t words_for_bins(int32_t bins) {
    return (bins + 30) / 32;
}

SHARED bool may_search_categories(const grow_state *state, int64_t tree, int depth, int32_t node,
                                  int32_t local, const split_evaluator *evaluator) {
    return can_split(evaluator->node, &evaluator->rules) &&
           (local >= state->binned.dense_columns ||
            position_in_tiles(&state->tiled, tree, local) >= 0) &&
           may_split_on(&state->choice, &state->nodes, &state->params, tree, depth, node,
                        state->binned.info[local]);
}

// Where to sort a column's keys: in `fast_keys`, which has room for FAST_KEYS, if they fit.
SHARED uint64_t *keys_for(const category_search *categorical, int64_t scratch,
                          category_column about, uint64_t *fast_keys) {
    return about.bins > FAST_KEYS
               ? categorical->key_scratch + scratch * categorical->keys + about.key_start
               : fast_keys;
}
