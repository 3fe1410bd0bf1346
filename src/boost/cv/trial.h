// A trial: the cross-validation of one combination of options.
//
// Each fold has a trainer, in which the fold's own rows have a weight of zero. They still go down
// every tree, so their margins need no further work. The trainers advance in step, for early
// stopping, and share the bins and one grower. So a fold adds only a few numbers for each row.
#pragma once

#include "boost/cv/folds.h"
#include "boost/cv/own_functions.h"
#include "boost/cv/trial_record.h"

typedef struct fold_trainer fold_trainer;

// A trial in progress.
typedef struct {
    const shard *data;
    const fold_list *folds;
    const stave_options *options;
    trial_record *record;
    own_calls own;
    fold_trainer *trainers;
    double start; // the time of the first round
} trial;

// Collective. Set the first four fields, which must outlive the trial, and `own.functions`. Zero
// the others. After a failure here or in a step, pass the status through comm_announce() before
// closing the trial.
stave_status trial_open(trial *self);
// Collective. Adds a round to every fold's model, and updates the record.
stave_status trial_step(trial *self);
void trial_close(trial *self);

// The first fold's model, for its objective, classes and outputs. It is not complete.
const forest *trial_model(const trial *self);
// Fills a [rows][outputs] array with each row's prediction by the model that held it out, as that
// was after the best round.
stave_status trial_predict(const trial *self, double *predictions);
