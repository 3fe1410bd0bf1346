// Drawing each tree's sample of the columns, and copying it.
#include "tree/allowed/column_sample.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tree/allowed/allowed.h"
#include "tree/histogram.h"

// A copy costs about as much as a level's histograms, so it is made only if the sample leaves out
// at least half of the columns.
void sample_plan(column_sample *sample, grow_workspace *workspace, const shard *data) {
    grow_state *state = &workspace->state;
    if (2 * state->choice.of_tree > state->choice.splittable || data->columns <= TILE_COLUMNS)
        return;
    int64_t parts = 1; // the most dense columns that one column of the table is stored as
    for (int64_t c = 1, run = 1; c < data->columns; c++) {
        run = shard_is_later_part(data, c) ? run + 1 : 1;
        parts = max_i64(parts, run);
    }
    const int64_t capacity = min_i64(data->columns, state->choice.of_tree * parts);
    const int64_t stride = round_up(capacity, capacity <= TILE_COLUMNS ? 32 : 64);
    if (state->rows.count * stride > device_available(workspace->dev) / 4) return;
    sample->capacity = state->tiled.columns = capacity;
    state->tiled.by_row = (bin_matrix){NULL, stride, 1};
    state->tiled.tree_stride = state->rows.count * stride;
}

stave_status sample_open(column_sample *sample, grow_workspace *workspace) {
    grow_state *state = &workspace->state;
    const int64_t marks = state->tree_count * state->binned.two_bit.columns;
    const bool marked = marks && state->choice.of_tree < state->choice.splittable;
    sample->drawn_for = -1;
    if (marked || sample->capacity) TRY(ALLOCATE(sample->in_tree, state->choice.splittable));
    if (marked) {
        TRY(ALLOCATE(sample->two_bit_in_tree, marks));
        TRY(device_allocate(workspace->dev, workspace, MEMORY_DEVICE,
                            (void *)&state->choice.two_bit_in_tree, marks, sizeof(bool)));
    }
    if (!sample->capacity) return STAVE_OK;
    const int64_t length = state->tree_count * state->tiled.by_row.row_stride;
    int32_t *picked;
    TRY(ALLOCATE(sample->picked, length));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, picked, length));
    state->tiled.picked = picked;
    return DEVICE_ALLOCATE(workspace->dev, workspace, state->tiled.by_row.cells,
                           state->tree_count * state->tiled.tree_stride);
}

void sample_close(column_sample *sample) {
    free(sample->picked);
    free(sample->two_bit_in_tree);
    free(sample->in_tree);
}

void sample_draw(column_sample *sample, const column_rules *choice, const tiled_columns *tiled,
                 const round_params *params, const shard *data, int64_t first_tree, int count) {
    if (!sample->in_tree || sample->drawn_for == first_tree) return;

    const int64_t stride = tiled->by_row.row_stride;
    sample->drawn_for = first_tree;
    sample->most = 0;
    for (int tree = 0; tree < count; tree++) {
        const uint64_t key = tree_key(params->seed, tree_number(params, first_tree, tree));
        memset(sample->in_tree, 0, choice->splittable);
        for (int64_t position = 0; position < choice->of_tree; position++)
            sample->in_tree[shuffled(key, choice->splittable, position, true)] = 1;
        for (int64_t c = 0; c < data->two_bit.columns; c++)
            sample->two_bit_in_tree[tree * data->two_bit.columns + c] =
                sample->in_tree[data->splittable_place[shard_first_two_bit(data) + c]];
        if (!sample->capacity) continue;
        int32_t *picked = sample->picked + tree * stride;
        int64_t taken = 0;
        for (int32_t c = 0; c < data->columns; c++)
            if (sample->in_tree[data->splittable_place[c]]) picked[taken++] = c;
        sample->most = max_i64(sample->most, taken);
        while (taken < stride) picked[taken++] = INT32_MAX;
    }
}

void sample_gather(const column_sample *sample, grow_workspace *workspace, const grow_ops *ops) {
    grow_state *state = &workspace->state;
    if (sample->two_bit_in_tree)
        device_copy(workspace->dev, (void *)state->choice.two_bit_in_tree, sample->two_bit_in_tree,
                    state->tree_count * state->binned.two_bit.columns * sizeof(bool));
    if (!sample->capacity) return;
    state->tiled.columns = sample->most;
    state->tiled.tiles = divide_up(sample->most, TILE_COLUMNS);
    state->pool.tile_bins = workspace->tile_start[state->tiled.tiles];
    device_copy(workspace->dev, (void *)state->tiled.picked, sample->picked,
                state->tree_count * state->tiled.by_row.row_stride * sizeof *sample->picked);
    ops->gather(workspace);
}
