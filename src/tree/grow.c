// The loop that grows trees a level at a time, on any back end and any number of ranks.
#include "tree/grow.h"

#include "base/interrupt.h"
#include "model/exchange.h"
#include "tree/level.h"

// From this depth on, the bound on a level's width is often too loose, and the host waits to read
// it.
enum { READ_WIDTH_DEPTH = 12 };

// Waits for the device, and sets `width` to the number of nodes in the widest tree's deepest level.
static stave_status read_level_width(tree_grower *grower, int64_t *width) {
    const grow_state *state = &grower->workspace.state;
    device_copy(grower->workspace.dev, grower->growing_frontiers, state->nodes.frontiers,
                state->tree_count * sizeof *state->nodes.frontiers);
    TRY(comm_wait(grower->data->ranks));
    *width = 0;
    const tree_frontier *frontiers = grower->growing_frontiers;
    for (int tree = 0; tree < state->tree_count; tree++)
        *width = max_i64(*width, frontiers[tree].end - frontiers[tree].begin);
    return STAVE_OK;
}

// Finds each rank's best split for every node of the level, and gives them all to every rank. If
// the pool cannot hold the level's histograms at once, they are built and searched in batches.
static stave_status find_splits(const tree_grower *grower, level_info level) {
    const grow_workspace *workspace = &grower->workspace;
    const grow_state *state = &workspace->state;
    const grow_ops *ops = grower->ops;
    const int64_t words =
        proposals_at(&state->proposals, level, state->tree_count, 0) * (int64_t)(sizeof(split) / 8);
    const exchange_ops *exchange = exchange_of(grower->data->ranks);
    exchange->begin(grower->data->ranks, state->proposals.splits, words);
    if (level.listed) ops->plan(workspace, level);
    const int64_t tasks = level.subtract ? level.width / 2 : level.width;
    for (level.first_task = 0; level.first_task < tasks; level.first_task = level.end_task) {
        TRY(interrupt_check());
        level.end_task = min_i64(tasks, level.first_task + state->pool.slots);
        ops->start_batch(workspace, level);
        if (state->tiled.tiles) ops->build_tiles(workspace, level);
        ops->search_tiles(workspace, level);
        if (workspace->candidates.entry_parts) {
            ops->build_entries(workspace, level);
            ops->search_entries(workspace, level);
        }
        if (workspace->candidates.strip_parts) ops->search_two_bits(workspace, level);
        if (state->categorical.count) ops->search_categories(workspace, level);
        ops->propose(workspace, level);
    }
    TRY(exchange->choose_splits(grower->data->ranks));
    return grower->remote ? grower->remote->ops->propose(grower->remote, state, level) : STAVE_OK;
}

stave_status route_rows(const tree_grower *grower, const grow_workspace *workspace,
                        int64_t counted) {
    const grow_state *state = &workspace->state;
    if (state->rows.by_bits) {
        const int64_t vectors = (int64_t)state->tree_count * (state->binned.any_missing ? 2 : 1);
        const exchange_ops *exchange = exchange_of(grower->data->ranks);
        exchange->begin(grower->data->ranks, state->rows.bits, vectors * state->rows.bit_words / 2);
        grower->ops->decide(workspace);
        TRY(exchange->route_rows(grower->data->ranks));
        if (grower->remote) TRY(grower->remote->ops->route_rows(grower->remote, state));
    }
    grower->ops->descend(workspace, counted);
    return STAVE_OK;
}

// The bound on a deep level's width will do if one of the last trees had 2^depth nodes, and so
// reached this depth. Only reading a width shows that the trees have ended before --max-depth.
static bool must_read_width(const tree_grower *grower, int depth, int64_t bound) {
    if (depth < READ_WIDTH_DEPTH || depth >= grower->max_depth) return false;
    return !grower_only_queues(grower) || bound > grower->workspace.state.pool.slots ||
           (int64_t)1 << min_i64(depth, 32) > grower->committed.most_nodes;
}

// Splits a level's nodes, and sets `width` to the most that the next level has to search.
static stave_status split_level(tree_grower *grower, level_info level, int64_t *width) {
    const grow_workspace *workspace = &grower->workspace;
    const bool budgeted = grower->budget.splits >= 0;
    TRY(find_splits(grower, level));
    if (budgeted)
        TRY(budget_admit(&grower->budget, grower->data->ranks, workspace, level,
                         &grower->nodes_bound, width));
    if (grower->remote) TRY(grower->remote->ops->settle(grower->remote, &workspace->state, level));
    grower->ops->select(workspace, level);
    TRY(route_rows(grower, workspace, level.depth + 1 < grower->max_depth ? 2 * level.width : 0));
    if (budgeted) return STAVE_OK;
    *width = next_width(grower, level.depth, level.width);
    if (must_read_width(grower, level.depth + 1, *width)) TRY(read_level_width(grower, width));
    grower->nodes_bound = min_i64(grower->nodes_bound + *width, workspace->state.nodes.max_nodes);
    return STAVE_OK;
}

static stave_status grow_levels(tree_grower *grower) {
    const grow_state *state = &grower->workspace.state;
    bool parents_held = false;
    int64_t width = 1;
    grower->nodes_bound = 1;
    for (grower->depth = 0; width && grower->depth < grower->max_depth; grower->depth++) {
        level_info level = {.depth = grower->depth, .width = width};
        level.listed = level.depth || state->rows.some_idle;
        level.subtract = parents_held && level_fits(&state->pool, level);
        level.keep = level.depth + 1 < grower->max_depth || state->categorical.count;
        parents_held = level_fits(&state->pool, level);
        TRY(split_level(grower, level, &width));
    }
    return STAVE_OK;
}

// Whether a tree has stopped short of --max-leaves under a minimum gain that is not the user's.
static bool stopped_short(const tree_grower *grower, int64_t first_output) {
    for (int tree = 0; tree < grower->workspace.state.tree_count; tree++)
        if (budget_min_gain(&grower->budget, first_output + tree) > 0 &&
            !budget_is_spent(&grower->budget, tree))
            return true;
    return false;
}

// Grows the levels under --max-leaves, and prunes them. See leaf_budget.h.
static stave_status grow_within_budget(tree_grower *grower, const round_gradients *round,
                                       int64_t first_output) {
    TRY(grow_levels(grower));
    if (!grower->remote && stopped_short(grower, first_output)) {
        set_scales(grower, round, first_output, false);
        grower->ops->start(&grower->workspace, grower->first_tree);
        TRY(grow_levels(grower));
        grower->budget.regrown++;
    }
    for (int tree = 0; tree < grower->workspace.state.tree_count; tree++)
        budget_note_weakest(&grower->budget, tree, first_output + tree,
                            scales_of(grower, tree)->splits);
    return budget_prune(&grower->budget, &grower->workspace, grower->ops, grower->nodes_bound);
}

// Queues the copying of the trees to the host.
static stave_status fetch_trees(tree_grower *grower) {
    device *dev = grower->workspace.dev;
    const grow_state *state = &grower->workspace.state;
    const int64_t words = state->nodes.set_words;
    TRY(grower_reserve(grower, grower->nodes_bound));
    device_copy(dev, grower->frontiers, state->nodes.frontiers,
                state->tree_count * sizeof(tree_frontier));
    const bool alike = grower->node_room == state->nodes.max_nodes; // then one copy takes all trees
    const int64_t count =
        (alike ? (state->tree_count - 1) * state->nodes.max_nodes : 0) + grower->nodes_bound;
    for (int tree = 0; tree < (alike ? 1 : state->tree_count); tree++) {
        const int64_t to = tree * grower->node_room, from = tree * state->nodes.max_nodes;
        device_copy(dev, grower->nodes + to, state->nodes.items + from, count * sizeof(grown_node));
        device_copy(dev, grower->routes + to, state->nodes.routes + from,
                    count * sizeof(node_route));
        device_copy(dev, grower->sets + to * words, state->nodes.sets + from * words,
                    count * words * sizeof *grower->sets);
    }
    return STAVE_OK;
}

stave_status grower_grow(tree_grower *grower, const round_gradients *round, int64_t first_output,
                         int count, int64_t first_tree) {
    grow_workspace *workspace = &grower->workspace;
    grow_state *state = &workspace->state;
    TRY(grower_join_columns(grower));
    state->tree_count = count;
    grower->first_tree = first_tree;
    state->rows.gradients = round->values + first_output * state->rows.count;
    set_scales(grower, round, first_output, !grower->remote); // remote columns cannot start again
    grower->ops->start(workspace, first_tree);
    if (grower->remote) TRY(grower->remote->ops->start_tree(grower->remote, state, first_tree));
    sample_draw(&grower->sample, &state->choice, &state->tiled, &state->params, grower->data,
                first_tree, grower->together);
    sample_gather(&grower->sample, workspace, grower->ops);
    if (grower_only_queues(grower)) device_begin_graph(workspace->dev, &grower->graph);
    const stave_status status = grower->budget.splits < 0
                                    ? grow_levels(grower)
                                    : grow_within_budget(grower, round, first_output);
    if (!status) grower->ops->value(workspace, grower->nodes_bound);
    device_end_graph(workspace->dev);
    return status;
}

stave_status grower_commit(tree_grower *grower, bool renewed, double *margins) {
    const grow_state *state = &grower->workspace.state;
    if (renewed && grower->monotone) grower->ops->restore_monotonicity(&grower->workspace);
    TRY(fetch_trees(grower));
    grower->committed.count = state->tree_count;
    for (int tree = 0; tree < state->tree_count; tree++)
        grower->committed.scales[tree] = *scales_of(grower, tree);
    if (margins) grower->ops->add(&grower->workspace, margins);
    sample_draw(&grower->sample, &state->choice, &state->tiled, &state->params, grower->data,
                tree_number(&state->params, grower->first_tree, state->tree_count),
                grower->together);
    return STAVE_OK;
}
