// The steps of prediction that the CPU and the GPU both run.
#pragma once

#include "model/link.h"
#include "model/route.h"
#include "predict/ops.h"

// The model's number for tree `member` of an output's bundle. Fillers are past the last tree.
SHARED int64_t bundled_tree(const forest_layout *layout, int64_t output, int64_t bundle,
                            int member) {
    return (bundle * BUNDLE_TREES + member) * layout->outputs + output;
}

SHARED bool is_leaf(full_node node) {
    return node.threshold > FLT_MAX;
}

SHARED uint32_t follow_link(uint32_t link, split_answer answer) {
    return route(answer, link & 1, link >> 1);
}

// What this rank says of one pair: nothing, unless it owns the node's column.
SHARED split_answer answer_pair(const forest_layout *layout, const descent *batch, uint32_t pair) {
    const uint32_t tree = pair / (uint32_t)batch->rows, row = pair % (uint32_t)batch->rows;
    const full_node node = layout->nodes[layout->root[tree] + batch->at[pair]];
    const int32_t place = is_leaf(node) ? -1 : batch->place[node.slot];
    const split_answer silence = {false, false};
    if (place < 0) return silence;
    return ask_split(batch->cells[row * batch->own_slots + place], node.threshold);
}

SHARED void descend_pair(const forest_layout *layout, const descent *batch, uint32_t pair) {
    const uint32_t tree = pair / (uint32_t)batch->rows;
    const full_node node = layout->nodes[layout->root[tree] + batch->at[pair]];
    if (is_leaf(node)) return;
    const uint64_t *word = batch->bits + pair / 64, bit = (uint64_t)1 << pair % 64;
    const split_answer answer = {(word[0] & bit) != 0, (word[batch->words] & bit) != 0};
    batch->at[pair] = follow_link(node.link, answer);
}

// Writes a row's result number `item`: a tree's leaf, or an output's margin.
SHARED void collect_item(const forest_layout *layout, const descent *batch, int64_t row,
                         int64_t item, bool leaves, void *out) {
    const uint32_t *at = batch->at + row;
    if (leaves) {
        ((int32_t *)out)[row * layout->trees + item] = (int32_t)at[item * batch->rows];
        return;
    }
    double sum = layout->base_margin[item];
    for (int64_t t = item; t < layout->trees; t += layout->outputs)
        sum += layout->nodes[layout->root[t] + at[t * batch->rows]].value;
    ((double *)out)[row * layout->outputs + item] = sum;
}

SHARED void link_margins_of(objective_kind objective, int64_t outputs, double *margins) {
    if (objective == OBJECTIVE_LOGISTIC) margins[0] = sigmoid(margins[0]);
    if (objective != OBJECTIVE_SOFTMAX) return;
    const softmax_norm norm = softmax_norm_of(margins, 1, outputs);
    for (int64_t k = 0; k < outputs; k++) margins[k] = softmax(margins[k], norm);
}
