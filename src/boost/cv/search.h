// A cross-validation of each combination of options in a grid, on the same folds.
//
// Each cv_X() has the contract of stave_cv_X() in stave.h.
#pragma once

#include "boost/cv/grid.h"
#include "boost/cv/trial.h"

typedef struct stave_cv {
    stave_options options;
    option_grid grid;
    table_labels given_folds; // from cv_set_folds()
    int64_t given_rows;
    own_functions own;
    bool started;

    // From cv_run().
    const char **names; // of the grid's options
    fold_list folds;
    trial_record *trials; // in the order in which they are tried
    int64_t trial_count;
    const stave_trial **ranked;
    forest *model; // one of the best trial's, without trees
    double *predictions;
    stave_cv_result result; // has no trials unless cv_run() has succeeded
} cross_validation;

// Free it even after a failure.
stave_status cv_create(const stave_options *options, cross_validation **out);
void cv_free(cross_validation *cv);
stave_status cv_set_folds(cross_validation *cv, const double *folds, int64_t rows);
stave_status cv_check(const cross_validation *cv);
// Collective. It passes a failure through comm_announce().
stave_status cv_run(cross_validation *cv, const shard *data, stave_trial_fn report, void *context);
// Clear the options even after a failure.
stave_status cv_best_options(const cross_validation *cv, stave_options *best);
