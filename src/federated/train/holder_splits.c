// The feature parties' splits at the label holder: naming the winners, and routing rows by them.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "federated/train/holder_tree.h"
#include "tree/level.h"

// ---- Naming the winners ----

// What one party is asked at a level, and answers.
typedef struct {
    int party;
    int64_t count;
    int32_t *nodes, *ties;
    split_answer_item *answers;
    gradient_stats
        *sent_left; // for each node of the level, the sums of the rows that it sends left
} party_winners;

static stave_status name_winners(holder_tree *tree, const split *proposals, int slots,
                                 party_winners *won) {
    const holder_level *level = &tree->level;
    const level_search *search = &level->search;
    const int32_t width = level->frontier.end - level->frontier.begin;
    TRY(ALLOCATE(won->nodes, width));
    TRY(ALLOCATE(won->ties, width));
    TRY(ALLOCATE(won->answers, width));
    TRY(ALLOCATE(won->sent_left, width));
    for (int32_t node = 0; node < width; node++) {
        const node_best best = search->nodes[node];
        if (winner_of(proposals + (int64_t)node * slots, slots) != slots - 1 ||
            best.party != won->party)
            continue;
        won->nodes[won->count] = node;
        won->ties[won->count++] = (int32_t)best.count;
        for (const tied_candidate *tied = search->tied + best.first;
             tied < search->tied + best.first + best.count; tied++)
            winner_write(&tree->out, &(named_candidate){node, tied->position, tied->missing_left,
                                                        tied->set_bytes, search->sets + tied->set});
    }
    if (!won->count) return STAVE_OK;
    party_link *link = session_link(tree->context->parties, won->party - 1);
    TRY(link_send(link, MESSAGE_WINNERS, &tree->out));
    message_reset(&tree->out);
    return STAVE_OK;
}

// The grower has room only for nodes that have rows, and it goes by their sums. So the rows that a
// party sends left must add up to the candidate that won.
static stave_status check_sides(const holder_tree *tree, const party_winners *won,
                                const split *proposals, int slots) {
    for (int64_t i = 0; i < won->count; i++) {
        const int64_t node = won->nodes[i];
        const gradient_stats due = proposals[node * slots + slots - 1].left,
                             sent = won->sent_left[node];
        if (sent.g == due.g && sent.h == due.h && (tree->format.count < 3 || sent.rows == due.rows))
            continue;
        party_link *link = session_link(tree->context->parties, won->party - 1);
        link_report_failure(link, FAILURE_BAD_MESSAGE);
        return FAIL(STAVE_ERROR_COMM,
                    "%s sent a malformed message: the rows that go left at its split do not add up "
                    "to the sums that it sent for that split",
                    link_name(link));
    }
    return STAVE_OK;
}

// Candidates that tie can have different sums, so a proposal takes those of the one that was
// chosen.
static stave_status take_splits(holder_tree *tree, const party_winners *won, split *proposals,
                                int slots, int64_t rows) {
    if (!won->count) return STAVE_OK;
    const holder_level *level = &tree->level;
    const uint8_t *left;
    TRY(link_receive(session_link(tree->context->parties, won->party - 1), MESSAGE_SPLITS,
                     8 * won->count + bit_vector_bytes(rows), &tree->in));
    TRY(splits_parse(&tree->in, won->ties, won->count, rows, won->answers, &left));
    for (int64_t i = 0; i < won->count; i++) {
        const int64_t node = won->nodes[i], first = level->search.nodes[node].first;
        proposals[node * slots + slots - 1].left =
            level->search.tied[first + won->answers[i].choice].left;
        tree->splits[level->frontier.begin + node] =
            (remote_split){won->party, won->answers[i].number};
    }
    for (int64_t row = 0; row < rows; row++) {
        const uint32_t id = level->row_node[row];
        if (id < (uint32_t)level->frontier.begin || tree->splits[id].party != won->party ||
            !bit_vector_has(left, row))
            continue;
        bit_vector_set(tree->left, row);
        const sums own = tree->gradients[row];
        gradient_stats *sent = &won->sent_left[id - (uint32_t)level->frontier.begin];
        *sent = stats_add(*sent, (gradient_stats){own.g, own.h, own.h > 0});
    }
    return check_sides(tree, won, proposals, slots);
}

// On rank 0. All parties are asked before any answer is read, so that they work side by side.
static stave_status ask_parties(holder_tree *tree, const grow_state *state, split *proposals) {
    const int parties = session_link_count(tree->context->parties), slots = state->proposals.ranks;
    party_winners *won;
    TRY(ALLOCATE(won, parties));
    stave_status status = STAVE_OK;
    for (int i = 0; !status && i < parties; i++) {
        won[i].party = i + 1;
        status = name_winners(tree, proposals, slots, &won[i]);
    }
    for (int i = 0; i < parties; i++) {
        if (!status) status = take_splits(tree, &won[i], proposals, slots, state->rows.count);
        free(won[i].nodes);
        free(won[i].ties);
        free(won[i].answers);
        free(won[i].sent_left);
    }
    free(won);
    return status;
}

static stave_status settle(holder_tree *tree, const grow_state *state, split *proposals,
                           size_t bytes) {
    comm *ranks = tree->context->ranks;
    tree_frontier frontier;
    TRY(holder_fetch(tree->context, &frontier, state->nodes.frontiers, sizeof frontier));
    TRY(holder_fetch(tree->context, proposals, state->proposals.splits, bytes));
    TRY(RESERVE(tree->splits, tree->split_capacity, frontier.end));
    remote_split *added = tree->splits + frontier.begin;
    const int64_t added_bytes = (frontier.end - frontier.begin) * (int64_t)sizeof *added;
    memset(added, 0, (size_t)added_bytes);
    tree->split_count = frontier.end;
    memset(tree->left, 0, (size_t)bit_vector_bytes(state->rows.count));
    if (comm_rank(ranks) == 0) TRY(ask_parties(tree, state, proposals));
    TRY(comm_broadcast(ranks, UNPADDED(proposals), (int64_t)bytes, 0));
    TRY(comm_broadcast(ranks, UNPADDED(added), added_bytes, 0));
    device_copy(comm_device(ranks), state->proposals.splits, proposals, bytes);
    return STAVE_OK;
}

stave_status holder_settle(holder_tree *tree, const grow_state *state, level_info level) {
    if (!tree->shared) return STAVE_OK;
    const int64_t count = level.width * state->proposals.ranks;
    split *proposals;
    TRY(ALLOCATE(proposals, count));
    const stave_status status = settle(tree, state, proposals, (size_t)count * sizeof *proposals);
    free(proposals);
    return status;
}

// ---- Routing rows ----

// Forgets the splits that were pruned, so that no party is asked about them.
stave_status holder_start_validation(holder_tree *tree, const grow_state *state) {
    node_route *routes;
    TRY(ALLOCATE(routes, tree->split_count));
    const stave_status status = holder_fetch(tree->context, routes, state->nodes.routes,
                                             tree->split_count * sizeof *routes);
    for (int64_t id = 0; !status && id < tree->split_count; id++)
        if (!routes[id].left) tree->splits[id].party = 0;
    free(routes);
    return status;
}

// `reached` has room for a number for each row.
static stave_status ask_sides(holder_tree *tree, int party, int64_t set, const uint32_t *ids,
                              int64_t rows, uint32_t *reached, uint8_t *left) {
    bool any = false;
    for (int64_t row = 0; row < rows; row++) {
        const bool theirs = ids[row] < tree->split_count && tree->splits[ids[row]].party == party;
        reached[row] = theirs ? (uint32_t)tree->splits[ids[row]].number : NO_SPLIT;
        any |= theirs;
    }
    if (!any) return STAVE_OK;
    party_link *link = session_link(tree->context->parties, party - 1);
    validate_write(&tree->out, set, reached, rows);
    TRY(link_send(link, MESSAGE_VALIDATE, &tree->out));
    message_reset(&tree->out);
    TRY(link_receive(link, MESSAGE_SIDES, bit_vector_bytes(rows), &tree->in));
    message_reader in = message_read(tree->in.bytes, tree->in.size);
    const uint8_t *sides = message_get_bytes(&in, bit_vector_bytes(rows));
    TRY(message_finish(&in, "the validation rows' sides"));
    for (int64_t row = 0; row < rows; row++)
        if (reached[row] != NO_SPLIT && bit_vector_has(sides, row)) bit_vector_set(left, row);
    return STAVE_OK;
}

// On rank 0.
static stave_status route_validation(holder_tree *tree, const row_state *rows, int64_t set,
                                     uint8_t *left) {
    uint32_t *ids;
    TRY(ALLOCATE(ids, 2 * rows->count));
    stave_status status = holder_fetch_row_nodes(tree->context, rows, ids);
    for (int party = 1; !status && party <= session_link_count(tree->context->parties); party++)
        status = ask_sides(tree, party, set, ids, rows->count, ids + rows->count, left);
    free(ids);
    return status;
}

// `own` has room for the decision bits, and the remote splits' bits follow it.
static stave_status merge_bits(holder_tree *tree, const row_state *rows, int64_t set,
                               uint8_t *own) {
    comm *ranks = tree->context->ranks;
    const int64_t bytes = bit_vector_bytes(rows->count);
    uint8_t *left = rows->validation ? own + bytes : tree->left;
    if (rows->validation && comm_rank(ranks) == 0) TRY(route_validation(tree, rows, set, left));
    TRY(comm_broadcast(ranks, left, bytes, 0));
    TRY(holder_fetch(tree->context, own, rows->bits, (size_t)bytes));
    for (int64_t i = 0; i < bytes; i++) own[i] |= left[i];
    device_copy(comm_device(ranks), rows->bits, own, (size_t)bytes);
    return STAVE_OK;
}

stave_status holder_route_rows(holder_tree *tree, const grow_state *state, int64_t set) {
    if (!tree->shared) return STAVE_OK;
    uint8_t *bits;
    TRY(ALLOCATE(bits, 2 * bit_vector_bytes(state->rows.count)));
    const stave_status status = merge_bits(tree, &state->rows, set, bits);
    free(bits);
    return status;
}
