// Scoring a caller's batch with a model whose categories are integers that float32 would merge.
#include "predict/large_integers.h"

#include <stdlib.h>

#include "base/memory.h"
#include "data/table/batch/gather.h"
#include "data/table/category/number_cells.h"

static stave_status list_columns(integer_columns *all, const forest *model) {
    int64_t column_capacity = 0, known_capacity = 0, rounded_capacity = 0;
    for (int32_t c = 0; model->categories && c < model->columns; c++) {
        const categories *column = &model->categories[c];
        if (!column->count || (column->words && !words_are_numbers(column))) continue;
        if (fmaxf(-column->values[0], column->values[column->count - 1]) > FLOAT32_INTEGERS) {
            TRY(RESERVE(all->rounded, rounded_capacity, all->rounded_count + 1));
            all->rounded[all->rounded_count++] = c;
            continue;
        }
        TRY(RESERVE(all->columns, column_capacity, all->count + 1));
        TRY(RESERVE(all->known, known_capacity, all->count + 1));
        all->columns[all->count] = c;
        category_lookup *known = &all->known[all->count++];
        *known = (category_lookup){0};
        TRY(lookup_fill(known, column));
        if (!known->large_integers && !known->ends_at_limit)
            lookup_clear(&all->known[--all->count]);
    }
    return STAVE_OK;
}

// A model from XGBoost or LightGBM reads an array as that library does, so it has no such columns.
stave_status integer_columns_find(integer_columns *all, const forest *model) {
    if (all->found || model->rules != RULES_STAVE) return STAVE_OK;
    const stave_status status = list_columns(all, model);
    if (status) integer_columns_clear(all);
    all->found = !status;
    return status;
}

void integer_columns_clear(integer_columns *all) {
    for (int64_t i = 0; i < all->count; i++) lookup_clear(&all->known[i]);
    free(all->columns);
    free(all->known);
    free(all->rounded);
    *all = (integer_columns){0};
}

// Such a model may have been trained on rounded integers, so the cell still counts as the category.
void integer_columns_check_rounding(integer_columns *all, comm *ranks, const forest *model,
                                    const batch *whole) {
    if (whole->array.type != STAVE_FLOAT64 || whole->array.memory != STAVE_HOST) return;
    for (int64_t i = 0; i < all->rounded_count; i++) {
        const categories *known = &model->categories[all->rounded[i]];
        for (int64_t row = 0; row < whole->rows && !all->warned_of_rounding; row++) {
            number_word word;
            if (!batch_number_word(whole, row, all->rounded[i], &word) ||
                !number_word_merges(&word) ||
                category_code(known->values, (int32_t)known->count, (float)word.value) < 0)
                continue;
            all->warned_of_rounding = true;
            comm_warn(ranks,
                      "column %d has %s, which counts as the model's category %s, since float32 "
                      "cannot tell them apart; if they differ, train with the column as strings",
                      all->rounded[i], word.text, number_word_of((float)word.value, 0).text);
        }
    }
}

typedef struct {
    integer_columns *all;
    comm *ranks;
    batch whole;
    double *fetched; // a piece of a batch that lies on the GPU
    int64_t fetched_capacity;
    number_coder coder;
    int32_t *columns; // these two are the coder's
    const category_lookup **known;
} batch_coding;

// Makes a host view of the next piece of rows, from `first` on.
static stave_status take_piece(batch_coding *coding, int64_t first, batch *piece) {
    stave_batch array = coding->whole.array;
    array.rows = number_coder_rows(&coding->coder, &coding->whole, first);
    if (array.memory == STAVE_DEVICE) {
        TRY(RESERVE(coding->fetched, coding->fetched_capacity, array.rows * array.columns));
        TRY(batch_fetch(comm_device(coding->ranks), &coding->whole, first, array.rows,
                        coding->fetched));
        array = (stave_batch){coding->fetched, array.rows, array.columns,
                              array.columns,   1,          .type = STAVE_FLOAT64};
    } else if (array.row_starts) {
        array.row_starts += first;
    } else {
        array.values =
            (const char *)array.values + first * array.row_stride * batch_cell_bytes(&array);
    }
    *piece = (batch){.array = array,
                     .rows = array.rows,
                     .columns = array.columns,
                     .missing = coding->whole.missing};
    return STAVE_OK;
}

// Finds out whether the batch's column `all->columns[i]` holds the categories themselves, and not
// their codes. Warns once if it seems to hold codes.
static stave_status holds_values(batch_coding *coding, int64_t i, bool *values) {
    integer_columns *all = coding->all;
    cell_evidence seen = {.values = all->known[i].ends_at_limit};
    batch piece;
    for (int64_t first = 0; !seen.values && first < coding->whole.rows; first += piece.rows) {
        TRY(take_piece(coding, first, &piece));
        evidence_gather(&all->known[i], &piece, all->columns[i], &seen);
    }
    *values = seen.values;
    if (seen.values || !seen.codes || all->warned) return STAVE_OK;
    char number[NUMBER_BYTES];
    number_format_whole(all->columns[i], number);
    warn_of_codes(coding->ranks, number, &all->known[i]);
    all->warned = true;
    return STAVE_OK;
}

static stave_status code_pieces(batch_coding *coding, batch_sink sink, void *context) {
    const integer_columns *all = coding->all;
    number_coder *coder = &coding->coder;
    TRY(ALLOCATE(coding->columns, all->count));
    TRY(ALLOCATE(coding->known, all->count));
    *coder = (number_coder){coding->columns, coding->known,
                            .threads = comm_device(coding->ranks)->threads};
    for (int64_t i = 0; i < all->count; i++) {
        bool values;
        TRY(holds_values(coding, i, &values));
        coding->columns[coder->count] = all->columns[i];
        coding->known[coder->count] = &all->known[i];
        coder->count += values;
    }
    batch piece;
    for (int64_t first = 0; first < coding->whole.rows; first += piece.rows) {
        TRY(take_piece(coding, first, &piece));
        batch copy = {.rows = piece.rows, .columns = piece.columns};
        TRY(number_coder_copy(coder, &piece, 0, piece.rows, &copy.array));
        TRY(sink(context, &copy, first));
    }
    return STAVE_OK;
}

stave_status integer_columns_code(integer_columns *all, comm *ranks, const batch *whole,
                                  batch_sink sink, void *context) {
    batch_coding coding = {all, ranks, .whole = *whole};
    const stave_status status = code_pieces(&coding, sink, context);
    number_coder_clear(&coding.coder);
    free(coding.fetched);
    free(coding.columns);
    free((void *)coding.known);
    return status;
}
