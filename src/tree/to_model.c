// Appending grown trees to the model, and sharing their thresholds among the ranks.
#include <stdlib.h>

#include "base/memory.h"
#include "model/exchange.h"
#include "tree/grow.h"

// Fills in a split of the model. `at` is the node's index in the grower's host copies.
static stave_status copy_split(const tree_grower *grower, int64_t at, forest *model,
                               forest_node *node) {
    const grow_state *state = &grower->workspace.state;
    const grown_node *grown = &grower->nodes[at];
    const node_route route = grower->routes[at];
    node->missing_left = route.missing_left;
    const gradient_scale scale = grower->committed.scales[at / grower->node_room].splits;
    node->gain = grown->gain * (scale.h / (scale.g * scale.g));
    if (node->column >= model->columns) {
        grower->remote->ops->describe_split(grower->remote, (int32_t)at, model, node);
        return STAVE_OK;
    }
    if (!forest_splits_by_set(model, node)) {
        if (route.mine) node->threshold = shard_threshold(grower->data, grown->local, grown->bin);
        return STAVE_OK;
    }
    TRY(forest_add_set(model, node->column, &node->set));
    if (route.mine)
        memcpy(model->sets + node->set, grower->sets + at * state->nodes.set_words,
               forest_set_words(model, node->column) * sizeof *model->sets);
    return STAVE_OK;
}

// Appends a tree without the nodes that were pruned away, and so renumbers its nodes. Until a node
// of the model is filled in, its `left` holds the ID that it had while growing.
static stave_status append_tree(const tree_grower *grower, int tree, forest *model) {
    const int64_t first = tree * grower->node_room;
    int32_t count = 1, numbered = 1;
    for (int32_t i = 0; i < grower->frontiers[tree].end; i++)
        count += grower->routes[first + i].left ? 2 : 0;
    forest_node *nodes;
    TRY(forest_add_tree(model, count, &nodes));
    for (forest_node *node = nodes; node < nodes + count; node++) {
        const int64_t at = first + node->left;
        const grown_node *grown = &grower->nodes[at];
        const int32_t left = (int32_t)grower->routes[at].left;
        node->column = grown->column;
        node->left = left ? numbered : 0;
        if (left) {
            nodes[numbered++].left = left;
            nodes[numbered++].left = left + 1;
            TRY(copy_split(grower, at, model, node));
        } else {
            node->value = forest_has_leaf_values(model) ? grown->value : 0;
            node->cover = (double)grown->leaf_sums.h / grower->committed.scales[tree].leaves.h;
        }
    }
    for (int32_t i = count - 1; i >= 0; i--)
        if (nodes[i].left)
            nodes[i].cover = nodes[nodes[i].left].cover + nodes[nodes[i].left + 1].cover;
    return STAVE_OK;
}

stave_status grower_append_trees(tree_grower *grower, forest *model) {
    grower->committed.most_nodes = 0;
    for (int tree = 0; tree < grower->committed.count; tree++) {
        TRY(append_tree(grower, tree, model));
        grower->committed.most_nodes =
            max_i64(grower->committed.most_nodes, grower->frontiers[tree].end);
    }
    return STAVE_OK;
}

// Copies the thresholds and sets of the nodes from `first` on into `words` or, with `back`, out of
// it. Returns the number of words. If `words` is NULL, it only counts them.
static int64_t pack_thresholds(forest *model, int64_t first, uint32_t *words, bool back) {
    int64_t count = 0;
    for (int64_t i = first; i < model->tree_start[model->trees]; i++) {
        forest_node *node = &model->nodes[i];
        if (node->column < 0) continue;
        const bool by_set = forest_splits_by_set(model, node);
        const int64_t length = by_set ? forest_set_words(model, node->column) : 1;
        float threshold = (float)node->threshold;
        void *own = by_set ? (void *)(model->sets + node->set) : (void *)&threshold;
        if (words) memcpy(back ? own : words + count, back ? words + count : own, length * 4);
        node->threshold = threshold;
        count += length;
    }
    return count;
}

stave_status share_thresholds(comm *ranks, forest *model, int64_t first_tree) {
    if (comm_size(ranks) == 1) return STAVE_OK;
    const int64_t first = model->tree_start[first_tree];
    const int64_t pairs = divide_up(pack_thresholds(model, first, NULL, false), 2);
    int64_t *words;
    TRY(ALLOCATE(words, pairs));
    pack_thresholds(model, first, (uint32_t *)words, false);
    const stave_status status = exchange_of(ranks)->finish_model(ranks, words, pairs);
    if (!status) pack_thresholds(model, first, (uint32_t *)words, true);
    free(words);
    return status;
}
