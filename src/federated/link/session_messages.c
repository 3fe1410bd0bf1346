// Writes and parses the messages with which parties start a job and match their rows.
#include "federated/link/session_messages.h"

#include <stdlib.h>

#include "base/memory.h"

void hello_write(message *out, party_hello hello) {
    message_put_u32(out, hello.purpose);
    message_put_u8(out, hello.is_holder);
}

stave_status hello_parse(const void *bytes, int64_t size, party_hello *hello) {
    message_reader in = message_read(bytes, size);
    hello->purpose = (session_purpose)message_get_index(&in, PURPOSES);
    hello->is_holder = message_get_bool(&in);
    return message_finish(&in, "its hello");
}

void table_summary_write(message *out, table_summary summary) {
    message_put_u32(out, summary.claim);
    message_put_u8(out, summary.has_ids);
    message_put_i64(out, summary.rows);
}

stave_status table_summary_parse(const void *bytes, int64_t size, table_summary *summary) {
    message_reader in = message_read(bytes, size);
    summary->claim = (holder_claim)message_get_index(&in, CLAIMS);
    summary->has_ids = message_get_bool(&in);
    summary->rows = message_get_range(&in, 0, INT32_MAX);
    return message_finish(&in, "the summary of its table");
}

// A position is sent plus one, so that 0 stands for a row that the party lacks.
void row_order_write(message *out, const int32_t *positions, const int64_t *rows, int64_t count) {
    for (int64_t i = 0; i < count; i++) message_put_u32(out, (uint32_t)(positions[rows[i]] + 1));
}

stave_status row_order_parse(const void *bytes, int64_t size, int64_t listed, int64_t **order,
                             int64_t *count) {
    message_reader in = message_read(bytes, size);
    *count = size / ROW_ORDER_ITEM_BYTES;
    TRY(ALLOCATE(*order, *count));
    bool *used;
    TRY(ALLOCATE(used, listed + 1));
    for (int64_t i = 0; i < *count; i++) {
        const int64_t number = message_get_index(&in, listed + 1);
        message_require(&in, !number || !used[number], "a row is listed twice");
        used[number] = true;
        (*order)[i] = number - 1;
    }
    free(used);
    return message_finish(&in, "the order of the rows");
}
