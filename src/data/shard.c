// Building a shard: finding cuts, dealing the columns to the ranks, and binning them.
#include "data/shard.h"

#include <stdlib.h>

#include "base/memory.h"
#include "data/binning.h"

// Routing reads one cell of each row. In a shard this narrow, that would cost as much as the
// histograms do, so the bins are kept column by column as well.
enum { NARROW_COLUMNS = 128 };
// A tree spends about as long on one bin of a column as on this many of the column's rows.
enum { ROWS_PER_BIN = 256 };

typedef struct {
    int64_t first, end; // the columns whose cuts this rank finds
    float *cuts;        // of those
    int32_t *counts;    // of those
    void *all_counts;   // int32_t, of every column
    int64_t *found;     // bytes of counts that each rank found
    int64_t *send, *receive;
} dealer;

static int64_t work_of(const table *source, int32_t cuts) {
    return cuts == UNSPLITTABLE ? 0 : source->rows + (int64_t)ROWS_PER_BIN * (cuts + 2);
}

// Gives each rank a stretch of columns with an equal part of the work, or the columns that it
// brought. Notes which cuts must move, and closes up the ones that this rank sends.
static void choose_owners(const table *source, dealer *deal, shard *data) {
    const int32_t *counts = deal->all_counts;
    const int me = comm_rank(source->ranks), size = comm_size(source->ranks);
    const int64_t bytes = CUT_STRIDE * sizeof(float);
    int64_t total = 0, before = 0, column = 0, kept = 0;
    for (int64_t i = 0; i < source->columns; i++) total += work_of(source, counts[i]);
    for (int finder = 0; finder < size; finder++) {
        const int64_t end = column + deal->found[finder] / (int64_t)sizeof *counts;
        for (; column < end; column++) {
            const int64_t work = work_of(source, counts[column]);
            if (!work) continue;
            const int64_t balanced = (before + work / 2) / divide_up(total, size);
            const int64_t owner = source->layout == STAVE_WHOLE_TABLE ? balanced : finder;
            before += work;
            if (finder == me) {
                memmove(deal->cuts + kept++ * CUT_STRIDE,
                        deal->cuts + (column - deal->first) * CUT_STRIDE, bytes);
                deal->send[owner] += bytes;
            }
            if (owner != me) continue;
            deal->receive[finder] += bytes;
            data->global_column[data->columns] = (int32_t)column;
            data->cut_count[data->columns++] = counts[column];
        }
    }
}

static stave_status deal_columns(table *source, dealer *deal, shard *data) {
    const int me = comm_rank(source->ranks), size = comm_size(source->ranks);
    const bool whole = source->layout == STAVE_WHOLE_TABLE;
    deal->first = whole ? source->columns * me / size : source->first_held;
    deal->end = whole ? source->columns * (me + 1) / size : source->end_held;
    const int64_t count = deal->end - deal->first;
    TRY(ALLOCATE(deal->cuts, count * CUT_STRIDE));
    TRY(ALLOCATE(deal->counts, count));
    TRY(ALLOCATE(deal->found, size));
    TRY(ALLOCATE(deal->send, size));
    TRY(ALLOCATE(deal->receive, size));
    TRY(ALLOCATE(data->global_column, source->columns));
    TRY(ALLOCATE(data->cut_count, source->columns));
    TRY(sample_cuts(source, deal->first, deal->end, (int)min_i64(data->max_bins, MAX_VALUE_BINS),
                    deal->cuts, deal->counts));
    TRY(comm_allgather_sized(source->ranks, deal->counts, count * (int64_t)sizeof *deal->counts,
                             &deal->all_counts, deal->found));
    choose_owners(source, deal, data);
    TRY(ALLOCATE(data->cuts, data->columns * CUT_STRIDE));
    return comm_exchange(source->ranks, deal->cuts, deal->send, data->cuts, deal->receive);
}

static stave_status take_columns(table *source, shard *data) {
    dealer deal = {0};
    const stave_status status = deal_columns(source, &deal, data);
    free(deal.cuts);
    free(deal.counts);
    free(deal.all_counts);
    free(deal.found);
    free(deal.send);
    free(deal.receive);
    return status;
}

typedef struct {
    shard *data;
    float *cuts; // these two are on the device
    int64_t *missing;
} binner;

static void bin_rows(void *context, const float *values, int64_t first, int64_t rows) {
    const binner *work = context;
    device *dev = comm_device(work->data->ranks);
    binning_for(dev)->bin(dev, values, first, rows, work->cuts, work->data, work->missing);
}

static stave_status fill_bins(table *source, binner *work) {
    shard *data = work->data;
    device *dev = comm_device(data->ranks);
    data->by_row = (bin_matrix){NULL, binning_for(dev)->row_stride(data->columns), 1};
    TRY(DEVICE_ALLOCATE(dev, data, data->by_row.cells, data->rows * data->by_row.row_stride));
    data->by_column = data->by_row;
    if (data->columns <= NARROW_COLUMNS) {
        data->by_column = (bin_matrix){NULL, 1, round_up(data->rows, 128)};
        TRY(DEVICE_ALLOCATE(dev, data, data->by_column.cells,
                            data->columns * data->by_column.column_stride));
    }
    TRY(DEVICE_ALLOCATE(dev, work, work->cuts, data->columns * CUT_STRIDE));
    TRY(DEVICE_ALLOCATE(dev, work, work->missing, 1));
    device_copy(dev, work->cuts, data->cuts, data->columns * CUT_STRIDE * sizeof *data->cuts);
    device_zero(dev, work->missing, sizeof *work->missing);
    const selection cells = {data->global_column, data->columns, NULL, data->rows};
    TRY(scan_to_device(source, &cells, bin_rows, work));
    int64_t missing = 0;
    device_copy(dev, &missing, work->missing, sizeof missing);
    TRY(device_wait(dev));
    TRY(comm_max_host(data->ranks, &missing, 1));
    data->any_missing = missing;
    return STAVE_OK;
}

static stave_status copy_facts(const table *source, shard *data) {
    data->table_columns = source->columns;
    TRY(host_copy_text(&data->origin, source->origin));
    TRY(host_copy_texts(&data->names, source->names, source->columns));
    const int64_t *dropped = table_dropped_columns(source, &data->dropped_count);
    TRY(DUPLICATE(data->dropped, dropped, data->dropped_count));
    TRY(DUPLICATE(data->weights, source->weights, source->rows));
    data->labels = source->labels;
    data->labels.values = NULL;
    TRY(host_copy_texts(&data->labels.words, source->labels.words, source->labels.word_count));
    return DUPLICATE(data->labels.values, source->labels.values, source->rows);
}

static stave_status check_table(const table *source) {
    if (!source->labels.values)
        return FAIL(STAVE_ERROR_USAGE, "%s has no labels: name them with --label or --label-file",
                    source->origin);
    if (!source->columns)
        return FAIL(STAVE_ERROR_INPUT, "%s has no feature columns", source->origin);
    return STAVE_OK;
}

stave_status shard_build(table *source, const stave_options *options, shard **out) {
    *out = NULL;
    TRY(comm_agree(source->ranks, check_table(source)));
    binner work = {0};
    TRY(ALLOCATE(work.data, 1));
    *work.data = (shard){.ranks = source->ranks, .rows = source->rows};
    work.data->max_bins = options->max_bins;
    stave_status status = copy_facts(source, work.data);
    if (!status) status = take_columns(source, work.data);
    if (!status) status = fill_bins(source, &work);
    device_release(comm_device(source->ranks), &work);
    if (status)
        shard_free(work.data);
    else
        *out = work.data;
    return status;
}

void shard_free(shard *data) {
    if (!data) return;
    device_release(comm_device(data->ranks), data);
    free(data->global_column);
    free(data->cut_count);
    free(data->cuts);
    free(data->origin);
    host_free_texts(data->names, data->table_columns);
    free(data->dropped);
    free(data->labels.values);
    host_free_texts(data->labels.words, data->labels.word_count);
    free(data->weights);
    free(data);
}
