// Finds cuts from a sample of rows. The sample depends on row numbers and weights alone, so a
// column gets the same cuts on any rank, beside any other columns, from any file format.
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/random.h"
#include "data/bin/binning.h"

enum { SAMPLE_ROWS = 1 << 16, ROWS_PER_BIN = 64 }; // the sample's size is the larger of the two
// The sample is read in several passes if it exceeds both this and the size of the finished bins.
// So it sets the peak of memory only for a small table, on any device.
enum { SAMPLE_BYTES = 256 << 20 };

typedef struct {
    value_stream *input;
    found_cuts *found;
    cut_sample sample;
    float *cuts; // these two are on the device
    column_summary *summaries;
} dense_sampler;

static int64_t sample_rows(int64_t usable, int64_t bins) {
    return min_i64(usable, max_i64(SAMPLE_ROWS, (int64_t)ROWS_PER_BIN * bins));
}

static int64_t sample_passes(int64_t rows, int64_t sampled, int64_t columns) {
    return max_i64(1, divide_up(sampled * columns * 4, max_i64(SAMPLE_BYTES, rows * columns)));
}

int64_t shard_sample_bytes(device *dev, int64_t rows, int64_t columns, int64_t max_bins, bool alone,
                           int64_t *cached) {
    const int64_t sampled = sample_rows(rows, max_bins), cells = rows * columns;
    const int64_t most = divide_up(columns, sample_passes(rows, sampled, columns));
    *cached = alone && sampled == rows && stream_would_cache(dev, cells) ? 4 * cells : 0;
    const int64_t scratch =
        dev->kind == DEVICE_CUDA ? min_i64(most * sampled, SORT_KEYS) : sampled * dev->threads;
    return *cached + 4 * (most * (sampled + min_i64(sampled, max_bins)) + scratch);
}

// Divides the rows that have any weight into equal stretches, and draws one row from each.
static stave_status choose_rows(const table *source, sample_shape *shape, int64_t **rows) {
    const float *weights = source->meta.weights;
    int64_t usable = source->rows;
    for (int64_t row = 0; weights && row < source->rows; row++) usable -= weights[row] == 0;
    if (!usable)
        return FAIL(STAVE_ERROR_INPUT, "%s has no rows%s", source->meta.origin,
                    source->rows ? " with a weight above zero" : "");
    const int64_t count = sample_rows(usable, shape->bins);
    shape->rows = (int)count;
    shape->partial = count < usable;
    if (count == source->rows) return STAVE_OK;
    TRY(ALLOCATE(*rows, count));
    const uint64_t key = random_key(0, RANDOM_CUT_SAMPLE, 0);
    for (int64_t i = 0, row = -1, passed = 0; i < count; i++) {
        const int64_t begin = i * usable / count, length = (i + 1) * usable / count - begin;
        const int64_t drawn = begin + (int64_t)(random_draw(key, i) % (uint64_t)length);
        while (weights && passed <= drawn) passed += weights[++row] != 0;
        (*rows)[i] = weights ? row : drawn;
    }
    return STAVE_OK;
}

void keep_cuts(found_cuts *found, int64_t column, const float *cuts) {
    const int32_t count = found->summaries[column].cuts;
    if (count <= 0) return;
    memmove(found->cuts + found->cut_count, cuts, (size_t)count * sizeof *cuts);
    found->cut_count += count;
}

static void collect(void *context, value_chunk chunk) {
    const dense_sampler *sampler = context;
    binning_for(sampler->input->dev)->collect(sampler->input->dev, chunk, &sampler->sample);
}

// Cuts the selected columns, which follow the `done` that have their cuts.
static stave_status cut_columns(dense_sampler *sampler, const selection *cells, int64_t done) {
    device *dev = sampler->input->dev;
    found_cuts *found = sampler->found;
    const int64_t count = sampler->sample.columns = cells->column_count;
    const int64_t room = cut_room(&sampler->sample);
    if (sampler->input->cached)
        stream_replay(sampler->input, done, collect, sampler);
    else
        TRY(stream_scan(sampler->input, cells, &(chunk_handler){count, NULL, collect, sampler}));
    if (!count) return STAVE_OK;
    TRY(interrupt_check());
    TRY(binning_for(dev)->find_cuts(dev, &sampler->sample, sampler->cuts, sampler->summaries));
    TRY(RESERVE(found->cuts, found->cut_capacity, found->cut_count + count * room));
    float *cuts = found->cuts + found->cut_count;
    device_copy(dev, cuts, sampler->cuts, count * room * sizeof *cuts);
    device_copy(dev, found->summaries + done, sampler->summaries,
                count * sizeof *sampler->summaries);
    TRY(device_wait(dev));
    for (int64_t i = 0; i < count; i++) keep_cuts(found, done + i, cuts + i * room);
    return STAVE_OK;
}

static stave_status hold_sample(dense_sampler *sampler, int64_t columns) {
    device *dev = sampler->input->dev;
    const int64_t cuts = columns * cut_room(&sampler->sample);
    TRY(DEVICE_ALLOCATE(dev, sampler, sampler->sample.keys, columns * sampler->sample.shape.rows));
    TRY(DEVICE_ALLOCATE(dev, sampler, sampler->cuts, cuts));
    device_zero(dev, sampler->cuts, cuts * sizeof *sampler->cuts); // unused room is copied back too
    return DEVICE_ALLOCATE(dev, sampler, sampler->summaries, columns);
}

static stave_status cut_in_passes(dense_sampler *sampler, const selection *all) {
    const table *source = sampler->input->source;
    const int64_t count = all->column_count;
    int64_t passes = source->sparse ? 1 : sample_passes(source->rows, all->row_count, count);
    TRY(comm_max_host(source->ranks, &passes, 1));
    const int64_t most = divide_up(count, passes);
    // A sample of every row is the table itself, which binning need not read again.
    if (count && !source->sparse && !all->rows && comm_size(source->ranks) == 1)
        TRY(stream_cache(sampler->input, all));
    if (!source->sparse) TRY(hold_sample(sampler, most));
    for (int64_t pass = 0; pass < passes; pass++) {
        const int64_t done = min_i64(pass * most, count);
        const selection cells = {all->columns + done, min_i64(most, count - done), all->rows,
                                 all->row_count};
        TRY(source->sparse ? cut_sparse_columns(sampler->input, &cells, sampler->found, done)
                           : cut_columns(sampler, &cells, done));
    }
    return STAVE_OK;
}

stave_status sample_cuts(value_stream *input, found_cuts *found) {
    const table *source = input->source;
    const int64_t count = found->end - found->first;
    int64_t *rows = NULL;
    int32_t *columns = NULL;
    stave_status status = comm_agree(source->ranks, choose_rows(source, &found->shape, &rows));
    if (!status) status = ALLOCATE(found->summaries, count);
    if (!status) status = RESERVE(found->cuts, found->cut_capacity, 1);
    if (!status) status = ALLOCATE(columns, count);
    for (int64_t i = 0; !status && i < count; i++) columns[i] = (int32_t)(found->first + i);
    const selection cells = {columns, count, rows, found->shape.rows};
    dense_sampler sampler = {.input = input, .found = found, .sample.shape = found->shape};
    if (!status) status = cut_in_passes(&sampler, &cells);
    device_release(input->dev, &sampler);
    if (!status) status = warn_of_lost_resolution(input->source, found, &cells);
    free(rows);
    free(columns);
    return status;
}
