// A shard's life: building it from a table, or like another shard, and freeing it.
#include "data/bin/shard.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/bin/binning.h"

// Routing reads one cell of each row. In a shard this narrow, that would cost as much as the
// histograms do, so the bins are kept column by column as well.
enum { NARROW_COLUMNS = 128 };
// If this many copies would fit, one is also kept for trees that take few columns, and on a GPU
// where it is small.
enum { SPARE_COPIES = 3 };
#define SMALL_COPY_BYTES ((int64_t)3 << 29)
enum { TALL_ROWS = 1 << 16 };

bool shard_keeps_copy(device *dev, int64_t rows, int64_t columns, bool samples_columns) {
    const int64_t bytes = columns * round_up(rows, COLUMN_PADDING);
    const bool wanted = samples_columns || (dev->kind == DEVICE_CUDA && bytes <= SMALL_COPY_BYTES);
    return columns <= NARROW_COLUMNS || (wanted && bytes * SPARE_COPIES <= device_available(dev));
}

stave_status shard_copy_by_column(shard *data, bool samples_columns) {
    device *dev = comm_device(data->ranks);
    const int64_t stride = round_up(data->rows, COLUMN_PADDING), bytes = data->columns * stride;
    data->by_column = data->by_row;
    if (!shard_keeps_copy(dev, data->rows, data->columns, samples_columns)) return STAVE_OK;
    data->by_column = (bin_matrix){NULL, 1, stride};
    TRY(DEVICE_ALLOCATE(dev, data, data->by_column.cells, bytes));
    binning_for(dev)->transpose(dev, data);
    return device_wait(dev);
}

typedef struct {
    double *to;
    const double *from;
} copy_loop;

static void copy_rows(void *context, loop_range range) {
    const copy_loop loop = *(copy_loop *)context;
    for (int64_t row = range.begin; row < range.end; row++) loop.to[row] = loop.from[row];
}

// Most of a tall copy's time goes in touching fresh pages, which threads can share.
static stave_status copy_labels(const table *source, shard *data) {
    data->labels = source->labels;
    data->labels.values = NULL;
    TRY(host_copy_texts(&data->labels.words, source->labels.words, source->labels.word_count));
    if (!source->labels.values) return STAVE_OK;
    TRY(ALLOCATE(data->labels.values, source->rows));
    parallel_for(data->rows > TALL_ROWS ? comm_device(data->ranks)->threads : 1, data->rows,
                 GRAIN_CELLS, copy_rows, &(copy_loop){data->labels.values, source->labels.values});
    return STAVE_OK;
}

static stave_status copy_row_facts(const table *source, shard *data) {
    TRY(host_copy_text(&data->origin, source->origin));
    TRY(DUPLICATE(data->weights, source->weights, source->rows));
    data->groups = source->groups;
    TRY(DUPLICATE(data->group_start, source->group_start, source->groups + 1));
    data->margin_outputs = source->margin_outputs;
    TRY(DUPLICATE(data->margins, source->margins, source->margin_outputs * source->rows));
    return copy_labels(source, data);
}

static stave_status copy_column_facts(shard *data, int64_t columns, char *const *names,
                                      const categories *known, const int64_t *dropped,
                                      int64_t dropped_count) {
    data->table_columns = columns;
    data->dropped_count = dropped_count;
    TRY(host_copy_texts(&data->names, names, columns));
    TRY(categories_copy(&data->categories, known, columns));
    return DUPLICATE(data->dropped, dropped, dropped_count);
}

static stave_status outline(feed *input, const stave_options *options, storage_option storage,
                            shard *data) {
    table *source = input->source;
    if (!source->columns && !comm_is_federated(table_job(source)))
        return comm_agree(source->ranks,
                          FAIL(STAVE_ERROR_INPUT, "%s has no feature columns", source->origin));
    TRY(table_find_categories(source));
    int64_t dropped_count;
    const int64_t *dropped = table_dropped_columns(source, &dropped_count);
    data->max_bins = options->max_bins;
    TRY(copy_column_facts(data, source->columns, source->names, source->categories, dropped,
                          dropped_count));
    return shard_take_columns(input, storage, data);
}

static stave_status copy_layout(const shard *from, shard *data) {
    const int64_t count = shard_columns(from);
    data->columns = from->columns;
    data->by_entry.columns = from->by_entry.columns;
    data->cut_total = from->cut_total;
    data->max_bins = from->max_bins;
    data->splittable_count = from->splittable_count;
    TRY(DUPLICATE(data->global_column, from->global_column, count));
    TRY(DUPLICATE(data->cut_count, from->cut_count, count));
    TRY(DUPLICATE(data->cut_start, from->cut_start, count));
    TRY(DUPLICATE(data->cuts, from->cuts, from->cut_total));
    TRY(DUPLICATE(data->common_bin, from->common_bin, count));
    TRY(DUPLICATE(data->splittable, from->splittable, from->splittable_count));
    TRY(party_map_copy(&data->parties, &from->parties));
    TRY(DUPLICATE(data->splittable_place, from->splittable_place, count));
    return copy_column_facts(data, from->table_columns, from->names, from->categories,
                             from->dropped, from->dropped_count);
}

// Collective. Sets `*found`, which the caller frees, to the table's column for each of training's.
static stave_status match_columns(table *source, const shard *training, int32_t **found) {
    const int64_t columns = training->table_columns;
    bool *used;
    TRY(ALLOCATE(*found, columns));
    TRY(ALLOCATE(used, columns));
    for (int64_t i = 0; i < training->splittable_count; i++) used[training->splittable[i]] = true;
    const stave_status status =
        table_match_own_columns(source, &training->parties, columns, training->names, used,
                                training->dropped, training->dropped_count, *found);
    free(used);
    return status ? status : table_match_categories(source, columns, training->categories, *found);
}

static stave_status check_table(const table *source, bool needs_labels) {
    if (needs_labels && !source->labels.values)
        return FAIL(STAVE_ERROR_USAGE, "%s has no labels: name them with --label or --label-file",
                    source->origin);
    if (!source->rows) return FAIL(STAVE_ERROR_INPUT, "%s has no rows", source->origin);
    return STAVE_OK;
}

// Collective. Starts a shard with the table's rows. finish() must follow, after a failure too.
static stave_status start(table *source, bool needs_labels, feed *input, shard **data) {
    TRY(comm_agree(source->ranks, check_table(source, needs_labels)));
    table_warn_of_unread_files(source, TABLE_LABELLED);
    TRY(ALLOCATE(*data, 1));
    **data = (shard){.ranks = source->ranks, .rows = source->rows};
    TRY(copy_row_facts(source, *data));
    return feed_open(input, source);
}

// Collective. Until now, a party has worked in private.
static stave_status share_flags(shard *data) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): comm_agree() never clears a failure.
    data->ranks = comm_public(data->ranks);
    int64_t any[] = {data->any_missing, data->categories != NULL};
    TRY(comm_max_host(data->ranks, any, 2));
    data->any_missing = any[0];
    data->any_categorical = any[1];
    return STAVE_OK;
}

static stave_status finish(stave_status status, feed *input, shard **data) {
    if (!status) status = share_flags(*data);
    feed_close(input);
    if (status) {
        shard_free(*data);
        *data = NULL;
    }
    return status;
}

stave_status shard_build_stored(table *source, const stave_options *options, storage_option storage,
                                shard **out) {
    *out = NULL;
    feed input = {0};
    int holder = -1;
    if (comm_is_federated(table_job(source))) TRY(shard_meet_parties(source, &holder));
    const bool needs_labels = options->objective != OBJECTIVE_CUSTOM && holder < 0;
    stave_status status = start(source, needs_labels, &input, out);
    if (!status) status = outline(&input, options, storage, *out);
    if (!status) status = shard_fill(&input, NULL, *out);
    if (!status) status = shard_copy_by_column(*out, options_sample_columns(options));
    if (holder >= 0) status = comm_agree(table_job(source), status);
    if (!status && holder >= 0) status = shard_join_parties(*out, holder);
    return finish(status, &input, out);
}

stave_status shard_build(table *source, const stave_options *options, shard **out) {
    return shard_build_stored(source, options, STORE_AUTO, out);
}

stave_status shard_outline(table *source, const stave_options *options, shard **out) {
    *out = NULL;
    feed input = {0};
    stave_status status = start(source, false, &input, out);
    if (!status) status = outline(&input, options, STORE_AUTO, *out);
    return finish(status, &input, out);
}

stave_status shard_build_like(table *source, const shard *training, shard **out) {
    *out = NULL;
    feed input = {0};
    int32_t *found = NULL;
    const party_map *parties = &training->parties;
    table_warn_of_unread_files(source, TABLE_VALIDATION);
    if (parties->count) TRY(table_check_parties(source, parties->holder));
    stave_status status = match_columns(source, training, &found);
    if (!status) status = start(source, training->labels.values != NULL, &input, out);
    if (!status) status = copy_layout(training, *out);
    if (!status) status = shard_fill(&input, found, *out);
    if (!status) status = shard_copy_by_column(*out, false);
    if (parties->count) status = comm_agree(table_job(source), status);
    free(found);
    return finish(status, &input, out);
}

void shard_free(shard *data) {
    if (!data) return;
    device_release(comm_device(data->ranks), data);
    free(data->global_column);
    free(data->cut_count);
    free(data->cut_start);
    free(data->cuts);
    free(data->common_bin);
    free(data->splittable);
    free(data->splittable_place);
    free(data->origin);
    free(data->parties.first_column);
    host_free_texts(data->names, data->table_columns);
    free(data->dropped);
    free(data->labels.values);
    host_free_texts(data->labels.words, data->labels.word_count);
    free(data->weights);
    categories_free(data->categories, data->table_columns);
    free(data->group_start);
    free(data->margins);
    free(data);
}
