// What is kept of a trial: its metrics over the folds, at the latest round and at the best.
#pragma once

#include "options/options.h"

// It starts zeroed, and owns the arrays that `about` points to.
typedef struct {
    stave_trial about;
    const char **values;      // of the options that are searched
    stave_cv_metric *metrics; // the latest round's, and then the best round's
    double *by_fold;          // for each of those, a value for each fold
    char **names;
} trial_record;

// One fold's metrics after a round: Stave's, and then the caller's own.
typedef struct {
    const stave_metric *built_in;
    int64_t built_in_count;
    const stave_metric *own;
    int64_t own_count;
} fold_metrics;

// Lists the metrics, after the first fold's first round. One must be on the held-out rows.
stave_status trial_record_open(trial_record *record, const stave_options *options, int64_t folds,
                               fold_metrics first);
void trial_record_clear(trial_record *record);

// Takes a fold's values. It fails only if the caller's metrics are not those of the first call.
stave_status trial_record_fold(trial_record *record, int64_t fold, fold_metrics found);
// Ends a round, once all folds' values are in. `patience` is the option early-stopping.
void trial_record_round(trial_record *record, int64_t patience);

// Whether the watched metric of `a` is better than that of `b`, at their best rounds.
bool trial_is_better(const trial_record *a, const trial_record *b);
