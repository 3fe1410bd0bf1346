// Blinds, shuffles and compares IDs for private set intersection, with libsodium.
#include "federated/match/blinding.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/parallel.h"

_Static_assert(sizeof(blinded_id) == crypto_core_ristretto255_BYTES, "it is one point");
_Static_assert(sizeof(blinding_key) == crypto_core_ristretto255_SCALARBYTES, "it is one scalar");

// A thread takes about a fifth of a second for this many, between checks for an interrupt.
enum { IDS_PER_STEP = 2048 };

stave_status blinding_key_create(blinding_key *key) {
    if (sodium_init() < 0) return FAIL(STAVE_ERROR_IO, "libsodium could not start");
    crypto_core_ristretto255_scalar_random(key->bytes);
    return STAVE_OK;
}

void blinding_key_wipe(blinding_key *key) {
    sodium_memzero(key, sizeof *key);
}

void blinding_key_invert(const blinding_key *key, blinding_key *inverse) {
    (void)crypto_core_ristretto255_scalar_invert(inverse->bytes, key->bytes); // it is never zero
}

// ---- Blinding ----

typedef struct {
    const blinding_key *key;
    const word_set *ids; // to hash first, or NULL
    blinded_id *points;
    int64_t first; // of this step
    bool invalid;
} blinding_loop;

static blinded_id hash_id(const word_set *ids, int64_t row) {
    static const char purpose[] = "Stave row ID, version 1";
    int64_t length;
    const char *id = word_set_at(ids, row, &length);
    unsigned char hash[crypto_core_ristretto255_HASHBYTES];
    crypto_generichash(hash, sizeof hash, (const unsigned char *)id, (size_t)length,
                       (const unsigned char *)purpose, sizeof purpose);
    blinded_id point;
    crypto_core_ristretto255_from_hash(point.bytes, hash);
    return point;
}

static void blind_range(void *context, loop_range range) {
    blinding_loop *loop = context;
    for (int64_t i = loop->first + range.begin; i < loop->first + range.end; i++) {
        const blinded_id point = loop->ids ? hash_id(loop->ids, i) : loop->points[i];
        if (crypto_scalarmult_ristretto255(loop->points[i].bytes, loop->key->bytes, point.bytes))
            parallel_set(&loop->invalid);
    }
}

static stave_status blind_all(blinding_loop loop, int64_t count, int threads) {
    const int64_t step = (int64_t)IDS_PER_STEP * threads;
    for (; loop.first < count; loop.first += step) {
        TRY(interrupt_check());
        parallel_for(threads, min_i64(step, count - loop.first), 1, blind_range, &loop);
        if (loop.invalid)
            return FAIL(STAVE_ERROR_COMM, "another party sent a blinded ID that is not valid");
    }
    return STAVE_OK;
}

stave_status blind_ids(const blinding_key *key, const word_set *ids, int threads,
                       blinded_id *blinded) {
    return blind_all((blinding_loop){.key = key, .ids = ids, .points = blinded}, ids->count,
                     threads);
}

stave_status reblind_ids(const blinding_key *key, blinded_id *blinded, int64_t count, int threads) {
    return blind_all((blinding_loop){.key = key, .points = blinded}, count, threads);
}

// ---- Shuffling and comparing ----

typedef struct {
    blinded_id point; // first, for compare_points()
    int32_t row;
} numbered_point;

static int compare_points(const void *a, const void *b) {
    return memcmp(a, b, sizeof(blinded_id));
}

stave_status shuffle_blinded_ids(blinded_id *blinded, int64_t count, int32_t *rows) {
    numbered_point *list;
    TRY(ALLOCATE(list, count));
    for (int32_t row = 0; row < count; row++) list[row] = (numbered_point){blinded[row], row};
    qsort(list, (size_t)count, sizeof *list, compare_points);
    for (int64_t i = 0; i < count; i++) {
        blinded[i] = list[i].point;
        rows[i] = list[i].row;
    }
    free(list);
    return STAVE_OK;
}

stave_status find_blinded_ids(const blinded_id *list, int64_t list_count, const blinded_id *wanted,
                              int64_t wanted_count, int32_t *positions) {
    word_set known = {0};
    stave_status status = STAVE_OK;
    for (int64_t i = 0; !status && i < list_count; i++)
        status = word_set_add(&known, &list[i], sizeof *list, NULL);
    if (!status && known.count < list_count)
        status = FAIL(STAVE_ERROR_COMM, "another party sent the same blinded ID twice");
    for (int64_t i = 0; !status && i < wanted_count; i++)
        positions[i] = word_set_find(&known, &wanted[i], sizeof *wanted);
    word_set_clear(&known);
    return status;
}
