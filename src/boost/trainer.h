// A training in progress: the booster, with validation sets, metrics and early stopping.
//
// Each function has the contract of its stave_ namesake in stave.h. The caller passes a failure
// through comm_announce() before it frees the trainer, which it does even if opening failed.
#pragma once

#include "boost/boost.h"
#include "boost/settings.h"
#include "metric/evaluator.h"

typedef struct {
    table *source;   // the caller's
    shard *data;     // binned as the training rows are
    uint64_t digest; // of that, or 0 until a checkpoint needs it
    scored_rows rows;
    evaluator meter;
} validation;

// All that early stopping remembers.
typedef struct {
    char metric[METRIC_NAME_BYTES]; // the one watched; empty without early stopping
    int64_t set;
    bool known; // whether there is a best round yet
    int64_t round;
    double value;
} best_round;

typedef struct stave_trainer {
    comm *ranks;
    settings chosen;
    booster work;
    shard *own_data; // the training rows, if the trainer binned them
    validation **sets;
    int64_t set_count, set_capacity;

    bool ready;      // the fields below suit the options and the sets
    metric loss;     // the objective's, which the booster gives
    evaluator meter; // of the other metrics on the training rows
    stave_metric *results;
    stave_progress progress;
    best_round best;
    int64_t first_round;     // the rounds that the model came with
    uint32_t first_checksum; // of the model that it came with, or 0
    uint64_t digest;         // of the training rows, or 0 until a checkpoint needs it
    double start;            // of the first round; 0 before it
    bool failed;
} trainer;

// ---- trainer.c: the rounds ----

stave_status trainer_step(trainer *run, const caller_gradients *own);
stave_status trainer_run(trainer *run, stave_progress_fn report, void *context);
stave_status trainer_model(trainer *run, forest **out);

// Collective. Catches up with any change of options or rows.
stave_status trainer_make_ready(trainer *run);
// Brings the progress up to date with the model.
void trainer_note_position(trainer *run);

// ---- checkpoint.c ----

stave_status trainer_save(trainer *run, const char *path);
stave_status trainer_resume(trainer *run, const char *path, int64_t *rounds);

// ---- trainer_inputs.c: the options and the rows ----

stave_status trainer_create(const shard *data, const stave_options *options, trainer **out);
stave_status trainer_continue(const forest *model, table *source, const stave_options *options,
                              trainer **out);
void trainer_free(trainer *run);
stave_status trainer_add_validation(trainer *run, table *source);
stave_status trainer_set_options(trainer *run, const stave_options *options);
stave_status trainer_set_table(trainer *run, table *source);

static inline const scored_rows *trainer_rows(const trainer *run, int64_t set) {
    return set ? &run->sets[set - 1]->rows : &run->work.train;
}
