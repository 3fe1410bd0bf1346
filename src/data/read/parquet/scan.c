// A pass over the features of a Parquet file, a bounded window of rows at a time.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/read/parquet/parquet.h"
#include "data/table/category/lookup.h"

enum { WINDOW_CELLS = 1 << 21 };

// The rows go in rounds. If the ranks divide them, each has one window of a round.
typedef struct {
    parquet_reader *reader;
    pass *cells;
    int size, rank;
    int64_t most; // rows of a window
    int64_t round_start;
    double *window; // [fields][most], of the selected rows
    bool *words;    // for each field of the pass
} scan_state;

static int kind_of(const table_reader *base, int64_t field) {
    return base->categories.kinds ? base->categories.kinds[field] : COLUMN_NUMBERS;
}

static stave_status read_cell(const parquet_chunk *chunk, int64_t row, pass *cells, double *value) {
    const table_reader *base = &chunk->reader->base;
    const int column = kind_of(base, chunk->field);
    int32_t code = -1;
    if (column == COLUMN_WORDS) {
        cell word;
        TRY(parquet_cell_word(chunk, row, &word));
        const category_lookup *known = &base->categories.lookups[chunk->field];
        code = lookup_find_word(known, word);
        number_word number;
        if (code < 0 && !stored_as_words(chunk->reader->types[chunk->field]) &&
            number_word_read(word, &number))
            code = lookup_find_number(known, &number);
    }
    // A known category stays one even if it is spelt like a usual missing value, such as "NA". But
    // a spelling that --missing lists is always missing.
    const cell_kind kind =
        code < 0 || chunk->reader->form.missing ? parquet_cell_value(chunk, row, value) : CELL_WORD;
    if (kind == CELL_MISSING || (kind == CELL_NUMBER && column != COLUMN_WORDS)) return STAVE_OK;
    if (column != COLUMN_WORDS && column != COLUMN_CODES)
        return parquet_refuse_cell(chunk, row, "is not a number, in a column of numbers");
    *value = code < 0 ? NAN : (double)code;
    if (code < 0) parallel_min(&cells->unseen_field, chunk->field);
    return STAVE_OK;
}

// The selected rows from `from` to `to`, for a window whose first selected row is `base`.
typedef struct {
    const scan_state *scan;
    const parquet_chunk *chunks;
    int64_t base, from, to;
} window_part;

static stave_status fill_column(void *context, int64_t c) {
    const window_part part = *(window_part *)context;
    pass *cells = part.scan->cells;
    const parquet_chunk *chunk = &part.chunks[c];
    const bool plain = !chunk->as_text && !part.scan->reader->form.missing_number_count;
    double *out = part.scan->window + c * part.scan->most;
    for (int64_t i = part.from; i < part.to; i++) {
        const int64_t row = cells->rows ? cells->rows[i] : i;
        if (plain)
            out[i - part.base] = engine_number(chunk->cells, row - chunk->first_row);
        else
            TRY(read_cell(chunk, row, cells, &out[i - part.base]));
    }
    return STAVE_OK;
}

// Converts the selected rows from `first` to `end`, for a window whose first row is `start`.
static stave_status fill(const scan_state *scan, const parquet_chunk *chunks, int64_t start,
                         int64_t first, int64_t end) {
    const pass *cells = scan->cells;
    window_part part = {scan, chunks, pass_rows_before(cells, start),
                        pass_rows_before(cells, first), pass_rows_before(cells, end)};
    const bool parallel = (part.to - part.from) * cells->field_count > GRAIN_CELLS;
    return parquet_each(scan->reader, parallel, cells->field_count, fill_column, &part);
}

static stave_status deliver(const scan_state *scan, int64_t start, int64_t end) {
    pass *cells = scan->cells;
    const int64_t first = pass_rows_before(cells, start),
                  rows = pass_rows_before(cells, end) - first;
    const batch view = {.array = {.values = scan->window,
                                  .rows = rows,
                                  .columns = cells->field_count,
                                  .row_stride = 1,
                                  .column_stride = scan->most,
                                  .type = STAVE_FLOAT64},
                        .rows = rows,
                        .columns = cells->field_count,
                        .merged = &cells->merged_pick};
    return rows || cells->share_rows ? cells->sink(cells->context, &view, first) : STAVE_OK;
}

static stave_status take_column_chunks(void *context, const parquet_chunk *chunks,
                                       int64_t first_row, int64_t rows) {
    scan_state *scan = context;
    for (int64_t row = first_row; row < first_row + rows;) {
        const int64_t length =
            min_i64(scan->reader->rows - scan->round_start, scan->most * scan->size);
        const int64_t start = scan->round_start + length * scan->rank / scan->size;
        const int64_t end = scan->round_start + length * (scan->rank + 1) / scan->size;
        const int64_t stop = min_i64(first_row + rows, scan->round_start + length);
        TRY(fill(scan, chunks, start, max_i64(row, start), min_i64(stop, end)));
        row = stop;
        if (stop < scan->round_start + length) break;
        TRY(deliver(scan, start, end));
        scan->round_start = stop;
    }
    return STAVE_OK;
}

static stave_status run_scan(scan_state *scan) {
    const pass *cells = scan->cells;
    scan->most =
        clamp_i64(WINDOW_CELLS / max_i64(cells->field_count, 4), 1, max_i64(scan->reader->rows, 1));
    if (cells->share_rows) scan->most = min_i64(scan->most, cells->share_rows);
    TRY(ALLOCATE(scan->window, scan->most * cells->field_count));
    TRY(ALLOCATE(scan->words, cells->field_count));
    for (int64_t c = 0; c < cells->field_count; c++)
        scan->words[c] = kind_of(&scan->reader->base, cells->fields[c]) == COLUMN_WORDS;
    return parquet_read(scan->reader, cells->fields, scan->words, cells->field_count,
                        take_column_chunks, scan);
}

stave_status parquet_scan(table_reader *base, pass *cells) {
    scan_state scan = {.reader = (parquet_reader *)base,
                       .cells = cells,
                       .size = cells->share_rows ? comm_size(base->ranks) : 1,
                       .rank = cells->share_rows ? comm_rank(base->ranks) : 0};
    const stave_status status = run_scan(&scan);
    free(scan.window);
    free(scan.words);
    return status;
}
