// Replaces the numbers in some columns of a view with the codes of their categories.
#include "data/table/category/number_cells.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"

enum { COPIED_CELLS = 1 << 20 };

static int compare_indices(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

// A cell's index in the array's values, or -1 if a sparse row lacks it.
static int64_t value_index(const batch *view, int64_t row, int64_t column) {
    const stave_batch *array = &view->array;
    const int32_t field = (int32_t)batch_array_column(view, column);
    row = batch_array_row(view, row);
    if (!array->row_starts) return row * array->row_stride + field * array->column_stride;
    const int64_t start = array->row_starts[row], count = array->row_starts[row + 1] - start;
    const int32_t *hit = count ? bsearch(&field, array->column_indices + start, (size_t)count,
                                         sizeof field, compare_indices)
                               : NULL;
    return hit ? hit - array->column_indices : -1;
}

bool batch_number_word(const batch *view, int64_t row, int64_t column, number_word *word) {
    const int64_t at = value_index(view, row, column);
    const bool absent = view->array.row_starts && at < 0;
    const double value = absent ? 0 : batch_value(view, at);
    if (isnan(value)) return false;
    *word = number_word_of(value, view->remainders ? view->remainders[at] : 0);
    return true;
}

// ---- Values or codes ----

void evidence_gather(const category_lookup *known, const batch *view, int64_t column,
                     cell_evidence *seen) {
    for (int64_t row = 0; row < view->rows && !seen->values; row++) {
        number_word word;
        if (!batch_number_word(view, row, column, &word)) continue;
        const double value = word.value;
        const int32_t code = lookup_find_number(known, &word);
        if (value >= 0 && value < (double)known->words.count && value == floor(value))
            seen->codes = seen->codes || code != value;
        else
            seen->values = code >= 0 || (fabs(value) > FLOAT32_INTEGERS && isfinite(value));
        if (!known->number_count) seen->codes = true;
    }
}

void warn_of_codes(comm *ranks, const char *column, const category_lookup *known) {
    comm_warn(ranks,
              "column %s holds numbers where the model has words, so they are read as codes: 0 "
              "stands for %s; if they are not codes, pass the column as strings, in a DataFrame, "
              "an Arrow table or stave_table_set_words()",
              column, quote_text(word_set_at(&known->words, 0, NULL)).text);
}

// ---- Copies ----

// The value that replaces a row's cell in the coder's column `i`.
static double replacement(const number_coder *coder, const batch *view, int64_t row, int64_t i,
                          int64_t *unseen) {
    const category_lookup *known = coder->known[i];
    number_word word;
    if (!batch_number_word(view, row, coder->columns[i], &word)) return NAN;
    if (!known->words.count) return lookup_rules_out(known, word.value) ? NAN : word.value;
    const int32_t code = lookup_find_number(known, &word);
    if (code < 0) *unseen = min_i64(*unseen, i);
    return code < 0 ? NAN : (double)code;
}

typedef struct {
    const number_coder *coder;
    const batch *view;
    int64_t first, unseen;
} dense_loop;

static void copy_dense_rows(void *context, loop_range range) {
    dense_loop *loop = context;
    const number_coder *coder = loop->coder;
    const batch *view = loop->view;
    int64_t unseen = INT64_MAX;
    for (int64_t r = range.begin; r < range.end; r++) {
        double *out = coder->values + r * view->columns;
        for (int64_t c = 0; c < view->columns; c++)
            out[c] = batch_value(view, value_index(view, loop->first + r, c));
        for (int64_t i = 0; i < coder->count; i++)
            out[coder->columns[i]] = replacement(coder, view, loop->first + r, i, &unseen);
    }
    parallel_min(&loop->unseen, unseen);
}

// Like copy_sparse(), it returns the first of the coder's columns with an unknown number.
static int64_t copy_dense(number_coder *coder, const batch *view, int64_t first, int64_t rows) {
    dense_loop loop = {coder, view, first, INT64_MAX};
    parallel_for(coder->threads, rows, grain_for(view->columns), copy_dense_rows, &loop);
    return loop.unseen;
}

// Every row gets an entry in each replaced column, since the code of the number 0 need not be 0.
static int64_t copy_sparse(number_coder *coder, const batch *view, int64_t first, int64_t rows) {
    const stave_batch *array = &view->array;
    int64_t unseen = INT64_MAX, filled = 0;
    coder->row_starts[0] = 0;
    for (int64_t r = 0; r < rows; r++) {
        const int64_t *span = array->row_starts + batch_array_row(view, first + r);
        for (int64_t at = span[0], i = 0; at <= span[1]; at++) {
            int32_t column = at < span[1] ? array->column_indices[at] : INT32_MAX;
            if (at < span[1] && view->pick_columns) column = view->column_places[column];
            for (; i < coder->count && coder->columns[i] <= column; i++) {
                coder->indices[filled] = coder->columns[i];
                coder->values[filled++] = replacement(coder, view, first + r, i, &unseen);
            }
            if (column < 0 || at == span[1] || (i && coder->columns[i - 1] == column)) continue;
            coder->indices[filled] = column;
            coder->values[filled++] = batch_value(view, at);
        }
        coder->row_starts[r + 1] = filled;
    }
    return unseen;
}

int64_t number_coder_rows(const number_coder *coder, const batch *view, int64_t first) {
    const int64_t left = view->rows - first;
    if (!left) return 0;
    const int64_t width = batch_stored(view, first, left) / left + coder->count;
    return min_i64(left, divide_up(COPIED_CELLS, max_i64(width, 1)));
}

stave_status number_coder_copy(number_coder *coder, const batch *view, int64_t first, int64_t rows,
                               stave_batch *copy) {
    const bool sparse = view->array.row_starts;
    const int64_t cells = batch_stored(view, first, rows) + (sparse ? rows * coder->count : 0);
    TRY(RESERVE(coder->values, coder->value_capacity, cells + 1));
    *copy = (stave_batch){
        .values = coder->values, .rows = rows, .columns = view->columns, .type = STAVE_FLOAT64};
    if (sparse) {
        TRY(RESERVE(coder->indices, coder->index_capacity, cells + 1));
        TRY(RESERVE(coder->row_starts, coder->start_capacity, rows + 1));
        copy->row_starts = coder->row_starts;
        copy->column_indices = coder->indices;
    } else {
        copy->row_stride = view->columns;
        copy->column_stride = 1;
    }
    const int64_t unseen = (sparse ? copy_sparse : copy_dense)(coder, view, first, rows);
    if (unseen != INT64_MAX && (!coder->unseen || unseen < coder->unseen))
        coder->unseen = unseen + 1;
    return STAVE_OK;
}

void number_coder_clear(number_coder *coder) {
    free(coder->values);
    free(coder->row_starts);
    free(coder->indices);
}
