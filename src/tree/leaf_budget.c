// Keeping trees to --max-leaves. Every rank sees the same proposals, and so decides alike.
#include "tree/leaf_budget.h"

#include <stdlib.h>

#include "base/memory.h"
#include "tree/level.h"

stave_status budget_open(leaf_budget *budget, grow_workspace *workspace, int64_t outputs) {
    if (budget->splits < 0) return STAVE_OK;
    const grow_state *state = &workspace->state;
    TRY(ALLOCATE(budget->trees, state->tree_count));
    budget->together = state->tree_count;
    TRY(ALLOCATE(budget->weakest, outputs));
    const int64_t most = min_i64(budget->splits, state->nodes.max_nodes);
    TRY(ALLOCATE(budget->heap, state->nodes.max_width));
    TRY(ALLOCATE(budget->earlier, most));
    for (int tree = 0; tree < budget->together; tree++)
        TRY(ALLOCATE(budget->trees[tree].order, most));
    return PINNED_ALLOCATE(workspace->dev, workspace, budget->proposals,
                           state->tree_count * state->nodes.max_width * state->proposals.ranks);
}

void budget_close(leaf_budget *budget) {
    for (int tree = 0; tree < budget->together; tree++) {
        free(budget->trees[tree].nodes);
        free(budget->trees[tree].order);
    }
    free(budget->trees);
    free(budget->weakest);
    free(budget->heap);
    free(budget->earlier);
}

// A heap of the leaves that could be split, with the best on top.
typedef struct {
    const known_node *nodes;
    bool by_depth;
    int32_t *items;
    int64_t count;
} leaf_heap;

// Whether leaf `a` is split before leaf `b`. Ties go to the shallower leaf, and then to the one
// further left.
static bool splits_earlier(const leaf_heap *heap, int32_t a, int32_t b) {
    const known_node *first = &heap->nodes[a], *second = &heap->nodes[b];
    if (heap->by_depth && first->depth != second->depth) return first->depth < second->depth;
    return first->gain != second->gain ? first->gain > second->gain : a < b;
}

static void heap_push(leaf_heap *heap, int32_t node) {
    if (!(heap->nodes[node].gain > 0)) return;
    int64_t at = heap->count++;
    for (; at && splits_earlier(heap, node, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = node;
}

static int32_t heap_pop(leaf_heap *heap) {
    const int32_t best = heap->items[0], last = heap->items[--heap->count];
    int64_t at = 0;
    for (int64_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count &&
                 splits_earlier(heap, heap->items[child + 1], heap->items[child]);
        if (splits_earlier(heap, last, heap->items[child])) break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return best;
}

// Splits the best leaf until the budget is spent, and flags the nodes that were split as `kept`.
// The earlier levels' nodes come in the order of the last simulation, so only the deepest level's
// need a heap.
static void simulate_leafwise(const leaf_budget *budget, known_tree *tree) {
    leaf_heap heap = {tree->nodes, budget->by_depth, budget->heap, 0};
    const int32_t *earlier = budget->earlier, *end = earlier + tree->kept;
    memcpy(budget->earlier, tree->order, tree->kept * sizeof *tree->order);
    for (int64_t i = 0; i < tree->kept; i++) tree->nodes[earlier[i]].kept = false;
    if (!tree->begin) heap_push(&heap, 0);
    for (tree->kept = 0; tree->kept < budget->splits && (heap.count || earlier < end);
         tree->kept++) {
        const bool deepest =
            earlier == end || (heap.count && splits_earlier(&heap, heap.items[0], *earlier));
        tree->order[tree->kept] = deepest ? heap_pop(&heap) : *earlier++;
        known_node *node = &tree->nodes[tree->order[tree->kept]];
        node->kept = true;
        for (int side = 0; !deepest && node->left >= tree->begin && side < 2; side++)
            heap_push(&heap, node->left + side);
    }
}

// Simulates one tree with the level's proposals, and zeros those that it does not keep, setting
// `withdrawn` if there are any. Numbers the children of the others as the device will.
static stave_status admit_level(const leaf_budget *budget, known_tree *tree, split *proposals,
                                int ranks, bool *withdrawn) {
    const int64_t begin = tree->begin, end = tree->end;
    if (begin == end) return STAVE_OK;
    TRY(RESERVE(tree->nodes, tree->capacity, end + 2 * (end - begin)));
    for (int64_t i = begin; i < end; i++) {
        const split *by_rank = proposals + (i - begin) * ranks;
        const int winner = winner_of(by_rank, ranks);
        tree->nodes[i].gain = winner < 0 ? 0 : by_rank[winner].gain;
    }
    simulate_leafwise(budget, tree);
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

static stave_status reset_tree(known_tree *tree) {
    TRY(RESERVE(tree->nodes, tree->capacity, 1));
    tree->nodes[0] = (known_node){0};
    tree->begin = tree->kept = 0;
    tree->end = 1;
    return STAVE_OK;
}

stave_status budget_admit(leaf_budget *budget, comm *ranks, const grow_workspace *workspace,
                          level_info level, int64_t *nodes, int64_t *width) {
    const grow_state *state = &workspace->state;
    const size_t bytes =
        proposals_at(&state->proposals, level, state->tree_count, 0) * sizeof(split);
    device_copy(workspace->dev, budget->proposals, state->proposals.splits, bytes);
    TRY(comm_wait(ranks));
    bool withdrawn = false, all_spent = true;
    *nodes = *width = 0;
    for (int i = 0; i < state->tree_count; i++) {
        known_tree *tree = &budget->trees[i];
        if (!level.depth) TRY(reset_tree(tree));
        TRY(admit_level(budget, tree,
                        budget->proposals + proposals_at(&state->proposals, level, i, 0),
                        state->proposals.ranks, &withdrawn));
        *nodes = max_i64(*nodes, tree->end);
        *width = max_i64(*width, tree->end - tree->begin);
        all_spent &= tree->kept == budget->splits;
    }
    if (all_spent && budget->by_depth) *width = 0;
    if (withdrawn) device_copy(workspace->dev, state->proposals.splits, budget->proposals, bytes);
    return STAVE_OK;
}

// The minimum lies below the last tree's weakest gain by LEAST_ROOM, and by more if that gain has
// been falling. An old fall counts for less with each tree.
static const double LEAST_ROOM = 0.03, ROOM_FOR_FALL = 1.5, FALL_KEPT = 0.9, FIRST_FALL = 0.25;

double budget_min_gain(const leaf_budget *budget, int64_t output) {
    if (budget->splits < 0 || budget->by_depth) return 0;
    const weakest_split last = budget->weakest[output];
    return last.gain * fmax(0, 1 - LEAST_ROOM - ROOM_FOR_FALL * last.fall);
}

bool budget_is_spent(const leaf_budget *budget, int tree) {
    return budget->trees[tree].kept == budget->splits;
}

void budget_note_weakest(leaf_budget *budget, int tree, int64_t output, gradient_scale scale) {
    const known_tree *grown = &budget->trees[tree];
    double gain = grown->kept && budget_is_spent(budget, tree) ? INFINITY : 0;
    for (int64_t i = 0; i < grown->kept; i++) gain = fmin(gain, grown->nodes[grown->order[i]].gain);
    gain *= scale.h / (scale.g * scale.g);
    weakest_split *last = &budget->weakest[output];
    last->fall = last->gain > 0 ? fmax(1 - gain / last->gain, FALL_KEPT * last->fall) : FIRST_FALL;
    last->gain = gain;
}

stave_status budget_prune(const leaf_budget *budget, const grow_workspace *workspace,
                          const grow_ops *ops, int64_t nodes) {
    const grow_state *state = &workspace->state;
    bool any = false;
    for (int i = 0; i < state->tree_count; i++)
        any |= budget->trees[i].end > 2 * budget->trees[i].kept + 1;
    if (!any) return STAVE_OK;
    uint32_t *survivors;
    TRY(ALLOCATE(survivors, nodes));
    for (int i = 0; i < state->tree_count; i++) {
        const known_tree *tree = &budget->trees[i];
        for (int64_t at = 0; at < tree->end; at++) {
            const known_node *node = &tree->nodes[at];
            for (int side = 0; node->left && side < 2; side++)
                survivors[node->left + side] =
                    node->kept ? (uint32_t)(node->left + side) : survivors[at];
        }
        device_copy(workspace->dev, state->nodes.cursors + i * state->nodes.max_nodes, survivors,
                    tree->end * sizeof *survivors);
    }
    free(survivors);
    ops->prune(workspace, nodes);
    return STAVE_OK;
}
