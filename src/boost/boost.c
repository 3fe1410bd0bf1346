// The boosting loop, on any back end and any number of ranks.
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

// Gets the next round's gradients ready: the caller's if `given` is not NULL, or else the
// objective's.
static stave_status prepare_gradients(booster *boost, const caller_gradients *given) {
    if (!given && takes_callers_gradients(boost->model->objective))
        return FAIL(STAVE_ERROR_USAGE,
                    "the objective custom needs the caller's gradients, through the C API");
    if (!given) return boost->gradients.imported ? booster_refresh(boost) : STAVE_OK;
    comm *ranks = boost->data->ranks;
    return gradients_import(&boost->gradients, exchange_of(ranks)->ranks_with_labels(ranks), *given,
                            booster_rounds(boost));
}

// Collective. Gives every rank the round's gradients, and the grower room for them.
static stave_status start_round(booster *boost, const caller_gradients *given,
                                round_gradients *round) {
    comm *ranks = boost->data->ranks;
    const bool labelled = !booster_lacks_labels(boost);
    const stave_status status = labelled ? prepare_gradients(boost, given) : STAVE_OK;
    *round = labelled && !status ? gradients_latest(&boost->gradients)
                                 : (round_gradients){.values = boost->received,
                                                     .by_output = boost->received_by_output};
    TRY(exchange_of(ranks)->share_gradients(ranks, boost->model, status, given != NULL, round,
                                            boost->train.outputs * boost->train.rows));
    booster *owner = booster_with_grower(boost);
    if (round->spread <= owner->max_spread) return STAVE_OK;
    TRY(close_grower(owner));
    return open_grower(owner, INT_MAX);
}

// The trees that grow side by side: those of `count` outputs from `first` on.
typedef struct {
    int64_t round, first;
    int count;
} tree_group;

static tree_group group_at(booster *boost, int64_t round, int64_t first) {
    const int together = booster_with_grower(boost)->grower.together;
    return (tree_group){round, first, (int)min_i64(together, boost->model->outputs - first)};
}

static stave_status grow_group(booster *boost, const round_gradients *gradients, tree_group group) {
    const int64_t in_model = group.round * boost->model->outputs + group.first;
    return grower_grow(&booster_with_grower(boost)->grower, gradients, group.first, group.count,
                       gradients->by_output ? group.round : in_model);
}

// Queues all that follows a group's growing: its leaves' renewal, the margins, the next round's
// gradients and the caller's work.
static stave_status commit_group(booster *boost, tree_group group, bool renewed,
                                 commit_fn committed, void *context) {
    tree_grower *grower = &booster_with_grower(boost)->grower;
    if (renewed) renewal_apply(&boost->renewer, &boost->gradients, grower, group.first);
    TRY(grower_commit(grower, renewed, scored_margins(&boost->train, group.first)));
    if (!booster_lacks_labels(boost) && group.first + group.count == boost->model->outputs)
        gradients_queue(&boost->gradients, group.round + 1);
    return committed ? committed(context, boost, group.first, group.count) : STAVE_OK;
}

// Growing changes nothing but the grower, so trees that are grown ahead can be dropped. A caller
// that changed the options or the margins before this round will probably do so again.
static bool grows_ahead(const booster *boost) {
    return boost->may_grow_ahead && !boost->refreshed && !boost->grower_owner &&
           !boost->lends_grower && grower_only_queues(&boost->grower);
}

// Waits for the committed work, and queues the growing of the first trees of `round`. Their scales
// depend on that work, but seldom change. So if they have been steady, the growing is queued before
// the wait, with those of the `last` gradients, and is queued again if that was wrong.
static stave_status wait_and_grow_ahead(booster *boost, const round_gradients *last,
                                        int64_t round) {
    enum { STEADY_ROUNDS = 8 };
    device *dev = boost->train.dev;
    const tree_group group = group_at(boost, round, 0);
    const bool all_together = group.count == boost->model->outputs;
    const bool early = boost->steady_rounds >= STEADY_ROUNDS;
    device_mark(dev, &boost->committed);
    if (early) TRY(grow_group(boost, last, group));
    device_await(dev, boost->committed);
    bool idle;
    TRY(device_poll(dev, &idle));
    const round_gradients next = gradients_latest(&boost->gradients);
    const bool steady = all_together && grower_scales_suit(&boost->grower, &next);
    boost->steady_rounds = steady ? boost->steady_rounds + 1 : 0;
    if (next.spread > boost->max_spread) return STAVE_OK;
    if (!early || !steady) TRY(grow_group(boost, &next, group));
    boost->grown_ahead = true;
    return STAVE_OK;
}

// The host waits only at the end of each group.
stave_status booster_round(booster *boost, const caller_gradients *given, commit_fn committed,
                           void *context) {
    round_gradients gradients;
    if (given) boost->grown_ahead = false;
    TRY(start_round(boost, given, &gradients));
    tree_grower *grower = &booster_with_grower(boost)->grower;
    device *dev = grower->workspace.dev;
    const int64_t outputs = boost->model->outputs, round = booster_rounds(boost);
    const bool renewed =
        !booster_lacks_labels(boost) && !given && renews_leaves(boost->model->objective);
    for (int64_t first = 0; first < outputs; first += grower->together) {
        const tree_group group = group_at(boost, round, first);
        if (!boost->grown_ahead) TRY(grow_group(boost, &gradients, group));
        boost->grown_ahead = false;
        if (grower_only_queues(grower)) device_begin_graph(dev, &boost->graph);
        const stave_status status = commit_group(boost, group, renewed, committed, context);
        device_end_graph(dev);
        TRY(status);
        const bool ahead = !given && first + group.count == outputs && grows_ahead(boost);
        TRY(ahead ? wait_and_grow_ahead(boost, &gradients, round + 1)
                  : comm_wait(boost->data->ranks));
        TRY(grower_append_trees(grower, boost->model));
    }
    boost->refreshed = false;
    for (int64_t tree = boost->model->trees - outputs; tree < boost->model->trees; tree++)
        boost->model->learning_rates[tree] = boost->options->learning_rate;
    return STAVE_OK;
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
