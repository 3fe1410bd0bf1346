// The boosting loop, on any back end and any number of ranks.
#include "boost/boost.h"

#include <limits.h>

#include "objective/base_margin.h"

static stave_status open_rows(booster *work, const booster_start *start) {
    const shard *data = work->data;
    const labelled_rows *rows = &data->meta;
    if (!start->model) TRY(targets_start_model(data, work->options, start->outputs, &work->model));
    if (work->model->columns != data->schema.columns)
        return FAIL(STAVE_ERROR_INPUT, "the model has %lld columns, but %s has %lld",
                    (long long)work->model->columns, data->meta.origin,
                    (long long)data->schema.columns);
    work->model->trained_with_margins |= rows->margins != NULL;
    scored_rows *train = &work->train;
    TRY(scored_rows_open(train, rows, work->model));
    if (!start->model) {
        TRY(base_margin_choose(rows, train->host_targets, work->options, work->model));
        if (!rows->margins) scored_rows_restart(train, rows, work->model);
    } else if (start->margins) {
        device_copy(train->dev, train->margins, start->margins,
                    train->outputs * train->rows * sizeof *train->margins);
    }
    return STAVE_OK;
}

// A rank without labels has no margins, and needs only room for the gradients that it receives.
static stave_status open_without_labels(booster *work) {
    const shard *data = work->data;
    const int64_t outputs = work->model->outputs;
    work->train = (scored_rows){comm_device(data->ranks), data->rows, .outputs = outputs};
    return DEVICE_ALLOCATE(work->train.dev, &work->train, work->received, outputs * data->rows);
}

static stave_status open_gradients(booster *work) {
    if (booster_lacks_labels(work)) return STAVE_OK;
    const labelled_rows *rows = &work->data->meta;
    if (work->options->objective != (int)work->model->objective)
        return FAIL(STAVE_ERROR_USAGE, "--objective must be that of the model that is continued");
    const loss_rule rule = loss_rule_for(work->model->objective, work->options);
    if (objective_of(rule.kind)->leaves == LEAF_QUANTILE && rule.parameter >= 1)
        return FAIL(STAVE_ERROR_USAGE, "--%s must be below 1",
                    objective_info_of(rule.kind)->parameter);
    TRY(base_margin_check(rows, work->options, work->model));
    return gradients_open(&work->gradients, rows, &work->train, work->model, work->options);
}

static stave_status close_grower(booster *work) {
    TRY(booster_complete(work));
    renewal_close(&work->leaves);
    grower_close(&work->trees);
    work->trees = (tree_grower){0};
    return STAVE_OK;
}

static stave_status open_grower(booster *work, int max_spread) {
    const loss_rule rule = work->gradients.pass.rule;
    work->max_spread = max_spread;
    TRY(grower_open(&work->trees, work->data, work->options, work->model->outputs, max_spread));
    if (booster_lacks_labels(work) || !renews_leaves(rule.kind)) return STAVE_OK;
    return renewal_open(&work->leaves, &work->data->meta, &work->train, rule,
                        grower_nodes(&work->trees)->max_nodes);
}

stave_status booster_open(booster *work, const shard *data, const stave_options *options,
                          const booster_start *start) {
    const booster_start afresh = {0};
    if (!start) start = &afresh;
    *work = (booster){.data = data, .options = options, .model = start->model};
    TRY(comm_agree(data->ranks, booster_lacks_labels(work) ? STAVE_OK : open_rows(work, start)));
    TRY(exchange_of(data->ranks)->start_model(data, options, &work->model));
    if (booster_lacks_labels(work)) TRY(open_without_labels(work));
    work->whole_trees = work->model->trees;
    return booster_retune(work, options);
}

void booster_close(booster *work) {
    renewal_close(&work->leaves);
    grower_close(&work->trees);
    gradients_close(&work->gradients);
    scored_rows_close(&work->train);
    forest_free(work->model);
    *work = (booster){0};
}

stave_status booster_retune(booster *work, const stave_options *options) {
    TRY(close_grower(work));
    gradients_close(&work->gradients);
    work->options = options;
    TRY(comm_agree(work->data->ranks, open_gradients(work)));
    forest_keep_loss(work->model, options);
    int64_t max_spread = booster_lacks_labels(work) ? 0 : gradients_max_spread(&work->gradients);
    TRY(exchange_of(work->data->ranks)->share_max_spread(work->data->ranks, &max_spread));
    TRY(open_grower(work, (int)max_spread));
    return booster_refresh(work);
}

stave_status booster_refresh(booster *work) {
    if (!booster_lacks_labels(work)) gradients_queue(&work->gradients, booster_rounds(work));
    return comm_wait(work->data->ranks);
}

// Makes ready the gradients of the round to come.
static stave_status take_gradients(booster *work, const caller_gradients *own) {
    if (!own && takes_callers_gradients(work->model->objective))
        return FAIL(STAVE_ERROR_USAGE,
                    "the objective custom needs the caller's gradients, through the C API");
    if (!own) return work->gradients.imported ? booster_refresh(work) : STAVE_OK;
    comm *ranks = work->data->ranks;
    return gradients_import(&work->gradients, exchange_of(ranks)->ranks_with_labels(ranks), *own,
                            booster_rounds(work));
}

// Collective. Gives every rank the round's gradients, and the grower room for them.
static stave_status start_round(booster *work, const caller_gradients *own,
                                round_gradients *round) {
    comm *ranks = work->data->ranks;
    const bool labelled = !booster_lacks_labels(work);
    const stave_status status = labelled ? take_gradients(work, own) : STAVE_OK;
    *round = labelled && !status ? gradients_latest(&work->gradients)
                                 : (round_gradients){.values = work->received};
    TRY(exchange_of(ranks)->share_gradients(ranks, work->model, status, own != NULL, round,
                                            work->train.outputs * work->train.rows));
    if (round->spread <= work->max_spread) return STAVE_OK;
    TRY(close_grower(work));
    return open_grower(work, INT_MAX);
}

// The host waits once for each set of trees that grow side by side.
stave_status booster_round(booster *work, const caller_gradients *own, commit_fn committed,
                           void *context) {
    round_gradients round;
    TRY(start_round(work, own, &round));
    tree_grower *trees = &work->trees;
    const bool labelled = !booster_lacks_labels(work);
    const int64_t outputs = work->model->outputs, next_round = booster_rounds(work) + 1;
    const bool renewed = labelled && !own && renews_leaves(work->model->objective);
    for (int64_t first = 0; first < outputs; first += trees->together) {
        const int count = (int)min_i64(trees->together, outputs - first);
        TRY(grower_grow(trees, &round, first, count, work->model->trees));
        if (renewed) renewal_apply(&work->leaves, &work->gradients, trees);
        TRY(grower_commit(trees, renewed, scored_margins(&work->train, first)));
        if (labelled && first + count == outputs) gradients_queue(&work->gradients, next_round);
        if (committed) TRY(committed(context, work, first, count));
        TRY(comm_wait(work->data->ranks));
        TRY(grower_append_trees(trees, work->model));
    }
    for (int64_t tree = work->model->trees - outputs; tree < work->model->trees; tree++)
        work->model->learning_rates[tree] = work->options->learning_rate;
    return STAVE_OK;
}

stave_status booster_complete(booster *work) {
    if (work->whole_trees == work->model->trees) return STAVE_OK;
    TRY(grower_share_thresholds(&work->trees, work->model));
    work->whole_trees = work->model->trees;
    return STAVE_OK;
}

double booster_loss(const booster *work) {
    return gradients_loss(&work->gradients);
}
