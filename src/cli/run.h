// A command at work: what it has made so far, and the steps that the commands share.
#pragma once

#include <time.h>

#include "cli/commands.h"
#include "cli/report.h"

// A command's inputs, and everything that it makes, which command_run() frees.
typedef struct {
    stave_job *job;
    const arguments *call;
    stave_options *options;
    console *screen;
    run_figures figures;
    struct timespec lap_start;
    bool writes; // the job's outputs: rank 0, or the label holder once that is known

    stave_table *tables[1 + MOST_SETS];
    stave_shard *shard;
    stave_trainer *trainer;
    stave_model *given, *made; // the model that is read, and the one that is written
    stave_predictor *predictor;
} run;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const stave_status tried = (call);                                                         \
        if (tried) return tried;                                                                   \
    } while (0)

// The seconds since the last call.
double lap(run *work);
const char *plural(int64_t count);

// All of these are collective.
// Shares the outcome of a call that is not collective.
stave_status share(run *work, stave_status status);
stave_status load_model(run *work, const char *path);
stave_status save_model(run *work, const char *path);
stave_status open_table(run *work, int set);
// Checks the options before any table is read, which may take long. `model_path` may be NULL.
stave_status open_inputs(run *work, const char *model_path);
stave_status train(run *work);
