// Turning grown trees into the model's.
#include <stdlib.h>

#include "base/memory.h"
#include "tree/grow.h"

static stave_status harvest_tree(const grower *trees, int tree, forest *model) {
    const growth *state = &trees->work.trees;
    const grown_node *grown = trees->nodes + tree * trees->node_room;
    const route *routes = trees->routes + tree * trees->node_room;
    const double gain_unit = state->scale.h / (state->scale.g * state->scale.g);
    const int32_t count = trees->frontiers[tree].end;
    forest_node *nodes;
    TRY(forest_add_tree(model, count, &nodes));
    for (int32_t i = count - 1; i >= 0; i--) {
        const route way = routes[i];
        forest_node *node = &nodes[i];
        node->column = grown[i].column;
        if (!way.left) {
            node->value = grown[i].value;
            node->cover = (double)grown[i].wide.h / state->wide_scale.h;
            continue;
        }
        node->left = (int32_t)way.left;
        node->missing_left = way.missing_left;
        node->gain = grown[i].gain * gain_unit;
        node->cover = nodes[way.left].cover + nodes[way.left + 1].cover;
        if (way.mine) node->threshold = shard_threshold(trees->data, way.column, way.bin);
    }
    return STAVE_OK;
}

stave_status grower_harvest(const grower *trees, forest *model) {
    for (int tree = 0; tree < trees->work.trees.trees; tree++)
        TRY(harvest_tree(trees, tree, model));
    return STAVE_OK;
}

stave_status grower_share_thresholds(const grower *trees, forest *model) {
    const int64_t count = model->tree_start[model->trees];
    int64_t *bits;
    TRY(ALLOCATE(bits, count));
    for (int64_t i = 0; i < count; i++) bits[i] = float_bits(model->nodes[i].threshold);
    const stave_status status = comm_max_host(trees->data->ranks, bits, count);
    for (int64_t i = 0; !status && i < count; i++)
        model->nodes[i].threshold = float_from_bits((uint32_t)bits[i]);
    free(bits);
    return status;
}
