// The steps on one row of a growing tree, for both back ends.
#pragma once

#include "tree/growth.h"

SHARED uint32_t *words_of(const growth *trees, int64_t tree, int plane) {
    return trees->words + (tree * trees->planes + plane) * trees->rows;
}

SHARED uint32_t *active_bits(const growth *trees, int64_t tree) {
    return trees->active + tree * trees->bit_words;
}

SHARED uint32_t *decision_bits(const growth *trees, int64_t tree) {
    return trees->bits + tree * trees->bit_words;
}

SHARED uint32_t *missing_bits(const growth *trees, int64_t tree) {
    return decision_bits(trees, trees->trees + tree);
}

SHARED bool bit_at(const uint32_t *bits, int64_t index) {
    return bits[(uint32_t)index / 32] >> (uint32_t)index % 32 & 1;
}

SHARED bool is_active(const growth *trees, int64_t tree, int64_t row) {
    return !trees->some_idle || bit_at(active_bits(trees, tree), row);
}

SHARED uint64_t rounding_key(const growth *trees, int64_t tree) {
    return random_key(trees->seed, RANDOM_ROUNDING, (uint64_t)(trees->first_tree + tree));
}

// Puts a row in the root, and returns its integers.
SHARED gradient_stats start_row(const growth *trees, int64_t tree, int64_t row, gradient value,
                                uint64_t key) {
    const sums whole = round_at_random(value, trees->scale, key, row);
    store_limbs(whole, trees->planes, words_of(trees, tree, 0) + row, trees->rows);
    set_place(trees, tree, row, 0);
    const gradient_stats one = {whole.g, whole.h, !trees->some_idle || whole.h};
    return one;
}

// The integers that start_row() gave a row.
SHARED sums integers_of(const growth *trees, int64_t tree, int64_t row) {
    sums whole = {0, 0};
    for (int plane = trees->planes - 1; plane >= 0; plane--) {
        const uint32_t word = words_of(trees, tree, plane)[row];
        whole.g = whole.g * (1 << LIMB_BITS) + limb_g(word);
        whole.h = whole.h * (1 << LIMB_BITS) + limb_h(word);
    }
    return whole;
}

// What a split's owner knows of a row. The two are never both true.
typedef struct {
    bool decision, missing;
} verdict;

// For a route that is this rank's, and direct.
SHARED uint8_t cell_for(const growth *trees, int64_t row, route way) {
    return *bin_cell(trees->by_column, row, way.test >> 8);
}

SHARED verdict verdict_on_bin(uint32_t bin, uint32_t last_left) {
    const verdict found = {bin != MISSING_BIN && bin <= last_left, bin == MISSING_BIN};
    return found;
}

SHARED verdict verdict_on_cell(route way, uint8_t cell) {
    return verdict_on_bin(cell, way.test & 0xff);
}

// For any route that is this rank's.
SHARED verdict verdict_on_row(const growth *trees, int64_t tree, int64_t row, route way) {
    if (!way.indirect) return verdict_on_cell(way, cell_for(trees, row, way));
    const grown_node *node = node_of(trees, tree, way.test);
    const uint32_t bin = node->local < trees->columns
                             ? *bin_cell(trees->by_column, row, node->local)
                             : entry_bin(&trees->by_entry, row, node->local - trees->columns);
    verdict found = verdict_on_bin(bin, node->bin);
    if (!found.missing && trees->facts[node->local].set_start >= 0)
        found.decision = bit_at(set_of(trees, tree, way.test), bin - 1);
    return found;
}

SHARED verdict verdict_in_bits(const growth *trees, int64_t tree, int64_t row) {
    const verdict found = {bit_at(decision_bits(trees, tree), row),
                           trees->any_missing && bit_at(missing_bits(trees, tree), row)};
    return found;
}

SHARED uint32_t child_of(route way, verdict found) {
    return way.left + !(found.missing ? way.missing_left : found.decision);
}

// After pruning, `cursors` holds each node's stand-in: itself, or the leaf that took its rows.
SHARED void move_to_stand_in(const growth *trees, int64_t tree, int64_t row) {
    const uint32_t node = place_of(trees, tree, row);
    const uint32_t stand_in = trees->cursors[tree * trees->max_nodes + node];
    if (stand_in != node) set_place(trees, tree, row, stand_in);
}
