// One side of an encrypted exchange, on standard input and output, for e2e/test_paillier.py.
//
//     paillier_peer holder|party cpu|cuda BITS
#include <stdio.h>
#include <stdlib.h>

#include "federated/paillier/key.h"

enum { COUNT = 3, MOST_BYTES = 3072 / 4, SLOT_BITS = 100 };

static const paillier_field FIELDS[] = {{60, false}, {40, true}};
static const paillier_layout LAYOUT = {FIELDS, 2};
static uint8_t bytes[COUNT * MOST_BYTES];

static stave_status receive(void *data, int64_t size) {
    return fread(data, size, 1, stdin) == 1 ? STAVE_OK : FAIL(STAVE_ERROR_IO, "the input ended");
}

static stave_status reply(const void *data, int64_t size) {
    const bool written = fwrite(data, size, 1, stdout) == 1 && !fflush(stdout);
    return written ? STAVE_OK : FAIL(STAVE_ERROR_IO, "the output is closed");
}

// Sends its key and one of the primes. It then encrypts some values, and decrypts others.
static stave_status be_holder(device *dev, int bits, paillier_key **key) {
    TRY(paillier_generate(dev, bits, key));
    paillier_export_key(*key, bytes);
    TRY(reply(bytes, paillier_key_bytes(bits)));
    integer_to_bytes((*key)->primes[0].r.m, bytes, bits / 16);
    TRY(reply(bytes, bits / 16));
    ciphertexts array;
    int64_t values[COUNT * 2];
    TRY(paillier_allocate(*key, key, COUNT, &array));
    TRY(receive(values, sizeof values));
    TRY(paillier_encrypt(array, LAYOUT, values));
    TRY(paillier_export(array, bytes));
    TRY(reply(bytes, COUNT * paillier_wire_bytes(bits)));
    TRY(receive(bytes, COUNT * paillier_wire_bytes(bits)));
    TRY(paillier_import(array, bytes));
    TRY(paillier_decrypt(array, LAYOUT, 1, values));
    return reply(values, sizeof values);
}

// Receives a key and ciphertexts of a, b and c. It returns -(b + c), -c and 0 in one ciphertext.
static stave_status be_party(device *dev, int bits, paillier_key **key) {
    TRY(receive(bytes, paillier_key_bytes(bits)));
    TRY(paillier_import_key(dev, bytes, paillier_key_bytes(bits), key));
    ciphertexts array, total;
    TRY(paillier_allocate(*key, key, COUNT, &array));
    TRY(paillier_allocate(*key, key, 1, &total));
    TRY(receive(bytes, COUNT * paillier_wire_bytes(bits)));
    TRY(paillier_import(array, bytes));
    const int64_t starts[] = {0, COUNT};
    TRY(paillier_sum(total, array, starts, NULL));
    TRY(paillier_running_sums(array, starts, 1));
    TRY(paillier_subtract(array, array, NULL, total, (const int32_t[COUNT]){0}));
    TRY(paillier_pack(total, array, NULL, COUNT, SLOT_BITS));
    TRY(paillier_rerandomize(total));
    TRY(paillier_export(total, bytes));
    return reply(bytes, paillier_wire_bytes(bits));
}

int main(int argc, char **argv) {
    if (argc != 4) return EXIT_FAILURE;
    const int bits = strcmp(argv[3], "3072") == 0 ? 3072 : 2048;
    device *dev = NULL;
    paillier_key *key = NULL;
    stave_status status =
        device_open(strcmp(argv[2], "cuda") == 0 ? DEVICE_CUDA : DEVICE_CPU, 0, 2, &dev);
    if (!status) status = (strcmp(argv[1], "holder") == 0 ? be_holder : be_party)(dev, bits, &key);
    if (status) (void)fprintf(stderr, "%s\n", status_message());
    paillier_free(key);
    device_close(dev);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
