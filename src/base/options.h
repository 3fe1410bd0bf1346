// Every option's value, parsed and within its range.
#pragma once

#include "base/status.h"

BEGIN_C

typedef enum { OBJECTIVE_SQUARED_ERROR, OBJECTIVE_LOGISTIC, OBJECTIVE_SOFTMAX } objective_kind;
typedef enum { WANT_ANY_DEVICE, WANT_CPU, WANT_CUDA } device_wish;
typedef enum { WANT_ANY_TRANSPORT, WANT_MPI, WANT_NCCL } transport_wish;
typedef enum { HEADER_INFER, HEADER_YES, HEADER_NO } header_wish;
typedef enum { SPLIT_AUTO, SPLIT_ROWS, SPLIT_COLUMNS } split_wish;

enum { MAX_DEPTH = 30, MAX_BINS = 256 };

struct stave_options {
    // Reading a file. Text is owned, and NULL where it was not given.
    char *label, *weight, *id; // a column's name, or its index from 0
    char *label_file, *weight_file;
    char *ignore;    // comma-separated columns
    char *missing;   // comma-separated spellings of a missing value
    char *separator; // as typed
    int header;      // a header_wish

    // Training.
    int objective; // an objective_kind
    int64_t rounds, max_depth, max_bins, seed;
    double learning_rate, l2, l1, min_child_weight, min_gain;
    double histogram_memory; // MiB a rank; 0 lets the device decide

    // Prediction.
    int output; // a stave_output
    int split;  // a split_wish

    // The job.
    int device;      // a device_wish
    int comm;        // a transport_wish
    int64_t threads; // 0 takes this rank's share of the cores
    double timeout;  // seconds
};

// Sets every default. The options hold no memory until a text option is set.
void options_init(stave_options *options);
stave_status options_set(stave_options *options, const char *name, const char *value);
void options_clear(stave_options *options);

END_C
