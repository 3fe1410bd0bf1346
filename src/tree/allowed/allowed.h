// Whether a node may split on a column, by sampling and by interaction constraints.
#pragma once

#include "tree/grow_state.h"

// A sample is the columns that a seeded shuffle puts first. Any column's position in the shuffle
// can be worked out alone, so no rank needs a list of the others' columns. The shuffle is a Feistel
// network, applied again until the result is below `count`.
enum { SHUFFLE_ROUNDS = 6 };

SHARED int64_t shuffled(uint64_t key, int64_t count, int64_t index, bool backwards) {
    int bits = 4;
    while ((int64_t)1 << bits < count) bits++;
    const uint64_t low = ((uint64_t)1 << bits / 2) - 1, high = ((uint64_t)1 << bits) - 1 - low;
    uint64_t at = (uint64_t)index;
    do {
        for (int step = 0; step < SHUFFLE_ROUNDS; step++) {
            const uint64_t round = (uint64_t)(backwards ? SHUFFLE_ROUNDS - 1 - step : step);
            const uint64_t changed = round % 2 ? low : high;
            at ^= random_draw(key, round << 32 | (at & ~changed)) & changed;
        }
    } while (at >= (uint64_t)count);
    return (int64_t)at;
}

SHARED uint64_t tree_key(uint64_t seed, int64_t tree_in_model) {
    return random_key(seed, RANDOM_COLUMNS, (uint64_t)tree_in_model);
}

// The random keys of a node's child and of a level. Their counters are above 2^35, because the
// shuffle draws with those below.
SHARED uint64_t child_key(uint64_t key, int side) {
    return random_draw(key, ((uint64_t)1 << 40) + (uint64_t)side);
}

SHARED uint64_t root_key(uint64_t seed, int64_t tree_in_model) {
    return child_key(tree_key(seed, tree_in_model), 0);
}

SHARED uint64_t level_key(uint64_t key, int depth) {
    return random_draw(key, ((uint64_t)1 << 41) + (uint64_t)depth);
}

// `key` is the tree_key().
SHARED bool is_sampled(const column_rules *choice, uint64_t key, int depth, uint64_t node_key,
                       int64_t position) {
    const uint64_t keys[] = {key, level_key(key, depth), node_key};
    const int64_t sizes[] = {choice->splittable, choice->of_tree, choice->of_level,
                             choice->of_node};
    for (int stage = 0; stage < 3; stage++) {
        if (sizes[stage + 1] == sizes[stage]) continue;
        position = shuffled(keys[stage], sizes[stage], position, false);
        if (position >= sizes[stage + 1]) return false;
    }
    return true;
}

// Whether some group of --interactions holds this column and every column split on above the node.
// Each column also counts as a group by itself.
SHARED bool may_interact(const column_rules *choice, const node_table *nodes, int64_t tree,
                         int32_t node, int32_t column) {
    const column_groups groups = choice->groups;
    if (!groups.start) return true;
    const int32_t parent = node_of(nodes, tree, node)->parent;
    int32_t at = parent;
    while (at >= 0 && node_of(nodes, tree, at)->column == column)
        at = node_of(nodes, tree, at)->parent;
    if (at < 0) return true;
    for (int32_t i = groups.start[column]; i < groups.start[column + 1]; i++) {
        uint64_t shared = groups.words[i].bits;
        for (at = parent; at >= 0 && shared; at = node_of(nodes, tree, at)->parent)
            shared &= group_bits(groups, node_of(nodes, tree, at)->column, groups.words[i].word);
        if (shared) return true;
    }
    return false;
}

SHARED bool may_split_on(const column_rules *choice, const node_table *nodes,
                         const round_params *params, int64_t tree, int depth, int32_t node,
                         column_info column) {
    return !choice->restricted ||
           (is_sampled(choice, tree_key(params->seed, nodes->numbers[tree]), depth,
                       node_of(nodes, tree, node)->key, column.splittable_place) &&
            may_interact(choice, nodes, tree, node, column.global));
}
