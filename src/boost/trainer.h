// A training in progress: the booster, with validation sets, metrics and early stopping.
//
// Each trainer_X() has the contract of stave_trainer_X() in stave.h. The caller passes a failure
// through comm_announce() before it frees the trainer, and frees it even if opening failed.
#pragma once

#include "boost/boost.h"
#include "boost/settings.h"
#include "metric/evaluator.h"

typedef struct {
    // Either `source` is the caller's table, and `data` is `own_data`, which was binned from it. Or
    // both are NULL, `data` is the caller's view of the training shard, and `rows` shares the
    // training rows' margins.
    table *source;
    const shard *data;
    shard *own_data;
    uint64_t digest; // a checksum of `data`, or 0 until a checkpoint needs it
    scored_rows rows;
    evaluator eval;
} validation;

// The state of early stopping.
typedef struct {
    char metric[METRIC_NAME_BYTES]; // the one watched; empty without early stopping
    int64_t set;
    bool known; // whether there is a best round yet
    int64_t round;
    double value;
} best_round;

// The steps that another kind of trainer may replace. Such a trainer's struct starts with this one.
typedef struct {
    stave_status (*add_validation)(stave_trainer *training, table *source);
    stave_status (*make_ready)(stave_trainer *training);
    stave_status (*step)(stave_trainer *training, const caller_gradients *given);
    stave_status (*model)(stave_trainer *training, forest **out);
    stave_status (*save)(stave_trainer *training, const char *path);
    stave_status (*resume)(stave_trainer *training, const char *path, int64_t *rounds);
    void (*close)(stave_trainer *training); // frees what it added to the struct; may be NULL
} trainer_ops;

typedef struct stave_trainer {
    const trainer_ops *ops;
    comm *ranks;
    settings config;
    booster boost;
    shard *own_data; // the training rows, if the trainer binned them
    validation **sets;
    int64_t set_count, set_capacity;

    bool ready;            // the fields below are up to date with the options and the sets
    metric loss;           // the metric whose value booster_loss() gives
    evaluator eval;        // of the other metrics on the training rows
    evaluator sorted_loss; // gives `loss` instead, if a row's quantiles must be sorted for it
    stave_metric *results;
    stave_progress progress;
    best_round best;
    int64_t first_round;     // the rounds that the model came with
    uint32_t first_checksum; // of the model that it came with, or 0
    uint64_t digest;         // a checksum of the training rows, or 0 until a checkpoint needs it
    double start;            // the time of the first round; 0 before it
    bool failed;
    bool gives_up_model; // trainer_model() spares a copy, since only trainer_free() will follow it
} trainer;

// ---- trainer.c: the rounds ----

stave_status trainer_step(trainer *training, const caller_gradients *given);
stave_status trainer_run(trainer *training, stave_progress_fn report, void *context);
stave_status trainer_model(trainer *training, forest **out);

// Collective. Checks the options and opens the metrics, if the options or the rows have changed.
stave_status trainer_make_ready(trainer *training);
// Brings the progress up to date with the model.
void trainer_update_progress(trainer *training);

// ---- checkpoint.c ----

stave_status trainer_save(trainer *training, const char *path);
stave_status trainer_resume(trainer *training, const char *path, int64_t *rounds);
// As stave_options_take_cuts().
stave_status checkpoint_take_cut_options(comm *ranks, const char *path, stave_options *options);

// ---- trainer_inputs.c: the options and the rows ----

stave_status trainer_create(const shard *data, const stave_options *options, trainer **out);
// The same for a trainer that takes turns with `other`, and uses its memory for growing trees. They
// must have the same bins, options and number of outputs, and `other` must be freed last.
stave_status trainer_create_beside(trainer *other, const shard *data, trainer **out);
// The same for a trainer that is zeroed but for its operations. `remote` may be NULL.
stave_status trainer_start(trainer *training, const shard *data, const stave_options *options,
                           remote_columns *remote);
stave_status trainer_continue(const forest *model, table *source, const stave_options *options,
                              trainer **out);
void trainer_free(trainer *training);
stave_status trainer_add_validation(trainer *training, table *source);
stave_status trainer_add_validation_view(trainer *training, const shard *view);
stave_status trainer_set_options(trainer *training, const stave_options *options);
stave_status trainer_set_table(trainer *training, table *source);

static inline const scored_rows *trainer_rows(const trainer *training, int64_t set) {
    return set ? &training->sets[set - 1]->rows : &training->boost.train;
}
