// A pass over the features of a Parquet file, a bounded window of rows at a time.
#include <stdlib.h>

#include "base/memory.h"
#include "data/read/parquet/parquet.h"
#include "data/table/category/lexicon.h"

enum { WINDOW_CELLS = 1 << 21 };

// The rows go in rounds. If the ranks divide them, each has one window of a round.
typedef struct {
    parquet_reader *reader;
    pass *cells;
    int size, rank;
    int64_t most; // rows of a window
    int64_t round_start;
    double *window; // [fields][most], of the selected rows
    bool *words;    // by place in the pass
} scan;

static int kind_of(const table_reader *base, int64_t field) {
    return base->categories.kinds ? base->categories.kinds[field] : COLUMN_NUMBERS;
}

static stave_status read_cell(const parquet_strip *strip, int64_t row, pass *cells, double *value) {
    const table_reader *base = &strip->reader->base;
    const int column = kind_of(base, strip->field);
    int32_t code = -1;
    if (column == COLUMN_WORDS) {
        cell word;
        TRY(strip_word(strip, row, &word));
        const lexicon *known = &base->categories.lexicons[strip->field];
        code = lexicon_find_word(known, word);
        number_word number;
        if (code < 0 && !stored_as_words(strip->reader->types[strip->field]) &&
            number_word_read(word, &number))
            code = lexicon_find_number(known, &number);
    }
    // A model's categories may be spelt as missing values usually are, but not as this run's are.
    const cell_kind kind =
        code < 0 || strip->reader->form.missing ? strip_value(strip, row, value) : CELL_WORD;
    if (kind == CELL_MISSING || (kind == CELL_NUMBER && column != COLUMN_WORDS)) return STAVE_OK;
    if (column != COLUMN_WORDS && column != COLUMN_CODES)
        return strip_refuse(strip, row, "is not a number, in a column of numbers");
    *value = code < 0 ? NAN : (double)code;
    if (code < 0) cells->unseen_field = min_i64(cells->unseen_field, strip->field);
    return STAVE_OK;
}

// Converts the selected rows from `first` to `end`, for a window whose first row is `start`.
static stave_status fill(scan *job, const parquet_strip *strips, int64_t start, int64_t first,
                         int64_t end) {
    pass *cells = job->cells;
    const int64_t base = pass_rows_before(cells, start), from = pass_rows_before(cells, first),
                  to = pass_rows_before(cells, end);
    for (int64_t c = 0; c < cells->field_count; c++) {
        const parquet_strip *strip = &strips[c];
        const bool plain = !strip->as_text && !job->reader->form.missing_number_count;
        double *out = job->window + c * job->most;
        for (int64_t i = from; i < to; i++) {
            const int64_t row = cells->rows ? cells->rows[i] : i;
            if (plain)
                out[i - base] = engine_number(strip->cells, row - strip->first_row);
            else
                TRY(read_cell(strip, row, cells, &out[i - base]));
        }
    }
    return STAVE_OK;
}

static stave_status deliver(const scan *job, int64_t start, int64_t end) {
    pass *cells = job->cells;
    const int64_t first = pass_rows_before(cells, start),
                  rows = pass_rows_before(cells, end) - first;
    const batch view = {.array = {.values = job->window,
                                  .rows = rows,
                                  .columns = cells->field_count,
                                  .row_stride = 1,
                                  .column_stride = job->most,
                                  .type = STAVE_FLOAT64},
                        .rows = rows,
                        .columns = cells->field_count,
                        .merged = &cells->merged_pick};
    return rows || cells->share_rows ? cells->sink(cells->context, &view, first) : STAVE_OK;
}

static stave_status take_strips(void *context, const parquet_strip *strips, int64_t first_row,
                                int64_t rows) {
    scan *job = context;
    for (int64_t row = first_row; row < first_row + rows;) {
        const int64_t length = min_i64(job->reader->rows - job->round_start, job->most * job->size);
        const int64_t start = job->round_start + length * job->rank / job->size;
        const int64_t end = job->round_start + length * (job->rank + 1) / job->size;
        const int64_t stop = min_i64(first_row + rows, job->round_start + length);
        TRY(fill(job, strips, start, max_i64(row, start), min_i64(stop, end)));
        row = stop;
        if (stop < job->round_start + length) break;
        TRY(deliver(job, start, end));
        job->round_start = stop;
    }
    return STAVE_OK;
}

static stave_status run_scan(scan *job) {
    const pass *cells = job->cells;
    job->most =
        clamp_i64(WINDOW_CELLS / max_i64(cells->field_count, 4), 1, max_i64(job->reader->rows, 1));
    if (cells->share_rows) job->most = min_i64(job->most, cells->share_rows);
    TRY(ALLOCATE(job->window, job->most * cells->field_count));
    TRY(ALLOCATE(job->words, cells->field_count));
    for (int64_t c = 0; c < cells->field_count; c++)
        job->words[c] = kind_of(&job->reader->base, cells->fields[c]) == COLUMN_WORDS;
    return parquet_read(job->reader, cells->fields, job->words, cells->field_count, take_strips,
                        job);
}

stave_status parquet_scan(table_reader *base, pass *cells) {
    scan job = {.reader = (parquet_reader *)base,
                .cells = cells,
                .size = cells->share_rows ? comm_size(base->ranks) : 1,
                .rank = cells->share_rows ? comm_rank(base->ranks) : 0};
    const stave_status status = run_scan(&job);
    free(job.window);
    free(job.words);
    return status;
}
