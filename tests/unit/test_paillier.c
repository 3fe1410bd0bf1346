// Paillier encryption agrees with the textbook's formulas in plain GMP arithmetic.
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/random.h"
#include "federated/paillier/key.h"
#include "harness.h"

// One thread or one multiprocessor makes a batch 1,024 numbers, so that small arrays take several.
enum { BATCH = 1024, POOL = 600, MOST_BYTES = 768 };

// The holder has the private key, on the back end under test. Feature parties have the public key:
// `party` on that back end too, and `cpu_party` on the CPU, with several threads.
static device *dev, *cpu;
static paillier_key *holders[2], *holder, *party, *cpu_party;
static int64_t size; // of a ciphertext on the wire
static mpz_t n, square, x, y, pool[POOL];

static void open_devices(void) {
    ASSERT_OK(device_open(test_device_kind(), 0, 1, &dev));
    ASSERT_OK(device_open(DEVICE_CPU, 0, 3, &cpu));
    dev->multiprocessors = 1;
    mpz_inits(n, square, x, y, NULL);
    for (int i = 0; i < POOL; i++) mpz_init(pool[i]);
}

static void close_devices(void) {
    for (int i = 0; i < 2; i++) paillier_free(holders[i]);
    paillier_free(party);
    paillier_free(cpu_party);
    device_close(dev);
    device_close(cpu);
    mpz_clears(n, square, x, y, NULL);
    for (int i = 0; i < POOL; i++) mpz_clear(pool[i]);
}

static void to_wire(uint8_t *bytes, int64_t count, mpz_srcptr number) {
    memset(bytes, 0, count);
    mpz_export(bytes + count - mpz_sizeinbase(number, 256), NULL, 1, 1, 1, 0, number);
}

// Imports a public key, and fills the pool with ciphertexts: extreme ones, then random ones.
static void use_public_key(const uint8_t *bytes, int bits) {
    size = paillier_wire_bytes(bits);
    paillier_free(party);
    paillier_free(cpu_party);
    ASSERT_OK(paillier_import_key(dev, bytes, paillier_key_bytes(bits), &party));
    ASSERT_OK(paillier_import_key(cpu, bytes, paillier_key_bytes(bits), &cpu_party));
    mpz_import(n, bits / 8, 1, 1, 1, 0, bytes);
    mpz_mul(square, n, n);
    gmp_randstate_t random;
    gmp_randinit_default(random);
    for (int i = 0; i < POOL; i++) {
        if (i % 2)
            mpz_rrandomb(pool[i], random, 2 * bits - 2); // long runs of ones and of zeros
        else
            mpz_urandomm(pool[i], random, square);
    }
    gmp_randclear(random);
    mpz_set_ui(pool[0], 1);
    mpz_sub_ui(pool[1], square, 1);
    mpz_sub_ui(pool[2], n, 1);
    mpz_add_ui(pool[3], n, 1);
    mpz_sub(pool[4], square, pool[2]);
    mpz_set_ui(pool[5], 2);
    for (int i = 0; i < POOL; i++)
        while (mpz_gcd(x, pool[i], n), mpz_cmp_ui(x, 1)) mpz_add_ui(pool[i], pool[i], 1);
}

static void use_key(int which) {
    const int bits = which ? 3072 : 2048;
    if (!holders[which]) ASSERT_OK(paillier_generate(dev, bits, &holders[which]));
    holder = holders[which];
    uint8_t bytes[MOST_BYTES];
    paillier_export_key(holder, bytes);
    use_public_key(bytes, bits);
}

// Arrays last until their device is closed, and so does this host memory.
static void *host_array(int64_t count, size_t item_size) {
    void *memory;
    ASSERT_OK(device_allocate(cpu, &cpu, MEMORY_DEVICE, (void *)&memory, count, item_size));
    return memory;
}

static ciphertexts new_array(paillier_key *key, int64_t count) {
    ciphertexts array;
    ASSERT_OK(paillier_allocate(key, &dev, count, &array));
    return array;
}

static ciphertexts pool_array(paillier_key *key, int64_t count) {
    uint8_t *bytes = host_array(count, size);
    for (int64_t i = 0; i < count; i++) to_wire(bytes + i * size, size, pool[i % POOL]);
    const ciphertexts array = new_array(key, count);
    ASSERT_OK(paillier_import(array, bytes));
    return array;
}

static uint8_t *exported(ciphertexts array) {
    uint8_t *bytes = host_array(array.count, size);
    ASSERT_OK(paillier_export(array, bytes));
    return bytes;
}

static ciphertexts sent_to(paillier_key *key, ciphertexts array) {
    const ciphertexts copy = new_array(key, array.count);
    ASSERT_OK(paillier_import(copy, exported(array)));
    return copy;
}

// Some are PAILLIER_ZERO.
static int32_t *random_indices(uint64_t seed, int64_t count) {
    int32_t *indices = host_array(count, sizeof *indices);
    for (int64_t i = 0; i < count; i++)
        indices[i] = (int32_t)(random_draw(seed, i) % (i % 3 ? POOL + 1 : 8)) - 1;
    return indices;
}

static void multiply_x(int64_t index) {
    if (index != PAILLIER_ZERO) mpz_mul(x, x, pool[index % POOL]);
    mpz_mod(x, x, square);
}

static void assert_is_x(const uint8_t *bytes, int64_t i) {
    mpz_import(y, size, 1, 1, 1, 0, bytes + i * size);
    ck_assert_msg(mpz_cmp(x, y) == 0, "ciphertext %lld differs", (long long)i);
}

// x = L(c^phi mod n^2) / phi mod n, where L(u) = (u - 1) / n.
static void textbook_decrypt(const uint8_t *ciphertext) {
    mpz_sub(y, n, holder->primes[0].r.m);
    mpz_sub(y, y, holder->primes[1].r.m);
    mpz_add_ui(y, y, 1);
    mpz_import(x, size, 1, 1, 1, 0, ciphertext);
    mpz_powm(x, x, y, square);
    mpz_tdiv_q(x, x, n);
    mpz_invert(y, y, n);
    mpz_mul(x, x, y);
    mpz_mod(x, x, n);
}

static const paillier_field FIELDS[] = {{64, true}, {63, false}, {1, false}, {20, true}};
static const paillier_layout LAYOUT = {FIELDS, 4};

START_TEST(a_key_meets_the_conditions_of_damgard_jurik_and_nielsen) {
    use_key(_i);
    ck_assert_int_eq(mpz_sizeinbase(n, 2), _i ? 3072 : 2048);
    mpz_srcptr p = holder->primes[0].r.m, q = holder->primes[1].r.m;
    for (int i = 0; i < 2; i++) {
        ck_assert(mpz_probab_prime_p(i ? p : q, 25));
        ck_assert_int_eq(mpz_fdiv_ui(i ? p : q, 4), 3);
        mpz_neg(x, party->h);
        ck_assert_int_eq(mpz_legendre(x, i ? p : q), 1);
    }
    mpz_mul(x, p, q);
    ck_assert(mpz_cmp(x, n) == 0);
    mpz_sub_ui(x, p, 1);
    mpz_sub_ui(y, q, 1);
    mpz_gcd(x, x, y);
    ck_assert(mpz_cmp_ui(x, 2) == 0);
}

START_TEST(extreme_values_decrypt_by_the_textbook_and_by_the_key) {
    use_key(_i);
    const int64_t values[][4] = {{0, 0, 0, 0},
                                 {0, 0, 0, 0},
                                 {-1, 0, 0, 0},
                                 {INT64_MIN, 0, 0, -(1 << 19)},
                                 {INT64_MAX, INT64_MAX, 1, (1 << 19) - 1},
                                 {INT64_MIN, INT64_MAX, 1, -1}};
    const ciphertexts array = new_array(holder, 6);
    ASSERT_OK(paillier_encrypt(array, LAYOUT, values[0]));
    const uint8_t *bytes = exported(array);
    ck_assert(memcmp(bytes, bytes + size, size) != 0);
    for (int i = 0; i < 6; i++) {
        textbook_decrypt(bytes + i * size);
        for (int f = 0, shift = 0; f < 4; shift += FIELDS[f++].bits) {
            mpz_set_si(y, values[i][f]);
            mpz_mul_2exp(y, y, shift);
            mpz_sub(x, x, y);
        }
        ck_assert(mpz_divisible_p(x, n));
    }
    int64_t back[6][4];
    ASSERT_OK(paillier_decrypt(array, LAYOUT, 1, back[0]));
    ck_assert_mem_eq(back, values, sizeof values);
    ck_assert_int_ge((int64_t)holder->primes[0].noise.digits * holder->primes[0].noise.digit_bits,
                     paillier_bits(holder) / 2);
}

// The second call is long enough for several batches, and on the CPU for a larger table.
START_TEST(long_arrays_decrypt_to_what_was_encrypted) {
    use_key(0);
    enum { COUNT = BATCH / 4 + 9 };
    const paillier_layout layout = {FIELDS, 1};
    int64_t values[COUNT], back[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = (int64_t)random_draw(1, i);
    const ciphertexts array = new_array(holder, COUNT);
    ASSERT_OK(paillier_encrypt(paillier_slice(array, 0, 3), layout, values));
    ASSERT_OK(paillier_encrypt(paillier_slice(array, 3, COUNT - 3), layout, values + 3));
    ASSERT_OK(paillier_decrypt(array, layout, 1, back));
    ck_assert_mem_eq(back, values, sizeof values);
}

static void check_sums(const int64_t *starts, int64_t runs, const int32_t *indices) {
    const ciphertexts sums = new_array(party, runs);
    ASSERT_OK(paillier_sum(sums, pool_array(party, POOL), starts, indices));
    const uint8_t *bytes = exported(sums);
    for (int64_t run = 0; run < runs; run++) {
        mpz_set_ui(x, 1);
        for (int64_t j = starts[run]; j < starts[run + 1]; j++)
            multiply_x(indices ? indices[j] : j);
        assert_is_x(bytes, run);
    }
}

START_TEST(sums_are_products_for_runs_of_any_length) {
    use_key(_i);
    enum { RUNS = BATCH + 200 };
    // The longest run spans three batches. Most of it is PAILLIER_ZERO, to keep the test quick.
    const int64_t lengths[] = {0, 1, 2, 31, 32, 33, 0, 257, (int64_t)66 * BATCH, 0, 64};
    int64_t starts[RUNS + 1] = {5};
    for (int run = 0; run < RUNS; run++)
        starts[run + 1] = starts[run] + (run < 11 ? lengths[run] : run % 4);
    int32_t *indices = random_indices(2, starts[RUNS]);
    for (int64_t j = starts[8]; j < starts[9]; j++)
        if (j % 29) indices[j] = PAILLIER_ZERO;
    check_sums(starts, RUNS, indices);
    check_sums(starts, 8, NULL);
    check_sums(starts, 1, indices);
    check_sums(starts, 0, indices);
}

START_TEST(running_sums_stay_within_their_runs) {
    use_key(_i);
    enum { RUNS = BATCH + 9 };
    const int64_t lengths[] = {0, 1, 31, 32, 33, 63, 64, 256};
    int64_t starts[RUNS + 1] = {0};
    for (int run = 0; run < RUNS; run++)
        starts[run + 1] = starts[run] + (run < 8 ? lengths[run] : run % 3);
    const ciphertexts array = pool_array(party, starts[RUNS]);
    ASSERT_OK(paillier_running_sums(array, starts, RUNS));
    const uint8_t *bytes = exported(array);
    for (int run = 0; run < RUNS; run++) {
        mpz_set_ui(x, 1);
        for (int64_t j = starts[run]; j < starts[run + 1]; j++) {
            multiply_x(j);
            assert_is_x(bytes, j);
        }
    }
}

static void check_pairs(int64_t count) {
    const int32_t *first = random_indices(3, count), *second = random_indices(4, count);
    const ciphertexts from = pool_array(party, POOL), to = new_array(party, count);
    ASSERT_OK(paillier_gather(to, from, first));
    const uint8_t *gathered = exported(to);
    ASSERT_OK(paillier_add(to, to, NULL, from, second));
    const uint8_t *sums = exported(to);
    ASSERT_OK(paillier_subtract(to, to, NULL, from, second));
    ck_assert(memcmp(exported(to), gathered, count * size) == 0);
    ASSERT_OK(paillier_add(to, from, first, from, second));
    ck_assert(memcmp(exported(to), sums, count * size) == 0);
    ASSERT_OK(paillier_subtract(to, from, first, to, NULL));
    const uint8_t *negated = exported(to);
    for (int64_t i = 0; i < count; i++) {
        mpz_set_ui(x, 1);
        multiply_x(first[i]);
        assert_is_x(gathered, i);
        multiply_x(second[i]);
        assert_is_x(sums, i);
        mpz_import(x, size, 1, 1, 1, 0, negated + i * size);
        multiply_x(second[i]);
        ck_assert(mpz_cmp_ui(x, 1) == 0);
    }
}

START_TEST(pairs_are_gathered_added_and_subtracted) {
    use_key(_i);
    check_pairs(1);
    check_pairs(BATCH + 77);
}

// The first n is 2^bits - 1, and the second 2^(bits - 1) + 1.
START_TEST(the_largest_and_smallest_moduli_do_not_overflow) {
    const int bits = _i % 2 ? 3072 : 2048;
    uint8_t bytes[MOST_BYTES] = {0};
    memset(bytes, _i < 2 ? 0xff : 0, bits / 8);
    bytes[0] |= 0x80;
    bytes[bits / 8 - 1] |= 1;
    bytes[bits / 4 - 1] = 2;
    use_public_key(bytes, bits);
    check_pairs(200);
    check_sums((const int64_t[]){0, POOL}, 1, NULL);
}

START_TEST(packing_shifts_each_slot) {
    use_key(_i);
    enum { COUNT = 350, SLOTS = 3 };
    const int32_t *indices = random_indices(5, (int64_t)COUNT * SLOTS);
    const ciphertexts packed = new_array(party, _i ? 20 : COUNT);
    const int slot_bits = 97; // which makes two batches on the CPU
    ASSERT_OK(paillier_pack(packed, pool_array(party, POOL), indices, SLOTS, slot_bits));
    const uint8_t *bytes = exported(packed);
    for (int64_t i = packed.count - 1; i >= 0; i -= 7) {
        mpz_set_ui(x, 1);
        for (int slot = SLOTS - 1; slot >= 0; slot--) {
            mpz_ui_pow_ui(y, 2, slot_bits);
            mpz_powm(x, x, y, square);
            multiply_x(indices[i * SLOTS + slot]);
        }
        assert_is_x(bytes, i);
    }
}

// The slots fill the plaintext to its last bit.
START_TEST(another_party_returns_packed_sums_that_look_new) {
    use_key(_i % 2);
    paillier_key *other = _i < 2 ? party : cpu_party;
    const paillier_field fields[] = {{_i % 2 ? 6 : 18, true}, {_i % 2 ? 4 : 13, false}};
    const paillier_layout layout = {fields, 2};
    const int slot_bits = fields[0].bits + fields[1].bits;
    const int slots = paillier_plaintext_bits(paillier_bits(holder)) / slot_bits;
    ck_assert_int_eq((int64_t)slots * slot_bits, paillier_bits(holder) - 2);
    const int64_t values[][2] = {{-30, 0}, {7, 5}, {3, (1 << fields[1].bits) - 6}};
    const int64_t expected[][2] = {{-30, 0}, {10, (1 << fields[1].bits) - 1}};
    const ciphertexts rows = new_array(holder, 3), sums = new_array(other, 2);
    ASSERT_OK(paillier_encrypt(rows, layout, values[0]));
    ASSERT_OK(paillier_sum(sums, sent_to(other, rows), (const int64_t[]){0, 1, 3}, NULL));
    int32_t *order = host_array(slots, 2 * sizeof *order);
    for (int i = 0; i < 2 * slots; i++) order[i] = (i + i / slots * (slots + 1)) % 2;
    const ciphertexts packed = new_array(other, 2);
    ASSERT_OK(paillier_pack(packed, sums, order, slots, slot_bits));
    const uint8_t *before = exported(packed);
    ASSERT_OK(paillier_rerandomize(packed));
    const uint8_t *after = exported(packed);
    for (int i = 0; i < 2; i++) ck_assert(memcmp(before + i * size, after + i * size, size) != 0);
    ck_assert_int_ge((int64_t)other->noise.digits * other->noise.digit_bits,
                     paillier_bits(holder) + 128);
    int64_t(*back)[2] = host_array(slots, 2 * sizeof *back);
    ASSERT_OK(paillier_decrypt(sent_to(holder, packed), layout, slots, back[0]));
    for (int i = 0; i < 2 * slots; i++) ck_assert(memcmp(back[i], expected[order[i]], 16) == 0);
}

// A table that skipped or repeated a place would still give encryptions of zero, but weaker ones.
START_TEST(a_table_gives_the_power_that_its_digits_spell) {
    use_key(0);
    const ciphertexts array = pool_array(party, 2);
    ASSERT_OK(paillier_rerandomize(array));
    const power_table *table = &party->noise;
    const uint16_t *drawn = power_table_draw(table, 2);
    uint16_t *digits = host_array(table->digits, 2 * sizeof *digits);
    device_copy(dev, digits, drawn, 2 * sizeof *digits * table->digits);
    power_table_raise(table, array.numbers, drawn, 2);
    const uint8_t *bytes = exported(array);
    for (int i = 0; i < 2; i++) {
        mpz_set_ui(y, 0);
        for (int place = table->digits - 1; place >= 0; place--) {
            mpz_mul_2exp(y, y, table->digit_bits);
            mpz_add_ui(y, y, digits[i * table->digits + place]);
        }
        ck_assert_int_gt(mpz_popcount(y), 900); // 1,088 on average, give or take 23
        mpz_mul(y, y, n);
        mpz_powm(x, party->h, y, square);
        assert_is_x(bytes, i);
    }
}

START_TEST(a_false_ciphertext_is_refused) {
    use_key(_i);
    const ciphertexts array = pool_array(party, 5);
    for (int at = 0; at < 5; at++) {
        uint8_t *bytes = exported(pool_array(party, 5));
        mpz_set_ui(x, 0);
        mpz_srcptr wrong[] = {x, n, holder->primes[0].r.m, square, square};
        to_wire(bytes + at * size, size, wrong[at]);
        if (at == 4) memset(bytes + at * size, 0xff, size);
        ASSERT_FAILS(paillier_import(array, bytes), STAVE_ERROR_INPUT,
                     at < 3 ? "no inverse" : "too large");
    }
    int64_t values[4];
    ASSERT_FAILS(paillier_decrypt(paillier_slice(pool_array(holder, 7), 6, 1), LAYOUT, 1, values),
                 STAVE_ERROR_INPUT, "does not fit its fields");
}

START_TEST(a_short_or_false_key_is_refused) {
    use_key(0);
    paillier_key *key;
    ASSERT_FAILS(paillier_generate(dev, 1024, &key), STAVE_ERROR_USAGE, "2048 or 3072");
    for (int fault = 0; fault < 6; fault++) {
        uint8_t bytes[512];
        paillier_export_key(holder, bytes);
        if (fault == 0) bytes[0] = 0x7f;
        if (fault == 1) bytes[255] ^= 1;
        if (fault == 2) memset(bytes + 256, 0, 256);
        if (fault == 3) to_wire(bytes + 256, 256, pool[0]);
        if (fault == 4) to_wire(bytes + 256, 256, pool[2]);
        if (fault == 5) to_wire(bytes + 256, 256, holder->primes[1].r.m);
        ASSERT_FAILS(paillier_import_key(dev, bytes, 512, &key), STAVE_ERROR_INPUT,
                     fault ? "not a valid" : "2047 bits");
        ck_assert_ptr_null(key);
        ASSERT_FAILS(paillier_import_key(dev, bytes, 256, &key), STAVE_ERROR_INPUT, "1024 bits");
    }
}

START_TEST(a_wrong_call_is_refused) {
    use_key(0);
    const ciphertexts own = pool_array(holder, 1), from = pool_array(party, 2);
    const ciphertexts to = new_array(party, 1);
    const stave_status usage = STAVE_ERROR_USAGE;
    int64_t values[][4] = {{0, -1, 0, 0}, {0, 0, 2, 0}, {0, 0, 0, 1 << 19}, {0, 0, 0, -(1 << 20)}};
    for (int i = 0; i < 4; i++)
        ASSERT_FAILS(paillier_encrypt(own, LAYOUT, values[i]), usage, "does not fit");
    ASSERT_FAILS(paillier_decrypt(to, LAYOUT, 1, values[0]), usage, "private key");
    ASSERT_FAILS(paillier_decrypt(own, LAYOUT, 14, values[0]), usage, "do not fit");
    ASSERT_FAILS(paillier_pack(to, from, NULL, 2, 1024), usage, "do not fit");
    ASSERT_FAILS(paillier_pack(to, from, NULL, 3, 8), usage, "array of 2");
    ASSERT_FAILS(paillier_gather(to, from, (const int32_t[]){2}), usage, "outside");
    ASSERT_FAILS(paillier_sum(to, from, (const int64_t[]){0, 1}, (const int32_t[]){-2}), usage,
                 "outside");
    ASSERT_FAILS(paillier_sum(to, from, (const int64_t[]){1, 0}, NULL), usage, "out of order");
    ASSERT_FAILS(paillier_running_sums(from, (const int64_t[]){0, 3}, 1), usage, "array of 2");
    ASSERT_FAILS(paillier_add(to, from, NULL, own, NULL), usage, "different keys");
}

static int always_stop(void *context) {
    return 1;
}

START_TEST(every_long_call_can_be_interrupted) {
    use_key(0);
    const ciphertexts from = pool_array(holder, 2), to = new_array(holder, 1);
    const int64_t starts[] = {0, 2};
    int64_t values[4] = {0};
    uint8_t *bytes = exported(from);
    paillier_key *key;
    interrupt_set(always_stop, NULL, 0);
    const stave_status statuses[] = {paillier_generate(dev, 2048, &key),
                                     paillier_encrypt(to, LAYOUT, values),
                                     paillier_decrypt(to, LAYOUT, 1, values),
                                     paillier_export(to, bytes),
                                     paillier_import(to, bytes),
                                     paillier_sum(to, from, starts, NULL),
                                     paillier_running_sums(from, starts, 1),
                                     paillier_add(to, from, NULL, from, NULL),
                                     paillier_subtract(to, from, NULL, from, NULL),
                                     paillier_pack(to, from, NULL, 2, 8),
                                     paillier_rerandomize(from)};
    const stave_status stopped = interrupt_check();
    interrupt_set(NULL, NULL, 0);
    ck_assert_int_ne(stopped, STAVE_OK);
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        ck_assert_int_eq(statuses[i], stopped);
    ASSERT_OK(paillier_rerandomize(from));
}

void add_tests(TCase *tests) {
    tcase_add_unchecked_fixture(tests, open_devices, close_devices);
    tcase_add_loop_test(tests, a_key_meets_the_conditions_of_damgard_jurik_and_nielsen, 0, 2);
    tcase_add_loop_test(tests, extreme_values_decrypt_by_the_textbook_and_by_the_key, 0, 2);
    tcase_add_test(tests, long_arrays_decrypt_to_what_was_encrypted);
    tcase_add_loop_test(tests, sums_are_products_for_runs_of_any_length, 0, 2);
    tcase_add_loop_test(tests, running_sums_stay_within_their_runs, 0, 2);
    tcase_add_loop_test(tests, pairs_are_gathered_added_and_subtracted, 0, 2);
    tcase_add_loop_test(tests, the_largest_and_smallest_moduli_do_not_overflow, 0, 4);
    tcase_add_loop_test(tests, packing_shifts_each_slot, 0, 2);
    tcase_add_loop_test(tests, another_party_returns_packed_sums_that_look_new, 0, 4);
    tcase_add_test(tests, a_table_gives_the_power_that_its_digits_spell);
    tcase_add_loop_test(tests, a_false_ciphertext_is_refused, 0, 2);
    tcase_add_test(tests, a_short_or_false_key_is_refused);
    tcase_add_test(tests, a_wrong_call_is_refused);
    tcase_add_test(tests, every_long_call_can_be_interrupted);
}
