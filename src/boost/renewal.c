// Queues the steps of leaf renewal, on any back end.
#include "boost/renewal.h"

static const renewal_ops *ops_of(const renewal *renewer) {
    return renewer->dev->kind == DEVICE_CUDA ? &renewal_cuda : &renewal_cpu;
}

static double largest_percentage_factor(const labelled_rows *data, const float *targets) {
    double largest = 0;
    for (int64_t row = 0; row < data->rows; row++)
        if (row_weight(data, row) > 0) largest = fmax(largest, percentage_factor(targets[row]));
    return largest;
}

stave_status renewal_allocate(renewal *renewer, device *dev, int64_t rows, int64_t most_nodes) {
    *renewer = (renewal){.dev = dev, .largest_factor = 1};
    TRY(DEVICE_ALLOCATE(dev, renewer, renewer->keys, rows));
    TRY(DEVICE_ALLOCATE(dev, renewer, renewer->weights, rows));
    TRY(DEVICE_ALLOCATE(dev, renewer, renewer->leaves, rows));
    return quantiles_open(&renewer->search, dev, renewer, rows, most_nodes);
}

static void take_rule(renewal *renewer, const labelled_rows *data, const scored_rows *rows,
                      loss_rule rule) {
    const leaf_rule leaves = objective_of(rule.kind)->leaves;
    renewer->by_percentage = leaves == LEAF_PERCENTAGE_MEDIAN;
    if (renewer->by_percentage)
        renewer->largest_factor = largest_percentage_factor(data, rows->host_targets);
    renewer->search.share = leaves == LEAF_QUANTILE ? rule.parameter : 0.5;
}

stave_status renewal_open(renewal *renewer, const labelled_rows *data, const scored_rows *rows,
                          loss_rule rule, int64_t most_nodes) {
    TRY(renewal_allocate(renewer, rows->dev, rows->rows, most_nodes));
    renewer->by_output = rows->by_output;
    if (!rows->by_output) take_rule(renewer, data, rows, rule);
    renewer->search.keys = renewer->keys;
    renewer->search.group = renewer->leaves;
    renewer->search.weights = renewer->weights;
    return STAVE_OK;
}

void renewal_close(renewal *renewer) {
    if (renewer->dev) device_release(renewer->dev, renewer);
    *renewer = (renewal){0};
}

void renewal_find(renewal *renewer, const gradient_maker *gradients, int64_t nodes) {
    const int spare_bits = __builtin_clzll((uint64_t)renewer->search.rows) - 1;
    int above; // every weight is less than 2 to this power
    (void)frexp(float_from_bits(gradients->summary->range.largest_h) * renewer->largest_factor,
                &above);
    renewer->scale = power_of_two((int)min_i64(spare_bits, QUANTILE_WEIGHT_BITS) - above);
    renewer->search.groups = nodes;
    ops_of(renewer)->residuals(renewer, &gradients->pass);
    quantiles_find(renewer->dev, renewer->search, true);
}

void renewal_find_output(renewal *renewer, const gradient_maker *gradients, int64_t output,
                         int64_t nodes) {
    const gradient_maker *own = maker_of_output(gradients, output);
    const output_rows *seen = renewer->by_output ? &renewer->by_output[output] : NULL;
    if (seen) take_rule(renewer, &seen->data, &seen->rows, own->pass.rule);
    renewal_find(renewer, own, nodes);
}

// The back ends work on the first tree, so `rows` and `nodes` move on to each tree in turn.
void renewal_apply(renewal *renewer, const gradient_maker *gradients, const tree_grower *trees,
                   int64_t first_output) {
    const renewal_ops *ops = ops_of(renewer);
    row_state rows = *grower_rows(trees);
    node_table nodes = *grower_nodes(trees);
    for (int tree = 0; tree < trees->workspace.state.tree_count; tree++) {
        ops->copy_leaves(renewer, &rows);
        renewal_find_output(renewer, gradients, first_output + tree, trees->nodes_bound);
        ops->renew(renewer, &nodes, trees->options->learning_rate, trees->options->max_leaf_step);
        rows.node_ids = (char *)rows.node_ids + padded_rows(&rows) * node_id_bytes(&rows);
        nodes.items += nodes.max_nodes;
    }
}
