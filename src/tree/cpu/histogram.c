// Building the tiles of histograms on the CPU.
#include "base/parallel.h"
#include "tree/cpu/ops.h"
#include "tree/schedule.h"

enum { PREFETCH_ROWS = 12 };
enum { WORK_PER_THREAD = 4 }; // pieces of work, so that threads finish close together

// A tile in a thread's cache. A word holds a sum of gradient limbs above a sum of hessian limbs.
typedef uint64_t packed_tile[MAX_LINES][TILE_COLUMNS];

enum { COUNTING = -1 }; // in place of a plane: each row adds 1

// The root's rows may not be listed: a place in its list is then a row.
static inline void add_rows(const growth *trees, int64_t tree, int64_t tile, int plane, bool root,
                            piece rows, int columns, packed_tile local) {
    const listed_row *list = trees->list + tree * trees->rows;
    const uint32_t *words = words_of(trees, tree, plane == COUNTING ? 0 : plane);
    const uint8_t *bins =
        bin_cell(trees->by_row, 0, tile * TILE_COLUMNS) + tree * trees->tree_stride;
    const int64_t stride = trees->by_row.row_stride;
    for (uint32_t at = rows.begin; at < rows.end; at++) {
        const uint32_t soon = at + PREFETCH_ROWS < rows.end ? at + PREFETCH_ROWS : at;
        const uint8_t *coming = bins + (root ? soon : list[soon].row) * stride;
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + columns - 1);
        const uint32_t row = root ? at : list[at].row;
        const uint32_t word = plane == COUNTING ? 1 : root || plane ? words[row] : list[at].word;
        const uint64_t packed = (uint64_t)limb_g(word) << 32 | limb_h(word);
        const uint8_t *cells = bins + row * stride;
#pragma GCC unroll 32
        for (int c = 0; c < columns; c++) local[cells[c]][c] += packed;
    }
}

// Stores or adds the tile's running sums, and clears it.
static void write_tile(packed_tile local, int lines, int plane, bool store, int64_t *restrict out) {
    uint64_t through[TILE_COLUMNS] = {0};
    const int shift = plane * LIMB_BITS;
    for (int bin = 0; bin < lines; bin++, out += LINE_SUMS)
        for (int c = 0; c < TILE_COLUMNS; c++) {
            through[c] += local[bin][c];
            local[bin][c] = 0;
            const uint64_t g = (uint64_t)(int32_t)(through[c] >> 32), h = (uint32_t)through[c];
            out[c] = (int64_t)(g << shift) + (store ? 0 : out[c]);
            out[TILE_COLUMNS + c] = (int64_t)(h << shift) + (store ? 0 : out[TILE_COLUMNS + c]);
        }
}

// The same for counts of rows, which are always added.
static void add_counts(packed_tile local, int lines, uint32_t *restrict out) {
    uint32_t through[TILE_COLUMNS] = {0};
    for (int bin = 0; bin < lines; bin++, out += TILE_COLUMNS)
        for (int c = 0; c < TILE_COLUMNS; c++) {
            through[c] += (uint32_t)local[bin][c];
            local[bin][c] = 0;
            out[c] += through[c];
        }
}

static void flush(packed_tile local, int lines, int plane, bool first, tile_view out) {
    if (plane == COUNTING) {
        if (first) memset(out.rows, 0, (size_t)lines * TILE_COLUMNS * sizeof *out.rows);
        add_counts(local, lines, out.rows);
    } else if (first && !plane) {
        write_tile(local, lines, 0, true, out.lines);
    } else {
        write_tile(local, lines, plane, false, out.lines);
    }
}

static void build_piece(const growth *trees, level at, int64_t tree, int64_t tile, const task *job,
                        piece rows, bool shared, packed_tile local) {
    const int columns = (int)min_i64(TILE_COLUMNS, trees->tiled - tile * TILE_COLUMNS);
    const int lines = tile_lines(trees, tile);
    const tile_view out = tile_on(trees, tree, job, 0, tile);
    for (int plane = out.rows ? COUNTING : 0; plane < trees->planes; plane++)
        for (uint32_t begin = rows.begin; begin < rows.end; begin += LIMB_SUM_ROWS) {
            const piece part = {begin, (uint32_t)min_i64(rows.end, (int64_t)begin + LIMB_SUM_ROWS)};
            if (columns == TILE_COLUMNS) // a constant count unrolls with no checks
                add_rows(trees, tree, tile, plane, !at.listed, part, TILE_COLUMNS, local);
            else
                add_rows(trees, tree, tile, plane, !at.listed, part, columns, local);
            if (shared) {
                parallel_lock();
                flush(local, lines, plane, false, out);
                parallel_unlock();
            } else {
                flush(local, lines, plane, begin == rows.begin, out);
            }
        }
}

static void build_stretch(const growth *trees, level at, schedule_shape shape, int64_t tree,
                          int64_t tile, int64_t stretch) {
    packed_tile local;
    memset(local, 0, tile_lines(trees, tile) * sizeof *local);
    const schedule plan = schedule_of(trees, at, tree, shape);
    piece rows;
    for (int64_t i = first_task_in(&plan, stretch); piece_in(&plan, stretch, i, &rows); i++)
        build_piece(trees, at, tree, tile, &plan.tasks[i], rows, task_is_shared(&plan, i), local);
}

typedef struct {
    const growth *trees;
    level at;
    schedule_shape shape;
} tile_loop;

static void build_stretches(void *context, loop_range range) {
    const tile_loop loop = *(tile_loop *)context;
    const int64_t tiles = loop.trees->tiles, stretches = loop.shape.stretches;
    for (int64_t i = range.begin; i < range.end; i++)
        build_stretch(loop.trees, loop.at, loop.shape, i / tiles / stretches, i % tiles,
                      i / tiles % stretches);
}

void cpu_build_tiles(const workspace *work, level at) {
    const growth *trees = &work->trees;
    const int threads = work->dev->threads;
    const int64_t wanted = threads > 1 ? threads * WORK_PER_THREAD : 1;
    const schedule_shape shape = {divide_up(wanted, trees->trees * trees->tiles),
                                  2 * trees->lines / trees->tiles};
    for (int tree = 0; tree < trees->trees; tree++) {
        const schedule plan = schedule_of(trees, at, tree, shape);
        for (int64_t i = plan.first; i < plan.end; i++) {
            if (!task_is_shared(&plan, i)) continue;
            const tile_view all = tile_on(trees, tree, &plan.tasks[i], 0, 0);
            memset(all.lines, 0, trees->lines * LINE_SUMS * sizeof *all.lines);
            if (all.rows) memset(all.rows, 0, trees->lines * TILE_COLUMNS * sizeof *all.rows);
        }
    }
    parallel_for(threads, trees->trees * shape.stretches * trees->tiles, 1, build_stretches,
                 &(tile_loop){trees, at, shape});
}

static void gather_chunk(const growth trees, int64_t tree, int64_t top) {
    enum { BLOCK_ROWS = 64 }; // a line of the cache, in a source that lies column by column
    uint8_t *copy = trees.by_row.cells + tree * trees.tree_stride;
    const int64_t end = chunk_end(&trees, top);
    for (int64_t first = top; first < end; first += BLOCK_ROWS)
        for (int64_t place = 0; place < trees.tiled; place++) {
            const int32_t local = column_in_tiles(&trees, tree, place);
            for (int64_t row = first; row < min_i64(first + BLOCK_ROWS, end); row++)
                copy[row * trees.by_row.row_stride + place] =
                    local < 0 ? MISSING_BIN : *bin_cell(trees.by_column, row, local);
        }
}

void cpu_gather(const workspace *work) {
    for_each_chunk(work, gather_chunk);
}
