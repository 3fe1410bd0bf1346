// The boosting loop: gradients, trees and margins, a round at a time. Each rank that has the
// labels holds all rows' margins and computes the same gradients. Any other rank receives the
// gradients through the exchange.
//
// Random draws are keyed on the number of rounds that the model has, so a model does not depend on
// where its training was broken off. After a failure of a collective here, pass the status through
// comm_announce() before closing the booster, since freeing waits for queued collectives.
#pragma once

#include "boost/renewal.h"
#include "model/exchange.h"

// What training starts from. All zeros is a new model.
typedef struct {
    // A model to continue, with the shard's columns and categories. Its objective, classes and base
    // margins stand. The booster owns it from then on, even if opening fails.
    forest *model;
    // With a model, its margins on the shard's rows: [outputs][rows], on the host or the device.
    // They are copied. NULL means the shard's own starting margins, or else the base margins.
    const double *margins;
    // Of a new model for the objective "custom". 0 means those of the shard's margins, or 1.
    int64_t outputs;
} booster_start;

// Callers may read the first fields. A booster must not move.
typedef struct {
    const shard *data;
    const stave_options *options;
    forest *model;     // with other ranks' splits blank until booster_complete()
    scored_rows train; // margins, targets and weights
    tree_grower trees;
    gradient_maker gradients; // has the next round's, unless the objective is "custom"

    gradient *received; // on a rank without labels: [outputs][rows], on the device
    renewal leaves;
    int max_spread;      // that the grower has room for
    int64_t whole_trees; // how many of the model's are the same on every rank
} booster;

// Called once trees for `count` outputs from `first_output` on are committed, to queue work before
// the host waits: grower_apply_trees() and, when these are the round's last outputs, metrics.
typedef stave_status (*commit_fn)(void *context, booster *work, int64_t first_output, int count);

// Collective. `start` may be NULL. The shard and the options must outlive the booster, and the
// options may change only as booster_retune() says. Close it even after a failure.
stave_status booster_open(booster *work, const shard *data, const stave_options *options,
                          const booster_start *start);
// A zeroed booster may be closed. It frees the model, unless the caller has set `model` to NULL.
void booster_close(booster *work);

// Collective. Goes on with other options, or the same ones changed, for the same objective. The
// margins stay where they are. After a failure, only this function or closing may follow.
stave_status booster_retune(booster *work, const stave_options *options);
// Collective. Computes the gradients and the loss again, after the caller has changed the margins.
stave_status booster_refresh(booster *work);

// Collective. Adds a tree for each output. `own` and `committed` may be NULL. If `own` is refused,
// every rank says so and the booster is as it was.
stave_status booster_round(booster *work, const caller_gradients *own, commit_fn committed,
                           void *context);
// Collective. Makes `model` whole and the same on every rank. Training may go on afterwards.
stave_status booster_complete(booster *work);

// The mean of row_loss() at the present margins, by row weights without class weights. It costs
// nothing. It is NaN for objectives that have no such loss.
double booster_loss(const booster *work);

static inline bool booster_lacks_labels(const booster *work) {
    return !exchange_of(work->data->ranks)->has_labels(work->data);
}

static inline int64_t booster_rounds(const booster *work) {
    return work->model->trees / work->model->outputs;
}
