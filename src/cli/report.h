// The figures of a run, and the JSON file that --report makes of them.
#pragma once

#include <jansson.h>

#include "stave.h"

typedef struct {
    const char *command;
    int64_t rows, columns, trees, rounds;
    double load_s, prepare_s, boost_s, predict_s;
    json_t *metrics;    // an array of values by round, under each metric's name
    json_t *validation; // an object for each set, with its own metrics
} run_figures;

// These two return non-zero if memory ran out.
int figures_add_set(run_figures *figures, const char *path, int64_t rows);
int figures_add_metric(run_figures *figures, const stave_metric *metric);

// Collective. Each rank whose `path` is not NULL writes a report.
stave_status report_write(stave_job *job, const run_figures *figures, const char *path);
