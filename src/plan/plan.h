// Estimates the memory and time of a training job on any number of ranks, without running it.
#pragma once

#include "metric/rows.h"

// What planning needs to know about a training job.
typedef struct {
    const stave_options *options;
    const shard *columns; // describes all columns, but has no bins
    int64_t outputs;
    bool from_shape, sparse;
    device_kind kind;
    outputs_kind outputs_kind;
} planned_job;

// The estimate for one number of ranks. The figures are those of the rank with most columns.
typedef struct {
    int64_t ranks;
    int64_t device_bytes, host_bytes; // peak values; a CPU rank has only host bytes
    bool fits;
    bool in_batches; // a level's histograms would not all fit in memory at once

    // What plan_time() works from.
    int64_t cells, bins;    // the cells that a root's histogram reads, and its bins
    int64_t levels, splits; // of a tree
    int64_t together;       // trees that grow side by side

    int64_t collectives, exchanged_bytes; // in all rounds
    double compute_seconds, exchange_seconds;
} rank_plan;

// Each fills in its part of a plan whose `ranks` is set.
stave_status plan_memory(const planned_job *job, rank_plan *plan);
void plan_time(const planned_job *job, rank_plan *plan);
// The seconds that `calls` allreduces take, if they carry `bytes` in all.
double plan_exchange_seconds(const stave_options *options, int64_t ranks, int64_t calls,
                             int64_t bytes);

// As stave_plan().
stave_status plan_describe(table *source, const stave_options *options, char **text);
