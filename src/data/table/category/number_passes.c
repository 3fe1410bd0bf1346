// Passes over a reader of numbers, some of whose columns have words for categories.
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/category/number_cells.h"

// ---- Replacing numbers with codes ----

typedef struct {
    pass *cells;
    number_coder coder;
    int32_t *columns;
    const category_lookup **known;
} coding_pass;

// Whether a field's numbers must be replaced here. The text and Parquet readers look up their words
// themselves, as they parse them.
static bool needs_coding(const table_reader *reader, int32_t field) {
    if (reader->categories.kinds[field] == COLUMN_CODES)
        return reader->categories.lookups[field].ends_at_limit && !reader_gives_floats(reader);
    return reader->categories.kinds[field] == COLUMN_WORDS && reader->ops->gives_numbers &&
           !reader->categories.lookups[field].coded;
}

// When the ranks divide the rows, the sink must be called once a round, so the view is not split.
static stave_status code_and_forward(void *context, const batch *view, int64_t first) {
    coding_pass *state = context;
    pass *cells = state->cells;
    int64_t done = 0;
    do {
        const int64_t rows =
            cells->share_rows ? view->rows : number_coder_rows(&state->coder, view, done);
        batch copy = {.rows = rows, .columns = view->columns, .merged = &cells->merged_pick};
        TRY(number_coder_copy(&state->coder, view, done, rows, &copy.array));
        TRY(cells->sink(cells->context, &copy, first + done));
        done += rows;
    } while (done < view->rows);
    return STAVE_OK;
}

static stave_status scan_coded(table_reader *reader, coding_pass *state) {
    pass *cells = state->cells;
    number_coder *coder = &state->coder;
    TRY(ALLOCATE(state->columns, cells->field_count));
    TRY(ALLOCATE(state->known, cells->field_count));
    *coder = (number_coder){state->columns, state->known,
                            .threads = comm_device(reader->ranks)->threads};
    for (int32_t i = 0; i < cells->field_count; i++) {
        if (!needs_coding(reader, cells->fields[i])) continue;
        state->columns[coder->count] = i;
        state->known[coder->count++] = &reader->categories.lookups[cells->fields[i]];
    }
    if (!coder->count) return reader->ops->scan(reader, cells);
    pass inner = *cells;
    inner.sink = code_and_forward;
    inner.context = state;
    const allowed_views views = reader->pass_mode.views;
    reader->pass_mode.views = (allowed_views){0};
    const stave_status status = reader->ops->scan(reader, &inner);
    reader->pass_mode.views = views;
    cells->merged_field = inner.merged_field;
    cells->unseen_field = inner.unseen_field;
    if (coder->unseen)
        cells->unseen_field =
            min_i64(cells->unseen_field, cells->fields[state->columns[coder->unseen - 1]]);
    return status;
}

stave_status reader_scan(table_reader *reader, pass *cells) {
    if (!reader->categories.kinds) return reader->ops->scan(reader, cells);
    coding_pass state = {.cells = cells};
    const stave_status status = scan_coded(reader, &state);
    number_coder_clear(&state.coder);
    free(state.columns);
    free((void *)state.known);
    return status;
}

// ---- Collecting numbers as words ----

stave_status reader_scan_numbers(table_reader *reader, const int32_t *fields, int64_t count,
                                 batch_sink sink, void *context) {
    pass cells = {.fields = fields, .field_count = count, .sink = sink, .context = context};
    return count ? reader->ops->scan(reader, &cells) : STAVE_OK;
}

// The arrays have an item for each field of the pass.
typedef struct {
    table_reader *reader;
    const float *weights;
    int32_t *fields;
    word_set **sets;
    int64_t count;
    number_word rounded; // a cell so large that its type may have rounded it; length 0 if none
} word_pass;

static stave_status take_words(void *context, const batch *view, int64_t first) {
    word_pass *state = context;
    const double exact_up_to = view->remainders                    ? INFINITY
                               : view->array.type == STAVE_FLOAT32 ? FLOAT32_INTEGERS
                                                                   : 0x1p53;
    for (int64_t c = 0; c < view->columns; c++)
        for (int64_t r = 0; r < view->rows; r++) {
            number_word word;
            if (state->weights && state->weights[first + r] == 0) continue;
            if (!batch_number_word(view, r, c, &word)) continue;
            TRY(lookup_collect(&state->reader->categories.lookups[state->fields[c]], &word,
                               state->sets[c]));
            if (fabs(word.value) > exact_up_to && fabs(word.value) <= 0x1p64) state->rounded = word;
        }
    return STAVE_OK;
}

static stave_status find_words(word_pass *state, const uint8_t *kinds, word_set *words) {
    table_reader *reader = state->reader;
    TRY(ALLOCATE(state->fields, reader->use.feature_count));
    TRY(ALLOCATE(state->sets, reader->use.feature_count));
    for (int64_t c = 0; c < reader->use.feature_count; c++) {
        if (kinds[c] != COLUMN_WORDS || reader->categories.lookups[reader->use.features[c]].coded)
            continue;
        state->fields[state->count] = reader->use.features[c];
        state->sets[state->count++] = &words[c];
    }
    TRY(reader_scan_numbers(reader, state->fields, state->count, take_words, state));
    if (state->rounded.length && reader_is_root(reader))
        comm_warn(
            reader->ranks,
            "%s: categories such as %s come as floats too narrow for every digit, so different "
            "categories may have merged already; pass them as 64-bit integers or as strings",
            reader->path ? reader->path : "the table", state->rounded.text);
    return STAVE_OK;
}

stave_status reader_find_number_words(table_reader *reader, const float *weights, uint8_t *kinds,
                                      word_set *words) {
    word_pass state = {.reader = reader, .weights = weights};
    const stave_status status = find_words(&state, kinds, words);
    free(state.fields);
    free((void *)state.sets);
    return status;
}
