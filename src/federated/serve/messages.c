// Writing and parsing the messages of scoring.
#include "federated/serve/messages.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// ---- A server's list of blinded IDs ----

static int compare_listed(const void *a, const void *b) {
    return memcmp(a, b, LISTED_ID_BYTES);
}

stave_status id_list_parse(const void *bytes, int64_t size) {
    message_reader in = message_read(bytes, size);
    const int64_t count = min_i64(size / LISTED_ID_BYTES, MAX_ROWS);
    const uint8_t *ids = message_get_array(&in, count, LISTED_ID_BYTES);
    bool ascending = true;
    for (int64_t i = 1; ids && i < count; i++)
        ascending &= compare_listed(ids + (i - 1) * LISTED_ID_BYTES, ids + i * LISTED_ID_BYTES) < 0;
    message_require(&in, ascending, "they are not in ascending order");
    return message_finish(&in, "the list of blinded IDs");
}

int32_t id_list_find(const void *bytes, int64_t size, const blinded_id *id) {
    const size_t count = (size_t)size / LISTED_ID_BYTES;
    const uint8_t *found =
        count ? bsearch(id, bytes, count, LISTED_ID_BYTES, compare_listed) : NULL;
    return found ? (int32_t)((found - (const uint8_t *)bytes) / LISTED_ID_BYTES) : NOT_LISTED;
}

stave_status lookup_answer(void *bytes, int64_t size, const blinding_key *key, int threads) {
    message_reader in = message_read(bytes, size);
    (void)message_get_array(&in, size / BLINDED_ID_BYTES, BLINDED_ID_BYTES);
    TRY(message_finish(&in, "the IDs to look up"));
    return reblind_ids(key, bytes, size / BLINDED_ID_BYTES, threads);
}

// ---- Requests ----

void request_write(message *out, const forest *holder, const int32_t *positions, int64_t rows) {
    message_reset(out);
    message_put_bytes(out, holder->part.tag, PART_TAG_BYTES);
    message_put_i64(out, holder->part.first_tree);
    message_put_i64(out, holder->trees);
    message_put_i64(out, rows);
    for (int64_t r = 0; r < rows; r++) message_put_u32(out, (uint32_t)positions[r] + 1);
}

static int compare_positions(const void *a, const void *b) {
    const int32_t x = *(const int32_t *)a, y = *(const int32_t *)b;
    return (x > y) - (x < y);
}

// A row that was listed twice could be sent down two paths of a tree.
static stave_status read_positions(message_reader *in, int64_t listed, int64_t rows,
                                   int32_t **positions) {
    int32_t *sorted;
    TRY(ALLOCATE(*positions, rows));
    for (int64_t r = 0; r < rows; r++)
        (*positions)[r] = (int32_t)((int64_t)message_get_index(in, listed + 1) - 1);
    TRY(DUPLICATE(sorted, *positions, rows));
    qsort(sorted, (size_t)rows, sizeof *sorted, compare_positions);
    for (int64_t r = 1; r < rows; r++)
        message_require(in, sorted[r] == NOT_LISTED || sorted[r] != sorted[r - 1],
                        "a row is listed twice");
    free(sorted);
    return STAVE_OK;
}

static stave_status check_training(const forest *part, const uint8_t *tag,
                                   const scoring_request *request) {
    if (sodium_memcmp(tag, part->part.tag, PART_TAG_BYTES))
        return FAIL(STAVE_ERROR_INPUT, "its part of the model is from another training than the "
                                       "part that is served");
    const int64_t first = part->part.first_tree, end = request->first_tree + request->trees;
    if (request->first_tree >= first && end <= first + part->trees) return STAVE_OK;
    return FAIL(STAVE_ERROR_INPUT,
                "it asks about trees %lld to %lld, but the part that is served has trees %lld to "
                "%lld; the parts were saved at different rounds",
                (long long)request->first_tree, (long long)end - 1, (long long)first,
                (long long)(first + part->trees - 1));
}

stave_status request_parse(const void *bytes, int64_t size, const forest *part, int64_t listed,
                           scoring_request *request) {
    free(request->positions);
    *request = (scoring_request){0};
    scoring_request next = {0};
    message_reader in = message_read(bytes, size);
    const uint8_t *tag = message_get_bytes(&in, PART_TAG_BYTES);
    next.first_tree = message_get_range(&in, 0, INT32_MAX);
    next.trees = message_get_range(&in, 0, INT32_MAX);
    next.rows = message_get_range(&in, 0, request_max_rows(next.trees));
    stave_status status = STAVE_OK;
    if (message_require(&in, message_remaining(&in) == 4 * next.rows, "it has the wrong length"))
        status = read_positions(&in, listed, next.rows, &next.positions);
    if (!status) status = message_finish(&in, "a request");
    if (!status) status = check_training(part, tag, &next);
    if (status)
        free(next.positions);
    else
        *request = next;
    return status;
}

void acceptance_write(message *out, const forest *part) {
    message_reset(out);
    message_put_u32(out, (uint32_t)part->part.first_column);
    message_put_u32(out, (uint32_t)part->columns);
}

stave_status acceptance_parse(const void *bytes, int64_t size, const forest *holder, int *party) {
    message_reader in = message_read(bytes, size);
    const int64_t first_column = message_get_u32(&in), columns = message_get_u32(&in);
    *party = part_find_party(holder, first_column, columns);
    message_require(&in, *party, "its columns are not those of any party of the model");
    return message_finish(&in, "the reply to a request");
}

// ---- Questions ----

// One more than the number of the party's split, or 0 for any other node.
static uint32_t entry_of(const forest *holder, int party, const forest_node *node) {
    return part_split_owner(holder, node) == party ? (uint32_t)node->number + 1 : 0;
}

int64_t question_write(message *out, const forest *holder, int party, int64_t depth,
                       const int32_t *nodes, int64_t rows) {
    int64_t bits = 0;
    message_reset(out);
    message_put_u32(out, (uint32_t)depth);
    for (int64_t t = 0; t < holder->trees; t++, nodes += rows) {
        const forest_node *tree = holder->nodes + holder->tree_start[t];
        uint32_t all = 0;
        for (int64_t r = 0; r < rows; r++) all |= entry_of(holder, party, &tree[nodes[r]]);
        const int width = !all ? 0 : all <= UINT8_MAX ? 1 : all <= UINT16_MAX ? 2 : 4;
        message_put_u8(out, (uint8_t)width);
        uint8_t *to = width ? message_put_space(out, rows * width) : NULL;
        for (int64_t r = 0; to && r < rows; r++) {
            const uint32_t entry = entry_of(holder, party, &tree[nodes[r]]);
            bits += entry != 0;
            for (int byte = 0; byte < width; byte++) *to++ = (uint8_t)(entry >> 8 * byte);
        }
    }
    return bits;
}

int64_t question_max_bytes(const scoring_request *request) {
    return 4 + request->trees * (1 + 4 * request->rows);
}

typedef struct {
    const forest *part;
    const part_rows *values;
    const int32_t *listed_rows;
    const scoring_request *request;
    int64_t depth, bits;
    uint8_t *answer;
} answering;

static void answer_tree(message_reader *in, int64_t tree, answering *state) {
    const int width = message_get_u8(in);
    if (!message_require(in, width <= 2 || width == 4, "an entry's width is unknown") || !width)
        return;
    const uint8_t *from = message_get_array(in, state->request->rows, width);
    for (int64_t r = 0; from && r < state->request->rows; r++) {
        int64_t entry = 0;
        for (int byte = 0; byte < width; byte++) entry |= (int64_t)*from++ << 8 * byte;
        if (!entry) continue;
        const forest_node *split = part_find_split(state->part, tree, entry - 1);
        if (!split || part_split_depth(split) != state->depth) {
            message_require(in, false, "the tree has no such split at that depth");
            return;
        }
        const int32_t position = state->request->positions[r];
        const bool left = position == NOT_LISTED ? split->missing_left
                                                 : part_goes_left(state->part, split, state->values,
                                                                  state->listed_rows[position]);
        state->answer[state->bits / 8] |= (uint8_t)(left << state->bits % 8);
        state->bits++;
    }
}

stave_status question_answer(const void *bytes, int64_t size, const forest *part,
                             const part_rows *values, const int32_t *listed_rows,
                             scoring_request *request, message *answer) {
    message_reader in = message_read(bytes, size);
    message_reset(answer);
    // Each bit of the answer takes at least a byte of the question.
    answering state = {part,
                       values,
                       listed_rows,
                       request,
                       .depth = message_get_u32(&in),
                       .answer = message_put_space(answer, size / 8 + 1)};
    if (!state.answer) return FAIL(STAVE_ERROR_MEMORY, "out of host memory for an answer");
    message_require(&in, request->positions, "no request came before it");
    message_require(&in, state.depth >= request->next_depth, "its depth was already answered");
    request->next_depth = state.depth + 1;
    for (int64_t t = 0; !in.fault && t < request->trees; t++)
        answer_tree(&in, request->first_tree + t, &state);
    answer->size = divide_up(state.bits, 8);
    return message_finish(&in, "a question about splits");
}

stave_status answer_parse(const void *bytes, int64_t size, int64_t bits) {
    message_reader in = message_read(bytes, size);
    const uint8_t *answer = message_get_bytes(&in, divide_up(bits, 8));
    message_require(&in, !answer || bits % 8 == 0 || !(answer[bits / 8] >> bits % 8),
                    "it has bits that were not asked for");
    return message_finish(&in, "an answer about splits");
}
