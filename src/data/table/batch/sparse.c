// Reads views as lists of the cells that are not zero, and sparse views as dense rows.
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "data/table/batch/batch.h"

enum { PARALLEL_CELLS = 65536 }; // fewer are not worth waking threads for

// The view's column for an array's, or -1.
static inline int64_t view_column(const batch *view, int64_t column) {
    if (!view->pick_columns) return column < view->columns ? column : -1;
    if (view->column_places) return view->column_places[column];
    int64_t low = 0;
    for (int64_t high = view->columns; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (batch_array_column(view, middle) < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low < view->columns && batch_array_column(view, low) == column ? low : -1;
}

// Walks the cells of a row that are not zero.
typedef struct {
    const batch *view;
    int64_t at, end, row_offset;
    int64_t column, merged;
    float value;
} row_cursor;

static inline row_cursor open_row(const batch *view, int64_t row, int64_t merged) {
    const int64_t *starts = view->array.row_starts;
    row = batch_array_row(view, row);
    return (row_cursor){.view = view,
                        .at = starts ? starts[row] : 0,
                        .end = starts ? starts[row + 1] : view->columns,
                        .row_offset = row * view->array.row_stride,
                        .merged = merged};
}

// Takes the next stored cell, and says whether the view has its column.
static inline bool next_cell_of(row_cursor *row, double *exact) {
    const batch *view = row->view;
    const stave_batch *array = &view->array;
    int64_t offset = row->at++;
    row->column = array->row_starts ? view_column(view, array->column_indices[offset]) : offset;
    if (row->column < 0) return false;
    if (!array->row_starts)
        offset = row->row_offset + batch_array_column(view, offset) * array->column_stride;
    *exact = batch_value(view, offset);
    return true;
}

static inline bool next_entry(row_cursor *row) {
    while (row->at < row->end) {
        double exact;
        if (!next_cell_of(row, &exact)) continue;
        row->value = saturate(exact);
        if (row->column < row->merged && integer_merges(exact)) row->merged = row->column;
        if (row->value != 0) return true;
    }
    return false;
}

void batch_add_exact(const batch *view, int64_t stride, double *out) {
    for (int64_t r = 0; view->columns && r < view->rows; r++)
        for (row_cursor row = open_row(view, r, 0); row.at < row.end;) {
            double exact;
            if (next_cell_of(&row, &exact)) out[row.column * stride + r] += exact;
        }
}

int64_t batch_stored(const batch *view, int64_t first, int64_t rows) {
    const int64_t *starts = view->array.row_starts;
    if (!starts || rows <= 0) return rows * view->columns;
    return min_i64(rows * view->columns, starts[batch_array_row(view, first + rows - 1) + 1] -
                                             starts[batch_array_row(view, first)]);
}

typedef struct {
    const batch *view;
    int64_t first;
    int64_t known, *merged; // the first column with merged integers: before the loop, and after
    void *out;
} row_loop;

static void expand_rows(void *context, loop_range range) {
    const row_loop loop = *(row_loop *)context;
    for (int64_t r = range.begin; r < range.end; r++) {
        float *cells = (float *)loop.out + r * loop.view->columns;
        memset(cells, 0, (size_t)loop.view->columns * sizeof *cells);
        row_cursor row = open_row(loop.view, loop.first + r, loop.known);
        while (next_entry(&row)) cells[row.column] = row.value;
        parallel_min(loop.merged, row.merged);
    }
}

void batch_expand(const batch *view, int64_t first, int64_t rows, int threads, float *out) {
    const int64_t known = view->merged ? *view->merged : 0;
    const bool parallel = rows * view->columns >= PARALLEL_CELLS;
    int64_t merged = known;
    parallel_for(parallel ? threads : 1, rows, 1, expand_rows,
                 &(row_loop){view, first, known, &merged, out});
    if (view->merged) *view->merged = merged;
}

typedef struct {
    const batch *view;
    int64_t first;
    recodings how;
    const int32_t *order;
    bool stored_done;
    float *out;
} recode_loop;

static void recode_rows(void *context, loop_range range) {
    const recode_loop loop = *(recode_loop *)context;
    const batch *view = loop.view;
    for (int64_t r = range.begin; r < range.end; r++) {
        float *cells = loop.out + r * view->columns;
        for (int64_t c = 0; c < view->columns; c++)
            cells[c] = recode_absent(loop.how, loop.order[c]);
        for (row_cursor row = open_row(view, loop.first + r, 0); row.at < row.end;) {
            double exact;
            if (next_cell_of(&row, &exact))
                cells[row.column] = loop.stored_done
                                        ? (float)exact
                                        : recode(loop.how, loop.order[row.column], exact);
        }
    }
}

void batch_expand_recoded(const batch *view, int64_t first, int64_t rows, int threads,
                          recodings how, const int32_t *order, bool stored_done, float *out) {
    parallel_for(rows * view->columns >= PARALLEL_CELLS ? threads : 1, rows, 1, recode_rows,
                 &(recode_loop){view, first, how, order, stored_done, out});
}

static void count_entries(void *context, loop_range range) {
    const row_loop loop = *(row_loop *)context;
    int64_t *starts = ((sparse_rows *)loop.out)->row_start;
    for (int64_t r = range.begin; r < range.end; r++) {
        int64_t count = 0;
        row_cursor row = open_row(loop.view, loop.first + r, loop.known);
        while (next_entry(&row)) count++;
        starts[r + 1] = count;
        parallel_min(loop.merged, row.merged);
    }
}

static void copy_entries(void *context, loop_range range) {
    const row_loop loop = *(row_loop *)context;
    const sparse_rows cells = *(sparse_rows *)loop.out;
    for (int64_t r = range.begin; r < range.end; r++) {
        row_cursor row = open_row(loop.view, loop.first + r, 0);
        const int64_t end = cells.row_start[r + 1];
        for (int64_t i = cells.row_start[r]; i < end && next_entry(&row); i++) {
            cells.columns[i] = (int32_t)row.column;
            cells.values[i] = row.value;
        }
    }
}

stave_status batch_read_sparse(const batch *view, int64_t first, int64_t rows, int threads,
                               sparse_rows *out) {
    const int64_t known = view->merged ? *view->merged : 0;
    const bool parallel = batch_stored(view, first, rows) >= PARALLEL_CELLS;
    TRY(sparse_rows_reserve(out, rows, 0));
    out->rows = rows;
    int64_t merged = known, *starts = out->row_start;
    row_loop loop = {view, first, known, &merged, out};
    parallel_for(parallel ? threads : 1, rows, 1, count_entries, &loop);
    if (view->merged) *view->merged = merged;
    for (int64_t r = 0; r < rows; r++) starts[r + 1] += starts[r];
    TRY(sparse_rows_reserve(out, rows, starts[rows]));
    parallel_for(parallel ? threads : 1, rows, 1, copy_entries, &loop);
    return STAVE_OK;
}

stave_status sparse_rows_reserve(sparse_rows *cells, int64_t rows, int64_t entries) {
    TRY(RESERVE(cells->row_start, cells->row_capacity, rows + 1));
    cells->row_start[0] = 0;
    TRY(RESERVE(cells->columns, cells->column_capacity, entries + 1));
    return RESERVE(cells->values, cells->value_capacity, entries + 1);
}

stave_status sparse_rows_append(sparse_rows *cells, const sparse_rows *from, int64_t first,
                                int64_t rows) {
    const int64_t *starts = from->row_start + first, count = starts[rows] - starts[0];
    const int64_t before = cells->rows ? cells->row_start[cells->rows] : 0;
    TRY(sparse_rows_reserve(cells, cells->rows + rows, before + count));
    memcpy(cells->columns + before, from->columns + starts[0], count * sizeof *cells->columns);
    memcpy(cells->values + before, from->values + starts[0], count * sizeof *cells->values);
    for (int64_t r = 1; r <= rows; r++)
        cells->row_start[++cells->rows] = before + starts[r] - starts[0];
    return STAVE_OK;
}

batch sparse_rows_view(const sparse_rows *cells, int64_t columns) {
    const stave_batch array = {.values = cells->values,
                               .rows = cells->rows,
                               .columns = columns,
                               .row_starts = cells->row_start,
                               .column_indices = cells->columns};
    return (batch){.array = array, .rows = cells->rows, .columns = columns};
}

void sparse_rows_clear(sparse_rows *cells) {
    free(cells->row_start);
    free(cells->columns);
    free(cells->values);
    *cells = (sparse_rows){0};
}
