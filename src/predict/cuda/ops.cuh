// The GPU's operations that have files of their own, as predict_ops describes them, and the way
// that their kernels read a node.
#pragma once

#include <type_traits>

#include "predict/ops.h"

walk_variant cuda_walk(device *dev, const forest_layout *layout, const cell_view *cells,
                       walk_variant wanted, result_kind kind, void *out);
void cuda_descend(device *dev, const forest_layout *layout, const descent *batch);
void cuda_collect(device *dev, const forest_layout *layout, const descent *batch, result_kind kind,
                  void *out);

// Reads a node with one instruction, where the compiler might read each field with its own.
template <typename Node> __device__ Node read_node(const Node *from) {
    using word = std::conditional_t<sizeof(Node) == sizeof(uint2), uint2, uint4>;
    const word bits = *reinterpret_cast<const word *>(from);
    Node node;
    memcpy(&node, &bits, sizeof node);
    return node;
}
