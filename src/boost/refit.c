// Replays a model's rounds on other rows, and moves each leaf towards the value that they give it.
// Every rank gets all rows' leaves and does the same exact sums, so nothing else is exchanged.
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
    settings chosen;
    forest *model;
    constraints rules;
    scored_rows rows;
    gradient_maker gradients;
    renewal quantiles;
    int64_t held_trees; // whose leaves are on the device at once
    int32_t *leaves;    // [held_trees][rows]
    int64_t *words, *host_words;
    quantile *host_found;
    float *values, *host_values;
} refitter;

static int64_t nodes_in(const forest *model, int64_t tree) {
    return model->tree_start[tree + 1] - model->tree_start[tree];
}

static stave_status check_options(const stave_options *options) {
    if (takes_callers_gradients(options->objective))
        return FAIL(STAVE_ERROR_USAGE, "a model of the objective custom has no loss to refit by");
    if (renews_leaves(options->objective) && (options->l1 != 0 || options_given(options, "l2")))
        return FAIL(STAVE_ERROR_USAGE, "--%s has no effect on refitting leaves that are quantiles",
                    options->l1 != 0 ? "l1" : "l2");
    return STAVE_OK;
}

static stave_status take_memory(refitter *work, const labelled_rows *data) {
    device *dev = work->dev;
    int64_t nodes = 1;
    for (int64_t tree = 0; tree < work->model->trees; tree++)
        nodes = max_i64(nodes, nodes_in(work->model, tree));
    TRY(DEVICE_ALLOCATE(dev, work, work->values, nodes));
    TRY(PINNED_ALLOCATE(dev, work, work->host_values, nodes));
    if (renews_leaves(work->model->objective)) {
        TRY(renewal_open(&work->quantiles, data, &work->rows, work->gradients.pass.rule, nodes));
        TRY(PINNED_ALLOCATE(dev, work, work->host_found, nodes));
    } else {
        const int64_t words = max_i64(nodes, NODES_IN_COPIES) * LEAF_WORDS;
        TRY(DEVICE_ALLOCATE(dev, work, work->words, words));
        TRY(PINNED_ALLOCATE(dev, work, work->host_words, words));
    }
    return STAVE_OK;
}

static stave_status prepare(refitter *work, const forest *model, const table *source,
                            const stave_options *options) {
    const labelled_rows *data = &source->meta;
    TRY(settings_open(&work->chosen, options, model));
    stave_options *own = &work->chosen.options;
    TRY(check_options(own));
    own->sampling = SAMPLING_UNIFORM; // a caller may pass the options that it trained with
    own->subsample = 1;
    const column_names columns = {model->names, model->columns, model->dropped,
                                  model->dropped_count, model->names != NULL};
    TRY(constraints_read(columns, model->categories, own, &work->rules));
    TRY(forest_copy(model, &work->model));
    forest_keep_loss(work->model, own);
    work->model->trained_with_margins |= data->margins != NULL;
    if (comm_rank(work->ranks) == 0)
        forest_warn_of_use(model, work->ranks, data->origin, !data->margins);
    TRY(scored_rows_open(&work->rows, data, model));
    TRY(gradients_open(&work->gradients, data, &work->rows, model, own));
    return take_memory(work, data);
}

// Collective. The table is read once for each set of trees whose leaves fit a quarter of memory.
static stave_status hold_leaves(refitter *work) {
    const int64_t rows = work->rows.rows;
    const int64_t fitting = device_available(work->dev) / 4 / (rows * (int64_t)sizeof(int32_t));
    work->held_trees = max_i64(min_i64(fitting, work->model->trees), 1);
    TRY(comm_min_host(work->ranks, &work->held_trees, 1));
    return comm_agree(work->ranks,
                      DEVICE_ALLOCATE(work->dev, work, work->leaves, work->held_trees * rows));
}

// Brings to the host what the leaves' values follow from.
static stave_status survey_leaves(refitter *work, const refit_pass *pass) {
    device *dev = work->dev;
    if (work->host_found) {
        device_copy(dev, work->quantiles.leaves, pass->leaves, pass->rows * sizeof *pass->leaves);
        renewal_find(&work->quantiles, &work->gradients, pass->nodes);
        device_copy(dev, work->host_found, work->quantiles.search.found,
                    pass->nodes * sizeof *work->host_found);
    } else {
        const size_t bytes = pass->copies * pass->nodes * LEAF_WORDS * sizeof *work->words;
        device_zero(dev, work->words, bytes);
        work->ops->sum(dev, pass);
        device_copy(dev, work->host_words, work->words, bytes);
    }
    return comm_wait(work->ranks);
}

// A leaf's value by the rows alone, before the learning rate. NaN if no row with weight came here.
static double fresh_value(const refitter *work, const refit_pass *pass, int64_t node) {
    if (work->host_found)
        return work->host_found[node].tied ? renewed_value(work->host_found[node]) : NAN;
    int64_t words[LEAF_WORDS] = {0};
    for (int64_t copy = 0; copy < pass->copies; copy++)
        for (int i = 0; i < LEAF_WORDS; i++)
            words[i] += work->host_words[(copy * pass->nodes + node) * LEAF_WORDS + i];
    const double high = power_of_two(HALF_BITS);
    const double g = ((double)words[G_HIGH] * high + (double)words[G_LOW]) / pass->scale.g;
    const double h = ((double)words[H_HIGH] * high + (double)words[H_LOW]) / pass->scale.h;
    return h > 0 ? leaf_value(g, h, work->chosen.options.l1, work->chosen.options.l2) : NAN;
}

static stave_status move_leaves(refitter *work, const refit_pass *pass, int64_t tree) {
    const stave_options *options = &work->chosen.options;
    forest_node *nodes = work->model->nodes + work->model->tree_start[tree];
    double *rate = &work->model->learning_rates[tree];
    if (*rate == 0 || options_given(options, "learning-rate")) *rate = options->learning_rate;
    const double limit = options->max_leaf_step > 0 ? options->max_leaf_step : INFINITY;
    const double kept = options->refit_decay;
    for (int64_t node = 0; node < pass->nodes; node++) {
        const double fresh = fresh_value(work, pass, node);
        if (isnan(fresh)) continue;
        const double step = saturate(*rate * fmin(fmax(fresh, -limit), limit));
        nodes[node].value = saturate(kept * nodes[node].value + (1 - kept) * step);
    }
    if (work->rules.monotone) TRY(refit_keep_monotone(nodes, pass->nodes, work->rules.monotone));
    for (int64_t node = 0; node < pass->nodes; node++) work->host_values[node] = nodes[node].value;
    return STAVE_OK;
}

static stave_status refit_tree(refitter *work, int64_t tree) {
    const int64_t rows = work->rows.rows, output = tree % work->model->outputs;
    if (!output) {
        gradients_queue(&work->gradients, tree / work->model->outputs);
        TRY(comm_wait(work->ranks));
    }
    const round_gradients round = gradients_latest(&work->gradients);
    const int64_t nodes = nodes_in(work->model, tree);
    const refit_pass pass = {.rows = rows,
                             .nodes = nodes,
                             .leaves = work->leaves + tree % work->held_trees * rows,
                             .gradients = round.values + output * rows,
                             .scale = scale_for(round.range, 2 * HALF_BITS),
                             .copies = clamp_i64(NODES_IN_COPIES / nodes, 1, MOST_COPIES),
                             .words = work->words,
                             .values = work->values,
                             .margins = work->rows.margins + output * rows};
    TRY(survey_leaves(work, &pass));
    TRY(move_leaves(work, &pass, tree));
    device_copy(work->dev, work->values, work->host_values, nodes * sizeof *work->values);
    work->ops->advance(work->dev, &pass);
    return STAVE_OK;
}

static stave_status replay(refitter *work, const forest *model, table *source) {
    TRY(hold_leaves(work));
    for (int64_t tree = 0; tree < model->trees; tree++) {
        if (tree % work->held_trees == 0)
            TRY(predict_training_leaves(work->ranks, model, source, tree,
                                        min_i64(work->held_trees, model->trees - tree),
                                        work->leaves));
        TRY(refit_tree(work, tree));
    }
    return comm_wait(work->ranks);
}

stave_status refit_model(const forest *model, table *source, const stave_options *options,
                         forest **out) {
    table_warn_of_unread_files(source, TABLE_LABELLED);
    refitter work = {.ranks = source->ranks, .dev = comm_device(source->ranks)};
    work.ops = work.dev->kind == DEVICE_CUDA ? &refit_cuda : &refit_cpu;
    stave_status status = comm_agree(work.ranks, prepare(&work, model, source, options));
    if (!status) status = replay(&work, model, source);
    status = comm_announce(work.ranks, status);
    device_release(work.dev, &work);
    renewal_close(&work.quantiles);
    gradients_close(&work.gradients);
    scored_rows_close(&work.rows);
    settings_close(&work.chosen);
    free(work.rules.monotone);
    free(work.rules.groups);
    if (status) forest_free(work.model);
    *out = status ? NULL : work.model;
    return status;
}
