// Describing a shard's columns to the device: their constraints, their categories, and how they are
// grouped for building histograms and searching them.
#include <stdlib.h>

#include "base/memory.h"
#include "tree/constraints.h"
#include "tree/grow.h"
#include "tree/search.h"

// Arrays that are filled on the host, and freed once they have been copied to the device.
typedef struct {
    constraints asked;
    column_info *info;
    category_column *categorical;
    entry_range *entry_ranges;
    bin_range *bin_ranges;
} host_arrays;

static int64_t share_of(int64_t count, double share) {
    // Adding 1e-9 makes 0.29 of 100 come to 29, where rounding error would give 28.
    return clamp_i64((int64_t)((double)count * share + 1e-9), count > 0, count);
}

static stave_status upload_groups(grow_workspace *workspace, const constraints *asked,
                                  int64_t columns) {
    column_groups *groups = &workspace->state.choice.groups;
    TRY(UPLOAD(workspace, groups->words, asked->groups, asked->group_words));
    int32_t *start;
    TRY(ALLOCATE(start, columns + 1));
    for (int64_t i = 0; i < asked->group_words; i++) start[asked->groups[i].column + 1]++;
    for (int64_t c = 0; c < columns; c++) start[c + 1] += start[c];
    stave_status status = UPLOAD(workspace, groups->start, start, columns + 1);
    if (!status) status = device_wait(workspace->dev);
    free(start);
    return status;
}

static stave_status set_rules(tree_grower *grower, const constraints *asked) {
    grow_workspace *workspace = &grower->workspace;
    const stave_options *options = grower->options;
    column_rules *choice = &workspace->state.choice;
    choice->splittable =
        grower->data->splittable_count + (grower->remote ? grower->remote->splittable : 0);
    choice->of_tree = share_of(choice->splittable, options->colsample);
    choice->of_level = share_of(choice->of_tree, options->colsample_level);
    choice->of_node = share_of(choice->of_level, options->colsample_node);
    choice->restricted = choice->of_node < choice->splittable || asked->any_group;
    grower->monotone = asked->any_monotone;
    return asked->any_group ? upload_groups(workspace, asked, grower->data->schema.columns)
                            : STAVE_OK;
}

static void note_categories(category_search *categorical, host_arrays *host, int32_t local,
                            int32_t bins) {
    host->info[local].set_start = (int32_t)categorical->candidate_words;
    host->categorical[categorical->count++] = (category_column){local, bins, categorical->keys};
    categorical->candidate_words += words_for_bins(bins);

    if (bins > FAST_KEYS) categorical->keys += bins;
}

static stave_status describe_columns(tree_grower *grower, host_arrays *host) {
    grow_workspace *workspace = &grower->workspace;
    const shard *data = grower->data;
    category_search *categorical = &workspace->state.categorical;
    node_table *nodes = &workspace->state.nodes;
    const int64_t count = shard_columns(data);
    TRY(ALLOCATE(host->info, count));
    TRY(ALLOCATE(host->categorical, count));
    for (int32_t local = 0; local < count; local++) {
        const int32_t global = data->global_column[local];
        host->info[local] = (column_info){global, data->splittable_place[local], -1,
                                          grower->monotone ? host->asked.monotone[global] : 0};
        if (!data->schema.categories || !data->schema.categories[global].count) continue;
        const int32_t bins = data->cuts.count[local] + 2;
        note_categories(categorical, host, local, bins);
        nodes->set_words = max_i64(nodes->set_words, words_for_bins(bins));
    }
    categorical->one_hot = grower->options->cat_one_hot;
    categorical->max_left = grower->options->cat_max_left;
    categorical->smoothing = grower->options->cat_smoothing;
    categorical->l2 = grower->options->cat_l2;
    workspace->state.binned.any_indirect =
        categorical->count || count > min_i64(data->columns, DIRECT_COLUMNS);
    TRY(UPLOAD(workspace, categorical->columns, host->categorical, categorical->count));
    return UPLOAD(workspace, workspace->state.binned.info, host->info, count);
}

static stave_status lay_out_entry_ranges(grow_workspace *workspace, const shard *data,
                                         host_arrays *host) {
    if (!data->by_entry.columns) return STAVE_OK;
    TRY(ALLOCATE(host->entry_ranges, data->by_entry.columns));
    entry_range *open = NULL;
    for (int32_t local = (int32_t)data->columns; local < shard_first_two_bit(data); local++) {
        const bool many = data->cuts.count[local] + 2 > FEW_BINS && host->info[local].set_start < 0;
        if (!open || many || open->many_bins || open->count == RANGE_COLUMNS) {
            open = &host->entry_ranges[workspace->candidates.entry_parts++];
            *open = (entry_range){local, 0, many};
        }
        open->count++;
    }
    workspace->row_entries = data->entry_count / data->rows;
    return UPLOAD(workspace, workspace->entry_ranges, host->entry_ranges,
                  workspace->candidates.entry_parts);
}

// Gives each tile as many bins as its column that has most. If trees use a copy of their column
// sample, any column may land in any tile, so every tile gets the most that any column has.
static stave_status lay_out_tiles(grow_workspace *workspace, const shard *data, bool copied) {
    grow_state *state = &workspace->state;
    int64_t *start;
    state->tiled.tiles = divide_up(state->tiled.columns, TILE_COLUMNS);
    TRY(ALLOCATE(start, state->tiled.tiles + 1));
    workspace->tile_start = start;
    for (int64_t c = 0; c < data->columns; c++) {
        workspace->tallest_tile = (int)max_i64(workspace->tallest_tile, data->cuts.count[c] + 2);
        int64_t *bins = copied ? start : &start[c / TILE_COLUMNS + 1];
        *bins = max_i64(*bins, data->cuts.count[c] + 2);
    }
    start[0] = 0;
    for (int64_t tile = 1; tile <= state->tiled.tiles; tile++)
        start[tile] = start[tile - 1] + (copied ? workspace->tallest_tile : start[tile]);
    state->pool.tile_bins = start[state->tiled.tiles];
    return UPLOAD(workspace, state->pool.tile_start, start, state->tiled.tiles + 1);
}

static stave_status lay_out_bin_ranges(grow_workspace *workspace, host_arrays *host) {
    const grow_state *state = &workspace->state;
    int64_t *count = &workspace->candidates.tile_parts;
    if (workspace->dev->kind == DEVICE_CPU) {
        *count = state->tiled.tiles;
        return STAVE_OK;
    }
    TRY(ALLOCATE(host->bin_ranges, state->pool.tile_bins / RANGE_BINS + state->tiled.tiles));
    for (int32_t tile = 0; tile < state->tiled.tiles; tile++) {
        const int64_t bins = workspace->tile_start[tile + 1] - workspace->tile_start[tile];
        for (int bin = 1; bin < bins; bin += RANGE_BINS)
            host->bin_ranges[(*count)++] =
                (bin_range){tile, (int16_t)bin, (int16_t)min_i64(bin + RANGE_BINS, bins)};
    }
    return UPLOAD(workspace, workspace->bin_ranges, host->bin_ranges, *count);
}

static stave_status lay_out(tree_grower *grower, host_arrays *host) {
    const shard *data = grower->data;
    column_rules *choice = &grower->workspace.state.choice;
    TRY(constraints_for_shard(data, grower->options, &host->asked));
    TRY(set_rules(grower, &host->asked));
    TRY(describe_columns(grower, host));
    TRY(lay_out_entry_ranges(&grower->workspace, data, host));
    sample_plan(&grower->sample, &grower->workspace, data);
    if (grower->sample.capacity && shard_columns(data) == data->columns)
        choice->restricted = choice->of_node < choice->of_tree || host->asked.any_group;
    TRY(lay_out_tiles(&grower->workspace, data, grower->sample.capacity));
    return lay_out_bin_ranges(&grower->workspace, host);
}

stave_status lay_out_columns(tree_grower *grower) {
    host_arrays host = {0};
    const stave_status status = lay_out(grower, &host);
    free(host.asked.monotone);
    free(host.asked.groups);
    free(host.info);
    free(host.categorical);
    free(host.entry_ranges);
    free(host.bin_ranges);
    return status;
}
