// Finds the categories of the columns that hold numbers.
//
// They are kept as float32. A column with integers that this would merge has words instead, which
// are the integers' digits.
#include <stdlib.h>

#include "base/memory.h"
#include "data/table/category/dictionary.h"

// A pass over the columns whose categories are numbers.
typedef struct {
    category_search *search;
    int32_t *columns;
    int64_t *filled; // each one's cells that are not zero
    int64_t count, rows;
    sparse_rows cells;
} code_pass;

static stave_status take_codes(void *context, const batch *view, int64_t first) {
    enum { CHUNK_ROWS = 4096 };
    code_pass *state = context;
    const table *data = state->search->data;
    const sparse_rows *cells = &state->cells;
    for (int64_t r = 0; r < view->rows; r++) {
        const int64_t at = r % CHUNK_ROWS;
        if (!at)
            TRY(batch_read_sparse(view, r, min_i64(CHUNK_ROWS, view->rows - r), 1, &state->cells));
        if (data->meta.weights && data->meta.weights[first + r] == 0) continue;
        state->rows++;
        for (int64_t i = cells->row_start[at]; i < cells->row_start[at + 1]; i++) {
            const int32_t column = state->columns[cells->columns[i]];
            word_set *set = &state->search->sets[column];
            state->filled[cells->columns[i]]++;
            if (!isnan(cells->values[i]))
                TRY(word_set_add(set, &cells->values[i], sizeof(float), NULL));
            if (set->count > MAX_CATEGORIES) return too_many_categories(data, column);
        }
    }
    return STAVE_OK;
}

// Collective.
static stave_status scan_codes(code_pass *state) {
    category_search *search = state->search;
    table *data = search->data;
    TRY(ALLOCATE(state->columns, data->columns));
    for (int64_t c = 0; c < data->columns; c++)
        if (search->kinds[c] == COLUMN_CODES && is_responsible_for(data, c))
            state->columns[state->count++] = (int32_t)c;
    int64_t most = state->count;
    TRY(comm_max_host(data->ranks, &most, 1));
    if (!most) return STAVE_OK;
    TRY(ALLOCATE(state->filled, state->count));
    const selection cells = {.columns = state->columns, .column_count = state->count};
    TRY(table_scan(data, &cells, take_codes, state));
    const float zero = 0;
    for (int64_t i = 0; i < state->count; i++)
        if (state->filled[i] < state->rows)
            TRY(word_set_add(&search->sets[state->columns[i]], &zero, sizeof zero, NULL));
    return STAVE_OK;
}

stave_status search_codes(category_search *search) {
    code_pass state = {.search = search};
    table_set_quiet(search->data, true); // integers that merge here may yet be kept apart
    const stave_status status = scan_codes(&state);
    table_set_quiet(search->data, false);
    free(state.columns);
    free(state.filled);
    sparse_rows_clear(&state.cells);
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

static stave_status take_words(category_search *search, int64_t column, word_set *words) {
    if (words->count > MAX_CATEGORIES) return too_many_categories(search->data, column);
    word_set *kept = &search->sets[column];
    word_set_clear(kept);
    search->kinds[column] = COLUMN_WORDS;
    if (!search->known[column]) {
        *kept = *words;
        *words = (word_set){0};
    }
    // The model's categories are numbers, so "07" is respelt as "7", and a word that is not a
    // number stays missing.
    for (int64_t k = 0; k < words->count; k++) {
        number_word number;
        if (number_word_read(whole_word(word_set_at(words, k, NULL)), &number))
            TRY(word_set_add(kept, number.text, number.length, NULL));
    }
    return STAVE_OK;
}

// Collective. `exact` is a second search, which reads the columns that have large numbers as words.
static stave_status search_exactly(category_search *search, category_search *exact) {
    const int64_t columns = search->data->columns;
    bool any = false;
    for (int64_t c = 0; c < columns; c++) {
        const bool large = search->kinds[c] == COLUMN_CODES && has_large_number(&search->sets[c]);
        exact->kinds[c] = large ? COLUMN_WORDS : COLUMN_NUMBERS;
        any = any || large;
    }
    if (!any) return STAVE_OK;
    TRY(comm_agree(search->data->ranks, search_words(exact)));
    TRY(search_share(exact));
    for (int64_t c = 0; c < columns; c++)
        if (exact->kinds[c] == COLUMN_WORDS && needs_words(&exact->sets[c], search->known[c]))
            TRY(take_words(search, c, &exact->sets[c]));
    return STAVE_OK;
}

stave_status search_large_integers(category_search *search) {
    category_search exact;
    stave_status status = search_open(&exact, search->data);
    if (!status) status = search_exactly(search, &exact);
    search_close(&exact);
    return comm_agree(search->data->ranks, status);
}
