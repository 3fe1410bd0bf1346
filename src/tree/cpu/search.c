// Subtracting tiles and searching them for thresholds on the CPU.
#include "tree/search.h"

#include "tree/cpu/ops.h"

stave_status cpu_prepare(workspace *work) {
    work->final.tile_parts = work->trees.tiles;
    return STAVE_OK;
}

// `by` is a copy, so that the plain search is compiled with its rules as constants.
static inline __attribute__((always_inline)) void search_lines(tile_view tile, int lines, judge by,
                                                               uint32_t allowed,
                                                               const column_facts *columns,
                                                               split *best) {
    for (int bin = 1; bin < lines; bin++) {
        // An empty bin repeats the splits of the one before, which win the tie.
        uint32_t filled = 0;
        for (int c = 0; c < TILE_COLUMNS; c++)
            filled |= (uint32_t)(tally_through(tile, bin, c).h != tally_through(tile, bin - 1, c).h)
                      << c;
        for (filled &= allowed; filled; filled &= filled - 1) {
            const int c = __builtin_ctz(filled);
            by.monotone = columns[c].monotone;
            consider_bin(&best[c], tally_through(tile, bin, c), tally_through(tile, MISSING_BIN, c),
                         &by, bin);
            raise_bar(&by, best[c].score);
        }
    }
}

static split search_tile(const growth *trees, level at, int64_t tree, const task *job, int side,
                         int64_t tile) {
    const int32_t node = node_on(job, side);
    judge by = judge_for(trees, tree, node, trees->rules);
    if (!can_split(by.node, &by.rules)) return no_split();
    column_facts columns[TILE_COLUMNS];
    uint32_t allowed = 0;
    for (int c = 0; c < TILE_COLUMNS; c++) {
        const int32_t local = column_in_tiles(trees, tree, tile * TILE_COLUMNS + c);
        if (local < 0) break;
        columns[c] = trees->facts[local];
        if (columns[c].set_start < 0 && may_split_on(trees, tree, at.depth, node, columns[c]))
            allowed |= 1U << c;
    }
    if (!allowed) return no_split();
    split best[TILE_COLUMNS] = {0};
    tile_view view = tile_on(trees, tree, job, side, tile);
    view.narrow = false;
    // NOLINTNEXTLINE(bugprone-branch-clone): each copy is compiled for what its branch knows.
    if (!view.rows && !by.rules.bounded && !by.rules.least_rows)
        search_lines(view, tile_lines(trees, tile), by, allowed, columns, best);
    else
        search_lines(view, tile_lines(trees, tile), by, allowed, columns, best);
    int winner = __builtin_ctz(allowed);
    for (int c = winner + 1; c < TILE_COLUMNS; c++)
        if (best[c].score > best[winner].score) winner = c;
    finish_split(&best[winner], column_in_tiles(trees, tree, tile * TILE_COLUMNS + winner),
                 columns[winner], tally_through(view, MISSING_BIN, winner), by.node);
    return best[winner];
}

static void subtract_tile(tile_view rest, tile_view built, int lines) {
    for (int i = 0; i < lines * LINE_SUMS; i++) rest.lines[i] -= built.lines[i];
    for (int i = 0; rest.rows && i < lines * TILE_COLUMNS; i++) rest.rows[i] -= built.rows[i];
}

static void search_task(const workspace *work, level at, int64_t tree, int64_t index,
                        int64_t tile) {
    const growth *trees = &work->trees;
    task job;
    if (!find_task(trees, tree, index, &job)) return;
    for (int side = 0; side <= at.subtract; side++) {
        split *found = finalists_of(&work->final, seat_of(trees, at, tree, index, side)) + tile;
        *found = no_split();
        if (tile >= trees->tiles) continue;
        if (side)
            subtract_tile(tile_on(trees, tree, &job, 1, tile), tile_on(trees, tree, &job, 0, tile),
                          tile_lines(trees, tile));
        *found = search_tile(trees, at, tree, &job, side, tile);
    }
}

void cpu_search_tiles(const workspace *work, level at) {
    for_each_task(work, at, work->final.tile_parts, search_task);
}
