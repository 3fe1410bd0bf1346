// Describing a shard's columns to the device: their constraints, tiles, runs and categories.
#include <stdlib.h>

#include "base/memory.h"
#include "tree/constraints.h"
#include "tree/grow.h"
#include "tree/search.h"

typedef struct {
    constraints asked;
    column_facts *facts;
    category_column *categorical;
    entry_run *runs;
} drafts;

static int64_t share_of(int64_t count, double share) {
    // The nudge keeps 0.29 of 100 at 29.
    return clamp_i64((int64_t)((double)count * share + 1e-9), count > 0, count);
}

static stave_status upload_groups(workspace *work, const constraints *asked, int64_t columns) {
    column_groups *groups = &work->trees.choice.groups;
    TRY(UPLOAD(work, groups->words, asked->groups, asked->group_words));
    int32_t *start;
    TRY(ALLOCATE(start, columns + 1));
    for (int64_t i = 0; i < asked->group_words; i++) start[asked->groups[i].column + 1]++;
    for (int64_t c = 0; c < columns; c++) start[c + 1] += start[c];
    stave_status status = UPLOAD(work, groups->start, start, columns + 1);
    if (!status) status = device_wait(work->dev);
    free(start);
    return status;
}

static stave_status set_rules(grower *trees, const constraints *asked) {
    workspace *work = &trees->work;
    const stave_options *options = trees->options;
    column_rules *choice = &work->trees.choice;
    choice->splittable = trees->data->splittable_count;
    choice->of_tree = share_of(choice->splittable, options->colsample);
    choice->of_level = share_of(choice->of_tree, options->colsample_level);
    choice->of_node = share_of(choice->of_level, options->colsample_node);
    choice->restricted = choice->of_node < choice->splittable || asked->any_group;
    trees->monotone = asked->any_monotone;
    return asked->any_group ? upload_groups(work, asked, trees->data->table_columns) : STAVE_OK;
}

static void note_categories(category_rules *rules, drafts *draft, int32_t local, int32_t bins) {
    draft->facts[local].set_start = (int32_t)rules->candidate_words;
    draft->categorical[rules->count++] = (category_column){local, bins, rules->keys};
    rules->candidate_words += words_for_bins(bins);
    rules->set_words = max_i64(rules->set_words, words_for_bins(bins));
    if (bins > NEAR_KEYS) rules->keys += bins;
}

static stave_status describe_columns(grower *trees, drafts *draft) {
    workspace *work = &trees->work;
    const shard *data = trees->data;
    category_rules *rules = &work->trees.categories;
    const int64_t count = shard_columns(data);
    TRY(ALLOCATE(draft->facts, count));
    TRY(ALLOCATE(draft->categorical, count));
    for (int32_t local = 0; local < count; local++) {
        const int32_t global = data->global_column[local];
        draft->facts[local] = (column_facts){global, data->splittable_place[local], -1,
                                             trees->monotone ? draft->asked.monotone[global] : 0};
        if (data->categories && data->categories[global].count)
            note_categories(rules, draft, local, data->cut_count[local] + 2);
    }
    rules->one_hot = trees->options->cat_one_hot;
    rules->max_left = trees->options->cat_max_left;
    work->trees.any_indirect = rules->count || count > min_i64(data->columns, DIRECT_COLUMNS);
    TRY(UPLOAD(work, rules->columns, draft->categorical, rules->count));
    return UPLOAD(work, work->trees.facts, draft->facts, count);
}

static stave_status lay_out_runs(workspace *work, const shard *data, drafts *draft) {
    if (!data->by_entry.columns) return STAVE_OK;
    TRY(ALLOCATE(draft->runs, data->by_entry.columns));
    entry_run *open = NULL;
    for (int32_t local = (int32_t)data->columns; local < shard_columns(data); local++) {
        const bool many =
            data->cut_count[local] + 2 > FEW_BINS && draft->facts[local].set_start < 0;
        if (!open || many || open->many_bins || open->count == RUN_COLUMNS) {
            open = &draft->runs[work->final.runs++];
            *open = (entry_run){local, 0, many};
        }
        open->count++;
    }
    work->row_entries = data->entry_count / data->rows;
    return UPLOAD(work, work->runs, draft->runs, work->final.runs);
}

// Any column may land in any tile of a sample's copy, so those are all as tall as the tallest.
static stave_status lay_out_tiles(workspace *work, const shard *data, bool copied) {
    growth *trees = &work->trees;
    int64_t *start;
    trees->tiles = divide_up(trees->tiled, TILE_COLUMNS);
    TRY(ALLOCATE(start, trees->tiles + 1));
    work->tile_start = start;
    for (int64_t c = 0; c < data->columns; c++) {
        work->tallest_tile = (int)max_i64(work->tallest_tile, data->cut_count[c] + 2);
        int64_t *lines = copied ? start : &start[c / TILE_COLUMNS + 1];
        *lines = max_i64(*lines, data->cut_count[c] + 2);
    }
    start[0] = 0;
    for (int64_t tile = 1; tile <= trees->tiles; tile++)
        start[tile] = start[tile - 1] + (copied ? work->tallest_tile : start[tile]);
    trees->lines = start[trees->tiles];
    return UPLOAD(work, trees->tile_start, start, trees->tiles + 1);
}

static stave_status lay_out(grower *trees, drafts *draft) {
    const shard *data = trees->data;
    column_rules *choice = &trees->work.trees.choice;
    TRY(constraints_for_shard(data, trees->options, &draft->asked));
    TRY(set_rules(trees, &draft->asked));
    TRY(describe_columns(trees, draft));
    TRY(lay_out_runs(&trees->work, data, draft));
    sample_plan(&trees->sample, &trees->work, data);
    if (trees->sample.capacity && !data->by_entry.columns)
        choice->restricted = choice->of_node < choice->of_tree || draft->asked.any_group;
    return lay_out_tiles(&trees->work, data, trees->sample.capacity);
}

stave_status lay_out_columns(grower *trees) {
    drafts draft = {0};
    const stave_status status = lay_out(trees, &draft);
    free(draft.asked.monotone);
    free(draft.asked.groups);
    free(draft.facts);
    free(draft.categorical);
    free(draft.runs);
    return status;
}
