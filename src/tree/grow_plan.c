// Planning and taking the memory in which trees grow.
#include <stdlib.h>

#include "base/memory.h"
#include "tree/grow.h"
#include "tree/histogram.h"

enum { USUAL_DEPTH = 6, USUAL_LEAVES = 31 };
// Trees grow side by side while their rows, and their nodes, come to no more than this.
enum { ROWS_TOGETHER = 1 << 26, NODES_TOGETHER = 1 << 22, TREES_TOGETHER = 256 };
// The CPU gains nothing from trees side by side once their histograms outgrow its cache.
enum { CPU_CACHE_BYTES = 32 << 20 };
#define CPU_POOL_BYTES ((int64_t)2 << 30)
// A sparse table's pool is at most this many times its entries, or the CPU's pool if that is more.
enum { POOL_BYTES_AN_ENTRY = 64 };

// A typical row keeps at least 5 bits of one plane. Rounding errors cancel over many rows, but not
// over few, where a second plane costs next to nothing.
enum { ONE_PLANE_SPREAD = 9, FEW_ROWS = 4096 };

int planes_for(int spread, int64_t rows) {
    const int64_t planes = 1 + divide_up(max_i64(0, spread - ONE_PLANE_SPREAD), LIMB_BITS);
    return (int)clamp_i64(planes, rows <= FEW_ROWS ? 2 : 1, MAX_PLANES);
}

static void set_limits(grower *trees) {
    const stave_options *options = trees->options;
    const bool by_leaf = options->grow == GROW_BY_LEAF;
    int64_t leaves = options->max_leaves, depth = options->max_depth;
    if (leaves == OPTION_AUTO) leaves = by_leaf ? USUAL_LEAVES : 0;
    if (depth == OPTION_AUTO) depth = by_leaf || leaves ? 0 : USUAL_DEPTH;
    if (depth <= 0) depth = INT32_MAX;
    if (leaves) depth = min_i64(depth, leaves - 1);
    trees->max_depth = (int)min_i64(depth, trees->data->rows);
    const bool binding = leaves && (int64_t)1 << min_i64(depth, 32) > leaves;
    trees->budget = (leaf_budget){.splits = binding ? leaves - 1 : -1, .by_depth = !by_leaf};
}

// Under a budget, the splits of a level count together with the `depth` splits above them.
int64_t next_width(const grower *trees, int depth, int64_t width) {
    if (trees->budget.splits >= 0) width = min_i64(width, trees->budget.splits - depth);
    return min_i64(2 * width, round_up(trees->data->rows, 2));
}

static stave_status bound_trees(grower *trees) {
    growth *state = &trees->work.trees;
    state->max_nodes = state->max_width = 1;
    for (int64_t depth = 0, width = 1; depth < trees->max_depth; depth++) {
        state->max_width = max_i64(state->max_width, width);
        width = next_width(trees, (int)depth, width);
        if (width <= state->max_width && state->max_nodes > 2 * state->rows) break;
        state->max_nodes = min_i64(state->max_nodes + width, 2 * state->rows + 1);
    }
    if (state->max_nodes < MAX_NODES) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE, "a tree could pass %d nodes: lower --max-depth or --max-leaves",
                MAX_NODES);
}

static bool counts_rows(const stave_options *options) {
    return options->min_leaf_rows > 1 || options->path_smoothing > 0;
}

// What a slot of the pool takes, with the scratch memory for searching two nodes.
static int64_t slot_bytes(const grower *trees) {
    const growth *state = &trees->work.trees;
    const int64_t bins = state->lines * TILE_COLUMNS + state->by_entry.bins;
    const int64_t scratch = state->categories.candidate_words * 4 + state->categories.keys * 8 +
                            (trees->work.final.parts + 1) * (int64_t)sizeof(split);
    return bins * ((int64_t)sizeof(sums) + (counts_rows(trees->options) ? 4 : 0)) + 2 * scratch;
}

static int64_t pool_budget(const grower *trees) {
    const workspace *work = &trees->work;
    const double asked = trees->options->histogram_memory;
    if (asked > 0) return (int64_t)(asked * (1 << 20));
    const int64_t half = device_available(work->dev) / 2;
    if (work->dev->kind == DEVICE_CPU) return min_i64(half, CPU_POOL_BYTES);
    if (work->trees.by_entry.bins < work->trees.lines * TILE_COLUMNS) return half;
    const int64_t entries = (work->row_entries + 1) * work->trees.rows;
    return min_i64(half, max_i64(CPU_POOL_BYTES, entries * POOL_BYTES_AN_ENTRY));
}

// Subtraction at every level takes a slot for each node of the widest.
static stave_status size_pool(grower *trees, int64_t outputs) {
    device *dev = trees->work.dev;
    growth *state = &trees->work.trees;
    const int64_t bytes = slot_bytes(trees), budget = pool_budget(trees);
    const int64_t useful = dev->kind == DEVICE_CUDA ? budget : min_i64(budget, CPU_CACHE_BYTES);
    int64_t together = min_i64(ROWS_TOGETHER / state->rows, NODES_TOGETHER / state->max_nodes);
    together = min_i64(together, useful / bytes / state->max_width);
    if (state->tree_stride)
        together = min_i64(together, device_available(dev) / 4 / state->tree_stride);
    together = clamp_i64(together, 1, TREES_TOGETHER);
    TRY(comm_min_host(trees->data->ranks, &together, 1));
    state->trees = trees->together = (int)divide_up(outputs, divide_up(outputs, together));
    state->slots = clamp_i64(budget / bytes / trees->together, 1, state->max_width);
    return STAVE_OK;
}

static stave_status allocate_rows(workspace *work, int planes) {
    growth *trees = &work->trees;
    const int64_t rows = trees->trees * trees->rows, words = trees->trees * trees->bit_words;
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->words, rows * planes));
    TRY(device_allocate(work->dev, work, MEMORY_DEVICE, &trees->places, rows,
                        short_places(trees) ? sizeof(uint16_t) : sizeof(uint32_t)));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->list, rows));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->active, words));
    return DEVICE_ALLOCATE(work->dev, work, trees->bits, 2 * words);
}

static stave_status allocate_nodes(workspace *work) {
    growth *trees = &work->trees;
    const int64_t nodes = trees->trees * trees->max_nodes, width = trees->trees * trees->max_width;
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->frontiers, trees->trees));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->nodes, nodes));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->routes, nodes));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->counts, nodes));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->cursors, nodes));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->sets, nodes * trees->categories.set_words));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->tasks, width));
    return DEVICE_ALLOCATE(work->dev, work, trees->proposals, width * trees->ranks);
}

static stave_status allocate_pool(workspace *work, bool counted) {
    growth *trees = &work->trees;
    const int64_t slots = trees->trees * trees->slots, bins = slots * trees->by_entry.bins;
    const category_rules *sets = &trees->categories;
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->spare_slots, slots));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->pool, slots * trees->lines * LINE_SUMS));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->entry_pool, bins));
    if (counted) {
        TRY(DEVICE_ALLOCATE(work->dev, work, trees->pool_rows,
                            slots * trees->lines * TILE_COLUMNS));
        TRY(DEVICE_ALLOCATE(work->dev, work, trees->entry_rows, bins));
    }
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->candidate_sets, 2 * slots * sets->candidate_words));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->keys, 2 * slots * sets->keys));
    return DEVICE_ALLOCATE(work->dev, work, work->final.splits, 2 * slots * work->final.parts);
}

stave_status grower_reserve(grower *trees, int64_t nodes) {
    if (nodes <= trees->node_room) return STAVE_OK;
    device *dev = trees->work.dev;
    const void *owner = &trees->node_room;
    TRY(comm_wait(trees->data->ranks));
    device_release(dev, owner);
    trees->node_room = min_i64(2 * nodes, trees->work.trees.max_nodes);
    const int64_t room = trees->together * trees->node_room;
    TRY(PINNED_ALLOCATE(dev, owner, trees->frontiers, trees->together));
    TRY(PINNED_ALLOCATE(dev, owner, trees->nodes, room));
    TRY(PINNED_ALLOCATE(dev, owner, trees->sets, room * trees->work.trees.categories.set_words));
    return PINNED_ALLOCATE(dev, owner, trees->routes, room);
}

stave_status grower_open(grower *trees, const shard *data, const stave_options *options,
                         int64_t outputs, int max_spread) {
    device *dev = comm_device(data->ranks);
    *trees = (grower){.work.dev = dev, .data = data, .options = options};
    trees->ops = dev->kind == DEVICE_CUDA && !dev->counts_only ? &grow_cuda : &grow_cpu;
    workspace *work = &trees->work;
    work->trees =
        (growth){.rows = data->rows,
                 .columns = data->columns,
                 .tiled = data->columns,
                 .by_row = data->by_row,
                 .by_column = data->by_column,
                 .by_entry = data->by_entry,
                 .rank = comm_rank(data->ranks),
                 .ranks = comm_size(data->ranks),
                 .any_missing = data->any_missing,
                 .by_bits = comm_size(data->ranks) > 1,
                 .bit_words = round_up(data->rows, 64) / 32,
                 .l1 = options->l1,
                 .l2 = options->l2,
                 .max_step = options->max_leaf_step > 0 ? options->max_leaf_step : INFINITY,
                 .learning_rate = options->learning_rate,
                 .seed = (uint64_t)options->seed};
    set_limits(trees);
    TRY(lay_out_columns(trees));
    TRY(bound_trees(trees));
    TRY(trees->ops->prepare(work));
    work->final.parts = work->final.tile_parts + work->final.runs + work->trees.categories.count;
    TRY(size_pool(trees, outputs));
    TRY(sample_open(&trees->sample, work));
    TRY(allocate_rows(work, planes_for(max_spread, data->rows)));
    TRY(allocate_nodes(work));
    TRY(allocate_pool(work, counts_rows(options)));
    TRY(budget_open(&trees->budget, work));
    return grower_reserve(trees, min_i64(work->trees.max_nodes, 4096));
}

void grower_close(grower *trees) {
    if (!trees->work.dev) return;
    device_release(trees->work.dev, &trees->work);
    device_release(trees->work.dev, &trees->node_room);
    device_release(trees->work.dev, &trees->follower);
    budget_close(&trees->budget);
    sample_close(&trees->sample);
    free((void *)trees->work.tile_start);
}
