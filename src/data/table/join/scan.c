// A pass over a file whose rows a join has put in another order.
//
// The joined rows go a window at a time. A window's cells are read in the file's order and held as
// floats, which for a dense table take no more room than all its bins will.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/join/join.h"

enum { LEAST_WINDOW_CELLS = 1 << 24, MOST_WINDOWS = 4 };

typedef struct {
    int64_t own, place; // a row of the file, and its place in the window
} wanted_row;

typedef struct {
    table_reader *reader;
    pass *cells;
    int64_t rows, present; // of the window in hand
    wanted_row *wanted;
    int64_t *own_rows; // ascending
    int64_t *held_as;  // each place's row among those held; `present` stands for an absent one
    float *dense;
    sparse_rows piece, held, ordered;
} window;

static int compare_rows(const void *a, const void *b) {
    const int64_t x = ((const wanted_row *)a)->own, y = ((const wanted_row *)b)->own;
    return (x > y) - (x < y);
}

static int64_t own_row(const window *work, int64_t selected) {
    return work->reader->order[work->cells->rows ? work->cells->rows[selected] : selected];
}

static stave_status scan_own_rows(window *work, batch_sink sink, void *context) {
    pass inner = *work->cells;
    inner.rows = work->own_rows;
    inner.row_count = work->present;
    inner.sink = sink;
    inner.context = context;
    const stave_status status = reader_scan(work->reader, &inner);
    work->cells->merged_pick = inner.merged_pick;
    work->cells->merged_field = inner.merged_field;
    work->cells->unseen_field = inner.unseen_field;
    return status;
}

static stave_status hold(void *context, const batch *view, int64_t first) {
    window *work = context;
    const int threads = comm_device(work->reader->ranks)->threads;
    if (work->dense) {
        batch_read(view, 0, view->rows, threads, work->dense + first * view->columns);
        return STAVE_OK;
    }
    TRY(batch_read_sparse(view, 0, view->rows, threads, &work->piece));
    return sparse_rows_append(&work->held, &work->piece, 0, view->rows);
}

// Adds the row that stands for all the absent ones.
static stave_status hold_gap(window *work) {
    const int64_t width = work->cells->field_count;
    if (work->dense) {
        for (int64_t c = 0; c < width; c++) work->dense[work->present * width + c] = NAN;
        return STAVE_OK;
    }
    sparse_rows *gap = &work->piece;
    TRY(sparse_rows_reserve(gap, 1, width));
    gap->row_start[1] = width;
    for (int32_t c = 0; c < width; c++) {
        gap->columns[c] = c;
        gap->values[c] = NAN;
    }
    return sparse_rows_append(&work->held, gap, 0, 1);
}

static stave_status deliver(window *work, int64_t first) {
    const pass *cells = work->cells;
    batch view = {.array = {.values = work->dense,
                            .rows = work->present + 1,
                            .columns = cells->field_count,
                            .row_stride = cells->field_count,
                            .column_stride = 1},
                  .rows = work->rows,
                  .columns = cells->field_count,
                  .pick_rows = work->held_as};
    if (!work->dense) {
        work->ordered.rows = 0;
        for (int64_t place = 0; place < work->rows; place++)
            TRY(sparse_rows_append(&work->ordered, &work->held, work->held_as[place], 1));
        view = sparse_rows_view(&work->ordered, cells->field_count);
    }
    return cells->sink(cells->context, &view, first);
}

static stave_status scan_window(window *work, int64_t first) {
    work->present = work->held.rows = 0;
    for (int64_t place = 0; place < work->rows; place++)
        if (own_row(work, first + place) != NO_MATCH)
            work->wanted[work->present++] = (wanted_row){own_row(work, first + place), place};
    qsort(work->wanted, (size_t)work->present, sizeof *work->wanted, compare_rows);
    for (int64_t place = 0; place < work->rows; place++) work->held_as[place] = work->present;
    for (int64_t i = 0; i < work->present; i++) {
        work->own_rows[i] = work->wanted[i].own;
        work->held_as[work->wanted[i].place] = i;
    }
    TRY(scan_own_rows(work, hold, work));
    TRY(hold_gap(work));
    return deliver(work, first);
}

static stave_status scan_windows(window *work) {
    const int64_t count = work->cells->row_count, width = work->cells->field_count;
    TRY(ALLOCATE(work->own_rows, count));
    bool ascending = true;
    for (int64_t i = 0; i < count; i++) {
        work->own_rows[i] = own_row(work, i);
        ascending &= work->own_rows[i] > (i ? work->own_rows[i - 1] : NO_MATCH);
    }
    work->present = count;
    if (ascending) return scan_own_rows(work, work->cells->sink, work->cells->context);
    // Ranks that share a file read it together, so their windows must be equal.
    const bool together = work->reader->shared && comm_size(work->reader->ranks) > 1;
    const int64_t widest = together ? work->reader->fields : width;
    const int64_t least = work->reader->sparse ? 1 : LEAST_WINDOW_CELLS / max_i64(widest, 1);
    const int64_t most = clamp_i64(least, divide_up(count, MOST_WINDOWS), count);
    TRY(ALLOCATE(work->wanted, most));
    TRY(ALLOCATE(work->held_as, most));
    if (!work->reader->sparse) TRY(ALLOCATE(work->dense, (most + 1) * width + 1));
    for (int64_t first = 0; first < count; first += most) {
        work->rows = min_i64(most, count - first);
        TRY(scan_window(work, first));
    }
    return STAVE_OK;
}

stave_status scan_in_order(table_reader *reader, pass *cells) {
    window work = {.reader = reader, .cells = cells};
    const stave_status status = scan_windows(&work);
    free(work.wanted);
    free(work.own_rows);
    free(work.held_as);
    free(work.dense);
    sparse_rows_clear(&work.piece);
    sparse_rows_clear(&work.held);
    sparse_rows_clear(&work.ordered);
    return status;
}
