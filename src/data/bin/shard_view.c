// Makes a view of a shard: the same bins, with other labels or weights, or only some of the rows.
// A row is left out by giving it a weight of zero, which every step of training already ignores.
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "data/bin/shard.h"
#include "data/read/subset/binned_rows.h"
#include "data/table/reader.h"

// Takes each field from `given` if that has it, and otherwise from the shard. The copy is shallow.
static labelled_rows combine(labelled_rows own, const labelled_rows *given) {
    if (given->labels.values) {
        own.labels = given->labels;
        own.origin = given->origin;
        own.file_row = given->file_row;
    }
    if (given->folds.values) own.folds = given->folds;
    if (given->weights) own.weights = given->weights;
    if (given->group_start) {
        own.group_start = given->group_start;
        own.groups = given->groups;
    }
    if (given->margins) {
        own.margins = given->margins;
        own.margin_outputs = given->margin_outputs;
    }
    return own;
}

static stave_status mark_rows(const int64_t *rows, int64_t count, int64_t all, float *marks) {
    if (count < 1) return FAIL(STAVE_ERROR_INPUT, "the subset has no rows");
    for (int64_t i = 0; i < count; i++) {
        if (rows[i] < 0 || rows[i] >= all)
            return FAIL(STAVE_ERROR_INPUT,
                        "the subset lists row %lld, but the rows are numbered from 0 to %lld",
                        (long long)rows[i], (long long)all - 1);
        if (marks[rows[i]] > 0)
            return FAIL(STAVE_ERROR_INPUT,
                        "the subset lists row %lld twice; to count a row twice, double its weight",
                        (long long)rows[i]);
        marks[rows[i]] = 1;
    }
    return STAVE_OK;
}

static stave_status keep_rows(labelled_rows *meta, const int64_t *rows, int64_t count) {
    float *weights;
    TRY(ALLOCATE(weights, meta->rows));
    const stave_status status = mark_rows(rows, count, meta->rows, weights);
    for (int64_t row = 0; meta->weights && row < meta->rows; row++)
        weights[row] *= meta->weights[row];
    free(meta->weights);
    meta->weights = weights;
    return status;
}

static stave_status make_view(const shard *data, const labelled_rows *labelled, const int64_t *rows,
                              int64_t count, shard **out) {
    if (labelled && labelled->rows != data->rows)
        return FAIL(STAVE_ERROR_INPUT, "%s has %lld rows, but %lld were binned", labelled->origin,
                    (long long)labelled->rows, (long long)data->rows);
    TRY(ALLOCATE(*out, 1));
    **out = *data;
    (*out)->viewed = shard_bins_owner(data);
    const labelled_rows meta = labelled ? combine(data->meta, labelled) : data->meta;
    (*out)->left_out = NULL;
    TRY(labelled_rows_copy(&(*out)->meta, &meta));
    TRY(DUPLICATE((*out)->left_out, data->left_out, data->rows));
    for (int64_t row = 0; data->left_out && row < data->rows; row++)
        if (data->left_out[row]) (*out)->meta.weights[row] = 0;
    return rows ? keep_rows(&(*out)->meta, rows, count) : STAVE_OK;
}

// Collective.
static stave_status check_same_rows(comm *ranks, const int64_t *rows, int64_t count) {
    uint64_t sum = 0;
    for (int64_t i = 0; rows && i < count; i++) sum += random_draw(0, (uint64_t)rows[i]);
    return comm_check_alike(
        ranks, sum, "the ranks chose different subsets; every rank must list the same rows");
}

stave_status shard_view(const shard *data, const table *labelled, const int64_t *rows,
                        int64_t count, shard **out) {
    *out = NULL;
    stave_status status = comm_agree(
        data->ranks, make_view(data, labelled ? &labelled->meta : NULL, rows, count, out));
    if (!status) status = check_same_rows(data->ranks, rows, count);
    if (!status) return STAVE_OK;
    shard_free(*out);
    *out = NULL;
    return status;
}

// ---- From files ----

// `pointer` is the address of an array, which may be NULL, of `lists` lists with `size` bytes for
// each kept row. The rows that were left out get zeros.
static stave_status spread_items(const int64_t *order, int64_t kept, int64_t rows, void *pointer,
                                 int64_t lists, size_t size) {
    char *before, *after;
    memcpy((void *)&before, pointer, sizeof before);
    if (!before) return STAVE_OK;
    TRY(host_allocate((void *)&after, lists * rows, size));
    for (int64_t list = 0; list < lists; list++)
        for (int64_t i = 0; i < kept; i++)
            memcpy(after + (list * rows + order[i]) * size, before + (list * kept + i) * size,
                   size);
    free(before);
    memcpy(pointer, (void *)&after, sizeof after);
    return STAVE_OK;
}

// Puts back the rows that a table left out. Each joins the query of a row beside it.
static stave_status spread_rows(labelled_rows *meta, const int64_t *order, int64_t rows) {
    const int64_t kept = meta->rows;
    TRY(spread_items(order, kept, rows, (void *)&meta->labels.values, 1,
                     label_columns(&meta->labels) * sizeof(double)));
    TRY(spread_items(order, kept, rows, (void *)&meta->folds.values, 1, sizeof(double)));
    TRY(spread_items(order, kept, rows, (void *)&meta->weights, 1, sizeof(float)));
    TRY(spread_items(order, kept, rows, (void *)&meta->margins, meta->margin_outputs,
                     sizeof(double)));
    for (int64_t query = 1; query <= meta->groups; query++)
        meta->group_start[query] = query < meta->groups ? order[meta->group_start[query]] : rows;
    meta->rows = rows;
    free(meta->file_row);
    meta->file_row = NULL;
    return STAVE_OK;
}

// `order` lists the kept rows, in ascending order.
static stave_status note_left_out(shard *view, const int64_t *order, int64_t kept) {
    if (kept == view->rows) return STAVE_OK;
    if (!view->left_out) TRY(ALLOCATE(view->left_out, view->rows));
    for (int64_t row = 0, next = 0; row < view->rows; row++) {
        if (next < kept && order[next] == row)
            next++;
        else
            view->left_out[row] = true;
    }
    return STAVE_OK;
}

stave_status shard_view_with_files(const shard *data, const stave_options *options, shard **out) {
    *out = NULL;
    table *files;
    const binned_rows binned = {&shard_bins_owner(data)->meta, &data->ids,
                                data->schema.variants != NULL};
    TRY(table_open_beside_bins(binned, options, &files));
    const int64_t *order = files->reader->order;
    stave_status status = order ? spread_rows(&files->meta, order, data->rows) : STAVE_OK;
    if (!status) status = make_view(data, &files->meta, order, files->rows, out);
    if (!status && order) status = note_left_out(*out, order, files->rows);
    table_free(files);
    status = comm_agree(data->ranks, status);
    if (!status) return STAVE_OK;
    shard_free(*out);
    *out = NULL;
    return status;
}
