// Taking one row down all of a chunk's trees at once, for each kind of node.
#pragma once

#include "predict/cuda/ops.cuh"
#include "predict/cuda/tile.cuh"

static_assert(CHUNK_TREES == 4);

// Where a row ends in each of a chunk's trees.
struct chunk_leaves {
    uint32_t index[CHUNK_TREES];
    float value[CHUNK_TREES];
};

// A row in shared memory.
struct staged_row {
    const char *cells;
    uint32_t feature_stride; // in floats

    // `scaled` is the feature's number times SCALE, as a node has it.
    template <uint32_t SCALE> __device__ float cell(uint32_t scaled) const {
        return *reinterpret_cast<const float *>(cells + scaled * (feature_stride * (4 / SCALE)));
    }
};

// The chunk starts at `all[start]`. Unless the forest is REGULAR, the walk stops once it has
// reached a leaf in every tree.
template <bool REGULAR>
__device__ chunk_leaves walk_packed(const staged_row &row, const forest_layout &layout,
                                    packed_chunk chunk, const linked_node *all, uint32_t start) {
    const linked_node *nodes = all + start;
    linked_node at[CHUNK_TREES];
    chunk_leaves ends = {{0, 1, 2, 3}};
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j += 2) {
        const uint4 roots = *reinterpret_cast<const uint4 *>(nodes + j);
        memcpy(at + j, &roots, sizeof roots);
    }
#pragma unroll 1
    for (int levels = chunk.depth;;) {
        float cells[CHUNK_TREES];
        uint32_t moved = 0;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++)
            cells[j] = row.cell<4>(at[j].link & LINKED_FEATURE_MASK);
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            const uint32_t next = linked_step(layout.sets, REGULAR, at[j], cells[j]);
            moved |= next ^ ends.index[j];
            ends.index[j] = next;
        }
        if (--levels == 0 || (!REGULAR && !moved)) break;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) at[j] = read_node(nodes + ends.index[j]);
    }
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) ends.value[j] = nodes[ends.index[j]].number;
    return ends;
}

template <bool REGULAR>
__device__ chunk_leaves walk_packed(const staged_row &row, const forest_layout &layout,
                                    packed_chunk chunk, const perfect_node *all, uint32_t start) {
    const uint32_t mask = layout.packed.feature_mask;
    const uint4 roots = *reinterpret_cast<const uint4 *>(all + start + CHUNK_TREES);
    perfect_node at[CHUNK_TREES] = {roots.x, roots.y, roots.z, roots.w};
    uint32_t places[CHUNK_TREES] = {start + 4, start + 5, start + 6, start + 7}; // in `all`
#pragma unroll 1
    for (int levels = chunk.depth; levels > 0; levels--) {
        float cells[CHUNK_TREES];
        bool close = false;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            cells[j] = signed_cell(at[j], row.cell<2>(at[j] & mask));
            close |= needs_full_bound(at[j], mask, cells[j]);
        }
        if (__builtin_expect(close, false)) {
            // The second test keeps this a branch, which the compiler would otherwise predicate.
            const float *bounds = layout.packed.bounds + chunk.start;
#pragma unroll
            for (int j = 0; j < CHUNK_TREES; j++)
                if (needs_full_bound(at[j], mask, cells[j]))
                    at[j] = float_bits(bounds[places[j] - start]);
        }
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            places[j] = 2 * places[j] - start + (cells[j] >= float_from_bits(at[j]));
            at[j] = all[places[j]];
        }
    }
    chunk_leaves ends;
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) {
        ends.index[j] = places[j] - start;
        ends.value[j] = float_from_bits(at[j]);
    }
    return ends;
}

// A row where the caller put it.
template <bool REGULAR, typename Cell> struct direct_row {
    const cell_view &cells;
    int64_t row;

    __device__ uint32_t step(const set_tables &sets, full_node at) const {
        const int32_t feature = REGULAR ? at.feature : feature_of(at);
        const Cell *first = static_cast<const Cell *>(cells.values) + row * cells.row_stride;
        const Cell cell =
            is_leaf(at) ? 0 : first[(cells.compacted ? feature : at.column) * cells.column_stride];
        const bool by_set = !REGULAR && (at.feature & FULL_SET_FLAG);
        return next_node(at.link, ask_node(sets, by_set, at.threshold, saturated(cell)));
    }
};

struct sparse_row {
    const cell_view &cells;
    int64_t row;

    __device__ uint32_t step(const set_tables &sets, full_node at) const {
        return sparse_step(sets, &cells, row, at);
    }
};

template <bool REGULAR, typename Row>
__device__ chunk_leaves walk_full(const Row &row, const forest_layout &layout,
                                  const tree_chunk &chunk) {
    const full_node *tree[CHUNK_TREES];
    full_node at[CHUNK_TREES];
    chunk_leaves ends = {};
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) {
        tree[j] = layout.nodes + chunk.root[j];
        at[j] = read_node(tree[j]);
    }
#pragma unroll(REGULAR ? 2 : 1)
    for (int levels = static_cast<int>(chunk.depth); levels > 0; levels--) {
        uint32_t moved = 0;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) {
            const uint32_t next = row.step(layout.sets, at[j]);
            moved |= next ^ ends.index[j];
            ends.index[j] = next;
        }
        if (!REGULAR && !moved) break;
#pragma unroll
        for (int j = 0; j < CHUNK_TREES; j++) at[j] = read_node(tree[j] + ends.index[j]);
    }
#pragma unroll
    for (int j = 0; j < CHUNK_TREES; j++) ends.value[j] = at[j].value;
    return ends;
}
