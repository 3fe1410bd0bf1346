// Matches the parties' IDs by Diffie-Hellman private set intersection, on ristretto255.
//
// Each party hashes its IDs to points of the curve, and blinds them by multiplying by a secret of
// its own. The lead and each other party then blind each other's points as well. After both
// blindings, equal IDs give equal points, and the other points reveal nothing. Only the lead sees
// both lists that were blinded twice, so only it can find the matches.
#include "federated/private_match.h"

#include <stdlib.h>

#include "base/memory.h"
#include "federated/match/blinding.h"

typedef struct {
    id_match *match;
    bool leads;
    int threads;
    blinding_key key;
    int64_t *sizes;        // one a rank
    blinded_id *own;       // this party's points
    blinded_id *lead_list; // on the other parties: the lead's points
    blinded_id *others;    // on the lead: the other parties' points, end to end
    blinded_id *returned;  // on the lead: its own points, as each other party blinded them
} intersection;

static stave_status find_places(const intersection *state) {
    const id_match *match = state->match;
    const int64_t rows = match->ids->count;
    const blinded_id *theirs = state->others, *mine = state->returned;
    for (int rank = 0; rank < comm_size(match->job); rank++) {
        if (rank == match->lead) continue;
        TRY(find_blinded_ids(theirs, match->rows[rank], mine, rows, match->places + rank * rows));
        theirs += match->rows[rank];
        mine += rows;
    }
    return STAVE_OK;
}

// Collective. Each other party sends the lead a list of points: one for each of its own rows or,
// with `leads_list`, one for each of the lead's.
static stave_status send_to_lead(intersection *state, const blinded_id *points, bool leads_list,
                                 blinded_id **all) {
    const id_match *match = state->match;
    for (int rank = 0; rank < comm_size(match->job); rank++) {
        const int64_t count =
            rank == match->lead ? 0 : match->rows[leads_list ? match->lead : rank];
        state->sizes[rank] = count * (int64_t)sizeof(blinded_id);
    }
    return gather_at_lead(match, points, state->sizes, (void *)all);
}

static stave_status intersect(intersection *state) {
    const id_match *match = state->match;
    const int64_t own_rows = match->ids->count, lead_rows = match->rows[match->lead];
    int64_t other_rows = -lead_rows;
    for (int rank = 0; rank < comm_size(match->job); rank++) other_rows += match->rows[rank];
    TRY(ALLOCATE(state->sizes, comm_size(match->job)));
    TRY(ALLOCATE(state->own, own_rows));
    TRY(ALLOCATE(state->lead_list, state->leads ? 0 : lead_rows));
    TRY(blinding_key_create(&state->key));
    TRY(blind_ids(&state->key, match->ids, state->threads, state->own));
    if (!state->leads) TRY(shuffle_blinded_ids(state->own, own_rows, match->listed));
    TRY(send_to_lead(state, state->own, false, &state->others));
    TRY(comm_broadcast(match->job, UNPADDED(state->leads ? state->own : state->lead_list),
                       lead_rows * (int64_t)sizeof(blinded_id), match->lead));
    TRY(state->leads ? reblind_ids(&state->key, state->others, other_rows, state->threads)
                     : reblind_ids(&state->key, state->lead_list, lead_rows, state->threads));
    TRY(send_to_lead(state, state->lead_list, true, &state->returned));
    return state->leads ? find_places(state) : STAVE_OK;
}

stave_status match_privately(id_match *match) {
    intersection state = {.match = match,
                          .leads = comm_rank(match->job) == match->lead,
                          .threads = comm_device(match->job)->threads};
    const stave_status status = intersect(&state);
    blinding_key_wipe(&state.key);
    free(state.sizes);
    free(state.own);
    free(state.lead_list);
    free(state.others);
    free(state.returned);
    return status;
}
