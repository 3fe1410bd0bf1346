// Gathers a view's cells on the host, or launches the kernel that does so on the GPU.
#include "data/table/batch/gather.h"
#include "base/parallel.h"

enum { PARALLEL_CELLS = 65536 }; // fewer are not worth waking threads for
enum { BLOCK_ROWS = 128 };       // of one column at a time, whose cells are all treated alike

static void report_notes(const batch *view, gather_notes notes) {
    if (view->merged) *view->merged = min_i64(*view->merged, notes.merged);
    if (view->unseen) *view->unseen = min_i64(*view->unseen, notes.unseen);
}

// Replaces a view's lists with copies on the device, which `part` owns.
static stave_status upload_lists(device *dev, batch *part) {
    if (part->pick_rows)
        TRY(DEVICE_UPLOAD(dev, part, part->pick_rows, part->pick_rows, part->rows));
    if (part->pick_columns)
        TRY(DEVICE_UPLOAD(dev, part, part->pick_columns, part->pick_columns, part->columns));
    const word_codes words = part->words;
    if (!words.starts) return STAVE_OK;
    const int64_t fields = part->array.columns;
    TRY(DEVICE_UPLOAD(dev, part, part->words.codes, words.codes, words.starts[fields]));
    return DEVICE_UPLOAD(dev, part, part->words.starts, words.starts, fields + 1);
}

stave_status batch_gather(device *dev, const batch *view, int64_t first, int64_t rows,
                          stave_type type, void *out) {
    if (!rows || !view->columns) return STAVE_OK;
    batch part = *view;
    part.rows = rows;
    if (part.pick_rows)
        part.pick_rows += first;
    else
        part.array.values = (const char *)part.array.values +
                            first * part.array.row_stride * batch_cell_bytes(&part.array);
    gather_notes notes = {INT64_MAX, INT64_MAX}, *noted = NULL;
    stave_status status = upload_lists(dev, &part);
    if (!status) status = DEVICE_UPLOAD(dev, &part, noted, &notes, 1);
    if (!status) {
        gather_cuda(dev, &part, type, out, noted);
        device_copy(dev, &notes, noted, sizeof notes);
        status = device_wait(dev);
    }
    device_release(dev, &part);
    report_notes(view, notes);
    return status;
}

typedef struct {
    const batch *view;
    int64_t first;
    double *out;
} fetch_loop;

static void fetch_rows(void *context, loop_range range) {
    const fetch_loop loop = *(fetch_loop *)context;
    const batch view = *loop.view;
    gather_notes notes = {INT64_MAX, INT64_MAX};
    for (int64_t top = range.begin; top < range.end; top += BLOCK_ROWS) {
        const int64_t end = min_i64(top + BLOCK_ROWS, range.end);
        for (int64_t c = 0; c < view.columns; c++)
            for (int64_t r = top; r < end; r++)
                loop.out[r * view.columns + c] = gather_cell(&view, loop.first + r, c, &notes);
    }
    parallel_lock();
    report_notes(&view, notes);
    parallel_unlock();
}

static void fetch_from_host(const batch *view, int64_t first, int64_t rows, int threads,
                            double *out) {
    parallel_for(rows * view->columns >= PARALLEL_CELLS ? threads : 1, rows,
                 grain_for(view->columns), fetch_rows, &(fetch_loop){view, first, out});
}

stave_status batch_fetch(device *dev, const batch *view, int64_t first, int64_t rows, double *out) {
    if (view->array.memory == STAVE_HOST) {
        fetch_from_host(view, first, rows, dev->threads, out);
        return STAVE_OK;
    }
    double *cells = NULL;
    TRY(DEVICE_ALLOCATE(dev, &cells, cells, rows * view->columns));
    const stave_status status = batch_gather(dev, view, first, rows, STAVE_FLOAT64, cells);
    if (!status) device_copy(dev, out, cells, rows * view->columns * sizeof *out);
    device_release(dev, &cells);
    return status ? status : device_wait(dev);
}
