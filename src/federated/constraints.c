// Reading a party's own constraints, and combining them with the other parties'.
#include "federated/constraints.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "federated/column_list.h"

static stave_status note_column(void *list, const char *name, bool found) {
    return party_list_add(list, name, found);
}

// Collective. Makes constraints over all parties' columns from those over this party's.
static stave_status combine(const shard *data, constraints *own, constraints *out) {
    const int64_t columns = data->schema.columns;
    const column_span span = shard_own_columns(data);
    int64_t any[] = {own->any_monotone, own->any_group};
    TRY(comm_max_host(data->ranks, any, 2));
    out->any_monotone = any[0];
    out->any_group = any[1];
    TRY(ALLOCATE(out->monotone, columns));
    if (own->monotone) memcpy(out->monotone + span.first, own->monotone, (size_t)span.count);
    if (!out->any_group) return STAVE_OK;
    out->group_words = own->group_words;
    TRY(comm_sum_host(data->ranks, &out->group_words, 1));
    for (int64_t i = 0; i < own->group_words; i++) own->groups[i].column += (int32_t)span.first;
    void *all = NULL;
    const stave_status status =
        comm_allgather_sized(data->ranks, UNPADDED(own->groups),
                             own->group_words * (int64_t)sizeof *own->groups, &all, NULL);
    out->groups = all;
    return status;
}

stave_status party_read_constraints(const shard *data, const stave_options *options,
                                    constraints *out) {
    constraints own = *out = (constraints){0};
    party_list listed = {0};
    const column_observer observer = {note_column, &listed};
    const stave_options monotone = {.monotone = options->monotone},
                        interactions = {.interactions = options->interactions};
    stave_status status = party_list_check(
        data->ranks, constraints_add_own(data, &monotone, &observer, &own), "monotone", &listed);
    if (!status)
        status =
            party_list_check(data->ranks, constraints_add_own(data, &interactions, &observer, &own),
                             "interactions", &listed);
    if (!status) status = combine(data, &own, out);
    free(own.monotone);
    free(own.groups);
    return status;
}
