// Columns of a caller's batches whose cells stand for words.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/read/array/source.h"
#include "data/table/category/number_cells.h"

enum { BLOCK_ROWS = 256 }; // whose cells stay in the cache while their columns are read in turn

void source_forget_words(source_reader *reader) {
    for (int64_t field = 0; reader->words && field < reader->base.fields; field++)
        host_free_texts(reader->words[field].words, reader->words[field].count);
    free(reader->words);
    reader->words = NULL;
    reader->base.has_words = false;
}

static stave_status copy_list(source_reader *reader, const stave_words *list) {
    const int64_t column = list->column;
    if (column < 0 || column >= reader->base.fields || reader->words[column].count)
        return FAIL(STAVE_ERROR_USAGE,
                    "column %" PRId64 " is not in this rank's batches, or is given words twice",
                    column);
    if (list->count < 0 || (list->count && !list->words))
        return FAIL(STAVE_ERROR_USAGE, "the words of column %" PRId64 " were not passed", column);
    for (int64_t k = 0; k < list->count; k++)
        if (!list->words[k] || !is_utf8(list->words[k], strlen(list->words[k])))
            return FAIL(STAVE_ERROR_INPUT, "word %" PRId64 " of column %" PRId64 " is not UTF-8", k,
                        column);
    // A column without any words has the empty one, so that all its cells are missing.
    static const char *const none[] = {""};
    word_list *kept = &reader->words[column];
    kept->count = max_i64(list->count, 1);
    return host_copy_texts(&kept->words, (char *const *)(list->count ? list->words : none),
                           kept->count);
}

static stave_status copy_lists(table_reader *base, const stave_words *lists, int64_t count) {
    if (base->ops != &source_ops || (count && base->sparse))
        return FAIL(STAVE_ERROR_USAGE,
                    "only a table of a caller's dense batches can be given words");
    source_reader *reader = (source_reader *)base;
    source_forget_words(reader);
    if (count <= 0) return STAVE_OK;
    TRY(ALLOCATE(reader->words, base->fields));
    base->has_words = true;
    for (int64_t i = 0; i < count; i++) TRY(copy_list(reader, &lists[i]));
    return STAVE_OK;
}

stave_status table_set_words(table *data, const stave_words *lists, int64_t count) {
    table_forget_categories(data);
    return comm_agree(data->ranks, copy_lists(data->reader, lists, count));
}

static bool has_list(const source_reader *reader, int64_t field) {
    return reader->words && reader->words[field].count;
}

// ---- Numbers where a model has words ----

void table_match_by_value(table *data) {
    if (data->reader->ops == &source_ops) ((source_reader *)data->reader)->by_value = true;
}

// A pass over the fields whose cells could be values or codes. The arrays have an item for each of
// them.
typedef struct {
    const category_lookup *known; // by field
    int32_t *fields;
    cell_evidence *seen;
    int64_t count;
} evidence_pass;

static stave_status take_evidence(void *context, const batch *view, int64_t first) {
    const evidence_pass *state = context;
    for (int64_t c = 0; c < view->columns; c++)
        evidence_gather(&state->known[state->fields[c]], view, c, &state->seen[c]);
    return STAVE_OK;
}

// As a rule, an array's numbers are codes and a data frame's are values. There are two exceptions,
// for which the cells are examined. An array may hold the same large integers that the model was
// trained on. And a data frame's numbers must be codes if none of the model's words is a number.
static stave_status find_codes(table *data, evidence_pass *state) {
    table_reader *base = data->reader;
    source_reader *reader = (source_reader *)base;
    TRY(ALLOCATE(state->fields, base->fields));
    for (int32_t field = 0; field < base->fields; field++) {
        category_lookup *known = &base->categories.lookups[field];
        if (has_list(reader, field)) known->coded = true;
        if (known->coded || !known->words.count) continue;
        known->coded = !reader->by_value || !known->number_count;
        if (reader->by_value ? !known->number_count : known->large_integers)
            state->fields[state->count++] = field;
    }
    TRY(ALLOCATE(state->seen, state->count));
    TRY(reader_scan_numbers(base, state->fields, state->count, take_evidence, state));
    for (int64_t i = 0; i < state->count; i++) {
        category_lookup *known = &base->categories.lookups[state->fields[i]];
        known->coded = !state->seen[i].values;
        if (!known->coded || !state->seen[i].codes || reader->warned_of_codes) continue;
        reader->warned_of_codes = true;
        if (reader_is_root(base))
            warn_of_codes(base->ranks,
                          table_quote_column(data, data->first_held + state->fields[i]).text,
                          known);
    }
    return STAVE_OK;
}

stave_status source_find_codes(table *data) {
    evidence_pass state = {.known = data->reader->categories.lookups};
    const stave_status status = find_codes(data, &state);
    free(state.fields);
    free(state.seen);
    return status;
}

// ---- Collecting and coding the words ----

// A pass over the fields that have words, which marks those that a row of positive weight has.
typedef struct {
    const source_reader *reader;
    const float *weights;
    const int32_t *fields;
    bool **used; // for each of `fields`, a flag for each word of its list
    const batch *view;
    int64_t first;
} word_pass;

static void mark_rows(void *context, loop_range range) {
    const word_pass *state = context;
    const batch view = *state->view;
    const float *weights = state->weights ? state->weights + state->first : NULL;
    for (int64_t top = range.begin; top < range.end; top += BLOCK_ROWS)
        for (int64_t c = 0; c < view.columns; c++) {
            const double count = (double)state->reader->words[state->fields[c]].count;
            const int64_t start = batch_array_column(&view, c) * view.array.column_stride;
            bool *used = state->used[c];
            for (int64_t r = top; r < min_i64(top + BLOCK_ROWS, range.end); r++) {
                const double k = batch_array_value(&view.array, start + r * view.array.row_stride);
                if (!(k >= 0 && k < count) || __atomic_load_n(&used[(int64_t)k], __ATOMIC_RELAXED))
                    continue;
                if (k == floor(k) && (!weights || weights[r] != 0)) parallel_set(&used[(int64_t)k]);
            }
        }
}

static stave_status mark_words(void *context, const batch *view, int64_t first) {
    word_pass *state = context;
    state->view = view;
    state->first = first;
    parallel_for(comm_device(state->reader->base.ranks)->threads, view->rows,
                 grain_for(view->columns), mark_rows, state);
    return STAVE_OK;
}

// `sets` has one for each of the reader's fields.
static stave_status collect_words(source_reader *reader, word_pass *state, pass *cells,
                                  word_set *sets) {
    TRY(ALLOCATE(state->used, cells->field_count));
    for (int64_t c = 0; c < cells->field_count; c++)
        TRY(ALLOCATE(state->used[c], reader->words[cells->fields[c]].count));
    TRY(source_read_batches(reader, cells));
    for (int64_t c = 0; c < cells->field_count; c++) {
        const word_list *list = &reader->words[cells->fields[c]];
        word_set *set = &sets[cells->fields[c]];
        for (int64_t k = 0; k < list->count && set->count <= MAX_CATEGORIES; k++)
            if (state->used[c][k] && *list->words[k])
                TRY(word_set_add(set, list->words[k], (int64_t)strlen(list->words[k]), NULL));
    }
    return STAVE_OK;
}

stave_status source_find_words(table_reader *base, const float *weights, uint8_t *kinds,
                               word_set *words) {
    source_reader *reader = (source_reader *)base;
    int32_t *fields;
    TRY(ALLOCATE(fields, base->fields));
    word_pass state = {reader, weights, .fields = fields};
    pass cells = {
        .fields = fields, .row_count = reader->rows, .sink = mark_words, .context = &state};
    for (int32_t field = 0; field < base->fields; field++) {
        // Where a model has numbers, the next pass converts or refuses the words.
        if (!has_list(reader, field) || kinds[field] == COLUMN_NUMBERS ||
            kinds[field] == COLUMN_CODES)
            continue;
        kinds[field] = COLUMN_WORDS;
        fields[cells.field_count++] = field;
    }
    const missing_number missing = reader->missing;
    reader->missing.given = false; // these cells are indices of words
    const stave_status status =
        cells.field_count ? collect_words(reader, &state, &cells, words) : STAVE_OK;
    for (int64_t c = 0; state.used && c < cells.field_count; c++) free(state.used[c]);
    free((void *)state.used);
    reader->missing = missing;
    free(fields);
    return status ? status : reader_find_number_words(base, weights, kinds, words);
}

static float code_of(const category_lookup *known, const char *word) {
    const int32_t code = lookup_find_string(known, word);
    return code < 0 ? UNSEEN_WORD : (float)code;
}

// In a column whose categories are numbers, "10" is the category 10.
static float value_of(const category_lookup *known, const char *word, bool *merges) {
    number_word number;
    if (!number_word_read(whole_word(word), &number)) return UNSEEN_WORD;
    if (lookup_rules_out(known, number.value)) return UNSEEN_WORD;
    *merges = *merges || number_word_merges(&number);
    return saturate(number.value);
}

static stave_status code_field(const source_reader *reader, int32_t field, float *codes,
                               pass *cells) {
    bool merges = false;
    const table_reader *base = &reader->base;
    const word_list *list = &reader->words[field];
    for (int64_t k = 0; k < list->count; k++) {
        const char *word = list->words[k];
        codes[k] = NAN;
        const int kind = base->categories.kinds ? base->categories.kinds[field] : COLUMN_NUMBERS;
        // The empty word is missing, but XGBoost and LightGBM may have learnt it as a category.
        if (!*word && (kind != COLUMN_WORDS || code_of(&base->categories.lookups[field], word) < 0))
            continue;
        if (kind != COLUMN_WORDS && kind != COLUMN_CODES)
            return FAIL(STAVE_ERROR_INPUT,
                        "column %d of the batches has words, such as %s, where the model has "
                        "numbers; pass that column as numbers",
                        field, quote_text(word).text);
        const category_lookup *known = &base->categories.lookups[field];
        codes[k] = kind == COLUMN_WORDS ? code_of(known, word) : value_of(known, word, &merges);
    }
    if (merges) cells->merged_field = min_i64(cells->merged_field, field);
    return STAVE_OK;
}

stave_status source_code_words(source_reader *reader, pass *cells) {
    int64_t total = 0, *starts;
    for (int64_t i = 0; reader->words && i < cells->field_count; i++)
        total += reader->words[cells->fields[i]].count;
    if (!total) return STAVE_OK;
    TRY(ALLOCATE(starts, reader->base.fields + 1));
    reader->codes.starts = starts;
    float *codes;
    TRY(ALLOCATE(codes, total));
    reader->codes.codes = codes;
    for (int32_t field = 0, i = 0; field < reader->base.fields; field++) {
        starts[field + 1] = starts[field];
        if (i == cells->field_count || cells->fields[i] != field) continue;
        i++;
        TRY(code_field(reader, field, codes + starts[field], cells));
        starts[field + 1] += reader->words[field].count;
    }
    return STAVE_OK;
}

void source_forget_codes(source_reader *reader) {
    free((void *)reader->codes.starts);
    free((void *)reader->codes.codes);
    reader->codes = (word_codes){0};
}
