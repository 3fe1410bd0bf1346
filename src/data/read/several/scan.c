// A pass over several files, whose cells it puts side by side.
//
// Each file that has selected columns holds a window of its next rows. When the pass reaches the
// end of a window, one pass over that file, which selects the next rows, fills it again.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/several/several.h"
#include "data/table/join/held_rows.h"

enum {
    BATCH_CELLS = 1 << 20,
    WINDOW_CELLS = 1 << 24, // of all the files together
    // A file that must be read from its start for each window has at most this many of them. They
    // then take no more room than a byte for each cell.
    MOST_WINDOWS = 4
};

// A *position* counts the rows that this rank gives to its sink.
typedef struct {
    const table_reader *reader;
    pass *cells;
    int64_t positions;
    int64_t batch_rows;
    int size, rank; // of the ranks that divide the rows, taking batches in turn
    struct part_window *windows;
    int64_t window_count;
    float *values; // of a batch
} scan_state;

typedef struct part_window {
    const scan_state *scan;
    const table_part *part;
    int64_t column, width;    // which of the pass's columns the file has
    int32_t *fields;          // of the file, for those
    int64_t first, end, most; // the positions that it holds, and how many it can
    wanted_row *wanted;
    int64_t *own_rows; // ascending
    int64_t *held_as;  // by place: its row in `held`, or NO_MATCH
    held_rows held;
} part_window;

static int64_t row_at(const scan_state *scan, int64_t position) {
    if (scan->cells->rows) return scan->cells->rows[position];
    const int64_t rows = scan->batch_rows;
    return (position / rows * scan->size + scan->rank) * rows + position % rows;
}

// A text reader recodes numbers and gives remainders itself. Here that is done for the others.
static stave_status store_rows(void *context, const batch *view, int64_t first) {
    part_window *window = context;
    const table_reader *own = window->part->reader;
    if (reader_gives_floats(own) || !(own->use.recoded.columns || own->pass_mode.gives_remainders))
        return held_rows_store(&window->held, view, first);
    const int threads = comm_device(own->ranks)->threads;
    float *out = window->held.floats + first * window->width;
    if (own->use.recoded.columns) {
        batch_read_recoded(view, 0, view->rows, threads, own->use.recoded, window->fields, false,
                           out);
    } else {
        const stave_batch *array = &view->array;
        for (int64_t r = 0; r < view->rows; r++)
            for (int64_t c = 0; c < view->columns; c++) {
                const double value = batch_array_value(
                    array, batch_array_row(view, r) * array->row_stride +
                               batch_array_column(view, c) * array->column_stride);
                *out++ = (float)(value - saturate(value));
            }
    }
    return STAVE_OK;
}

// Lists the file's rows for the window's positions, and returns how many it has.
static int64_t choose_rows(part_window *window) {
    const int64_t *order = window->part->reader->order;
    int64_t count = 0;
    for (int64_t place = 0; place < window->end - window->first; place++) {
        const int64_t row = row_at(window->scan, window->first + place);
        const int64_t own = order ? order[row] : row;
        window->held_as[place] = NO_MATCH;
        if (own != NO_MATCH) window->wanted[count++] = (wanted_row){own, place};
    }
    list_in_file_order(window->wanted, count, !order, window->own_rows, window->held_as);
    return count;
}

// Passes on what the file's pass found to warn of.
static void take_notes(const part_window *window, const pass *done) {
    pass *cells = window->scan->cells;
    for (int64_t c = 0; c < window->width; c++) {
        const int64_t column = window->column + c;
        if (c == done->merged_pick || window->fields[c] == done->merged_field)
            cells->merged_pick = min_i64(cells->merged_pick, column);
        if (window->fields[c] == done->unseen_field)
            cells->unseen_field = min_i64(cells->unseen_field, cells->fields[column]);
    }
}

static stave_status advance(part_window *window) {
    window->first = window->end;
    window->end = min_i64(window->first + window->most, window->scan->positions);
    const int64_t count = choose_rows(window);
    pass inner = {.fields = window->fields,
                  .field_count = window->width,
                  .rows = count == window->part->rows ? NULL : window->own_rows,
                  .row_count = count,
                  .sink = store_rows,
                  .context = window,
                  .merged_pick = INT64_MAX,
                  .merged_field = INT64_MAX,
                  .unseen_field = INT64_MAX};
    if (count) TRY(reader_scan(window->part->reader, &inner));
    take_notes(window, &inner);
    return STAVE_OK;
}

// Copies a file's cells to the batch that starts at position `first`.
static stave_status fill_batch(part_window *window, int64_t first, int64_t rows) {
    const scan_state *scan = window->scan;
    for (int64_t r = 0; r < rows; r++) {
        if (first + r == window->end) TRY(advance(window));
        const int64_t held = window->held_as[first + r - window->first];
        held_rows_copy(&window->held, held,
                       scan->values + r * scan->cells->field_count + window->column);
    }
    return STAVE_OK;
}

// Whether a pass over a window's rows costs about as much as one over all the file's.
static bool rereads_file(const part_window *window) {
    const table_reader *own = window->part->reader;
    if (own->ops->reads_skipped_rows) return true;
    int64_t last = NO_MATCH;
    for (int64_t position = 0; own->order && position < window->scan->positions; position++) {
        const int64_t row = own->order[row_at(window->scan, position)];
        if (row != NO_MATCH && row < last) return true;
        last = max_i64(last, row);
    }
    return false;
}

static stave_status open_window(part_window *window) {
    const scan_state *scan = window->scan;
    const table_part *part = window->part;
    TRY(several_lend(scan->reader, part));
    TRY(ALLOCATE(window->fields, window->width));
    for (int64_t c = 0; c < window->width; c++)
        window->fields[c] = part->fields[scan->cells->fields[window->column + c] - part->first];
    int64_t most = WINDOW_CELLS / scan->window_count / max_i64(window->width, 8);
    const bool rereads = rereads_file(window);
    if (rereads) most = max_i64(most, divide_up(scan->positions, MOST_WINDOWS));
    window->most = max_i64(min_i64(most, scan->positions), 1);
    TRY(ALLOCATE(window->wanted, window->most));
    TRY(ALLOCATE(window->own_rows, window->most));
    TRY(ALLOCATE(window->held_as, window->most));
    return held_rows_open(&window->held, part->reader, window->fields, window->width, window->most,
                          rereads);
}

static stave_status open_windows(scan_state *scan) {
    TRY(ALLOCATE(scan->windows, scan->reader->part_count));
    part_window *window = NULL;
    for (int64_t c = 0; c < scan->cells->field_count; c++) {
        const int32_t field = scan->cells->fields[c];
        if (!window || field >= window->part->first + window->part->count) {
            window = &scan->windows[scan->window_count++];
            *window = (part_window){scan, reader_part_of(scan->reader, field), .column = c};
        }
        window->width++;
    }
    for (int64_t k = 0; k < scan->window_count; k++) TRY(open_window(&scan->windows[k]));
    return STAVE_OK;
}

static stave_status run_scan(scan_state *scan) {
    const pass *cells = scan->cells;
    const int64_t all = cells->row_count, width = cells->field_count;
    int64_t most = min_i64(BATCH_CELLS / max_i64(width, 1), divide_up(all, scan->size));
    if (cells->share_rows) most = min_i64(most, cells->share_rows);
    scan->batch_rows = most = max_i64(most, 1);
    const int64_t round = most * scan->size;
    scan->positions = all / round * most + clamp_i64(all % round - scan->rank * most, 0, most);
    TRY(open_windows(scan));
    TRY(ALLOCATE(scan->values, most * width + 1));
    for (int64_t done = 0, position = 0; done < all; done += round, position += most) {
        const int64_t rows = clamp_i64(scan->positions - position, 0, most);
        for (int64_t k = 0; k < scan->window_count; k++)
            TRY(fill_batch(&scan->windows[k], position, rows));
        const batch view = batch_of_floats(scan->values, rows, width);
        TRY(cells->sink(cells->context, &view, min_i64(done + scan->rank * most, all)));
    }
    return STAVE_OK;
}

stave_status several_scan(table_reader *base, pass *cells) {
    const bool divides = cells->share_rows && base->shared;
    scan_state scan = {.reader = base,
                       .cells = cells,
                       .size = divides ? comm_size(base->ranks) : 1,
                       .rank = divides ? comm_rank(base->ranks) : 0};
    const stave_status status = run_scan(&scan);
    for (int64_t k = 0; k < scan.window_count; k++) {
        part_window *window = &scan.windows[k];
        several_take_back(window->part);
        free(window->fields);
        free(window->wanted);
        free(window->own_rows);
        free(window->held_as);
        held_rows_clear(&window->held);
    }
    free(scan.windows);
    free(scan.values);
    return status;
}
