// Turning grown trees into the model's.
#include <stdlib.h>

#include "base/memory.h"
#include "tree/grow.h"

// `at` is the node's place in the pinned copies.
static stave_status harvest_split(const grower *trees, int64_t at, forest *model,
                                  forest_node *node) {
    const growth *state = &trees->work.trees;
    const grown_node *grown = &trees->nodes[at];
    const route way = trees->routes[at];
    node->missing_left = way.missing_left;
    node->gain = grown->gain * (state->scale.h / (state->scale.g * state->scale.g));
    if (!forest_splits_by_set(model, node)) {
        if (way.mine) node->threshold = shard_threshold(trees->data, grown->local, grown->bin);
        return STAVE_OK;
    }
    TRY(forest_add_set(model, node->column, &node->set));
    if (way.mine)
        memcpy(model->sets + node->set, trees->sets + at * state->categories.set_words,
               forest_set_words(model, node->column) * sizeof *model->sets);
    return STAVE_OK;
}

// Leaves out the nodes that were pruned away. Until a node is filled, `left` is its grown number.
static stave_status harvest_tree(const grower *trees, int tree, forest *model) {
    const int64_t first = tree * trees->node_room;
    int32_t count = 1, numbered = 1;
    for (int32_t i = 0; i < trees->frontiers[tree].end; i++)
        count += trees->routes[first + i].left ? 2 : 0;
    forest_node *nodes;
    TRY(forest_add_tree(model, count, &nodes));
    for (forest_node *node = nodes; node < nodes + count; node++) {
        const int64_t at = first + node->left;
        const grown_node *grown = &trees->nodes[at];
        const int32_t left = (int32_t)trees->routes[at].left;
        node->column = grown->column;
        node->left = left ? numbered : 0;
        if (left) {
            nodes[numbered++].left = left;
            nodes[numbered++].left = left + 1;
            TRY(harvest_split(trees, at, model, node));
        } else {
            node->value = party_lacks_labels(&trees->data->parties) ? 0 : grown->value;
            node->cover = (double)grown->wide.h / trees->work.trees.wide_scale.h;
        }
    }
    for (int32_t i = count - 1; i >= 0; i--)
        if (nodes[i].left)
            nodes[i].cover = nodes[nodes[i].left].cover + nodes[nodes[i].left + 1].cover;
    return STAVE_OK;
}

stave_status grower_append_trees(grower *trees, forest *model) {
    for (int tree = 0; tree < trees->work.trees.trees; tree++) {
        TRY(harvest_tree(trees, tree, model));
        trees->unshared_trees++;
    }
    return STAVE_OK;
}

// Copies the thresholds and sets of the nodes from `first` on to `words`, or back. Counts them.
static int64_t pack_tests(forest *model, int64_t first, uint32_t *words, bool back) {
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

stave_status grower_share_thresholds(grower *trees, forest *model) {
    const int64_t first = model->tree_start[max_i64(0, model->trees - trees->unshared_trees)];
    trees->unshared_trees = 0;
    if (comm_size(trees->data->ranks) == 1 || trees->data->parties.count) return STAVE_OK;
    const int64_t pairs = divide_up(pack_tests(model, first, NULL, false), 2);
    int64_t *words;
    TRY(ALLOCATE(words, pairs));
    pack_tests(model, first, (uint32_t *)words, false);
    const stave_status status = comm_sum_host(trees->data->ranks, words, pairs);
    if (!status) pack_tests(model, first, (uint32_t *)words, true);
    free(words);
    return status;
}
