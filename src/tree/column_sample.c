// Drawing each tree's sample of the columns, and copying it.
#include "tree/column_sample.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tree/allowed.h"
#include "tree/histogram.h"

// A copy costs about as much as a level's histograms, so it must leave out half the columns.
void sample_plan(column_sample *sample, workspace *work, const shard *data) {
    growth *trees = &work->trees;
    if (2 * trees->choice.of_tree > trees->choice.splittable || data->columns <= TILE_COLUMNS)
        return;
    int64_t parts = 1; // the most that a column of the table has
    for (int64_t c = 1, run = 1; c < data->columns; c++) {
        run = data->global_column[c] == data->global_column[c - 1] ? run + 1 : 1;
        parts = max_i64(parts, run);
    }
    const int64_t capacity = min_i64(data->columns, trees->choice.of_tree * parts);
    const int64_t stride = round_up(capacity, capacity <= TILE_COLUMNS ? 32 : 64);
    if (trees->rows * stride > device_available(work->dev) / 4) return;
    sample->capacity = trees->tiled = capacity;
    trees->by_row = (bin_matrix){NULL, stride, 1};
    trees->tree_stride = trees->rows * stride;
}

stave_status sample_open(column_sample *sample, workspace *work) {
    if (!sample->capacity) return STAVE_OK;
    growth *trees = &work->trees;
    const int64_t places = trees->trees * trees->by_row.row_stride;
    int32_t *picked;
    sample->drawn_for = -1;
    TRY(ALLOCATE(sample->picked, places));
    TRY(ALLOCATE(sample->in_tree, trees->choice.splittable));
    TRY(DEVICE_ALLOCATE(work->dev, work, picked, places));
    trees->picked = picked;
    return DEVICE_ALLOCATE(work->dev, work, trees->by_row.cells, trees->trees * trees->tree_stride);
}

void sample_close(column_sample *sample) {
    free(sample->picked);
    free(sample->in_tree);
}

void sample_draw(column_sample *sample, const growth *trees, const shard *data, int64_t first_tree,
                 int count) {
    if (!sample->capacity || sample->drawn_for == first_tree) return;
    const column_rules *choice = &trees->choice;
    const int64_t stride = trees->by_row.row_stride;
    sample->drawn_for = first_tree;
    sample->most = 0;
    for (int tree = 0; tree < count; tree++) {
        const uint64_t key = tree_key(trees->seed, first_tree + tree);
        memset(sample->in_tree, 0, choice->splittable);
        for (int64_t place = 0; place < choice->of_tree; place++)
            sample->in_tree[shuffled(key, choice->splittable, place, true)] = 1;
        int32_t *picked = sample->picked + tree * stride;
        int64_t taken = 0;
        for (int32_t c = 0; c < data->columns; c++)
            if (sample->in_tree[data->splittable_place[c]]) picked[taken++] = c;
        sample->most = max_i64(sample->most, taken);
        while (taken < stride) picked[taken++] = INT32_MAX;
    }
}

void sample_gather(const column_sample *sample, workspace *work, const grow_ops *ops) {
    if (!sample->capacity) return;
    growth *trees = &work->trees;
    trees->tiled = sample->most;
    trees->tiles = divide_up(sample->most, TILE_COLUMNS);
    trees->lines = work->tile_start[trees->tiles];
    device_copy(work->dev, (void *)trees->picked, sample->picked,
                trees->trees * trees->by_row.row_stride * sizeof *sample->picked);
    ops->gather(work);
}
