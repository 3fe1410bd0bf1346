// Keeping trees to --max-leaves, on the host.
//
// Leaf-wise growth splits the best leaf again and again, which would take a step on the device for
// each leaf. Stave gets the same tree while growing a level at a time. After each level's search,
// it simulates leaf-wise growth on the splits that are known so far. A split that the simulation
// does not reach would not be reached later either, and is dropped. One that it reaches is made,
// and is pruned at the end if better ones have turned up below.
//
// Most of the splits that are pruned gain less than the last tree's weakest split did. So a tree is
// first grown with a minimum gain a little below that. If it still spends its whole budget, no
// split below the minimum would have been made, and it is the right tree. If not, it is grown
// again.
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

// The least gain of any split in an output's latest tree, in the user's units.
typedef struct {
    double gain; // 0 if that tree did not spend its budget
    double fall; // the share by which it has lately fallen from one tree to the next, at most
} weakest_split;

typedef struct {
    int64_t splits; // that a tree may have; -1 for no limit
    bool by_depth;  // shallower leaves are split first, whatever they gain
    int together;
    known_tree *trees;
    int64_t regrown;         // how often trees had to be grown again
    weakest_split *weakest;  // [outputs]
    split *proposals;        // a pinned copy
    int32_t *heap, *earlier; // scratch memory for a simulation
} leaf_budget;

// Call it once the workspace has its sizes. The workspace owns the pinned memory.
stave_status budget_open(leaf_budget *budget, grow_workspace *workspace, int64_t outputs);
// A zeroed budget may be closed.
void budget_close(leaf_budget *budget);
// Collective. Waits for a level's proposals, and withdraws those that --max-leaves has no room for.
// Sets `nodes` to the most nodes that a tree then has, and `width` to the most that the next level
// has to search.
stave_status budget_admit(leaf_budget *budget, comm *ranks, const grow_workspace *workspace,
                          level_info level, int64_t *nodes, int64_t *width);
// The minimum gain to try for an output's next tree, in the user's units. It may be 0.
double budget_min_gain(const leaf_budget *budget, int64_t output);
// Whether a tree that has grown has as many splits as it may have.
bool budget_is_spent(const leaf_budget *budget, int tree);
// Remembers the weakest split of a tree that has grown at this scale.
void budget_note_weakest(leaf_budget *budget, int tree, int64_t output, gradient_scale scale);
// Queues the undoing of the splits that were made, but that the last simulation did not keep.
stave_status budget_prune(const leaf_budget *budget, const grow_workspace *workspace,
                          const grow_ops *ops, int64_t nodes);
