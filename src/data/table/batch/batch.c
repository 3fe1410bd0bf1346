// Turns a view of a host array into row-major float32.
#include "data/table/batch/batch.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/parallel.h"

enum {
    TILE_CELLS = 16384,    // of output, which stay in cache while they are filled and checked
    TILE_WIDTH = 16,       // for column-major input: a cache line of output a row
    PARALLEL_CELLS = 65536 // fewer are not worth waking threads for
};

// Some rows and columns of a view. `out` is the place of its first cell.
typedef struct {
    int64_t row, rows, column, columns;
    float *out;
} tile;

static int64_t row_offset(const batch *view, int64_t row) {
    return batch_array_row(view, row) * view->array.row_stride;
}

static int64_t column_offset(const batch *view, int64_t column) {
    return batch_array_column(view, column) * view->array.column_stride;
}

// Rounds without saturating, so that the loops are plain copies. What is too large is infinite.
static inline float cell_at(const stave_batch *array, int64_t offset) {
    return array->type == STAVE_FLOAT32 ? ((const float *)array->values)[offset]
                                        : (float)batch_array_value(array, offset);
}

static void copy_run(const stave_batch *array, int64_t offset, int64_t count, float *out) {
    if (array->type == STAVE_FLOAT32) {
        memcpy(out, (const float *)array->values + offset, (size_t)count * sizeof *out);
        return;
    }
    if (array->type != STAVE_FLOAT64) {
        for (int64_t i = 0; i < count; i++) out[i] = cell_at(array, offset + i);
        return;
    }
    const double *values = (const double *)array->values + offset;
    for (int64_t i = 0; i < count; i++) out[i] = (float)values[i];
}

static void copy_by_row(const batch *view, const tile *part) {
    const stave_batch array = view->array;
    const int64_t start = column_offset(view, part->column);
    const int64_t last = column_offset(view, part->column + part->columns - 1);
    const bool adjacent = array.column_stride == 1 && last - start == part->columns - 1;
    if (adjacent && !view->pick_rows && array.row_stride == part->columns &&
        view->columns == part->columns) {
        copy_run(&array, row_offset(view, part->row) + start, part->rows * part->columns,
                 part->out);
        return;
    }
    for (int64_t r = 0; r < part->rows; r++) {
        const int64_t row = row_offset(view, part->row + r);
        float *out = part->out + r * view->columns;
        if (adjacent) {
            copy_run(&array, row + start, part->columns, out);
            continue;
        }
        for (int64_t c = 0; c < part->columns; c++)
            out[c] = cell_at(&array, row + column_offset(view, part->column + c));
    }
}

// Reads a tile's few columns side by side, so that each is a sequential stream.
static void copy_by_column(const batch *view, const tile *part) {
    const stave_batch array = view->array;
    int64_t starts[TILE_WIDTH];
    for (int64_t c = 0; c < part->columns; c++) starts[c] = column_offset(view, part->column + c);
    for (int64_t r = 0; r < part->rows; r++) {
        const int64_t row = row_offset(view, part->row + r);
        float *out = part->out + r * view->columns;
        for (int64_t c = 0; c < part->columns; c++) out[c] = cell_at(&array, row + starts[c]);
    }
}

// Only float64 can differ from the missing number and yet be rounded to it.
static void mark_missing(const batch *view, const tile *part) {
    const float missing = (float)view->missing.value;
    const bool exact = view->array.type == STAVE_FLOAT32 ||
                       (view->array.type != STAVE_FLOAT64 && missing == view->missing.value);
    for (int64_t r = 0; r < part->rows; r++) {
        float *out = part->out + r * view->columns;
        const int64_t row = row_offset(view, part->row + r);
        if (exact)
            for (int64_t c = 0; c < part->columns; c++) out[c] = out[c] == missing ? NAN : out[c];
        else
            for (int64_t c = 0; c < part->columns; c++)
                if (out[c] == missing &&
                    isnan(batch_value(view, row + column_offset(view, part->column + c))))
                    out[c] = NAN;
    }
}

// Whether any cell may need saturating, or may be a merged integer.
static bool any_large(const batch *view, const tile *part) {
    const bool whole_rows = part->columns == view->columns;
    const int64_t runs = whole_rows ? 1 : part->rows;
    const int64_t length = whole_rows ? part->rows * part->columns : part->columns;
    const float large = view->array.type == STAVE_FLOAT32 ? INFINITY : 0x1p24F;
    int found = 0;
    for (int64_t r = 0; r < runs; r++) {
        const float *out = part->out + r * view->columns;
        for (int64_t i = 0; i < length; i++) found |= fabsf(out[i]) >= large;
    }
    return found;
}

// Saturates a tile, and returns the lower of `merged` and its first column with merged integers.
static int64_t saturate_tile(const batch *view, const tile *part, int64_t merged) {
    const double *exact = view->array.type == STAVE_FLOAT64 ? view->array.values : NULL;
    for (int64_t r = 0; r < part->rows; r++) {
        const int64_t row = row_offset(view, part->row + r);
        float *out = part->out + r * view->columns;
        for (int64_t c = 0; c < part->columns; c++) {
            const int64_t column = part->column + c;
            out[c] = saturate(out[c]);
            if (exact && column < merged && !isnan(out[c]) &&
                integer_merges(exact[row + column_offset(view, column)]) &&
                !batch_has_words(view, batch_array_column(view, column)))
                merged = column;
        }
    }
    return merged;
}

// Overwrites a tile's columns of words with their categories.
static void code_words(const batch *shared, const tile *part) {
    const batch view = *shared;
    for (int64_t c = 0; c < part->columns; c++) {
        const int64_t field = batch_array_column(&view, part->column + c);
        if (!batch_has_words(&view, field)) continue;
        const float *codes = view.words.codes + view.words.starts[field];
        const int64_t count = view.words.starts[field + 1] - view.words.starts[field];
        const int64_t start = field * view.array.column_stride;
        float *out = part->out + c;
        bool unseen = false;
        for (int64_t r = part->row; r < part->row + part->rows; r++, out += view.columns) {
            *out = word_code(codes, count,
                             batch_array_value(&view.array, start + row_offset(&view, r)));
            if (__builtin_expect(float_bits(*out) != float_bits(UNSEEN_WORD), true)) continue;
            *out = NAN;
            unseen = true;
        }
        if (unseen && view.unseen) parallel_min(view.unseen, field);
    }
}

// Corrects the cells of a tile whose float32 values would not do for an imported model.
static void recode_tile(const batch *view, const tile *part, recodings how, const int32_t *order) {
    const double *exact = view->array.type == STAVE_FLOAT64 ? view->array.values : NULL;
    for (int64_t c = 0; c < part->columns; c++) {
        const int32_t feature = order[part->column + c];
        if (!recoding_changes(how.columns[feature], exact)) continue;
        const bool only_near = exact && !recoding_changes(how.columns[feature], false);
        const int64_t column = column_offset(view, part->column + c);
        for (int64_t r = 0; r < part->rows; r++) {
            const int64_t offset = row_offset(view, part->row + r) + column;
            if (!only_near || may_be_near_breakpoint(how, exact[offset]))
                part->out[r * view->columns + c] = recode(how, feature, batch_value(view, offset));
        }
    }
}

typedef struct {
    const batch *view;
    int64_t first, rows;
    bool by_column;
    int64_t width, height, across; // a tile's size, and the tiles side by side
    int64_t known, *merged; // the first column with merged integers: before the loop, and after
    float *out;
    recodings how;
    const int32_t *order; // NULL unless the cells are to be recoded
} tile_loop;

static void read_tiles(void *context, loop_range range) {
    const tile_loop loop = *(tile_loop *)context;
    const batch *view = loop.view;
    int64_t merged = loop.known;
    for (int64_t i = range.begin; i < range.end; i++) {
        const int64_t row = i / loop.across * loop.height, column = i % loop.across * loop.width;
        const tile part = {loop.first + row, min_i64(loop.height, loop.rows - row), column,
                           min_i64(loop.width, view->columns - column),
                           loop.out + row * view->columns + column};
        if (loop.by_column)
            copy_by_column(view, &part);
        else
            copy_by_row(view, &part);
        if (view->missing.given) mark_missing(view, &part);
        if (any_large(view, &part)) merged = saturate_tile(view, &part, merged);
        if (view->words.starts) code_words(view, &part);
        if (loop.order) recode_tile(view, &part, loop.how, loop.order);
    }
    parallel_min(loop.merged, merged);
}

// `loop` has all but the tiles' shape. Returns the first column with merged integers.
static int64_t read_dense(tile_loop loop, int threads) {
    const batch *view = loop.view;
    int64_t merged = loop.known;
    if (loop.rows <= 0 || view->columns <= 0) return merged;
    loop.merged = &merged;
    loop.by_column = llabs(view->array.row_stride) < llabs(view->array.column_stride);
    loop.width = min_i64(view->columns, loop.by_column ? TILE_WIDTH : TILE_CELLS);
    loop.height = TILE_CELLS / loop.width;
    loop.across = divide_up(view->columns, loop.width);
    parallel_for(loop.rows * view->columns >= PARALLEL_CELLS ? threads : 1,
                 loop.across * divide_up(loop.rows, loop.height), 1, read_tiles, &loop);
    return merged;
}

void batch_read(const batch *view, int64_t first, int64_t rows, int threads, float *out) {
    if (rows <= 0 || view->columns <= 0) return;
    if (view->array.row_starts) {
        batch_expand(view, first, rows, threads, out);
        return;
    }
    const int64_t known = view->merged ? *view->merged : 0;
    const int64_t merged =
        read_dense((tile_loop){view, first, rows, .known = known, .out = out}, threads);
    if (view->merged) *view->merged = merged;
}

void batch_read_recoded(const batch *view, int64_t first, int64_t rows, int threads, recodings how,
                        const int32_t *order, bool stored_done, float *out) {
    if (view->array.row_starts)
        batch_expand_recoded(view, first, rows, threads, how, order, stored_done, out);
    else
        read_dense((tile_loop){view, first, rows, .out = out, how, stored_done ? NULL : order},
                   threads);
}

stave_status batch_check_missing(missing_number missing, bool sparse) {
    if (!sparse || !missing.given || missing.value != 0) return STAVE_OK;
    return FAIL(STAVE_ERROR_USAGE,
                "the missing value of a sparse array cannot be 0, because the cells that it "
                "leaves out are read as zeros; pass a dense array");
}

batch batch_of_floats(const float *values, int64_t rows, int64_t columns) {
    return (batch){.array = {.values = values,
                             .type = STAVE_FLOAT32,
                             .rows = rows,
                             .columns = columns,
                             .row_stride = columns,
                             .column_stride = 1},
                   .rows = rows,
                   .columns = columns};
}
