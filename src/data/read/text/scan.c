// A pass over a text table. In each round every rank converts, in its own blocks, the columns that
// any rank selected, and then sends each rank its columns.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/text/exchange.h"

enum { RANGE_CELLS = 1 << 20 }; // bounds the values of a block of short cells

// Consecutive selected rows of one block, for one thread.
typedef struct {
    int64_t block, first, rows;
    int64_t merged_field, unseen_field;
    sparse_rows cells; // of a sparse table
} row_range;

typedef struct {
    pass *cells; // without a sink, the cells are only checked
    bool exchanges;
    bool bad_cell; // a cell could not be converted, and all ranks know it
    column_exchange exchange;

    int64_t block, next; // the first selected row that no round has taken, and its block
    row_range *ranges;   // this rank's, in the round
    int64_t range_count, first;
    int64_t *rank_rows; // one a rank

    float *dense; // this rank's rows of the round
    int64_t dense_capacity;
    sparse_rows sparse;
} scan_state;

static void scan_clear(const text_reader *reader, scan_state *scan) {
    exchange_close(&scan->exchange);
    for (int64_t i = 0; scan->ranges && i < reader->slot_count; i++)
        sparse_rows_clear(&scan->ranges[i].cells);
    free(scan->ranges);
    free(scan->rank_rows);
    free(scan->dense);
    sparse_rows_clear(&scan->sparse);
}

// Assigns the next ranges of rows to the ranks in order. Every rank computes the same assignment.
static void assign_round(const text_reader *reader, scan_state *scan) {
    const pass *cells = scan->cells;
    const int64_t range_rows =
        reader->base.sparse ? MAX_ROWS
                            : max_i64(1, RANGE_CELLS / max_i64(1, scan->exchange.picks.count));
    scan->range_count = 0;
    for (int r = 0; r < reader->rank_count; r++) {
        const int64_t first = scan->next;
        const int64_t limit = cells->share_rows
                                  ? min_i64(cells->row_count, first + cells->share_rows)
                                  : cells->row_count;
        for (int64_t i = 0; i < reader->slot_count && scan->next < limit; i++) {
            int64_t end;
            while ((end = pass_rows_before(cells, reader->blocks[scan->block + 1].row)) <=
                   scan->next)
                scan->block++;
            const int64_t rows = min_i64(range_rows, min_i64(end, limit) - scan->next);
            if (r == reader->rank) {
                row_range *range = &scan->ranges[scan->range_count++];
                *range =
                    (row_range){scan->block, scan->next, rows, INT64_MAX, INT64_MAX, range->cells};
            }
            scan->next += rows;
        }
        scan->rank_rows[r] = scan->next - first;
        if (r == reader->rank) scan->first = first;
    }
}

static stave_status load_range(text_reader *reader, void *context, int64_t i) {
    return text_load_block(reader, &reader->slots[i], ((scan_state *)context)->ranges[i].block);
}

static stave_status convert_rows(const text_reader *reader, text_slot *slot, const row_range *range,
                                 const int64_t *rows, conversion *out) {
    const bool resumes =
        slot->next_offset && slot->next_row <= (rows ? rows[range->first] : range->first);
    const char *at = slot->text + (resumes ? slot->next_offset : 0);
    int64_t row = resumes ? slot->next_row : reader->blocks[range->block].row;
    for (int64_t next = range->first; next < range->first + range->rows;) {
        record line;
        if (!next_record(&reader->form, &at, slot->text + slot->size, &line) || line.fault)
            return bytes_changed(&reader->file);
        if (!reader->format->is_row(reader, &line) || row++ != (rows ? rows[next] : next)) continue;
        next++;
        const stave_status status = reader->format->convert(reader, &line, out);
        if (status) return text_add_location(reader, slot, &line, status);
    }
    slot->next_row = row;
    slot->next_offset = at - slot->text;
    return STAVE_OK;
}

static stave_status convert_range(text_reader *reader, void *context, int64_t i) {
    const scan_state *scan = context;
    row_range *range = &scan->ranges[i];
    sparse_rows cells = range->cells; // on this thread's stack, away from the others' cache lines
    conversion out = {.picks = &scan->exchange.picks,
                      .sparse = &cells,
                      .slot = &reader->slots[i],
                      .merged_field = INT64_MAX,
                      .unseen_field = INT64_MAX};
    cells.rows = 0;
    if (scan->dense) out.dense = scan->dense + (range->first - scan->first) * out.picks->count;
    stave_status status =
        reader->base.sparse ? sparse_rows_reserve(&cells, range->rows, 0) : STAVE_OK;
    if (!status) status = convert_rows(reader, &reader->slots[i], range, scan->cells->rows, &out);
    range->cells = cells;
    range->merged_field = out.merged_field;
    range->unseen_field = out.unseen_field;
    return status;
}

static stave_status join_ranges(scan_state *scan) {
    sparse_rows *all = &scan->sparse;
    all->rows = 0;
    TRY(sparse_rows_reserve(all, 0, 0));
    for (int64_t i = 0; i < scan->range_count; i++)
        TRY(sparse_rows_append(all, &scan->ranges[i].cells, 0, scan->ranges[i].cells.rows));
    return STAVE_OK;
}

// Converts this rank's rows of the round, with a column for each picked field.
static stave_status convert_round(text_reader *reader, scan_state *scan, batch *view) {
    const int64_t rows = scan->rank_rows[reader->rank], columns = scan->exchange.picks.count;
    const bool sparse = reader->base.sparse;
    if (!sparse) TRY(RESERVE(scan->dense, scan->dense_capacity, rows * columns + 1));
    const slot_task task = {load_range, convert_range, scan};
    TRY(text_run_slots(reader, &task, sparse || columns ? scan->range_count : 0));
    for (int64_t i = 0; i < scan->range_count; i++) {
        scan->cells->merged_field =
            min_i64(scan->cells->merged_field, scan->ranges[i].merged_field);
        scan->cells->unseen_field =
            min_i64(scan->cells->unseen_field, scan->ranges[i].unseen_field);
    }
    if (sparse) TRY(join_ranges(scan));
    *view =
        sparse ? sparse_rows_view(&scan->sparse, columns) : dense_view(scan->dense, rows, columns);
    return STAVE_OK;
}

static stave_status run_rounds(text_reader *reader, scan_state *scan) {
    const pass *cells = scan->cells;
    scan->exchanges = reader->rank_count > 1 && !cells->share_rows && cells->sink;
    TRY(exchange_open(&scan->exchange, reader, cells, scan->exchanges));
    if (reader->base.categories.kinds) TRY(text_clear_caches(reader));
    TRY(ALLOCATE(scan->ranges, reader->slot_count));
    TRY(ALLOCATE(scan->rank_rows, reader->rank_count));
    while (scan->next < cells->row_count) {
        const int64_t first = scan->next;
        assign_round(reader, scan);
        batch view = {0};
        const stave_status status = text_agree(reader, convert_round(reader, scan, &view));
        scan->bad_cell = status == STAVE_ERROR_INPUT;
        TRY(status);
        if (scan->exchanges) TRY(exchange_rows(&scan->exchange, scan->rank_rows, &view));
        if (cells->sink)
            TRY(cells->sink(cells->context, &view, scan->exchanges ? first : scan->first));
    }
    return STAVE_OK;
}

// Which bad cell a pass meets first depends on the number of ranks. So that the error message does
// not, this reads the file again and fails at the first bad cell in any column that the job needs.
static stave_status find_first_fault(text_reader *reader, const field_picks *failed) {
    const table_reader *base = &reader->base;
    int32_t *fields;
    TRY(ALLOCATE(fields, base->use.feature_count));
    pass all = {.fields = fields, .row_count = reader->blocks[reader->block_count].row};
    for (int64_t c = 0; c < base->use.feature_count; c++) {
        const int32_t field = base->use.features[c];
        if (!base->use.needed || base->use.needed[field] || failed->index_of[field] >= 0)
            fields[all.field_count++] = field;
    }
    scan_state scan = {.cells = &all};
    const stave_status status = run_rounds(reader, &scan);
    scan_clear(reader, &scan);
    free(fields);
    return status ? status : bytes_changed(&reader->file);
}

stave_status text_scan(table_reader *base, pass *cells) {
    text_reader *reader = (text_reader *)base;
    const int rank = reader->rank, rank_count = reader->rank_count;
    if (base->is_part) { // then this rank reads by itself
        reader->rank = 0;
        reader->rank_count = 1;
    }
    scan_state scan = {.cells = cells};
    stave_status status = run_rounds(reader, &scan);
    if (scan.bad_cell) status = find_first_fault(reader, &scan.exchange.picks);
    if (scan.bad_cell && base->shared && !base->is_part) status = comm_agree(base->ranks, status);
    scan_clear(reader, &scan);
    reader->rank = rank;
    reader->rank_count = rank_count;
    return status;
}
