// Matching IDs without showing them: Diffie-Hellman private set intersection on ristretto255.
//
// Each party hashes its IDs to points and multiplies them by a secret of its own. The lead and each
// other party then multiply each other's points as well, so that equal IDs give equal points, and
// the others give points that say nothing. Only the lead sees both lists that were multiplied
// twice.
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
    point hidden;
    int32_t row;
} listed_point;

typedef struct {
    id_match *match;
    bool leads;
    int threads;
    unsigned char secret[crypto_core_ristretto255_SCALARBYTES];
    int64_t *sizes;  // one a rank
    point *own;      // this party's list
    point *leading;  // the lead's list, on the others
    point *others;   // on the lead: their lists, end to end
    point *returned; // on the lead: its own list, as each of them multiplied it
} exchange;

static void hash_rows(void *context, loop_range range) {
    static const char purpose[] = "Stave row ID, version 1";
    const exchange *work = context;
    for (int64_t row = range.begin; row < range.end; row++) {
        int64_t length;
        const char *id = word_set_at(work->match->ids, row, &length);
        unsigned char hash[crypto_core_ristretto255_HASHBYTES];
        crypto_generichash(hash, sizeof hash, (const unsigned char *)id, (size_t)length,
                           (const unsigned char *)purpose, sizeof purpose);
        crypto_core_ristretto255_from_hash(work->own[row].bytes, hash);
    }
}

static void hash_ids(exchange *work) {
    parallel_for(work->threads, work->match->ids->count, 1, hash_rows, work);
}

typedef struct {
    const unsigned char *secret;
    point *points;
    bool *refused;
} multiply_loop;

static void multiply_points(void *context, loop_range range) {
    const multiply_loop loop = *(multiply_loop *)context;
    for (int64_t i = range.begin; i < range.end; i++) {
        const point before = loop.points[i];
        if (crypto_scalarmult_ristretto255(loop.points[i].bytes, loop.secret, before.bytes))
            parallel_set(loop.refused);
    }
}

static stave_status multiply(const exchange *work, point *points, int64_t count) {
    bool refused = false;
    parallel_for(work->threads, count, 1, multiply_points,
                 &(multiply_loop){work->secret, points, &refused});
    return refused ? FAIL(STAVE_ERROR_COMM, "a party sent a hidden ID that is not valid")
                   : STAVE_OK;
}

static int compare_points(const void *a, const void *b) {
    return memcmp(a, b, sizeof(point));
}

// The order of hidden points says nothing of the file's.
static stave_status shuffle(exchange *work) {
    const int32_t count = (int32_t)work->match->ids->count;
    listed_point *list;
    TRY(ALLOCATE(list, count));
    for (int32_t row = 0; row < count; row++) list[row] = (listed_point){work->own[row], row};
    qsort(list, (size_t)count, sizeof *list, compare_points);
    for (int32_t place = 0; place < count; place++) {
        work->own[place] = list[place].hidden;
        work->match->listed[place] = list[place].row;
    }
    free(list);
    return STAVE_OK;
}

static stave_status find_places(const exchange *work) {
    const id_match *match = work->match;
    const int64_t rows = match->ids->count;
    const point *theirs = work->others, *mine = work->returned;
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

// Collective. Each other party sends as many points as it has rows, or as the lead has.
static stave_status send_to_lead(exchange *work, const point *points, bool as_lead, point **all) {
    const id_match *match = work->match;
    for (int rank = 0; rank < comm_size(match->job); rank++) {
        const int64_t count = rank == match->lead ? 0 : match->rows[as_lead ? match->lead : rank];
        work->sizes[rank] = count * (int64_t)sizeof(point);
    }
    return gather_at_lead(match, points, work->sizes, (void *)all);
}

static stave_status intersect(exchange *work) {
    const id_match *match = work->match;
    const int64_t own_rows = match->ids->count, lead_rows = match->rows[match->lead];
    int64_t other_rows = -lead_rows;
    for (int rank = 0; rank < comm_size(match->job); rank++) other_rows += match->rows[rank];
    TRY(ALLOCATE(work->sizes, comm_size(match->job)));
    TRY(ALLOCATE(work->own, own_rows));
    TRY(ALLOCATE(work->leading, work->leads ? 0 : lead_rows));
    hash_ids(work);
    TRY(multiply(work, work->own, own_rows));
    if (!work->leads) TRY(shuffle(work));
    TRY(send_to_lead(work, work->own, false, &work->others));
    TRY(comm_broadcast(match->job, UNPADDED(work->leads ? work->own : work->leading),
                       lead_rows * (int64_t)sizeof(point), match->lead));
    TRY(work->leads ? multiply(work, work->others, other_rows)
                    : multiply(work, work->leading, lead_rows));
    TRY(send_to_lead(work, work->leading, true, &work->returned));
    return work->leads ? find_places(work) : STAVE_OK;
}

stave_status match_privately(id_match *match) {
    if (sodium_init() < 0) return FAIL(STAVE_ERROR_IO, "libsodium could not start");
    exchange work = {.match = match,
                     .leads = comm_rank(match->job) == match->lead,
                     .threads = comm_device(match->job)->threads};
    crypto_core_ristretto255_scalar_random(work.secret);
    const stave_status status = intersect(&work);
    sodium_memzero(work.secret, sizeof work.secret);
    free(work.sizes);
    free(work.own);
    free(work.leading);
    free(work.others);
    free(work.returned);
    return status;
}
