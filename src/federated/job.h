// Federated jobs, in which each rank is a party that keeps its columns to itself.
//
// A party reads and bins its table with the ordinary code, on a job of itself alone (comm_alone()),
// so that no collective there can send its data. The files in this folder wrap that code, and send
// what docs/federated.md allows. Training and prediction then reach the other parties through the
// exchange (model/exchange.h), whose operations are in exchange.c.
#pragma once

#include "comm/comm.h"
#include "model/forest.h"

// Makes a job that has just been opened a federated one, if the options ask for that. After a
// failure the job is closed, and `*job` is NULL.
stave_status federated_start(comm **job, const stave_options *options);
bool job_is_federated(const comm *job);

// What an ordinary job can do and a federated job cannot.
typedef enum {
    FEATURE_SHARD_FILES,
    FEATURE_CHECKPOINTS,
    FEATURE_CONTINUING,
    FEATURE_NEW_OPTIONS,
    FEATURE_VIEWS,
    FEATURE_CROSS_VALIDATION,
    JOB_FEATURES
} job_feature;

// Collective. Refuses the feature if the job is federated or has links, and such a job lacks it.
stave_status federated_refuse(comm *job, job_feature feature);
// Not collective. Refuses a model that does not suit the job: another party's part or a whole model
// if the job is federated, and any part if it is not.
stave_status job_check_model(const forest *model, const comm *job);
