// Passes over a reader of numbers, some of whose columns have words for categories.
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/category/number_cells.h"

// ---- Replacing numbers with codes ----

typedef struct {
    pass *cells;
    number_coder coder;
    int32_t *columns;
    const lexicon **known;
} coding_pass;

// Readers of text, and Parquet's for its words, look up each cell as they parse it.
static bool needs_coding(const table_reader *reader, int32_t field) {
    if (reader->categories.kinds[field] == COLUMN_CODES)
        return reader->categories.lexicons[field].ends_at_limit && !reader->ops->line_of;
    return reader->categories.kinds[field] == COLUMN_WORDS && reader->ops->gives_numbers &&
           !reader->categories.lexicons[field].coded;
}

// A share of a round is small, and stays in one piece.
static stave_status pass_on(void *context, const batch *view, int64_t first) {
    coding_pass *job = context;
    pass *cells = job->cells;
    int64_t done = 0;
    do {
        const int64_t rows =
            cells->share_rows ? view->rows : number_coder_rows(&job->coder, view, done);
        batch copy = {.rows = rows, .columns = view->columns, .merged = &cells->merged_pick};
        TRY(number_coder_copy(&job->coder, view, done, rows, &copy.array));
        TRY(cells->sink(cells->context, &copy, first + done));
        done += rows;
    } while (done < view->rows);
    return STAVE_OK;
}

static stave_status scan_coded(table_reader *reader, coding_pass *job) {
    pass *cells = job->cells;
    number_coder *coder = &job->coder;
    TRY(ALLOCATE(job->columns, cells->field_count));
    TRY(ALLOCATE(job->known, cells->field_count));
    *coder =
        (number_coder){job->columns, job->known, .threads = comm_device(reader->ranks)->threads};
    for (int32_t i = 0; i < cells->field_count; i++) {
        if (!needs_coding(reader, cells->fields[i])) continue;
        job->columns[coder->count] = i;
        job->known[coder->count++] = &reader->categories.lexicons[cells->fields[i]];
    }
    if (!coder->count) return reader->ops->scan(reader, cells);
    pass inner = *cells;
    inner.sink = pass_on;
    inner.context = job;
    const bool sink_on_device = reader->pass_mode.sink_on_device;
    reader->pass_mode.sink_on_device = false;
    const stave_status status = reader->ops->scan(reader, &inner);
    reader->pass_mode.sink_on_device = sink_on_device;
    cells->merged_field = inner.merged_field;
    cells->unseen_field = inner.unseen_field;
    if (coder->unseen)
        cells->unseen_field =
            min_i64(cells->unseen_field, cells->fields[job->columns[coder->unseen - 1]]);
    return status;
}

stave_status reader_scan(table_reader *reader, pass *cells) {
    if (!reader->categories.kinds) return reader->ops->scan(reader, cells);
    coding_pass job = {.cells = cells};
    const stave_status status = scan_coded(reader, &job);
    number_coder_clear(&job.coder);
    free(job.columns);
    free((void *)job.known);
    return status;
}

// ---- Collecting numbers as words ----

stave_status reader_scan_numbers(table_reader *reader, const int32_t *fields, int64_t count,
                                 batch_sink sink, void *context) {
    pass cells = {.fields = fields, .field_count = count, .sink = sink, .context = context};
    return count ? reader->ops->scan(reader, &cells) : STAVE_OK;
}

// The arrays are by place in the pass.
typedef struct {
    table_reader *reader;
    const float *weights;
    int32_t *fields;
    word_set **sets;
    int64_t count;
    number_word rounded; // a cell so large that its type may have rounded it, if it has a length
} word_pass;

static stave_status take_words(void *context, const batch *view, int64_t first) {
    word_pass *job = context;
    const double exact_up_to = view->remainders                    ? INFINITY
                               : view->array.type == STAVE_FLOAT32 ? FLOAT32_INTEGERS
                                                                   : 0x1p53;
    for (int64_t c = 0; c < view->columns; c++)
        for (int64_t r = 0; r < view->rows; r++) {
            number_word word;
            if (job->weights && job->weights[first + r] == 0) continue;
            if (!batch_number_word(view, r, c, &word)) continue;
            TRY(lexicon_collect(&job->reader->categories.lexicons[job->fields[c]], &word,
                                job->sets[c]));
            if (fabs(word.value) > exact_up_to && fabs(word.value) <= 0x1p64) job->rounded = word;
        }
    return STAVE_OK;
}

static stave_status find_words(word_pass *job, const uint8_t *kinds, word_set *words) {
    table_reader *reader = job->reader;
    TRY(ALLOCATE(job->fields, reader->use.feature_count));
    TRY(ALLOCATE(job->sets, reader->use.feature_count));
    for (int64_t c = 0; c < reader->use.feature_count; c++) {
        if (kinds[c] != COLUMN_WORDS || reader->categories.lexicons[reader->use.features[c]].coded)
            continue;
        job->fields[job->count] = reader->use.features[c];
        job->sets[job->count++] = &words[c];
    }
    TRY(reader_scan_numbers(reader, job->fields, job->count, take_words, job));
    if (job->rounded.length && (!reader->shared || comm_rank(reader->ranks) == 0))
        comm_warn(reader->ranks,
                  "%s: categories such as %s come as floats too narrow for every digit, so "
                  "neighbours may have merged already; pass them as 64-bit integers or as strings",
                  reader->path ? reader->path : "the table", job->rounded.text);
    return STAVE_OK;
}

stave_status reader_find_number_words(table_reader *reader, const float *weights, uint8_t *kinds,
                                      word_set *words) {
    word_pass job = {.reader = reader, .weights = weights};
    const stave_status status = find_words(&job, kinds, words);
    free(job.fields);
    free((void *)job.sets);
    return status;
}
