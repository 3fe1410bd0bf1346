// The parsers of scoring's messages, for fuzz_messages.c, with a small model and table to go by.
#pragma once

#include <math.h>

#include "federated/serve/messages.h"
#include "fuzz.h"

enum { SERVED_ROWS = 3, SERVED_TREES = 2 };

// The tag is all zeros. Each tree has a split at depth 0, and two at depth 1.
static const forest *served_part(void) {
    static forest *part;
    if (part) return part;
    require(!forest_create(objective_with(LINK_IDENTITY, OUTPUTS_ANY), 1, 1, &part),
            "there is memory");
    part_make_feature_party(part, (const uint8_t[PART_TAG_BYTES]){0}, 1);
    for (int32_t i = 0, number; i < 3 * SERVED_TREES; i++)
        require(!part_add_split(part, &(part_split){.tree = i / 3, .depth = i % 3 > 0}, &number),
                "there is memory");
    return part;
}

static void parse_id_list(const uint8_t *body, int64_t size) {
    if (id_list_parse(body, size) || !size) return;
    blinded_id last = {0};
    memcpy(&last, body + size - LISTED_ID_BYTES, LISTED_ID_BYTES);
    require(id_list_find(body, size, &last) == size / LISTED_ID_BYTES - 1, "a listed ID is found");
}

// A multiplication is slow, so only the start of a long message is tried.
static void parse_lookup(const uint8_t *body, int64_t size) {
    uint8_t ids[2 * BLINDED_ID_BYTES + 1];
    size = min_i64(size, sizeof ids);
    if (size) memcpy(ids, body, (size_t)size);
    (void)lookup_answer(ids, size, &(blinding_key){{3}}, 1);
}

static void parse_request(const uint8_t *body, int64_t size) {
    scoring_request request = {0};
    int uses[SERVED_ROWS] = {0};
    (void)request_parse(body, size, served_part(), SERVED_ROWS, &request);
    require(request.first_tree + request.trees <= SERVED_TREES, "the trees exist");
    for (int64_t r = 0; r < request.rows; r++) {
        const int32_t at = request.positions[r];
        require(at == NOT_LISTED || (at >= 0 && at < SERVED_ROWS && !uses[at]++),
                "each row exists, and comes once");
    }
    free(request.positions);
}

static void parse_acceptance(const uint8_t *body, int64_t size) {
    const forest holder = {.columns = 1,
                           .part = {.feature_parties = 2, .party_columns = (int64_t[]){1, 4}}};
    int party;
    if (!acceptance_parse(body, size, &holder, &party))
        require(party == 1 || party == 2, "the party exists");
}

static void parse_question(const uint8_t *body, int64_t size) {
    float *column = (float[SERVED_ROWS]){-1, NAN, 1};
    const part_rows values = {SERVED_ROWS, 1, &column};
    const int32_t listed_rows[SERVED_ROWS] = {2, 0, 1};
    scoring_request request = {
        .trees = SERVED_TREES, .rows = 3, .positions = (int32_t[]){2, NOT_LISTED, 0}};
    message answer = {0};
    if (!question_answer(body, size, served_part(), &values, listed_rows, &request, &answer)) {
        require(answer.size <= 1, "there is at most a bit for each row in each tree");
        require(question_answer(body, size, served_part(), &values, listed_rows, &request, &answer),
                "a depth is answered only once");
    }
    message_free(&answer);
}

static void parse_answer(const uint8_t *body, int64_t size) {
    if (!answer_parse(body, size, 11)) require(!answer_goes_left(body, 15), "spare bits are 0");
}
