// Calls the caller's own objective and metrics for a fold of a cross-validation.
#pragma once

#include "boost/trainer.h"

// Either function may be NULL.
typedef struct {
    stave_fold_objective_fn objective;
    stave_fold_metrics_fn metrics;
    void *objective_context, *metrics_context;
} own_functions;

// What the folds of a trial share for these calls. The arrays are on the host.
typedef struct {
    own_functions functions;
    stave_row_info all_rows;
    const int32_t *fold_of_row;
    double *margins, *derivatives; // the gradients, and then the hessians
} own_calls;

// Set the first three fields, and zero the others. Close it even after a failure.
stave_status own_calls_open(own_calls *calls, const scored_rows *rows);
void own_calls_close(own_calls *calls);

// Collective. Adds a round to a fold's model, with the caller's objective if there is one.
stave_status own_step(own_calls *calls, int64_t fold, trainer *training);
// Collective. Gives the caller's metrics of a fold, which are valid until the next call. There are
// none if the caller has no function for them.
stave_status own_metrics(own_calls *calls, int64_t fold, const trainer *training,
                         const stave_metric **metrics, int64_t *count);
