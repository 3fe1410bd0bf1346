// Where a node's histogram lies in the pool, and how it is read.
//
// Dense columns are grouped in tiles of 32 columns. A tile has as many bins as its column that has
// most. For each bin, it holds the 32 columns' gradient sums and then their 32 hessian sums. These
// sums are cumulative: they cover that bin and all the bins before it. A histogram of few rows is
// "narrow": it has 32-bit sums, in the first half of each bin's room, which halves the memory
// traffic of most nodes.
//
// Entry columns have a plain sum for each bin. A column's most common bin has no entries, so it
// holds zero, and its sum is found by subtracting the other bins from the node's total.
#pragma once

#include "tree/grow_state.h"

enum { TILE_COLUMNS = 32, SUMS_PER_BIN = 2 * TILE_COLUMNS, MAX_TILE_BINS = 256 };

typedef struct {
    int64_t *values;
    uint32_t *rows; // counts of rows, TILE_COLUMNS for each bin, or NULL
    bool narrow;
} tile_view;

SHARED int bins_in_tile(const histogram_pool *pool, int64_t tile) {
    return (int)(pool->tile_start[tile + 1] - pool->tile_start[tile]);
}

// One tile of the histogram in `slot`, which was built from `count` rows.
SHARED tile_view tile_in(const histogram_pool *pool, int64_t tree, int64_t slot, uint32_t count,
                         int64_t tile) {
    const int64_t first = (tree * pool->slots + slot) * pool->tile_bins + pool->tile_start[tile];
    const tile_view view = {pool->tile_sums + first * SUMS_PER_BIN,
                            pool->tile_rows ? pool->tile_rows + first * TILE_COLUMNS : NULL,
                            count <= pool->narrow_rows};
    return view;
}

// One tile of the histogram on a side of a task.
SHARED tile_view tile_on(const histogram_pool *pool, int64_t tree, const histogram_task *task,
                         int side, int64_t tile) {
    return tile_in(pool, tree, slot_on(task, side), side ? task->sibling_count : task->count, tile);
}

SHARED tile_view parent_tile(const histogram_pool *pool, int64_t tree, const histogram_task *task,
                             int64_t tile) {
    return tile_in(pool, tree, task->sibling_slot, task->count + task->sibling_count, tile);
}

// The sums of bins 0 to `bin` of the tile's column number `lane`.
SHARED gradient_stats cumulative_stats(tile_view tile, int bin, int lane) {
    const int64_t *values = tile.values + (int64_t)bin * SUMS_PER_BIN;
    const gradient_stats cumulative = {tile.narrow ? ((const int32_t *)values)[lane] : values[lane],
                                       tile.narrow ? ((const uint32_t *)values)[TILE_COLUMNS + lane]
                                                   : values[TILE_COLUMNS + lane],
                                       tile.rows ? tile.rows[bin * TILE_COLUMNS + lane] : 0};
    return cumulative;
}

SHARED void store_cumulative(tile_view tile, int bin, int lane, gradient_stats cumulative) {
    int64_t *values = tile.values + (int64_t)bin * SUMS_PER_BIN;
    if (tile.narrow) {
        ((int32_t *)values)[lane] = (int32_t)cumulative.g;
        ((uint32_t *)values)[TILE_COLUMNS + lane] = (uint32_t)cumulative.h;
    } else {
        values[lane] = cumulative.g;
        values[TILE_COLUMNS + lane] = cumulative.h;
    }
    if (tile.rows) tile.rows[bin * TILE_COLUMNS + lane] = (uint32_t)cumulative.rows;
}

// The local column at a position in a tree's tiles, or -1 where the last tile is padded.
SHARED int32_t column_in_tiles(const tiled_columns *tiled, int64_t tree, int64_t position) {
    if (position >= tiled->columns) return -1;
    if (!tiled->picked) return (int32_t)position;
    const int32_t local = tiled->picked[tree * tiled->by_row.row_stride + position];
    return local == INT32_MAX ? -1 : local;
}

// The position of a local column in a tree's tiles, or -1 if the tree's sample lacks it.
SHARED int64_t position_in_tiles(const tiled_columns *tiled, int64_t tree, int32_t local) {
    if (!tiled->picked) return local;
    const int32_t *picked = tiled->picked + tree * tiled->by_row.row_stride;
    int64_t at = 0;
    for (int64_t left = tiled->columns; left > 1; left -= left / 2)
        at += picked[at + left / 2] <= local ? left / 2 : 0;
    return tiled->columns && picked[at] == local ? at : -1;
}

// ---- Entry columns ----

// One column's histogram, with a plain (not cumulative) sum for each bin.
typedef struct {
    const sums *bins;
    const uint32_t *rows; // or NULL
    int32_t count;
    int32_t common; // the bin that is not stored, or -1
    gradient_stats in_common;
} bin_view;

// Where a slot starts in the pool's `entry_sums` and `entry_rows`.
SHARED int64_t entries_at(const histogram_pool *pool, int64_t tree, int64_t slot) {
    return (tree * pool->slots + slot) * pool->entry_bins;
}

// The caller sets `in_common` to the node's total less the sum of all the bins.
SHARED bin_view entry_column(const binned_columns *binned, const histogram_pool *pool, int64_t tree,
                             int64_t slot, int32_t local) {
    const int64_t column = local - binned->dense_columns;
    const uint32_t *start = binned->by_entry.bin_start + column;
    const int64_t at = entries_at(pool, tree, slot) + start[0];
    const bin_view view = {pool->entry_sums + at,
                           pool->entry_rows ? pool->entry_rows + at : NULL,
                           (int32_t)(start[1] - start[0]),
                           binned->by_entry.common_bin[column],
                           {0, 0, 0}};
    return view;
}

SHARED gradient_stats bin_stats(const bin_view *view, int32_t bin) {
    if (bin == view->common) return view->in_common;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): callers keep below the view's count.
    const gradient_stats stored = {view->bins[bin].g, view->bins[bin].h,
                                   view->rows ? view->rows[bin] : 0};
    return stored;
}

SHARED gradient_stats sum_bins(const bin_view *view, int32_t from, int32_t to) {
    gradient_stats all = {0, 0, 0};
    for (int32_t bin = from; bin < to; bin++) all = stats_add(all, bin_stats(view, bin));
    return all;
}

SHARED void clear_entry_bin(const histogram_pool *pool, int64_t at) {
    pool->entry_sums[at].g = pool->entry_sums[at].h = 0;
    if (pool->entry_rows) pool->entry_rows[at] = 0;
}

SHARED void subtract_entry_bin(const histogram_pool *pool, int64_t parent, int64_t built) {
    const sums part = pool->entry_sums[built];
    if (!part.h) return;
    pool->entry_sums[parent].g -= part.g;
    pool->entry_sums[parent].h -= part.h;
    if (pool->entry_rows) pool->entry_rows[parent] -= pool->entry_rows[built];
}
