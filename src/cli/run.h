// A command at work: what it has made so far, and the steps that the commands share.
#pragma once

#include <time.h>

#include "cli/commands.h"
#include "cli/report.h"

enum { NOTE_BYTES = 2 * PATH_MAX + 64 };

// A command's inputs, and everything that it makes, which command_run() frees.
typedef struct {
    stave_job *job;
    const arguments *call;
    stave_options *options;
    console *screen;
    run_figures figures;
    struct timespec lap_start;
    bool writes;     // the job's outputs: rank 0, or the label holder once that is known
    bool own_report; // a party's --report is a file that no other party names
    bool checkpoint_saved;

    stave_outputs *outputs;                               // written, but not yet renamed
    char shard_note[NOTE_BYTES], result_note[NOTE_BYTES]; // what to say once they are renamed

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
// Names the files of all ranks, as in "p0.csv to p3.csv". A path without "{rank}" is copied.
void name_all_files(const run *work, const char *pattern, char *text, size_t bytes);
// Points the options at the files that go with one table: 0 for --data, and then each --valid.
stave_status choose_files(const arguments *call, int set, stave_options *options);

// All of these are collective.
// Shares the outcome of a call that is not collective.
stave_status share(run *work, stave_status status);
stave_status load_model(run *work, const char *path);
stave_status save_model(run *work, const char *path);
// Renames the outputs that all ranks have written so far, and says so.
stave_status commit_outputs(run *work);
stave_status open_table(run *work, int set);
// Checks the options before any table is read, which may take long. `model_path` may be NULL.
stave_status open_inputs(run *work, const char *model_path);
stave_status train(run *work);
