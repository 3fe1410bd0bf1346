// A pass over a file whose rows a join has put in another order.
//
// The joined rows go a window at a time. A window's cells are read in the file's order and held,
// which for a dense table takes no more room than all its bins will.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/join/held_rows.h"
#include "data/table/join/join.h"

enum { LEAST_WINDOW_CELLS = 1 << 24, MOST_WINDOWS = 4, UNPACKED_CELLS = 1 << 20 };

typedef struct {
    table_reader *reader;
    pass *cells;
    int64_t rows, present; // of the window in hand
    wanted_row *wanted;
    int64_t *own_rows; // ascending
    int64_t *held_as;  // by position: its stored row, or `present` if the file lacks the row
    held_rows dense;
    float *unpacked; // a batch, if `dense` has packed columns
    int64_t unpacked_capacity;
    sparse_rows chunk, held, ordered;
} join_window;

static int64_t own_row(const join_window *window, int64_t selected) {
    return window->reader->order[window->cells->rows ? window->cells->rows[selected] : selected];
}

static stave_status scan_own_rows(join_window *window, batch_sink sink, void *context) {
    pass inner = *window->cells;
    inner.rows = window->own_rows;
    inner.row_count = window->present;
    inner.sink = sink;
    inner.context = context;
    const stave_status status = reader_scan(window->reader, &inner);
    window->cells->merged_pick = inner.merged_pick;
    window->cells->merged_field = inner.merged_field;
    window->cells->unseen_field = inner.unseen_field;
    return status;
}

static stave_status store_rows(void *context, const batch *view, int64_t first) {
    join_window *window = context;
    const int threads = comm_device(window->reader->ranks)->threads;
    if (!window->reader->sparse) return held_rows_store(&window->dense, view, first);
    TRY(batch_read_sparse(view, 0, view->rows, threads, &window->chunk));
    return sparse_rows_append(&window->held, &window->chunk, 0, view->rows);
}

// Adds one row of missing values, which stands for every row that this file lacks.
static stave_status store_missing_row(join_window *window) {
    const int64_t width = window->cells->field_count;
    if (!window->reader->sparse) {
        held_rows_copy(&window->dense, NO_MATCH, window->dense.floats + window->present * width);
        return STAVE_OK;
    }
    sparse_rows *gap = &window->chunk;
    TRY(sparse_rows_reserve(gap, 1, width));
    gap->row_start[1] = width;
    for (int32_t c = 0; c < width; c++) {
        gap->columns[c] = c;
        gap->values[c] = NAN;
    }
    return sparse_rows_append(&window->held, gap, 0, 1);
}

static stave_status deliver_unpacked(join_window *window, int64_t first) {
    const pass *cells = window->cells;
    const int64_t width = cells->field_count, most = divide_up(UNPACKED_CELLS, width);
    for (int64_t done = 0; done < window->rows; done += most) {
        const int64_t rows = min_i64(most, window->rows - done);
        TRY(RESERVE(window->unpacked, window->unpacked_capacity, rows * width));
        for (int64_t r = 0; r < rows; r++) {
            const int64_t held = window->held_as[done + r];
            held_rows_copy(&window->dense, held == window->present ? NO_MATCH : held,
                           window->unpacked + r * width);
        }
        const batch view = batch_of_floats(window->unpacked, rows, width);
        TRY(cells->sink(cells->context, &view, first + done));
    }
    return STAVE_OK;
}

static stave_status deliver(join_window *window, int64_t first) {
    const pass *cells = window->cells;
    batch view = {.array = {.values = window->dense.floats,
                            .rows = window->present + 1,
                            .columns = cells->field_count,
                            .row_stride = cells->field_count,
                            .column_stride = 1},
                  .rows = window->rows,
                  .columns = cells->field_count,
                  .pick_rows = window->held_as};
    if (window->reader->sparse) {
        window->ordered.rows = 0;
        for (int64_t place = 0; place < window->rows; place++)
            TRY(sparse_rows_append(&window->ordered, &window->held, window->held_as[place], 1));
        view = sparse_rows_view(&window->ordered, cells->field_count);
    }
    return cells->sink(cells->context, &view, first);
}

static stave_status scan_window(join_window *window, int64_t first) {
    window->present = window->held.rows = 0;
    for (int64_t place = 0; place < window->rows; place++)
        if (own_row(window, first + place) != NO_MATCH)
            window->wanted[window->present++] = (wanted_row){own_row(window, first + place), place};
    for (int64_t place = 0; place < window->rows; place++) window->held_as[place] = window->present;
    list_in_file_order(window->wanted, window->present, false, window->own_rows, window->held_as);
    // The rows are put in order on the host, even those of an array in GPU memory.
    const allowed_views views = window->reader->pass_mode.views;
    window->reader->pass_mode.views = (allowed_views){0};
    const stave_status status = scan_own_rows(window, store_rows, window);
    window->reader->pass_mode.views = views;
    TRY(status);
    if (window->dense.code_bytes) return deliver_unpacked(window, first);
    TRY(store_missing_row(window));
    return deliver(window, first);
}

static stave_status scan_windows(join_window *window) {
    const int64_t count = window->cells->row_count, width = window->cells->field_count;
    TRY(ALLOCATE(window->own_rows, count));
    bool ascending = true;
    for (int64_t i = 0; i < count; i++) {
        window->own_rows[i] = own_row(window, i);
        ascending &= window->own_rows[i] > (i ? window->own_rows[i - 1] : NO_MATCH);
    }
    window->present = count;
    if (ascending) return scan_own_rows(window, window->cells->sink, window->cells->context);
    // Ranks that share a file read it together, so their windows must be equal.
    const bool together = window->reader->shared && comm_size(window->reader->ranks) > 1;
    const int64_t widest = together ? window->reader->fields : width;
    const int64_t least = window->reader->sparse ? 1 : LEAST_WINDOW_CELLS / max_i64(widest, 1);
    const int64_t most = clamp_i64(least, divide_up(count, MOST_WINDOWS), count);
    TRY(ALLOCATE(window->wanted, most));
    TRY(ALLOCATE(window->held_as, most));
    if (!window->reader->sparse)
        TRY(held_rows_open(&window->dense, window->reader, window->cells->fields, width, most + 1,
                           true));
    for (int64_t first = 0; first < count; first += most) {
        window->rows = min_i64(most, count - first);
        TRY(scan_window(window, first));
    }
    return STAVE_OK;
}

stave_status scan_in_order(table_reader *reader, pass *cells) {
    join_window window = {.reader = reader, .cells = cells};
    const stave_status status = scan_windows(&window);
    free(window.wanted);
    free(window.own_rows);
    free(window.held_as);
    held_rows_clear(&window.dense);
    free(window.unpacked);
    sparse_rows_clear(&window.chunk);
    sparse_rows_clear(&window.held);
    sparse_rows_clear(&window.ordered);
    return status;
}
