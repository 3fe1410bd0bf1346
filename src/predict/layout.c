// Rearranging a model's trees for prediction, and copying them to the device.
#include "predict/layout.h"

#include <stdlib.h>

#include "base/memory.h"

// The layout's arrays on the host, and what is needed to fill them.
typedef struct {
    used_features *map;
    int32_t *node_depth; // by the model's node
    int32_t *tree_depth;
    int32_t *leaf_number;
    tree_chunk *chunks;
    full_node *nodes;
    int64_t node_count;
    uint32_t *records;
    float *categories;
    int64_t *first_category; // by feature
    int64_t record_words, category_count;
} host_layout;

static stave_status number_features(const forest *model, used_features *map,
                                    forest_layout *layout) {
    const int64_t nodes = model->tree_start[model->trees];
    TRY(ALLOCATE(map->feature, model->columns));
    TRY(ALLOCATE(map->column, min_i64(model->columns, nodes)));
    for (int64_t i = 0; i < nodes; i++)
        if (model->nodes[i].column >= 0) map->feature[model->nodes[i].column] = 1;
    for (int32_t c = 0; c < model->columns; c++) {
        map->feature[c] = map->feature[c] ? (int32_t)layout->features++ : -1;
        if (map->feature[c] >= 0) map->column[map->feature[c]] = c;
    }
    return STAVE_OK;
}

// Copies the features' categories, and makes room for the categorical splits' records.
static stave_status prepare_sets(const forest *model, int64_t features, host_layout *host) {
    int64_t words = 0;
    for (int64_t i = 0; i < model->tree_start[model->trees]; i++)
        if (forest_splits_by_set(model, &model->nodes[i]))
            words += SET_BITS + forest_set_words(model, model->nodes[i].column);
    if (!words) return STAVE_OK;
    TRY(ALLOCATE(host->first_category, features));
    for (int64_t s = 0; s < features; s++) {
        host->first_category[s] = host->category_count;
        host->category_count += forest_category_count(model, host->map->column[s]);
    }
    // A record's start is stored in a node's threshold, where it must not read as a leaf's
    // infinity.
    if (words > float_bits(FLT_MAX) || host->category_count > UINT32_MAX)
        return FAIL(STAVE_ERROR_INPUT, "the model's categories and categorical splits take more "
                                       "than 8 GB, which is the limit for prediction");
    TRY(ALLOCATE(host->categories, host->category_count));
    for (int64_t s = 0; s < features; s++) {
        const categories *list = &model->categories[host->map->column[s]];
        for (int64_t i = 0; i < list->count; i++)
            host->categories[host->first_category[s] + i] = list->values[i];
    }
    return ALLOCATE(host->records, words);
}

static void append_set(const forest *model, const forest_node *node, host_layout *host,
                       full_node *to) {
    const int64_t words = forest_set_words(model, node->column);
    uint32_t *record = host->records + host->record_words;
    record[SET_CATEGORY_COUNT] = (uint32_t)forest_category_count(model, node->column);
    record[SET_FIRST_CATEGORY] = (uint32_t)host->first_category[to->feature];
    memcpy(record + SET_BITS, model->sets + node->set, (size_t)words * sizeof *record);
    to->threshold = float_from_bits((uint32_t)host->record_words);
    to->feature |= FULL_SET_FLAG;
    host->record_words += SET_BITS + words;
}

static full_node leaf_at(int64_t index, float value) {
    return (full_node){.threshold = INFINITY, .link = (uint32_t)index * 2 + 1, .value = value};
}

// Returns the tree's depth.
static int32_t append_tree(const forest *model, int64_t tree, host_layout *host) {
    const int64_t first = model->tree_start[tree], count = model->tree_start[tree + 1] - first;
    int32_t *depth = host->node_depth + first, deepest = 0;
    host->map->root[tree] = host->node_count;
    for (int64_t i = 0; i < count; i++) {
        const forest_node *node = &model->nodes[first + i];
        full_node *to = &host->nodes[host->node_count++];
        if (node->column < 0) {
            *to = leaf_at(i, node->value);
            if (host->leaf_number) host->leaf_number[to - host->nodes] = node->number;
            if (depth[i] > deepest) deepest = depth[i];
            continue;
        }
        *to = (full_node){.threshold = recoded_threshold(host->map, node),
                          .link = (uint32_t)node->left * 2 + node->missing_left,
                          .feature = host->map->feature[node->column],
                          .column = node->column};
        if (forest_splits_by_set(model, node)) append_set(model, node, host, to);
        depth[node->left] = depth[node->left + 1] = depth[i] + 1;
    }
    return host->tree_depth[tree] = deepest;
}

static void append_chunk(const forest *model, int64_t output, int64_t index, host_layout *host,
                         forest_layout *layout) {
    tree_chunk *chunk = &host->chunks[output * layout->output_chunks + index];
    for (int j = 0; j < CHUNK_TREES; j++) {
        const int64_t tree = tree_in_chunk(layout, output, index, j);
        chunk->root[j] = host->node_count;
        if (tree >= model->trees) {
            host->nodes[host->node_count++] = leaf_at(0, -0.0F);
            continue;
        }
        const int32_t depth = append_tree(model, tree, host);
        chunk->depth = max_i64(chunk->depth, depth);
        layout->steps += depth;
        layout->largest_tree = max_i64(layout->largest_tree, host->node_count - chunk->root[j]);
    }
    layout->depth = max_i64(layout->depth, chunk->depth);
}

static stave_status lay_out_trees(const forest *model, host_layout *host, forest_layout *layout) {
    layout->output_chunks = divide_up(model->trees, model->outputs * CHUNK_TREES);
    const int64_t chunks = layout->output_chunks * model->outputs;
    const int64_t nodes = model->tree_start[model->trees];
    const int64_t room = nodes + chunks * CHUNK_TREES;
    TRY(ALLOCATE(host->node_depth, nodes));
    TRY(ALLOCATE(host->tree_depth, model->trees));
    TRY(ALLOCATE(host->map->root, model->trees));
    TRY(ALLOCATE(host->chunks, chunks));
    TRY(ALLOCATE(host->nodes, room));
    if (model->rules != RULES_STAVE) TRY(ALLOCATE(host->leaf_number, room));
    for (int64_t k = 0; k < model->outputs; k++)
        for (int64_t b = 0; b < layout->output_chunks; b++) append_chunk(model, k, b, host, layout);
    return STAVE_OK;
}

#define UPLOAD(field, items, count) DEVICE_UPLOAD(dev, layout, layout->field, items, count)

static stave_status build(device *dev, const forest *model, host_layout *host,
                          forest_layout *layout) {
    TRY(number_features(model, host->map, layout));
    TRY(prepare_sets(model, layout->features, host));
    int64_t breakpoint_count = 0;
    if (model->rules != RULES_STAVE)
        TRY(list_breakpoints(model, layout->features, host->map, &breakpoint_count));
    TRY(lay_out_trees(model, host, layout));
    if (model->rules != RULES_STAVE) {
        TRY(UPLOAD(recoded.columns, host->map->recoded.columns, layout->features));
        TRY(UPLOAD(recoded.breakpoints, host->map->recoded.breakpoints, breakpoint_count));
        TRY(UPLOAD(leaf_number, host->leaf_number, host->node_count));
    }
    layout->node_count = host->node_count;
    layout->regular = !host->records && layout->depth <= REGULAR_DEPTH;
    if (host->records) {
        TRY(UPLOAD(sets.records, host->records, host->record_words));
        TRY(UPLOAD(sets.categories, host->categories, host->category_count));
    }
    TRY(UPLOAD(base_margin, model->base_margin, model->outputs));
    TRY(UPLOAD(feature_column, host->map->column, layout->features));
    TRY(UPLOAD(root, host->map->root, model->trees));
    TRY(UPLOAD(tree_depth, host->tree_depth, model->trees));
    TRY(UPLOAD(chunks, host->chunks, layout->output_chunks * model->outputs));
    TRY(UPLOAD(nodes, host->nodes, host->node_count));
    if (dev->kind == DEVICE_CUDA) TRY(pack_forest(dev, host->chunks, host->nodes, layout));
    return device_wait(dev);
}

stave_status layout_build(device *dev, const forest *model, forest_layout *layout,
                          used_features *map) {
    *layout = (forest_layout){.link = forest_link(model),
                              .outputs = model->outputs,
                              .trees = model->trees,
                              .largest_tree = 1};
    host_layout host = {.map = map};
    const stave_status status = build(dev, model, &host, layout);
    free(host.records);
    free(host.categories);
    free(host.first_category);
    free(host.node_depth);
    free(host.tree_depth);
    free(host.leaf_number);
    free(host.chunks);
    free(host.nodes);
    return status;
}

void used_features_clear(used_features *map) {
    free(map->column);
    free(map->feature);
    free(map->root);
    free((void *)map->recoded.columns);
    free((void *)map->recoded.breakpoints);
    free((void *)map->recoded.filter);
}
