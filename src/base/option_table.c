// Each option's names, type, range, default and help.
#include "base/option_table.h"

#include <math.h>

enum { TRAIN = STAVE_FOR_TRAIN, PREDICT = STAVE_FOR_PREDICT, BOTH = TRAIN | PREDICT };

#define FIELD(field) .offset = offsetof(stave_options, field)
#define TEXT(field) .type = OPTION_TEXT, FIELD(field)
#define CHOICE(field) .type = OPTION_CHOICE, FIELD(field)
#define INTEGER(field, from, to) .type = OPTION_INTEGER, FIELD(field), .low = (from), .high = (to)
#define REAL(field, from, to) .type = OPTION_REAL, FIELD(field), .low = (from), .high = (to)

static const char files[] = "Files", reading[] = "Reading a table", training[] = "Training",
                  predicting[] = "Prediction", job[] = "Ranks and devices";

static const char *const objectives[] = {
    [OBJECTIVE_SQUARED_ERROR] = "reg:squarederror reg:linear regression regression_l2 l2 mse "
                                "mean_squared_error l2_root rmse root_mean_squared_error",
    [OBJECTIVE_LOGISTIC] = "binary:logistic binary",
    [OBJECTIVE_SOFTMAX] = "multi:softprob multi:softmax multiclass softmax",
    NULL};
static const char *const headers[] = {
    [HEADER_INFER] = "auto", [HEADER_YES] = "yes true", [HEADER_NO] = "no false", NULL};
static const char *const outputs[] = {[STAVE_OUTPUT_VALUE] = "value",
                                      [STAVE_OUTPUT_MARGIN] = "margin",
                                      [STAVE_OUTPUT_LEAF] = "leaf",
                                      NULL};
static const char *const splits[] = {
    [SPLIT_AUTO] = "auto", [SPLIT_ROWS] = "rows", [SPLIT_COLUMNS] = "columns", NULL};
static const char *const devices[] = {
    [WANT_ANY_DEVICE] = "auto", [WANT_CPU] = "cpu", [WANT_CUDA] = "cuda gpu", NULL};
static const char *const transports[] = {
    [WANT_ANY_TRANSPORT] = "auto", [WANT_MPI] = "mpi", [WANT_NCCL] = "nccl", NULL};

// Each entry opens with: name, aliases, group, argument, default, help, commands, agreement,
// whether it is the command line's alone, and choices in the order of the field's enum.
// clang-format off
const option_entry option_table[] = {
    {.about = {"data", "", files, "FILE", "",
      "The table: CSV, TSV, LibSVM or .npy. With {rank} in the path, each rank reads its own "
      "file of columns.",
      BOTH, AGREE_NEVER, true, NULL}},
    {.about = {"model", "", files, "FILE", "",
      "The model that train writes and predict reads.",
      BOTH, AGREE_NEVER, true, NULL}},
    {.about = {"out", "", files, "FILE", "",
      "The CSV file of predictions to write.",
      PREDICT, AGREE_NEVER, true, NULL}},
    {.about = {"report", "", files, "FILE", "",
      "Also write the run's times, traffic, memory and metrics as JSON.",
      BOTH, AGREE_NEVER, true, NULL}},
    {.about = {"quiet", "", files, "", "",
      "Print only warnings and errors.",
      BOTH, AGREE_NEVER, true, NULL}},

    {{"label", "", reading, "COLUMN", "",
      "The column to learn, by name or by index from 0.",
      TRAIN, AGREE_NEVER, false, NULL}, TEXT(label)},
    {{"weight", "", reading, "COLUMN", "",
      "The column of row weights.",
      TRAIN, AGREE_NEVER, false, NULL}, TEXT(weight)},
    {{"label-file", "", reading, "FILE", "",
      "The labels, one a row, for a .npy table.",
      TRAIN, AGREE_NEVER, false, NULL}, TEXT(label_file)},
    {{"weight-file", "", reading, "FILE", "",
      "The weights, one a row, for a .npy table.",
      TRAIN, AGREE_NEVER, false, NULL}, TEXT(weight_file)},
    {{"id", "", reading, "COLUMN", "",
      "The column of row IDs. It is not a feature, and predict copies it to its output.",
      BOTH, AGREE_NEVER, false, NULL}, TEXT(id)},
    {{"ignore", "", reading, "COLUMNS", "",
      "Columns to leave out, separated by commas.",
      BOTH, AGREE_NEVER, false, NULL}, TEXT(ignore)},
    {{"header", "", reading, "WORD", "auto",
      "Whether the first line names the columns.",
      BOTH, AGREE_ON_ONE_TABLE, false, headers}, CHOICE(header)},
    {{"separator", "sep delimiter", reading, "CHAR", "",
      "The character between cells, in place of the one inferred.",
      BOTH, AGREE_ON_ONE_TABLE, false, NULL}, TEXT(separator)},
    {{"missing", "", reading, "WORDS", "",
      "Spellings of a missing value, separated by commas.",
      BOTH, AGREE_ON_ONE_TABLE, false, NULL}, TEXT(missing)},

    {{"objective", "objective-type application loss", training, "NAME", "reg:squarederror",
      "The loss to minimise.",
      TRAIN, AGREE_ALWAYS, false, objectives}, CHOICE(objective)},
    {{"rounds",
      "n-estimators num-boost-round num-round num-rounds nrounds num-iterations num-iteration "
      "num-trees num-tree n-iter max-iter",
      training, "N", "100",
      "Boosting rounds. Each adds a tree, or one a class for softmax.",
      TRAIN, AGREE_ALWAYS, false, NULL}, INTEGER(rounds, 0, INT32_MAX)},
    {{"learning-rate", "eta shrinkage-rate", training, "X", "0.1",
      "The factor on each leaf value.",
      TRAIN, AGREE_ALWAYS, false, NULL}, REAL(learning_rate, 0, INFINITY), .above_low = true},
    {{"max-depth", "", training, "N", "6",
      "The most splits between a root and a leaf.",
      TRAIN, AGREE_ALWAYS, false, NULL}, INTEGER(max_depth, 1, MAX_DEPTH)},
    {{"max-bins", "max-bin", training, "N", "256",
      "The most bins for a column's values; 256 gives 255. Missing values have one more.",
      TRAIN, AGREE_ALWAYS, false, NULL}, INTEGER(max_bins, 2, MAX_BINS)},
    {{"l2", "lambda reg-lambda lambda-l2 l2-regularization", training, "X", "1",
      "The L2 penalty on leaf values.",
      TRAIN, AGREE_ALWAYS, false, NULL}, REAL(l2, 0, INFINITY)},
    {{"l1", "reg-alpha lambda-l1 l1-regularization", training, "X", "0",
      "The L1 penalty on leaf values.",
      TRAIN, AGREE_ALWAYS, false, NULL}, REAL(l1, 0, INFINITY)},
    {{"min-child-weight",
      "min-sum-hessian-in-leaf min-sum-hessian-per-leaf min-sum-hessian min-hessian",
      training, "X", "1",
      "The least sum of hessians in each child of a split.",
      TRAIN, AGREE_ALWAYS, false, NULL}, REAL(min_child_weight, 0, INFINITY)},
    {{"min-gain", "gamma min-split-loss min-gain-to-split min-split-gain", training, "X", "0",
      "A split must gain more than this.",
      TRAIN, AGREE_ALWAYS, false, NULL}, REAL(min_gain, 0, INFINITY)},
    {{"seed", "random-state random-seed", training, "N", "0",
      "The key of the random draws, such as those that round gradients.",
      TRAIN, AGREE_ALWAYS, false, NULL}, INTEGER(seed, 0, INFINITY)},
    {{"histogram-memory", "histogram-pool-size", training, "MIB", "0",
      "MiB a rank for histograms; 0 lets the device decide. It never changes the model.",
      TRAIN, AGREE_NEVER, false, NULL}, REAL(histogram_memory, 0, 1e9)},

    {{"output", "", predicting, "WORD", "value",
      "What to write: values or probabilities, margins before the link, or each tree's leaf.",
      PREDICT, AGREE_ALWAYS, false, outputs}, CHOICE(output), .refused_choices = "contrib"},
    {{"split", "", predicting, "WORD", "auto",
      "How ranks divide the work. auto is rows for one table, and columns for one file a rank.",
      PREDICT, AGREE_ALWAYS, false, splits}, CHOICE(split)},

    {{"device", "device-type", job, "WORD", "auto",
      "Where this rank computes. auto takes a GPU if there is one; cuda never falls back.",
      BOTH, AGREE_NEVER, false, devices}, CHOICE(device)},
    {{"comm", "", job, "WORD", "auto",
      "The transport. auto is nccl when every rank has a GPU of its own, and otherwise mpi.",
      BOTH, AGREE_ALWAYS, false, transports}, CHOICE(comm)},
    {{"threads", "nthread nthreads num-threads num-thread n-jobs", job, "N", "0",
      "CPU threads for this rank; 0 takes its share of the cores.",
      BOTH, AGREE_NEVER, false, NULL}, INTEGER(threads, 0, 1024)},
    {{"timeout", "", job, "SECONDS", "60",
      "How long to wait for a rank that does not answer.",
      BOTH, AGREE_ALWAYS, false, NULL}, REAL(timeout, 0, 1e9), .above_low = true},
};
// clang-format on
const int option_count = sizeof option_table / sizeof *option_table;

const refused_option refused_options[] = {
    {"valid group categorical numeric grow max-leaves subsample colsample monotone init-model "
     "checkpoint checkpoint-every resume federated early-stopping early-stopping-rounds metric "
     "eval-metric grow-policy num-leaves bagging-fraction feature-fraction colsample-bytree "
     "colsample-bylevel colsample-bynode monotone-constraints categorical-feature "
     "min-data-in-leaf min-child-samples max-delta-step scale-pos-weight base-score",
     "is not supported by this version"},
    {"alpha", "means one thing to XGBoost and another to LightGBM; the L1 penalty is --l1"},
    {"num-class num-classes", "is not needed: the classes are counted from the labels"},
    {"tree-method", "is not needed: trees are always grown from histograms"},
};
const int refused_option_count = sizeof refused_options / sizeof *refused_options;
