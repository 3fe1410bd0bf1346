// Produces a round's gradients, from the objective or the caller, with weights and sampling
// applied.
#pragma once

#include "boost/sampling.h"
#include "objective/custom.h"
#include "objective/ranking.h"
#include "objective/scored_rows.h"
#include "tree/grow.h"

BEGIN_C

// With several targets or quantiles, each output has a maker of its own, which does all the work.
// Their gradients, summaries and losses are parts of the arrays of the maker that holds them.
typedef struct gradient_maker {
    device *dev;
    const stave_options *options;
    gradient_pass pass;
    gradient_summary *summary; // this and `losses` are host copies of the pass's
    double *losses;
    double total_weight;
    int weight_spread; // log2 of the largest weight over a typical one, factors included
    bool some_weightless;
    bool imported; // the latest gradients are the caller's
    row_sample sample;
    ranking queries;
    double *staging; // GPU memory for the caller's gradients, allocated on first use
    struct gradient_maker *by_output; // or NULL
    round_gradients *latest;          // one for each of those
} gradient_maker;

// Not collective. The options must have the model's objective. They and `rows` must outlive the
// maker, and the maker must not move.
stave_status gradients_open(gradient_maker *maker, const labelled_rows *data,
                            const scored_rows *rows, const forest *model,
                            const stave_options *options);
// The part of that which allocates the gradients and losses. Set `dev` and `pass` first. `fits`
// is the rows' separate_fits().
stave_status gradients_allocate(gradient_maker *maker, int64_t fits);
// A maker that is zeroed, or that failed to open, may be closed.
void gradients_close(gradient_maker *maker);

// Queues the objective's gradients and loss at the current margins, for a round counted from 0.
// It does nothing if the objective takes the caller's gradients.
void gradients_queue(gradient_maker *maker, int64_t round);
// Collective. Checks the caller's gradients and puts them in place of the objective's. It waits.
stave_status gradients_import(gradient_maker *maker, comm *ranks, caller_gradients given,
                              int64_t round);

// The latest gradients and their mean loss. Wait for the device first. The loss is NaN unless the
// objective has_row_loss().
round_gradients gradients_latest(const gradient_maker *maker);
double gradients_loss(const gradient_maker *maker);
// An upper bound on the spread of the objective's own gradients, in any round.
int gradients_max_spread(const gradient_maker *maker);

// The maker that computes one output's gradients.
static inline const gradient_maker *maker_of_output(const gradient_maker *maker, int64_t output) {
    return maker->by_output ? &maker->by_output[output] : maker;
}

END_C
