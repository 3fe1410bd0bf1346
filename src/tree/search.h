// Searching one column's plain sums for its best split, by threshold or by a set of categories.
#pragma once

#include "tree/allowed.h"
#include "tree/histogram.h"

SHARED judge judge_for(const growth *trees, int64_t tree, int32_t node, split_rules rules) {
    const grown_node *about = node_of(trees, tree, node);
    return judge_of(about->total, about->bounds, rules);
}

// Makes a column's best split ready to meet the other columns'.
SHARED void finish_split(split *best, int32_t local, column_facts column, gradient_stats missing,
                         gradient_stats node) {
    best->column = column.global;
    best->local = local;
    best->monotone = (int8_t)column.monotone;
    settle_missing(best, missing, node);
}

// Tries the thresholds after bins [from, to). `before` is the sum of the stored bins below them.
SHARED split search_band(const bin_view *view, judge by, int32_t from, int32_t to,
                         gradient_stats before) {
    split best = no_split();
    const gradient_stats missing = tally_in(view, MISSING_BIN);
    gradient_stats through = view->common < from ? stats_add(before, view->in_common) : before;
    for (int32_t bin = from; bin < to; bin++) {
        const gradient_stats own = tally_in(view, bin);
        through = stats_add(through, own);
        if (!own.h || bin == MISSING_BIN) continue;
        consider_bin(&best, through, missing, &by, bin);
        raise_bar(&by, best.score);
    }
    return best;
}

// The whole search of a column of entries that holds numbers.
SHARED split search_entry_column(const growth *trees, int64_t tree, int depth, const task *job,
                                 int side, judge by, int32_t local) {
    const column_facts column = trees->facts[local];
    if (column.set_start >= 0) return no_split();
    bin_view view = entry_column(trees, tree, slot_on(job, side), local);
    const gradient_stats stored = tally_between(&view, 0, view.count), none = {0, 0, 0};
    // One side of any split lacks the common bin.
    if (stored.h < by.rules.least_h ||
        !may_split_on(trees, tree, depth, node_on(job, side), column))
        return no_split();
    view.in_common = stats_subtract(by.node, stored);
    by.monotone = column.monotone;
    split best = search_band(&view, by, 0, view.count, none);
    finish_split(&best, local, column, tally_in(&view, MISSING_BIN), by.node);
    return best;
}

// ---- Categories ----

enum { NEAR_KEYS = 2048 }; // so many keys are sorted in fast memory

// Makes plain sums of one bin of a column in a tile.
SHARED void unpack_bin(tile_view tile, int lane, int bin, sums *bins, uint32_t *rows) {
    gradient_stats own = tally_through(tile, bin, lane);
    if (bin) own = stats_subtract(own, tally_through(tile, bin - 1, lane));
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a tile's column has MAX_LINES at most.
    bins[bin].g = own.g;
    bins[bin].h = own.h;
    rows[bin] = (uint32_t)own.rows;
}

SHARED bool one_against_rest(const category_rules *rules, const bin_view *view) {
    return view->count - 1 <= rules->one_hot;
}

// Orders the categories that a node has, by gradient over hessian, and holds the bin.
SHARED uint64_t category_key(const category_rules *rules, const bin_view *view, int32_t bin) {
    const gradient_stats own = tally_in(view, bin);
    const float ratio = (float)((double)own.g / ((double)own.h + rules->smoothing));
    return (uint64_t)(one_against_rest(rules, view) ? 0 : key_of(ratio)) << 32 | (uint32_t)bin;
}

SHARED int32_t bin_of_key(const uint64_t *keys, int32_t count, bool from_top, int32_t place) {
    return (int32_t)(uint32_t)keys[from_top ? count - 1 - place : place];
}

// Finds the best set of the `count` categories whose keys are sorted, and marks it in `set`, which
// is clear. A set is one category, or the first few from either end, or none with the missing bin.
SHARED split search_sets(const category_rules *rules, const bin_view *view, judge by,
                         const uint64_t *keys, int32_t count, uint32_t *set) {
    const bool singly = one_against_rest(rules, view);
    const gradient_stats missing = tally_in(view, MISSING_BIN);
    const int32_t most = singly ? count : (int32_t)min_i64(rules->max_left, (count + 1) / 2);
    split best = no_split();
    bool best_from_top = false;
    consider(&best, missing, &by, 0, true);
    if (!singly) by.rules.l2 += rules->l2;
    for (int from_top = 0; from_top < (singly ? 1 : 2); from_top++) {
        const double before = best.score;
        gradient_stats through = missing;
        for (int32_t place = 0; place < most; place++) {
            const gradient_stats own = tally_in(view, bin_of_key(keys, count, from_top, place));
            through = stats_add(singly ? missing : through, own);
            consider_bin(&best, through, missing, &by, place + 1);
        }
        if (best.score > before) best_from_top = from_top;
    }
    for (int32_t place = singly && best.bin ? best.bin - 1 : 0; place < best.bin; place++) {
        const int32_t code = bin_of_key(keys, count, best_from_top, place) - 1;
        set[code / 32] |= 1U << code % 32;
    }
    best.bin = 0;
    return best;
}

SHARED uint32_t *candidate_set(const growth *trees, int64_t seat, column_facts column) {
    return trees->candidate_sets + seat * trees->categories.candidate_words + column.set_start;
}

// With the missing bin, a column has one bin more than it has categories.
SHARED int32_t words_for_bins(int32_t bins) {
    return (bins + 30) / 32;
}

SHARED bool category_is_open(const growth *trees, int64_t tree, int depth, int32_t node,
                             int32_t local, const judge *by) {
    return can_split(by->node, &by->rules) &&
           (local >= trees->columns || place_in_tiles(trees, tree, local) >= 0) &&
           may_split_on(trees, tree, depth, node, trees->facts[local]);
}

// `near` has room for NEAR_KEYS.
SHARED uint64_t *keys_for(const growth *trees, int64_t seat, category_column about,
                          uint64_t *near) {
    return about.bins > NEAR_KEYS ? trees->keys + seat * trees->categories.keys + about.key_start
                                  : near;
}
