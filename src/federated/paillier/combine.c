// Adds, subtracts, packs and re-randomises arrays of ciphertexts, item by item.
#include "base/interrupt.h"
#include "federated/paillier/key.h"

enum { RERANDOMIZE_EXTRA_BITS = 128 };

typedef struct {
    ciphertexts array;
    const int32_t *indices;
} input;

// Makes operands of `count` items of each input, from `first` on.
static stave_status send_inputs(ciphertexts to, const input *inputs, int input_count, int64_t first,
                                int64_t count, operand *operands) {
    workspace *work = &to.key->work;
    TRY(interrupt_check());
    int32_t *list = stage_buffer(&work->lists);
    int64_t listed = 0;
    for (const input *in = inputs; in < inputs + input_count; in++) {
        TRY(key_check_input(to, in->array, in->indices ? 0 : first + count));
        if (!in->indices) continue;
        TRY(workspace_copy_indices(work, list + listed, in->indices + first, count,
                                   in->array.count));
        listed += count;
    }
    const int32_t *sent = stage_send(&work->lists, listed * (int64_t)sizeof *list);
    for (int i = 0; i < input_count; i++) {
        char *numbers = inputs[i].array.numbers;
        if (inputs[i].indices) {
            operands[i] = (operand){.numbers = numbers, .indices = sent};
            sent += count;
        } else {
            operands[i] = in_order(ring_at(&to.key->r, numbers, first));
        }
    }
    return STAVE_OK;
}

stave_status paillier_add(ciphertexts to, ciphertexts a, const int32_t *a_indices, ciphertexts b,
                          const int32_t *b_indices) {
    const ring *r = &to.key->r;
    const input inputs[] = {{a, a_indices}, {b, b_indices}};
    for (int64_t first = 0; first < to.count; first += r->work->capacity) {
        const int64_t count = min_i64(r->work->capacity, to.count - first);
        operand sent[2];
        TRY(send_inputs(to, inputs, 2, first, count, sent));
        ring_multiply(r, ring_at(r, to.numbers, first), sent[0], sent[1], count);
    }
    return device_wait(r->work->dev);
}

stave_status paillier_subtract(ciphertexts to, ciphertexts a, const int32_t *a_indices,
                               ciphertexts b, const int32_t *b_indices) {
    const ring *r = &to.key->r;
    const input inputs[] = {{a, a_indices}, {b, b_indices}};
    for (int64_t first = 0; first < to.count; first += ring_invert_batch(r)) {
        const int64_t count = min_i64(ring_invert_batch(r), to.count - first);
        operand sent[2];
        TRY(send_inputs(to, inputs, 2, first, count, sent));
        const factors copy = {.from = sent[1], .steps = 1, .count = count};
        r->work->ops->multiply_factors(&r->form, r->work->scratch[0], &copy);
        TRY(ring_invert(r, count, false));
        ring_multiply(r, ring_at(r, to.numbers, first), sent[0], in_order(r->work->scratch[1]),
                      count);
    }
    return device_wait(r->work->dev);
}

stave_status paillier_pack(ciphertexts to, ciphertexts from, const int32_t *indices, int slots,
                           int slot_bits) {
    const ring *r = &to.key->r;
    const int bits = paillier_plaintext_bits(r->form.bits);
    if (slots < 1 || slot_bits < 1 || slot_bits > bits / slots)
        return FAIL(STAVE_ERROR_USAGE, "%d slots of %d bits do not fit a plaintext of %d bits",
                    slots, slot_bits, bits);
    const int64_t most = workspace_batch(r->work, (slots - 1) * (slot_bits + 1) + 1,
                                         slots * (int64_t)sizeof *indices);
    const input in = {from, indices};
    for (int64_t first = 0; first < to.count; first += most) {
        factors of = {
            .steps = slots, .squarings = slot_bits, .count = min_i64(most, to.count - first)};
        TRY(send_inputs(to, &in, 1, first * slots, of.count * slots, &of.from));
        r->work->ops->multiply_factors(&r->form, ring_at(r, to.numbers, first), &of);
    }
    return device_wait(r->work->dev);
}

stave_status paillier_gather(ciphertexts to, ciphertexts from, const int32_t *indices) {
    return paillier_pack(to, from, indices, 1, 1);
}

stave_status paillier_rerandomize(ciphertexts array) {
    paillier_key *key = array.key;
    const ring *r = &key->r;
    key->rerandomizations += array.count;
    TRY(power_table_prepare(&key->noise, r, key->h, r->m, r->form.bits + RERANDOMIZE_EXTRA_BITS,
                            key->rerandomizations));
    const int64_t most = power_table_batch(&key->noise);
    for (int64_t first = 0; first < array.count; first += most) {
        const int64_t count = min_i64(most, array.count - first);
        char *numbers = ring_at(r, array.numbers, first), *noise = r->work->scratch[0];
        TRY(interrupt_check());
        power_table_raise(&key->noise, noise, power_table_draw(&key->noise, count), count);
        ring_multiply(r, numbers, in_order(numbers), in_order(noise), count);
    }
    return device_wait(r->work->dev);
}
