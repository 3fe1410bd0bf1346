// Opening and closing a grower: working out how much memory it needs, and allocating it.
#include <stdlib.h>

#include "base/memory.h"
#include "tree/grow.h"
#include "tree/two_bit.h"

// The default limits of depth-wise and of leaf-wise growth.
enum { USUAL_DEPTH = 6, USUAL_LEAVES = 31 };
// Several trees grow at once only while their rows, their nodes and their number stay within these.
// That bounds the memory of the state that each tree keeps for every row and node.
enum { ROWS_TOGETHER = 1 << 26, NODES_TOGETHER = 1 << 22, TREES_TOGETHER = 256 };
// The CPU gains nothing from growing several trees at once if their histograms outgrow its cache.
enum { CPU_CACHE_BYTES = 32 << 20 };
// The default limit of the CPU's histogram pool, which shares its memory with other programs.
#define CPU_POOL_BYTES ((int64_t)2 << 30)
// For a sparse table, the GPU's pool takes at most this many bytes for each entry, or
// CPU_POOL_BYTES if that is more.
enum { POOL_BYTES_AN_ENTRY = 64 };

// One digit is enough while a typical gradient keeps at least 5 of its bits. Rounding errors cancel
// over many rows but not over few, so a small table always gets two, which cost it next to nothing.
enum { ONE_DIGIT_SPREAD = 9, FEW_ROWS = 4096 };

int digits_for(int spread, int64_t rows) {
    const int64_t digits =
        1 + divide_up(max_i64(0, spread - ONE_DIGIT_SPREAD), GRADIENT_DIGIT_BITS);
    return (int)clamp_i64(digits, rows <= FEW_ROWS ? 2 : 1, MAX_GRADIENT_DIGITS);
}

static void set_limits(tree_grower *grower) {
    const stave_options *options = grower->options;
    const bool by_leaf = options->grow == GROW_BY_LEAF;
    int64_t leaves = options->max_leaves, depth = options->max_depth;
    if (leaves == OPTION_AUTO) leaves = by_leaf ? USUAL_LEAVES : 0;
    if (depth == OPTION_AUTO) depth = by_leaf || leaves ? 0 : USUAL_DEPTH;
    if (depth <= 0) depth = INT32_MAX;
    if (leaves) depth = min_i64(depth, leaves - 1);
    grower->max_depth = (int)min_i64(depth, grower->data->rows);
    const bool binding = leaves && (int64_t)1 << min_i64(depth, 32) > leaves;
    grower->budget = (leaf_budget){.splits = binding ? leaves - 1 : -1, .by_depth = !by_leaf};
}

// Under --max-leaves, a level can have only as many splits as are left after the `depth` splits
// that it takes to reach it.
int64_t next_width(const tree_grower *grower, int depth, int64_t width) {
    if (grower->budget.splits >= 0) width = min_i64(width, grower->budget.splits - depth);
    return min_i64(2 * width, round_up(grower->data->rows, 2));
}

// Works out the most nodes that a tree can have, and the most that a level can have.
static stave_status bound_trees(tree_grower *grower) {
    grow_state *state = &grower->workspace.state;
    state->nodes.max_nodes = state->nodes.max_width = 1;
    for (int64_t depth = 0, width = 1; depth < grower->max_depth; depth++) {
        state->nodes.max_width = max_i64(state->nodes.max_width, width);
        width = next_width(grower, (int)depth, width);
        if (width <= state->nodes.max_width && state->nodes.max_nodes > 2 * state->rows.count)
            break;
        state->nodes.max_nodes = min_i64(state->nodes.max_nodes + width, 2 * state->rows.count + 1);
    }
    state->rows.id_limit = state->nodes.max_nodes;
    if (state->nodes.max_nodes < MAX_NODES) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "with these options a tree could have more than %d nodes, which is the limit; "
                "lower --max-depth or --max-leaves",
                MAX_NODES);
}

static bool counts_rows(const stave_options *options) {
    return options->min_leaf_rows > 1 || options->path_smoothing > 0;
}

// What a slot of the pool takes, with the scratch memory for searching two nodes.
static int64_t slot_bytes(const tree_grower *grower) {
    const grow_state *state = &grower->workspace.state;
    const int64_t bins = state->pool.tile_bins * TILE_COLUMNS + state->pool.entry_bins +
                         VALUE_BINS * state->binned.two_bit.columns;
    const int64_t scratch = state->categorical.candidate_words * 4 + state->categorical.keys * 8 +
                            (grower->workspace.candidates.parts + 1) * (int64_t)sizeof(split);
    return bins * ((int64_t)sizeof(sums) + (counts_rows(grower->options) ? 4 : 0)) + 2 * scratch;
}

// The most bytes that the pool of histograms may take.
static int64_t pool_budget(const tree_grower *grower) {
    const grow_workspace *workspace = &grower->workspace;
    const double asked = grower->options->histogram_memory;
    if (asked > 0) return (int64_t)(asked * (1 << 20));
    const int64_t half = device_available(workspace->dev) / 2;
    if (workspace->dev->kind == DEVICE_CPU) return min_i64(half, CPU_POOL_BYTES);
    const int64_t other_bins = workspace->state.pool.tile_bins * TILE_COLUMNS +
                               VALUE_BINS * workspace->state.binned.two_bit.columns;
    if (workspace->state.pool.entry_bins < other_bins) return half;
    const int64_t entries = (workspace->row_entries + 1) * workspace->state.rows.count;
    return min_i64(half, max_i64(CPU_POOL_BYTES, entries * POOL_BYTES_AN_ENTRY));
}

// Decides how many trees grow at once, and how many slots each gets. To subtract histograms at
// every level, a tree needs a slot for each node of its widest level.
static stave_status size_pool(tree_grower *grower, int64_t outputs) {
    device *dev = grower->workspace.dev;
    grow_state *state = &grower->workspace.state;
    const int64_t bytes = slot_bytes(grower), budget = pool_budget(grower);
    const int64_t useful = dev->kind == DEVICE_CUDA ? budget : min_i64(budget, CPU_CACHE_BYTES);
    int64_t together =
        min_i64(ROWS_TOGETHER / state->rows.count, NODES_TOGETHER / state->nodes.max_nodes);
    together = min_i64(together, useful / bytes / state->nodes.max_width);
    if (state->tiled.tree_stride)
        together = min_i64(together, device_available(dev) / 4 / state->tiled.tree_stride);
    together = clamp_i64(together, 1, grower->remote ? 1 : TREES_TOGETHER);
    TRY(comm_min_host(grower->data->ranks, &together, 1));
    state->tree_count = grower->together = (int)divide_up(outputs, divide_up(outputs, together));
    state->pool.slots = clamp_i64(budget / bytes / grower->together, 1, state->nodes.max_width);
    return STAVE_OK;
}

static stave_status allocate_rows(grow_workspace *workspace, int digits) {
    grow_state *state = &workspace->state;
    const int64_t rows = state->tree_count * padded_rows(&state->rows),
                  words = state->tree_count * state->rows.bit_words;
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->rows.quantized, rows * digits));
    TRY(device_allocate(workspace->dev, workspace, MEMORY_DEVICE, &state->rows.node_ids, rows,
                        node_id_bytes(&state->rows)));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->rows.list, rows));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->rows.active, words));
    return DEVICE_ALLOCATE(workspace->dev, workspace, state->rows.bits, 2 * words);
}

static stave_status allocate_nodes(grow_workspace *workspace) {
    grow_state *state = &workspace->state;
    const int64_t nodes = state->tree_count * state->nodes.max_nodes,
                  width = state->tree_count * state->nodes.max_width;
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->nodes.numbers, state->tree_count));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->nodes.frontiers, state->tree_count));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->nodes.items, nodes));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->nodes.routes, nodes));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->nodes.row_counts, nodes));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->nodes.cursors, nodes));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->nodes.sets,
                        nodes * state->nodes.set_words));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->nodes.tasks, width));
    return DEVICE_ALLOCATE(workspace->dev, workspace, state->proposals.splits,
                           width * state->proposals.ranks);
}

static stave_status allocate_candidates(grow_workspace *workspace, int64_t slots) {
    device *dev = workspace->dev;
    split_candidates *candidates = &workspace->candidates;
    TRY(DEVICE_ALLOCATE(dev, workspace, candidates->splits, 2 * slots * candidates->parts));
    if (dev->kind == DEVICE_CPU) return STAVE_OK;
    const int64_t tiles = slots * workspace->state.tiled.tiles;
    TRY(DEVICE_ALLOCATE(dev, workspace, candidates->searches, 2 * slots));
    TRY(DEVICE_ALLOCATE(dev, workspace, candidates->tile_readers, tiles));
    const int trees = workspace->state.tree_count;
    TRY(DEVICE_ALLOCATE(dev, workspace, candidates->frontier_readers, trees));
    device_zero(dev, candidates->frontier_readers, trees * sizeof *candidates->frontier_readers);
    device_zero(dev, candidates->searches, 2 * slots * sizeof *candidates->searches);
    device_zero(dev, candidates->tile_readers, tiles * sizeof *candidates->tile_readers);
    return STAVE_OK;
}

static stave_status allocate_pool(grow_workspace *workspace, bool counted) {
    grow_state *state = &workspace->state;
    const int64_t slots = state->tree_count * state->pool.slots,
                  bins = slots * state->pool.entry_bins;
    const int64_t two_bit_bins = slots * VALUE_BINS * state->binned.two_bit.columns;
    const category_search *sets = &state->categorical;
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->pool.spare_slots, slots));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->pool.tile_sums,
                        slots * state->pool.tile_bins * SUMS_PER_BIN));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->pool.entry_sums, bins));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->pool.two_bit_sums, two_bit_bins));
    if (counted) {
        TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->pool.tile_rows,
                            slots * state->pool.tile_bins * TILE_COLUMNS));
        TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->pool.entry_rows, bins));
        TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->pool.two_bit_rows, two_bit_bins));
    }
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->categorical.candidate_sets,
                        2 * slots * sets->candidate_words));
    TRY(DEVICE_ALLOCATE(workspace->dev, workspace, state->categorical.key_scratch,
                        2 * slots * sets->keys));
    return allocate_candidates(workspace, slots);
}

stave_status grower_reserve(tree_grower *grower, int64_t nodes) {
    if (nodes <= grower->node_room) return STAVE_OK;
    device *dev = grower->workspace.dev;
    const void *owner = &grower->node_room;
    TRY(comm_wait(grower->data->ranks));
    device_release(dev, owner);
    grower->node_room = min_i64(2 * nodes, grower->workspace.state.nodes.max_nodes);
    const int64_t room = grower->together * grower->node_room;
    TRY(PINNED_ALLOCATE(dev, owner, grower->frontiers, grower->together));
    TRY(PINNED_ALLOCATE(dev, owner, grower->nodes, room));
    TRY(PINNED_ALLOCATE(dev, owner, grower->sets, room * grower->workspace.state.nodes.set_words));
    return PINNED_ALLOCATE(dev, owner, grower->routes, room);
}

// The fields that come straight from the shard and the options.
static grow_state initial_state(const shard *data, bool any_remote, const stave_options *options) {
    const int ranks = comm_size(data->ranks) + any_remote;
    return (grow_state){
        .binned = {.dense_columns = data->columns,
                   .by_column = data->by_column,
                   .by_entry = data->by_entry,
                   .two_bit = data->two_bit,
                   .any_missing = data->any_missing},
        .tiled = {.by_row = data->by_row, .columns = data->columns},
        .pool = {.entry_bins = data->by_entry.bins},
        .rows = {.count = data->rows,
                 .bit_words = round_up(data->rows, PADDING_ROWS) / 32,
                 .by_bits = ranks > 1},
        .proposals = {.rank = comm_rank(data->ranks), .ranks = ranks},
        .params = {.l1 = options->l1,
                   .l2 = options->l2,
                   .max_step = options->max_leaf_step > 0 ? options->max_leaf_step : INFINITY,
                   .learning_rate = options->learning_rate,
                   .seed = (uint64_t)options->seed}};
}

stave_status grower_open(tree_grower *grower, const shard *data, remote_columns *remote,
                         const stave_options *options, int64_t outputs, int max_spread) {
    device *dev = comm_device(data->ranks);
    *grower =
        (tree_grower){.workspace.dev = dev, .data = data, .remote = remote, .options = options};
    grower->ops = dev->kind == DEVICE_CUDA && !dev->counts_only ? &grow_cuda : &grow_cpu;
    grow_workspace *workspace = &grower->workspace;
    workspace->state = initial_state(data, remote != NULL, options);
    set_limits(grower);
    TRY(lay_out_columns(grower));
    TRY(bound_trees(grower));
    workspace->candidates.strip_parts =
        strip_count(&data->two_bit) * (dev->kind == DEVICE_CUDA ? STRIP_WARPS : 1);
    workspace->candidates.parts =
        workspace->candidates.tile_parts + workspace->candidates.entry_parts +
        workspace->state.categorical.count + workspace->candidates.strip_parts;
    TRY(size_pool(grower, outputs));
    TRY(sample_open(&grower->sample, workspace));
    TRY(allocate_rows(workspace, digits_for(max_spread, data->rows)));
    TRY(allocate_nodes(workspace));
    if (outputs > 1) {
        TRY(DEVICE_ALLOCATE(dev, workspace, grower->scales, grower->together));
        TRY(PINNED_ALLOCATE(dev, workspace, grower->host_scales, grower->together));
    }
    TRY(PINNED_ALLOCATE(dev, workspace, grower->growing_frontiers, grower->together));
    TRY(ALLOCATE(grower->committed.scales, grower->together));
    TRY(allocate_pool(workspace, counts_rows(options)));
    TRY(budget_open(&grower->budget, workspace, outputs));
    return grower_reserve(grower, min_i64(workspace->state.nodes.max_nodes, 4096));
}

// Trees that copy their column sample build their histograms from that instead.
stave_status grower_join_columns(tree_grower *grower) {
    grow_workspace *workspace = &grower->workspace;
    if (grower->joining_decided || grower->sample.capacity) return STAVE_OK;
    grower->joining_decided = true;
    TRY(joined_columns_open(grower->data, &workspace->joined));
    if (workspace->joined.groups && grower->ops->join) grower->ops->join(workspace);
    return STAVE_OK;
}

void grower_drop_joined(tree_grower *grower) {
    if (grower->joining_decided)
        joined_columns_close(grower->workspace.dev, &grower->workspace.joined);
    grower->joining_decided = false;
}

void grower_close(tree_grower *grower) {
    if (!grower->workspace.dev) return;
    grower_drop_joined(grower);
    device_release(grower->workspace.dev, &grower->workspace);
    device_release(grower->workspace.dev, &grower->node_room);
    device_release(grower->workspace.dev, &grower->validation);
    device_free_graph(grower->workspace.dev, grower->graph);
    free(grower->committed.scales);
    budget_close(&grower->budget);
    sample_close(&grower->sample);
    free((void *)grower->workspace.tile_start);
}
