// Collects a run's sizes, times and metrics, and writes them as the JSON file of --report.
#pragma once

#include <jansson.h>

#include "stave.h"

typedef struct {
    const char *command;
    int64_t rows, columns, trees, rounds;
    double load_s, prepare_s, boost_s, predict_s;
    json_t *metrics;    // maps each metric's name to an array with its value in each round
    json_t *validation; // an array with an object for each validation set and its metrics
    json_t *trials;     // of a cross-validation, from the best to the worst; or NULL
} run_stats;

// These three return non-zero if memory ran out.
int stats_add_valid_set(run_stats *stats, const char *path, int64_t rows);
int stats_add_metric(run_stats *stats, const stave_metric *metric);
int stats_add_trials(run_stats *stats, const stave_cv_result *result);

// Collective. Each rank whose `path` is not NULL writes a report.
stave_status report_write(stave_job *job, const run_stats *stats, const char *path);
