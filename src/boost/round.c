// One round of boosting, on any back end and any number of ranks.
#include "boost/boost.h"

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
    return booster_allow_spread(booster_with_grower(boost), round->spread);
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
