// Keeping trees to --max-leaves, on the host.
//
// Leaf-wise growth splits the best leaf again and again, which would take a step on the device for
// each leaf. Stave gets the same tree while growing a level at a time. After each level's search,
// it simulates leaf-wise growth on the splits that are known so far. A split that the simulation
// does not reach would not be reached later either, and is dropped. One that it reaches is made,
// and is pruned at the end if better ones have turned up below.
#pragma once

#include "tree/grow_ops.h"

typedef struct {
    double gain;  // of its split; 0 if it has none, or that was dropped
    int32_t left; // 0 until it is split
    int32_t depth;
    // The latest simulation made its split.
    bool kept;
} known_node;

typedef struct {
    known_node *nodes;
    int64_t begin, end, capacity; // [begin, end) is the deepest level
    int32_t *order;               // [kept] the nodes that the latest simulation split
    int64_t kept;
} known_tree;

typedef struct {
    int64_t splits; // that a tree may have; -1 for no limit
    bool by_depth;  // shallower leaves are split first, whatever they gain
    int together;
    known_tree *trees;
    split *proposals;        // a pinned copy
    int32_t *heap, *earlier; // scratch memory for a simulation
} leaf_budget;

// Call it once the workspace has its sizes. The workspace owns the pinned memory.
stave_status budget_open(leaf_budget *budget, grow_workspace *workspace);
// A zeroed budget may be closed.
void budget_close(leaf_budget *budget);
// Collective. Waits for a level's proposals, and withdraws those that --max-leaves has no room for.
// Sets `nodes` to the most nodes that a tree then has, and `width` to the most that the next level
// has to search.
stave_status budget_admit(leaf_budget *budget, comm *ranks, const grow_workspace *workspace,
                          level_info level, int64_t *nodes, int64_t *width);
// Queues the undoing of the splits that were made, but that the last simulation did not keep.
stave_status budget_prune(const leaf_budget *budget, const grow_workspace *workspace,
                          const grow_ops *ops, int64_t nodes);
