// Paillier encryption of whole arrays, on the CPU or a GPU. Whoever has the public key can add
// encrypted numbers, and only the owner of the private key can read the sums.
//
// Functions are named for what happens to the plaintexts: paillier_add() multiplies ciphertexts.
// Ciphertexts stay on the key's device, and every other array is host memory, free to reuse on
// return. Each call waits for its work, checks its sizes and indices, and polls interrupt_check().
// After a failure its output is undefined. A key serves one thread at a time. An output may not
// overlap an input unless the function says so. The arithmetic is not constant-time.
//
// Memory does not grow with the size of a call. Each ciphertext that the caller allocates takes
// paillier_device_bytes(). A 2048-bit key's tables and scratch space take at most 125 MB on the CPU
// and 600 MB on a GPU, and those of a 3072-bit key twice that. A GPU also needs 150 MB on the host.
#pragma once

#include "base/device/device.h"

BEGIN_C

typedef struct paillier_key paillier_key;

// Consecutive ciphertexts in device memory, in the back end's own form. Pass it by value.
typedef struct {
    paillier_key *key;
    char *numbers;
    int64_t count;
} ciphertexts;

// One integer within a plaintext. It must be wide enough for every sum that will be formed.
typedef struct {
    int bits;       // 1 to 63, or to 64 if it is signed
    bool is_signed; // it holds -2^(bits-1) to 2^(bits-1) - 1, rather than 0 to 2^bits - 1
} paillier_field;

// How a plaintext is packed: its fields, lowest first. The plaintext is the sum of each value times
// 2 to the power of the bits below it, modulo n. Negative values thus need no offset.
typedef struct {
    const paillier_field *fields;
    int count;
} paillier_layout;

// An index that stands for an encryption of zero, wherever a function takes indices.
enum { PAILLIER_ZERO = -1 };

// Keys

// Makes a private key of 2048 or 3072 bits from the system's randomness.
stave_status paillier_generate(device *dev, int bits, paillier_key **key);
// A public key is the modulus n and then the base h, each as bits / 8 bytes, most significant
// first.
static inline int64_t paillier_key_bytes(int bits) {
    return bits / 4;
}
void paillier_export_key(const paillier_key *key, uint8_t *bytes);
// Checks a key from another party. Its size gives its bits, which must be 2048 or 3072.
stave_status paillier_import_key(device *dev, const uint8_t *bytes, int64_t size,
                                 paillier_key **key);
// Wipes the secrets, on the device too. NULL is allowed.
void paillier_free(paillier_key *key);
int paillier_bits(const paillier_key *key);
// The most bits that the fields of one plaintext may have together.
static inline int paillier_plaintext_bits(int bits) {
    return bits - 2;
}

// Arrays

int64_t paillier_device_bytes(const paillier_key *key); // of one ciphertext
// The contents are undefined. Release the array with device_release(dev, owner).
stave_status paillier_allocate(paillier_key *key, const void *owner, int64_t count,
                               ciphertexts *array);
// A part of an array, which shares its memory. It must lie within the array.
static inline ciphertexts paillier_slice(ciphertexts array, int64_t begin, int64_t count) {
    array.numbers += begin * paillier_device_bytes(array.key);
    array.count = count;
    return array;
}

// Between parties, a ciphertext is a number below n^2, as bits / 4 bytes, most significant first.
static inline int64_t paillier_wire_bytes(int bits) {
    return bits / 4;
}
stave_status paillier_export(ciphertexts from, uint8_t *bytes);
// Reads to.count ciphertexts. It refuses one that is not below n^2, or has no inverse, such as 0.
stave_status paillier_import(ciphertexts to, const uint8_t *bytes);

// With the private key

// Encrypts values[to.count][layout.count], each row with fresh randomness. It refuses a value that
// does not fit its field.
stave_status paillier_encrypt(ciphertexts to, paillier_layout layout, const int64_t *values);
// Fills values[from.count][slots][layout.count]. `slots` is what paillier_pack() was given, or 1.
// It refuses a plaintext that has bits beyond its fields.
stave_status paillier_decrypt(ciphertexts from, paillier_layout layout, int slots, int64_t *values);

// With either key. Where `indices` is NULL, it stands for 0, 1, 2 and so on. A GPU needs some
// 10,000 ciphertexts at once to be busy, so give it all of a level's in one call where they fit.

// to[i] = the sum of from[indices[j]] for starts[i] <= j < starts[i + 1], or zero if there is none.
// `starts` has to.count + 1 entries. Runs of any lengths are shared out evenly.
stave_status paillier_sum(ciphertexts to, ciphertexts from, const int64_t *starts,
                          const int32_t *indices);
// Within each run, from starts[r] up to starts[r + 1], replaces each ciphertext by the sum of
// itself and those before it. `starts` has runs + 1 entries.
stave_status paillier_running_sums(ciphertexts array, const int64_t *starts, int64_t runs);
// to[i] = from[indices[i]].
stave_status paillier_gather(ciphertexts to, ciphertexts from, const int32_t *indices);
// to[i] = a[a_indices[i]] + b[b_indices[i]]. `to` may be the same array as an input whose indices
// are NULL.
stave_status paillier_add(ciphertexts to, ciphertexts a, const int32_t *a_indices, ciphertexts b,
                          const int32_t *b_indices);
// The same with a minus. It costs four additions for each ciphertext.
stave_status paillier_subtract(ciphertexts to, ciphertexts a, const int32_t *a_indices,
                               ciphertexts b, const int32_t *b_indices);
// to[i] = the sum of from[indices[i * slots + s]] * 2^(s * slot_bits), for s below `slots`. With
// `slot_bits` the sum of a layout's bits, paillier_decrypt() takes the slots apart again. The
// indices can shuffle, and PAILLIER_ZERO fills a slot that is not needed.
stave_status paillier_pack(ciphertexts to, ciphertexts from, const int32_t *indices, int slots,
                           int slot_bits);
// Adds a fresh encryption of zero to each, whose exponent is 128 bits longer than n. Call it before
// sending sums to the key's owner, who could otherwise tell which ciphertexts went into them.
stave_status paillier_rerandomize(ciphertexts array);

END_C
