// Leaf renewal: sets each leaf to a weighted quantile of its rows' residuals. The objective's
// leaf_rule says whether to, and which quantile.
#pragma once

#include "boost/gradients.h"
#include "metric/regression.h"

BEGIN_C

// Arrays are in device memory.
typedef struct {
    device *dev;
    const output_rows *by_output; // of the rows, in host memory; or NULL
    uint32_t *keys;               // [rows] each row's residual, as an ordered_key()
    uint64_t *weights;            // [rows]
    int32_t *leaves;              // [rows] each row's node
    quantile_search search;
    bool by_percentage;    // each row's weight is multiplied by percentage_factor()
    double largest_factor; // the largest such factor, or 1
    double scale;          // from weights to integers
} renewal;

// For trees whose leaves have numbers below `most_nodes`. `renewer` must not move.
stave_status renewal_open(renewal *renewer, const labelled_rows *data, const scored_rows *rows,
                          loss_rule rule, int64_t most_nodes);
// The part of that which allocates device memory.
stave_status renewal_allocate(renewal *renewer, device *dev, int64_t rows, int64_t most_nodes);
// A renewal that is zeroed, or that failed to open, may be closed.
void renewal_close(renewal *renewer);

// Queues the search for each leaf's quantile, which goes to `search.found`. The caller must have
// queued the filling of `leaves` with numbers below `nodes`, and waited for the gradients of the
// current margins. Their hessians serve as the rows' weights, since they reflect sampling.
void renewal_find(renewal *renewer, const gradient_maker *gradients, int64_t nodes);
// The same for one of several targets or quantiles, or for the only output.
void renewal_find_output(renewal *renewer, const gradient_maker *gradients, int64_t output,
                         int64_t nodes);
// Queues the whole renewal of the trees that have just been grown, for `first_output` and on.
void renewal_apply(renewal *renewer, const gradient_maker *gradients, const tree_grower *trees,
                   int64_t first_output);

typedef struct {
    // Queues the filling of `leaves` with each row's node in the tree that has just been grown.
    void (*copy_leaves)(const renewal *renewer, const row_state *rows);
    // Queues residual_row() for every row.
    void (*residuals)(const renewal *renewer, const gradient_pass *pass);
    // Queues renew_leaf() for every node.
    void (*renew)(const renewal *renewer, const node_table *nodes, double rate, double limit);
} renewal_ops;

extern const renewal_ops renewal_cpu, renewal_cuda;

// A leaf's value before the learning rate. The leaf must have weight, so that `tied` is not 0. A
// quantile that falls between two residuals is their midpoint, like the median of an even count.
SHARED double renewed_value(quantile found) {
    return ((double)key_value(found.key) + key_value(found.exact ? found.next : found.key)) / 2;
}

SHARED void residual_row(const renewal *renewer, const gradient_pass *pass, int64_t row) {
    const double target = pass->targets[row], hessian = pass->gradients[row].h;
    const double factor = renewer->by_percentage ? percentage_factor(target) : 1;
    renewer->keys[row] = ordered_key(saturate(target - pass->margins[row]) + 0);
    renewer->weights[row] =
        (uint64_t)max_i64((int64_t)(hessian * factor * renewer->scale), hessian > 0);
}

// `limit` is --max-leaf-step.
SHARED void renew_leaf(const node_table *nodes, const quantile *found, int64_t node, double rate,
                       double limit) {
    if (!found[node].tied) return; // no rows came here, or none that has weight
    double value = renewed_value(found[node]);
    if (limit > 0) value = value > limit ? limit : value < -limit ? -limit : value;
    node_of(nodes, 0, node)->value = saturate(rate * value);
}

END_C
