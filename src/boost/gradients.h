// A round's gradients, from an objective or from the caller, weighted and sampled.
#pragma once

#include "boost/sampling.h"
#include "objective/custom.h"
#include "objective/ranking.h"
#include "objective/scored_rows.h"
#include "tree/grow.h"

BEGIN_C

typedef struct {
    device *dev;
    const stave_options *options;
    gradient_pass pass;
    gradient_summary *summary; // these two are pinned copies
    double *losses;
    double total_weight;
    int weight_spread; // halvings from the largest weight, with its factors, to a typical one
    bool some_weightless;
    bool imported; // the latest gradients are the caller's
    row_sample sample;
    ranking queries;
    double *landing; // for a caller's gradients, once there have been any
} gradient_maker;

// Not collective. The options, whose objective is the model's, and `rows` must outlive the maker,
// which must not move.
stave_status gradients_open(gradient_maker *maker, const labelled_rows *data,
                            const scored_rows *rows, const forest *model,
                            const stave_options *options);
// The part of that which takes the gradients' own memory, once `dev` and `goal` are set.
stave_status gradients_allocate(gradient_maker *maker);
// A maker that is zeroed, or that failed to open, may be closed.
void gradients_close(gradient_maker *maker);

// Queues the objective's gradients and loss at the present margins, for a round counted from 0.
// For the objective "custom" it does nothing.
void gradients_queue(gradient_maker *maker, int64_t round);
// Collective. Checks the caller's gradients and puts them in place of the objective's. It waits.
stave_status gradients_import(gradient_maker *maker, comm *ranks, caller_gradients given,
                              int64_t round);

// After a wait, the latest gradients, and the mean loss: NaN unless the objective has_row_loss().
round_gradients gradients_latest(const gradient_maker *maker);
double gradients_loss(const gradient_maker *maker);
// No round of the objective's own gradients has a greater spread.
int gradients_max_spread(const gradient_maker *maker);

END_C
