// Searching categorical columns for sets on the CPU.
#include <stdlib.h>

#include "tree/cpu/ops.h"
#include "tree/search.h"

static int compare_keys(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static split search_column(const growth *trees, level at, int64_t tree, const task *job, int side,
                           int64_t seat, category_column about) {
    const category_rules *rules = &trees->categories;
    const column_facts column = trees->facts[about.local];
    const judge by = judge_for(trees, tree, node_on(job, side), trees->rules);
    if (!category_is_open(trees, tree, at.depth, node_on(job, side), about.local, &by))
        return no_split();
    sums bins[MAX_LINES];
    uint32_t rows[MAX_LINES];
    bin_view view = {bins, rows, about.bins, -1, {0, 0, 0}};
    if (about.local < trees->columns) {
        const int64_t place = place_in_tiles(trees, tree, about.local);
        const tile_view tile = tile_on(trees, tree, job, side, place / TILE_COLUMNS);
        for (int bin = 0; bin < about.bins; bin++)
            unpack_bin(tile, (int)(place % TILE_COLUMNS), bin, bins, rows);
    } else {
        view = entry_column(trees, tree, slot_on(job, side), about.local);
        view.in_common = stats_subtract(by.node, tally_between(&view, 0, view.count));
    }
    uint64_t near[NEAR_KEYS], *keys = keys_for(trees, seat, about, near);
    int32_t count = 0;
    for (int32_t bin = 1; bin < view.count; bin++)
        if (tally_in(&view, bin).h) keys[count++] = category_key(rules, &view, bin);
    qsort(keys, count, sizeof *keys, compare_keys);
    uint32_t *set = candidate_set(trees, seat, column);
    memset(set, 0, words_for_bins(about.bins) * sizeof *set);
    split best = search_sets(rules, &view, by, keys, count, set);
    finish_split(&best, about.local, column, tally_in(&view, MISSING_BIN), by.node);
    return best;
}

static void search_task(const workspace *work, level at, int64_t tree, int64_t index,
                        int64_t part) {
    const growth *trees = &work->trees;
    task job;
    if (!find_task(trees, tree, index, &job)) return;
    for (int side = 0; side <= at.subtract; side++) {
        const int64_t seat = seat_of(trees, at, tree, index, side);
        finalists_of(&work->final, seat)[work->final.tile_parts + work->final.runs + part] =
            search_column(trees, at, tree, &job, side, seat, trees->categories.columns[part]);
    }
}

void cpu_search_categories(const workspace *work, level at) {
    for_each_task(work, at, work->trees.categories.count, search_task);
}
