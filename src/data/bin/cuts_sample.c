// Finds cuts from a sample of rows, which it collects and sorts on the device.
#include "base/interrupt.h"
#include "base/memory.h"
#include "data/bin/binning.h"

// The sample is read in several passes if it exceeds both this and a byte for each of the table's
// cells. It also keeps to half of the free memory, since 2-bit columns fit where bytes would not.
enum { SAMPLE_BYTES = 256 << 20 };

typedef struct {
    value_stream *input;
    const drawn_rows *drawn;
    found_cuts *found;
    cut_sample sample;
    float *cuts; // these two are on the device
    column_summary *summaries;
} dense_sampler;

static int64_t sample_passes(device *dev, int64_t rows, int64_t sampled, int64_t columns) {
    const int64_t room = min_i64(rows * columns, device_available(dev) / 2);
    return max_i64(1, divide_up(sampled * columns * 4, max_i64(SAMPLE_BYTES, room)));
}

int64_t shard_sample_bytes(device *dev, int64_t rows, int64_t columns, int64_t max_bins, bool alone,
                           int64_t *cached) {
    const int64_t sampled = sample_size(rows, max_bins), cells = rows * columns;
    const int64_t most = divide_up(columns, sample_passes(dev, rows, sampled, columns));
    *cached = alone && sampled == rows && stream_would_cache(dev, cells) ? 4 * cells : 0;
    const int64_t scratch =
        dev->kind == DEVICE_CUDA ? min_i64(most * sampled, SORT_KEYS) : sampled * dev->threads;
    return *cached + 4 * (most * (sampled + min_i64(sampled, max_bins)) + scratch);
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
    if (sampler->input->cached && !cells->rows)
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
    const drawn_rows *drawn = sampler->drawn;
    if (drawn->first_copy) {
        int32_t *first_copy;
        TRY(DEVICE_ALLOCATE(dev, sampler, first_copy, drawn->count + 1));
        device_copy(dev, first_copy, drawn->first_copy, (drawn->count + 1) * sizeof *first_copy);
        sampler->sample.first_copy = first_copy;
    }
    TRY(DEVICE_ALLOCATE(dev, sampler, sampler->cuts, cuts));
    device_zero(dev, sampler->cuts, cuts * sizeof *sampler->cuts); // unused room is copied back too
    return DEVICE_ALLOCATE(dev, sampler, sampler->summaries, columns);
}

static stave_status cut_in_passes(dense_sampler *sampler, const selection *all) {
    const table *source = sampler->input->source;
    const int64_t count = all->column_count;
    int64_t passes = source->sparse ? 1
                                    : sample_passes(sampler->input->dev, source->rows,
                                                    sampler->sample.shape.rows, count);
    TRY(comm_max_host(source->ranks, &passes, 1));
    const int64_t most = divide_up(count, passes);
    // A sample of every row is the table itself, which binning need not read again.
    if (count && count == source->columns && !source->sparse && !all->rows &&
        comm_size(source->ranks) == 1)
        TRY(stream_cache(sampler->input, all));
    if (!source->sparse) TRY(hold_sample(sampler, most));
    for (int64_t pass = 0; pass < passes; pass++) {
        const int64_t done = min_i64(pass * most, count);
        const selection cells = {all->columns + done, min_i64(most, count - done), all->rows,
                                 all->row_count};
        TRY(source->sparse
                ? cut_sparse_columns(sampler->input, sampler->drawn, &cells, sampler->found, done)
                : cut_columns(sampler, &cells, done));
    }
    return STAVE_OK;
}

stave_status cut_from_sample(value_stream *input, const drawn_rows *sample, const int32_t *columns,
                             int64_t count, found_cuts *found) {
    TRY(RESERVE(found->cuts, found->cut_capacity, 1));
    const selection cells = {columns, count, sample->rows, sample->count};
    dense_sampler sampler = {
        .input = input, .drawn = sample, .found = found, .sample.shape = sample->shape};
    const stave_status status = cut_in_passes(&sampler, &cells);
    device_release(input->dev, &sampler);
    return status;
}
