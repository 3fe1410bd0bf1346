// Restores monotone constraints in a tree whose leaf values have changed.
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "boost/refit.h"

// The values of the leaves under a node.
typedef struct {
    double least, most, mean; // the mean is weighted by cover
    double floor, ceiling;    // the bounds that the splits above put on them
} leaf_span;

static void summarise_node(const forest_node *nodes, int64_t node, leaf_span *spans) {
    const double value = nodes[node].value;
    spans[node] = (leaf_span){value, value, value, -INFINITY, INFINITY};
    if (nodes[node].column < 0) return;
    const int64_t left = nodes[node].left;
    const leaf_span a = spans[left], b = spans[left + 1];
    const double cover = nodes[left].cover + nodes[left + 1].cover;
    spans[node].least = fmin(a.least, b.least);
    spans[node].most = fmax(a.most, b.most);
    spans[node].mean =
        a.mean + (b.mean - a.mean) * (cover > 0 ? nodes[left + 1].cover / cover : 0.5);
}

// Sets the value that separates a split's two sides. It is the midpoint of their means, clamped to
// the range where their leaves overlap or, if they do not, to the gap between them.
static void set_boundary(leaf_span *lower, leaf_span *upper) {
    const double from = fmin(lower->most, upper->least), to = fmax(lower->most, upper->least);
    const double middle = fmin(fmax((lower->mean + upper->mean) / 2, from), to);
    lower->ceiling = upper->floor = fmin(fmax(middle, lower->floor), lower->ceiling);
}

stave_status refit_keep_monotone(forest_node *nodes, int64_t count, const int8_t *signs) {
    leaf_span *spans;
    TRY(ALLOCATE(spans, count));
    for (int64_t node = count - 1; node >= 0; node--) summarise_node(nodes, node, spans);
    for (int64_t node = 0; node < count; node++) {
        const leaf_span own = spans[node];
        if (nodes[node].column < 0) {
            nodes[node].value = (float)fmin(fmax(own.mean, own.floor), own.ceiling);
            continue;
        }
        leaf_span *left = spans + nodes[node].left, *right = left + 1;
        left->floor = right->floor = own.floor;
        left->ceiling = right->ceiling = own.ceiling;
        if (signs[nodes[node].column] > 0) set_boundary(left, right);
        if (signs[nodes[node].column] < 0) set_boundary(right, left);
    }
    free(spans);
    return STAVE_OK;
}
