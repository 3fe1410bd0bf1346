// Opening a booster, changing its options, and closing it.
#include "boost/boost.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "objective/base_margin.h"

static stave_status open_rows(booster *boost, const booster_start *start) {
    const shard *data = boost->data;
    const labelled_rows *rows = &data->meta;
    if (!start->model)
        TRY(targets_start_model(data, boost->options, start->outputs, &boost->model));
    if (boost->model->columns != data->schema.columns)
        return FAIL(STAVE_ERROR_INPUT, "the model has %lld columns, but %s has %lld",
                    (long long)boost->model->columns, data->meta.origin,
                    (long long)data->schema.columns);
    boost->model->trained_with_margins |= rows->margins != NULL;
    scored_rows *train = &boost->train;
    TRY(scored_rows_open(train, rows, boost->model));
    if (!start->model) {
        TRY(base_margin_choose(rows, train, boost->options, boost->model));
        if (!rows->margins) scored_rows_restart(train, rows, boost->model);
    } else if (start->margins) {
        device_copy(train->dev, train->margins, start->margins,
                    train->outputs * train->rows * sizeof *train->margins);
    }
    return STAVE_OK;
}

// A rank without labels has no margins, and needs only room for the gradients that it receives.
static stave_status open_without_labels(booster *boost) {
    const shard *data = boost->data;
    const int64_t outputs = boost->model->outputs;
    boost->train = (scored_rows){comm_device(data->ranks), data->rows, .outputs = outputs};
    TRY(ALLOCATE(boost->received_by_output, outputs));
    return DEVICE_ALLOCATE(boost->train.dev, &boost->train, boost->received, outputs * data->rows);
}

static stave_status open_gradients(booster *boost) {
    if (booster_lacks_labels(boost)) return STAVE_OK;
    const labelled_rows *rows = &boost->data->meta;
    if (boost->options->objective != (int)boost->model->objective)
        return FAIL(STAVE_ERROR_USAGE,
                    "--objective must be the same as that of the model that is being continued");
    const loss_rule rule = loss_rule_for(boost->model->objective, boost->options);
    if (objective_of(rule.kind)->leaves == LEAF_QUANTILE && rule.parameter >= 1)
        return FAIL(STAVE_ERROR_USAGE, "--%s must be below 1",
                    objective_info_of(rule.kind)->parameter);
    TRY(base_margin_check(rows, boost->options, boost->model));
    return gradients_open(&boost->gradients, rows, &boost->train, boost->model, boost->options);
}

static stave_status close_grower(booster *boost) {
    TRY(booster_complete(boost));
    renewal_close(&boost->renewer);
    grower_close(&boost->grower);
    boost->grower = (tree_grower){0};
    boost->grown_ahead = false;
    return STAVE_OK;
}

static stave_status open_grower(booster *boost, int max_spread) {
    const loss_rule rule = boost->gradients.pass.rule;
    boost->max_spread = max_spread;
    if (!boost->grower_owner)
        TRY(grower_open(&boost->grower, boost->data, boost->remote, boost->options,
                        boost->model->outputs, max_spread));
    if (booster_lacks_labels(boost) || !renews_leaves(rule.kind)) return STAVE_OK;
    return renewal_open(&boost->renewer, &boost->data->meta, &boost->train, rule,
                        grower_nodes(&booster_with_grower(boost)->grower)->max_nodes);
}

stave_status booster_open(booster *boost, const shard *data, const stave_options *options,
                          const booster_start *start) {
    const booster_start new_model = {0};
    if (!start) start = &new_model;
    *boost = (booster){.data = data,
                       .options = options,
                       .model = start->model,
                       .remote = start->remote,
                       .grower_owner = start->grower_owner};
    if (boost->grower_owner) {
        boost->grower_owner->lends_grower = true;
        boost->grower_owner->grown_ahead = false;
    }
    TRY(comm_agree(data->ranks, booster_lacks_labels(boost) ? STAVE_OK : open_rows(boost, start)));
    TRY(exchange_of(data->ranks)->start_model(data, options, &boost->model));
    if (booster_lacks_labels(boost)) TRY(open_without_labels(boost));
    boost->complete_trees = boost->model->trees;
    return booster_retune(boost, options);
}

void booster_close(booster *boost) {
    renewal_close(&boost->renewer);
    grower_close(&boost->grower);
    gradients_close(&boost->gradients);
    device_free_graph(boost->train.dev, boost->graph);
    device_forget(boost->train.dev, boost->committed);
    scored_rows_close(&boost->train);
    free(boost->received_by_output);
    forest_free(boost->model);
    *boost = (booster){0};
}

stave_status booster_retune(booster *boost, const stave_options *options) {
    TRY(close_grower(boost));
    gradients_close(&boost->gradients);
    boost->options = options;
    TRY(comm_agree(boost->data->ranks, open_gradients(boost)));
    forest_keep_loss(boost->model, options);
    int64_t max_spread = booster_lacks_labels(boost) ? 0 : gradients_max_spread(&boost->gradients);
    TRY(exchange_of(boost->data->ranks)->share_max_spread(boost->data->ranks, &max_spread));
    TRY(open_grower(boost, (int)max_spread));
    return booster_refresh(boost);
}

stave_status booster_refresh(booster *boost) {
    boost->grown_ahead = false;
    boost->refreshed = true;
    boost->steady_rounds = 0;
    if (!booster_lacks_labels(boost)) gradients_queue(&boost->gradients, booster_rounds(boost));
    return comm_wait(boost->data->ranks);
}

stave_status booster_allow_spread(booster *boost, int spread) {
    if (spread <= boost->max_spread) return STAVE_OK;
    TRY(close_grower(boost));
    return open_grower(boost, INT_MAX);
}

stave_status booster_complete(booster *boost) {
    if (boost->complete_trees == boost->model->trees) return STAVE_OK;
    TRY(share_thresholds(boost->data->ranks, boost->model, boost->complete_trees));
    boost->complete_trees = boost->model->trees;
    return STAVE_OK;
}

double booster_loss(const booster *boost) {
    return gradients_loss(&boost->gradients);
}
