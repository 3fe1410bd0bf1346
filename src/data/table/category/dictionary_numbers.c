// Finds the categories of the columns that hold numbers.
//
// They are kept as float32. A column with integers that this would merge has words instead, which
// are the integers' digits.
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/category/dictionary.h"

// A pass over the columns whose categories are numbers.
typedef struct {
    search *job;
    int32_t *columns;
    int64_t *filled; // each one's cells that are not zero
    int64_t count, rows;
    sparse_rows cells;
} code_pass;

static stave_status take_codes(void *context, const batch *view, int64_t first) {
    enum { PIECE_ROWS = 4096 };
    code_pass *walk = context;
    const table *data = walk->job->data;
    const sparse_rows *cells = &walk->cells;
    for (int64_t r = 0; r < view->rows; r++) {
        const int64_t at = r % PIECE_ROWS;
        if (!at)
            TRY(batch_read_sparse(view, r, min_i64(PIECE_ROWS, view->rows - r), 1, &walk->cells));
        if (data->meta.weights && data->meta.weights[first + r] == 0) continue;
        walk->rows++;
        for (int64_t i = cells->row_start[at]; i < cells->row_start[at + 1]; i++) {
            const int32_t column = walk->columns[cells->columns[i]];
            word_set *set = &walk->job->sets[column];
            walk->filled[cells->columns[i]]++;
            if (!isnan(cells->values[i]))
                TRY(word_set_add(set, &cells->values[i], sizeof(float), NULL));
            if (set->count > MAX_CATEGORIES) return too_many_categories(data, column);
        }
    }
    return STAVE_OK;
}

// Collective.
static stave_status scan_codes(code_pass *walk) {
    search *job = walk->job;
    table *data = job->data;
    TRY(ALLOCATE(walk->columns, data->columns));
    for (int64_t c = 0; c < data->columns; c++)
        if (job->kinds[c] == COLUMN_CODES && answers_for(data, c))
            walk->columns[walk->count++] = (int32_t)c;
    int64_t most = walk->count;
    TRY(comm_max_host(data->ranks, &most, 1));
    if (!most) return STAVE_OK;
    TRY(ALLOCATE(walk->filled, walk->count));
    const selection cells = {.columns = walk->columns, .column_count = walk->count};
    TRY(table_scan(data, &cells, take_codes, walk));
    const float zero = 0;
    for (int64_t i = 0; i < walk->count; i++)
        if (walk->filled[i] < walk->rows)
            TRY(word_set_add(&job->sets[walk->columns[i]], &zero, sizeof zero, NULL));
    return STAVE_OK;
}

stave_status search_codes(search *job) {
    code_pass walk = {.job = job};
    table_set_quiet(job->data, true); // integers that merge here may yet be kept apart
    const stave_status status = scan_codes(&walk);
    table_set_quiet(job->data, false);
    free(walk.columns);
    free(walk.filled);
    sparse_rows_clear(&walk.cells);
    return status;
}

// ---- Large integers ----

static bool has_large_number(const word_set *floats) {
    for (int64_t k = 0; k < floats->count; k++) {
        float value;
        memcpy(&value, word_set_at(floats, k, NULL), sizeof value);
        if (fabsf(value) >= FLOAT32_INTEGERS && fabsf(value) <= 0x1p64) return true;
    }
    return false;
}

// A model may have been trained on rounded integers. If the rows round to its large categories,
// they stay numbers, so that its trees still know them. `known` is the model's, or NULL.
static bool needs_words(const word_set *words, const categories *known) {
    bool merges = false;
    for (int64_t k = 0; k < words->count; k++) {
        number_word number;
        if (!number_word_read(whole_word(word_set_at(words, k, NULL)), &number)) continue;
        if (!number_word_merges(&number)) continue;
        merges = true;
        const float rounded = (float)number.value;
        if (known && fabsf(rounded) > FLOAT32_INTEGERS &&
            category_code(known->values, (int32_t)known->count, rounded) != NO_CATEGORY)
            return false;
    }
    return merges;
}

static stave_status take_words(search *job, int64_t column, word_set *words) {
    if (words->count > MAX_CATEGORIES) return too_many_categories(job->data, column);
    word_set *kept = &job->sets[column];
    word_set_clear(kept);
    job->kinds[column] = COLUMN_WORDS;
    if (!job->known[column]) {
        *kept = *words;
        *words = (word_set){0};
    }
    // Beside a model's numbers, "07" must be "7", and a stray word stays missing.
    for (int64_t k = 0; k < words->count; k++) {
        number_word number;
        if (number_word_read(whole_word(word_set_at(words, k, NULL)), &number))
            TRY(word_set_add(kept, number.text, number.length, NULL));
    }
    return STAVE_OK;
}

// Collective. `exact` is a second search, which reads the columns that have large numbers as words.
static stave_status search_exactly(search *job, search *exact) {
    const int64_t columns = job->data->columns;
    bool any = false;
    for (int64_t c = 0; c < columns; c++) {
        const bool large = job->kinds[c] == COLUMN_CODES && has_large_number(&job->sets[c]);
        exact->kinds[c] = large ? COLUMN_WORDS : COLUMN_NUMBERS;
        any = any || large;
    }
    if (!any) return STAVE_OK;
    TRY(comm_agree(job->data->ranks, search_words(exact)));
    TRY(search_share(exact));
    for (int64_t c = 0; c < columns; c++)
        if (exact->kinds[c] == COLUMN_WORDS && needs_words(&exact->sets[c], job->known[c]))
            TRY(take_words(job, c, &exact->sets[c]));
    return STAVE_OK;
}

stave_status search_large_integers(search *job) {
    search exact;
    stave_status status = search_open(&exact, job->data);
    if (!status) status = search_exactly(job, &exact);
    search_close(&exact);
    return comm_agree(job->data->ranks, status);
}
