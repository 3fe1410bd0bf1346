// A forest in smaller nodes, which the GPU walks when a row's cells are in shared memory. The walk
// is limited by how many cache lines a warp's nodes lie in, so smaller nodes are faster.
//
// A split's two children are adjacent, and the first is the one that a missing value goes to. The
// second is chosen by one comparison, cell >= bound, which NaN fails. If the second child is the
// left one, the cell is negated first.
#pragma once

#include "predict/walk.h"

BEGIN_C

enum { SECOND_IS_LEFT = 1 }; // a flag in both kinds of node

// A chunk's nodes are in breadth-first order, and are counted from its start.
typedef struct __attribute__((aligned(8))) packed_chunk {
    uint32_t start; // in nodes; it is aligned to 16 bytes
    int32_t depth;  // at least 1
} packed_chunk;

// What a node's bound is compared with. `flags` is a perfect node, or a linked node's link.
SHARED float signed_cell(uint32_t flags, float cell) {
    return float_from_bits(float_bits(cell) + (flags << 31));
}

// ---- Linked nodes ----

// A node of 8 bytes, for trees of any shape. The roots are a chunk's first nodes. A leaf reads the
// feature after the last one, which is NaN, and is its own first child.
typedef struct __attribute__((aligned(8))) {
    float number;  // a bound, a leaf's value, or a categorical split's record as in a full node
    uint32_t link; // the two flags, the feature times 4, and the first child
} linked_node;

enum {
    LINKED_BY_SET = 2,
    LINKED_CHILD_SHIFT = 15,
    LINKED_FEATURE_MASK = (1 << LINKED_CHILD_SHIFT) - 4,
    PACKED_MAX_FEATURES = LINKED_FEATURE_MASK / 4,
    PACKED_MAX_NODES = (1 << (32 - LINKED_CHILD_SHIFT)) / CHUNK_TREES, // of a tree
};

// The node that a cell leads to.
SHARED uint32_t linked_step(set_tables sets, bool regular, linked_node node, float cell) {
    const uint32_t first = node.link >> LINKED_CHILD_SHIFT;
    if (regular || !(node.link & LINKED_BY_SET))
        return first + (signed_cell(node.link, cell) >= node.number);
    const split_answer answer = ask_node(sets, true, node.number, cell);
    return first + (!answer.missing && answer.left == ((node.link & SECOND_IS_LEFT) != 0));
}

// ---- Perfect nodes ----

// A node of 4 bytes, for a regular forest whose trees are nearly perfect. They are filled up to the
// chunk's depth, so node i's children are 2i and 2i + 1, and the roots start at CHUNK_TREES.
//
// A leaf is its value. A split is its bound, with the lowest bits replaced by the flag and the
// feature times 2. Few cells are so close to the bound that those bits matter.
typedef uint32_t perfect_node;

// Whether a signed cell must be compared with the whole bound. Signs are ignored, as -0 equals 0.
SHARED bool needs_full_bound(perfect_node node, uint32_t feature_mask, float cell) {
    return !((float_bits(cell) ^ node) & (INT32_MAX - SECOND_IS_LEFT - feature_mask));
}

END_C
