// Subtracting the dense columns' histograms and searching them for thresholds on the CPU.
#include "tree/search.h"

#include "tree/cpu/ops.h"

// `evaluator` is passed by value, so that the common case is compiled with its rules as constants.
static inline __attribute__((always_inline)) void
search_bins(tile_view tile, int bins, split_evaluator evaluator, uint32_t allowed,
            const column_info *columns, split *best) {
    for (int bin = 1; bin < bins; bin++) {
        // Skip empty bins: they repeat the splits of the bin before, which would win the tie.
        uint32_t filled = 0;
        for (int c = 0; c < TILE_COLUMNS; c++)
            filled |=
                (uint32_t)(cumulative_stats(tile, bin, c).h != cumulative_stats(tile, bin - 1, c).h)
                << c;
        for (filled &= allowed; filled; filled &= filled - 1) {
            const int c = __builtin_ctz(filled);
            evaluator.monotone = columns[c].monotone;
            try_threshold(&best[c], cumulative_stats(tile, bin, c),
                          cumulative_stats(tile, MISSING_BIN, c), &evaluator, bin);
            raise_best_score(&evaluator, best[c].score);
        }
    }
}

static split search_tile(const grow_state *state, level_info level, int64_t tree,
                         const histogram_task *task, int side, int64_t tile) {
    const int32_t node = node_on(task, side);
    split_evaluator evaluator =
        node_evaluator(&state->nodes, tree, node, rules_of(&state->params, tree));
    if (!can_split(evaluator.node, &evaluator.rules)) return no_split();
    column_info columns[TILE_COLUMNS];
    uint32_t allowed = 0;
    for (int c = 0; c < TILE_COLUMNS; c++) {
        const int32_t local = column_in_tiles(&state->tiled, tree, tile * TILE_COLUMNS + c);
        if (local < 0) break;
        columns[c] = state->binned.info[local];
        if (columns[c].set_start < 0 && may_split_on(&state->choice, &state->nodes, &state->params,
                                                     tree, level.depth, node, columns[c]))
            allowed |= 1U << c;
    }
    if (!allowed) return no_split();
    split best[TILE_COLUMNS] = {0};
    tile_view view = tile_on(&state->pool, tree, task, side, tile);
    view.narrow = false;
    // NOLINTNEXTLINE(bugprone-branch-clone): each copy is compiled for what its branch knows.
    if (!view.rows && !evaluator.rules.bounded && !evaluator.rules.min_child_rows)
        search_bins(view, bins_in_tile(&state->pool, tile), evaluator, allowed, columns, best);
    else
        search_bins(view, bins_in_tile(&state->pool, tile), evaluator, allowed, columns, best);
    int winner = __builtin_ctz(allowed);
    for (int c = winner + 1; c < TILE_COLUMNS; c++)
        if (best[c].score > best[winner].score) winner = c;
    finish_split(&best[winner], column_in_tiles(&state->tiled, tree, tile * TILE_COLUMNS + winner),
                 columns[winner], cumulative_stats(view, MISSING_BIN, winner), evaluator.node);
    return best[winner];
}

static void subtract_tile(tile_view rest, tile_view built, int bins) {
    for (int i = 0; i < bins * SUMS_PER_BIN; i++) rest.values[i] -= built.values[i];
    for (int i = 0; rest.rows && i < bins * TILE_COLUMNS; i++) rest.rows[i] -= built.rows[i];
}

static void search_task(const grow_workspace *workspace, level_info level, int64_t tree,
                        int64_t index, int64_t tile) {
    const grow_state *state = &workspace->state;
    histogram_task task;
    if (!find_task(&state->nodes, tree, index, &task)) return;
    for (int side = 0; side <= level.subtract; side++) {
        split *found = candidates_of(&workspace->candidates,
                                     scratch_index(&state->pool, level, tree, index, side)) +
                       tile;
        *found = no_split();
        if (tile >= state->tiled.tiles) continue;
        if (side)
            subtract_tile(tile_on(&state->pool, tree, &task, 1, tile),
                          tile_on(&state->pool, tree, &task, 0, tile),
                          bins_in_tile(&state->pool, tile));
        *found = search_tile(state, level, tree, &task, side, tile);
    }
}

void cpu_search_tiles(const grow_workspace *workspace, level_info level) {
    for_each_task(workspace, level, workspace->candidates.tile_parts, search_task);
}
