// Matches the parties' IDs by Diffie-Hellman private set intersection, on ristretto255.
//
// Each party hashes its IDs to points of the curve, and blinds them by multiplying by a secret of
// its own. The lead and each other party then blind each other's points as well. After both
// blindings, equal IDs give equal points, and the other points reveal nothing. Only the lead sees
// both lists that were blinded twice, so only it can find the matches.
#include "federated/private_match.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"

BEGIN_UNPADDED
typedef struct {
    unsigned char bytes[crypto_core_ristretto255_BYTES];
} point;
END_UNPADDED

typedef struct {
    point blinded;
    int32_t row;
} row_point;

typedef struct {
    id_match *match;
    bool leads;
    int threads;
    unsigned char secret[crypto_core_ristretto255_SCALARBYTES];
    int64_t *sizes;   // one a rank
    point *own;       // this party's points
    point *lead_list; // on the other parties: the lead's points
    point *others;    // on the lead: the other parties' points, end to end
    point *returned;  // on the lead: its own points, as each other party blinded them
} intersection;

static void hash_rows(void *context, loop_range range) {
    static const char purpose[] = "Stave row ID, version 1";
    const intersection *state = context;
    for (int64_t row = range.begin; row < range.end; row++) {
        int64_t length;
        const char *id = word_set_at(state->match->ids, row, &length);
        unsigned char hash[crypto_core_ristretto255_HASHBYTES];
        crypto_generichash(hash, sizeof hash, (const unsigned char *)id, (size_t)length,
                           (const unsigned char *)purpose, sizeof purpose);
        crypto_core_ristretto255_from_hash(state->own[row].bytes, hash);
    }
}

static void hash_ids(intersection *state) {
    parallel_for(state->threads, state->match->ids->count, 1, hash_rows, state);
}

typedef struct {
    const unsigned char *secret;
    point *points;
    bool *refused;
} blind_loop;

static void blind_points(void *context, loop_range range) {
    const blind_loop loop = *(blind_loop *)context;
    for (int64_t i = range.begin; i < range.end; i++) {
        const point before = loop.points[i];
        if (crypto_scalarmult_ristretto255(loop.points[i].bytes, loop.secret, before.bytes))
            parallel_set(loop.refused);
    }
}

static stave_status blind(const intersection *state, point *points, int64_t count) {
    bool refused = false;
    parallel_for(state->threads, count, 1, blind_points,
                 &(blind_loop){state->secret, points, &refused});
    return refused ? FAIL(STAVE_ERROR_COMM, "another party sent a blinded ID that is not a valid "
                                            "point; check that every party runs Stave unmodified")
                   : STAVE_OK;
}

static int compare_points(const void *a, const void *b) {
    return memcmp(a, b, sizeof(point));
}

// Sorts the blinded points, which hides the order of the rows in this party's file.
static stave_status shuffle(intersection *state) {
    const int32_t count = (int32_t)state->match->ids->count;
    row_point *list;
    TRY(ALLOCATE(list, count));
    for (int32_t row = 0; row < count; row++) list[row] = (row_point){state->own[row], row};
    qsort(list, (size_t)count, sizeof *list, compare_points);
    for (int32_t place = 0; place < count; place++) {
        state->own[place] = list[place].blinded;
        state->match->listed[place] = list[place].row;
    }
    free(list);
    return STAVE_OK;
}

static stave_status find_places(const intersection *state) {
    const id_match *match = state->match;
    const int64_t rows = match->ids->count;
    const point *theirs = state->others, *mine = state->returned;
    stave_status status = STAVE_OK;
    for (int rank = 0; !status && rank < comm_size(match->job); rank++) {
        if (rank == match->lead) continue;
        word_set list = {0};
        for (int64_t place = 0; !status && place < match->rows[rank]; place++)
            status = word_set_add(&list, theirs++, sizeof(point), NULL);
        for (int64_t row = 0; !status && row < rows; row++)
            match->places[rank * rows + row] = word_set_find(&list, mine++, sizeof(point));
        word_set_clear(&list);
    }
    return status;
}

// Collective. Each other party sends the lead a list of points: one for each of its own rows or,
// with `leads_list`, one for each of the lead's.
static stave_status send_to_lead(intersection *state, const point *points, bool leads_list,
                                 point **all) {
    const id_match *match = state->match;
    for (int rank = 0; rank < comm_size(match->job); rank++) {
        const int64_t count =
            rank == match->lead ? 0 : match->rows[leads_list ? match->lead : rank];
        state->sizes[rank] = count * (int64_t)sizeof(point);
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
    hash_ids(state);
    TRY(blind(state, state->own, own_rows));
    if (!state->leads) TRY(shuffle(state));
    TRY(send_to_lead(state, state->own, false, &state->others));
    TRY(comm_broadcast(match->job, UNPADDED(state->leads ? state->own : state->lead_list),
                       lead_rows * (int64_t)sizeof(point), match->lead));
    TRY(state->leads ? blind(state, state->others, other_rows)
                     : blind(state, state->lead_list, lead_rows));
    TRY(send_to_lead(state, state->lead_list, true, &state->returned));
    return state->leads ? find_places(state) : STAVE_OK;
}

stave_status match_privately(id_match *match) {
    if (sodium_init() < 0)
        return FAIL(STAVE_ERROR_IO, "libsodium, which matches the IDs, could not be initialised");
    intersection state = {.match = match,
                          .leads = comm_rank(match->job) == match->lead,
                          .threads = comm_device(match->job)->threads};
    crypto_core_ristretto255_scalar_random(state.secret);
    const stave_status status = intersect(&state);
    sodium_memzero(state.secret, sizeof state.secret);
    free(state.sizes);
    free(state.own);
    free(state.lead_list);
    free(state.others);
    free(state.returned);
    return status;
}
