// Finds the cuts of a sparse table's columns from the sampled cells that are not zero. This runs on
// the host for either back end, and gives the cuts that the dense form would get.
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/bin/binning.h"

typedef struct {
    int32_t column;
    uint32_t key;
} sampled_cell;

typedef struct {
    const drawn_rows *sample;
    int threads;
    int64_t columns;
    sparse_rows chunk;
    sampled_cell *cells; // in row order
    int64_t count, capacity;
    uint32_t *keys, *scratch;       // `keys` is by column
    int64_t *key_start, *cut_start; // [columns + 1]
} sparse_sampler;

// Adds the chunk's row `row`, which is the `drawn`th that was drawn.
static stave_status add_row(sparse_sampler *sampler, int64_t row, int64_t drawn) {
    const sparse_rows *chunk = &sampler->chunk;
    const int32_t *first_copy = sampler->sample->first_copy;
    const int64_t copies = first_copy ? first_copy[drawn + 1] - first_copy[drawn] : 1;
    const int64_t begin = chunk->row_start[row], end = chunk->row_start[row + 1];
    TRY(RESERVE(sampler->cells, sampler->capacity, sampler->count + copies * (end - begin)));
    for (int64_t copy = 0; copy < copies; copy++)
        for (int64_t i = begin; i < end; i++)
            sampler->cells[sampler->count++] =
                (sampled_cell){chunk->columns[i], key_of(chunk->values[i])};
    return STAVE_OK;
}

static stave_status collect(void *context, const batch *view, int64_t first) {
    sparse_sampler *sampler = context;
    const sparse_rows *chunk = &sampler->chunk;
    for (int64_t done = 0; view->columns && done < view->rows; done += chunk->rows) {
        TRY(read_sparse_chunk(view, done, view->rows - done, sampler->threads, &sampler->chunk));
        for (int64_t row = 0; row < chunk->rows; row++)
            TRY(add_row(sampler, row, first + done + row));
    }
    return STAVE_OK;
}

static stave_status group_by_column(sparse_sampler *sampler) {
    TRY(ALLOCATE(sampler->key_start, sampler->columns + 1));
    TRY(ALLOCATE(sampler->keys, sampler->count));
    int64_t *start = sampler->key_start;
    for (int64_t i = 0; i < sampler->count; i++) start[sampler->cells[i].column]++;
    for (int64_t c = 0; c < sampler->columns; c++) start[c + 1] += start[c];
    for (int64_t i = 0; i < sampler->count; i++)
        sampler->keys[--start[sampler->cells[i].column]] = sampler->cells[i].key;
    free(sampler->cells);
    sampler->cells = NULL;
    return STAVE_OK;
}

typedef struct {
    const sparse_sampler *sampler;
    sample_shape shape;
    float *cuts;
    column_summary *summaries;
} cut_loop;

static void pick_cuts(void *context, loop_range range) {
    const cut_loop loop = *(cut_loop *)context;
    const sparse_sampler *sampler = loop.sampler;
    const int64_t *start = sampler->key_start;
    uint32_t *scratch = sampler->scratch + (int64_t)range.thread * loop.shape.rows;
    for (int64_t c = range.begin; c < range.end; c++) {
        const int stored = (int)(start[c + 1] - start[c]);
        sorted_keys sample = {.keys = sort_keys(sampler->keys + start[c], scratch, stored)};
        sample.zeros_at = first_at_least(sample, 0, stored, ZERO_KEY);
        sample.zeros = loop.shape.rows - stored;
        loop.summaries[c] = cuts_pick(sample, loop.shape, loop.cuts + sampler->cut_start[c]);
    }
}

static stave_status cut_columns(sparse_sampler *sampler, found_cuts *found, int64_t done) {
    const sample_shape shape = sampler->sample->shape;
    const int64_t *start = sampler->key_start;
    TRY(ALLOCATE(sampler->scratch, shape.rows * min_i64(sampler->threads, sampler->columns)));
    TRY(ALLOCATE(sampler->cut_start, sampler->columns + 1));
    for (int64_t c = 0; c < sampler->columns; c++)
        sampler->cut_start[c + 1] =
            sampler->cut_start[c] + most_cuts(shape, start[c + 1] - start[c] + 1);
    TRY(RESERVE(found->cuts, found->cut_capacity,
                found->cut_count + sampler->cut_start[sampler->columns]));
    float *cuts = found->cuts + found->cut_count;
    parallel_for(sampler->threads, sampler->columns, 1, pick_cuts,
                 &(cut_loop){sampler, shape, cuts, found->summaries + done});
    for (int64_t c = 0; c < sampler->columns; c++)
        keep_cuts(found, done + c, cuts + sampler->cut_start[c]);
    return STAVE_OK;
}

stave_status cut_sparse_columns(value_stream *input, const drawn_rows *sample,
                                const selection *cells, found_cuts *found, int64_t done) {
    sparse_sampler sampler = {
        .sample = sample, .threads = input->dev->threads, .columns = cells->column_count};
    stave_status status = table_scan(input->source, cells, collect, &sampler);
    if (!status) status = group_by_column(&sampler);
    if (!status) status = cut_columns(&sampler, found, done);
    sparse_rows_clear(&sampler.chunk);
    free(sampler.cells);
    free(sampler.keys);
    free(sampler.scratch);
    free(sampler.key_start);
    free(sampler.cut_start);
    return status;
}
