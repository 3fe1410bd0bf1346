// Building and searching the 2-bit columns' histograms on the CPU, a strip at a time.
//
// A row's gradient is added once for each byte, to a table that has a sum for each of the byte's
// 256 values. So one addition serves four columns. The table is then folded into those columns'
// bins. For a few rows that would cost more than it saves, and each half of a byte gets a table.
#include "tree/two_bit.h"

#include "base/parallel.h"
#include "tree/cpu/ops.h"
#include "tree/schedule.h"

enum { LANES = 8 };           // the bytes of a row that are added in one pass over the rows
enum { BLOCK_ROWS = 2048 };   // whose cells stay in the cache from one such pass to the next
enum { FEW_ROWS = 256 };      // with fewer, the tables are those of half bytes
enum { SEARCH_ROWS = 128 };   // searching a task takes about as long as adding this many rows
enum { PREFETCH_ROWS = 16 };  // how many rows early their cells are fetched
enum { WORK_PER_THREAD = 4 }; // pieces of work, so that threads finish close together

// A gradient and a hessian, which one instruction adds.
typedef int64_t pair __attribute__((vector_size(16)));

// What one thread has while it works on a strip of a tree.
typedef struct {
    const grow_state *state;
    level_info level;
    int64_t tree, strip_number;
    strip_view strip;
    // The bytes of a row that hold a column of the tree's sample, and then zeros up to a multiple
    // of LANES.
    uint8_t bytes[STRIP_BYTES];
    int byte_count;
    // The sampled columns, each as CELLS_PER_BYTE times its byte's index there, plus its cell.
    uint16_t sampled[STRIP_COLUMNS];
    int sampled_count;

    int row_count; // of the current block
    const uint8_t *rows[BLOCK_ROWS];
    pair values[BLOCK_ROWS];
    pair of_bytes[LANES][256], of_halves[LANES][2][16]; // all zeros between passes

    // The task's sums so far, by their byte's index in `bytes`. A count is a pair's first item.
    pair sums[STRIP_BYTES][CELLS_PER_BYTE][VALUE_BINS];
    pair counts[STRIP_BYTES][CELLS_PER_BYTE][VALUE_BINS];
} strip_worker;

static void start_worker(strip_worker *worker, const grow_state *state, level_info level,
                         int64_t tree, int64_t strip) {
    worker->state = state;
    worker->level = level;
    worker->tree = tree;
    worker->strip_number = strip;
    worker->strip = strip_of(&state->binned.two_bit, strip);
    worker->byte_count = worker->sampled_count = 0;
    memset(worker->bytes, 0, sizeof worker->bytes);
    for (int c = 0, listed = -1; c < worker->strip.columns; c++) {
        if (!two_bit_is_sampled(state, tree, worker->strip.first_column + c)) continue;
        if (c / CELLS_PER_BYTE != listed)
            worker->bytes[worker->byte_count++] = (uint8_t)(listed = c / CELLS_PER_BYTE);
        worker->sampled[worker->sampled_count++] =
            (uint16_t)((worker->byte_count - 1) * CELLS_PER_BYTE + c % CELLS_PER_BYTE);
    }
    memset(worker->of_bytes, 0, sizeof worker->of_bytes);
    memset(worker->of_halves, 0, sizeof worker->of_halves);
}

// ---- Summing ----

// Adds the block's rows to the tables, for LANES bytes from number `first` on.
static inline __attribute__((always_inline)) void add_rows(strip_worker *worker, int first,
                                                           bool by_halves) {
    size_t at[LANES];
    for (int lane = 0; lane < LANES; lane++) at[lane] = worker->bytes[first + lane];
    for (int i = 0, count = worker->row_count; i < count; i++) {
        const uint8_t *cells = worker->rows[i];
        const pair value = worker->values[i];
        if (i + PREFETCH_ROWS < count) __builtin_prefetch(worker->rows[i + PREFETCH_ROWS] + at[0]);
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            const size_t byte = cells[at[lane]];
            if (by_halves) {
                worker->of_halves[lane][0][byte % 16] += value;
                worker->of_halves[lane][1][byte / 16] += value;
            } else {
                worker->of_bytes[lane][byte] += value;
            }
        }
    }
}

// Moves the sums for a byte's values into those for its two halves' values.
static void fold_byte(pair *restrict of_byte, pair (*restrict of_halves)[16]) {
    pair low[16] = {0};
    for (int high = 0; high < 16; high++, of_byte += 16) {
        pair all = {0, 0};
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
            low[i] += of_byte[i];
            all += of_byte[i];
            of_byte[i] = (pair){0, 0};
        }
        of_halves[1][high] = all;
    }
    memcpy(of_halves[0], low, sizeof low);
}

// Moves the sums for the values of half a byte into the bins of its two columns.
static void fold_half(pair *restrict half, pair (*restrict columns)[VALUE_BINS]) {
    for (size_t bin = 1; bin < TWO_BIT_BINS; bin++) {
        const pair *run = half + 4 * bin;
        columns[0][bin - 1] += half[bin] + half[bin + 4] + half[bin + 8] + half[bin + 12];
        columns[1][bin - 1] += run[0] + run[1] + run[2] + run[3];
    }
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) half[i] = (pair){0, 0};
}

static void add_block(strip_worker *worker, pair (*out)[CELLS_PER_BYTE][VALUE_BINS]) {
    const bool by_halves = worker->row_count < FEW_ROWS;
    for (int first = 0; first < worker->byte_count; first += LANES) {
        if (by_halves)
            add_rows(worker, first, true);
        else
            add_rows(worker, first, false);
        for (int lane = 0; lane < LANES; lane++) {
            if (!by_halves) fold_byte(worker->of_bytes[lane], worker->of_halves[lane]);
            fold_half(worker->of_halves[lane][0], out[first + lane]);
            fold_half(worker->of_halves[lane][1], out[first + lane] + 2);
        }
    }
}

// Sets the worker's sums to those of some listed rows.
static void sum_rows(strip_worker *worker, row_range range) {
    const row_state *rows = &worker->state->rows;
    const listed_row *list = rows->list + worker->tree * rows->count;
    const bool listed = worker->level.listed, counted = worker->state->pool.two_bit_rows;
    const size_t used = round_up(worker->byte_count, LANES) * sizeof *worker->sums;
    memset(worker->sums, 0, used);
    if (counted) memset(worker->counts, 0, used);
    for (int64_t begin = range.begin; begin < range.end; begin += BLOCK_ROWS) {
        const int count = worker->row_count = (int)min_i64(BLOCK_ROWS, range.end - begin);
        for (int i = 0; i < count; i++) {
            const int64_t row = listed ? list[begin + i].row : begin + i;
            const uint32_t word = listed ? list[begin + i].word : 0;
            const sums whole = listed && rows->digits == 1
                                   ? (sums){digit_g(word), digit_h(word)}
                                   : quantized_gradient(rows, worker->tree, row);
            worker->rows[i] = worker->strip.cells + row * worker->strip.row_bytes;
            worker->values[i] = (pair){whole.g, whole.h};
        }
        add_block(worker, worker->sums);
        if (!counted) continue;
        for (int i = 0; i < count; i++) worker->values[i] = (pair){1, 0};
        add_block(worker, worker->counts);
    }
}

// ---- Using the sums ----

// The column of the matrix that has the worker's sums number `index`.
static inline int64_t column_at(const strip_worker *worker, unsigned index) {
    const int column =
        worker->bytes[index / CELLS_PER_BYTE] * CELLS_PER_BYTE + (int)(index % CELLS_PER_BYTE);
    return worker->strip.first_column + column;
}

static inline two_bit_histogram sums_at(const strip_worker *worker, unsigned index) {
    const pair *own = worker->sums[index / CELLS_PER_BYTE][index % CELLS_PER_BYTE];
    const pair *counts = worker->counts[index / CELLS_PER_BYTE][index % CELLS_PER_BYTE];
    const bool counted = worker->state->pool.two_bit_rows;
    two_bit_histogram column;
    for (int i = 0; i < VALUE_BINS; i++)
        column.bins[i] = (gradient_stats){own[i][0], own[i][1], counted ? counts[i][0] : 0};
    return column;
}

// For a task whose rows several workers share.
static void add_to_pool(const strip_worker *worker, const histogram_task *task) {
    parallel_lock();
    for (int k = 0; k < worker->sampled_count; k++) {
        const unsigned index = worker->sampled[k];
        const int64_t column = column_at(worker, index);
        const int64_t at = two_bit_at(worker->state, worker->tree, task->slot, column);
        const two_bit_histogram own = sums_at(worker, index);
        two_bit_histogram all = load_two_bit(worker->state, at);
        for (int i = 0; i < VALUE_BINS; i++) all.bins[i] = stats_add(all.bins[i], own.bins[i]);
        store_two_bit(worker->state, at, &all);
    }
    parallel_unlock();
}

// Searches the worker's sums or, for a shared task, the pool's.
__attribute__((flatten)) static void search_task(const strip_worker *worker,
                                                 const split_candidates *candidates, int64_t number,
                                                 bool shared) {
    const grow_state *state = worker->state;
    const int64_t tree = worker->tree;
    const histogram_task task = tasks_of(&state->nodes, tree)[number];
    node_search searches[] = {start_search(state, tree, task.node),
                              start_search(state, tree, task.sibling)};
    for (int k = 0; k < worker->sampled_count; k++) {
        const unsigned index = worker->sampled[k];
        const int64_t column = column_at(worker, index);
        const two_bit_histogram built =
            shared ? load_two_bit(state, two_bit_at(state, tree, task.slot, column))
                   : sums_at(worker, index);
        const two_bit_histogram rest =
            subtract_two_bit_column(state, worker->level, tree, &task, column, &built);
        const int32_t local = (int32_t)(first_two_bit(&state->binned) + column);
        search_two_bit_column(state, tree, worker->level.depth, local, &built, &searches[0]);
        if (worker->level.subtract)
            search_two_bit_column(state, tree, worker->level.depth, local, &rest, &searches[1]);
    }
    for (int side = 0; side <= worker->level.subtract; side++)
        *strip_candidate(candidates, scratch_index(&state->pool, worker->level, tree, number, side),
                         worker->strip_number) = searches[side].best;
}

// ---- Dividing the work ----

typedef struct {
    const grow_workspace *workspace;
    level_info level;
    schedule_shape shape;
} strip_loop;

static void sum_segments(void *context, loop_range range) {
    const strip_loop loop = *(strip_loop *)context;
    const grow_state *state = &loop.workspace->state;
    const int64_t strips = strip_count(&state->binned.two_bit), segments = loop.shape.segments;
    strip_worker worker;
    for (int64_t item = range.begin; item < range.end; item++) {
        const int64_t tree = item / strips / segments, segment = item / strips % segments;
        const schedule plan = schedule_of(&state->nodes, loop.level, tree, loop.shape);
        start_worker(&worker, state, loop.level, tree, item % strips);
        row_range rows;
        for (int64_t i = first_task_in(&plan, segment); rows_in_segment(&plan, segment, i, &rows);
             i++) {
            if (rows.begin == rows.end) continue;
            sum_rows(&worker, rows);
            if (task_is_shared(&plan, i))
                add_to_pool(&worker, &plan.tasks[i]);
            else
                search_task(&worker, &loop.workspace->candidates, i, false);
        }
    }
}

static void search_shared_tasks(void *context, loop_range range) {
    const strip_loop loop = *(strip_loop *)context;
    const grow_state *state = &loop.workspace->state;
    const int64_t strips = strip_count(&state->binned.two_bit);
    strip_worker worker;
    for (int64_t item = range.begin; item < range.end; item++) {
        const schedule plan = schedule_of(&state->nodes, loop.level, item / strips, loop.shape);
        start_worker(&worker, state, loop.level, item / strips, item % strips);
        for (int64_t i = plan.first; i < plan.end; i++)
            if (task_is_shared(&plan, i))
                search_task(&worker, &loop.workspace->candidates, i, true);
    }
}

// Returns whether there are any.
static bool clear_shared_tasks(const grow_state *state, level_info level, schedule_shape shape) {
    const histogram_pool *pool = &state->pool;
    const int64_t count = VALUE_BINS * state->binned.two_bit.columns;
    bool any = false;
    for (int tree = 0; tree < state->tree_count; tree++) {
        const schedule plan = schedule_of(&state->nodes, level, tree, shape);
        for (int64_t i = plan.first; i < plan.end; i++) {
            if (!task_is_shared(&plan, i)) continue;
            const int64_t at = two_bit_at(state, tree, plan.tasks[i].slot, 0);
            memset(pool->two_bit_sums + at, 0, count * sizeof *pool->two_bit_sums);
            if (pool->two_bit_rows)
                memset(pool->two_bit_rows + at, 0, count * sizeof *pool->two_bit_rows);
            any = true;
        }
    }
    return any;
}

void cpu_search_two_bits(const grow_workspace *workspace, level_info level) {
    const grow_state *state = &workspace->state;
    const int threads = workspace->dev->threads;
    const int64_t strips = state->tree_count * strip_count(&state->binned.two_bit);
    const int64_t wanted = threads > 1 ? threads * WORK_PER_THREAD : 1;
    strip_loop loop = {workspace, level, {divide_up(wanted, strips), SEARCH_ROWS}};
    const bool any_shared = clear_shared_tasks(state, level, loop.shape);
    parallel_for(threads, strips * loop.shape.segments, 1, sum_segments, &loop);
    if (any_shared) parallel_for(threads, strips, 1, search_shared_tasks, &loop);
}
