// Converts ciphertexts to and from the bytes that parties exchange.
#include "base/interrupt.h"
#include "base/parallel.h"
#include "federated/paillier/key.h"

enum { GRAIN_CIPHERTEXTS = 64 };

typedef struct {
    const ring *r;
    int64_t size; // of a ciphertext on the wire
    uint8_t *out;
    const uint8_t *in;
    bool too_large;
} conversion;

static void export_range(void *context, loop_range range) {
    const conversion *batch = context;
    const ring *r = batch->r;
    mpz_t x, spare;
    INTEGERS_INIT(x, spare);
    for (int64_t i = range.begin; i < range.end; i++) {
        ring_read(r, ring_at(r, r->work->host[0], i), x, spare);
        integer_to_bytes(x, batch->out + i * batch->size, batch->size);
    }
    INTEGERS_WIPE(x, spare);
}

stave_status paillier_export(ciphertexts from, uint8_t *bytes) {
    const ring *r = &from.key->r;
    const workspace *work = r->work;
    conversion batch = {.r = r, .size = paillier_wire_bytes(r->form.bits)};
    for (int64_t first = 0; first < from.count; first += work->host_capacity) {
        const int64_t count = min_i64(work->host_capacity, from.count - first);
        TRY(interrupt_check());
        TRY(ring_download(r, work->host[0], ring_at(r, from.numbers, first), count));
        batch.out = bytes + first * batch.size;
        parallel_for(work->dev->threads, count, GRAIN_CIPHERTEXTS, export_range, &batch);
    }
    return STAVE_OK;
}

static void import_range(void *context, loop_range range) {
    conversion *batch = context;
    const ring *r = batch->r;
    mpz_t x, spare;
    INTEGERS_INIT(x, spare);
    for (int64_t i = range.begin; i < range.end; i++) {
        integer_from_bytes(x, batch->in + i * batch->size, batch->size);
        if (mpz_cmp(x, r->square) >= 0) parallel_set(&batch->too_large);
        ring_write(r, ring_at(r, r->work->host[0], i), x, spare);
    }
    INTEGERS_WIPE(x, spare);
}

stave_status paillier_import(ciphertexts to, const uint8_t *bytes) {
    const ring *r = &to.key->r;
    const workspace *work = r->work;
    conversion batch = {.r = r, .size = paillier_wire_bytes(r->form.bits)};
    for (int64_t first = 0; first < to.count; first += work->host_capacity) {
        const int64_t count = min_i64(work->host_capacity, to.count - first);
        TRY(interrupt_check());
        batch.in = bytes + first * batch.size;
        parallel_for(work->dev->threads, count, GRAIN_CIPHERTEXTS, import_range, &batch);
        if (batch.too_large)
            return FAIL(STAVE_ERROR_INPUT,
                        "a ciphertext is too large, so it was not made with this key");
        TRY(ring_upload(r, work->scratch[0], work->host[0], count));
        device_copy(work->dev, ring_at(r, to.numbers, first), work->scratch[0],
                    (size_t)(count * r->form.bytes));
        TRY(ring_invert(r, count, true));
    }
    return STAVE_OK;
}
