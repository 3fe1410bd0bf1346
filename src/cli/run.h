// The state of a running command, and the steps that the commands share.
#pragma once

#include <time.h>

#include "cli/console.h"
#include "cli/parse/arguments.h"
#include "cli/report.h"

enum { NOTE_BYTES = 2 * PATH_MAX + 64 };

// A command's inputs, and the objects that it creates. command_run() frees those objects.
typedef struct {
    stave_job *job;
    const arguments *args;
    stave_options *options;
    console *screen;
    run_stats stats;
    struct timespec lap_start;
    bool is_writer;  // this rank writes the job's results: rank 0, or the label holder
    bool own_report; // in a federated job, each party has its own --report file
    bool checkpoint_saved;

    stave_outputs *outputs; // files written under temporary names
    // These are printed once the files are renamed.
    char shard_note[NOTE_BYTES], held_out_note[NOTE_BYTES], result_note[NOTE_BYTES];

    stave_table *tables[1 + MAX_VALID_SETS];
    stave_shard *shard;
    stave_shard *viewed; // the loaded shard, if `shard` is a view of it
    stave_cv *cv;
    stave_trainer *trainer;
    stave_model *input_model, *output_model;
    stave_predictor *predictor;
} run_state;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const stave_status tried = (call);                                                         \
        if (tried) return tried;                                                                   \
    } while (0)

// Returns the seconds since this function was last called.
double lap_seconds(run_state *run);
// Returns "s", or "" if the count is 1.
const char *plural(int64_t count);
// Names the files of all ranks, as in "p0.csv to p3.csv". A path without "{rank}" is copied.
void name_all_files(const run_state *run, const char *pattern, char *text, size_t bytes);
// Cuts a model down to the rounds that --first-round and --rounds ask for.
stave_status select_rounds(const arguments *args, stave_model **model);
// Sets --label-file, --weight-file and the like to the files of one table. Set 0 is --data, and the
// validation sets are numbered from 1.
stave_status select_table_files(const arguments *args, int set, stave_options *options);

// The functions below are collective: every rank must call them, in the same order.

// Makes every rank fail if `status` is a failure on any rank.
stave_status share_status(run_state *run, stave_status status);
stave_status load_model(run_state *run, const char *path);
stave_status save_model(run_state *run, const char *path);
// Gives the files that all ranks have written so far their final names, and prints "wrote ...".
stave_status commit_outputs(run_state *run);
// Opens --data (set 0) or a validation set, with the options as they are.
stave_status open_table_files(stave_job *job, const arguments *args, int set,
                              const stave_options *options, stave_table **table);
// Opens it with its label file and the like, keeps it in `run`, and prints its size.
stave_status open_table(run_state *run, int set);
// Loads the model, unless `model_path` is NULL, and opens the tables. It checks the options first,
// because reading a table may take a long time.
stave_status open_inputs(run_state *run, const char *model_path);
