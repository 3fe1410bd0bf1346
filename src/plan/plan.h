// What a training would take on any number of ranks, worked out before it is queued.
#pragma once

#include "data/bin/shard.h"

// A training, as far as planning needs it.
typedef struct {
    const stave_options *options;
    const shard *columns; // an outline of all of them
    int64_t outputs;
    bool from_shape, sparse;
    device_kind kind;
} planned_job;

// For the rank that has most.
typedef struct {
    int64_t ranks;
    int64_t device_bytes, host_bytes; // at their peaks; a CPU rank's are all the host's
    bool fits;
    bool short_pool; // histograms would be made in batches

    // What plan_time() works from.
    int64_t cells, bins;    // that a root's histogram reads, and has
    int64_t levels, splits; // of a tree
    int64_t together;       // trees that grow side by side

    int64_t collectives, exchanged_bytes; // in all rounds
    double compute_seconds, exchange_seconds;
} rank_plan;

// Each fills in its part of a plan whose `ranks` is set.
stave_status plan_memory(const planned_job *job, rank_plan *plan);
void plan_time(const planned_job *job, rank_plan *plan);
// The seconds that so many allreduces take, with so many bytes in all.
double plan_exchange_seconds(const stave_options *options, int64_t ranks, int64_t calls,
                             int64_t bytes);

// As stave_plan().
stave_status plan_describe(table *source, const stave_options *options, char **text);
