// A trainer's rounds. Validation and metrics are queued behind the trees, so that they add no wait.
#include "boost/trainer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

static evaluator *meter_of(trainer *run, int64_t set) {
    return set ? &run->sets[set - 1]->meter : &run->meter;
}

// ---- Metrics ----

static int watched_index(const trainer *run) {
    return run->chosen.options.first_metric_only ? 0 : run->chosen.metrics.count - 1;
}

// Opens each set's evaluator, and names the results.
static stave_status open_meters(trainer *run) {
    const stave_options *options = &run->chosen.options;
    if (booster_lacks_labels(&run->work)) {
        run->progress = (stave_progress){.value = NAN};
        return STAVE_OK;
    }
    const bool has_loss = settings_loss_metric(options, &run->loss);
    run->progress = (stave_progress){.metric = has_loss ? run->loss.name : NULL, .value = NAN};
    free(run->results);
    run->results = NULL;
    TRY(ALLOCATE(run->results, 1 + (1 + run->set_count) * run->chosen.metrics.count));
    stave_metric *result = run->results;
    if (has_loss) *result++ = (stave_metric){.name = run->loss.name};
    const metric_list own =
        settings_training_metrics(options, &run->chosen.metrics, run->set_count > 0);
    for (int64_t set = 0; set <= run->set_count; set++) {
        evaluator *meter = meter_of(run, set);
        evaluator_close(meter);
        const shard *data = set ? run->sets[set - 1]->data : run->work.data;
        TRY(evaluator_open(meter, set ? &run->chosen.metrics : &own, &data->meta,
                           trainer_rows(run, set), options->objective));
        const bool watching = options->early_stopping && set == run->set_count;
        for (int i = 0; i < meter->list.count; i++)
            *result++ = (stave_metric){.name = meter->list.items[i].name,
                                       .set = set,
                                       .higher_is_better =
                                           definition_of(&meter->list.items[i])->higher_is_better,
                                       .watched = watching && i == watched_index(run)};
    }
    run->progress.metrics = run->results;
    run->progress.metric_count = result - run->results;
    return STAVE_OK;
}

static void collect_results(trainer *run) {
    stave_metric *result = run->results;
    if (run->progress.metric) {
        const double loss = booster_loss(&run->work);
        run->progress.value = metric_finish(&run->loss, loss);
        result++->value = run->progress.value;
    }
    for (int64_t set = 0; set <= run->set_count; set++)
        for (int i = 0; i < meter_of(run, set)->list.count; i++)
            result++->value = evaluator_value(meter_of(run, set), i);
}

// ---- Early stopping ----

// Collective. One rank decides for all, and does not send the value. A tie keeps the earlier round.
static stave_status weigh_round(trainer *run) {
    const int index = watched_index(run);
    const double value = booster_lacks_labels(&run->work)
                             ? 0
                             : evaluator_value(meter_of(run, run->set_count), index);
    best_round *best = &run->best;
    const bool rises = definition_of(&run->chosen.metrics.items[index])->higher_is_better;
    bool better = !best->known || (rises ? value > best->value : value < best->value);
    TRY(exchange_of(run->ranks)->share_improvement(run->ranks, run->work.model, &better));
    if (!better) return STAVE_OK;
    best->known = true;
    best->round = booster_rounds(&run->work);
    best->value = value;
    return STAVE_OK;
}

// Collective. Starts afresh if what is watched has changed. The trees so far are the first to beat.
static stave_status watch(trainer *run) {
    const char *name = run->chosen.options.early_stopping
                           ? run->chosen.metrics.items[watched_index(run)].name
                           : "";
    if (!strcmp(run->best.metric, name) && run->best.set == run->set_count) return STAVE_OK;
    run->best = (best_round){.set = run->set_count};
    (void)snprintf(run->best.metric, sizeof run->best.metric, "%s", name);
    if (!name[0] || !booster_rounds(&run->work)) return STAVE_OK;
    if (!booster_lacks_labels(&run->work)) evaluator_queue(meter_of(run, run->set_count));
    TRY(comm_wait(run->ranks));
    return weigh_round(run);
}

void trainer_note_position(trainer *run) {
    stave_progress *progress = &run->progress;
    const stave_options *options = &run->chosen.options;
    progress->round = booster_rounds(&run->work);
    progress->rounds = run->first_round + options->rounds;
    progress->best_round = run->best.known ? run->best.round : progress->round;
    progress->best_value =
        run->best.known && !booster_lacks_labels(&run->work) ? run->best.value : NAN;
    progress->finished =
        progress->round >= progress->rounds ||
        (run->best.known && progress->round - run->best.round >= options->early_stopping);
}

// ---- Rounds ----

stave_status trainer_make_ready(trainer *run) {
    if (run->ready) return STAVE_OK;
    stave_status status = settings_check_sets(&run->chosen, run->set_count);
    if (!status) status = settings_check_data(&run->chosen, run->work.data, run->work.model);
    if (!status) status = open_meters(run);
    TRY(comm_agree(run->ranks, status));
    TRY(watch(run));
    trainer_note_position(run);
    run->ready = true;
    return STAVE_OK;
}

static stave_status follow_trees(void *context, booster *work, int64_t first_output, int count) {
    trainer *run = context;
    for (int64_t i = 0; i < run->set_count; i++) {
        const validation *set = run->sets[i];
        TRY(grower_apply_trees(&work->trees, set->data, scored_margins(&set->rows, first_output)));
    }
    if (first_output + count < work->model->outputs || booster_lacks_labels(work)) return STAVE_OK;
    for (int64_t set = 0; set <= run->set_count; set++) evaluator_queue(meter_of(run, set));
    return STAVE_OK;
}

stave_status trainer_step(trainer *run, const caller_gradients *own) {
    TRY(trainer_make_ready(run));
    if (run->start == 0) run->start = clock_seconds();
    TRY(booster_round(&run->work, own, follow_trees, run));
    collect_results(run);
    if (run->chosen.options.early_stopping) TRY(weigh_round(run));
    trainer_note_position(run);
    run->progress.seconds = clock_seconds() - run->start;
    return STAVE_OK;
}

stave_status trainer_run(trainer *run, stave_progress_fn report, void *context) {
    TRY(trainer_make_ready(run));
    while (!run->progress.finished) {
        TRY(trainer_step(run, NULL));
        const int stopped = report ? report(context, &run->progress) : 0;
        device_reselect();
        if (stopped)
            return FAIL(STAVE_ERROR_CALLER, "the progress callback stopped training at round %lld",
                        (long long)run->progress.round);
    }
    return STAVE_OK;
}

stave_status trainer_model(trainer *run, forest **out) {
    TRY(booster_complete(&run->work));
    TRY(forest_copy(run->work.model, out));
    if (run->chosen.options.early_stopping && run->best.known)
        forest_truncate(*out, run->best.round);
    return STAVE_OK;
}
