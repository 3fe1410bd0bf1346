// The loop that grows trees a level at a time, on any back end and any number of ranks.
#include "tree/grow.h"

// From this depth on, the bound on a level's width is too loose, and the host waits to read it.
enum { LOOK_DEPTH = 12 };

static void set_scales(growth *state, const round_gradients *round, const stave_options *options) {
    // A sum over all rows must fit 63 bits. A limb's sign borrows from the next, which costs a bit.
    const int room = __builtin_clzll((uint64_t)state->rows) - 1;
    state->planes = planes_for(round->spread, state->rows);
    const int bits = (int)min_i64(room, LIMB_BITS * state->planes - (state->planes > 1));
    const gradient_scale scale = state->scale = scale_for(round->range, bits);
    state->wide_scale = scale_for(round->range, (int)min_i64(room, DBL_MANT_DIG - 1));
    const double least_h = ceil(options->min_child_weight * scale.h);
    state->rules = (split_rules){.l1 = options->l1 * scale.g,
                                 .l2 = options->l2 * scale.h,
                                 .min_gain = options->min_gain * (scale.g * scale.g / scale.h),
                                 .least_h = (int64_t)fmax(1, fmin(least_h, 0x1p62))};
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
static void find_splits(grower *trees, level at) {
    const int64_t tasks = at.subtract ? at.width / 2 : at.width;
    for (at.first_task = 0; at.first_task < tasks; at.first_task = at.end_task) {
        at.end_task = min_i64(tasks, at.first_task + trees->work.trees.slots);
        trees->ops->build(&trees->work, at);
        trees->ops->search(&trees->work, at);
    }
}

static stave_status split_level(grower *trees, level at) {
    const workspace *work = &trees->work;
    const growth *state = &work->trees;
    comm *ranks = trees->data->ranks;
    if (at.depth) {
        trees->ops->plan(work, at);
        trees->ops->list(work);
    }
    find_splits(trees, at);
    const int64_t proposals = state->trees * at.width * state->ranks;
    TRY(comm_sum(ranks, (uint64_t *)state->proposals, proposals * (int64_t)(sizeof(split) / 8),
                 TRAFFIC_SPLITS));
    trees->ops->select(work, at);
    if (state->ranks > 1) {
        const int64_t vectors = (int64_t)state->trees * (state->any_missing ? 2 : 1);
        trees->ops->decide(work);
        TRY(comm_sum(ranks, (uint64_t *)state->bits, vectors * state->bit_words / 2, TRAFFIC_BITS));
    }
    trees->ops->descend(work);
    return STAVE_OK;
}

// Counts in `nodes` the most nodes that a tree can have come to.
static stave_status grow_levels(grower *trees, int64_t *nodes) {
    const growth *state = &trees->work.trees;
    int64_t width = 1, slots = 1; // those that subtraction has taken, or would have
    *nodes = 1;
    for (int depth = 0; width && depth < depth_limit(trees->options); depth++) {
        level at = {
            .depth = depth, .width = width, .last = depth + 1 == depth_limit(trees->options)};
        at.subtract = depth && slots + width / 2 <= state->slots;
        at.first_slot = at.subtract ? slots : 0;
        slots += width / 2;
        TRY(split_level(trees, at));
        width = next_width(width, state->rows);
        if (depth + 1 >= LOOK_DEPTH && !at.last) TRY(look_at_width(trees, &width));
        *nodes = min_i64(*nodes + width, state->max_nodes);
    }
    return STAVE_OK;
}

static stave_status fetch_trees(grower *trees, int64_t nodes) {
    device *dev = trees->work.dev;
    const growth *state = &trees->work.trees;
    TRY(grower_reserve(trees, nodes));
    device_copy(dev, trees->frontiers, state->frontiers, state->trees * sizeof(frontier));
    const bool alike = trees->node_room == state->max_nodes; // then one copy takes all trees
    const int64_t count = alike ? state->trees * state->max_nodes : nodes;
    for (int tree = 0; tree < (alike ? 1 : state->trees); tree++) {
        const int64_t to = tree * trees->node_room, from = tree * state->max_nodes;
        device_copy(dev, trees->nodes + to, state->nodes + from, count * sizeof(grown_node));
        device_copy(dev, trees->routes + to, state->routes + from, count * sizeof(route));
    }
    return STAVE_OK;
}

stave_status grower_grow(grower *trees, const round_gradients *round, int64_t first_output,
                         int count, int64_t first_tree) {
    growth *state = &trees->work.trees;
    state->trees = count;
    state->first_tree = first_tree;
    state->gradients = round->values + first_output * state->rows;
    set_scales(state, round, trees->options);
    trees->ops->start(&trees->work);
    TRY(grow_levels(trees, &trees->nodes_bound));
    trees->ops->value(&trees->work, trees->nodes_bound);
    return STAVE_OK;
}

stave_status grower_commit(grower *trees, bool renewed, double *margins) {
    trees->ops->add(&trees->work, margins);
    return fetch_trees(trees, trees->nodes_bound);
}
