// What a predictor holds: the model on its device, and buffers that it keeps from call to call.
#pragma once

#include <pthread.h>

#include "base/device/staging.h"
#include "predict/contrib/contrib.h"
#include "predict/large_integers.h"

struct stave_predictor {
    pthread_mutex_t turn;  // of the threads that share it
    _Atomic int64_t users; // threads that hold or await `turn`, below their process's fork_depth()
    comm *ranks;
    device *dev;
    const predict_ops *ops;
    const forest *model;
    forest_layout layout;
    used_features map;
    contrib_plan contribs;    // the first call that needs it builds it
    integer_columns integers; // likewise
    // For an imported model with `codes`, these score arrays. The first array creates them.
    forest *coded_model;
    struct stave_predictor *coded;

    // Host rows go through these in pieces. The first call that needs them allocates them.
    stage cells;
    void *results; // device memory
    int64_t result_bytes;
    sparse_rows read, piece, sent; // the last is a GPU's copy of the piece

    // Tests set these to reach every path with small tables.
    walk_variant wanted_variant, latest_variant;
    bool bits_on_one_rank, always_sparse;
    int64_t most_piece_rows;
};
