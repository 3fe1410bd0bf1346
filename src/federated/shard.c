// Building a party's shard: binning its table alone, and then numbering its columns among all.
#include "federated/shard.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "federated/label_holder.h"

// Collective. Weighted cuts need the label holder's weights. Otherwise cuts and categories depend
// only on which rows have a weight of zero, so the holder sends just a 0 or a 1 for each row.
static stave_status share_weights(table *source, int holder, bool weighted_cuts) {
    comm *job = table_job(source);
    int64_t weighted = source->meta.weights != NULL;
    TRY(comm_broadcast(job, &weighted, sizeof weighted, holder));
    if (!weighted) return STAVE_OK;
    double *weights;
    TRY(ALLOCATE(weights, source->rows));
    const bool is_holder = comm_rank(job) == holder;
    if (is_holder && source->meta.weights)
        for (int64_t row = 0; row < source->rows; row++)
            weights[row] =
                weighted_cuts ? source->meta.weights[row] : (float)(source->meta.weights[row] > 0);
    stave_status status =
        comm_broadcast(job, weights, source->rows * (int64_t)sizeof *weights, holder);
    if (!status && !is_holder) status = table_set_weights(source, weights, source->rows);
    free(weights);
    return status;
}

// Collective. Checks that one party has labels, and that all parties have its rows.
static stave_status prepare_table(table *source, const stave_options *options) {
    int holder;
    comm *job = table_job(source);
    TRY(label_holder_find(job, source->meta.labels.values != NULL, &holder));
    if (holder < 0)
        return comm_agree(job,
                          FAIL(STAVE_ERROR_USAGE, "no party has labels: name them with --label"));
    TRY(label_holder_check_rows(source, holder));
    return share_weights(source, holder, options->weighted_cuts);
}

// Replaces an array over this party's columns with one over all columns, which has zeros elsewhere.
static stave_status widen(void *pointer, size_t size, column_span own, int64_t all) {
    char *before, *after;
    memcpy((void *)&before, pointer, sizeof before);
    if (!before) return STAVE_OK;
    TRY(host_allocate((void *)&after, all, size));
    memcpy(after + own.first * size, before, own.count * size);
    free(before);
    memcpy(pointer, (void *)&after, sizeof after);
    return STAVE_OK;
}

static stave_status fill_with_empty(char **texts, int64_t count) {
    for (int64_t c = 0; texts && c < count; c++)
        if (!texts[c]) TRY(host_copy_text(&texts[c], ""));
    return STAVE_OK;
}

// Makes the shard's columns count from `first`, among the `all` columns of all parties.
static stave_status renumber_columns(shard *data, int64_t first, int64_t all) {
    const column_span own = {first, data->schema.columns};
    if (!all || all > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT,
                    "the parties have %lld features in all, but training needs from 1 to %lld",
                    (long long)all, (long long)MAX_COLUMNS);
    TRY(widen((void *)&data->schema.names, sizeof *data->schema.names, own, all));
    TRY(widen((void *)&data->schema.variants, sizeof *data->schema.variants, own, all));
    TRY(widen((void *)&data->schema.categories, sizeof *data->schema.categories, own, all));
    data->schema.columns = all;
    data->unseen_columns.before = own.first;
    data->unseen_columns.after = all - own.first - own.count;
    TRY(fill_with_empty(data->schema.names, all));
    TRY(fill_with_empty(data->schema.variants, all));
    for (int64_t c = 0; c < shard_columns(data); c++) data->global_column[c] += (int32_t)own.first;
    for (int64_t i = 0; i < data->splittable_count; i++) data->splittable[i] += (int32_t)own.first;
    return STAVE_OK;
}

// Collective. Lists all parties' columns that can be split, since column sampling draws from that
// list. `sizes` is scratch space, with an item for each party.
static stave_status gather_splittable(shard *data, int64_t *sizes) {
    const int64_t item = sizeof *data->splittable;
    void *all;
    TRY(comm_allgather_sized(data->ranks, data->splittable, data->splittable_count * item, &all,
                             sizes));
    free(data->splittable);
    data->splittable = all;
    data->splittable_count = 0;
    for (int party = 0; party < comm_size(data->ranks); party++) {
        for (int64_t c = 0; party == comm_rank(data->ranks) && c < shard_columns(data); c++)
            data->splittable_place[c] += (int32_t)data->splittable_count;
        data->splittable_count += sizes[party] / item;
    }
    return STAVE_OK;
}

stave_status party_first_columns(comm *job, int64_t own_columns, int64_t **first_column) {
    TRY(ALLOCATE(*first_column, comm_size(job) + 1));
    int64_t *first = *first_column;
    TRY(comm_allgather(job, &own_columns, sizeof own_columns, first + 1));
    for (int party = 0; party < comm_size(job); party++) first[party + 1] += first[party];
    return STAVE_OK;
}

// Collective. Numbers the columns across all parties, in rank order.
static stave_status number_columns(shard *data) {
    comm *job = data->ranks;
    int64_t *first = NULL, *sizes = NULL;
    stave_status status = party_first_columns(job, data->schema.columns, &first);
    if (!status)
        status =
            comm_agree(job, renumber_columns(data, first[comm_rank(job)], first[comm_size(job)]));
    if (!status) status = ALLOCATE(sizes, comm_size(job));
    if (!status) status = gather_splittable(data, sizes);
    free(first);
    free(sizes);
    return status;
}

// Collective. Hands a shard that was built alone, with the outcome `status`, to the federated job.
static stave_status join_job(comm *job, stave_status status, shard *data) {
    TRY(comm_agree(job, status));
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): comm_agree() never clears a failure.
    data->ranks = data->meta.ranks = job;
    return shard_share_flags(data);
}

static stave_status free_if_failed(stave_status status, shard **data) {
    if (!status) return STAVE_OK;
    shard_free(*data);
    *data = NULL;
    return status;
}

stave_status party_shard_build(table *source, const stave_options *options, shard **out) {
    *out = NULL;
    TRY(prepare_table(source, options));
    stave_status status = shard_build_partial(source, options, out);
    status = join_job(table_job(source), status, *out);
    if (!status) status = number_columns(*out);
    return free_if_failed(status, out);
}

stave_status party_shard_build_like(table *source, const shard *training, int holder, shard **out) {
    *out = NULL;
    TRY(label_holder_check_rows(source, holder));
    const stave_status status = shard_build_like(source, training, out);
    return free_if_failed(join_job(table_job(source), status, *out), out);
}
