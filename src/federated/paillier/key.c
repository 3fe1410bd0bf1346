// Makes, exports, imports and frees Paillier keys, and allocates their arrays.
#include "federated/paillier/key.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/memory.h"

// With 25 rounds, GMP runs the Baillie-PSW test and then one of Miller and Rabin.
enum { PRIME_ROUNDS = 25, COFACTOR_BITS = 64 };

static void draw_bits(mpz_ptr x, int bits) {
    const int64_t words = divide_up(bits, 64);
    randombytes_buf(mpz_limbs_write(x, words), (size_t)words * sizeof(mp_limb_t));
    mpz_limbs_finish(x, words);
    mpz_fdiv_r_2exp(x, x, bits);
}

// Its top three bits are set, so that a product of four has all of their bits.
static void draw_prime(mpz_ptr prime, int bits) {
    do {
        draw_bits(prime, bits);
        for (int bit = bits - 3; bit < bits; bit++) mpz_setbit(prime, bit);
        mpz_setbit(prime, 0);
    } while (!mpz_probab_prime_p(prime, PRIME_ROUNDS));
}

// Damgard, Jurik and Nielsen ask for p = q = 3 (mod 4) and gcd(p - 1, q - 1) = 2, and for an
// h = -x^2 that generates the numbers of Jacobi symbol 1. A random x all but surely gives one if
// (p - 1) / 2 and (q - 1) / 2 have no small factors. So p is 2 k r + 1, for a prime k of 64 bits
// and a long prime r. That is far quicker to find than a safe prime.
static stave_status draw_key_prime(mpz_ptr p, int bits) {
    mpz_t k, r;
    INTEGERS_INIT(k, r);
    draw_prime(r, bits - COFACTOR_BITS - 1);
    stave_status status;
    do {
        status = interrupt_check();
        draw_prime(k, COFACTOR_BITS);
        mpz_mul(p, k, r);
        mpz_mul_2exp(p, p, 1);
        mpz_add_ui(p, p, 1);
    } while (!status && !mpz_probab_prime_p(p, PRIME_ROUNDS));
    INTEGERS_WIPE(k, r);
    return status;
}

static bool is_usable_base(mpz_srcptr h, mpz_srcptr n, mpz_ptr spare) {
    mpz_add_ui(spare, h, 1);
    if (mpz_cmp_ui(h, 1) <= 0 || mpz_cmp(spare, n) >= 0) return false;
    mpz_gcd(spare, h, n);
    return mpz_cmp_ui(spare, 1) == 0;
}

static stave_status draw_key(int bits, mpz_ptr p, mpz_ptr q, mpz_ptr n, mpz_ptr h, mpz_ptr spare) {
    do {
        TRY(draw_key_prime(p, bits / 2));
        TRY(draw_key_prime(q, bits / 2));
        mpz_sub_ui(n, p, 1);
        mpz_sub_ui(spare, q, 1);
        mpz_gcd(spare, spare, n);
    } while (mpz_cmp_ui(spare, 2) != 0);
    mpz_mul(n, p, q);
    do {
        draw_bits(spare, bits + 128);
        mpz_mul(h, spare, spare);
        mpz_neg(h, h);
        mpz_mod(h, h, n);
    } while (!is_usable_base(h, n, spare));
    return STAVE_OK;
}

static stave_status open_public(paillier_key **opened, device *dev, mpz_srcptr n, mpz_srcptr h) {
    TRY(ALLOCATE(*opened, 1));
    paillier_key *key = *opened;
    INTEGERS_INIT(key->h);
    for (int i = 0; i < 2; i++)
        INTEGERS_INIT(key->primes[i].other_inverse, key->primes[i].other_square_inverse);
    mpz_set(key->h, h);
    TRY(workspace_open(&key->work, dev, (int)mpz_sizeinbase(n, 2)));
    return ring_open(&key->r, &key->work, n);
}

static stave_status open_private(paillier_key *key, mpz_srcptr p, mpz_srcptr q) {
    TRY(ring_open(&key->primes[0].r, &key->work, p));
    TRY(ring_open(&key->primes[1].r, &key->work, q));
    for (int i = 0; i < 2; i++) {
        prime_part *own = &key->primes[i];
        const ring *other = &key->primes[1 - i].r;
        mpz_invert(own->other_inverse, other->m, own->r.m);
        mpz_invert(own->other_square_inverse, other->square, own->r.square);
    }
    key->is_private = true;
    return STAVE_OK;
}

static stave_status start_sodium(void) {
    return sodium_init() < 0 ? FAIL(STAVE_ERROR_IO, "libsodium could not start") : STAVE_OK;
}

static stave_status free_on_failure(paillier_key **key, stave_status status) {
    if (!status) return STAVE_OK;
    paillier_free(*key);
    *key = NULL;
    return status;
}

stave_status paillier_generate(device *dev, int bits, paillier_key **key) {
    *key = NULL;
    if (bits != 2048 && bits != 3072)
        return FAIL(STAVE_ERROR_USAGE, "a key must have 2048 or 3072 bits, not %d", bits);
    TRY(start_sodium());
    mpz_t p, q, n, h, spare;
    INTEGERS_INIT(p, q, n, h, spare);
    stave_status status = draw_key(bits, p, q, n, h, spare);
    if (!status) status = open_public(key, dev, n, h);
    if (!status) status = open_private(*key, p, q);
    INTEGERS_WIPE(p, q, n, h, spare);
    return free_on_failure(key, status);
}

void paillier_export_key(const paillier_key *key, uint8_t *bytes) {
    const int64_t size = paillier_bits(key) / 8;
    integer_to_bytes(key->r.m, bytes, size);
    integer_to_bytes(key->h, bytes + size, size);
}

static stave_status refuse_key_length(int64_t bits) {
    return FAIL(STAVE_ERROR_INPUT,
                "the other party's key has %lld bits, and Stave accepts only 2048 or 3072",
                (long long)bits);
}

stave_status paillier_import_key(device *dev, const uint8_t *bytes, int64_t size,
                                 paillier_key **key) {
    *key = NULL;
    if (size != paillier_key_bytes(2048) && size != paillier_key_bytes(3072))
        return refuse_key_length(size * 4);
    TRY(start_sodium());
    mpz_t n, h, spare;
    INTEGERS_INIT(n, h, spare);
    integer_from_bytes(n, bytes, size / 2);
    integer_from_bytes(h, bytes + size / 2, size / 2);
    const int64_t bits = (int64_t)mpz_sizeinbase(n, 2);
    stave_status status;
    if (bits < 2048)
        status = refuse_key_length(bits);
    else if (bits != size * 4 || mpz_even_p(n) || !is_usable_base(h, n, spare))
        status = FAIL(STAVE_ERROR_INPUT, "the other party's key is not a valid Paillier key");
    else
        status = open_public(key, dev, n, h);
    INTEGERS_WIPE(n, h, spare);
    return free_on_failure(key, status);
}

void paillier_free(paillier_key *key) {
    if (!key) return;
    for (int i = 0; i < 2; i++) {
        power_table_close(&key->primes[i].noise);
        ring_close(&key->primes[i].r);
        INTEGERS_WIPE(key->primes[i].other_inverse, key->primes[i].other_square_inverse);
    }
    power_table_close(&key->noise);
    ring_close(&key->r);
    INTEGERS_WIPE(key->h);
    workspace_close(&key->work);
    free(key);
}

int paillier_bits(const paillier_key *key) {
    return key->r.form.bits;
}

int64_t paillier_device_bytes(const paillier_key *key) {
    return key->r.form.bytes;
}

stave_status paillier_allocate(paillier_key *key, const void *owner, int64_t count,
                               ciphertexts *array) {
    *array = (ciphertexts){.key = key, .count = count};
    if (count < 0 || count > INT32_MAX)
        return FAIL(STAVE_ERROR_MEMORY, "an array cannot hold %lld ciphertexts", (long long)count);
    return DEVICE_ALLOCATE(key->work.dev, owner, array->numbers, count * key->r.form.bytes);
}

stave_status key_check_input(ciphertexts to, ciphertexts from, int64_t used) {
    if (to.key != from.key)
        return FAIL(STAVE_ERROR_USAGE, "ciphertexts of different keys cannot be combined");
    if (used > from.count)
        return FAIL(STAVE_ERROR_USAGE, "%lld ciphertexts are needed from an array of %lld",
                    (long long)used, (long long)from.count);
    return STAVE_OK;
}
