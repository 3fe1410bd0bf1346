// Estimates a rank's peak memory, by making training's own allocations on a device that only
// counts.
#include <stdlib.h>

#include "base/memory.h"
#include "boost/renewal.h"
#include "boost/settings.h"
#include "comm/lone.h"
#include "data/bin/entry_list.h"
#include "data/table/variant/variant.h"
#include "metric/evaluator.h"
#include "metric/survival/risk_sets.h"
#include "plan/plan.h"
#include "tree/grow.h"

// Measured on a process that has read a small table. The CUDA context takes GPU memory.
enum {
    PROCESS_BYTES = 9 << 20,
    MPI_BYTES = 10 << 20,
    CUDA_HOST_BYTES = 120 << 20,
    CUDA_CONTEXT_BYTES = 600 << 20
};
enum { ENTRY_CELLS = 32 }; // an entry takes as long as this many cells

enum { QUERY_ROWS = 20 }; // assumed, where the table has no queries to count

// Counts one rank's columns of bytes, and describes them in `own` unless that is NULL. Of the
// features that take the same number of those columns, a rank gets one in every `ranks`, whole.
static int64_t take_byte_columns(const shard *all, int64_t ranks, shard *own) {
    int64_t seen[MOST_PARTS + 1] = {0}, taken = 0;
    for (int64_t first = 0, end = 0; first < all->columns; first = end) {
        end = first + 1;
        while (end < all->columns && shard_is_later_part(all, end)) end++;
        if (seen[min_i64(end - first, MOST_PARTS)]++ % ranks) continue;
        for (int64_t c = first; own && c < end; c++) {
            own->global_column[taken + c - first] = all->global_column[c];
            own->cuts.count[taken + c - first] = all->cuts.count[c];
        }
        taken += end - first;
    }
    return taken;
}

// Gives one rank its share of the columns: of each kind, one in every `ranks`. If that leaves it
// too few 2-bit columns, it stores them as bytes, as training would.
static stave_status take_rank_columns(const planned_job *job, int64_t ranks, shard *own) {
    const shard *all = job->columns;
    const int64_t bytes = take_byte_columns(all, ranks, NULL),
                  few_bins = divide_up(all->two_bit.columns, ranks);
    const bool in_two_bits =
        storage_asked(job->options) == STORE_TWO_BITS || two_bits_pay(few_bins, job->kind);
    own->two_bit.columns = in_two_bits ? few_bins : 0;
    own->columns = bytes + few_bins - own->two_bit.columns;
    own->by_entry.columns = divide_up(all->by_entry.columns, ranks);
    own->by_entry.bins = 0;
    own->entry_count = all->entry_count / max_i64(1, min_i64(ranks, all->by_entry.columns));
    TRY(ALLOCATE(own->global_column, 3 * shard_columns(own)));
    own->cuts.count = own->global_column + shard_columns(own);
    own->splittable_place = own->cuts.count + shard_columns(own);
    take_byte_columns(all, ranks, own);
    for (int64_t c = bytes; c < shard_columns(own); c++) {
        const int64_t entry = c - own->columns, two_bit = c - shard_first_two_bit(own);
        const int64_t from = entry < 0     ? shard_first_two_bit(all) + (c - bytes) * ranks
                             : two_bit < 0 ? all->columns + entry * ranks
                                           : shard_first_two_bit(all) + two_bit * ranks;
        own->global_column[c] = all->global_column[from];
        own->cuts.count[c] = all->cuts.count[from];
        if (entry >= 0 && two_bit < 0) own->by_entry.bins += own->cuts.count[c] + 2;
    }
    return STAVE_OK;
}

static void count_bytes(device *dev, int64_t bytes) {
    dev->held_bytes += bytes;
    dev->peak_bytes = max_i64(dev->peak_bytes, dev->held_bytes);
}

// The cuts of a .bed's variants come from counts, and need no sample.
static int64_t sampled_columns(const shard *own) {
    int64_t count = own->schema.columns;
    for (int64_t c = 0; own->schema.variants && c < own->schema.columns; c++)
        count -= column_is_variant(own->schema.variants, c);
    return count;
}

// Mirrors shard_build(), or shard_build_like() for validation rows, and returns the bytes of its
// staging buffer.
static int64_t count_shard(const planned_job *job, const shard *own, int64_t ranks,
                           bool validation) {
    device *dev = comm_device(own->ranks);
    const int64_t rows = own->rows, read = divide_up(own->schema.columns, ranks);
    const int64_t staged = stream_chunk_cells(dev, rows * read) * (int64_t)sizeof(float);
    int64_t kept = 0;
    const int64_t sample =
        job->sparse || validation
            ? 0
            : shard_sample_bytes(dev, rows, divide_up(sampled_columns(own), ranks),
                                 own->cuts.max_bins, ranks == 1 && !own->schema.variants, &kept);
    count_bytes(dev, staged + sample);
    count_bytes(dev, kept - sample);
    const int64_t unlisted =
        job->sparse ? 0 : entry_list_device_bytes(dev, rows, own->by_entry.columns);
    count_bytes(dev, unlisted);
    const int64_t stride = dev->kind == DEVICE_CUDA ? gpu_row_stride(own->columns) : own->columns;
    count_bytes(dev, rows * stride + (own->by_entry.columns ? 4 * own->entry_count + 8 * rows : 0));
    count_bytes(dev, rows * two_bit_row_bytes(own->two_bit.columns));
    count_bytes(dev, -unlisted);
    if (shard_keeps_copy(dev, rows, own->columns,
                         !validation && options_sample_columns(job->options)))
        count_bytes(dev, rows * own->columns);
    count_bytes(dev, -staged - kept);
    return staged;
}

// What a trainer holds for one set of rows, beside its bins.
typedef struct {
    scored_rows rows;
    evaluator eval;
} row_set;

// Nothing here needs closing: the counting device frees it all when it closes.
typedef struct {
    row_set train, valid;
    gradient_maker gradients;
    tree_grower grower;
    renewal renewer;
    evaluator sorted_loss;
    metric_list metrics;
} trainer_memory;

// Validation queries are taken to be as long as training's.
static int64_t queries_in(const shard *own, int64_t rows) {
    return own->meta.groups ? divide_up(own->meta.groups * rows, own->rows)
                            : divide_up(rows, QUERY_ROWS);
}

static int64_t label_count(const planned_job *job, int64_t rows) {
    return job->outputs_kind == OUTPUTS_TARGETS ? job->outputs * rows : rows;
}

static stave_status count_rows(const planned_job *job, const shard *own, int64_t rows,
                               scored_rows *scored) {
    *scored = (scored_rows){comm_device(own->ranks), rows, .outputs = job->outputs,
                            .kind = job->outputs_kind};
    if (is_survival(job->options->objective))
        TRY(DEVICE_ALLOCATE(scored->dev, scored, scored->upper_bounds, rows));
    return scored_rows_allocate(scored, own->meta.weights != NULL);
}

// Mirrors booster_open().
static stave_status count_booster(const planned_job *job, const shard *own,
                                  const stave_options *options, trainer_memory *memory) {
    device *dev = comm_device(own->ranks);
    const int64_t rows = own->rows;
    TRY(count_rows(job, own, rows, &memory->train.rows));
    gradient_maker *maker = &memory->gradients;
    *maker = (gradient_maker){
        .dev = dev, .pass = {loss_rule_for(options->objective, options), rows, job->outputs}};
    const int64_t fits = separate_fits(&memory->train.rows);
    for (int64_t fit = 0; fit < fits; fit++)
        TRY(sampling_open(&maker->sample, dev, maker, options, rows, rows));
    if (is_ranking(options->objective))
        TRY(ranking_allocate(&maker->queries, dev, maker, rows, queries_in(own, rows)));
    if (is_cox(options->objective))
        TRY(risk_sets_allocate(&maker->pass.sets, maker, &memory->train.rows, true));
    TRY(gradients_allocate(maker, fits));
    // The space for wider gradients is seldom used, and on a CPU it takes no memory until it is.
    const int spread = dev->kind == DEVICE_CUDA ? gradients_max_spread(maker) : 0;
    TRY(grower_open(&memory->grower, own, NULL, options, job->outputs, spread));
    if (!renews_leaves(options->objective)) return STAVE_OK;
    return renewal_allocate(&memory->renewer, dev, rows, grower_nodes(&memory->grower)->max_nodes);
}

// Mirrors trainer_add_validation() and the opening of the metrics. `*host_bytes` gets what the
// validation tables and their labels keep on the host.
static stave_status count_evaluation(const planned_job *job, const shard *own, int64_t ranks,
                                     trainer_memory *memory, int64_t *host_bytes) {
    const stave_options *options = job->options;
    const int64_t rows = options->valid_rows;
    TRY(metrics_choose(options, &memory->metrics));
    const metric_list on_training = settings_training_metrics(options, &memory->metrics, rows > 0);
    TRY(evaluator_allocate(&memory->train.eval, &on_training, queries_in(own, own->rows),
                           &memory->train.rows, options->objective));
    metric_list loss = {.count = 1};
    if (job->outputs_kind == OUTPUTS_QUANTILES && settings_loss_metric(options, loss.items))
        TRY(evaluator_allocate(&memory->sorted_loss, &loss, 0, &memory->train.rows,
                               options->objective));
    if (!rows) return STAVE_OK;
    shard valid_shard = *own;
    valid_shard.rows = rows;
    valid_shard.entry_count =
        (int64_t)((double)own->entry_count / (double)own->rows * (double)rows);
    *host_bytes = 20 * label_count(job, rows) + count_shard(job, &valid_shard, ranks, true);
    TRY(count_rows(job, own, rows, &memory->valid.rows));
    TRY(evaluator_allocate(&memory->valid.eval, &memory->metrics, queries_in(own, rows),
                           &memory->valid.rows, options->objective));
    return grower_reserve_validation(&memory->grower, rows);
}

static stave_status count(const planned_job *job, shard *own, rank_plan *plan) {
    device *dev = comm_device(own->ranks);
    const int64_t rows = own->rows, staged = count_shard(job, own, plan->ranks, false),
                  binning = dev->peak_bytes;
    dev->peak_bytes = 0;
    stave_options options = *job->options;
    // These name columns, which a shape lacks, and they take almost no memory.
    options.monotone = options.interactions = NULL;
    trainer_memory memory = {0};
    int64_t validation = 0;
    stave_status status = count_booster(job, own, &options, &memory);
    if (!status) status = count_evaluation(job, own, plan->ranks, &memory, &validation);
    if (!status) status = grower_join_columns(&memory.grower);
    const tree_grower *grower = &memory.grower;
    const grow_state *state = &grower->workspace.state;
    plan->in_batches = state->pool.slots < state->nodes.max_width;
    plan->together = grower->together;
    const int64_t joined_bytes = (int64_t)grower->workspace.joined.groups * GROUP_COLUMNS * 2;
    plan->cells = rows * ((joined_bytes ? joined_bytes : state->tiled.columns) +
                          own->two_bit.columns / CELLS_PER_BYTE) +
                  ENTRY_CELLS * own->entry_count;
    plan->bins =
        state->pool.tile_bins * 32 + own->by_entry.bins + TWO_BIT_BINS * own->two_bit.columns;
    plan->splits = grower->budget.splits >= 0 ? grower->budget.splits : state->nodes.max_nodes / 2;
    // A tree that is limited by its number of leaves is about twice as deep as a balanced one.
    plan->levels = min_i64(grower->max_depth, 2 * (int64_t)ilogb((double)plan->splits + 1));
    grower_close(&memory.grower);
    // Labels are held twice until the table is freed, and entries are listed on the host.
    const int64_t process = PROCESS_BYTES + (plan->ranks > 1 ? MPI_BYTES : 0) + 4 * plan->bins;
    const int64_t loading = 16 * label_count(job, rows) + 4 * own->entry_count +
                            (job->from_shape ? 0 : staged),
                  training = 12 * label_count(job, rows) + validation;
    const bool gpu = dev->kind == DEVICE_CUDA;
    plan->device_bytes = gpu ? max_i64(binning, dev->peak_bytes) : 0;
    plan->host_bytes = process + (gpu ? CUDA_HOST_BYTES + loading + 2 * staged + validation
                                      : max_i64(binning + loading, dev->peak_bytes + training));
    plan->fits = (gpu ? plan->device_bytes : plan->host_bytes) <= dev->total_bytes;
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
    stave_status status = take_rank_columns(job, plan->ranks, &own);
    if (!status) status = count(job, &own, plan);
    free(own.global_column);
    comm_close(own.ranks);
    return status;
}
