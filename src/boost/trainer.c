// Runs a trainer's rounds, with metrics and early stopping. Validation and metrics are queued
// behind the trees, so the host does not wait again for them.
#include "boost/trainer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

static evaluator *evaluator_of(trainer *training, int64_t set) {
    return set ? &training->sets[set - 1]->eval : &training->eval;
}

// ---- Metrics ----

static int watched_index(const trainer *training) {
    return training->config.options.first_metric_only ? 0 : training->config.metrics.count - 1;
}

// Opens each set's evaluator, and names the results.
static stave_status open_evaluators(trainer *training) {
    const stave_options *options = &training->config.options;
    if (booster_lacks_labels(&training->boost)) {
        training->progress = (stave_progress){.value = NAN};
        return STAVE_OK;
    }
    const bool has_loss = settings_loss_metric(options, &training->loss);
    training->progress =
        (stave_progress){.metric = has_loss ? training->loss.name : NULL, .value = NAN};
    free(training->results);
    training->results = NULL;
    TRY(ALLOCATE(training->results,
                 1 + (1 + training->set_count) * training->config.metrics.count));
    stave_metric *result = training->results;
    if (has_loss) *result++ = (stave_metric){.name = training->loss.name};
    evaluator_close(&training->sorted_loss);
    if (training->boost.train.kind == OUTPUTS_QUANTILES)
        TRY(evaluator_open(&training->sorted_loss, &(metric_list){{training->loss}, 1},
                           &training->boost.data->meta, &training->boost.train,
                           options->objective));
    const metric_list own =
        settings_training_metrics(options, &training->config.metrics, training->set_count > 0);
    for (int64_t set = 0; set <= training->set_count; set++) {
        evaluator *eval = evaluator_of(training, set);
        evaluator_close(eval);
        const shard *data = set ? training->sets[set - 1]->data : training->boost.data;
        TRY(evaluator_open(eval, set ? &training->config.metrics : &own, &data->meta,
                           trainer_rows(training, set), options->objective));
        const bool watching = options->early_stopping && set == training->set_count;
        for (int i = 0; i < eval->list.count; i++)
            *result++ = (stave_metric){.name = eval->list.items[i].name,
                                       .set = set,
                                       .higher_is_better =
                                           definition_of(&eval->list.items[i])->higher_is_better,
                                       .watched = watching && i == watched_index(training)};
    }
    training->progress.metrics = training->results;
    training->progress.metric_count = result - training->results;
    return STAVE_OK;
}

static void collect_results(trainer *training) {
    stave_metric *result = training->results;
    if (training->progress.metric) {
        const double loss = training->sorted_loss.list.count
                                ? evaluator_value(&training->sorted_loss, 0)
                                : booster_loss(&training->boost);
        training->progress.value = metric_finish(&training->loss, loss);
        result++->value = training->progress.value;
    }
    for (int64_t set = 0; set <= training->set_count; set++)
        for (int i = 0; i < evaluator_of(training, set)->list.count; i++)
            result++->value = evaluator_value(evaluator_of(training, set), i);
}

// ---- Early stopping ----

// Collective. One rank decides for all, and does not send the value. A tie keeps the earlier round.
static stave_status update_best_round(trainer *training) {
    const int index = watched_index(training);
    const double value = booster_lacks_labels(&training->boost)
                             ? 0
                             : evaluator_value(evaluator_of(training, training->set_count), index);
    best_round *best = &training->best;
    const bool rises = definition_of(&training->config.metrics.items[index])->higher_is_better;
    bool better = !best->known || (rises ? value > best->value : value < best->value);
    TRY(exchange_of(training->ranks)
            ->share_improvement(training->ranks, training->boost.model, &better));
    if (!better) return STAVE_OK;
    best->known = true;
    best->round = booster_rounds(&training->boost);
    best->value = value;
    return STAVE_OK;
}

// Collective. Forgets the best round if the watched metric or set has changed. The model's current
// score then becomes the first best score.
static stave_status reset_early_stopping(trainer *training) {
    const char *name = training->config.options.early_stopping
                           ? training->config.metrics.items[watched_index(training)].name
                           : "";
    if (!strcmp(training->best.metric, name) && training->best.set == training->set_count)
        return STAVE_OK;
    training->best = (best_round){.set = training->set_count};
    (void)snprintf(training->best.metric, sizeof training->best.metric, "%s", name);
    if (!name[0] || !booster_rounds(&training->boost)) return STAVE_OK;
    if (!booster_lacks_labels(&training->boost))
        evaluator_queue(evaluator_of(training, training->set_count));
    TRY(comm_wait(training->ranks));
    return update_best_round(training);
}

void trainer_update_progress(trainer *training) {
    stave_progress *progress = &training->progress;
    const stave_options *options = &training->config.options;
    progress->round = booster_rounds(&training->boost);
    progress->rounds = training->first_round + options->rounds;
    progress->best_round = training->best.known ? training->best.round : progress->round;
    progress->best_value = training->best.known && !booster_lacks_labels(&training->boost)
                               ? training->best.value
                               : NAN;
    progress->finished =
        progress->round >= progress->rounds ||
        (training->best.known && progress->round - training->best.round >= options->early_stopping);
}

// ---- Rounds ----

stave_status trainer_make_ready(trainer *training) {
    if (training->ready) return STAVE_OK;
    stave_status status = settings_check_sets(&training->config, training->set_count);
    if (!status)
        status = settings_check_data(&training->config, training->boost.data,
                                     training->boost.remote != NULL, training->boost.model);
    if (!status) status = open_evaluators(training);
    TRY(comm_agree(training->ranks, status));
    TRY(reset_early_stopping(training));
    trainer_update_progress(training);
    training->ready = true;
    return STAVE_OK;
}

static stave_status queue_evaluation(void *context, booster *boost, int64_t first_output,
                                     int count) {
    trainer *training = context;
    for (int64_t i = 0; i < training->set_count; i++) {
        const validation *set = training->sets[i];
        if (!set->source) continue;
        TRY(grower_apply_trees(&booster_with_grower(boost)->grower, set->data,
                               scored_margins(&set->rows, first_output)));
    }
    if (first_output + count < boost->model->outputs || booster_lacks_labels(boost))
        return STAVE_OK;
    evaluator_queue(&training->sorted_loss);
    for (int64_t set = 0; set <= training->set_count; set++)
        evaluator_queue(evaluator_of(training, set));
    return STAVE_OK;
}

stave_status trainer_step(trainer *training, const caller_gradients *given) {
    TRY(trainer_make_ready(training));
    if (training->start == 0) training->start = clock_seconds();
    training->boost.may_grow_ahead = comm_device(training->ranks)->kind == DEVICE_CUDA &&
                                     training->progress.round + 1 < training->progress.rounds;
    TRY(booster_round(&training->boost, given, queue_evaluation, training));
    collect_results(training);
    if (training->config.options.early_stopping) TRY(update_best_round(training));
    trainer_update_progress(training);
    training->progress.seconds = clock_seconds() - training->start;
    return STAVE_OK;
}

stave_status trainer_run(trainer *training, stave_progress_fn report, void *context) {
    TRY(training->ops->make_ready(training));
    while (!training->progress.finished) {
        TRY(training->ops->step(training, NULL));
        const int stopped = report ? report(context, &training->progress) : 0;
        device_reselect();
        if (stopped)
            return FAIL(STAVE_ERROR_CALLER, "the progress callback stopped training at round %lld",
                        (long long)training->progress.round);
    }
    return STAVE_OK;
}

stave_status trainer_model(trainer *training, forest **out) {
    TRY(booster_complete(&training->boost));
    if (training->gives_up_model) {
        *out = training->boost.model;
        training->boost.model = NULL;
        forest_trim(*out);
    } else {
        TRY(forest_copy(training->boost.model, out));
    }
    if (training->config.options.early_stopping && training->best.known)
        forest_truncate(*out, training->best.round);
    return STAVE_OK;
}
