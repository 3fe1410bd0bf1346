// Keeping trees to --max-leaves. Every rank sees the same proposals, and so decides alike.
#include "tree/leaf_budget.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tree/level.h"

stave_status budget_open(leaf_budget *budget, workspace *work) {
    if (budget->splits < 0) return STAVE_OK;
    const growth *state = &work->trees;
    TRY(ALLOCATE(budget->trees, state->trees));
    budget->together = state->trees;
    TRY(ALLOCATE(budget->heap, budget->splits + 1));
    return PINNED_ALLOCATE(work->dev, work, budget->proposals,
                           state->trees * state->max_width * state->ranks);
}

void budget_close(leaf_budget *budget) {
    for (int tree = 0; tree < budget->together; tree++) free(budget->trees[tree].nodes);
    free(budget->trees);
    free(budget->heap);
}

// The leaves that could be split, best first.
typedef struct {
    const known_node *nodes;
    bool by_depth;
    int32_t *items;
    int64_t count;
} leaf_heap;

// Ties go to the shallower leaf, and then to the one further left.
static bool sooner(const leaf_heap *heap, int32_t a, int32_t b) {
    const known_node *first = &heap->nodes[a], *second = &heap->nodes[b];
    if (heap->by_depth && first->depth != second->depth) return first->depth < second->depth;
    return first->gain != second->gain ? first->gain > second->gain : a < b;
}

static void offer(leaf_heap *heap, int32_t node) {
    if (!(heap->nodes[node].gain > 0)) return;
    int64_t at = heap->count++;
    for (; at && sooner(heap, node, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = node;
}

static int32_t take_best(leaf_heap *heap) {
    const int32_t best = heap->items[0], last = heap->items[--heap->count];
    int64_t at = 0;
    for (int64_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < heap->count && sooner(heap, heap->items[child + 1], heap->items[child]);
        if (sooner(heap, last, heap->items[child])) break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return best;
}

static void play_out(const leaf_budget *budget, known_tree *tree) {
    leaf_heap heap = {tree->nodes, budget->by_depth, budget->heap, 0};
    for (int64_t i = 0; i < tree->end; i++) tree->nodes[i].kept = false;
    offer(&heap, 0);
    for (tree->kept = 0; tree->kept < budget->splits && heap.count; tree->kept++) {
        known_node *node = &tree->nodes[take_best(&heap)];
        node->kept = true;
        for (int side = 0; node->left && side < 2; side++) offer(&heap, node->left + side);
    }
}

// Numbers the children as the device will, and sets `withdrawn` if it changes a proposal.
static stave_status admit_level(const leaf_budget *budget, known_tree *tree, split *proposals,
                                int ranks, bool *withdrawn) {
    const int64_t begin = tree->begin, end = tree->end;
    if (begin == end) return STAVE_OK;
    TRY(RESERVE(tree->nodes, tree->capacity, end + 2 * (end - begin)));
    for (int64_t i = begin; i < end; i++) {
        const split *slots = proposals + (i - begin) * ranks;
        const int winner = winner_of(slots, ranks);
        tree->nodes[i].gain = winner < 0 ? 0 : slots[winner].gain;
    }
    play_out(budget, tree);
    tree->begin = end;
    for (int64_t i = begin; i < end; i++) {
        known_node *node = &tree->nodes[i];
        if (node->kept) {
            node->left = (int32_t)tree->end;
            for (int side = 0; side < 2; side++)
                tree->nodes[tree->end++] = (known_node){.depth = node->depth + 1};
        } else if (node->gain > 0) {
            node->gain = 0;
            memset(proposals + (i - begin) * ranks, 0, ranks * sizeof *proposals);
            *withdrawn = true;
        }
    }
    return STAVE_OK;
}

static stave_status plant(known_tree *tree) {
    TRY(RESERVE(tree->nodes, tree->capacity, 1));
    tree->nodes[0] = (known_node){0};
    tree->begin = 0;
    tree->end = 1;
    return STAVE_OK;
}

stave_status budget_admit(leaf_budget *budget, comm *ranks, const workspace *work, level at,
                          int64_t *nodes, int64_t *width) {
    const growth *state = &work->trees;
    const size_t bytes = proposals_at(state, at, state->trees, 0) * sizeof(split);
    device_copy(work->dev, budget->proposals, state->proposals, bytes);
    TRY(comm_wait(ranks));
    bool withdrawn = false, all_spent = true;
    *nodes = *width = 0;
    for (int i = 0; i < state->trees; i++) {
        known_tree *tree = &budget->trees[i];
        if (!at.depth) TRY(plant(tree));
        TRY(admit_level(budget, tree, budget->proposals + proposals_at(state, at, i, 0),
                        state->ranks, &withdrawn));
        *nodes = max_i64(*nodes, tree->end);
        *width = max_i64(*width, tree->end - tree->begin);
        all_spent &= tree->kept == budget->splits;
    }
    if (all_spent && budget->by_depth) *width = 0;
    if (withdrawn) device_copy(work->dev, state->proposals, budget->proposals, bytes);
    return STAVE_OK;
}

stave_status budget_prune(const leaf_budget *budget, const workspace *work, const grow_ops *ops,
                          int64_t nodes) {
    const growth *state = &work->trees;
    bool any = false;
    for (int i = 0; i < state->trees; i++)
        any |= budget->trees[i].end > 2 * budget->trees[i].kept + 1;
    if (!any) return STAVE_OK;
    uint32_t *stand_ins;
    TRY(ALLOCATE(stand_ins, nodes));
    for (int i = 0; i < state->trees; i++) {
        const known_tree *tree = &budget->trees[i];
        for (int64_t at = 0; at < tree->end; at++) {
            const known_node *node = &tree->nodes[at];
            for (int side = 0; node->left && side < 2; side++)
                stand_ins[node->left + side] =
                    node->kept ? (uint32_t)(node->left + side) : stand_ins[at];
        }
        device_copy(work->dev, state->cursors + i * state->max_nodes, stand_ins,
                    tree->end * sizeof *stand_ins);
    }
    free(stand_ins);
    ops->prune(work, nodes);
    return STAVE_OK;
}
