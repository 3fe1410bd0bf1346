// The histograms of 2-bit columns and their search, for both back ends.
//
// A worker sums a strip of columns over a task's rows, and searches each column for both of the
// task's nodes while it still has the sums. They go to the pool only if something will need them:
// the next level's subtraction, or the search for sets of categories. The missing bin is never
// stored, since it is the node's total less the other three.
#pragma once

#include "tree/search.h"

enum { VALUE_BINS = TWO_BIT_BINS - 1 };
enum { STRIP_WARPS = 4 }; // that share a strip on the GPU

// The plain sums of one column's bins 1 to 3.
typedef struct {
    gradient_stats bins[VALUE_BINS];
} two_bit_histogram;

// A column outside its tree's sample is not searched, and what the pool has for it means nothing.
SHARED bool two_bit_is_sampled(const grow_state *state, int64_t tree, int64_t column) {
    const bool *in_tree = state->choice.two_bit_in_tree;
    return !in_tree || in_tree[tree * state->binned.two_bit.columns + column];
}

// Where a column's first sum is in the pool. Its next is `columns` further on.
SHARED int64_t two_bit_at(const grow_state *state, int64_t tree, int64_t slot, int64_t column) {
    return (tree * state->pool.slots + slot) * VALUE_BINS * state->binned.two_bit.columns + column;
}

SHARED two_bit_histogram load_two_bit(const grow_state *state, int64_t at) {
    const histogram_pool *pool = &state->pool;
    two_bit_histogram loaded;
    for (int i = 0; i < VALUE_BINS; i++, at += state->binned.two_bit.columns) {
        const gradient_stats one = {pool->two_bit_sums[at].g, pool->two_bit_sums[at].h,
                                    pool->two_bit_rows ? pool->two_bit_rows[at] : 0};
        loaded.bins[i] = one;
    }
    return loaded;
}

SHARED void store_two_bit(const grow_state *state, int64_t at, const two_bit_histogram *stored) {
    const histogram_pool *pool = &state->pool;
    for (int i = 0; i < VALUE_BINS; i++, at += state->binned.two_bit.columns) {
        const sums one = {stored->bins[i].g, stored->bins[i].h};
        pool->two_bit_sums[at] = one;
        if (pool->two_bit_rows) pool->two_bit_rows[at] = (uint32_t)stored->bins[i].rows;
    }
}

SHARED gradient_stats missing_stats(const two_bit_histogram *column, gradient_stats node) {
    for (int i = 0; i < VALUE_BINS; i++) node = stats_subtract(node, column->bins[i]);
    return node;
}

// Writes all four bins of a categorical column's histogram, for the search for sets.
SHARED void unpack_two_bit(const grow_state *state, int64_t tree, int64_t slot, int32_t local,
                           gradient_stats node, sums *bins, uint32_t *rows) {
    const two_bit_histogram column =
        load_two_bit(state, two_bit_at(state, tree, slot, local - first_two_bit(&state->binned)));
    for (int bin = 0; bin < TWO_BIT_BINS; bin++) {
        const gradient_stats own = bin ? column.bins[bin - 1] : missing_stats(&column, node);
        bins[bin].g = own.g;
        bins[bin].h = own.h;
        rows[bin] = (uint32_t)own.rows;
    }
}

// The search of some columns for one node.
typedef struct {
    split_evaluator evaluator;
    split best;
    int32_t node; // -1 if there is none, or it cannot be split
} node_search;

SHARED node_search start_search(const grow_state *state, int64_t tree, int32_t node) {
    node_search search = {
        node_evaluator(&state->nodes, tree, node < 0 ? 0 : node, rules_of(&state->params, tree)),
        no_split(), node};
    if (!can_split(search.evaluator.node, &search.evaluator.rules)) search.node = -1;
    return search;
}

// Tries a column's thresholds. Columns must be tried in ascending order. Whether the node may use
// the column takes longer to find out than its score does, so that is asked last.
SHARED void search_two_bit_column(const grow_state *state, int64_t tree, int depth, int32_t local,
                                  const two_bit_histogram *column, node_search *search) {
    if (search->node < 0) return;
    split_evaluator *evaluator = &search->evaluator;
    if (evaluator->rules.bounded) evaluator->monotone = state->binned.info[local].monotone;
    const gradient_stats missing = missing_stats(column, evaluator->node);
    gradient_stats cumulative = missing;
    split found = no_split();
    found.score = search->best.score;
    for (int i = 0; i < VALUE_BINS; i++) {
        cumulative = stats_add(cumulative, column->bins[i]);
        if (column->bins[i].h) try_threshold(&found, cumulative, missing, evaluator, i + 1);
    }
    if (!(found.score > search->best.score)) return;
    const column_info info = state->binned.info[local];
    if (info.set_start >= 0 || !may_split_on(&state->choice, &state->nodes, &state->params, tree,
                                             depth, search->node, info))
        return;
    finish_split(&found, local, info, missing, evaluator->node);
    search->best = found;
    raise_best_score(evaluator, found.score);
}

// Takes one column's histogram of the node that a task builds, and returns the sibling's, which it
// gets by subtraction, if the task has one. It stores both if they are to be kept.
SHARED two_bit_histogram subtract_two_bit_column(const grow_state *state, level_info level,
                                                 int64_t tree, const histogram_task *task,
                                                 int64_t column, const two_bit_histogram *built) {
    const int64_t parent = two_bit_at(state, tree, task->sibling_slot, column);
    two_bit_histogram rest = level.subtract ? load_two_bit(state, parent) : *built;
    for (int i = 0; i < VALUE_BINS; i++)
        rest.bins[i] = stats_subtract(rest.bins[i], built->bins[i]);
    if (level.keep) store_two_bit(state, two_bit_at(state, tree, task->slot, column), built);
    if (level.keep && level.subtract) store_two_bit(state, parent, &rest);
    return rest;
}
