// The integers modulo m^2 on a device, and their conversion from and to GMP's.
//
// On the host, a number has the device's layout of two digits, but lacks Montgomery's factor R.
#pragma once

#include "federated/paillier/integers.h"
#include "federated/paillier/workspace.h"

typedef struct {
    workspace *work;
    montgomery form;
    mpz_t m, square;
    mpz_t r_squared; // modulo m^2
    char *constants; // device memory
} ring;

// `m` is odd, and has exactly as many bits as a key or one of its primes.
stave_status ring_open(ring *r, workspace *work, mpz_srcptr m);
// Wipes it. A zeroed ring may be closed.
void ring_close(ring *r);

static inline char *ring_at(const ring *r, char *numbers, int64_t index) {
    return numbers + index * r->form.bytes;
}

static inline operand in_order(const char *numbers) {
    return (operand){.numbers = numbers};
}

static inline void ring_multiply(const ring *r, char *to, operand a, operand b, int64_t count) {
    r->work->ops->multiply(&r->form, to, a, b, count);
}

// These three work on host memory, on any thread, and spoil `spare`. Writing also spoils x, which
// may have any size.
void ring_write(const ring *r, char *number, mpz_ptr x, mpz_ptr spare);
// Writes x (1 + m * k), which adds k to the plaintext where m is n.
void ring_write_shifted(const ring *r, char *number, mpz_ptr x, mpz_srcptr k, mpz_ptr spare);
void ring_read(const ring *r, const char *number, mpz_ptr x, mpz_ptr spare);

// Both wait for the device. Downloading uses the second scratch array, which `from` may be.
stave_status ring_upload(const ring *r, char *to, const char *host, int64_t count);
stave_status ring_download(const ring *r, char *host, const char *from, int64_t count);

// Inverts the first `count` numbers of the first scratch array into the second, with three products
// each and one inversion on the host. It fails if any has no inverse. With `check_only` it finds
// out only that, with one product each. `count` is at most ring_invert_batch().
stave_status ring_invert(const ring *r, int64_t count, bool check_only);
static inline int64_t ring_invert_batch(const ring *r) {
    return r->work->capacity / 2 - 32;
}
