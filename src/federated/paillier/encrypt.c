// Encrypts and decrypts with the private key. The device takes powers modulo p^2 and q^2, and the
// host joins the two results by the Chinese remainder theorem.
#include "base/interrupt.h"
#include "base/parallel.h"
#include "federated/paillier/key.h"

// Decryption takes its exponent this many bits at a time.
enum { WINDOW_BITS = 4, WINDOW_POWERS = 1 << WINDOW_BITS, GRAIN_PLAINTEXTS = 16 };

static stave_status check_layout(const paillier_key *key, paillier_layout layout, int slots) {
    if (!key->is_private) return FAIL(STAVE_ERROR_USAGE, "this needs the private key");
    int64_t bits = 0;
    for (int f = 0; f < layout.count; f++) {
        const paillier_field field = layout.fields[f];
        if (field.bits < 1 || field.bits > 63 + field.is_signed)
            return FAIL(STAVE_ERROR_USAGE, "a plaintext's field cannot have %d bits", field.bits);
        bits += field.bits;
    }
    const int most = paillier_plaintext_bits(paillier_bits(key));
    if (slots < 1 || bits < 1 || bits > most / slots)
        return FAIL(STAVE_ERROR_USAGE, "%d slots of %lld bits do not fit a plaintext of %d bits",
                    slots, (long long)bits, most);
    return STAVE_OK;
}

// Returns whether every value fits its field.
static bool pack_fields(mpz_ptr plaintext, paillier_layout layout, const int64_t *values) {
    mpz_set_ui(plaintext, 0);
    for (int f = layout.count - 1; f >= 0; f--) {
        const paillier_field field = layout.fields[f];
        const int64_t above = values[f] >> (field.bits - field.is_signed);
        if (above != 0 && !(field.is_signed && above == -1)) return false;
        mpz_mul_2exp(plaintext, plaintext, field.bits);
        if (values[f] < 0)
            mpz_sub_ui(plaintext, plaintext, -(uint64_t)values[f]);
        else
            mpz_add_ui(plaintext, plaintext, values[f]);
    }
    return true;
}

// Takes the lowest fields off the plaintext.
static void unpack_fields(mpz_ptr plaintext, paillier_layout layout, int64_t *values) {
    for (int f = 0; f < layout.count; f++) {
        const paillier_field field = layout.fields[f];
        const uint64_t mask = UINT64_MAX >> (64 - field.bits), size = mpz_get_ui(plaintext);
        const uint64_t low = (mpz_sgn(plaintext) < 0 ? -size : size) & mask;
        const bool negative = field.is_signed && low >> (field.bits - 1);
        values[f] = (int64_t)(negative ? low | ~mask : low);
        mpz_fdiv_q_2exp(plaintext, plaintext, field.bits);
        if (negative) mpz_add_ui(plaintext, plaintext, 1);
    }
}

// A batch's numbers modulo n^2 are in the first host buffer. The second has those modulo p^2, and
// after them those modulo q^2.
typedef struct {
    const paillier_key *key;
    paillier_layout layout;
    int slots;
    int64_t count;
    const int64_t *in;
    int64_t *out;
    bool overflows;
} plaintext_batch;

static char *residue_at(const plaintext_batch *batch, int prime, int64_t i) {
    const paillier_key *key = batch->key;
    return ring_at(&key->primes[prime].r, key->work.host[1], prime * batch->count + i);
}

// Sets y to the number that is x modulo a and y modulo b, given 1 / b modulo a. It spoils x.
static void join_residues(mpz_ptr x, mpz_ptr y, mpz_srcptr a, mpz_srcptr b, mpz_srcptr inverse) {
    mpz_sub(x, x, y);
    mpz_mul(x, x, inverse);
    mpz_mod(x, x, a);
    mpz_addmul(y, x, b);
}

// A ciphertext is (1 + plaintext * n) times a power of h^n.
static void encrypt_range(void *context, loop_range range) {
    plaintext_batch *batch = context;
    const paillier_key *key = batch->key;
    const prime_part *p = &key->primes[0], *q = &key->primes[1];
    mpz_t x, y, spare;
    INTEGERS_INIT(x, y, spare);
    for (int64_t i = range.begin; i < range.end; i++) {
        ring_read(&p->r, residue_at(batch, 0, i), x, spare);
        ring_read(&q->r, residue_at(batch, 1, i), y, spare);
        join_residues(x, y, p->r.square, q->r.square, p->other_square_inverse);
        if (!pack_fields(x, batch->layout, batch->in + i * batch->layout.count))
            parallel_set(&batch->overflows);
        ring_write_shifted(&key->r, ring_at(&key->r, key->work.host[0], i), y, x, spare);
    }
    INTEGERS_WIPE(x, y, spare);
}

stave_status paillier_encrypt(ciphertexts to, paillier_layout layout, const int64_t *values) {
    paillier_key *key = to.key;
    const workspace *work = &key->work;
    TRY(check_layout(key, layout, 1));
    key->encryptions += to.count;
    for (prime_part *part = key->primes; part < key->primes + 2; part++)
        TRY(power_table_prepare(&part->noise, &part->r, key->h, key->r.m, paillier_bits(key) / 2,
                                key->encryptions));
    const int64_t most = min_i64(work->host_capacity, power_table_batch(&key->primes[0].noise));
    plaintext_batch batch = {.key = key, .layout = layout};
    for (int64_t first = 0; first < to.count; first += most) {
        TRY(interrupt_check());
        batch.count = min_i64(most, to.count - first);
        batch.in = values + first * layout.count;
        const uint16_t *digits = power_table_draw(&key->primes[0].noise, batch.count);
        for (int prime = 0; prime < 2; prime++) {
            const prime_part *part = &key->primes[prime];
            power_table_raise(&part->noise, work->scratch[1], digits, batch.count);
            TRY(ring_download(&part->r, residue_at(&batch, prime, 0), work->scratch[1],
                              batch.count));
        }
        parallel_for(work->dev->threads, batch.count, GRAIN_PLAINTEXTS, encrypt_range, &batch);
        if (batch.overflows)
            return FAIL(STAVE_ERROR_USAGE, "a value to encrypt does not fit its field");
        TRY(ring_upload(&key->r, ring_at(&key->r, to.numbers, first), work->host[0], batch.count));
    }
    return device_wait(work->dev);
}

static void split_range(void *context, loop_range range) {
    const plaintext_batch *batch = context;
    const paillier_key *key = batch->key;
    mpz_t x, y, spare;
    INTEGERS_INIT(x, y, spare);
    for (int64_t i = range.begin; i < range.end; i++) {
        ring_read(&key->r, ring_at(&key->r, key->work.host[0], i), x, spare);
        mpz_set(y, x);
        ring_write(&key->primes[0].r, residue_at(batch, 0, i), x, spare);
        ring_write(&key->primes[1].r, residue_at(batch, 1, i), y, spare);
    }
    INTEGERS_WIPE(x, y, spare);
}

// Raises numbers in host memory to the power p - 1, modulo p^2.
static stave_status remove_noise(const ring *r, char *residues, int64_t count) {
    workspace *work = r->work;
    TRY(ring_upload(r, ring_at(r, work->scratch[0], count), residues, count));
    TRY(fill_powers(r, work->scratch[0], count, WINDOW_POWERS));
    const int steps = r->form.bits / WINDOW_BITS;
    uint16_t *digits = stage_buffer(&work->lists);
    for (int step = 0, bit = 0; step < steps; step++, bit += WINDOW_BITS)
        digits[step] = (mpz_getlimbn(r->m, bit / 64) >> bit % 64) % WINDOW_POWERS;
    digits[0]--;
    const factors of = {.kind = FACTORS_OF_ITEM,
                        .from = in_order(work->scratch[0]),
                        .digits = stage_send(&work->lists, steps * (int64_t)sizeof *digits),
                        .steps = steps,
                        .squarings = WINDOW_BITS,
                        .count = count};
    work->ops->multiply_factors(&r->form, work->scratch[1], &of);
    return ring_download(r, residues, work->scratch[1], count);
}

// That power is 1 - plaintext * q * p, which gives the plaintext modulo p.
static void read_plaintext(const prime_part *part, const char *power, mpz_ptr x, mpz_ptr spare) {
    ring_read(&part->r, power, x, spare);
    mpz_tdiv_q(spare, x, part->r.m);
    mpz_mul(x, spare, part->other_inverse);
    mpz_neg(x, x);
    mpz_mod(x, x, part->r.m);
}

static void decrypt_range(void *context, loop_range range) {
    plaintext_batch *batch = context;
    const prime_part *p = &batch->key->primes[0], *q = &batch->key->primes[1];
    mpz_t x, y, spare;
    INTEGERS_INIT(x, y, spare);
    for (int64_t i = range.begin; i < range.end; i++) {
        read_plaintext(p, residue_at(batch, 0, i), x, spare);
        read_plaintext(q, residue_at(batch, 1, i), y, spare);
        join_residues(x, y, p->r.m, q->r.m, p->other_inverse);
        mpz_sub(x, y, batch->key->r.m);
        mpz_ptr plaintext = mpz_cmpabs(x, y) < 0 ? x : y; // above n / 2, it is negative
        for (int64_t slot = i * batch->slots; slot < (i + 1) * batch->slots; slot++)
            unpack_fields(plaintext, batch->layout, batch->out + slot * batch->layout.count);
        if (mpz_sgn(plaintext)) parallel_set(&batch->overflows);
    }
    INTEGERS_WIPE(x, y, spare);
}

stave_status paillier_decrypt(ciphertexts from, paillier_layout layout, int slots,
                              int64_t *values) {
    const paillier_key *key = from.key;
    const workspace *work = &key->work;
    TRY(check_layout(key, layout, slots));
    // A number modulo p^2 is half as long as those that the scratch array is measured in.
    const int64_t most = min_i64(2 * work->capacity / WINDOW_POWERS,
                                 workspace_batch(work, paillier_bits(key) / 2, 0));
    plaintext_batch batch = {.key = key, .layout = layout, .slots = slots};
    for (int64_t first = 0; first < from.count; first += most) {
        batch.count = min_i64(most, from.count - first);
        batch.out = values + first * slots * layout.count;
        TRY(ring_download(&key->r, work->host[0], ring_at(&key->r, from.numbers, first),
                          batch.count));
        parallel_for(work->dev->threads, batch.count, GRAIN_PLAINTEXTS, split_range, &batch);
        for (int prime = 0; prime < 2; prime++)
            TRY(remove_noise(&key->primes[prime].r, residue_at(&batch, prime, 0), batch.count));
        parallel_for(work->dev->threads, batch.count, GRAIN_PLAINTEXTS, decrypt_range, &batch);
        if (batch.overflows)
            return FAIL(STAVE_ERROR_INPUT,
                        "a decrypted sum does not fit its fields, so it was not formed as agreed");
    }
    return STAVE_OK;
}
