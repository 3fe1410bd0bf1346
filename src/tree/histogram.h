// Where a node's histogram lies in the pool, and how it is read.
//
// The columns of bytes lie in tiles of 32. A tile has a line for each bin of its tallest column,
// and a line holds 32 gradient sums, then 32 hessian sums, each of all bins up to its own. A narrow
// histogram has 32-bit sums, in the first half of each line, which halves the traffic of most
// nodes.
//
// The columns of entries have a plain sum for each bin, and zero for their common bins.
#pragma once

#include "tree/growth.h"

enum { TILE_COLUMNS = 32, LINE_SUMS = 2 * TILE_COLUMNS, MAX_LINES = 256 };

typedef struct {
    int64_t *lines;
    uint32_t *rows; // TILE_COLUMNS a line, or NULL
    bool narrow;
} tile_view;

SHARED int tile_lines(const growth *trees, int64_t tile) {
    return (int)(trees->tile_start[tile + 1] - trees->tile_start[tile]);
}

// Of the histogram in `slot`, which is that of `count` rows.
SHARED tile_view tile_in(const growth *trees, int64_t tree, int64_t slot, uint32_t count,
                         int64_t tile) {
    const int64_t line = (tree * trees->slots + slot) * trees->lines + trees->tile_start[tile];
    const tile_view view = {trees->pool + line * LINE_SUMS,
                            trees->pool_rows ? trees->pool_rows + line * TILE_COLUMNS : NULL,
                            count <= trees->narrow_rows};
    return view;
}

SHARED tile_view tile_on(const growth *trees, int64_t tree, const task *job, int side,
                         int64_t tile) {
    return tile_in(trees, tree, slot_on(job, side), side ? job->sibling_count : job->count, tile);
}

SHARED tile_view parent_tile(const growth *trees, int64_t tree, const task *job, int64_t tile) {
    return tile_in(trees, tree, job->sibling_slot, job->count + job->sibling_count, tile);
}

SHARED gradient_stats tally_through(tile_view tile, int bin, int lane) {
    const int64_t *line = tile.lines + (int64_t)bin * LINE_SUMS;
    const gradient_stats through = {tile.narrow ? ((const int32_t *)line)[lane] : line[lane],
                                    tile.narrow ? ((const uint32_t *)line)[TILE_COLUMNS + lane]
                                                : line[TILE_COLUMNS + lane],
                                    tile.rows ? tile.rows[bin * TILE_COLUMNS + lane] : 0};
    return through;
}

SHARED void store_through(tile_view tile, int bin, int lane, gradient_stats through) {
    int64_t *line = tile.lines + (int64_t)bin * LINE_SUMS;
    if (tile.narrow) {
        ((int32_t *)line)[lane] = (int32_t)through.g;
        ((uint32_t *)line)[TILE_COLUMNS + lane] = (uint32_t)through.h;
    } else {
        line[lane] = through.g;
        line[TILE_COLUMNS + lane] = through.h;
    }
    if (tile.rows) tile.rows[bin * TILE_COLUMNS + lane] = (uint32_t)through.rows;
}

// The shard's column at a place in a tree's tiles, or -1 where the last tile is padded.
SHARED int32_t column_in_tiles(const growth *trees, int64_t tree, int64_t place) {
    if (place >= trees->tiled) return -1;
    if (!trees->picked) return (int32_t)place;
    const int32_t local = trees->picked[tree * trees->by_row.row_stride + place];
    return local == INT32_MAX ? -1 : local;
}

// The reverse, or -1 if the tree's sample lacks the column.
SHARED int64_t place_in_tiles(const growth *trees, int64_t tree, int32_t local) {
    if (!trees->picked) return local;
    const int32_t *picked = trees->picked + tree * trees->by_row.row_stride;
    int64_t at = 0;
    for (int64_t left = trees->tiled; left > 1; left -= left / 2)
        at += picked[at + left / 2] <= local ? left / 2 : 0;
    return trees->tiled && picked[at] == local ? at : -1;
}

// ---- Columns of entries ----

// One column's plain sums.
typedef struct {
    const sums *bins;
    const uint32_t *rows; // or NULL
    int32_t count;
    int32_t common; // the bin that is not stored, or -1
    gradient_stats in_common;
} bin_view;

SHARED int64_t entries_at(const growth *trees, int64_t tree, int64_t slot) {
    return (tree * trees->slots + slot) * trees->by_entry.bins;
}

// The caller sets `in_common` to the node's total less the sum of all the bins.
SHARED bin_view entry_column(const growth *trees, int64_t tree, int64_t slot, int32_t local) {
    const int64_t column = local - trees->columns;
    const uint32_t *start = trees->by_entry.bin_start + column;
    const int64_t at = entries_at(trees, tree, slot) + start[0];
    const bin_view view = {trees->entry_pool + at,
                           trees->entry_rows ? trees->entry_rows + at : NULL,
                           (int32_t)(start[1] - start[0]),
                           trees->by_entry.common_bin[column],
                           {0, 0, 0}};
    return view;
}

SHARED gradient_stats tally_in(const bin_view *view, int32_t bin) {
    if (bin == view->common) return view->in_common;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): callers keep below the view's count.
    const gradient_stats stored = {view->bins[bin].g, view->bins[bin].h,
                                   view->rows ? view->rows[bin] : 0};
    return stored;
}

SHARED gradient_stats tally_between(const bin_view *view, int32_t from, int32_t to) {
    gradient_stats all = {0, 0, 0};
    for (int32_t bin = from; bin < to; bin++) all = stats_add(all, tally_in(view, bin));
    return all;
}

SHARED void clear_entry_bin(const growth *trees, int64_t at) {
    trees->entry_pool[at].g = trees->entry_pool[at].h = 0;
    if (trees->entry_rows) trees->entry_rows[at] = 0;
}

SHARED void subtract_entry_bin(const growth *trees, int64_t parent, int64_t built) {
    const sums part = trees->entry_pool[built];
    if (!part.h) return;
    trees->entry_pool[parent].g -= part.g;
    trees->entry_pool[parent].h -= part.h;
    if (trees->entry_rows) trees->entry_rows[parent] -= trees->entry_rows[built];
}
