// Finds the distinct values of the categorical columns that hold numbers.
//
// Nearly every cell repeats a value that is known already. So the threads look a dense chunk's
// cells up in tables that stay unchanged meanwhile, and take a lock only for a value that they
// lack. A small whole number, which most categories are, needs no lookup: it only sets a flag.
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "data/table/category/dictionary.h"

enum { BLOCK_CELLS = 1 << 14, CHUNK_CELLS = 1 << 21, SPARSE_CHUNK_ROWS = 4096 };
enum { SLOTS_PER_VALUE = 4, EMPTY_KEY = 0 };
enum { MOST_FLAGS = 1 << 22 }; // of all the columns

// A hash table of the values that a column's set had before the chunk.
typedef struct {
    uint32_t *keys;
    int bits; // it has 2^bits slots
    int64_t count;
} known_values;

// The arrays have an item for each column of the pass.
typedef struct {
    category_search *search;
    int threads;
    int32_t *columns;
    int64_t count;

    known_values *known;
    int64_t dense_rows; // so far
    float *blocks;      // the cells that each thread is looking up
    bool *flags;        // [count][flag_count]: whether the column has each whole number from 0 on
    int64_t flag_count;
    bool out_of_memory;

    int64_t *filled;     // the cells of the sparse rows that are not zero
    int64_t sparse_rows; // so far, of positive weight
    sparse_rows cells;
} code_pass;

static word_set *set_of(const code_pass *state, int64_t column) {
    return &state->search->sets[state->columns[column]];
}

// ---- Dense rows ----

// Only a NaN has EMPTY_KEY.
static uint32_t key_of_value(float value) {
    return ~float_bits(value);
}

// The key's slot, or the empty one where it belongs.
static inline uint32_t *find_slot(known_values known, uint32_t key) {
    const uint32_t mask = (1U << known.bits) - 1;
    uint32_t at = (uint32_t)(key * 0x9e3779b97f4a7c15U >> (64 - known.bits));
    while (known.keys[at] != key && known.keys[at] != EMPTY_KEY) at = (at + 1) & mask;
    return &known.keys[at];
}

// Brings a column's hash table up to date with its set.
static stave_status learn_values(code_pass *state, int64_t column) {
    const word_set *set = set_of(state, column);
    if (set->count > MAX_CATEGORIES)
        return too_many_categories(state->search->data, state->columns[column]);
    known_values *known = &state->known[column];
    if (!known->keys || set->count * SLOTS_PER_VALUE > 1 << known->bits) {
        free(known->keys);
        *known = (known_values){.bits = 4};
        while (set->count * SLOTS_PER_VALUE > 1 << known->bits) known->bits++;
        TRY(ALLOCATE(known->keys, 1 << known->bits));
    }
    for (; known->count < set->count; known->count++) {
        float value;
        memcpy(&value, word_set_at(set, known->count, NULL), sizeof value);
        *find_slot(*known, key_of_value(value)) = key_of_value(value);
    }
    return STAVE_OK;
}

static void add_value(code_pass *state, int64_t column, float value) {
    parallel_lock();
    if (word_set_add(set_of(state, column), &value, sizeof value, NULL))
        state->out_of_memory = true;
    parallel_unlock();
}

static int64_t block_rows(const code_pass *state) {
    return divide_up(BLOCK_CELLS, state->count);
}

typedef struct {
    code_pass *state;
    batch view;
    const float *weights; // of the view's rows, or NULL
    int64_t first;
} chunk_loop;

// Some rows of one column.
typedef struct {
    const float *cells, *weights; // the weights may be NULL
    int64_t rows, stride;
} cell_run;

// The bits of a negative number, or of a NaN, are above those of any limit.
static inline bool is_flagged(float value, uint32_t limit_bits) {
    return float_bits(value) < limit_bits && float_bits((float)(int32_t)value) == float_bits(value);
}

// Returns whether some value has no flag.
static bool flag_values(const code_pass *state, int64_t column, cell_run run) {
    bool *flags = state->flags + column * state->flag_count, others = false;
    const uint32_t limit_bits = float_bits((float)state->flag_count);
    for (int64_t r = 0; r < run.rows; r++) {
        const float value = run.cells[r * run.stride];
        if (__builtin_expect(!is_flagged(value, limit_bits), false)) {
            others |= !isnan(value);
            continue;
        }
        bool *flag = &flags[(int32_t)value];
        if (__builtin_expect(__atomic_load_n(flag, __ATOMIC_RELAXED), true)) continue;
        if (!run.weights || run.weights[r] != 0) parallel_set(flag);
    }
    return others;
}

static void look_up_values(code_pass *state, int64_t column, cell_run run) {
    const known_values known = state->known[column];
    const uint32_t limit_bits = float_bits((float)state->flag_count);
    for (int64_t r = 0; r < run.rows; r++) {
        if (is_flagged(run.cells[r * run.stride], limit_bits)) continue;
        const float value = run.cells[r * run.stride] + 0.0F; // which is never -0
        if (isnan(value) || *find_slot(known, key_of_value(value)) != EMPTY_KEY) continue;
        if (!run.weights || run.weights[r] != 0) add_value(state, column, value);
    }
}

static void look_up_rows(void *context, loop_range range) {
    const chunk_loop *loop = context;
    code_pass *state = loop->state;
    const int64_t width = state->count, most = block_rows(state), end = loop->first + range.end;
    float *cells = state->blocks + range.thread * most * width;
    for (int64_t top = loop->first + range.begin; top < end; top += most) {
        cell_run run = {cells, loop->weights ? loop->weights + top : NULL, min_i64(most, end - top),
                        width};
        batch_read(&loop->view, top, run.rows, 1, cells);
        for (int64_t c = 0; c < width; c++, run.cells++)
            if (flag_values(state, c, run)) look_up_values(state, c, run);
    }
}

static stave_status open_dense(code_pass *state) {
    const int64_t most = min_i64(MAX_CATEGORIES, state->search->data->rows);
    state->flag_count = min_i64(most, MOST_FLAGS / state->count);
    TRY(ALLOCATE(state->flags, state->count * state->flag_count));
    return ALLOCATE(state->blocks, state->threads * block_rows(state) * state->count);
}

static stave_status add_flagged(const code_pass *state, int64_t column) {
    const bool *flags = state->flags + column * state->flag_count, *end = flags + state->flag_count;
    for (const bool *at = flags; (at = memchr(at, true, (size_t)(end - at))); at++) {
        const float value = (float)(at - flags);
        TRY(word_set_add(set_of(state, column), &value, sizeof value, NULL));
    }
    return STAVE_OK;
}

// The first chunks are short, since most of their values are new.
static stave_status take_dense(code_pass *state, const batch *view, const float *weights) {
    if (!state->blocks) TRY(open_dense(state));
    chunk_loop loop = {state, *view, weights, 0};
    loop.view.merged = NULL; // threads cannot share it, and this pass gives no warnings
    while (loop.first < view->rows) {
        TRY(interrupt_check());
        const int64_t most = clamp_i64(state->dense_rows, 1, divide_up(CHUNK_CELLS, state->count));
        const int64_t rows = min_i64(most, view->rows - loop.first);
        parallel_for(state->threads, rows, block_rows(state), look_up_rows, &loop);
        if (state->out_of_memory) return FAIL(STAVE_ERROR_MEMORY, "out of host memory");
        for (int64_t c = 0; c < state->count; c++) TRY(learn_values(state, c));
        loop.first += rows;
        state->dense_rows += rows;
    }
    return STAVE_OK;
}

// ---- Sparse rows ----

static stave_status take_sparse(code_pass *state, const batch *view, const float *weights) {
    const sparse_rows *cells = &state->cells;
    for (int64_t r = 0; r < view->rows; r++) {
        const int64_t at = r % SPARSE_CHUNK_ROWS;
        if (!at)
            TRY(batch_read_sparse(view, r, min_i64(SPARSE_CHUNK_ROWS, view->rows - r), 1,
                                  &state->cells));
        if (weights && weights[r] == 0) continue;
        state->sparse_rows++;
        for (int64_t i = cells->row_start[at]; i < cells->row_start[at + 1]; i++) {
            const int32_t column = cells->columns[i];
            word_set *set = set_of(state, column);
            state->filled[column]++;
            if (!isnan(cells->values[i]))
                TRY(word_set_add(set, &cells->values[i], sizeof(float), NULL));
            if (set->count > MAX_CATEGORIES)
                return too_many_categories(state->search->data, state->columns[column]);
        }
    }
    return STAVE_OK;
}

// ---- The pass ----

static stave_status take_codes(void *context, const batch *view, int64_t first) {
    code_pass *state = context;
    if (!view->columns) return STAVE_OK;
    const float *weights = state->search->data->meta.weights;
    return (view->array.row_starts ? take_sparse : take_dense)(state, view,
                                                               weights ? weights + first : NULL);
}

// Collective.
static stave_status scan_codes(code_pass *state) {
    category_search *search = state->search;
    table *data = search->data;
    TRY(ALLOCATE(state->columns, data->columns));
    for (int64_t c = 0; c < data->columns; c++)
        if (search->kinds[c] == COLUMN_CODES && is_responsible_for(data, c))
            state->columns[state->count++] = (int32_t)c;
    int64_t most = state->count;
    TRY(comm_max_host(data->ranks, &most, 1));
    if (!most) return STAVE_OK;
    TRY(ALLOCATE(state->filled, state->count));
    TRY(ALLOCATE(state->known, state->count));
    for (int64_t i = 0; i < state->count; i++) TRY(learn_values(state, i));
    const selection cells = {.columns = state->columns, .column_count = state->count};
    TRY(table_scan(data, &cells, take_codes, state));
    for (int64_t i = 0; state->flags && i < state->count; i++) TRY(add_flagged(state, i));
    const float zero = 0;
    for (int64_t i = 0; i < state->count; i++)
        if (state->filled[i] < state->sparse_rows)
            TRY(word_set_add(&search->sets[state->columns[i]], &zero, sizeof zero, NULL));
    return STAVE_OK;
}

stave_status search_codes(category_search *search) {
    code_pass state = {.search = search, .threads = comm_device(search->data->ranks)->threads};
    table_set_quiet(search->data, true); // integers that merge here may yet be kept apart
    const stave_status status = scan_codes(&state);
    table_set_quiet(search->data, false);
    for (int64_t i = 0; state.known && i < state.count; i++) free(state.known[i].keys);
    free(state.known);
    free(state.blocks);
    free(state.flags);
    free(state.columns);
    free(state.filled);
    sparse_rows_clear(&state.cells);
    return status;
}
