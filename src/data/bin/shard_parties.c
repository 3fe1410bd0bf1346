// Giving a party's private shard its place among all the parties' columns.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/bin/binning.h"

// Cuts and categories depend on which rows have a weight, and not on what it is.
static stave_status share_idle_rows(table *source, int holder) {
    comm *job = table_job(source);
    int64_t weighted = source->meta.weights != NULL;
    TRY(comm_broadcast(job, &weighted, sizeof weighted, holder));
    if (!weighted) return STAVE_OK;
    double *used;
    TRY(ALLOCATE(used, source->rows));
    const bool holds = comm_rank(job) == holder;
    if (holds && source->meta.weights)
        for (int64_t row = 0; row < source->rows; row++) used[row] = source->meta.weights[row] > 0;
    stave_status status = comm_broadcast(job, used, source->rows * (int64_t)sizeof *used, holder);
    if (!status && !holds) status = table_set_weights(source, used, source->rows);
    free(used);
    return status;
}

stave_status shard_meet_parties(table *source, int *holder) {
    comm *job = table_job(source);
    TRY(parties_find_holder(job, source->meta.labels.values != NULL, holder));
    if (*holder < 0)
        return comm_agree(job,
                          FAIL(STAVE_ERROR_USAGE, "no party has labels: name them with --label"));
    TRY(table_check_parties(source, *holder));
    return share_idle_rows(source, *holder);
}

// Moves an array's items to their place in one for all columns, and zeros the others.
static stave_status spread_out(void *pointer, size_t size, column_span own, int64_t all) {
    char *before, *after;
    memcpy((void *)&before, pointer, sizeof before);
    if (!before) return STAVE_OK;
    TRY(host_allocate((void *)&after, all, size));
    memcpy(after + own.first * size, before, own.count * size);
    free(before);
    memcpy(pointer, (void *)&after, sizeof after);
    return STAVE_OK;
}

static stave_status renumber(shard *data) {
    const int64_t all = data->parties.first_column[data->parties.count];
    const column_span own = party_span(&data->parties, all);
    if (!all || all > MAX_COLUMNS)
        return FAIL(STAVE_ERROR_INPUT, "the parties have %lld features, and must have 1 to %lld",
                    (long long)all, (long long)MAX_COLUMNS);
    TRY(spread_out((void *)&data->schema.names, sizeof *data->schema.names, own, all));
    TRY(spread_out((void *)&data->schema.categories, sizeof *data->schema.categories, own, all));
    data->schema.columns = all;
    for (int64_t c = 0; data->schema.names && c < all; c++)
        if (!data->schema.names[c]) TRY(host_copy_text(&data->schema.names[c], ""));
    for (int64_t c = 0; c < shard_columns(data); c++) data->global_column[c] += (int32_t)own.first;
    for (int64_t i = 0; i < data->splittable_count; i++) data->splittable[i] += (int32_t)own.first;
    return STAVE_OK;
}

// Collective. Trees sample from all parties' columns that can be split.
static stave_status gather_splittable(shard *data, int64_t *sizes) {
    const int64_t item = sizeof *data->splittable;
    void *all;
    TRY(comm_allgather_sized(data->ranks, data->splittable, data->splittable_count * item, &all,
                             sizes));
    free(data->splittable);
    data->splittable = all;
    data->splittable_count = 0;
    for (int party = 0; party < data->parties.count; party++) {
        for (int64_t c = 0; party == data->parties.rank && c < shard_columns(data); c++)
            data->splittable_place[c] += (int32_t)data->splittable_count;
        data->splittable_count += sizes[party] / item;
    }
    return STAVE_OK;
}

stave_status shard_join_parties(shard *data, int holder) {
    comm *job = data->ranks = data->meta.ranks = comm_public(data->ranks);
    party_map *map = &data->parties;
    *map = (party_map){comm_size(job), comm_rank(job), holder, NULL};
    TRY(ALLOCATE(map->first_column, map->count + 1));
    TRY(comm_allgather(job, &data->schema.columns, sizeof(int64_t), map->first_column + 1));
    for (int party = 0; party < map->count; party++)
        map->first_column[party + 1] += map->first_column[party];
    TRY(comm_agree(job, renumber(data)));
    int64_t *sizes;
    TRY(ALLOCATE(sizes, map->count));
    const stave_status status = gather_splittable(data, sizes);
    free(sizes);
    return status;
}
