// A trial: the cross-validation of one combination of options.
//
// Each fold has a trainer, in which the fold's own rows have a weight of zero. They still go down
// every tree, so their margins need no further work. The trainers advance in step, for early
// stopping, and share the bins and one grower. So a fold adds only a few numbers for each row.
#pragma once

#include "boost/cv/folds.h"
#include "boost/trainer.h"

// What is kept of a trial. It starts zeroed, and owns the arrays that `about` points to.
typedef struct {
    stave_trial about;
    const char **values;      // of the options that are searched
    stave_cv_metric *metrics; // the latest round's, and then the best round's
    double *by_fold;          // for each of those, a value for each fold
    char (*names)[METRIC_NAME_BYTES];
} trial_record;

void trial_record_clear(trial_record *record);
// Whether the watched metric of `a` is better than that of `b`, at their best rounds.
bool trial_is_better(const trial_record *a, const trial_record *b);

typedef struct fold_trainer fold_trainer;

// A trial in progress.
typedef struct {
    const shard *data;
    const fold_list *folds;
    const stave_options *options;
    trial_record *record;
    fold_trainer *trainers;
    double start; // the time of the first round
} trial;

// Collective. Set the first four fields, which must outlive the trial, and zero the others. After a
// failure here or in a step, pass the status through comm_announce() before closing the trial.
stave_status trial_open(trial *self);
// Collective. Adds a round to every fold's model, and updates the record.
stave_status trial_step(trial *self);
void trial_close(trial *self);

// The first fold's model, for its objective, classes and outputs. It is not complete.
const forest *trial_model(const trial *self);
// Fills a [rows][outputs] array with each row's prediction by the model that held it out, as that
// was after the best round.
stave_status trial_predict(const trial *self, double *predictions);
