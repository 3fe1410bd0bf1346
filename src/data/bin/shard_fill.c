// The pass that fills a shard's bytes and entries from a table's values.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/bin/entry_list.h"
#include "data/table/reader.h"

typedef struct {
    feed *input;
    shard *data;
    int32_t *selected; // the table's columns that the pass reads
    int64_t selected_count;
    int32_t *places;      // in `selected`, of each of the shard's columns
    pass_column *columns; // of each that is selected
    int64_t width;        // of a piece
    bool replay;          // the pieces are the feed's kept values, with every column
    sparse_rows sparse;
    entry_list entries;

    byte_rule *rules; // these three are on the device
    float *marks;
    int64_t *missing;
} filler;

static stave_status not_held(const filler *work, int64_t column) {
    return FAIL(STAVE_ERROR_INPUT,
                "%s: column %s is with another rank than the one that trains on it; divide this "
                "table between the ranks as the training table is, or give every rank all of it",
                work->data->meta.origin, table_quote_column(work->input->source, column).text);
}

static stave_status select_columns(filler *work, const int32_t *found) {
    const table *source = work->input->source;
    const shard *data = work->data;
    const int64_t first = source->first_held, held = source->end_held - first;
    TRY(ALLOCATE(work->places, shard_columns(data)));
    TRY(ALLOCATE(work->selected, min_i64(held, shard_columns(data))));
    for (int64_t i = 0; i < shard_columns(data); i++) {
        const int32_t column = found ? found[data->global_column[i]] : data->global_column[i];
        if (column < first || column >= first + held) return not_held(work, column);
        work->places[i] = (int32_t)(column - first);
    }
    int32_t *place; // of each column that is held
    TRY(ALLOCATE(place, held));
    for (int64_t i = 0; i < shard_columns(data); i++) place[work->places[i]] = 1;
    for (int64_t c = 0; c < held; c++) {
        if (!place[c]) continue;
        place[c] = (int32_t)work->selected_count;
        work->selected[work->selected_count++] = (int32_t)(first + c);
    }
    for (int64_t i = 0; i < shard_columns(data); i++) work->places[i] = place[work->places[i]];
    free(place);
    return STAVE_OK;
}

// A piece of a dense table has every selected column. One of a sparse table has those whose zeros
// must be stored: the columns of bytes, and those of entries where zero is not in the common bin.
static stave_status choose_slots(filler *work) {
    const shard *data = work->data;
    const bool sparse = work->input->source->sparse;
    TRY(ALLOCATE(work->columns, work->selected_count));
    for (int64_t i = data->columns; sparse && i < shard_columns(data); i++)
        if (shard_zero_is_common(data, i)) work->columns[work->places[i]].slot = NO_SLOT;
    for (int64_t i = 0; i < work->selected_count; i++)
        if (work->columns[i].slot != NO_SLOT) work->columns[i].slot = (int32_t)work->width++;
    return STAVE_OK;
}

// `rules` and `marks` are host arrays as long as the device's.
static void send_rules_from(const filler *work, byte_rule *rules, float *marks) {
    int64_t used = 0;
    for (int64_t c = 0; c < work->data->columns; c++) {
        const bin_rule rule = shard_rule(work->data, c);
        memcpy(marks + used, rule.marks, (size_t)rule.count * sizeof *marks);
        const int32_t place = work->places[c];
        rules[c] =
            (byte_rule){rule, work->replay ? work->selected[place] : work->columns[place].slot};
        rules[c].rule.marks = work->marks + used;
        used += rule.count;
    }
    device_copy(work->input->dev, work->marks, marks, used * sizeof *marks);
    device_copy(work->input->dev, work->rules, rules, work->data->columns * sizeof *rules);
}

static stave_status send_rules(filler *work) {
    const int64_t columns = work->data->columns;
    int64_t count = 0;
    for (int64_t c = 0; c < columns; c++) count += shard_rule(work->data, c).count;
    TRY(DEVICE_ALLOCATE(work->input->dev, work, work->rules, columns));
    TRY(DEVICE_ALLOCATE(work->input->dev, work, work->marks, count));
    byte_rule *rules = NULL;
    float *marks = NULL;
    stave_status status = ALLOCATE(rules, columns);
    if (!status) status = ALLOCATE(marks, count);
    if (!status) send_rules_from(work, rules, marks);
    free(rules);
    free(marks);
    return status;
}

static stave_status read_dense(void *context, const batch *view, int64_t first, int64_t rows,
                               float *out) {
    filler *work = context;
    batch_read(view, first, rows, work->input->dev->threads, out);
    return entry_list_add(&work->entries, (piece){out, 0, rows, work->width}, NULL);
}

typedef struct {
    const filler *work;
    float *out;
} spread_loop;

static void spread_rows(void *context, loop_range range) {
    const spread_loop loop = *(spread_loop *)context;
    const filler *work = loop.work;
    const sparse_rows *sparse = &work->sparse;
    for (int64_t r = range.begin; r < range.end; r++) {
        float *row = loop.out + r * work->width;
        memset(row, 0, (size_t)work->width * sizeof *row);
        for (int64_t i = sparse->row_start[r]; i < sparse->row_start[r + 1]; i++) {
            const int32_t slot = work->columns[sparse->columns[i]].slot;
            if (slot != NO_SLOT) row[slot] = sparse->values[i];
        }
    }
}

// Writes the columns of the sparse rows that have slots.
static void spread(const filler *work, float *out) {
    parallel_for(work->input->dev->threads, work->sparse.rows, 1, spread_rows,
                 &(spread_loop){work, out});
}

static stave_status read_sparse(void *context, const batch *view, int64_t first, int64_t rows,
                                float *out) {
    filler *work = context;
    for (int64_t done = 0; done < rows; done += work->sparse.rows) {
        TRY(read_sparse_piece(view, first + done, rows - done, work->input->dev->threads,
                              &work->sparse));
        float *values = out + done * work->width;
        if (work->width) spread(work, values);
        TRY(entry_list_add(&work->entries, (piece){values, 0, work->sparse.rows, work->width},
                           &work->sparse));
    }
    return STAVE_OK;
}

static void bin_piece(void *context, piece part) {
    const filler *work = context;
    device *dev = work->input->dev;
    binning_for(dev)->bin(dev, part, work->rules, work->data, work->missing);
}

static stave_status fill(filler *work, const int32_t *found) {
    shard *data = work->data;
    device *dev = work->input->dev;
    TRY(comm_agree(data->ranks, select_columns(work, found)));
    TRY(choose_slots(work));
    TRY(send_rules(work));
    if (data->by_entry.columns)
        TRY(entry_list_open(&work->entries, data, work->places, work->columns));
    data->by_row = (bin_matrix){NULL, binning_for(dev)->row_stride(data->columns), 1};
    TRY(DEVICE_ALLOCATE(dev, data, data->by_row.cells, data->rows * data->by_row.row_stride));
    TRY(DEVICE_ALLOCATE(dev, work, work->missing, 1));
    device_zero(dev, work->missing, sizeof *work->missing);

    const selection cells = {work->selected, work->selected_count, NULL, data->rows};
    const piece_handler handler = {work->width,
                                   !data->by_entry.columns               ? NULL
                                   : work->width == work->selected_count ? read_dense
                                                                         : read_sparse,
                                   data->columns ? bin_piece : NULL, work};
    if (work->replay)
        feed_replay(work->input, 0, bin_piece, work);
    else
        TRY(feed_scan(work->input, &cells, &handler));
    if (data->by_entry.columns) TRY(entry_list_finish(&work->entries, data));
    int64_t missing = 0;
    device_copy(dev, &missing, work->missing, sizeof missing);
    TRY(device_wait(dev));
    missing |= work->entries.any_missing;
    data->any_missing = missing;
    return STAVE_OK;
}

stave_status shard_fill(feed *input, const int32_t *found, shard *data) {
    filler work = {.input = input, .data = data, .replay = input->kept && !data->by_entry.columns};
    const stave_status status = fill(&work, found);
    device_release(input->dev, &work);
    entry_list_close(&work.entries);
    sparse_rows_clear(&work.sparse);
    free(work.selected);
    free(work.places);
    free(work.columns);
    return status;
}
