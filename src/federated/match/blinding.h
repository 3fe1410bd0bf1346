// The steps of Diffie-Hellman private set intersection, on ristretto255.
//
// A party blinds an ID by hashing it to a point, and multiplying that by a secret. Two parties that
// each blind the other's points again get equal points for equal IDs, and learn nothing from the
// rest. The long steps honour interrupt_check().
#pragma once

#include "data/table/word_set.h"

BEGIN_C

enum { BLINDED_ID_BYTES = 32 };

BEGIN_UNPADDED
typedef struct {
    uint8_t bytes[BLINDED_ID_BYTES]; // they are sent as they are
} blinded_id;
END_UNPADDED

typedef struct {
    uint8_t bytes[32];
} blinding_key;

// Draws a secret from the system's generator. Wipe it after use.
stave_status blinding_key_create(blinding_key *key);
void blinding_key_wipe(blinding_key *key);
// The key that removes what `key` added.
void blinding_key_invert(const blinding_key *key, blinding_key *inverse);

// Fills `blinded`, which has an item for each ID.
stave_status blind_ids(const blinding_key *key, const word_set *ids, int threads,
                       blinded_id *blinded);
// Blinds another party's points again, in place. Fails if one is not a valid point.
stave_status reblind_ids(const blinding_key *key, blinded_id *blinded, int64_t count, int threads);
// Sorts the points, so that their order says nothing of the file's. rows[i] becomes the index that
// the point now at i had before.
stave_status shuffle_blinded_ids(blinded_id *blinded, int64_t count, int32_t *rows);
// positions[i] becomes the index of wanted[i] in `list`, or -1. Fails if `list` repeats a point.
stave_status find_blinded_ids(const blinded_id *list, int64_t list_count, const blinded_id *wanted,
                              int64_t wanted_count, int32_t *positions);

END_C
