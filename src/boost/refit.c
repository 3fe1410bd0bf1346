// Refitting: replays a model's rounds on new rows, and moves each leaf towards the value that those
// rows give it. Every rank gets every row's leaf and computes the same exact sums, so the ranks
// exchange nothing else.
#include "boost/refit.h"

#include <stdlib.h>

#include "base/memory.h"
#include "boost/refit_rows.h"
#include "boost/renewal.h"
#include "boost/settings.h"
#include "predict/predictor.h"
#include "tree/constraints.h"
#include "tree/split.h"

enum { MOST_COPIES = 64, NODES_IN_COPIES = 1 << 14 };

typedef struct {
    comm *ranks;
    device *dev;
    const refit_ops *ops;
    settings config;
    forest *model;
    constraints rules;
    scored_rows rows;
    gradient_maker gradients;
    renewal renewer;
    int64_t batch_trees; // how many trees have their rows' leaves on the device at once
    int32_t *leaves;     // [held_trees][rows]
    int64_t *words, *host_words;
    quantile *host_found;
    float *values, *host_values;
} refitter;

static int64_t nodes_in(const forest *model, int64_t tree) {
    return model->tree_start[tree + 1] - model->tree_start[tree];
}

static stave_status check_options(const stave_options *options) {
    if (takes_callers_gradients(options->objective))
        return FAIL(STAVE_ERROR_USAGE, "a model with the objective custom cannot be refitted, "
                                       "because Stave does not know its loss");
    if (renews_leaves(options->objective) && (options->l1 != 0 || options_given(options, "l2")))
        return FAIL(STAVE_ERROR_USAGE,
                    "--%s has no effect on refitting with this objective, whose leaf values are "
                    "quantiles of the residuals",
                    options->l1 != 0 ? "l1" : "l2");
    return STAVE_OK;
}

static stave_status allocate(refitter *refit, const labelled_rows *data) {
    device *dev = refit->dev;
    int64_t nodes = 1;
    for (int64_t tree = 0; tree < refit->model->trees; tree++)
        nodes = max_i64(nodes, nodes_in(refit->model, tree));
    TRY(DEVICE_ALLOCATE(dev, refit, refit->values, nodes));
    TRY(PINNED_ALLOCATE(dev, refit, refit->host_values, nodes));
    if (renews_leaves(refit->model->objective)) {
        TRY(renewal_open(&refit->renewer, data, &refit->rows, refit->gradients.pass.rule, nodes));
        TRY(PINNED_ALLOCATE(dev, refit, refit->host_found, nodes));
    } else {
        const int64_t words = max_i64(nodes, NODES_IN_COPIES) * LEAF_WORDS;
        TRY(DEVICE_ALLOCATE(dev, refit, refit->words, words));
        TRY(PINNED_ALLOCATE(dev, refit, refit->host_words, words));
    }
    return STAVE_OK;
}

static stave_status prepare(refitter *refit, const forest *model, const table *source,
                            const stave_options *options) {
    const labelled_rows *data = &source->meta;
    TRY(settings_open(&refit->config, options, model));
    stave_options *effective = &refit->config.options;
    TRY(check_options(effective));
    effective->sampling = SAMPLING_UNIFORM; // a caller may pass the options that it trained with
    effective->subsample = 1;
    const column_names columns = {model->names, model->columns, model->dropped,
                                  model->dropped_count, model->names != NULL};
    TRY(constraints_read(columns, model->categories, effective, &refit->rules));
    TRY(forest_copy(model, &refit->model));
    forest_keep_loss(refit->model, effective);
    refit->model->trained_with_margins |= data->margins != NULL;
    if (comm_rank(refit->ranks) == 0)
        forest_warn_of_use(model, refit->ranks, data->origin, !data->margins);
    TRY(scored_rows_open(&refit->rows, data, model));
    if (refit->rows.by_output && !model->separate.names)
        TRY(forest_check_own(model, "refitting several targets"));
    TRY(gradients_open(&refit->gradients, data, &refit->rows, model, effective));
    return allocate(refit, data);
}

// Collective. Trees go in batches whose rows' leaves fit in a quarter of the free memory. The table
// is read once for each batch.
static stave_status allocate_leaves(refitter *refit) {
    const int64_t rows = refit->rows.rows;
    const int64_t fitting = device_available(refit->dev) / 4 / (rows * (int64_t)sizeof(int32_t));
    refit->batch_trees = max_i64(min_i64(fitting, refit->model->trees), 1);
    TRY(comm_min_host(refit->ranks, &refit->batch_trees, 1));
    return comm_agree(refit->ranks,
                      DEVICE_ALLOCATE(refit->dev, refit, refit->leaves, refit->batch_trees * rows));
}

// Computes each leaf's quantile, or its sums of gradients, and copies them to the host.
static stave_status sum_leaves(refitter *refit, const refit_pass *pass, int64_t output) {
    device *dev = refit->dev;
    if (refit->host_found) {
        device_copy(dev, refit->renewer.leaves, pass->leaves, pass->rows * sizeof *pass->leaves);
        renewal_find_output(&refit->renewer, &refit->gradients, output, pass->nodes);
        device_copy(dev, refit->host_found, refit->renewer.search.found,
                    pass->nodes * sizeof *refit->host_found);
    } else {
        const size_t bytes = pass->copies * pass->nodes * LEAF_WORDS * sizeof *refit->words;
        device_zero(dev, refit->words, bytes);
        refit->ops->sum(dev, pass);
        device_copy(dev, refit->host_words, refit->words, bytes);
    }
    return comm_wait(refit->ranks);
}

// A leaf's value from the new rows alone, before the learning rate. NaN if it has no weighted row.
static double new_leaf_value(const refitter *refit, const refit_pass *pass, int64_t node) {
    if (refit->host_found)
        return refit->host_found[node].tied ? renewed_value(refit->host_found[node]) : NAN;
    int64_t words[LEAF_WORDS] = {0};
    for (int64_t copy = 0; copy < pass->copies; copy++)
        for (int i = 0; i < LEAF_WORDS; i++)
            words[i] += refit->host_words[(copy * pass->nodes + node) * LEAF_WORDS + i];
    const double high = power_of_two(HALF_BITS);
    const double g = ((double)words[G_HIGH] * high + (double)words[G_LOW]) / pass->scale.g;
    const double h = ((double)words[H_HIGH] * high + (double)words[H_LOW]) / pass->scale.h;
    return h > 0 ? leaf_value(g, h, refit->config.options.l1, refit->config.options.l2) : NAN;
}

static stave_status update_leaves(refitter *refit, const refit_pass *pass, int64_t tree) {
    const stave_options *options = &refit->config.options;
    forest_node *nodes = refit->model->nodes + refit->model->tree_start[tree];
    double *rate = &refit->model->learning_rates[tree];
    if (*rate == 0 || options_given(options, "learning-rate")) *rate = options->learning_rate;
    const double limit = options->max_leaf_step > 0 ? options->max_leaf_step : INFINITY;
    const double kept = options->refit_decay;
    for (int64_t node = 0; node < pass->nodes; node++) {
        const double new_value = new_leaf_value(refit, pass, node);
        if (isnan(new_value)) continue;
        const double step = saturate(*rate * fmin(fmax(new_value, -limit), limit));
        nodes[node].value = saturate(kept * nodes[node].value + (1 - kept) * step);
    }
    if (refit->rules.monotone) TRY(refit_keep_monotone(nodes, pass->nodes, refit->rules.monotone));
    for (int64_t node = 0; node < pass->nodes; node++) refit->host_values[node] = nodes[node].value;
    return STAVE_OK;
}

static stave_status refit_tree(refitter *refit, int64_t tree) {
    const int64_t rows = refit->rows.rows, output = tree % refit->model->outputs;
    if (!output) {
        gradients_queue(&refit->gradients, tree / refit->model->outputs);
        TRY(comm_wait(refit->ranks));
    }
    const round_gradients round = gradients_latest(&refit->gradients);
    const gradient_range range = round.by_output ? round.by_output[output].range : round.range;
    const int64_t nodes = nodes_in(refit->model, tree);
    const refit_pass pass = {.rows = rows,
                             .nodes = nodes,
                             .leaves = refit->leaves + tree % refit->batch_trees * rows,
                             .gradients = round.values + output * rows,
                             .scale = scale_for(range, 2 * HALF_BITS),
                             .copies = clamp_i64(NODES_IN_COPIES / nodes, 1, MOST_COPIES),
                             .words = refit->words,
                             .values = refit->values,
                             .margins = refit->rows.margins + output * rows};
    TRY(sum_leaves(refit, &pass, output));
    TRY(update_leaves(refit, &pass, tree));
    device_copy(refit->dev, refit->values, refit->host_values, nodes * sizeof *refit->values);
    refit->ops->advance(refit->dev, &pass);
    return STAVE_OK;
}

static stave_status replay(refitter *refit, const forest *model, table *source) {
    TRY(allocate_leaves(refit));
    for (int64_t tree = 0; tree < model->trees; tree++) {
        if (tree % refit->batch_trees == 0)
            TRY(predict_training_leaves(refit->ranks, model, source, tree,
                                        min_i64(refit->batch_trees, model->trees - tree),
                                        refit->leaves));
        TRY(refit_tree(refit, tree));
    }
    return comm_wait(refit->ranks);
}

stave_status refit_model(const forest *model, table *source, const stave_options *options,
                         forest **out) {
    table_warn_of_unread_files(source, TABLE_LABELLED);
    refitter refit = {.ranks = source->ranks, .dev = comm_device(source->ranks)};
    refit.ops = refit.dev->kind == DEVICE_CUDA ? &refit_cuda : &refit_cpu;
    stave_status status = comm_agree(refit.ranks, prepare(&refit, model, source, options));
    if (!status) status = replay(&refit, model, source);
    status = comm_announce(refit.ranks, status);
    device_release(refit.dev, &refit);
    renewal_close(&refit.renewer);
    gradients_close(&refit.gradients);
    scored_rows_close(&refit.rows);
    settings_close(&refit.config);
    free(refit.rules.monotone);
    free(refit.rules.groups);
    if (status) forest_free(refit.model);
    *out = status ? NULL : refit.model;
    return status;
}
