// The boosting loop: gradients, trees and margins, a round at a time. Each rank that has the
// labels holds all rows' margins and computes the same gradients. Any other rank receives the
// gradients through the exchange.
//
// Random numbers are keyed on how many rounds the model has, so training that is interrupted and
// resumed gives the same model. After a failure of a collective here, pass the status through
// comm_announce() before closing the booster, since freeing waits for queued collectives.
#pragma once

#include "boost/renewal.h"
#include "model/exchange.h"

typedef struct booster booster;

// After this many rounds with the same scales, the next round is expected to have them too.
enum { STEADY_ROUNDS = 8 };

// What training starts from. All zeros is a new model.
typedef struct {
    // A model to continue, with the shard's columns and categories. It keeps its objective, classes
    // and base margins. The booster owns it from then on, even if opening fails.
    forest *model;
    // With a model, its margins on the shard's rows: [outputs][rows], on the host or the device.
    // They are copied. NULL means the shard's own starting margins, or else the base margins.
    const double *margins;
    // The outputs of a new model with the objective "custom". 0 means as many as the shard has
    // starting margins for each row, or else 1.
    int64_t outputs;
    remote_columns *remote; // further columns to split on, or NULL; they must outlive the booster
    // A booster whose grower to use, instead of opening another, or NULL. It must have the same
    // bins, options and number of outputs, and must outlive this one. The two take turns.
    booster *grower_owner;
} booster_start;

// Callers may read the first fields. A booster must not move.
struct booster {
    const shard *data;
    const stave_options *options;
    forest *model;      // lacks the thresholds of other ranks' splits until booster_complete()
    scored_rows train;  // margins, targets and weights
    tree_grower grower; // not open if there is a `grower_owner`
    gradient_maker gradients; // has the next round's, unless the objective is "custom"
    // The caller may set this before a round, if another will probably follow. The round may then
    // end by queueing the next one's growing, so that the device works while the caller does.
    bool may_grow_ahead;

    gradient *received;                  // on a rank without labels: [outputs][rows], on the device
    round_gradients *received_by_output; // and room for what describes each output's
    remote_columns *remote;
    booster *grower_owner;
    renewal renewer;
    int max_spread;         // the largest spread of gradients that the grower has memory for
    int64_t complete_trees; // how many of the model's trees are the same on every rank
    int64_t steady_rounds;  // in a row, in which the gradients' scales did not change
    void *committed;        // marks the end of a round's work on the device
    bool grown_ahead;       // the grower has the next round's first trees, which are not committed
    bool refreshed;         // booster_refresh() was called since the last round
    bool lends_grower;      // it is another booster's `grower_owner`
    device_graph *graph;    // of the kernels that follow the growing
};

// Called once trees for `count` outputs from `first_output` on are committed, to queue work before
// the host waits: grower_apply_trees() and, when these are the round's last outputs, metrics.
typedef stave_status (*commit_fn)(void *context, booster *boost, int64_t first_output, int count);

// Collective. `start` may be NULL. The shard and the options must outlive the booster, and the
// options may change only as booster_retune() says. Close it even after a failure.
stave_status booster_open(booster *boost, const shard *data, const stave_options *options,
                          const booster_start *start);
// A zeroed booster may be closed. It frees the model, unless the caller has set `model` to NULL.
void booster_close(booster *boost);

// Collective. Switches to new or changed options, which must have the same objective. The margins
// are kept. After a failure, the caller may only call this again or close the booster.
stave_status booster_retune(booster *boost, const stave_options *options);
// Collective. Computes the gradients and the loss again, after the caller has changed the margins.
stave_status booster_refresh(booster *boost);

// Collective. Gives the booster's own grower room for gradients of this spread.
stave_status booster_allow_spread(booster *boost, int spread);

// Collective. Adds a tree for each output. `given` and `committed` may be NULL. If `given` is
// refused, every rank returns the error and the booster is unchanged.
stave_status booster_round(booster *boost, const caller_gradients *given, commit_fn committed,
                           void *context);
// Collective. Gathers the splits' thresholds, so that `model` is complete and the same on every
// rank. Training may continue afterwards.
stave_status booster_complete(booster *boost);

// The objective's mean loss at the current margins, with row weights but not class weights. It
// comes with the gradients, at no extra cost. It is NaN unless the objective has_row_loss().
double booster_loss(const booster *boost);

// The booster that has the grower which this one uses.
static inline booster *booster_with_grower(booster *boost) {
    return boost->grower_owner ? boost->grower_owner : boost;
}

static inline bool booster_lacks_labels(const booster *boost) {
    return !exchange_of(boost->data->ranks)->has_labels(boost->data);
}

static inline int64_t booster_rounds(const booster *boost) {
    return boost->model->trees / boost->model->outputs;
}
