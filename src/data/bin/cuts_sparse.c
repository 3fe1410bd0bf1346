// Finding the cuts of a sparse table's columns from the sampled cells that are not zero. This runs
// on the host for either back end, and gives the cuts that the dense form would get.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/bin/binning.h"

typedef struct {
    int32_t column;
    uint32_t key;
} sampled_cell;

typedef struct {
    int threads;
    int64_t columns;
    sparse_rows part;
    sampled_cell *cells; // in row order
    int64_t count, capacity;
    uint32_t *keys, *spare;         // `keys` is by column
    int64_t *key_start, *cut_start; // [columns + 1]
} sparse_sampler;

static stave_status collect(void *context, const batch *view, int64_t first) {
    sparse_sampler *work = context;
    const sparse_rows *part = &work->part;
    for (int64_t done = 0; view->columns && done < view->rows; done += part->rows) {
        TRY(read_sparse_piece(view, done, view->rows - done, work->threads, &work->part));
        const int64_t count = part->row_start[part->rows];
        TRY(RESERVE(work->cells, work->capacity, work->count + count));
        for (int64_t i = 0; i < count; i++)
            work->cells[work->count++] = (sampled_cell){part->columns[i], key_of(part->values[i])};
    }
    return STAVE_OK;
}

static stave_status group_by_column(sparse_sampler *work) {
    TRY(ALLOCATE(work->key_start, work->columns + 1));
    TRY(ALLOCATE(work->keys, work->count));
    int64_t *start = work->key_start;
    for (int64_t i = 0; i < work->count; i++) start[work->cells[i].column]++;
    for (int64_t c = 0; c < work->columns; c++) start[c + 1] += start[c];
    for (int64_t i = 0; i < work->count; i++)
        work->keys[--start[work->cells[i].column]] = work->cells[i].key;
    free(work->cells);
    work->cells = NULL;
    return STAVE_OK;
}

typedef struct {
    const sparse_sampler *work;
    sample_shape shape;
    float *cuts;
    column_summary *summaries;
} cut_loop;

static void pick_cuts(void *context, loop_range range) {
    const cut_loop loop = *(cut_loop *)context;
    const sparse_sampler *work = loop.work;
    const int64_t *start = work->key_start;
    uint32_t *spare = work->spare + (int64_t)range.thread * loop.shape.rows;
    for (int64_t c = range.begin; c < range.end; c++) {
        const int stored = (int)(start[c + 1] - start[c]);
        sorted_keys sample = {.keys = sort_keys(work->keys + start[c], spare, stored)};
        sample.zeros_at = first_at_least(sample, 0, stored, ZERO_KEY);
        sample.zeros = loop.shape.rows - stored;
        loop.summaries[c] = cuts_pick(sample, loop.shape, loop.cuts + work->cut_start[c]);
    }
}

static stave_status cut_columns(sparse_sampler *work, found_cuts *found, int64_t done) {
    const sample_shape shape = found->shape;
    const int64_t *start = work->key_start;
    TRY(ALLOCATE(work->spare, shape.rows * min_i64(work->threads, work->columns)));
    TRY(ALLOCATE(work->cut_start, work->columns + 1));
    for (int64_t c = 0; c < work->columns; c++)
        work->cut_start[c + 1] = work->cut_start[c] + most_cuts(shape, start[c + 1] - start[c] + 1);
    TRY(RESERVE(found->cuts, found->cut_capacity,
                found->cut_count + work->cut_start[work->columns]));
    float *cuts = found->cuts + found->cut_count;
    parallel_for(work->threads, work->columns, 1, pick_cuts,
                 &(cut_loop){work, shape, cuts, found->summaries + done});
    for (int64_t c = 0; c < work->columns; c++)
        keep_cuts(found, done + c, cuts + work->cut_start[c]);
    return STAVE_OK;
}

stave_status cut_sparse_columns(feed *input, const selection *cells, found_cuts *found,
                                int64_t done) {
    sparse_sampler work = {.threads = input->dev->threads, .columns = cells->column_count};
    stave_status status = table_scan(input->source, cells, collect, &work);
    if (!status) status = group_by_column(&work);
    if (!status) status = cut_columns(&work, found, done);
    sparse_rows_clear(&work.part);
    free(work.cells);
    free(work.keys);
    free(work.spare);
    free(work.key_start);
    free(work.cut_start);
    return status;
}
