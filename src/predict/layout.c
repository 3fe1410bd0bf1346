// Rearranging a forest for walking.
#include "predict/layout.h"

#include <stdlib.h>

#include "base/memory.h"
#include "predict/walk.h"

// The layout's arrays on the host, and what is needed to fill them.
typedef struct {
    int32_t *slot_of;    // by column
    int32_t *node_depth; // by the model's node
    int32_t *tree_depth;
    int64_t *root;
    tree_bundle *bundles;
    full_node *nodes;
    packed_node *packed;
    int64_t node_count, largest_tree;
} draft;

static stave_status number_slots(const forest *model, draft *host, forest_layout *layout,
                                 int32_t **slot_column) {
    const int64_t nodes = model->tree_start[model->trees];
    TRY(ALLOCATE(host->slot_of, model->columns));
    TRY(ALLOCATE(*slot_column, min_i64(model->columns, nodes)));
    for (int64_t i = 0; i < nodes; i++)
        if (model->nodes[i].column >= 0) host->slot_of[model->nodes[i].column] = 1;
    for (int32_t c = 0; c < model->columns; c++) {
        if (!host->slot_of[c]) continue;
        host->slot_of[c] = (int32_t)layout->slots;
        (*slot_column)[layout->slots++] = c;
    }
    return STAVE_OK;
}

static full_node leaf_at(int64_t index, float value) {
    return (full_node){.threshold = INFINITY, .link = (uint32_t)index * 2 + 1, .value = value};
}

// Returns the tree's depth.
static int32_t append_tree(const forest *model, int64_t tree, draft *host) {
    const int64_t first = model->tree_start[tree], count = model->tree_start[tree + 1] - first;
    int32_t *depth = host->node_depth + first, deepest = 0;
    host->root[tree] = host->node_count;
    for (int64_t i = 0; i < count; i++) {
        const forest_node *node = &model->nodes[first + i];
        full_node *to = &host->nodes[host->node_count++];
        if (node->column < 0) {
            *to = leaf_at(i, node->value);
            if (depth[i] > deepest) deepest = depth[i];
            continue;
        }
        *to = (full_node){.threshold = node->threshold,
                          .link = (uint32_t)node->left * 2 + node->missing_left,
                          .slot = host->slot_of[node->column],
                          .column = node->column};
        depth[node->left] = depth[node->left + 1] = depth[i] + 1;
    }
    host->largest_tree = max_i64(host->largest_tree, count);
    return host->tree_depth[tree] = deepest;
}

static void append_bundle(const forest *model, int64_t output, int64_t index, draft *host,
                          forest_layout *layout) {
    tree_bundle *bundle = &host->bundles[output * layout->output_bundles + index];
    for (int j = 0; j < BUNDLE_TREES; j++) {
        const int64_t tree = bundled_tree(layout, output, index, j);
        bundle->root[j] = host->node_count;
        if (tree >= model->trees) {
            host->nodes[host->node_count++] = leaf_at(0, -0.0F);
            continue;
        }
        const int32_t depth = append_tree(model, tree, host);
        bundle->depth = max_i64(bundle->depth, depth);
        layout->steps += depth;
    }
    bundle->end = host->node_count = round_up(host->node_count, 2);
    layout->depth = max_i64(layout->depth, bundle->depth);
    layout->largest_bundle = max_i64(layout->largest_bundle, bundle->end - bundle->root[0]);
}

static stave_status bundle_trees(const forest *model, draft *host, forest_layout *layout) {
    layout->output_bundles = divide_up(model->trees, model->outputs * BUNDLE_TREES);
    const int64_t bundles = layout->output_bundles * model->outputs;
    const int64_t nodes = model->tree_start[model->trees];
    const int64_t room = nodes + bundles * (BUNDLE_TREES + 1);
    TRY(ALLOCATE(host->node_depth, nodes));
    TRY(ALLOCATE(host->tree_depth, model->trees));
    TRY(ALLOCATE(host->root, model->trees));
    TRY(ALLOCATE(host->bundles, bundles));
    TRY(ALLOCATE(host->nodes, room));
    for (int64_t k = 0; k < model->outputs; k++)
        for (int64_t b = 0; b < layout->output_bundles; b++)
            append_bundle(model, k, b, host, layout);
    return STAVE_OK;
}

// `pointer` is the address of the layout's pointer to set.
static stave_status upload(device *dev, const forest_layout *owner, void *pointer,
                           const void *items, int64_t count, size_t size) {
    void *memory;
    TRY(device_allocate(dev, owner, MEMORY_DEVICE, &memory, count, size));
    device_copy(dev, memory, items, (size_t)count * size);
    memcpy(pointer, &memory, sizeof memory);
    return STAVE_OK;
}

#define UPLOAD(field, items, count)                                                                \
    upload(dev, layout, &layout->field, items, count, sizeof *(items))

static stave_status upload_packed(device *dev, draft *host, forest_layout *layout) {
    TRY(ALLOCATE(host->packed, host->node_count));
    for (int64_t i = 0; i < host->node_count; i++) {
        const full_node node = host->nodes[i];
        const uint32_t slot = (uint32_t)(is_leaf(node) ? layout->slots : node.slot);
        host->packed[i] = (packed_node){is_leaf(node) ? node.value : node.threshold,
                                        node.link << PACKED_SLOT_BITS | slot};
    }
    return UPLOAD(packed, host->packed, host->node_count);
}

static stave_status build(device *dev, const forest *model, draft *host, forest_layout *layout,
                          int32_t **slot_column) {
    TRY(number_slots(model, host, layout, slot_column));
    TRY(bundle_trees(model, host, layout));
    TRY(UPLOAD(base_margin, model->base_margin, model->outputs));
    TRY(UPLOAD(slot_column, *slot_column, layout->slots));
    TRY(UPLOAD(root, host->root, model->trees));
    TRY(UPLOAD(tree_depth, host->tree_depth, model->trees));
    TRY(UPLOAD(bundles, host->bundles, layout->output_bundles * model->outputs));
    TRY(UPLOAD(nodes, host->nodes, host->node_count));
    if (dev->kind == DEVICE_CUDA && layout->slots <= PACKED_MAX_SLOTS &&
        host->largest_tree <= PACKED_MAX_NODES)
        TRY(upload_packed(dev, host, layout));
    return device_wait(dev);
}

stave_status layout_build(device *dev, const forest *model, forest_layout *layout,
                          int32_t **slot_column) {
    *layout = (forest_layout){
        .objective = model->objective, .outputs = model->outputs, .trees = model->trees};
    draft host = {0};
    const stave_status status = build(dev, model, &host, layout, slot_column);
    free(host.slot_of);
    free(host.node_depth);
    free(host.tree_depth);
    free(host.root);
    free(host.bundles);
    free(host.nodes);
    free(host.packed);
    return status;
}
