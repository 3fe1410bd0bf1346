// Keeping trees to --max-leaves, on the host.
//
// Splitting the best leaf again and again would take a step for each leaf. Instead trees grow a
// level at a time, and after each search the one-leaf-a-step order is played out on the splits
// known so far. A split that misses the budget then would miss it later too, and is dropped. One
// that makes it is tried, and is pruned at the end if better ones have turned up. The tree is the
// same.
#pragma once

#include "tree/grow_ops.h"

typedef struct {
    double gain;  // of its split; 0 if it has none, or that was dropped
    int32_t left; // 0 until it is split
    int32_t depth;
    bool kept;
} known_node;

typedef struct {
    known_node *nodes;
    int64_t begin, end, capacity; // [begin, end) is the deepest level
    int64_t kept;
} known_tree;

typedef struct {
    int64_t splits; // that a tree may have; -1 for no limit
    bool by_depth;  // shallower leaves are split first, whatever they gain
    int together;
    known_tree *trees;
    split *proposals; // a pinned copy
    int32_t *heap;
} leaf_budget;

// Once the workspace has its sizes. It owns the pinned memory.
stave_status budget_open(leaf_budget *budget, grow_workspace *workspace);
// A zeroed budget may be closed.
void budget_close(leaf_budget *budget);
// Collective. Waits for a level's proposals and withdraws those that miss the budget. Sets the most
// nodes that a tree then has, and that the next level has to search.
stave_status budget_admit(leaf_budget *budget, comm *ranks, const grow_workspace *workspace,
                          level_info level, int64_t *nodes, int64_t *width);
// Queues the undoing of the splits that were tried and not kept.
stave_status budget_prune(const leaf_budget *budget, const grow_workspace *workspace,
                          const grow_ops *ops, int64_t nodes);
