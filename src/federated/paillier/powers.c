// Builds tables of powers, and raises their base to secret exponents.
#include "federated/paillier/powers.h"

#include "base/interrupt.h"
#include "base/parallel.h"

enum { LEAST_DIGIT_BITS = 4, CPU_DIGIT_BITS = 9, GPU_DIGIT_BITS = 11 };

stave_status fill_powers(const ring *r, char *numbers, int64_t count, int powers) {
    const operand one = {.numbers = r->form.one, .repeats = true};
    ring_multiply(r, numbers, one, one, count);
    for (int power = 2; power < powers; power++) {
        TRY(interrupt_check());
        ring_multiply(r, ring_at(r, numbers, power * count),
                      in_order(ring_at(r, numbers, (power - 1) * count)),
                      in_order(ring_at(r, numbers, count)), count);
    }
    return STAVE_OK;
}

// Stores the power for the digit 1 in each place.
static stave_status upload_places(const power_table *table, mpz_srcptr h, mpz_srcptr n) {
    const ring *r = table->r;
    mpz_t power, x, spare;
    INTEGERS_INIT(power, x, spare);
    mpz_powm(power, h, n, r->square);
    stave_status status = STAVE_OK;
    for (int64_t first = 0; first < table->digits && !status; first += r->work->host_capacity) {
        const int64_t count = min_i64(r->work->host_capacity, table->digits - first);
        for (int64_t place = 0; place < count; place++) {
            mpz_set(x, power);
            ring_write(r, ring_at(r, r->work->host[0], place), x, spare);
            mpz_powm_ui(power, power, 1UL << table->digit_bits, r->square);
        }
        status = ring_upload(r, ring_at(r, table->numbers, table->digits + first), r->work->host[0],
                             count);
    }
    INTEGERS_WIPE(power, x, spare);
    return status;
}

static int64_t table_bytes(const power_table *table) {
    return ((int64_t)table->digits << table->digit_bits) * table->r->form.bytes;
}

stave_status power_table_prepare(power_table *table, const ring *r, mpz_srcptr h, mpz_srcptr n,
                                 int exponent_bits, int64_t uses) {
    device *dev = r->work->dev;
    int bits = dev->kind == DEVICE_CUDA ? GPU_DIGIT_BITS : LEAST_DIGIT_BITS;
    while (bits < CPU_DIGIT_BITS && uses >= 8 << bits) bits++;
    if (table->numbers && bits == table->digit_bits) return STAVE_OK;
    power_table_close(table);
    table->r = r;
    table->digit_bits = bits;
    table->digits = (int)divide_up(exponent_bits, bits);
    TRY(DEVICE_ALLOCATE(dev, table, table->numbers, table_bytes(table)));
    stave_status status = upload_places(table, h, n);
    if (!status) status = fill_powers(r, table->numbers, table->digits, 1 << bits);
    if (status) power_table_close(table);
    return status;
}

void power_table_close(power_table *table) {
    if (!table->numbers) return;
    workspace_wipe(table->r->work, table->numbers, table_bytes(table));
    device_release(table->r->work->dev, table);
    table->numbers = NULL;
}

int64_t power_table_batch(const power_table *table) {
    return workspace_batch(table->r->work, table->digits,
                           table->digits * (int64_t)sizeof(uint16_t));
}

typedef struct {
    uint16_t *digits;
    uint16_t mask;
} digit_draw;

// Each range is a stream of libsodium's cipher, under a key of its own from the system.
static void draw_range(void *context, loop_range range) {
    const digit_draw draw = *(const digit_draw *)context;
    uint8_t seed[randombytes_SEEDBYTES];
    randombytes_buf(seed, sizeof seed);
    randombytes_buf_deterministic(draw.digits + range.begin,
                                  (size_t)(range.end - range.begin) * sizeof(uint16_t), seed);
    sodium_memzero(seed, sizeof seed);
    for (int64_t i = range.begin; i < range.end; i++) draw.digits[i] &= draw.mask;
}

const uint16_t *power_table_draw(const power_table *table, int64_t count) {
    workspace *work = table->r->work;
    digit_draw draw = {stage_buffer(&work->lists), (uint16_t)((1 << table->digit_bits) - 1)};
    const int64_t digits = count * table->digits;
    parallel_for(work->dev->threads, digits, (int64_t)16 * GRAIN_CELLS, draw_range, &draw);
    return stage_send(&work->lists, digits * (int64_t)sizeof(uint16_t));
}

void power_table_raise(const power_table *table, char *to, const uint16_t *digits, int64_t count) {
    const factors of = {.kind = FACTORS_OF_TABLE,
                        .from = in_order(table->numbers),
                        .digits = digits,
                        .steps = table->digits,
                        .count = count};
    table->r->work->ops->multiply_factors(&table->r->form, to, &of);
}
