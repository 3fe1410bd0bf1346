// Copies, frees and checks labels, weights, queries and base margins.
#include "data/table/labelled_rows.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"

enum { PARALLEL_ROWS = 1 << 16 }; // fewer are not worth waking threads for

// Most of the time of a long copy goes in touching fresh pages, which threads can do side by side.
stave_status labels_copy_values(comm *ranks, const double *values, int64_t count, double **copy) {
    int64_t capacity = 0;
    *copy = NULL;
    TRY(RESERVE(*copy, capacity, max_i64(count, 1))); // ALLOCATE() would clear it first
    const int64_t bytes = count * (int64_t)sizeof **copy;
    host_prefer_huge_pages(*copy, bytes);
    parallel_copy(count > PARALLEL_ROWS ? comm_device(ranks)->threads : 1, *copy, values, bytes);
    return STAVE_OK;
}

static stave_status copy_labels(table_labels *copy, const table_labels *labels,
                                const labelled_rows *from) {
    *copy = *labels;
    copy->values = NULL;
    copy->names = NULL;
    TRY(host_copy_texts(&copy->words, labels->words, labels->word_count));
    if (!labels->values) return STAVE_OK;
    TRY(host_copy_texts(&copy->names, labels->names, labels->several));
    return labels_copy_values(from->ranks, labels->values, from->rows * label_columns(copy),
                              &copy->values);
}

stave_status labelled_rows_copy(labelled_rows *copy, const labelled_rows *from) {
    *copy = (labelled_rows){.ranks = from->ranks,
                            .rows = from->rows,
                            .groups = from->groups,
                            .margin_outputs = from->margin_outputs};
    TRY(host_copy_text(&copy->origin, from->origin));
    TRY(DUPLICATE(copy->weights, from->weights, from->rows));
    TRY(DUPLICATE(copy->group_start, from->group_start, from->groups + 1));
    TRY(DUPLICATE(copy->margins, from->margins, from->margin_outputs * from->rows));
    TRY(DUPLICATE(copy->file_row, from->file_row, from->rows));
    TRY(copy_labels(&copy->folds, &from->folds, from));
    return copy_labels(&copy->labels, &from->labels, from);
}

void labelled_rows_clear(labelled_rows *meta) {
    labels_clear(&meta->labels);
    labels_clear(&meta->folds);
    free(meta->origin);
    free(meta->weights);
    free(meta->group_start);
    free(meta->margins);
    free(meta->file_row);
    *meta = (labelled_rows){0};
}

void labels_clear(table_labels *labels) {
    free(labels->values);
    host_free_texts(labels->names, labels->several);
    host_free_texts(labels->words, labels->word_count);
    *labels = (table_labels){0};
}

bool labels_agree(const table_labels *a, const table_labels *b, int64_t at) {
    if (a->several != b->several) return false;
    const double x = a->values[at], y = b->values[at];
    if (isnan(x) || isnan(y)) return isnan(x) && isnan(y);
    if (!a->words || !b->words) return !a->words && !b->words && x == y;
    return strcmp(a->words[(int64_t)x], b->words[(int64_t)y]) == 0;
}

stave_status labels_drop_unused_classes(table_labels *labels, int64_t rows) {
    int64_t *index, kept = 0;
    TRY(ALLOCATE(index, labels->word_count));
    for (int64_t row = 0; row < rows; row++)
        if (!isnan(labels->values[row])) index[(int64_t)labels->values[row]] = 1;
    for (int64_t word = 0; word < labels->word_count; word++) {
        if (!index[word]) {
            free(labels->words[word]);
            continue;
        }
        labels->words[kept] = labels->words[word];
        index[word] = kept++;
    }
    labels->word_count = kept;
    for (int64_t row = 0; row < rows; row++)
        if (!isnan(labels->values[row]))
            labels->values[row] = (double)index[(int64_t)labels->values[row]];
    free(index);
    return STAVE_OK;
}

const char *label_fault(double label) {
    return isnan(label) ? "is missing or NaN" : isinf(label) ? "is infinite" : NULL;
}

const char *no_fault(double label) {
    return NULL;
}

const char *weight_fault(double weight) {
    if (!isfinite(weight)) return label_fault(weight);
    return weight < 0 ? "is negative" : weight > FLT_MAX ? "is too large for float32" : NULL;
}
