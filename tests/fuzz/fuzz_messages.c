// Parses the input as all that another organisation sends inside TLS, and each message's body with
// the parser of its type. To cover another message, add a row to `parsers`.
#include "federated/link/frames.h"
#include "federated/link/session_messages.h"
#include "fuzz.h"
#include "scoring_parsers.h"
#include "training_parsers.h"

enum { LISTED_ROWS = 16 };

static void parse_hello(const uint8_t *body, int64_t size) {
    party_hello hello;
    if (!hello_parse(body, size, &hello)) require(hello.purpose < PURPOSES, "the purpose is known");
}

static void parse_table_summary(const uint8_t *body, int64_t size) {
    table_summary summary;
    if (table_summary_parse(body, size, &summary)) return;
    require(summary.claim < CLAIMS && summary.rows >= 0 && summary.rows <= INT32_MAX,
            "a table's summary is within its limits");
}

static void parse_row_order(const uint8_t *body, int64_t size) {
    int64_t *order = NULL, count = 0;
    int uses[LISTED_ROWS] = {0};
    const stave_status status = row_order_parse(body, size, LISTED_ROWS, &order, &count);
    for (int64_t i = 0; !status && i < count; i++)
        require(order[i] == -1 || (order[i] >= 0 && order[i] < LISTED_ROWS && !uses[order[i]]++),
                "each row exists, and comes once");
    free(order);
}

static void (*const parsers[MESSAGE_TYPES])(const uint8_t *body, int64_t size) = {
    [MESSAGE_HELLO] = parse_hello,
    [MESSAGE_TABLE] = parse_table_summary,
    [MESSAGE_ROW_ORDER] = parse_row_order,
    [MESSAGE_BINNING] = parse_binning,
    [MESSAGE_COLUMNS] = parse_columns,
    [MESSAGE_START] = parse_start,
    [MESSAGE_TREE] = parse_tree,
    [MESSAGE_SEARCH] = parse_search,
    [MESSAGE_SUMS] = parse_sums,
    [MESSAGE_WINNERS] = parse_winners,
    [MESSAGE_SPLITS] = parse_splits,
    [MESSAGE_VALIDATE] = parse_validate,
    [MESSAGE_FINISH] = parse_finish,
    [MESSAGE_ID_LIST] = parse_id_list,
    [MESSAGE_LOOKUP] = parse_lookup,
    [MESSAGE_REQUEST] = parse_request,
    [MESSAGE_ACCEPTANCE] = parse_acceptance,
    [MESSAGE_QUESTION] = parse_question,
    [MESSAGE_ANSWER] = parse_answer,
};

// The body gets memory of its own, so that a read past its end is seen.
static void parse_body(message_type type, const uint8_t *bytes, int64_t size) {
    require(type > MESSAGE_FAILURE && type < MESSAGE_TYPES, "the message's type is known");
    uint8_t *body = size ? memcpy(malloc((size_t)size), bytes, (size_t)size) : NULL;
    if (parsers[type]) parsers[type](body, size);
    free(body);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    message_reader stream = message_read(bytes, (int64_t)size);
    frame_reader frames = {0};
    while (frames.stage != FRAME_PEER_FAILED) {
        const bool in_body = frames.stage == FRAME_BODY;
        const int64_t wanted = in_body ? frames.size : frame_wanted(&frames);
        require(wanted >= !in_body, "every step has a length");
        const uint8_t *next = message_get_bytes(&stream, wanted);
        if (!next) return 0;
        if (in_body) {
            parse_body(frames.type, next, wanted);
            frames.stage = FRAME_HEADER;
            continue;
        }
        memcpy(frames.bytes, next, (size_t)wanted);
        frames.filled = (int)wanted;
        if (frame_advance(&frames)) return 0;
    }
    require(frames.role < LINK_ROLES && frames.reason < FAILURE_REASONS,
            "the peer's words are known");
    return 0;
}
