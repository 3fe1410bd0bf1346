// What a predictor holds: the model on its device, and buffers that it keeps from call to call.
#pragma once

#include <pthread.h>

#include "base/device/staging.h"
#include "predict/contrib/contrib.h"
#include "predict/large_integers.h"

struct stave_predictor {
    pthread_mutex_t turn; // a lock, so that threads that share the predictor take turns
    // Counts the threads that hold or await `turn`, in its low bits. The bits above those are their
    // process's fork_depth().
    _Atomic int64_t users;
    comm *ranks;
    device *dev;
    const predict_ops *ops;
    const forest *model;
    forest_layout layout;
    used_features map;
    contrib_plan contribs;    // the first call that needs it builds it
    integer_columns integers; // likewise
    lookup_cache lookups;     // likewise
    // For an imported model with `codes`: a second model and predictor, for arrays whose categories
    // are given as codes. They are created for the first such array.
    forest *coded_model;
    struct stave_predictor *coded;

    // Buffers for a piece of rows from the host. The first call that needs them allocates them.
    stage cells;
    void *results; // device memory
    int64_t result_bytes;
    sparse_rows read, piece, sent; // the last is a GPU's copy of the piece

    // Tests set these to reach every path with small tables.
    walk_variant wanted_variant, latest_variant;
    bool bits_on_one_rank, always_sparse;
    int64_t most_piece_rows;
};
