// Moves integers modulo m^2 between GMP and a device, and inverts arrays of them.
#include "federated/paillier/ring.h"

// The places in `constants`. The first three are 1 / R, 1 and R in Montgomery's form.
enum { FROM_MONTGOMERY, ONE, TO_MONTGOMERY, MODULUS, CONSTANTS };

static void write_digit(const ring *r, char *digit, mpz_srcptr x) {
    const int bits = r->work->ops->limb_bits;
    for (int i = 0; i < r->form.limbs; i++) {
        const int word = i * bits / 64, shift = i * bits % 64;
        uint64_t limb = mpz_getlimbn(x, word) >> shift;
        if (shift) limb |= mpz_getlimbn(x, word + 1) << (64 - shift);
        if (bits == 64)
            ((uint64_t *)digit)[i] = limb;
        else
            ((uint32_t *)digit)[i] = limb & ((1U << bits) - 1);
    }
}

static void read_digit(const ring *r, const char *digit, mpz_ptr x) {
    const int bits = r->work->ops->limb_bits;
    mp_limb_t *words = mpz_limbs_write(x, r->form.limbs + 1);
    unsigned __int128 pending = 0;
    int count = 0, filled = 0;
    for (int i = 0; i < r->form.limbs; i++) {
        const uint64_t limb =
            bits == 64 ? ((const uint64_t *)digit)[i] : ((const uint32_t *)digit)[i];
        pending += (unsigned __int128)limb << filled;
        filled += bits;
        if (filled < 64) continue;
        words[count++] = (uint64_t)pending;
        pending >>= 64;
        filled -= 64;
    }
    words[count++] = (uint64_t)pending;
    mpz_limbs_finish(x, count);
}

void ring_write_shifted(const ring *r, char *number, mpz_ptr x, mpz_srcptr k, mpz_ptr spare) {
    mpz_fdiv_qr(spare, x, x, r->m);
    if (k) mpz_addmul(spare, x, k);
    mpz_neg(spare, spare);
    mpz_fdiv_r(spare, spare, r->m);
    write_digit(r, number, x);
    write_digit(r, number + r->form.bytes / 2, spare);
}

void ring_write(const ring *r, char *number, mpz_ptr x, mpz_ptr spare) {
    ring_write_shifted(r, number, x, NULL, spare);
}

void ring_read(const ring *r, const char *number, mpz_ptr x, mpz_ptr spare) {
    read_digit(r, number, x);
    read_digit(r, number + r->form.bytes / 2, spare);
    mpz_submul(x, spare, r->m);
    while (mpz_sgn(x) < 0) mpz_add(x, x, r->square); // each digit is below 2 m
}

stave_status ring_open(ring *r, workspace *work, mpz_srcptr m) {
    const int bits = (int)mpz_sizeinbase(m, 2), limbs = work->ops->limbs(bits);
    const int64_t bytes = workspace_number_bytes(work, bits);
    const mp_bitcnt_t r_bits = (mp_bitcnt_t)limbs * work->ops->limb_bits;
    *r = (ring){.work = work,
                .form = {.dev = work->dev, .bits = bits, .limbs = limbs, .bytes = bytes}};
    INTEGERS_INIT(r->m, r->square, r->r_squared);
    TRY(DEVICE_ALLOCATE(work->dev, r, r->constants, CONSTANTS * bytes));
    r->form.one = ring_at(r, r->constants, ONE);
    r->form.modulus = ring_at(r, r->constants, MODULUS);
    mpz_set(r->m, m);
    mpz_mul(r->square, m, m);
    mpz_setbit(r->r_squared, 2 * r_bits);
    mpz_mod(r->r_squared, r->r_squared, r->square);

    mpz_t x, spare;
    INTEGERS_INIT(x, spare);
    mpz_setbit(spare, 64);
    mpz_invert(x, m, spare);
    r->form.inverse = -mpz_get_ui(x);
    for (int power = FROM_MONTGOMERY; power <= TO_MONTGOMERY; power++) {
        mpz_ui_pow_ui(x, 2, power * r_bits);
        ring_write(r, ring_at(r, work->host[0], power), x, spare);
    }
    write_digit(r, ring_at(r, work->host[0], MODULUS), m);
    INTEGERS_WIPE(x, spare);
    device_copy(work->dev, r->constants, work->host[0], (size_t)(MODULUS * bytes + bytes / 2));
    return device_wait(work->dev);
}

void ring_close(ring *r) {
    if (!r->work) return;
    workspace_wipe(r->work, r->constants, CONSTANTS * r->form.bytes);
    device_release(r->work->dev, r);
    INTEGERS_WIPE(r->m, r->square, r->r_squared);
    sodium_memzero(r, sizeof *r);
}

static operand constant(const ring *r, int which) {
    return (operand){.numbers = ring_at(r, r->constants, which), .repeats = true};
}

static void copy_numbers(const ring *r, char *to, const char *from, int64_t count) {
    device_copy(r->work->dev, to, from, (size_t)(count * r->form.bytes));
}

stave_status ring_upload(const ring *r, char *to, const char *host, int64_t count) {
    copy_numbers(r, to, host, count);
    ring_multiply(r, to, in_order(to), constant(r, TO_MONTGOMERY), count);
    return device_wait(r->work->dev);
}

stave_status ring_download(const ring *r, char *host, const char *from, int64_t count) {
    ring_multiply(r, r->work->scratch[1], in_order(from), constant(r, FROM_MONTGOMERY), count);
    copy_numbers(r, host, r->work->scratch[1], count);
    return device_wait(r->work->dev);
}

static stave_status invert_on_host(const ring *r, char *to, const char *from) {
    char *number = r->work->host[0];
    copy_numbers(r, number, from, 1);
    TRY(device_wait(r->work->dev));
    mpz_t x, spare;
    INTEGERS_INIT(x, spare);
    ring_read(r, number, x, spare);
    const bool invertible = mpz_invert(x, x, r->square);
    mpz_mul(x, x, r->r_squared); // 1 / (x R) becomes R / x
    ring_write(r, number, x, spare);
    INTEGERS_WIPE(x, spare);
    if (!invertible)
        return FAIL(STAVE_ERROR_INPUT,
                    "a ciphertext has no inverse, so it was not made with this key");
    copy_numbers(r, to, number, 1);
    return device_wait(r->work->dev);
}

// Multiplies the numbers in pairs, inverts the products, and then uses 1 / x = y / (x y). The
// products follow the numbers in the array. An odd number in the middle has no partner.
static stave_status invert(const ring *r, char *to, char *from, int64_t count, bool check_only) {
    if (count == 1) return invert_on_host(r, to, from);
    const int64_t pairs = count / 2, half = count - pairs;
    char *products = ring_at(r, from, count), *inverses = ring_at(r, to, count);
    const operand first = in_order(from), second = in_order(ring_at(r, from, half));
    ring_multiply(r, products, first, second, pairs);
    copy_numbers(r, ring_at(r, products, pairs), ring_at(r, from, pairs), half - pairs);
    TRY(invert(r, inverses, products, half, check_only));
    if (check_only) return STAVE_OK;
    ring_multiply(r, to, in_order(inverses), second, pairs);
    ring_multiply(r, ring_at(r, to, half), in_order(inverses), first, pairs);
    copy_numbers(r, ring_at(r, to, pairs), ring_at(r, inverses, pairs), half - pairs);
    return STAVE_OK;
}

stave_status ring_invert(const ring *r, int64_t count, bool check_only) {
    return invert(r, r->work->scratch[1], r->work->scratch[0], count, check_only);
}
