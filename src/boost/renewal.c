// Renewing leaf values, on any back end.
#include "boost/renewal.h"

#include "objective/objective_ops.h"

static double largest_percentage_factor(const labelled_rows *data, const float *targets) {
    double largest = 0;
    for (int64_t row = 0; row < data->rows; row++)
        if (row_weight(data, row) > 0) largest = fmax(largest, percentage_factor(targets[row]));
    return largest;
}

stave_status renewal_open(renewal *work, const labelled_rows *data, const scored_rows *rows,
                          loss_rule rule, int64_t most_nodes) {
    device *dev = rows->dev;
    *work = (renewal){.dev = dev, .largest_factor = 1};
    if (rule.kind == OBJECTIVE_MAPE)
        work->largest_factor = largest_percentage_factor(data, rows->host_targets);
    TRY(DEVICE_ALLOCATE(dev, work, work->keys, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, work, work->weights, rows->rows));
    TRY(DEVICE_ALLOCATE(dev, work, work->leaves, rows->rows));
    TRY(quantiles_open(&work->search, dev, work, rows->rows, most_nodes));
    work->search.share = rule.kind == OBJECTIVE_QUANTILE ? rule.parameter : 0.5;
    work->search.keys = work->keys;
    work->search.group = work->leaves;
    work->search.weights = work->weights;
    return STAVE_OK;
}

void renewal_close(renewal *work) {
    if (work->dev) device_release(work->dev, work);
    *work = (renewal){0};
}

void renewal_find(renewal *work, const gradient_maker *gradients, int64_t nodes) {
    const int room = __builtin_clzll((uint64_t)work->search.rows) - 1;
    int above; // every weight is less than 2 to this power
    (void)frexp(float_from_bits(gradients->survey->range.largest_h) * work->largest_factor, &above);
    work->scale = power_of_two((int)min_i64(room, QUANTILE_WEIGHT_BITS) - above);
    work->search.groups = nodes;
    objective_ops_of(work->dev)->residuals(work, &gradients->goal);
    quantiles_find(work->dev, work->search, true);
}

void renewal_apply(renewal *work, const gradient_maker *gradients, const tree_grower *trees) {
    const objective_ops *ops = objective_ops_of(work->dev);
    ops->place(work, grower_rows(trees));
    renewal_find(work, gradients, trees->nodes_bound);
    ops->renew(work, grower_nodes(trees), trees->options->learning_rate,
               trees->options->max_leaf_step);
}
