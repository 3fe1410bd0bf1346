// Writing and reading the body of a message. Every number is little-endian.
//
// Both sides remember their first failure, so a series of calls needs only one check, at its end:
//
//     message_reader in = message_read(bytes, size);
//     const int64_t count = message_get_range(&in, 0, most);
//     const uint8_t *items = message_get_array(&in, count, ITEM_BYTES);
//     TRY(message_finish(&in, "the list of items"));
#pragma once

#include "base/status.h"

BEGIN_C

// ---- Writing ----

// A growing buffer, which starts zeroed. It also holds a message that was received.
typedef struct {
    uint8_t *bytes;
    int64_t size, capacity;
    bool failed; // memory ran out; link_send() then fails
} message;

// Empties the message, and keeps its memory for the next one.
void message_reset(message *out);
void message_free(message *out);

void message_put_u8(message *out, uint8_t value);
void message_put_u32(message *out, uint32_t value);
void message_put_u64(message *out, uint64_t value);
void message_put_i64(message *out, int64_t value);
void message_put_f64(message *out, double value);
void message_put_bytes(message *out, const void *bytes, int64_t size);
// Appends `size` zeros for the caller to fill in before the next call. Returns NULL on failure.
uint8_t *message_put_space(message *out, int64_t size);

// ---- Reading ----

// Reads bytes that it does not own. After a failure, every call gives 0, `low` or NULL.
typedef struct {
    const uint8_t *bytes;
    int64_t size, position;
    const char *fault; // the first thing that was wrong, or NULL
} message_reader;

message_reader message_read(const void *bytes, int64_t size);

uint8_t message_get_u8(message_reader *in);
uint32_t message_get_u32(message_reader *in);
uint64_t message_get_u64(message_reader *in);
int64_t message_get_i64(message_reader *in);
double message_get_f64(message_reader *in); // it must be finite
bool message_get_bool(message_reader *in);  // a u8, which must be 0 or 1
// An i64, which must be from `low` to `high`, both included.
int64_t message_get_range(message_reader *in, int64_t low, int64_t high);
// A u32, which must be below `count`. If `count` may be 0, check `fault` before using the result.
uint32_t message_get_index(message_reader *in, int64_t count);
// These point into the message, with no alignment.
const uint8_t *message_get_bytes(message_reader *in, int64_t size);
const uint8_t *message_get_array(message_reader *in, int64_t count, int64_t item_bytes);

// The bytes that have not been read. Compare a count with this before allocating for it.
int64_t message_remaining(const message_reader *in);
// Records `fault`, a literal such as "a node is listed twice", unless `condition` holds. Returns
// whether the reader is still free of faults.
bool message_require(message_reader *in, bool condition, const char *fault);
// Fails with STAVE_ERROR_COMM if there was a fault, or if bytes are left over. `subject` completes
// "another party sent a malformed message: in ...".
stave_status message_finish(message_reader *in, const char *subject);

END_C
