// A feature party's work on a tree, from receiving its gradients to sending each level's sums.
#include "federated/train/party_tree.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/part/part.h"
#include "tree/allowed/allowed.h"

// At its peak a level holds its parents' histograms, its own, and twice as many candidates.
enum { CIPHERTEXTS_A_BIN = 4 };
#define MOST_HOST_BYTES ((int64_t)4 << 30)

// ---- Column sampling, as the holder's grower does it ----

// With `in_node` false, it asks only whether the tree's sample has the column.
static bool is_in_sample(const party_tree *tree, bool in_node, int64_t node, int32_t local) {
    const start_message *start = &tree->context->start;
    const column_rules rules = {.splittable = start->splittable,
                                .of_tree = start->of_tree,
                                .of_level = in_node ? start->of_level : start->of_tree,
                                .of_node = in_node ? start->of_node : start->of_tree};
    return is_sampled(&rules, tree_key(start->seed, tree->number), tree->depth,
                      in_node ? tree->node_keys[node] : 0,
                      start->first_splittable + tree->context->data->splittable_place[local]);
}

static bool node_may_use(const void *tree, int64_t node, int32_t local) {
    return is_in_sample(tree, true, node, local);
}

// Collective.
static stave_status lay_out(party_tree *tree) {
    const shard *data = tree->context->data;
    histogram_layout *layout = &tree->layout;
    *layout = (histogram_layout){.data = data, .bins = &tree->context->bins};
    TRY(ALLOCATE(layout->local, shard_columns(data)));
    TRY(ALLOCATE(layout->start, shard_columns(data) + 1));
    for (int32_t local = 0; local < shard_columns(data); local++) {
        if (!is_in_sample(tree, false, 0, local)) continue;
        layout->start[layout->count + 1] = histogram_bins(layout) + data->cuts.count[local] + 2;
        layout->local[layout->count++] = local;
    }
    int64_t bins = max_i64(histogram_bins(layout), 1);
    TRY(comm_sum_host(data->ranks, &bins, 1));
    if (2 * bins > MOST_MESSAGE_SUMS)
        return FAIL(
            STAVE_ERROR_INPUT,
            "this party's columns have %lld bins in all, and the limit is %d; ask the label "
            "holder to lower --max-bins or --colsample",
            (long long)bins, MOST_MESSAGE_SUMS / 2);
    device *dev = comm_device(data->ranks);
    int64_t bytes = device_available(dev) / 2;
    if (dev->kind == DEVICE_CPU) bytes = min_i64(bytes, MOST_HOST_BYTES);
    if (tree->context->histogram_bytes) bytes = tree->context->histogram_bytes;
    const int64_t fitting = bytes / (CIPHERTEXTS_A_BIN * paillier_device_bytes(tree->context->key));
    tree->batch_nodes =
        clamp_i64(min_i64(fitting, MOST_MESSAGE_SUMS / 2) / bins, 1, MOST_MESSAGE_NODES);
    return comm_min_host(data->ranks, &tree->batch_nodes, 1);
}

// ---- The start of a tree ----

static stave_status receive_gradients(party_tree *tree, int64_t count, holder_channel *channel) {
    paillier_key *key = tree->context->key;
    const int64_t each = paillier_wire_bytes(paillier_bits(key));
    TRY(paillier_allocate(key, tree, count, &tree->sampled.gradients));
    for (int64_t first = 0; first < count; first += GRADIENT_MESSAGE_ROWS) {
        const int64_t rows = min_i64(GRADIENT_MESSAGE_ROWS, count - first);
        TRY(channel_receive(channel, MESSAGE_GRADIENTS, rows * each));
        message_reader in = message_read(channel->in.bytes, channel->in.size);
        const uint8_t *bytes = message_get_array(&in, rows, each);
        TRY(message_finish(&in, "the encrypted gradients"));
        TRY(paillier_import(paillier_slice(tree->sampled.gradients, first, rows), bytes));
    }
    return STAVE_OK;
}

stave_status party_tree_start(party_tree *tree, party_context *context, int64_t number,
                              holder_channel *channel) {
    party_tree_free(tree);
    *tree = (party_tree){.context = context, .number = number};
    const int64_t rows = context->data->rows;
    tree_message header;
    TRY(channel_receive(channel, MESSAGE_TREE, 64 + bit_vector_bytes(rows)));
    TRY(tree_parse(&channel->in, rows, &header));
    TRY(part_extend(context->part, number + 1));
    if (!header.shared) return STAVE_OK;
    tree->format = header.format;
    TRY(ALLOCATE(tree->row_node, rows));
    TRY(ALLOCATE(tree->sampled.row, rows));
    TRY(ALLOCATE(tree->sampled.by_node, rows));
    int64_t count = 0;
    for (int32_t row = 0; row < rows; row++)
        if (bit_vector_has(header.sampled, row)) tree->sampled.row[count++] = row;
    TRY(receive_gradients(tree, count, channel));
    return lay_out(tree);
}

// ---- A level ----

// Makes the children of the nodes that were split the current level. `parent` gets each pair's.
static stave_status descend(party_tree *tree, const search_message *search, int32_t *parent) {
    uint64_t *above = tree->node_keys;
    int32_t *left_child = NULL;
    stave_status status = ALLOCATE(tree->node_keys, search->width);
    if (!status) status = ALLOCATE(left_child, tree->width);
    for (int32_t node = 0, next = 0; !status && node < tree->width; node++) {
        left_child[node] = bit_vector_has(search->split, node) ? next : -1;
        if (left_child[node] < 0) continue;
        parent[next / 2] = node;
        for (int side = 0; side < 2; side++) tree->node_keys[next++] = child_key(above[node], side);
    }
    for (int64_t row = 0; !status && tree->width && row < tree->context->data->rows; row++) {
        const int32_t left = tree->row_node[row] < 0 ? -1 : left_child[tree->row_node[row]];
        tree->row_node[row] = left < 0 ? -1 : left + !bit_vector_has(search->left, row);
    }
    if (!status && !tree->width)
        tree->node_keys[0] = root_key(tree->context->start.seed, tree->number);
    tree->depth += tree->width > 0;
    tree->width = search->width;
    free(above);
    free(left_child);
    return status;
}

static stave_status group_rows(party_tree *tree) {
    sampled_rows *sampled = &tree->sampled;
    free(sampled->node_start);
    TRY(ALLOCATE(sampled->node_start, tree->width + 2));
    int64_t *next = sampled->node_start + 1; // each moves from its node's start to its node's end
    for (int64_t i = 0; i < sampled->gradients.count; i++)
        if (tree->row_node[sampled->row[i]] >= 0) next[tree->row_node[sampled->row[i]] + 1]++;
    for (int64_t node = 0; node < tree->width; node++) next[node + 1] += next[node];
    for (int32_t i = 0; i < sampled->gradients.count; i++)
        if (tree->row_node[sampled->row[i]] >= 0)
            sampled->by_node[next[tree->row_node[sampled->row[i]]]++] = i;
    return STAVE_OK;
}

// A level that does not fit in memory goes in batches, and then nothing is subtracted.
static stave_status send_sums(party_tree *tree, const int32_t *parent, holder_channel *channel) {
    device *dev = comm_device(channel->ranks);
    encrypted_histograms *own = &tree->histograms[tree->depth % 2];
    encrypted_histograms *above = &tree->histograms[!(tree->depth % 2)];
    const bool fits = tree->width <= tree->batch_nodes;
    if (!fits) histograms_free(above, dev);
    for (int64_t first = 0; first < tree->width; first += tree->batch_nodes) {
        const int64_t nodes = min_i64(tree->batch_nodes, tree->width - first);
        TRY(above->nodes
                ? histograms_subtract(own, &tree->layout, &tree->sampled, nodes, above, parent)
                : histograms_build(own, &tree->layout, &tree->sampled, first, nodes));
        histograms_free(above, dev);
        TRY(candidates_prepare(own, &tree->layout, &tree->format, node_may_use, tree,
                               &tree->candidates, &channel->out));
        TRY(channel_send(channel, MESSAGE_SUMS));
        if (!fits) histograms_free(own, dev);
    }
    return STAVE_OK;
}

stave_status party_tree_search(party_tree *tree, holder_channel *channel) {
    const int64_t rows = tree->context->data->rows;
    search_message search;
    TRY(channel_receive(channel, MESSAGE_SEARCH, 2 * bit_vector_bytes(rows)));
    TRY(search_parse(&channel->in, tree->width, rows, &search));
    tree->answered = false;
    tree->candidates.count = 0;
    free(tree->candidates.node_start);
    TRY(ALLOCATE(tree->candidates.node_start, search.width + 1));
    int32_t *parent;
    TRY(ALLOCATE(parent, search.width / 2));
    stave_status status = descend(tree, &search, parent);
    if (!status) status = group_rows(tree);
    if (!status) status = send_sums(tree, parent, channel);
    free(parent);
    return status;
}

void party_tree_free(party_tree *tree) {
    if (!tree->context) return;
    device *dev = comm_device(tree->context->data->ranks);
    for (int i = 0; i < 2; i++) histograms_free(&tree->histograms[i], dev);
    device_release(dev, tree);
    free(tree->layout.local);
    free(tree->layout.start);
    free(tree->sampled.row);
    free(tree->sampled.by_node);
    free(tree->sampled.node_start);
    free(tree->row_node);
    free(tree->node_keys);
    free(tree->candidates.items);
    free(tree->candidates.node_start);
    free(tree->splits);
    *tree = (party_tree){0};
}
