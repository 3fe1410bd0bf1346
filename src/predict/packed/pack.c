// Converting a forest to packed nodes, in an order that lets a walk fetch few sectors.
#include <stdlib.h>

#include "base/memory.h"
#include "predict/packed/packed.h"

// A node of one of a chunk's trees.
typedef struct {
    const full_node *tree;
    const forest_node *model_tree;
    int32_t index;
    bool has_children; // they have their places in the chunk
} source_node;

// One chunk, while it is packed. The arrays are indexed alike.
typedef struct {
    source_node *sources;
    packed_node *nodes;
    int32_t *tree_index;
    uint32_t count;
} packer;

// The least cell that goes to the second child, once it has the node's sign. Infinite cells go as
// the largest finite ones do, and NaN means that no cell goes there.
static float second_child_bound(float threshold, bool second_is_left) {
    if (threshold == FLT_MAX) return second_is_left ? -INFINITY : NAN;
    if (threshold < -FLT_MAX) return second_is_left ? NAN : -INFINITY;
    return second_is_left ? -threshold : nextafterf(threshold, INFINITY);
}

static bool is_split(const source_node *source) {
    return !is_leaf(source->tree[source->index]);
}

static void append(packer *chunk, source_node source, int64_t features) {
    const uint32_t at = chunk->count++;
    chunk->sources[at] = source;
    chunk->tree_index[at] = source.index;
    if (is_split(&source)) return;
    chunk->nodes[at] = (packed_node){source.tree[source.index].value,
                                     at << PACKED_CHILD_SHIFT | (uint32_t)features * 4};
}

static void append_children(packer *chunk, uint32_t parent, int64_t features) {
    source_node source = chunk->sources[parent];
    const full_node node = source.tree[source.index];
    const bool by_set = node.feature & FULL_SET_FLAG, second_is_left = !(node.link & 1);
    chunk->sources[parent].has_children = true;
    chunk->nodes[parent] = (packed_node){
        by_set ? node.threshold : second_child_bound(node.threshold, second_is_left),
        chunk->count << PACKED_CHILD_SHIFT | (uint32_t)feature_of(node) * 4 |
            (by_set ? PACKED_BY_SET : 0) | (second_is_left ? PACKED_SECOND_IS_LEFT : 0)};
    for (int i = 0; i < 2; i++) {
        source.index = (int32_t)(node.link / 2) + (i ^ second_is_left);
        append(chunk, source, features);
    }
}

static double cover_of(const source_node *source) {
    return source->model_tree[source->index].cover;
}

// Of the last two nodes, the split that more training rows came to, or 0 if both are leaves.
static uint32_t likelier_split(const packer *chunk) {
    const source_node *pair = chunk->sources + chunk->count - 2;
    if (!is_split(pair + 1)) return is_split(pair) ? chunk->count - 2 : 0;
    return chunk->count - (is_split(pair) && cover_of(pair) >= cover_of(pair + 1) ? 2 : 1);
}

// Breadth first, except that the rest of a sector goes to the likeliest path on from its first two
// nodes. Most rows then take two steps for each sector that they fetch.
static void append_descendants(packer *chunk, uint32_t root, int64_t features) {
    const uint32_t run = getenv("STAVE_RUN") ? atoi(getenv("STAVE_RUN")) : SECTOR_NODES;
    if (getenv("STAVE_HEAP")) {
        static uint32_t heap[1 << 17];
        int n = 0;
        if (is_split(&chunk->sources[root])) heap[n++] = root;
#define KEY(i) cover_of(&chunk->sources[i])
        while (n) {
            uint32_t parent = heap[0], last = heap[--n], from = chunk->count;
            int i = 0;
            for (int c; (c = 2 * i + 1) < n; i = c) {
                if (c + 1 < n && KEY(heap[c + 1]) > KEY(heap[c])) c++;
                if (KEY(heap[c]) <= KEY(last)) break;
                heap[i] = heap[c];
            }
            heap[i] = last;
            do append_children(chunk, parent, features);
            while (chunk->count % run && (parent = likelier_split(chunk)));
            for (; from < chunk->count; from++) {
                if (!is_split(&chunk->sources[from]) || chunk->sources[from].has_children) continue;
                for (i = n++; i && KEY(heap[(i - 1) / 2]) < KEY(from); i = (i - 1) / 2)
                    heap[i] = heap[(i - 1) / 2];
                heap[i] = from;
            }
        }
        return;
    }
    for (uint32_t at = root, next = chunk->count; at < chunk->count; at = next++) {
        if (!is_split(&chunk->sources[at]) || chunk->sources[at].has_children) continue;
        uint32_t parent = at;
        do append_children(chunk, parent, features);
        while (chunk->count % run && (parent = likelier_split(chunk)));
    }
}

typedef struct {
    source_node *sources;
    packed_chunk *chunks;
    packed_node *nodes;
    int32_t *tree_index;
} host_forest;

static stave_status pack(device *dev, const forest *model, const tree_chunk *chunks,
                         const full_node *nodes, int64_t room, host_forest *host,
                         forest_layout *layout) {
    const int64_t chunk_count = layout->outputs * layout->output_chunks;
    packed_forest *packed = &layout->packed;
    TRY(ALLOCATE(host->sources, CHUNK_TREES * layout->largest_tree));
    TRY(ALLOCATE(host->chunks, chunk_count + 1));
    TRY(ALLOCATE(host->nodes, room));
    TRY(ALLOCATE(host->tree_index, room));
    uint32_t start = 0;
    for (int64_t c = 0; c < chunk_count; c++) {
        packer chunk = {host->sources, host->nodes + start, host->tree_index + start, 0};
        for (int j = 0; j < CHUNK_TREES; j++) {
            const int64_t tree =
                tree_in_chunk(layout, c / layout->output_chunks, c % layout->output_chunks, j);
            const forest_node *model_tree =
                tree < model->trees ? model->nodes + model->tree_start[tree] : NULL;
            append(&chunk, (source_node){nodes + chunks[c].root[j], model_tree, .index = 0}, layout->features);
        }
        for (uint32_t j = 0; j < CHUNK_TREES; j++) append_descendants(&chunk, j, layout->features);
        host->chunks[c] = (packed_chunk){start, (int32_t)max_i64(chunks[c].depth, 1)};
        const int64_t size = round_up(chunk.count, SECTOR_NODES);
        packed->largest_chunk = max_i64(packed->largest_chunk, size);
        start += (uint32_t)size;
    }
    host->chunks[chunk_count].start = start;
    TRY(DEVICE_UPLOAD(dev, layout, packed->chunks, host->chunks, chunk_count + 1));
    TRY(DEVICE_UPLOAD(dev, layout, packed->nodes, host->nodes, start));
    TRY(DEVICE_UPLOAD(dev, layout, packed->tree_index, host->tree_index, start));
    return device_wait(dev);
}

stave_status pack_forest(device *dev, const forest *model, const tree_chunk *chunks,
                         const full_node *nodes, forest_layout *layout) {
    const int64_t room = model->tree_start[model->trees] +
                         layout->outputs * layout->output_chunks * (CHUNK_TREES + SECTOR_NODES);
    if (layout->features > PACKED_MAX_FEATURES || layout->largest_tree > PACKED_MAX_NODES ||
        room > UINT32_MAX)
        return STAVE_OK;
    host_forest host = {0};
    const stave_status status = pack(dev, model, chunks, nodes, room, &host, layout);
    free(host.sources);
    free(host.chunks);
    free(host.nodes);
    free(host.tree_index);
    return status;
}
