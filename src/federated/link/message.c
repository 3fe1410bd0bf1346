// Writes and reads the numbers and bytes of a message, and checks every bound.
#include "federated/link/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// ---- Writing ----

void message_reset(message *out) {
    out->size = 0;
    out->failed = false;
}

void message_free(message *out) {
    free(out->bytes);
    *out = (message){0};
}

static uint8_t *extend(message *out, int64_t size) {
    // The spare byte gives even an empty message an address.
    out->failed = out->failed || RESERVE(out->bytes, out->capacity, out->size + size + 1);
    if (out->failed) return NULL;
    out->size += size;
    return out->bytes + out->size - size;
}

uint8_t *message_put_space(message *out, int64_t size) {
    uint8_t *space = extend(out, size);
    return space ? memset(space, 0, (size_t)size) : NULL;
}

void message_put_bytes(message *out, const void *bytes, int64_t size) {
    uint8_t *space = extend(out, size);
    if (space && size) memcpy(space, bytes, (size_t)size);
}

static void put_number(message *out, uint64_t value, int size) {
    uint8_t *space = extend(out, size);
    for (int i = 0; space && i < size; i++) space[i] = (uint8_t)(value >> 8 * i);
}

void message_put_u8(message *out, uint8_t value) {
    put_number(out, value, 1);
}

void message_put_u32(message *out, uint32_t value) {
    put_number(out, value, 4);
}

void message_put_u64(message *out, uint64_t value) {
    put_number(out, value, 8);
}

void message_put_i64(message *out, int64_t value) {
    put_number(out, (uint64_t)value, 8);
}

void message_put_f64(message *out, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_number(out, bits, 8);
}

// ---- Reading ----

message_reader message_read(const void *bytes, int64_t size) {
    return (message_reader){.bytes = bytes ? bytes : "", .size = size};
}

int64_t message_remaining(const message_reader *in) {
    return in->fault ? 0 : in->size - in->position;
}

bool message_require(message_reader *in, bool condition, const char *fault) {
    if (!condition && !in->fault) in->fault = fault;
    return !in->fault;
}

const uint8_t *message_get_bytes(message_reader *in, int64_t size) {
    if (!message_require(in, size >= 0 && size <= message_remaining(in), "bytes are missing"))
        return NULL;
    in->position += size;
    return in->bytes + in->position - size;
}

const uint8_t *message_get_array(message_reader *in, int64_t count, int64_t item_bytes) {
    int64_t size;
    const bool overflows = __builtin_mul_overflow(count, item_bytes, &size);
    return message_get_bytes(in, overflows || count < 0 ? -1 : size);
}

static uint64_t get_number(message_reader *in, int size) {
    const uint8_t *bytes = message_get_bytes(in, size);
    uint64_t value = 0;
    for (int i = 0; bytes && i < size; i++) value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

uint8_t message_get_u8(message_reader *in) {
    return (uint8_t)get_number(in, 1);
}

uint32_t message_get_u32(message_reader *in) {
    return (uint32_t)get_number(in, 4);
}

uint64_t message_get_u64(message_reader *in) {
    return get_number(in, 8);
}

int64_t message_get_i64(message_reader *in) {
    return (int64_t)get_number(in, 8);
}

double message_get_f64(message_reader *in) {
    const uint64_t bits = get_number(in, 8);
    double value;
    memcpy(&value, &bits, sizeof value);
    return message_require(in, isfinite(value), "a number is not finite") ? value : 0;
}

bool message_get_bool(message_reader *in) {
    const uint8_t value = message_get_u8(in);
    return message_require(in, value <= 1, "a flag is neither 0 nor 1") && value;
}

int64_t message_get_range(message_reader *in, int64_t low, int64_t high) {
    const int64_t value = message_get_i64(in);
    const bool in_range = value >= low && value <= high;
    return message_require(in, in_range, "a number is out of range") ? value : low;
}

uint32_t message_get_index(message_reader *in, int64_t count) {
    const uint32_t value = message_get_u32(in);
    return message_require(in, value < count, "an index is out of range") ? value : 0;
}

stave_status message_finish(message_reader *in, const char *subject) {
    if (message_require(in, in->position == in->size, "bytes are left over")) return STAVE_OK;
    return FAIL(STAVE_ERROR_COMM, "another party sent a malformed message: in %s, %s", subject,
                in->fault);
}
