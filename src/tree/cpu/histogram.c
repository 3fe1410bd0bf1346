// Building the dense columns' histograms on the CPU, a tile at a time.
#include "base/parallel.h"
#include "tree/cpu/ops.h"
#include "tree/schedule.h"

enum { PREFETCH_ROWS = 12 };
enum { WORK_PER_THREAD = 4 }; // pieces of work, so that threads finish close together

// A thread's own copy of a tile, which stays in its cache. A word holds a sum of gradient digits in
// its high half, and a sum of hessian digits in its low half.
typedef uint64_t packed_tile[MAX_TILE_BINS][TILE_COLUMNS];

enum { COUNTING = -1 }; // in place of a digit's number: each row adds 1

// Adds some listed rows to the thread's tile. With `root`, there is no list, and item i is row i.
static inline void add_rows(const grow_state *state, int64_t tree, int64_t tile, int digit,
                            bool root, row_range rows, int columns, packed_tile local) {
    const listed_row *list = state->rows.list + tree * state->rows.count;
    const uint32_t *words = digit_words(&state->rows, tree, digit == COUNTING ? 0 : digit);
    const uint8_t *bins =
        bin_cell(state->tiled.by_row, 0, tile * TILE_COLUMNS) + tree * state->tiled.tree_stride;
    const int64_t stride = state->tiled.by_row.row_stride;
    for (uint32_t at = rows.begin; at < rows.end; at++) {
        const uint32_t soon = at + PREFETCH_ROWS < rows.end ? at + PREFETCH_ROWS : at;
        const uint8_t *coming = bins + (root ? soon : list[soon].row) * stride;
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + columns - 1);
        const uint32_t row = root ? at : list[at].row;
        const uint32_t word = digit == COUNTING ? 1 : root || digit ? words[row] : list[at].word;
        const uint64_t packed = (uint64_t)digit_g(word) << 32 | digit_h(word);
        const uint8_t *cells = bins + row * stride;
#pragma GCC unroll 32
        for (int c = 0; c < columns; c++) local[cells[c]][c] += packed;
    }
}

// Turns the thread's tile into cumulative sums, stores them in `out` or adds them to it, and clears
// the tile.
static void write_tile(packed_tile local, int bins, int digit, bool store, int64_t *restrict out) {
    uint64_t cumulative[TILE_COLUMNS] = {0};
    const int shift = digit * GRADIENT_DIGIT_BITS;
    for (int bin = 0; bin < bins; bin++, out += SUMS_PER_BIN)
        for (int c = 0; c < TILE_COLUMNS; c++) {
            cumulative[c] += local[bin][c];
            local[bin][c] = 0;
            const uint64_t g = (uint64_t)(int32_t)(cumulative[c] >> 32),
                           h = (uint32_t)cumulative[c];
            out[c] = (int64_t)(g << shift) + (store ? 0 : out[c]);
            out[TILE_COLUMNS + c] = (int64_t)(h << shift) + (store ? 0 : out[TILE_COLUMNS + c]);
        }
}

// The same for counts of rows, which are always added.
static void add_counts(packed_tile local, int bins, uint32_t *restrict out) {
    uint32_t cumulative[TILE_COLUMNS] = {0};
    for (int bin = 0; bin < bins; bin++, out += TILE_COLUMNS)
        for (int c = 0; c < TILE_COLUMNS; c++) {
            cumulative[c] += (uint32_t)local[bin][c];
            local[bin][c] = 0;
            out[c] += cumulative[c];
        }
}

static void flush(packed_tile local, int bins, int digit, bool first, tile_view out) {
    if (digit == COUNTING) {
        if (first) memset(out.rows, 0, (size_t)bins * TILE_COLUMNS * sizeof *out.rows);
        add_counts(local, bins, out.rows);
    } else if (first && !digit) {
        write_tile(local, bins, 0, true, out.values);
    } else {
        write_tile(local, bins, digit, false, out.values);
    }
}

static void build_range(const grow_state *state, level_info level, int64_t tree, int64_t tile,
                        const histogram_task *task, row_range rows, bool shared,
                        packed_tile local) {
    const int columns = (int)min_i64(TILE_COLUMNS, state->tiled.columns - tile * TILE_COLUMNS);
    const int bins = bins_in_tile(&state->pool, tile);
    const tile_view out = tile_on(&state->pool, tree, task, 0, tile);
    for (int digit = out.rows ? COUNTING : 0; digit < state->rows.digits; digit++)
        for (uint32_t begin = rows.begin; begin < rows.end; begin += DIGIT_SUM_ROWS) {
            const row_range part = {begin,
                                    (uint32_t)min_i64(rows.end, (int64_t)begin + DIGIT_SUM_ROWS)};
            if (columns == TILE_COLUMNS) // a constant count unrolls with no checks
                add_rows(state, tree, tile, digit, !level.listed, part, TILE_COLUMNS, local);
            else
                add_rows(state, tree, tile, digit, !level.listed, part, columns, local);
            if (shared) {
                parallel_lock();
                flush(local, bins, digit, false, out);
                parallel_unlock();
            } else {
                flush(local, bins, digit, begin == rows.begin, out);
            }
        }
}

static void build_segment(const grow_state *state, level_info level, schedule_shape shape,
                          int64_t tree, int64_t tile, int64_t segment) {
    packed_tile local;
    memset(local, 0, bins_in_tile(&state->pool, tile) * sizeof *local);
    const schedule plan = schedule_of(&state->nodes, level, tree, shape);
    row_range rows;
    for (int64_t i = first_task_in(&plan, segment); rows_in_segment(&plan, segment, i, &rows); i++)
        build_range(state, level, tree, tile, &plan.tasks[i], rows, task_is_shared(&plan, i),
                    local);
}

typedef struct {
    const grow_state *state;
    level_info level;
    schedule_shape shape;
} tile_loop;

static void build_segments(void *context, loop_range range) {
    const tile_loop loop = *(tile_loop *)context;
    const int64_t tiles = loop.state->tiled.tiles, segments = loop.shape.segments;
    for (int64_t i = range.begin; i < range.end; i++)
        build_segment(loop.state, loop.level, loop.shape, i / tiles / segments, i % tiles,
                      i / tiles % segments);
}

void cpu_build_tiles(const grow_workspace *workspace, level_info level) {
    const grow_state *state = &workspace->state;
    const int threads = workspace->dev->threads;
    const int64_t wanted = threads > 1 ? threads * WORK_PER_THREAD : 1;
    const schedule_shape shape = {divide_up(wanted, state->tree_count * state->tiled.tiles),
                                  2 * state->pool.tile_bins / state->tiled.tiles};
    for (int tree = 0; tree < state->tree_count; tree++) {
        const schedule plan = schedule_of(&state->nodes, level, tree, shape);
        for (int64_t i = plan.first; i < plan.end; i++) {
            if (!task_is_shared(&plan, i)) continue;
            const tile_view all = tile_on(&state->pool, tree, &plan.tasks[i], 0, 0);
            memset(all.values, 0, state->pool.tile_bins * SUMS_PER_BIN * sizeof *all.values);
            if (all.rows)
                memset(all.rows, 0, state->pool.tile_bins * TILE_COLUMNS * sizeof *all.rows);
        }
    }
    parallel_for(threads, state->tree_count * shape.segments * state->tiled.tiles, 1,
                 build_segments, &(tile_loop){state, level, shape});
}

static void gather_chunk(const grow_state state, int64_t tree, int64_t first_row) {
    enum { BLOCK_ROWS = 64 }; // a cache line, in a source that is stored column by column
    uint8_t *copy = state.tiled.by_row.cells + tree * state.tiled.tree_stride;
    const int64_t end = chunk_end(&state.rows, first_row);
    for (int64_t first = first_row; first < end; first += BLOCK_ROWS)
        for (int64_t position = 0; position < state.tiled.columns; position++) {
            const int32_t local = column_in_tiles(&state.tiled, tree, position);
            for (int64_t row = first; row < min_i64(first + BLOCK_ROWS, end); row++)
                copy[row * state.tiled.by_row.row_stride + position] =
                    local < 0 ? MISSING_BIN : *bin_cell(state.binned.by_column, row, local);
        }
}

void cpu_gather(const grow_workspace *workspace) {
    for_each_chunk(workspace, gather_chunk);
}
