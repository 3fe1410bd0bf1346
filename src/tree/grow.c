// The loop that grows trees a level at a time, on any back end and any number of ranks.
#include "tree/grow.h"

#include "base/interrupt.h"
#include "tree/level.h"

// From this depth on, the bound on a level's width is too loose, and the host waits to read it.
enum { LOOK_DEPTH = 12 };

static void set_scales(grower *trees, const round_gradients *round) {
    growth *state = &trees->work.trees;
    const stave_options *options = trees->options;
    // A sum over all rows must fit 63 bits. A limb's sign borrows from the next, which costs a bit.
    const int room = __builtin_clzll((uint64_t)state->rows) - 1;
    state->planes = planes_for(round->spread, state->rows);
    const int bits = (int)min_i64(room, LIMB_BITS * state->planes - (state->planes > 1));
    const gradient_scale scale = state->scale = scale_for(round->range, bits);
    state->wide_scale = scale_for(round->range, (int)min_i64(room, DBL_MANT_DIG - 1));
    const bool narrow = state->planes == 1 && trees->work.dev->kind == DEVICE_CUDA;
    state->narrow_rows = narrow ? LIMB_SUM_ROWS : 0;
    const double least_h = ceil(options->min_child_weight * scale.h);
    state->rules = (split_rules){
        .l1 = options->l1 * scale.g,
        .l2 = options->l2 * scale.h,
        .min_gain = options->min_gain * (scale.g * scale.g / scale.h),
        .least_h = (int64_t)fmax(1, fmin(least_h, 0x1p62)),
        .least_rows = options->min_leaf_rows > 1 ? options->min_leaf_rows : 0,
        .bounded = trees->monotone || options->max_leaf_step > 0 || options->path_smoothing > 0,
        .max_step = state->max_step * (scale.g / scale.h),
        .smoothing = options->path_smoothing};
    state->categories.smoothing = options->cat_smoothing * scale.h;
    state->categories.l2 = options->cat_l2 * scale.h;
}

// Narrows a level's width to what its widest tree really has.
static stave_status look_at_width(grower *trees, int64_t *width) {
    const growth *state = &trees->work.trees;
    device_copy(trees->work.dev, trees->frontiers, state->frontiers,
                state->trees * sizeof *state->frontiers);
    TRY(comm_wait(trees->data->ranks));
    *width = 0;
    for (int tree = 0; tree < state->trees; tree++)
        *width = max_i64(*width, trees->frontiers[tree].end - trees->frontiers[tree].begin);
    return STAVE_OK;
}

// Without subtraction, a level's histograms are made in as many batches as the pool demands.
static stave_status find_splits(const grower *trees, level at) {
    const workspace *work = &trees->work;
    const growth *state = &work->trees;
    const grow_ops *ops = trees->ops;
    const int64_t words = proposals_at(state, at, state->trees, 0) * (int64_t)(sizeof(split) / 8);
    comm_begin_sum(trees->data->ranks, state->proposals, words);
    if (at.listed) {
        ops->plan(work, at);
        ops->list(work);
    }
    const int64_t tasks = at.subtract ? at.width / 2 : at.width;
    for (at.first_task = 0; at.first_task < tasks; at.first_task = at.end_task) {
        TRY(interrupt_check());
        at.end_task = min_i64(tasks, at.first_task + state->slots);
        if (state->tiles) ops->build_tiles(work, at);
        ops->search_tiles(work, at);
        if (work->final.runs) {
            ops->build_entries(work, at);
            ops->search_entries(work, at);
        }
        if (state->categories.count) ops->search_categories(work, at);
        ops->propose(work, at);
    }
    return comm_finish_sum(trees->data->ranks, TRAFFIC_SPLITS);
}

stave_status route_rows(const grower *trees, const workspace *work) {
    const growth *state = &work->trees;
    if (state->by_bits) {
        const int64_t vectors = (int64_t)state->trees * (state->any_missing ? 2 : 1);
        comm_begin_sum(trees->data->ranks, state->bits, vectors * state->bit_words / 2);
        trees->ops->decide(work);
        TRY(comm_finish_sum(trees->data->ranks, TRAFFIC_BITS));
    }
    trees->ops->descend(work);
    return STAVE_OK;
}

// Splits a level's nodes, and sets `width` to the most that the next level has to search.
static stave_status split_level(grower *trees, level at, int64_t *width) {
    const workspace *work = &trees->work;
    const bool budgeted = trees->budget.splits >= 0;
    TRY(find_splits(trees, at));
    if (budgeted)
        TRY(budget_admit(&trees->budget, trees->data->ranks, work, at, &trees->nodes_bound, width));
    trees->ops->select(work, at);
    TRY(route_rows(trees, work));
    if (budgeted) return STAVE_OK;
    *width = next_width(trees, at.depth, at.width);
    if (at.depth + 1 >= LOOK_DEPTH && at.depth + 1 < trees->max_depth)
        TRY(look_at_width(trees, width));
    trees->nodes_bound = min_i64(trees->nodes_bound + *width, work->trees.max_nodes);
    return STAVE_OK;
}

static stave_status grow_levels(grower *trees) {
    const growth *state = &trees->work.trees;
    bool parents_held = false;
    int64_t width = 1;
    trees->nodes_bound = 1;
    for (trees->depth = 0; width && trees->depth < trees->max_depth; trees->depth++) {
        level at = {.depth = trees->depth, .width = width};
        at.listed = at.depth || state->some_idle;
        at.subtract = parents_held && level_fits(state, at);
        at.keep = at.depth + 1 < trees->max_depth || state->categories.count;
        parents_held = level_fits(state, at);
        TRY(split_level(trees, at, &width));
    }
    if (trees->budget.splits < 0) return STAVE_OK;
    return budget_prune(&trees->budget, &trees->work, trees->ops, trees->nodes_bound);
}

static stave_status fetch_trees(grower *trees) {
    device *dev = trees->work.dev;
    const growth *state = &trees->work.trees;
    const int64_t words = state->categories.set_words;
    TRY(grower_reserve(trees, trees->nodes_bound));
    device_copy(dev, trees->frontiers, state->frontiers, state->trees * sizeof(frontier));
    const bool alike = trees->node_room == state->max_nodes; // then one copy takes all trees
    const int64_t count = (alike ? (state->trees - 1) * state->max_nodes : 0) + trees->nodes_bound;
    for (int tree = 0; tree < (alike ? 1 : state->trees); tree++) {
        const int64_t to = tree * trees->node_room, from = tree * state->max_nodes;
        device_copy(dev, trees->nodes + to, state->nodes + from, count * sizeof(grown_node));
        device_copy(dev, trees->routes + to, state->routes + from, count * sizeof(route));
        device_copy(dev, trees->sets + to * words, state->sets + from * words,
                    count * words * sizeof *trees->sets);
    }
    return STAVE_OK;
}

stave_status grower_grow(grower *trees, const round_gradients *round, int64_t first_output,
                         int count, int64_t first_tree) {
    workspace *work = &trees->work;
    growth *state = &work->trees;
    state->trees = count;
    state->first_tree = first_tree;
    state->gradients = round->values + first_output * state->rows;
    state->some_idle = round->some_idle;
    set_scales(trees, round);
    trees->ops->start(work);
    sample_draw(&trees->sample, state, trees->data, first_tree, trees->together);
    sample_gather(&trees->sample, work, trees->ops);
    TRY(grow_levels(trees));
    trees->ops->value(work, trees->nodes_bound);
    return STAVE_OK;
}

stave_status grower_commit(grower *trees, bool renewed, double *margins) {
    const growth *state = &trees->work.trees;
    if (renewed && trees->monotone) trees->ops->restore_monotony(&trees->work);
    if (margins) trees->ops->add(&trees->work, margins);
    TRY(fetch_trees(trees));
    sample_draw(&trees->sample, state, trees->data, state->first_tree + state->trees,
                trees->together);
    return STAVE_OK;
}
