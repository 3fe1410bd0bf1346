// The steps on one row of a growing tree, for both back ends.
#pragma once

#include "tree/grow_state.h"

SHARED uint32_t *digit_words(const row_state *rows, int64_t tree, int digit) {
    return rows->quantized + (tree * rows->digits + digit) * padded_rows(rows);
}

SHARED uint32_t *active_bits(const row_state *rows, int64_t tree) {
    return rows->active + tree * rows->bit_words;
}

SHARED uint32_t *decision_bits(const row_state *rows, int64_t tree) {
    return rows->bits + tree * rows->bit_words;
}

SHARED uint32_t *missing_bits(const row_state *rows, int tree_count, int64_t tree) {
    return decision_bits(rows, tree_count + tree);
}

SHARED bool bit_at(const uint32_t *bits, int64_t index) {
    return bits[(uint32_t)index / 32] >> (uint32_t)index % 32 & 1;
}

SHARED bool is_active(const row_state *rows, int64_t tree, int64_t row) {
    return !rows->some_idle || bit_at(active_bits(rows, tree), row);
}

SHARED uint64_t rounding_key(const grow_state *state, int64_t tree) {
    return random_key(state->params.seed, RANDOM_ROUNDING, (uint64_t)state->nodes.numbers[tree]);
}

// Quantizes a row's gradient, puts the row in the root, and returns what it adds to the root's
// sums.
SHARED gradient_stats start_row(const row_state *rows, gradient_scale scale, int64_t tree,
                                int64_t row, gradient value, uint64_t key) {
    const sums whole = round_at_random(value, scale, key, row);
    store_digits(whole, rows->digits, digit_words(rows, tree, 0) + row, padded_rows(rows));
    set_row_node(rows, tree, row, 0);
    const gradient_stats one = {whole.g, whole.h, !rows->some_idle || whole.h};
    return one;
}

// The integers that start_row() gave a row.
SHARED sums quantized_gradient(const row_state *rows, int64_t tree, int64_t row) {
    sums whole = {0, 0};
#ifdef __CUDA_ARCH__
#pragma unroll 1 // there are at most three digits, and unrolling costs registers
#endif
    for (int digit = rows->digits - 1; digit >= 0; digit--) {
        const uint32_t word = digit_words(rows, tree, digit)[row];
        whole.g = whole.g * (1 << GRADIENT_DIGIT_BITS) + digit_g(word);
        whole.h = whole.h * (1 << GRADIENT_DIGIT_BITS) + digit_h(word);
    }
    return whole;
}

// What a split says of a row: that its value sends it left (`decision`), or that its value is
// missing. The two are never both true.
typedef struct {
    bool decision, missing;
} split_outcome;

// The row's bin in the split's column. The route must be this rank's, and not indirect.
SHARED uint8_t cell_for(const binned_columns *binned, int64_t row, node_route route) {
    return *bin_cell(binned->by_column, row, route.test >> 8);
}

SHARED split_outcome outcome_for_bin(uint32_t bin, uint32_t last_left) {
    const split_outcome found = {bin != MISSING_BIN && bin <= last_left, bin == MISSING_BIN};
    return found;
}

SHARED split_outcome outcome_for_cell(node_route route, uint8_t cell) {
    return outcome_for_bin(cell, route.test & 0xff);
}

SHARED uint32_t bin_in_column(const binned_columns *binned, int64_t row, int32_t local) {
    if (local < binned->dense_columns) return *bin_cell(binned->by_column, row, local);
    if (local < first_two_bit(binned))
        return entry_bin(&binned->by_entry, row, local - binned->dense_columns);
    return two_bit_bin(&binned->two_bit, row, (uint32_t)(local - first_two_bit(binned)));
}

// For an indirect route, given the row's bin in the split's column.
SHARED split_outcome outcome_at_node(const binned_columns *binned, const node_table *nodes,
                                     int64_t tree, node_route route, uint32_t bin) {
    const grown_node *node = node_of(nodes, tree, route.test);
    split_outcome found = outcome_for_bin(bin, node->bin);
    if (!found.missing && binned->info[node->local].set_start >= 0)
        found.decision = bit_at(set_of(nodes, tree, route.test), bin - 1);
    return found;
}

// For any route that is this rank's.
SHARED split_outcome outcome_for_row(const binned_columns *binned, const node_table *nodes,
                                     int64_t tree, int64_t row, node_route route) {
    if (!route.indirect) return outcome_for_cell(route, cell_for(binned, row, route));
    return outcome_at_node(binned, nodes, tree, route,
                           bin_in_column(binned, row, node_of(nodes, tree, route.test)->local));
}

SHARED split_outcome outcome_from_bits(const binned_columns *binned, const row_state *rows,
                                       int tree_count, int64_t tree, int64_t row) {
    const split_outcome found = {bit_at(decision_bits(rows, tree), row),
                                 binned->any_missing &&
                                     bit_at(missing_bits(rows, tree_count, tree), row)};
    return found;
}

SHARED uint32_t child_of(node_route route, split_outcome found) {
    return route.left + !(found.decision | (found.missing & route.missing_left));
}

// Moves a row out of a node that was pruned away. After pruning, `cursors` holds each node's
// survivor: the node itself or, if it was pruned away, the ancestor that became a leaf.
SHARED void move_to_survivor(const row_state *rows, const node_table *nodes, int64_t tree,
                             int64_t row) {
    const uint32_t node = row_node(rows, tree, row);
    const uint32_t survivor = nodes->cursors[tree * nodes->max_nodes + node];
    if (survivor != node) set_row_node(rows, tree, row, survivor);
}
