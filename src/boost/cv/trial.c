// Trains the folds of a trial in step, and averages their metrics.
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

static stave_status name_metrics(const trial *self) {
    trial_record *record = self->record;
    const trainer *first = self->trainers[0].training;
    const int64_t count = first->progress.metric_count, folds = self->folds->count;
    const int64_t watched =
        self->options->first_metric_only ? count - first->config.metrics.count : count - 1;
    TRY(ALLOCATE(record->metrics, 2 * count));
    TRY(ALLOCATE(record->by_fold, 2 * count * folds));
    TRY(ALLOCATE(record->names, count));
    for (int64_t i = 0; i < 2 * count; i++) {
        const stave_metric *own = &first->progress.metrics[i % count];
        (void)snprintf(record->names[i % count], METRIC_NAME_BYTES, "%s", own->name);
        record->metrics[i] = (stave_cv_metric){.name = record->names[i % count],
                                               .by_fold = record->by_fold + i * folds,
                                               .held_out = own->set > 0,
                                               .higher_is_better = own->higher_is_better,
                                               .watched = i % count == watched};
    }
    stave_trial *about = &record->about;
    about->folds = folds;
    about->rounds = self->options->rounds;
    about->metric_count = count;
    about->metrics = record->metrics;
    about->best_metrics = record->metrics + count;
    return STAVE_OK;
}

stave_status trial_open(trial *self) {
    TRY(comm_agree(self->data->ranks, ALLOCATE(self->trainers, self->folds->count)));
    for (int64_t fold = 0; fold < self->folds->count; fold++) TRY(open_fold(self, fold));
    self->start = clock_seconds();
    return comm_agree(self->data->ranks, name_metrics(self));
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
}

void trial_record_clear(trial_record *record) {
    free((void *)record->values);
    free(record->metrics);
    free(record->by_fold);
    free(record->names);
}

// ---- Rounds ----

static void average_metric(const trial *self, int64_t index) {
    const int64_t folds = self->folds->count;
    double *values = self->record->by_fold + index * folds, sum = 0, squares = 0;
    for (int64_t fold = 0; fold < folds; fold++)
        sum += values[fold] = self->trainers[fold].training->progress.metrics[index].value;
    const double mean = sum / (double)folds;
    for (int64_t fold = 0; fold < folds; fold++)
        squares += (values[fold] - mean) * (values[fold] - mean);
    self->record->metrics[index].mean = mean;
    self->record->metrics[index].deviation = sqrt(squares / (double)folds);
}

// Compares the watched metric of two lists. A tie is not better, and NaN is the worst value.
static bool is_better(const stave_cv_metric *a, const stave_cv_metric *b) {
    while (!a->watched) a++;
    while (!b->watched) b++;
    if (isnan(b->mean)) return !isnan(a->mean);
    return a->higher_is_better ? a->mean > b->mean : a->mean < b->mean;
}

bool trial_is_better(const trial_record *a, const trial_record *b) {
    return is_better(a->about.best_metrics, b->about.best_metrics);
}

static void keep_round(const trial *self) {
    trial_record *record = self->record;
    const int64_t count = record->about.metric_count, values = count * self->folds->count;
    record->about.best_round = record->about.round;
    memcpy(record->by_fold + values, record->by_fold, (size_t)values * sizeof *record->by_fold);
    for (int64_t i = 0; i < count; i++) {
        record->metrics[count + i].mean = record->metrics[i].mean;
        record->metrics[count + i].deviation = record->metrics[i].deviation;
    }
    for (int64_t fold = 0; self->options->early_stopping && fold < self->folds->count; fold++) {
        const fold_trainer *own = &self->trainers[fold];
        const scored_rows *rows = trainer_rows(own->training, 0);
        device_copy(rows->dev, own->best_margins, rows->margins,
                    (size_t)(rows->outputs * rows->rows) * sizeof *rows->margins);
    }
}

// Every rank computes the same metrics, to the last bit, and so decides alike.
stave_status trial_step(trial *self) {
    stave_trial *about = &self->record->about;
    const int64_t patience = self->options->early_stopping;
    for (int64_t fold = 0; fold < self->folds->count; fold++)
        TRY(trainer_step(self->trainers[fold].training, NULL));
    for (int64_t i = 0; i < about->metric_count; i++) average_metric(self, i);
    about->round++;
    if (!patience || about->round == 1 || is_better(about->metrics, about->best_metrics))
        keep_round(self);
    about->finished =
        about->round >= about->rounds || (patience && about->round - about->best_round >= patience);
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
        apply_link(model->sorts_values ? LINK_SORT : link_of(model->objective), values,
                   rows->outputs);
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
