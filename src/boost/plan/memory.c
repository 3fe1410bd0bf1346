// A rank's peak memory. The grower itself is opened, on a device that only counts.
#include <stdlib.h>

#include "base/memory.h"
#include "boost/plan/plan.h"
#include "comm/lone.h"
#include "data/binning.h"
#include "tree/grow.h"

// Measured, of a process that has read a small table. The CUDA context is on the card too.
enum {
    PROCESS_BYTES = 9 << 20,
    MPI_BYTES = 10 << 20,
    CUDA_HOST_BYTES = 120 << 20,
    CUDA_CONTEXT_BYTES = 600 << 20
};
enum { STAGE_BYTES = 16 << 20 }; // at most, for each buffer that values pass through
enum { ENTRY_CELLS = 32 };       // an entry takes as long as this many cells

// Takes every so many of the columns, of each kind.
static stave_status take_share(const shard *all, int64_t ranks, shard *own) {
    own->columns = divide_up(all->columns, ranks);
    own->by_entry.columns = divide_up(all->by_entry.columns, ranks);
    own->by_entry.bins = 0;
    own->entry_count = all->entry_count / max_i64(1, min_i64(ranks, all->by_entry.columns));
    TRY(ALLOCATE(own->global_column, 3 * shard_columns(own)));
    own->cut_count = own->global_column + shard_columns(own);
    own->splittable_place = own->cut_count + shard_columns(own);
    for (int64_t c = 0; c < shard_columns(own); c++) {
        const bool bytes = c < own->columns;
        const int64_t from = bytes ? c * ranks : all->columns + (c - own->columns) * ranks;
        own->global_column[c] = all->global_column[from];
        own->cut_count[c] = all->cut_count[from];
        own->by_entry.bins += bytes ? 0 : own->cut_count[c] + 2;
    }
    return STAVE_OK;
}

static void hold(device *dev, int64_t bytes) {
    dev->held_bytes += bytes;
    dev->peak_bytes = max_i64(dev->peak_bytes, dev->held_bytes);
}

// Follows shard_build(), and returns the bytes of its staging buffer.
static int64_t count_shard(const planned_job *job, const shard *own, int64_t ranks, device *dev) {
    const int64_t rows = own->rows, read = divide_up(own->table_columns, ranks);
    const int64_t staged = clamp_i64(rows * read / 16, STAGE_BYTES / 8, STAGE_BYTES);
    int64_t kept = 0;
    const int64_t sample =
        job->sparse ? 0 : shard_sample_bytes(dev, rows, read, own->max_bins, ranks == 1, &kept);
    hold(dev, staged + sample);
    hold(dev, kept - sample);
    const int64_t stride = dev->kind == DEVICE_CUDA ? gpu_row_stride(own->columns) : own->columns;
    hold(dev, rows * stride + (own->by_entry.columns ? 4 * own->entry_count + 8 * rows : 0));
    if (shard_keeps_copy(dev, rows, own->columns, options_sample_columns(job->options)))
        hold(dev, rows * own->columns);
    hold(dev, -staged - kept);
    return staged;
}

static stave_status count(const planned_job *job, shard *own, rank_plan *plan) {
    device *dev = comm_device(own->ranks);
    const int64_t rows = own->rows, staged = count_shard(job, own, plan->ranks, dev),
                  binning = dev->peak_bytes;
    dev->peak_bytes = 0;
    hold(dev,
         rows * (4 + (own->weights ? 4 : 0) + job->outputs * 16)); // targets, margins and gradients
    stave_options options = *job->options;
    options.monotone = options.interactions =
        NULL; // they name columns, and take no memory to speak of
    grower trees;
    const stave_status status = grower_open(&trees, own, &options, job->outputs, 0);
    const growth *state = &trees.work.trees;
    plan->short_pool = state->slots < state->max_width;
    plan->together = trees.together;
    plan->cells = rows * state->tiled + ENTRY_CELLS * own->entry_count;
    plan->bins = state->lines * 32 + own->by_entry.bins;
    plan->splits = trees.budget.splits >= 0 ? trees.budget.splits : state->max_nodes / 2;
    // A tree that its leaves limit is about twice as deep as a balanced one.
    plan->levels = min_i64(trees.max_depth, 2 * (int64_t)ilogb((double)plan->splits + 1));
    grower_close(&trees);
    // Labels are held twice until the table is freed, and entries are listed on the host.
    const int64_t process = PROCESS_BYTES + (plan->ranks > 1 ? MPI_BYTES : 0) + 4 * plan->bins;
    const int64_t loading = 16 * rows + 4 * own->entry_count + (job->from_shape ? 0 : staged),
                  training = 12 * rows;
    const bool gpu = dev->kind == DEVICE_CUDA;
    plan->device_bytes = gpu ? max_i64(binning, dev->peak_bytes) : 0;
    plan->host_bytes = process + (gpu ? CUDA_HOST_BYTES + loading + 2 * staged
                                      : max_i64(binning + loading, dev->peak_bytes + training));
    plan->fits = (gpu ? plan->device_bytes : plan->host_bytes) <= dev->counted_bytes;
    return status;
}

stave_status plan_memory(const planned_job *job, rank_plan *plan) {
    const int64_t memory = (int64_t)(job->options->rank_memory * 1e9) -
                           (job->kind == DEVICE_CUDA ? CUDA_CONTEXT_BYTES : 0);
    device *dev;
    shard own = *job->columns;
    own.global_column = NULL;
    TRY(device_open_counter(job->kind, memory, &dev));
    TRY(comm_open_lone(dev, &own.ranks));
    stave_status status = take_share(job->columns, plan->ranks, &own);
    if (!status) status = count(job, &own, plan);
    free(own.global_column);
    comm_close(own.ranks);
    return status;
}
