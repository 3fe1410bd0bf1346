// Converting a forest's full nodes to linked nodes or perfect nodes.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/packed/packed.h"

// Perfect nodes are used unless there would be more than this many for each of the model's nodes.
enum { MOST_PADDING = 4 };

// The packed forest's arrays on the host.
typedef struct {
    packed_chunk *chunks;
    linked_node *linked;
    perfect_node *perfect;
    float *bounds;
    int32_t *tree_index;
} host_forest;

static bool second_is_left(full_node split) {
    return !(split.link & 1);
}

// The least signed cell that goes to the second child.
static float bound_of(full_node split) {
    return second_is_left(split) ? -split.threshold : nextafterf(split.threshold, INFINITY);
}

static void list_children(full_node split, int32_t *indices) {
    for (int i = 0; i < 2; i++)
        indices[i] = (int32_t)(split.link / 2) + (i ^ second_is_left(split));
}

// Returns how many nodes the chunk has.
static uint32_t pack_linked(const forest_layout *layout, const tree_chunk *chunk,
                            const full_node *nodes, linked_node *out, int32_t *tree_index) {
    uint32_t count = CHUNK_TREES;
    for (uint32_t j = 0; j < CHUNK_TREES; j++) {
        // The nodes are their own queue. After the root come those that were added since.
        for (uint32_t at = j, next = count; at < count; at = next++) {
            const full_node node = nodes[chunk->root[j] + tree_index[at]];
            if (is_leaf(node)) {
                out[at] = (linked_node){node.value,
                                        at << LINKED_CHILD_SHIFT | (uint32_t)layout->features * 4};
                continue;
            }
            const bool by_set = node.feature & FULL_SET_FLAG;
            out[at] = (linked_node){by_set ? node.threshold : bound_of(node),
                                    count << LINKED_CHILD_SHIFT | (uint32_t)feature_of(node) * 4 |
                                        (by_set ? LINKED_BY_SET : 0) | second_is_left(node)};
            list_children(node, tree_index + count);
            count += 2;
        }
    }
    return count;
}

static int64_t perfect_chunk_nodes(const tree_chunk *chunk) {
    return (int64_t)2 * CHUNK_TREES << max_i64(chunk->depth, 1);
}

// A leaf above the last level becomes a split that sends every row to its first child.
static void pack_perfect(const forest_layout *layout, const tree_chunk *chunk,
                         const full_node *nodes, perfect_node *out, float *bounds,
                         int32_t *tree_index) {
    const int64_t count = perfect_chunk_nodes(chunk);
    const uint32_t low_bits = layout->packed.feature_mask | SECOND_IS_LEFT;
    for (int64_t at = CHUNK_TREES, level = 0; at < count; at++) {
        level += at >> level == (int64_t)2 * CHUNK_TREES;
        const full_node node = nodes[chunk->root[(at >> level) - CHUNK_TREES] + tree_index[at]];
        if (at >= count / 2) {
            out[at] = float_bits(node.value);
        } else if (is_leaf(node)) {
            out[at] = float_bits(bounds[at] = INFINITY);
            tree_index[2 * at] = tree_index[2 * at + 1] = tree_index[at];
        } else {
            bounds[at] = bound_of(node);
            out[at] = (float_bits(bounds[at]) & ~low_bits) | (uint32_t)node.feature * 2 |
                      second_is_left(node);
            list_children(node, tree_index + 2 * at);
        }
    }
}

static stave_status pack(device *dev, const tree_chunk *chunks, const full_node *nodes,
                         bool perfect, int64_t count, host_forest *host, forest_layout *layout) {
    const int64_t chunk_count = layout->outputs * layout->output_chunks;
    const int64_t node_bytes = perfect ? sizeof(perfect_node) : sizeof(linked_node);
    packed_forest *packed = &layout->packed;
    TRY(ALLOCATE(host->chunks, chunk_count + 1));
    TRY(ALLOCATE(host->tree_index, count));
    TRY(perfect ? ALLOCATE(host->perfect, count) : ALLOCATE(host->linked, count));
    if (perfect) TRY(ALLOCATE(host->bounds, count));
    while (packed->feature_mask / 2 + 1 < layout->features)
        packed->feature_mask = packed->feature_mask * 2 + 2;
    uint32_t start = 0;
    for (int64_t c = 0; c < chunk_count; c++) {
        int32_t *tree_index = host->tree_index + start;
        if (perfect)
            pack_perfect(layout, &chunks[c], nodes, host->perfect + start, host->bounds + start,
                         tree_index);
        const int64_t size =
            perfect ? perfect_chunk_nodes(&chunks[c])
                    : pack_linked(layout, &chunks[c], nodes, host->linked + start, tree_index);
        host->chunks[c] = (packed_chunk){start, (int32_t)max_i64(chunks[c].depth, 1)};
        packed->largest_chunk_bytes = max_i64(packed->largest_chunk_bytes, size * node_bytes);
        start += (uint32_t)size;
    }
    host->chunks[chunk_count].start = start;
    TRY(DEVICE_UPLOAD(dev, layout, packed->chunks, host->chunks, chunk_count + 1));
    TRY(DEVICE_UPLOAD(dev, layout, packed->tree_index, host->tree_index, count));
    if (!perfect) return DEVICE_UPLOAD(dev, layout, packed->nodes, host->linked, count);
    TRY(DEVICE_UPLOAD(dev, layout, packed->bounds, host->bounds, count));
    return DEVICE_UPLOAD(dev, layout, packed->nodes, host->perfect, count);
}

stave_status pack_forest(device *dev, const tree_chunk *chunks, const full_node *nodes,
                         forest_layout *layout) {
    int64_t padded = 0;
    for (int64_t c = 0; layout->regular && c < layout->outputs * layout->output_chunks; c++)
        padded += perfect_chunk_nodes(&chunks[c]);
    const bool perfect = padded && padded <= MOST_PADDING * layout->node_count;
    const int64_t count = perfect ? padded : layout->node_count;
    if (layout->features > PACKED_MAX_FEATURES || layout->largest_tree > PACKED_MAX_NODES ||
        count > INT32_MAX)
        return STAVE_OK;
    host_forest host = {0};
    const stave_status status = pack(dev, chunks, nodes, perfect, count, &host, layout);
    free(host.chunks);
    free(host.linked);
    free(host.perfect);
    free(host.bounds);
    free(host.tree_index);
    return status;
}
