// The steps of prediction that the CPU and the GPU both run.
#pragma once

#include "model/route.h"
#include "predict/ops.h"

// The child that a node's `link` and its split's answer lead to.
SHARED uint32_t next_node(uint32_t link, split_answer answer) {
    return route(answer, link & 1, link >> 1);
}

// Tests a value against a split. `threshold` is a full node's or a packed node's.
SHARED split_answer ask_node(set_tables sets, bool by_set, float threshold, float value) {
    if (!by_set) return ask_split(value, threshold);
    const uint32_t *record = sets.records + float_bits(threshold);
    return ask_set(value, sets.categories + record[SET_FIRST_CATEGORY],
                   (int32_t)record[SET_CATEGORY_COUNT], record + SET_BITS);
}

SHARED split_answer ask_full_node(set_tables sets, full_node node, float value) {
    return ask_node(sets, (node.feature & FULL_SET_FLAG) != 0, node.threshold, value);
}

SHARED int32_t feature_position(const cell_view *cells, full_node node) {
    return cells->position ? cells->position[feature_of(node)] : feature_of(node);
}

SHARED float sparse_cell(const cell_view *cells, int64_t row, int32_t position) {
    int64_t at = cells->row_start[row];
    const int32_t count = (int32_t)(cells->row_start[row + 1] - at);
    for (int32_t left = count; left > 1; left -= left / 2)
        at += cells->columns[at + left / 2] <= position ? left / 2 : 0;
    return count && cells->columns[at] == position ? ((const float *)cells->values)[at] : 0;
}

// A row's value for a feature, from any kind of view. It is recoded here unless the view is
// compacted, in which case that has been done. A feature that another rank has reads as zero.
SHARED float feature_value(const forest_layout *layout, const cell_view *cells, int64_t row,
                           int64_t feature) {
    const int32_t position = !cells->compacted ? layout->feature_column[feature]
                             : cells->position ? cells->position[feature]
                                               : (int32_t)feature;
    if (position < 0) return 0;
    if (cells->row_start) return sparse_cell(cells, row, position);
    const int64_t at = row * cells->row_stride + position * cells->column_stride;
    const double value = cells->type == STAVE_FLOAT32 ? ((const float *)cells->values)[at]
                                                      : ((const double *)cells->values)[at];
    return layout->recoded.columns && !cells->compacted ? recode(layout->recoded, feature, value)
                                                        : saturate(value);
}

// `leaves` is [rows][trees].
SHARED void number_leaf(const forest_layout *layout, int64_t at, int32_t *leaves) {
    leaves[at] = layout->leaf_number[layout->root[at % layout->trees] + leaves[at]];
}

// The next node of a row of sparse cells.
SHARED uint32_t sparse_step(set_tables sets, const cell_view *cells, int64_t row, full_node node) {
    const float cell = is_leaf(node) ? 0 : sparse_cell(cells, row, feature_position(cells, node));
    return next_node(node.link, ask_full_node(sets, node, cell));
}

// Packs where a node leads into one number. That is all that is kept of a pair's node between
// levels, so the node is read only once. A split has its right child times 4, plus 2, plus
// missing_left. A leaf has its own index times 4.
SHARED uint32_t pack_children(full_node node) {
    return node.link / 2 * 4 + (is_leaf(node) ? 0 : 6 | (node.link & 1));
}

// What pack_children() returns must fit 32 bits.
enum { DESCENT_MAX_NODES = 1 << 30 };

// The node that a pair's bits lead to. A leaf ignores them.
SHARED uint32_t follow_bits(uint32_t packed, bool left, bool missing) {
    return packed / 4 - ((packed & ((left ? 2 : 0) | (missing ? 1 : 0))) != 0);
}

// The same, with the bits that were last answered.
SHARED uint32_t follow_answered_bits(const descent *down, uint32_t pair, uint32_t packed) {
    const uint32_t *lefts = (const uint32_t *)down->answered, *missings = lefts + 2 * down->words;
    return follow_bits(packed, lefts[pair / 32] >> pair % 32 & 1,
                       missings[pair / 32] >> pair % 32 & 1);
}

// A cell of a descent, whose dense cells are row-major.
SHARED float descent_cell(const cell_view *cells, int64_t row, int32_t position) {
    return cells->row_start ? sparse_cell(cells, row, position)
                            : ((const float *)cells->values)[row * cells->row_stride + position];
}

// A row's two bits at a node: zeros, unless it is a split on one of this rank's columns.
SHARED split_answer answer_node(set_tables sets, const cell_view *cells, int64_t row,
                                full_node node) {
    const int32_t position = is_leaf(node) ? -1 : feature_position(cells, node);
    const split_answer nothing = {false, false};
    return position < 0 ? nothing : ask_full_node(sets, node, descent_cell(cells, row, position));
}
