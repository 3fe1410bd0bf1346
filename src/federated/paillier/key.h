// The inside of a Paillier key.
#pragma once

#include "federated/paillier/paillier.h"
#include "federated/paillier/powers.h"

// What the private key holds for p, and likewise for q.
typedef struct {
    ring r;                     // modulo p^2
    power_table noise;          // for encrypting
    mpz_t other_inverse;        // 1 / q modulo p
    mpz_t other_square_inverse; // 1 / q^2 modulo p^2
} prime_part;

struct paillier_key {
    workspace work;
    ring r; // modulo n^2
    mpz_t h;
    power_table noise;                     // for re-randomising
    int64_t rerandomizations, encryptions; // so far
    bool is_private;
    prime_part primes[2];
};

// Fails unless both arrays belong to one key, and the indices from 0 to `used` are within `from`.
stave_status key_check_input(ciphertexts to, ciphertexts from, int64_t used);
