// The label holder's work on a tree, from encrypting its gradients to proposing each level's
// splits.
#include "federated/train/holder_tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tree/rows.h"

stave_status holder_fetch(const holder_context *context, void *to, const void *from, size_t bytes) {
    device *dev = comm_device(context->ranks);
    TRY(comm_wait(context->ranks));
    device_copy(dev, to, from, bytes);
    return device_wait(dev);
}

stave_status holder_fetch_row_nodes(const holder_context *context, const row_state *rows,
                                    uint32_t *ids) {
    row_state copy = *rows;
    TRY(host_allocate(&copy.node_ids, rows->count, node_id_bytes(rows)));
    const stave_status status =
        holder_fetch(context, copy.node_ids, rows->node_ids, rows->count * node_id_bytes(rows));
    for (int64_t row = 0; row < rows->count; row++) ids[row] = row_node(&copy, 0, row);
    free(copy.node_ids);
    return status;
}

// ---- The gradients ----

static int bits_of(int64_t value) {
    return 64 - __builtin_clzll((uint64_t)value | 1);
}

// Each field is wide enough for the sum of all rows.
static sum_format format_for(const grow_state *state) {
    const int64_t rows = state->rows.count;
    const split_rules *rules = &state->params.common.rules;
    return (sum_format){{{bits_of(state->params.common.splits.limit_g * rows) + 1, true},
                         {bits_of(state->params.common.splits.limit_h * rows), false},
                         {bits_of(rows), false}},
                        rules->min_child_rows || rules->smoothing > 0 ? 3 : 2};
}

static stave_status send_encrypted(holder_tree *tree, const int64_t *values, int64_t count) {
    paillier_key *key = tree->context->key;
    ciphertexts room;
    TRY(paillier_allocate(key, tree, min_i64(count, GRADIENT_MESSAGE_ROWS), &room));
    for (int64_t first = 0; first < count; first += GRADIENT_MESSAGE_ROWS) {
        const ciphertexts some = paillier_slice(room, 0, min_i64(room.count, count - first));
        TRY(paillier_encrypt(some, sum_layout(&tree->format), values + first * tree->format.count));
        uint8_t *bytes =
            message_put_space(&tree->out, some.count * paillier_wire_bytes(paillier_bits(key)));
        if (bytes) TRY(paillier_export(some, bytes));
        TRY(send_to_all_parties(tree->context->parties, MESSAGE_GRADIENTS, &tree->out));
    }
    return STAVE_OK;
}

// A row's hessian is zero only if it weighs zero or was not sampled, so `sampled` shows no label.
static stave_status send_rows(holder_tree *tree, const row_state *rows, int64_t *values,
                              uint8_t *sampled) {
    int64_t count = 0;
    for (int64_t row = 0; row < rows->count; row++) {
        const sums whole = tree->gradients[row] = quantized_gradient(rows, 0, row);
        if (!whole.h) continue;
        bit_vector_set(sampled, row);
        const int64_t fields[] = {whole.g, whole.h, 1};
        memcpy(values + count++ * tree->format.count, fields, tree->format.count * sizeof *fields);
    }
    tree_write(&tree->out, &(tree_message){true, tree->format, sampled}, rows->count);
    TRY(send_to_all_parties(tree->context->parties, MESSAGE_TREE, &tree->out));
    return send_encrypted(tree, values, count);
}

static stave_status send_gradients(holder_tree *tree, const grow_state *state) {
    row_state rows = state->rows;
    int64_t *values = NULL;
    uint8_t *sampled = NULL;
    const int64_t words = padded_rows(&rows) * rows.digits;
    TRY(ALLOCATE(rows.quantized, words));
    stave_status status = holder_fetch(tree->context, rows.quantized, state->rows.quantized,
                                       words * sizeof *rows.quantized);
    if (!status) status = ALLOCATE(values, rows.count * tree->format.count);
    if (!status) status = ALLOCATE(sampled, bit_vector_bytes(rows.count));
    if (!status) status = send_rows(tree, &rows, values, sampled);
    device_release(comm_device(tree->context->ranks), tree);
    free(rows.quantized);
    free(values);
    free(sampled);
    return status;
}

stave_status holder_start_tree(holder_tree *tree, const grow_state *state, int64_t number) {
    tree->shared = number >= tree->context->own_trees;
    tree->format = format_for(state);
    tree->split_count = 0;
    tree->level.frontier = (tree_frontier){0};
    if (!tree->left) TRY(ALLOCATE(tree->left, bit_vector_bytes(state->rows.count)));
    if (comm_rank(tree->context->ranks) != 0) return STAVE_OK;
    if (!tree->level.row_node) TRY(ALLOCATE(tree->level.row_node, state->rows.count));
    if (!tree->gradients) TRY(ALLOCATE(tree->gradients, state->rows.count));
    if (tree->shared) return send_gradients(tree, state);
    tree_write(&tree->out, &(tree_message){.shared = false}, state->rows.count);
    return send_to_all_parties(tree->context->parties, MESSAGE_TREE, &tree->out);
}

// ---- A level ----

static stave_status fetch_level(holder_tree *tree, const grow_state *state) {
    holder_level *level = &tree->level;
    level->first_parent = level->frontier.begin;
    level->parents = level->frontier.end - level->frontier.begin;
    TRY(holder_fetch(tree->context, &level->frontier, state->nodes.frontiers,
                     sizeof(tree_frontier)));
    const int64_t width = level->frontier.end - level->frontier.begin;
    TRY(RESERVE(level->nodes, level->node_capacity, width));
    TRY(holder_fetch(tree->context, level->nodes, state->nodes.items + level->frontier.begin,
                     width * sizeof *level->nodes));
    return holder_fetch_row_nodes(tree->context, &state->rows, level->row_node);
}

// The parties learn where the rows went only now, and so never after the last level.
static stave_status request_sums(holder_tree *tree, int64_t rows, int64_t width) {
    const holder_level *level = &tree->level;
    const uint32_t begin = (uint32_t)level->frontier.begin;
    uint8_t *was_split;
    TRY(ALLOCATE(was_split, bit_vector_bytes(level->parents)));
    for (int64_t node = 0; level->parents && node < width; node++)
        bit_vector_set(was_split, level->nodes[node].parent - level->first_parent);
    memset(tree->left, 0, (size_t)bit_vector_bytes(rows));
    for (int64_t row = 0; row < rows; row++)
        if (level->row_node[row] >= begin && (level->row_node[row] - begin) % 2 == 0)
            bit_vector_set(tree->left, row);
    search_write(&tree->out, &(search_message){was_split, tree->left, width}, level->parents, rows);
    free(was_split);
    return send_to_all_parties(tree->context->parties, MESSAGE_SEARCH, &tree->out);
}

// On rank 0. Fills one proposal for each node of the level.
static stave_status search_parties(holder_tree *tree, const grow_state *state, split *best) {
    const holder_context *context = tree->context;
    holder_level *level = &tree->level;
    TRY(fetch_level(tree, state));
    const int64_t width = level->frontier.end - level->frontier.begin;
    if (!width) return STAVE_OK;
    TRY(request_sums(tree, state->rows.count, width));
    TRY(level_search_start(&level->search, width));
    const search_inputs inputs = {
        state, level->nodes, width, context->key, comm_device(context->ranks), &tree->format};
    for (int i = 0; i < session_link_count(context->parties); i++)
        TRY(level_search_party(&level->search, &inputs, session_link(context->parties, i), i + 1));
    for (int64_t node = 0; node < width; node++) {
        const node_best found = level->search.nodes[node];
        const grown_node *grown = &level->nodes[node];
        const split_evaluator evaluator =
            make_evaluator(grown->total, grown->bounds, state->params.common.rules);
        const double gain = found.count ? gain_of(found.score, &evaluator) : 0;
        if (gain > 0)
            best[node] = (split){.left = level->search.tied[found.first].left,
                                 .score = found.score,
                                 .gain = gain,
                                 .column = (int32_t)context->own_columns + found.party - 1};
    }
    return STAVE_OK;
}

stave_status holder_propose(holder_tree *tree, const grow_state *state, level_info level) {
    if (!tree->shared) return STAVE_OK;
    comm *ranks = tree->context->ranks;
    const int64_t slots = state->proposals.ranks;
    const size_t bytes = (size_t)(level.width * slots) * sizeof(split);
    split *best, *proposals = NULL;
    TRY(ALLOCATE(best, level.width));
    stave_status status = comm_rank(ranks) == 0 ? search_parties(tree, state, best) : STAVE_OK;
    if (!status)
        status = comm_broadcast(ranks, UNPADDED(best), level.width * (int64_t)sizeof *best, 0);
    if (!status) status = ALLOCATE(proposals, level.width * slots);
    if (!status) status = holder_fetch(tree->context, proposals, state->proposals.splits, bytes);
    for (int64_t node = 0; !status && node < level.width; node++)
        proposals[node * slots + slots - 1] = best[node];
    if (!status) device_copy(comm_device(ranks), state->proposals.splits, proposals, bytes);
    free(best);
    free(proposals);
    return status;
}

void holder_tree_free(holder_tree *tree) {
    free(tree->level.nodes);
    free(tree->level.row_node);
    level_search_free(&tree->level.search);
    free(tree->gradients);
    free(tree->splits);
    free(tree->left);
    message_free(&tree->out);
    message_free(&tree->in);
}
