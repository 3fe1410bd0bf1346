// Trains the folds of a trial in step.
#include "boost/cv/trial.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "model/link.h"

struct fold_trainer {
    shard train, held_out; // copies of the shard's struct that own only their weights and origins
    trainer *training;
    double *best_margins; // on the device; NULL without early stopping
};

// ---- Opening ----

static stave_status select_rows(const trial *self, int64_t fold, bool held_out, shard *view) {
    const labelled_rows *all = &self->data->meta;
    *view = *self->data;
    view->viewed = shard_bins_owner(self->data);
    view->meta.weights = NULL;
    view->meta.origin = NULL;
    char origin[PLACE_BYTES];
    if (held_out)
        (void)snprintf(origin, sizeof origin, "fold %s of %s", self->folds->names[fold],
                       all->origin);
    else
        (void)snprintf(origin, sizeof origin, "%s without fold %s", all->origin,
                       self->folds->names[fold]);
    TRY(host_copy_text(&view->meta.origin, origin));
    TRY(ALLOCATE(view->meta.weights, all->rows));
    for (int64_t row = 0; row < all->rows; row++)
        if ((self->folds->of_row[row] == fold) == held_out)
            view->meta.weights[row] = (float)row_weight(all, row);
    return STAVE_OK;
}

// Collective.
static stave_status open_fold(trial *self, int64_t fold) {
    fold_trainer *own = &self->trainers[fold];
    comm *ranks = self->data->ranks;
    stave_status status = select_rows(self, fold, false, &own->train);
    if (!status) status = select_rows(self, fold, true, &own->held_out);
    TRY(comm_agree(ranks, status));
    stave_options options = *self->options; // it shares the strings
    options.early_stopping = options.first_metric_only = 0;
    // Warnings about the labels come once, and not again for each fold and trial.
    comm_mute_warnings(fold || self->record->about.number);
    status = fold ? trainer_create_beside(self->trainers[0].training, &own->train, &own->training)
                  : trainer_create(&own->train, &options, &own->training);
    comm_mute_warnings(true);
    if (!status) status = trainer_add_validation_view(own->training, &own->held_out);
    comm_mute_warnings(false);
    TRY(status);
    TRY(trainer_make_ready(own->training));
    if (!self->options->early_stopping) return STAVE_OK;
    const scored_rows *rows = trainer_rows(own->training, 0);
    return comm_agree(
        ranks, DEVICE_ALLOCATE(rows->dev, self, own->best_margins, rows->outputs * rows->rows));
}

stave_status trial_open(trial *self) {
    TRY(comm_agree(self->data->ranks, ALLOCATE(self->trainers, self->folds->count)));
    for (int64_t fold = 0; fold < self->folds->count; fold++) TRY(open_fold(self, fold));
    self->start = clock_seconds();
    self->own.all_rows = row_info_of(&self->data->meta);
    self->own.fold_of_row = self->folds->of_row;
    return comm_agree(self->data->ranks,
                      own_calls_open(&self->own, trainer_rows(self->trainers[0].training, 0)));
}

void trial_close(trial *self) {
    for (int64_t fold = self->folds->count; self->trainers && fold--;) {
        fold_trainer *own = &self->trainers[fold];
        trainer_free(own->training);
        free(own->train.meta.weights);
        free(own->train.meta.origin);
        free(own->held_out.meta.weights);
        free(own->held_out.meta.origin);
    }
    device_release(comm_device(self->data->ranks), self);
    free(self->trainers);
    own_calls_close(&self->own);
}

// ---- Rounds ----

// Collective.
static stave_status step_fold(trial *self, int64_t fold) {
    trainer *training = self->trainers[fold].training;
    TRY(own_step(&self->own, fold, training));
    fold_metrics found = {training->progress.metrics, training->progress.metric_count, NULL, 0};
    TRY(own_metrics(&self->own, fold, training, &found.own, &found.own_count));
    trial_record *record = self->record;
    if (!record->about.round && !fold)
        TRY(comm_agree(training->ranks,
                       trial_record_open(record, self->options, self->folds->count, found)));
    const stave_status status = trial_record_fold(record, fold, found);
    return found.own ? comm_agree(training->ranks, status) : status;
}

static void keep_margins(const trial *self) {
    for (int64_t fold = 0; fold < self->folds->count; fold++) {
        const fold_trainer *own = &self->trainers[fold];
        const scored_rows *rows = trainer_rows(own->training, 0);
        device_copy(rows->dev, own->best_margins, rows->margins,
                    (size_t)(rows->outputs * rows->rows) * sizeof *rows->margins);
    }
}

// Every rank has the same metrics, to the last bit, and so decides alike.
stave_status trial_step(trial *self) {
    stave_trial *about = &self->record->about;
    const int64_t patience = self->options->early_stopping;
    for (int64_t fold = 0; fold < self->folds->count; fold++) TRY(step_fold(self, fold));
    trial_record_round(self->record, patience);
    if (patience && about->best_round == about->round) keep_margins(self);
    about->seconds = clock_seconds() - self->start;
    return STAVE_OK;
}

// ---- Results ----

const forest *trial_model(const trial *self) {
    return self->trainers[0].training->boost.model;
}

static stave_status predict_fold(const trial *self, int64_t fold, double *margins,
                                 double *predictions) {
    const fold_trainer *own = &self->trainers[fold];
    const scored_rows *rows = trainer_rows(own->training, 0);
    const forest *model = trial_model(self);
    device_copy(rows->dev, margins, own->best_margins ? own->best_margins : rows->margins,
                (size_t)(rows->outputs * rows->rows) * sizeof *margins);
    TRY(device_wait(rows->dev));
    for (int64_t row = 0; row < rows->rows; row++) {
        if (self->folds->of_row[row] != fold) continue;
        double *values = predictions + row * rows->outputs;
        for (int64_t k = 0; k < rows->outputs; k++) values[k] = margins[k * rows->rows + row];
        apply_link(forest_link(model), values, rows->outputs);
    }
    return STAVE_OK;
}

stave_status trial_predict(const trial *self, double *predictions) {
    double *margins;
    TRY(ALLOCATE(margins, trial_model(self)->outputs * self->data->rows));
    stave_status status = STAVE_OK;
    for (int64_t fold = 0; !status && fold < self->folds->count; fold++)
        status = predict_fold(self, fold, margins, predictions);
    free(margins);
    return status;
}
