// Matches the ranks' IDs by sending them all to the rank that leads the join.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table/join/join.h"

stave_status gather_at_lead(const id_match *match, const void *mine, const int64_t *sizes,
                            void *all) {
    const int rank = comm_rank(match->job), size = comm_size(match->job);
    int64_t *send, total = 0;
    for (int r = 0; rank == match->lead && r < size; r++) total += sizes[r];
    TRY(host_allocate(all, total, 1));
    TRY(ALLOCATE(send, 2 * (int64_t)size));
    send[match->lead] = sizes[rank];
    const int64_t *receive = rank == match->lead ? sizes : send + size;
    const stave_status status = comm_exchange(match->job, mine, send, *(void **)all, receive);
    free(send);
    return status;
}

static void find_places(id_match *match, const char *id) {
    for (int rank = 0; rank < comm_size(match->job); rank++)
        for (int32_t place = 0; rank != match->lead && place < match->rows[rank]; place++) {
            const int64_t length = (int64_t)strlen(id);
            const int32_t row = word_set_find(match->ids, id, length);
            if (row >= 0) match->places[rank * match->ids->count + row] = place;
            id += length + 1;
        }
}

stave_status match_openly(id_match *match) {
    const bool leads = comm_rank(match->job) == match->lead;
    const text_pool *own = &match->ids->pool;
    const int64_t bytes = leads ? 0 : own->size;
    int64_t *sizes;
    char *all = NULL;
    TRY(ALLOCATE(sizes, comm_size(match->job)));
    stave_status status = comm_allgather(match->job, &bytes, sizeof bytes, sizes);
    if (!status) status = gather_at_lead(match, own->bytes, sizes, (void *)&all);
    if (!status && leads) find_places(match, all);
    for (int32_t row = 0; !leads && row < match->ids->count; row++) match->listed[row] = row;
    free(sizes);
    free(all);
    return status;
}
