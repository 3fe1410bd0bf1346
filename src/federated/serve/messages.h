// The messages of scoring, as pure functions over bytes. docs/protocol.md gives their layouts.
#pragma once

#include "federated/link/message.h"
#include "federated/match/blinding.h"
#include "federated/serve/part_rows.h"

enum {
    // A server lists only the start of each blinded ID, which is enough to tell them apart.
    LISTED_ID_BYTES = 16,
    MAX_LOOKUP_IDS = 1 << 14,
    MAX_LOOKUP_BYTES = MAX_LOOKUP_IDS * BLINDED_ID_BYTES,
    MAX_REQUEST_ROWS = 1 << 16,
    MAX_REQUEST_PAIRS = 1 << 22, // of a row and a tree, unless the request has only one row
    MAX_REQUEST_BYTES = PART_TAG_BYTES + 3 * 8 + 4 * MAX_REQUEST_ROWS,
    ACCEPTANCE_BYTES = 8,
    NOT_LISTED = -1, // in place of a position in a server's list
};

// ---- A server's list of blinded IDs ----

// Checks that the list is whole and ascending.
stave_status id_list_parse(const void *bytes, int64_t size);
// The position of a blinded ID in such a list, or NOT_LISTED.
int32_t id_list_find(const void *bytes, int64_t size, const blinded_id *id);

// Parses the holder's blinded IDs, and makes them into the reply by blinding them again in place.
stave_status lookup_answer(void *bytes, int64_t size, const blinding_key *key, int threads);

// ---- A request: which rows are to go down which trees ----

typedef struct {
    int64_t first_tree, trees, rows;
    int32_t *positions; // of each row in the server's list, or NOT_LISTED
    int64_t next_depth; // the least that the next question may have
} scoring_request;

// The most rows that a request about this many trees may have.
static inline int64_t request_max_rows(int64_t trees) {
    return clamp_i64(MAX_REQUEST_PAIRS / max_i64(trees, 1), 1, MAX_REQUEST_ROWS);
}

void request_write(message *out, const forest *holder, const int32_t *positions, int64_t rows);
// For a server with `listed` IDs. It replaces `request`, which starts zeroed, and whose positions
// the caller frees. The status is STAVE_ERROR_INPUT if the request is sound, but is for trees that
// the part does not have.
stave_status request_parse(const void *bytes, int64_t size, const forest *part, int64_t listed,
                           scoring_request *request);

// The reply to a request says which of the holder's feature parties the server is.
void acceptance_write(message *out, const forest *part);
stave_status acceptance_parse(const void *bytes, int64_t size, const forest *holder, int *party);

// ---- A question: which way the rows go at one depth ----

// `nodes` is [trees][rows], and has each row's present node in each of the holder's trees. Returns
// how many of those are splits of `party`, which is the number of bits in the answer.
int64_t question_write(message *out, const forest *holder, int party, int64_t depth,
                       const int32_t *nodes, int64_t rows);
int64_t question_max_bytes(const scoring_request *request);
// Parses a question, and writes its answer. `listed_rows` has the row at each position of the list.
stave_status question_answer(const void *bytes, int64_t size, const forest *part,
                             const part_rows *values, const int32_t *listed_rows,
                             scoring_request *request, message *answer);

// Checks that an answer has exactly this many bits.
stave_status answer_parse(const void *bytes, int64_t size, int64_t bits);

static inline bool answer_goes_left(const uint8_t *answer, int64_t bit) {
    return answer[bit / 8] >> bit % 8 & 1;
}
