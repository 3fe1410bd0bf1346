// Finds the rare values of a long table. A column whose sample leaves bins unused is read in every
// row, and cut again from all its distinct values.
//
// If they are no more than the bins, only a list of them is needed, which the device makes.
// Otherwise the host also weighs each. A set of far more values than bins is thinned to those that
// occur in a random share of the rows, which keeps every frequent one.
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "data/bin/binning.h"
#include "data/table/reader.h"

enum { CHUNK_CELLS = 1 << 20 };
enum { VALUES_PER_BIN = 4, LEAST_VALUES = 1024 }; // a set is thinned past the larger of the two
enum { FIRST_BITS = 3 };
// Few columns can afford hash tables that start nearly empty, in which a search seldom takes a
// second step.
enum { FEW_COLUMNS = 1024, ROOMY_BITS = 9 };

typedef struct {
    uint32_t key;
    uint32_t draw; // the lowest of its rows' random numbers
    double weight; // of its rows; a float would stop counting at 2^24 of them
} seen_value;

// A hash table of one column's values. Zero and missing are in it, but are never thinned.
typedef struct {
    seen_value *slots;
    int32_t others; // the values besides those two
    int32_t stored; // of a sparse table: the cells that are not zero
    uint8_t bits;   // it has 2^bits slots, or none
    uint8_t halved; // it keeps the values of one row in 2^halved
} value_set;

typedef struct {
    const table *source;
    int threads;
    int64_t columns, most_values;
    int64_t usable;      // rows of positive weight
    double weight_scale; // makes the mean weight 1; or 0, to give every row a weight of 1
    value_set *sets;     // by column
    int32_t *weighed, weighed_count; // the columns that the host reads, as places in `sets`
    bool out_of_memory;

    int64_t first, rows;  // of the chunk
    seen_value *row_info; // each row's draw and weight
    float *dense;         // its cells, in one of these two
    sparse_rows sparse;
} value_finder;

static bool is_always_kept(uint32_t key) {
    return key == ZERO_KEY || key == MISSING_KEY;
}

static inline seen_value *slot_of(const value_set *set, uint32_t key) {
    const uint32_t mask = (1U << set->bits) - 1;
    uint32_t at = first_slot(key, set->bits);
    while (set->slots[at].key != key && set->slots[at].key != EMPTY_KEY) at = (at + 1) & mask;
    return &set->slots[at];
}

static int64_t slot_count(const value_set *set) {
    return set->slots ? (int64_t)1 << set->bits : 0;
}

static bool keeps(const value_set *set, seen_value value) {
    return is_always_kept(value.key) || value.draw <= (uint64_t)UINT32_MAX >> set->halved;
}

// Moves the values that the set keeps to a new table. Returns false if there is no memory for it.
static bool rehash(value_set *set, int bits) {
    value_set next = {calloc((size_t)1 << bits, sizeof(seen_value)), 0, set->stored, (uint8_t)bits,
                      set->halved};
    if (!next.slots) return false;
    for (int64_t i = 0; i < slot_count(set); i++) {
        const seen_value value = set->slots[i];
        if (value.key == EMPTY_KEY || !keeps(set, value)) continue;
        *slot_of(&next, value.key) = value;
        next.others += !is_always_kept(value.key);
    }
    free(set->slots);
    *set = next;
    return true;
}

static bool insert(const value_finder *finder, value_set *set, seen_value value) {
    if (!keeps(set, value)) return true;
    const bool full = (int64_t)(set->others + 3) * 4 > slot_count(set) * 3;
    const int first_bits = finder->columns <= FEW_COLUMNS ? ROOMY_BITS : FIRST_BITS;
    if (full && !rehash(set, set->slots ? set->bits + 1 : first_bits)) return false;
    *slot_of(set, value.key) = value;
    set->others += !is_always_kept(value.key);
    if (set->others <= finder->most_values) return true;
    set->halved++;
    return rehash(set, set->bits);
}

static inline void add_cell(value_finder *finder, value_set *set, float cell, seen_value row) {
    row.key = key_of(cell);
    seen_value *slot = set->slots ? slot_of(set, row.key) : NULL;
    if (slot && slot->key == row.key) {
        slot->weight += row.weight;
        slot->draw = slot->draw < row.draw ? slot->draw : row.draw;
    } else if (!insert(finder, set, row)) {
        parallel_set(&finder->out_of_memory);
    }
}

// In both of these, one thread takes all of a column's cells, in row order. All the columns of a
// sparse table are weighed.
static void add_dense(void *context, loop_range range) {
    value_finder *finder = context;
    for (int64_t c = range.begin; c < range.end; c++)
        for (int64_t r = 0; r < finder->rows; r++)
            if (finder->row_info[r].weight > 0)
                add_cell(finder, &finder->sets[finder->weighed[c]],
                         finder->dense[r * finder->weighed_count + c], finder->row_info[r]);
}

static void add_sparse(void *context, loop_range range) {
    value_finder *finder = context;
    const sparse_rows *cells = &finder->sparse;
    for (int64_t r = 0; r < cells->rows; r++)
        for (int64_t i = cells->row_start[r]; i < cells->row_start[r + 1]; i++) {
            const int32_t c = cells->columns[i];
            if (c < range.begin || c >= range.end || finder->row_info[r].weight == 0) continue;
            finder->sets[c].stored++;
            add_cell(finder, &finder->sets[c], cells->values[i], finder->row_info[r]);
        }
}

static void describe_rows(void *context, loop_range range) {
    const value_finder *finder = context;
    const int64_t first = finder->first;
    const float *weights = finder->source->meta.weights;
    const uint64_t key = random_key(0, RANDOM_CUT_SAMPLE, 2);
    for (int64_t r = range.begin; r < range.end; r++) {
        float weight = !weights || weights[first + r] > 0 ? 1.0F : 0.0F;
        if (weights && weight > 0 && finder->weight_scale > 0)
            weight = fmaxf((float)(weights[first + r] * finder->weight_scale), FLT_MIN);
        finder->row_info[r] = (seen_value){0, (uint32_t)random_draw(key, first + r), weight};
    }
}

static int64_t chunk_rows(const value_finder *finder) {
    return finder->source->sparse ? CHUNK_CELLS
                                  : divide_up(CHUNK_CELLS, max_i64(finder->weighed_count, 1));
}

static stave_status add_batch(void *context, const batch *view, int64_t first) {
    value_finder *finder = context;
    const int threads = finder->threads;
    for (int64_t done = 0; view->columns && done < view->rows; done += finder->rows) {
        TRY(interrupt_check());
        finder->rows = min_i64(view->rows - done, chunk_rows(finder));
        if (finder->source->sparse) {
            TRY(read_sparse_chunk(view, done, finder->rows, threads, &finder->sparse));
            finder->rows = finder->sparse.rows;
        } else {
            batch_read(view, done, finder->rows, threads, finder->dense);
        }
        finder->first = first + done;
        parallel_for(threads, finder->rows, GRAIN_CELLS, describe_rows, finder);
        if (finder->source->sparse)
            parallel_for(threads, finder->columns, divide_up(finder->columns, threads), add_sparse,
                         finder);
        else
            parallel_for(threads, finder->weighed_count, grain_for(finder->rows), add_dense,
                         finder);
        if (finder->out_of_memory) return FAIL(STAVE_ERROR_MEMORY, "out of host memory");
    }
    return STAVE_OK;
}

// Collective.
static stave_status weigh_values(value_finder *finder, table *source, const int32_t *columns) {
    int64_t count = finder->weighed_count, anywhere = count;
    TRY(comm_max_host(source->ranks, &anywhere, 1));
    if (!anywhere) return STAVE_OK;
    TRY(ALLOCATE(finder->row_info, chunk_rows(finder)));
    if (!source->sparse) TRY(ALLOCATE(finder->dense, chunk_rows(finder) * count));
    int32_t *selected;
    TRY(ALLOCATE(selected, count));
    for (int64_t i = 0; i < count; i++) selected[i] = columns[finder->weighed[i]];
    const selection cells = {selected, count, NULL, source->rows};
    const stave_status status = table_scan(source, &cells, add_batch, finder);
    free(selected);
    return status;
}

// ---- Listing values on the device ----

typedef struct {
    device *dev;
    distinct_values seen, copy; // on the device, and on the host
} value_lister;

static void list_chunk(void *context, value_chunk chunk) {
    const value_lister *lister = context;
    binning_for(lister->dev)->add_distinct(lister->dev, chunk, lister->seen);
}

// Collective.
static stave_status list_values(value_stream *input, const int32_t *columns, value_lister *lister) {
    const int64_t count = lister->seen.columns, slots = (DISTINCT_SLOTS + 1) * count;
    TRY(ALLOCATE(lister->copy.keys, slots));
    TRY(DEVICE_ALLOCATE(input->dev, lister, lister->seen.keys, slots));
    device_zero(input->dev, lister->seen.keys, slots * sizeof(uint32_t));
    const selection cells = {columns, count, NULL, input->source->rows};
    TRY(stream_scan(input, &cells, &(chunk_handler){count, NULL, list_chunk, lister}));
    device_copy(input->dev, lister->copy.keys, lister->seen.keys, slots * sizeof(uint32_t));
    return device_wait(input->dev);
}

// Fills a column's set from its list, or leaves the column to be weighed.
static stave_status take_list(value_finder *finder, distinct_values seen, int32_t column,
                              int bins) {
    uint32_t keys[DISTINCT_SLOTS];
    int count = 0, values = 0;
    for (int slot = 0; slot < DISTINCT_SLOTS; slot++) {
        const uint32_t key = *distinct_slot(seen, column, slot);
        if (key == EMPTY_KEY) continue;
        keys[count++] = key;
        values += key != MISSING_KEY;
    }
    if (values > bins || *distinct_slot(seen, column, DISTINCT_SLOTS) != EMPTY_KEY) {
        finder->weighed[finder->weighed_count++] = column;
        return STAVE_OK;
    }
    for (int i = 0; i < count; i++)
        if (!insert(finder, &finder->sets[column], (seen_value){.key = keys[i]}))
            return FAIL(STAVE_ERROR_MEMORY, "out of host memory");
    return STAVE_OK;
}

// Collective. Fills the sets that need no weights, and notes the other columns. A list would have
// the values of weightless rows too. A file that is slow to read is only weighed, so as to be read
// once.
static stave_status list_where_possible(value_finder *finder, value_stream *input,
                                        const int32_t *columns, int bins) {
    const table *source = input->source;
    int64_t lists = !source->sparse && finder->usable == source->rows &&
                    !reader_gives_floats(source->reader) &&
                    !source->reader->ops->reads_skipped_rows;
    TRY(comm_min_host(source->ranks, &lists, 1));
    TRY(ALLOCATE(finder->weighed, finder->columns));
    if (!lists) {
        for (int32_t c = 0; c < finder->columns; c++) finder->weighed[finder->weighed_count++] = c;
        return STAVE_OK;
    }
    value_lister lister = {input->dev, {NULL, finder->columns}, {NULL, finder->columns}};
    stave_status status = list_values(input, columns, &lister);
    for (int32_t c = 0; !status && c < finder->columns; c++)
        status = take_list(finder, lister.copy, c, bins);
    device_release(input->dev, &lister);
    free(lister.copy.keys);
    return status;
}

// ---- From a set of values to cuts ----

// The weight of a value other than zero and missing. It stands for some that were thinned out, too.
static double full_weight(const value_set *set, uint32_t key) {
    return slot_of(set, key)->weight + (double)(((uint64_t)1 << set->halved) - 1);
}

// Writes each of the sorted keys in proportion to its weight, and at least once. A sparse table
// does not list its zeros, so in any table they get the weight that the other values leave.
static int repeat_by_weight(const value_finder *finder, const value_set *set, const uint32_t *keys,
                            int count, int sample_rows, uint32_t *out) {
    double others = 0;
    for (int i = 0; i < count; i++)
        if (!is_always_kept(keys[i])) others += full_weight(set, keys[i]);
    const double total = fmax(others, (double)finder->usable);
    int made = 0;
    for (int i = 0; i < count; i++) {
        const double weight = is_always_kept(keys[i]) ? total - others : full_weight(set, keys[i]);
        const int copies = keys[i] == MISSING_KEY ? 1 : 1 + (int)(weight / total * sample_rows);
        for (int copy = 0; copy < copies; copy++) out[made++] = keys[i];
    }
    return made;
}

typedef struct {
    const value_finder *finder;
    found_cuts *found;
    const int64_t *cut_start;
    uint32_t *scratch; // each thread has three arrays of `room` keys
    int64_t room;
} cut_loop;

static void cut_columns(void *context, loop_range range) {
    const cut_loop loop = *(cut_loop *)context;
    const value_finder *finder = loop.finder;
    uint32_t *keys = loop.scratch + range.thread * loop.room * 3, *repeated = keys + 2 * loop.room;
    for (int64_t c = range.begin; c < range.end; c++) {
        const value_set *set = &finder->sets[c];
        sample_shape shape = {.bins = loop.found->shape.bins};
        for (int64_t i = 0; i < slot_count(set); i++)
            if (set->slots[i].key != EMPTY_KEY) keys[shape.rows++] = set->slots[i].key;
        if (finder->source->sparse && set->stored < finder->usable) keys[shape.rows++] = ZERO_KEY;
        const uint32_t *sorted = sort_keys(keys, keys + loop.room, shape.rows);
        if (shape.rows > shape.bins) {
            shape.rows =
                repeat_by_weight(finder, set, sorted, shape.rows, loop.found->shape.rows, repeated);
            sorted = repeated;
        }
        loop.found->summaries[c] =
            cuts_pick((sorted_keys){.keys = sorted}, shape, loop.found->cuts + loop.cut_start[c]);
    }
}

static stave_status cut_sets(const value_finder *finder, found_cuts *found) {
    int64_t *start, most = 0;
    TRY(ALLOCATE(start, finder->columns + 1));
    for (int64_t c = 0; c < finder->columns; c++) {
        start[c + 1] = start[c] + most_cuts(found->shape, finder->sets[c].others);
        most = max_i64(most, finder->sets[c].others);
    }
    cut_loop loop = {finder, found, start, NULL, most + 3 + found->shape.rows};
    stave_status status = RESERVE(found->cuts, found->cut_capacity, start[finder->columns] + 1);
    if (!status)
        status = ALLOCATE(loop.scratch, 3 * loop.room * min_i64(finder->threads, finder->columns));
    if (!status) parallel_for(finder->threads, finder->columns, 1, cut_columns, &loop);
    for (int64_t c = 0; !status && c < finder->columns; c++)
        keep_cuts(found, c, found->cuts + start[c]);
    free(loop.scratch);
    free(start);
    return status;
}

static void measure_weights(value_finder *finder, bool follows_weights) {
    const table *source = finder->source;
    double total = 0;
    finder->usable = source->rows;
    for (int64_t row = 0; source->meta.weights && row < source->rows; row++) {
        total += source->meta.weights[row];
        finder->usable -= source->meta.weights[row] == 0;
    }
    if (follows_weights && total > 0) finder->weight_scale = (double)finder->usable / total;
}

stave_status cut_from_all_rows(value_stream *input, const int32_t *columns, int64_t count,
                               found_cuts *found) {
    table *source = input->source;
    value_finder finder = {.source = source,
                           .threads = input->dev->threads,
                           .columns = count,
                           .most_values =
                               max_i64(LEAST_VALUES, (int64_t)VALUES_PER_BIN * found->shape.bins)};
    measure_weights(&finder, input->method.follows_weights);
    stave_status status = ALLOCATE(finder.sets, count);
    if (!status) status = list_where_possible(&finder, input, columns, found->shape.bins);
    if (!status) status = weigh_values(&finder, source, columns);
    if (!status) status = cut_sets(&finder, found);
    for (int64_t c = 0; finder.sets && c < count; c++) free(finder.sets[c].slots);
    free(finder.sets);
    free(finder.weighed);
    free(finder.row_info);
    free(finder.dense);
    sparse_rows_clear(&finder.sparse);
    return status;
}
