// Planning and taking the memory in which trees grow.
#include <stdlib.h>

#include "base/memory.h"
#include "tree/grow.h"

// Trees grow side by side while their rows, and their nodes, come to no more than this.
enum { ROWS_TOGETHER = 1 << 26, NODES_TOGETHER = 1 << 22, TREES_TOGETHER = 256 };
enum { MAX_NODES = 1 << 30 }; // what a route can number
// The CPU gains nothing from trees side by side once their histograms outgrow its cache.
enum { CPU_CACHE_BYTES = 32 << 20 };
#define CPU_POOL_BYTES ((int64_t)2 << 30)

// A typical row keeps at least 5 bits of one plane. Rounding errors cancel over many rows, but not
// over few, where a second plane costs next to nothing.
enum { ONE_PLANE_SPREAD = 9, FEW_ROWS = 4096 };

int planes_for(int spread, int64_t rows) {
    const int64_t planes = 1 + divide_up(max_i64(0, spread - ONE_PLANE_SPREAD), LIMB_BITS);
    return (int)clamp_i64(planes, rows <= FEW_ROWS ? 2 : 1, MAX_PLANES);
}

int64_t next_width(int64_t width, int64_t rows) {
    return min_i64(2 * width, round_up(rows, 2));
}

static stave_status lay_out_tiles(workspace *work, const shard *data) {
    growth *trees = &work->trees;
    int64_t *start;
    TRY(ALLOCATE(start, trees->tiles + 1));
    work->tile_start = start;
    for (int64_t tile = 0; tile < trees->tiles; tile++) {
        int64_t cuts = 0;
        const int64_t end = min_i64((tile + 1) * TILE_COLUMNS, data->columns);
        for (int64_t c = tile * TILE_COLUMNS; c < end; c++)
            cuts = max_i64(cuts, data->cut_count[c]);
        start[tile + 1] = start[tile] + cuts + 2;
        work->tallest_tile = (int)max_i64(work->tallest_tile, cuts + 2);
    }
    trees->lines = start[trees->tiles];
    return STAVE_OK;
}

// Sets the bounds on a tree's size, and returns the slots that subtraction at every level takes.
static int64_t bound_trees(growth *trees, int64_t max_depth) {
    int64_t width = 1, slots = 1;
    trees->max_nodes = 1;
    for (int64_t depth = 0; depth < max_depth; depth++) {
        trees->max_width = width;
        slots += width / 2;
        width = next_width(width, trees->rows);
        trees->max_nodes = min_i64(trees->max_nodes + width, 2 * trees->rows + 1);
    }
    return min_i64(slots, trees->rows);
}

static int64_t pool_budget(device *dev, const stave_options *options) {
    if (options->histogram_memory > 0) return (int64_t)(options->histogram_memory * (1 << 20));
    const int64_t half = device_available(dev) / 2;
    return dev->kind == DEVICE_CUDA ? half : min_i64(half, CPU_POOL_BYTES);
}

static stave_status size_pool(grower *trees, int64_t outputs) {
    device *dev = trees->work.dev;
    growth *state = &trees->work.trees;
    const int64_t slots = bound_trees(state, depth_limit(trees->options));
    if (state->max_nodes >= MAX_NODES)
        return FAIL(STAVE_ERROR_USAGE, "a tree could pass %d nodes: lower --max-depth", MAX_NODES);
    const int64_t bytes = max_i64(1, state->lines * LINE_SUMS * (int64_t)sizeof *state->pool);
    const int64_t budget = pool_budget(dev, trees->options);
    const int64_t useful = dev->kind == DEVICE_CUDA ? budget : min_i64(budget, CPU_CACHE_BYTES);
    int64_t together = min_i64(ROWS_TOGETHER / state->rows, NODES_TOGETHER / state->max_nodes);
    together = clamp_i64(min_i64(together, useful / bytes / slots), 1, TREES_TOGETHER);
    TRY(comm_min_host(trees->data->ranks, &together, 1));
    trees->together = (int)divide_up(outputs, divide_up(outputs, together));
    state->slots = clamp_i64(budget / bytes / trees->together, 1, slots);
    return STAVE_OK;
}

static stave_status allocate_rows(workspace *work, int64_t count, int planes) {
    growth *trees = &work->trees;
    const int64_t rows = count * trees->rows;
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->words, rows * planes));
    TRY(device_allocate(work->dev, work, MEMORY_DEVICE, &trees->places, rows,
                        short_places(trees) ? sizeof(uint16_t) : sizeof(uint32_t)));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->list, rows));
    return DEVICE_ALLOCATE(work->dev, work, trees->bits, 2 * count * trees->bit_words);
}

static stave_status allocate_nodes(workspace *work, int64_t count) {
    growth *trees = &work->trees;
    const int64_t nodes = count * trees->max_nodes, width = count * trees->max_width;
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->frontiers, count));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->nodes, nodes));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->routes, nodes));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->counts, nodes));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->cursors, nodes));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->tasks, width));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->best, width));
    TRY(DEVICE_ALLOCATE(work->dev, work, trees->proposals, width * trees->ranks));
    return DEVICE_ALLOCATE(work->dev, work, trees->pool,
                           count * trees->slots * trees->lines * LINE_SUMS);
}

static stave_status upload_layout(workspace *work, const shard *data) {
    growth *trees = &work->trees;
    int32_t *columns;
    int64_t *start;
    TRY(DEVICE_ALLOCATE(work->dev, work, columns, data->columns));
    TRY(DEVICE_ALLOCATE(work->dev, work, start, trees->tiles + 1));
    device_copy(work->dev, columns, data->global_column, data->columns * sizeof *columns);
    device_copy(work->dev, start, work->tile_start, (trees->tiles + 1) * sizeof *start);
    trees->global_column = columns;
    trees->tile_start = start;
    return STAVE_OK;
}

stave_status grower_reserve(grower *trees, int64_t nodes) {
    if (nodes <= trees->node_room) return STAVE_OK;
    device *dev = trees->work.dev;
    const void *owner = &trees->node_room;
    TRY(comm_wait(trees->data->ranks));
    device_release(dev, owner);
    trees->node_room = min_i64(2 * nodes, trees->work.trees.max_nodes);
    TRY(PINNED_ALLOCATE(dev, owner, trees->frontiers, trees->together));
    TRY(PINNED_ALLOCATE(dev, owner, trees->nodes, trees->together * trees->node_room));
    return PINNED_ALLOCATE(dev, owner, trees->routes, trees->together * trees->node_room);
}

stave_status grower_open(grower *trees, const shard *data, const stave_options *options,
                         int64_t outputs, int max_spread) {
    device *dev = comm_device(data->ranks);
    *trees = (grower){.work.dev = dev, .data = data, .options = options};
    trees->ops = dev->kind == DEVICE_CUDA ? &grow_cuda : &grow_cpu;
    workspace *work = &trees->work;
    work->trees = (growth){.rows = data->rows,
                           .columns = data->columns,
                           .tiles = divide_up(data->columns, TILE_COLUMNS),
                           .by_row = data->by_row,
                           .by_column = data->by_column,
                           .rank = comm_rank(data->ranks),
                           .ranks = comm_size(data->ranks),
                           .any_missing = data->any_missing,
                           .bit_words = round_up(data->rows, 64) / 32,
                           .l1 = options->l1,
                           .l2 = options->l2,
                           .learning_rate = options->learning_rate,
                           .seed = (uint64_t)options->seed};
    TRY(lay_out_tiles(work, data));
    TRY(size_pool(trees, outputs));
    work->trees.trees = trees->together;
    TRY(upload_layout(work, data));
    TRY(allocate_rows(work, trees->together, planes_for(max_spread, data->rows)));
    TRY(allocate_nodes(work, trees->together));
    TRY(trees->ops->prepare(work));
    return grower_reserve(trees, min_i64(work->trees.max_nodes, 4096));
}

void grower_close(grower *trees) {
    if (!trees->work.dev) return;
    device_release(trees->work.dev, &trees->work);
    device_release(trees->work.dev, &trees->node_room);
    free((void *)trees->work.tile_start);
}
