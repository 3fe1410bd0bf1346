// The parsers of training's messages, for fuzz_messages.c, with a small shape to go by.
#pragma once

#include "federated/train/messages.h"
#include "fuzz.h"

enum { TRAINED_ROWS = 11, LEVEL_NODES = 3, KEY_BITS = 2048 };

// A message that borrows the bytes.
#define RECEIVED(body, length) (&(const message){.bytes = (uint8_t *)(body), .size = (length)})

static void require_inside(const uint8_t *body, int64_t size, const uint8_t *part, int64_t bytes) {
    require(!bytes || (part >= body && bytes > 0 && bytes <= size - (part - body)),
            "what a parser points to is in the message");
}

static void parse_binning(const uint8_t *body, int64_t size) {
    binning_message binning;
    if (binning_parse(RECEIVED(body, size), TRAINED_ROWS, &binning)) return;
    require(binning.max_bins >= 2 && binning.max_bins <= UINT16_MAX, "a bin fits in 16 bits");
    if (binning.weighted)
        require_inside(body, size, binning.weighted, bit_vector_bytes(TRAINED_ROWS));
}

static void parse_columns(const uint8_t *body, int64_t size) {
    columns_message party;
    if (columns_parse(RECEIVED(body, size), &party)) return;
    require(party.splittable >= 0 && party.splittable <= party.columns &&
                party.columns <= INT32_MAX,
            "the numbers of columns are within their limits");
}

static void parse_start(const uint8_t *body, int64_t size) {
    const columns_message own = {.columns = 4, .splittable = 3};
    start_message start;
    if (start_parse(RECEIVED(body, size), &own, &start)) return;
    require(start.outputs > 0 && start.done_rounds * start.outputs >= 0, "trees can be counted");
    require(start.first_splittable + own.splittable <= start.splittable &&
                start.of_node <= start.of_level && start.of_level <= start.of_tree &&
                start.of_tree <= start.splittable,
            "each sample of columns is within the one above it");
    require_inside(body, size, start.key, start.key_bytes);
}

static void parse_tree(const uint8_t *body, int64_t size) {
    tree_message tree;
    if (tree_parse(RECEIVED(body, size), TRAINED_ROWS, &tree) || !tree.shared) return;
    require(sums_a_ciphertext(&tree.format, KEY_BITS) > 0, "a sum fits in a ciphertext");
    require_inside(body, size, tree.sampled, bit_vector_bytes(TRAINED_ROWS));
}

static void parse_search(const uint8_t *body, int64_t size) {
    search_message search;
    if (!search_parse(RECEIVED(body, size), 0, TRAINED_ROWS, &search))
        require(!size && search.width == 1, "the root's message is empty");
    if (search_parse(RECEIVED(body, size), LEVEL_NODES, TRAINED_ROWS, &search)) return;
    require(search.width > 0 && search.width / 2 <= LEVEL_NODES, "each child has a parent");
    require_inside(body, size, search.left, bit_vector_bytes(TRAINED_ROWS));
}

static void parse_sums(const uint8_t *body, int64_t size) {
    const sum_format format = {{{40, true}, {40, false}}, 2};
    sums_message sums;
    if (!sums_parse(RECEIVED(body, size), LEVEL_NODES, &format, KEY_BITS, &sums)) {
        require(sums.node_count > 0 && sums.node_count <= LEVEL_NODES, "the nodes exist");
        int64_t total = 0, column = 0;
        for (const node_sums *node = sums.nodes; node < sums.nodes + sums.node_count; node++) {
            total += node->numeric;
            for (int64_t i = 0; i < node->categorical; i++) total += sums.bins[column++];
        }
        require(total <= sums.ciphertext_count * sums_a_ciphertext(&format, KEY_BITS),
                "every sum is in a ciphertext");
        require_inside(body, size, sums.ciphertexts,
                       sums.ciphertext_count * paillier_wire_bytes(KEY_BITS));
    }
    free(sums.nodes);
    free(sums.bins);
}

static void parse_winners(const uint8_t *body, int64_t size) {
    const int64_t node_start[LEVEL_NODES + 1] = {0, 5, 5, 9}; // the second node has no candidates
    named_candidate *winners;
    int64_t count;
    const stave_status status =
        winners_parse(RECEIVED(body, size), LEVEL_NODES, node_start, &winners, &count);
    for (int64_t i = 0; !status && i < count; i++) {
        const named_candidate winner = winners[i];
        require(winner.node >= (i ? winners[i - 1].node : 0) && winner.node < LEVEL_NODES,
                "the nodes exist, and are in order");
        require(winner.position >= 0 &&
                    winner.position < node_start[winner.node + 1] - node_start[winner.node],
                "the candidate exists");
        require_inside(body, size, winner.set, winner.set_bytes);
    }
    free(winners);
}

static void parse_splits(const uint8_t *body, int64_t size) {
    const int32_t ties[] = {1, 3};
    split_answer_item answers[2];
    const uint8_t *left;
    if (splits_parse(RECEIVED(body, size), ties, 2, TRAINED_ROWS, answers, &left)) return;
    for (int i = 0; i < 2; i++)
        require(answers[i].choice >= 0 && answers[i].choice < ties[i] && answers[i].number >= 0,
                "the chosen candidate was named");
    require_inside(body, size, left, bit_vector_bytes(TRAINED_ROWS));
}

static void parse_validate(const uint8_t *body, int64_t size) {
    const int64_t set_rows[] = {0, 3}, splits = 2;
    int64_t set;
    uint32_t *reached;
    const stave_status status =
        validate_parse(RECEIVED(body, size), set_rows, 2, splits, &set, &reached);
    for (int64_t row = 0; !status && row < set_rows[set]; row++)
        require(reached[row] == NO_SPLIT || reached[row] < splits, "the split exists");
    free(reached);
}

static void parse_finish(const uint8_t *body, int64_t size) {
    int64_t rounds;
    if (!finish_parse(RECEIVED(body, size), 5, &rounds))
        require(rounds >= 0 && rounds <= 5, "the rounds were trained");
}
