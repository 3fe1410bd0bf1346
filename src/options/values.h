// The struct that holds the parsed value of every option. table.c defines the options themselves.
#pragma once

#include "base/status.h"
#include "options/objectives.h"

typedef enum { GROW_BY_DEPTH, GROW_BY_LEAF } grow_policy;
typedef enum { SAMPLING_UNIFORM, SAMPLING_GOSS } sampling_kind;
typedef enum { WANT_ANY_DEVICE, WANT_CPU, WANT_CUDA } device_option;
typedef enum { WANT_ANY_TRANSPORT, WANT_MPI, WANT_NCCL } transport_option;
typedef enum { TOGGLE_AUTO, TOGGLE_YES, TOGGLE_NO } toggle_option;
typedef enum { HEADER_INFER = TOGGLE_AUTO, HEADER_YES, HEADER_NO } header_option;
typedef enum {
    UNMATCHED_AUTO,
    UNMATCHED_DROP,
    UNMATCHED_ERROR,
    UNMATCHED_MISSING
} unmatched_option;
typedef enum {
    MISSING_LABELS_AUTO,
    MISSING_LABELS_DROP,
    MISSING_LABELS_ERROR
} missing_labels_option;
typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_DOT } text_format_option;
typedef enum { SPLIT_AUTO, SPLIT_ROWS, SPLIT_COLUMNS } split_option;
typedef enum { KEY_BITS_2048, KEY_BITS_3072 } key_bits_option;

enum { MAX_BINS = 65536, MAX_LEAVES = 1 << 17, MAX_OPTIONS = 192 };
enum { MAX_FOLDS = 1000, MAX_TRIALS = 100000 };
enum { OPTION_AUTO = INT32_MIN }; // the value of a number whose default is "auto", until it is set

enum { MAX_LISTED_NUMBERS = 256 };

// The numbers of an option that was given several, ascending. Its own field has the first of them.
typedef struct {
    int64_t count; // 0 if the option has one number
    double items[MAX_LISTED_NUMBERS];
} number_list;

struct stave_options {
    // Reading a file. Text is owned, and NULL where it was not given.
    char *label, *weight, *id; // a column's name, or its index from 0
    char *group, *margin, *fold;
    char *event, *label_lower_bound, *label_upper_bound;
    char *label_file, *weight_file, *group_file, *margin_file;
    char *ignore, *categorical, *numeric; // comma-separated columns
    char *only, *only_rows;
    int transposed;
    char *missing;   // comma-separated spellings of a missing value
    char *separator; // as typed
    int header;      // a header_option
    int lead;
    int unmatched;      // an unmatched_option
    int missing_labels; // a missing_labels_option
    double max_absent_variants;

    // Training.
    objective_kind objective;
    int64_t rounds, max_depth, max_bins, seed;
    double learning_rate, l2, l1, min_child_weight, min_gain;
    double alpha;            // already copied to the option that it stands for
    double histogram_memory; // MiB a rank; 0 lets the device decide
    int weighted_cuts, rare_values;
    int two_bit; // a toggle_option

    // The shape of trees.
    int grow; // a grow_policy
    int64_t max_leaves, min_leaf_rows;
    double max_leaf_step, path_smoothing;
    char *monotone, *interactions;
    int64_t cat_one_hot, cat_max_left;
    double cat_smoothing, cat_l2;

    // Sampling.
    int sampling; // a sampling_kind
    int64_t subsample_every;
    double subsample, goss_top, goss_other;
    double colsample, colsample_level, colsample_node;

    // Objectives.
    double huber_delta, fair_c, quantile, tweedie_power, positive_weight, base_score;
    int64_t rank_depth, num_class;
    number_list quantiles;
    char *class_weights;
    aft_distribution aft_distribution;
    double aft_scale;

    // Evaluation.
    char *metric, *eval_at;
    int train_metric; // a toggle_option
    int first_metric_only;
    int64_t early_stopping;
    double refit_decay;

    // Cross-validation.
    int64_t folds, fold_seed, trials;
    int stratified; // a toggle_option
    int shuffle;

    // Prediction.
    int output; // a stave_output
    int split;  // a split_option
    char *where;
    int allow_contrib;

    // Describing a model.
    int64_t tree;
    int format; // a text_format_option

    // Planning.
    char *shape;
    int64_t valid_rows, node_ranks;
    double rank_memory, cell_rate, memory_rate, call_overhead;
    double node_latency, node_bandwidth, network_latency, network_bandwidth;

    // The job.
    int federated;
    int device;      // a device_option
    int comm;        // a transport_option
    int64_t threads; // 0 takes this rank's share of the cores
    double timeout;  // seconds

    // Links between organisations.
    char *listen, *identity;
    char *connect, *trust; // comma-separated
    int key_bits;          // a key_bits_option
    int64_t own_trees;

    // What was set, by its place in the table, and what the spelling of it implies.
    bool given[MAX_OPTIONS];
    bool objective_is_lightgbms, leaves_are_lightgbms, bagging_is_off;
};
