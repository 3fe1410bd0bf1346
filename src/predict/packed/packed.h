// A forest in nodes of half the size, which the GPU walks when a row's cells are in shared memory.
//
// A split's two children are adjacent, and the first is the one that a missing value goes to. The
// second is chosen by one comparison, cell >= number, which NaN fails. If the second child is the
// left one, the cell is negated first. A leaf reads the feature after the last one, which is NaN,
// and is its own first child, so it can keep its value in `number`.
#pragma once

#include "predict/walk.h"

BEGIN_C

typedef struct __attribute__((aligned(8))) packed_node {
    float number;  // at a categorical split, as a full node's threshold
    uint32_t link; // the two flags below, the feature times 4, and the first child
} packed_node;

enum {
    PACKED_SECOND_IS_LEFT = 1,
    PACKED_BY_SET = 2,
    PACKED_CHILD_SHIFT = 15,
    PACKED_FEATURE_MASK = (1 << PACKED_CHILD_SHIFT) - 4,
    PACKED_MAX_FEATURES = PACKED_FEATURE_MASK / 4,
    PACKED_MAX_NODES = (1 << (32 - PACKED_CHILD_SHIFT)) / CHUNK_TREES, // of a tree
    SECTOR_BYTES = 32, // the least that a GPU fetches from its memory or its L2 cache
    SECTOR_NODES = SECTOR_BYTES / sizeof(packed_node),
};

// A chunk starts a sector, and its trees' roots come first. Children are counted from there.
typedef struct __attribute__((aligned(8))) packed_chunk {
    uint32_t start;
    int32_t depth; // at least 1
} packed_chunk;

// Where the node's cell is in a row of floats.
SHARED uint32_t packed_cell_offset(packed_node node) {
    return node.link & PACKED_FEATURE_MASK;
}

// The node that a cell leads to. The cell need not have been through saturate().
SHARED uint32_t packed_step(set_tables sets, bool regular, packed_node node, float cell) {
    const uint32_t first = node.link >> PACKED_CHILD_SHIFT;
    if (regular || !(node.link & PACKED_BY_SET))
        return first + (float_from_bits(float_bits(cell) + (node.link << 31)) >= node.number);
    const split_answer answer = ask_node(sets, true, node.number, saturate(cell));
    return first + (!answer.missing && answer.left == ((node.link & PACKED_SECOND_IS_LEFT) != 0));
}

// Fills `layout->packed`, unless the forest is past the limits above. `chunks` and `nodes` are the
// host's copies of the layout's. The device memory belongs to `layout`.
stave_status pack_forest(device *dev, const forest *model, const tree_chunk *chunks,
                         const full_node *nodes, forest_layout *layout);

END_C
