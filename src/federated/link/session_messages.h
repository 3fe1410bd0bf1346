// The messages with which parties start a job and match their rows. Each parser only reads bytes.
#pragma once

#include "federated/link/message.h"

BEGIN_C

enum { HELLO_BYTES = 5, TABLE_SUMMARY_BYTES = 13, ROW_ORDER_ITEM_BYTES = 4 };

typedef enum { PURPOSE_TRAIN, PURPOSE_SCORE, PURPOSES } session_purpose;

typedef struct {
    session_purpose purpose;
    bool is_holder;
} party_hello;

void hello_write(message *out, party_hello hello);
stave_status hello_parse(const void *bytes, int64_t size, party_hello *hello);

// How strongly a party claims to be the label holder. Of two parties, the stronger one is.
typedef enum {
    CLAIM_NONE,
    CLAIM_LABELS, // its table has labels
    CLAIM_LEAD,   // it was given --lead, or an earlier table has settled it
    CLAIMS
} holder_claim;

typedef struct {
    holder_claim claim;
    bool has_ids;
    int64_t rows;
} table_summary;

void table_summary_write(message *out, table_summary summary);
stave_status table_summary_parse(const void *bytes, int64_t size, table_summary *summary);

// For each row of the joined table, its position in a feature party's list of blinded IDs, or -1.
void row_order_write(message *out, const int32_t *positions, const int64_t *rows, int64_t count);
// `listed` is the length of that list, and no position may come twice. The caller frees `*order`,
// after a failure too.
stave_status row_order_parse(const void *bytes, int64_t size, int64_t listed, int64_t **order,
                             int64_t *count);

END_C
