// Searching categorical columns for sets on the CPU.
#include <stdlib.h>

#include "tree/cpu/ops.h"
#include "tree/two_bit.h"

static int compare_keys(const void *a, const void *b) {
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static split search_column(const grow_state *state, level_info level, int64_t tree,
                           const histogram_task *task, int side, int64_t scratch,
                           category_column about) {
    const category_search scaled = category_search_of(state, tree), *categorical = &scaled;
    const column_info column = state->binned.info[about.local];
    const split_evaluator evaluator =
        node_evaluator(&state->nodes, tree, node_on(task, side), rules_of(&state->params, tree));
    if (!may_search_categories(state, tree, level.depth, node_on(task, side), about.local,
                               &evaluator))
        return no_split();
    sums bins[MAX_TILE_BINS];
    uint32_t rows[MAX_TILE_BINS];
    bin_view view = {bins, rows, about.bins, -1, {0, 0, 0}};
    if (about.local < state->binned.dense_columns) {
        const int64_t position = position_in_tiles(&state->tiled, tree, about.local);
        const tile_view tile = tile_on(&state->pool, tree, task, side, position / TILE_COLUMNS);
        for (int bin = 0; bin < about.bins; bin++)
            unpack_bin(tile, (int)(position % TILE_COLUMNS), bin, bins, rows);
    } else if (about.local >= first_two_bit(&state->binned)) {
        unpack_two_bit(state, tree, slot_on(task, side), about.local, evaluator.node, bins, rows);
    } else {
        view = entry_column(&state->binned, &state->pool, tree, slot_on(task, side), about.local);
        view.in_common = stats_subtract(evaluator.node, sum_bins(&view, 0, view.count));
    }
    uint64_t fast_keys[FAST_KEYS], *keys = keys_for(&state->categorical, scratch, about, fast_keys);
    int32_t count = 0;
    for (int32_t bin = 1; bin < view.count; bin++)
        if (bin_stats(&view, bin).h) keys[count++] = category_key(categorical, &view, bin);
    qsort(keys, count, sizeof *keys, compare_keys);
    uint32_t *set = candidate_set(&state->categorical, scratch, column);
    memset(set, 0, words_for_bins(about.bins) * sizeof *set);
    split best = search_sets(categorical, &view, evaluator, keys, count, set);
    finish_split(&best, about.local, column, bin_stats(&view, MISSING_BIN), evaluator.node);
    return best;
}

static void search_task(const grow_workspace *workspace, level_info level, int64_t tree,
                        int64_t index, int64_t part) {
    const grow_state *state = &workspace->state;
    histogram_task task;
    if (!find_task(&state->nodes, tree, index, &task)) return;
    for (int side = 0; side <= level.subtract; side++) {
        const int64_t scratch = scratch_index(&state->pool, level, tree, index, side);
        candidates_of(
            &workspace->candidates,
            scratch)[workspace->candidates.tile_parts + workspace->candidates.entry_parts + part] =
            search_column(state, level, tree, &task, side, scratch,
                          state->categorical.columns[part]);
    }
}

void cpu_search_categories(const grow_workspace *workspace, level_info level) {
    for_each_task(workspace, level, workspace->state.categorical.count, search_task);
}
