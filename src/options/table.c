// Defines every option: its names, type, range, default and help text.
#include "options/table.h"

#include <math.h>

// Sets of commands.
enum {
    PLAN = STAVE_FOR_PLAN,
    TRAIN_ONLY = STAVE_FOR_TRAIN,
    CV = STAVE_FOR_CV,
    VALIDATED = TRAIN_ONLY | PLAN,
    TRAIN = VALIDATED | CV,
    PREDICT = STAVE_FOR_PREDICT,
    EVAL = STAVE_FOR_EVAL,
    REFIT = STAVE_FOR_REFIT,
    CONVERT = STAVE_FOR_CONVERT,
    INSPECT = STAVE_FOR_INSPECT,
    IDENTITY = STAVE_FOR_IDENTITY,
    SERVE = STAVE_FOR_SERVE,
    FITTING = TRAIN | REFIT,
    LABELLED = FITTING | EVAL,
    ALL = LABELLED | PREDICT,
    HAS_MODEL = (ALL & ~PLAN) | CONVERT | INSPECT,
    LINKED = TRAIN_ONLY | PREDICT | EVAL,
    RARE = 0, // no command lists the option in its short help
};

#define FIELD(field) .offset = offsetof(stave_options, field)
#define TEXT(field) .type = OPTION_TEXT, FIELD(field)
#define CHOICE(field) .type = OPTION_CHOICE, FIELD(field)
#define INTEGER(field, from, to) .type = OPTION_INTEGER, FIELD(field), .low = (from), .high = (to)
#define REAL(field, from, to) .type = OPTION_REAL, FIELD(field), .low = (from), .high = (to)

static const char files[] = "Files", reading[] = "Reading a table", training[] = "Training",
                  shape[] = "Tree growth and constraints",
                  categories[] = "Splits on categorical columns",
                  sampling[] = "Row and column sampling",
                  objective[] = "Objective parameters and class weights",
                  evaluation[] = "Metrics, early stopping and refitting",
                  validating[] = "Cross-validation and search", predicting[] = "Prediction",
                  models[] = "Converting and inspecting a model",
                  saving[] = "Checkpoints and saved bins",
                  planning[] = "Estimating memory and time", job[] = "Devices and MPI ranks",
                  links[] = "Training and scoring between organisations";

static const char *const key_sizes[] = {[KEY_BITS_2048] = "2048", [KEY_BITS_3072] = "3072", NULL};
static const char *const distributions[] = {
    [AFT_NORMAL] = "normal", [AFT_LOGISTIC] = "logistic", [AFT_EXTREME] = "extreme", NULL};
static const char *const policies[] = {
    [GROW_BY_DEPTH] = "depth depthwise", [GROW_BY_LEAF] = "leaf leafwise lossguide", NULL};
static const char *const samplings[] = {
    [SAMPLING_UNIFORM] = "uniform bagging", [SAMPLING_GOSS] = "goss", NULL};
static const char *const toggles[] = {
    [TOGGLE_AUTO] = "auto", [TOGGLE_YES] = "yes true 1", [TOGGLE_NO] = "no false 0", NULL};
static const char *const switches[] = {"no false 0", "yes true 1", NULL};
static const char *const outputs[] = {[STAVE_OUTPUT_VALUE] = "value",
                                      [STAVE_OUTPUT_MARGIN] = "margin",
                                      [STAVE_OUTPUT_LEAF] = "leaf",
                                      [STAVE_OUTPUT_CONTRIB] = "contrib contribs shap",
                                      NULL};
static const char *const splits[] = {
    [SPLIT_AUTO] = "auto", [SPLIT_ROWS] = "rows", [SPLIT_COLUMNS] = "columns", NULL};
static const char *const unmatched_rules[] = {[UNMATCHED_AUTO] = "auto",
                                              [UNMATCHED_DROP] = "drop",
                                              [UNMATCHED_ERROR] = "error",
                                              [UNMATCHED_MISSING] = "missing",
                                              NULL};
static const char *const missing_label_rules[] = {[MISSING_LABELS_AUTO] = "auto",
                                                  [MISSING_LABELS_DROP] = "drop",
                                                  [MISSING_LABELS_ERROR] = "error",
                                                  NULL};
static const char *const formats[] = {
    [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", [FORMAT_DOT] = "dot graphviz", NULL};
static const char *const devices[] = {
    [WANT_ANY_DEVICE] = "auto", [WANT_CPU] = "cpu", [WANT_CUDA] = "cuda gpu", NULL};
static const char *const transports[] = {
    [WANT_ANY_TRANSPORT] = "auto", [WANT_MPI] = "mpi", [WANT_NCCL] = "nccl", NULL};

// Each entry starts with a stave_option, whose fields are in this order:
//   name, aliases, heading, a word for the value, default,
//   help text,
//   the commands that take it, when ranks must agree on it, whether only the program has it,
//   its choices in the order of their enum, and the commands whose short help lists it.
// clang-format off
const option_entry option_table[] = {
    {.about = {"data", "train train-data train-data-file data-filename", files, "FILE", "",
      "The table to read: CSV, TSV, LibSVM, Parquet (a file or a folder), .npy or PLINK's .bed. "
      "If the table's columns are in several files, repeat the option or give a pattern "
      "in quotes, such as 'chr*.bed'. With {rank} in the path, as in part-{rank}.csv, each rank "
      "reads its own file of columns.",
      ALL | SERVE, AGREE_NEVER, true, NULL, ALL | SERVE}},
    {.about = {"model", "", files, "FILE", "",
      "The model file, which train writes and the other commands read. If you give it to cv, cv "
      "ends by training a model on all rows with the best options. For the parts of a federated "
      "model, put {rank} in the path. To merge the parts that organisations trained together, "
      "give convert this option once for each.",
      HAS_MODEL | SERVE, AGREE_NEVER, true, NULL, HAS_MODEL | SERVE}},
    {.about = {"out", "output-result predict-result prediction-result name-pred", files, "FILE", "",
      "The file to write: a CSV file of predictions for predict and cv, the new model for refit "
      "and convert, or the private key and its certificate for identity.",
      PREDICT | CV | REFIT | CONVERT | IDENTITY, AGREE_NEVER, true, NULL,
      PREDICT | CV | REFIT | CONVERT | IDENTITY}},
    {.about = {"init-model", "xgb-model", files, "FILE", "",
      "A model to continue training. It gains --rounds more rounds, and the result is written to "
      "--model.",
      TRAIN_ONLY, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"valid", "valid-data valid-data-file valid-filenames test test-data test-data-file",
      files, "FILE", "",
      "A validation table with the same columns as --data. Repeat the option for several tables. "
      "If you give --data N times, give --valid N times for each table, or just once for a single "
      "table.",
      VALIDATED, AGREE_NEVER, true, NULL, VALIDATED}},
    {.about = {"valid-label-file", "", files, "FILE", "",
      "The labels of a validation table, in the same form as --label-file. Give it once for each "
      "--valid, in the same order.",
      VALIDATED, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"valid-weight-file", "", files, "FILE", "",
      "The row weights of a validation table, in the same form as --weight-file. Give it once for "
      "each --valid, in the same order.",
      VALIDATED, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"valid-group-file", "", files, "FILE", "",
      "The query sizes of a validation table, in the same form as --group-file. Give it once for "
      "each --valid, in the same order.",
      VALIDATED, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"valid-margin-file", "", files, "FILE", "",
      "The starting margins of a validation table, in the same form as --margin-file. Give it "
      "once for each --valid, in the same order.",
      VALIDATED, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"valid-only-rows", "", files, "FILE", "",
      "A file that lists the IDs of the rows to keep in a validation table, in the same form as "
      "--only-rows. Give it once for each --valid, in the same order.",
      VALIDATED, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"config", "config-file", files, "FILE", "",
      "A file of options, as key = value lines or a JSON object. The command line overrides it.",
      ALL | SERVE, AGREE_NEVER, true, NULL, TRAIN_ONLY}},
    {.about = {"report", "", files, "FILE", "",
      "Also writes a JSON report of the run: its times, memory use, metrics and the traffic "
      "between ranks.",
      ALL & ~PLAN, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"quiet", "", files, "", "",
      "Prints only warnings and errors.",
      ALL | CONVERT, AGREE_NEVER, true, NULL, HAS_MODEL & ~INSPECT}},

    {.about = {"checkpoint", "", saving, "FILE", "",
      "Saves the state of training to this file every --checkpoint-every rounds, and at the end. "
      "On SIGTERM or SIGUSR1, training finishes its round, saves it and stops.",
      TRAIN_ONLY, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"checkpoint-every", "", saving, "N", "100",
      "The number of rounds between checkpoints.",
      TRAIN_ONLY, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"resume", "", saving, "", "",
      "Continues from the --checkpoint file, if it exists. Without this option, training starts "
      "from round 1, and an existing checkpoint is renamed to FILE.old-N.",
      TRAIN_ONLY, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"save-shard", "", saving, "FILE", "",
      "Saves each rank's binned columns (its shard), so that later jobs can skip reading and "
      "binning. With several ranks, put {rank} in the path. Without --model, train saves the "
      "shards and does nothing more, and the table needs no labels.",
      TRAIN_ONLY | CV, AGREE_NEVER, true, NULL, RARE}},
    {.about = {"load-shard", "", saving, "FILE", "",
      "Trains on the shards that --save-shard wrote, instead of --data. The job needs as many "
      "ranks as the one that saved them. To replace the saved labels, weights and so on, give "
      "--label-file, --weight-file and the like.",
      TRAIN_ONLY | CV, AGREE_NEVER, true, NULL, RARE}},

    {{"label", "label-column", reading, "COLUMN", "",
      "The column to predict, by name or by index from 0. A list of columns, such as a,b, trains "
      "one model that predicts each of them.",
      LABELLED, AGREE_NEVER, false, NULL, LABELLED}, TEXT(label)},
    {{"weight", "weight-column", reading, "COLUMN", "",
      "The column that holds each row's weight.",
      LABELLED, AGREE_NEVER, false, NULL, LABELLED}, TEXT(weight)},
    {{"group", "group-column group-id query-column query query-id", reading, "COLUMN", "",
      "For ranking, the column of each row's query ID.",
      LABELLED, AGREE_NEVER, false, NULL, LABELLED}, TEXT(group)},
    {{"fold", "fold-column", reading, "COLUMN", "",
      "For cv, the column that gives each row's fold, as a number or a string. train does not use "
      "the column as a feature, but --save-shard saves it.",
      TRAIN, AGREE_NEVER, false, NULL, CV}, TEXT(fold)},
    {{"margin", "base-margin init-score", reading, "COLUMNS", "",
      "The column that holds each row's starting margin (XGBoost's base_margin). For several "
      "classes, targets or quantiles, give one column for each, separated by commas.",
      ALL, AGREE_NEVER, false, NULL, RARE}, TEXT(margin)},
    {{"event", "event-column", reading, "COLUMN", "",
      "For survival, the column that is 1 if the event happened at the time in --label, and 0 if "
      "the row was censored then.",
      LABELLED, AGREE_NEVER, false, NULL, RARE}, TEXT(event)},
    {{"label-lower-bound", "", reading, "COLUMN", "",
      "For survival, instead of --label: the column of the earliest time at which the event can "
      "have happened. It is 0 or missing for a left-censored row.",
      LABELLED, AGREE_NEVER, false, NULL, RARE}, TEXT(label_lower_bound)},
    {{"label-upper-bound", "", reading, "COLUMN", "",
      "For survival, with --label-lower-bound: the column of the latest time at which the event "
      "can have happened. It is inf or missing for a right-censored row.",
      LABELLED, AGREE_NEVER, false, NULL, RARE}, TEXT(label_upper_bound)},
    {{"label-file", "", reading, "FILE", "",
      "A file with one label for each row of the table. If you also give --label and --id, the "
      "file is read as a table, such as one of phenotypes: --label names its column of labels, "
      "and its rows are matched to the data's by ID. It may be text, Parquet or .npy, whatever "
      "the data's format.",
      LABELLED, AGREE_NEVER, false, NULL, RARE}, TEXT(label_file)},
    {{"weight-file", "", reading, "FILE", "",
      "A file with one weight for each row of the table, instead of --weight. It may be text, "
      "Parquet or .npy, whatever the table's format.",
      LABELLED, AGREE_NEVER, false, NULL, RARE}, TEXT(weight_file)},
    {{"group-file", "", reading, "FILE", "",
      "For ranking, a file with the number of rows in each query, one number a line, instead of "
      "--group. If the table FILE has no other source of queries, Stave reads FILE.query if it "
      "exists.",
      LABELLED, AGREE_NEVER, false, NULL, RARE}, TEXT(group_file)},
    {{"margin-file", "", reading, "FILE", "",
      "A file with the starting margins of each row of the table, instead of --margin. It may be "
      "text, Parquet or .npy, and has one column for each of the model's outputs.",
      ALL, AGREE_NEVER, false, NULL, RARE}, TEXT(margin_file)},
    {{"id", "", reading, "COLUMN", "",
      "The column of row IDs. It is not a feature, and predict copies it to its output. If the "
      "table is in several files, their rows are matched by this column.",
      ALL | SERVE, AGREE_NEVER, false, NULL, PREDICT | SERVE}, TEXT(id)},
    {{"unmatched", "", reading, "WORD", "auto",
      "What to do with a row whose --id is not in all the files: drop leaves it out, error "
      "stops the job, and missing keeps it with missing values for that file's columns. With "
      "auto, a table with labels, as in training, leaves the row out, and a table without labels "
      "stops with an error.",
      ALL, AGREE_ALWAYS, false, unmatched_rules, RARE}, CHOICE(unmatched)},
    {{"missing-labels", "", reading, "WORD", "auto",
      "What to do with a file's row that has no label: drop leaves it out, and error stops the "
      "job. With auto, it is left out if the labels are joined from --label-file, the data is a "
      "PLINK file, or there are several label columns. Otherwise it is an error.",
      LABELLED, AGREE_ALWAYS, false, missing_label_rules, RARE}, CHOICE(missing_labels)},
    {{"max-absent-variants", "", reading, "X", "0.25",
      "PLINK files may lack some of the variants that a model uses, or list other alleles for "
      "them. Such variants count as missing values. It is an error if they are more than this "
      "share of the variants that the model uses.",
      ALL | SERVE, AGREE_ON_ONE_TABLE, false, NULL, RARE}, REAL(max_absent_variants, 0, 1)},
    {{"lead", "", reading, "", "no",
      "When ranks' files are matched by --id, give this to the rank whose file decides the rows "
      "and their order. By default that is the first rank with labels, or rank 0 if none has "
      "them.",
      ALL, AGREE_NEVER, false, switches, RARE}, CHOICE(lead)},
    {{"ignore", "ignore-column ignore-feature blacklist", reading, "COLUMNS", "",
      "Columns to leave out, separated by commas.",
      ALL | SERVE, AGREE_NEVER, false, NULL, FITTING}, TEXT(ignore)},
    {{"only", "", reading, "COLUMNS", "",
      "The only features to keep, separated by commas. Each item is a column, a pattern such as "
      "'rs*', or a file that lists columns, as for PLINK's --extract.",
      ALL | SERVE, AGREE_NEVER, false, NULL, RARE}, TEXT(only)},
    {{"only-rows", "", reading, "FILE", "",
      "Keeps only the rows whose --id is listed in this file. Each line has one ID, or a family "
      "ID and then the row's ID, as for PLINK's --keep.",
      ALL | SERVE, AGREE_ON_ONE_TABLE, false, NULL, RARE}, TEXT(only_rows)},
    {{"transposed", "", reading, "", "no",
      "Reads a text or .npy file that has a row for each feature, such as a gene, and a column for "
      "each sample. In text, the first line has the samples' IDs, and the first column the "
      "features' names.",
      ALL | SERVE, AGREE_ON_ONE_TABLE, false, switches, RARE}, CHOICE(transposed)},
    {{"categorical",
      "categorical-feature categorical-column cat-feature cat-column categorical-features",
      reading, "COLUMNS", "",
      "Columns to treat as categories, separated by commas. Columns of words are categorical "
      "without this.",
      TRAIN, AGREE_ON_ONE_TABLE, false, NULL, VALIDATED}, TEXT(categorical)},
    {{"numeric", "", reading, "COLUMNS", "",
      "Columns that must hold numbers, separated by commas. A word in one of them is then an "
      "error, and is not read as a category.",
      TRAIN, AGREE_ON_ONE_TABLE, false, NULL, RARE}, TEXT(numeric)},
    {{"header", "has-header", reading, "WORD", "auto",
      "Whether the first line of a text table holds the column names. With auto, Stave infers it "
      "from the first rows.",
      ALL | SERVE, AGREE_ON_ONE_TABLE, false, toggles, RARE}, CHOICE(header)},
    {{"separator", "sep delimiter", reading, "CHAR", "",
      "The character between the cells of a text table, such as ; or the word tab. By default "
      "Stave infers it from the first rows.",
      ALL | SERVE, AGREE_ON_ONE_TABLE, false, NULL, RARE}, TEXT(separator)},
    {{"missing", "", reading, "WORDS", "",
      "The words that mean a missing value, separated by commas. They replace the usual ones, "
      "such as NA, null and ?. An empty cell is always missing. For a .npy file, give one number "
      "instead, such as -127.",
      ALL | SERVE, AGREE_ON_ONE_TABLE, false, NULL, RARE}, TEXT(missing)},

    {{"objective", "objective-type app application loss", training, "NAME", "reg:squarederror",
      "The loss to minimise. An existing model keeps its objective, and another is refused.",
      LABELLED, AGREE_ALWAYS, false, objective_spellings, TRAIN}, CHOICE(objective)},
    {{"rounds",
      "n-estimators num-boost-round num-round num-rounds nrounds num-iterations num-iteration "
      "num-trees num-tree n-iter max-iter",
      training, "N", "100",
      "The number of boosting rounds. Each adds one tree, or one for each output if the model is "
      "multi-class or has several targets or quantiles. In predict, eval and convert, it limits "
      "how many of the model's rounds are used, and by default all are.",
      TRAIN | PREDICT | EVAL | CONVERT, AGREE_ALWAYS, false, NULL, TRAIN},
     INTEGER(rounds, 0, INT32_MAX)},
    {{"learning-rate", "eta shrinkage-rate", training, "X", "0.1",
      "Each leaf value is multiplied by this. refit keeps the model's rate unless you give one.",
      FITTING, AGREE_ALWAYS, false, NULL, FITTING},
     REAL(learning_rate, 0, INFINITY), .above_low = true},
    {{"max-depth", "", training, "N", "auto",
      "The maximum depth of a tree; 0 or -1 means no limit. auto means 6, or no limit if you give "
      "--max-leaves or --grow leaf.",
      TRAIN, AGREE_ALWAYS, false, NULL, TRAIN}, INTEGER(max_depth, -1, INT32_MAX)},
    {{"max-bins", "max-bin", training, "N", "256",
      "The maximum number of histogram bins for a column's values. Missing values get one more "
      "bin. So that all bins fit in one or two bytes, 256 is taken as 255 and 65536 as 65535.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(max_bins, 2, MAX_BINS)},
    {{"weighted-cuts", "", training, "WORD", "yes",
      "Whether the cuts between a column's bins follow the row weights, so that each bin holds "
      "about the same weight. With no, each holds about the same number of rows. Between "
      "organisations it is always no, because the other parties must not learn the weights.",
      TRAIN, AGREE_ALWAYS, false, switches, RARE}, CHOICE(weighted_cuts)},
    {{"rare-values", "", training, "WORD", "yes",
      "A long table's cuts come from a sample of its rows. With yes, Stave also reads every row of "
      "the columns that have few distinct values in the sample, so that rare values get bins of "
      "their own. no saves that pass over the table.",
      TRAIN, AGREE_ALWAYS, false, switches, RARE}, CHOICE(rare_values)},
    {{"l2", "lambda reg-lambda lambda-l2 l2-regularization", training, "X", "1",
      "The L2 penalty on leaf values (XGBoost's lambda).",
      FITTING, AGREE_ALWAYS, false, NULL, FITTING}, REAL(l2, 0, INFINITY)},
    {{"l1", "reg-alpha lambda-l1 l1-regularization", training, "X", "0",
      "The L1 penalty on leaf values (XGBoost's alpha).",
      FITTING, AGREE_ALWAYS, false, NULL, RARE}, REAL(l1, 0, INFINITY)},
    {{"alpha", "", training, "X", "auto",
      "Means what it does in XGBoost or LightGBM, according to how you spell --objective. With a "
      "LightGBM name, it sets --huber-delta for huber and --quantile for quantile, and is refused "
      "for other objectives. With an XGBoost name, which has a colon, or with no --objective, it "
      "sets --l1.",
      FITTING, AGREE_ALWAYS, false, NULL, RARE}, REAL(alpha, 0, INFINITY)},
    {{"min-child-weight",
      "min-sum-hessian-in-leaf min-sum-hessian-per-leaf min-sum-hessian min-hessian",
      training, "X", "1",
      "The minimum sum of hessians in each child of a split.",
      TRAIN, AGREE_ALWAYS, false, NULL, TRAIN}, REAL(min_child_weight, 0, INFINITY)},
    {{"min-gain", "gamma min-split-loss min-gain-to-split min-split-gain", training, "X", "0",
      "A split is made only if its gain is greater than this (XGBoost's gamma).",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(min_gain, 0, INFINITY)},
    {{"seed", "random-state random-seed", training, "N", "0",
      "The random seed, for sampling rows and columns and for rounding gradients to integers.",
      FITTING, AGREE_ALWAYS, false, NULL, TRAIN_ONLY | CV}, INTEGER(seed, 0, INFINITY)},
    {{"histogram-memory", "histogram-pool-size hist-pool-size", training, "MIB", "0",
      "The memory that each rank may use for histograms, in MiB. With 0, Stave chooses it for the "
      "device. It affects speed, and never changes the model.",
      TRAIN, AGREE_NEVER, false, NULL, RARE}, REAL(histogram_memory, 0, 1e9)},
    {{"two-bit", "", training, "WORD", "auto",
      "Whether to use 2 bits a cell, instead of a byte, for columns that have at most three "
      "distinct values, such as genotypes. It never changes the model. With auto, Stave uses 2 "
      "bits if there are many such columns.",
      TRAIN, AGREE_NEVER, false, toggles, RARE}, CHOICE(two_bit)},

    {{"grow", "grow-policy", shape, "WORD", "depth",
      "Which leaves to split first: the shallowest (depth), or those with the highest gain "
      "(leaf).",
      TRAIN, AGREE_ALWAYS, false, policies, VALIDATED}, CHOICE(grow)},
    {{"max-leaves", "num-leaves num-leaf max-leaf max-leaf-nodes", shape, "N", "auto",
      "The maximum number of leaves in a tree; 0 means no limit. auto means 31 with --grow leaf, "
      "and otherwise no limit. LightGBM's spelling, --num-leaves, and its other aliases also turn "
      "on leaf-wise growth unless --grow is given.",
      TRAIN, AGREE_ALWAYS, false, NULL, TRAIN}, INTEGER(max_leaves, 0, MAX_LEAVES)},
    {{"min-leaf-rows",
      "min-data-in-leaf min-data-per-leaf min-data min-child-samples min-samples-leaf",
      shape, "N", "1",
      "The minimum number of rows in a leaf. Rows of weight zero, and rows that sampling left "
      "out, do not count.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(min_leaf_rows, 0, INT32_MAX)},
    {{"max-leaf-step", "max-delta-step max-tree-output max-leaf-output", shape, "X", "0",
      "The maximum absolute value of a leaf, before the learning rate is applied; 0 means no "
      "limit.",
      FITTING, AGREE_ALWAYS, false, NULL, RARE}, REAL(max_leaf_step, 0, INFINITY)},
    {{"path-smoothing", "path-smooth", shape, "X", "0",
      "Shrinks each node's value towards its parent's value, as if the parent's were backed by "
      "this many rows. Nodes with few rows move the most; 0 turns it off.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(path_smoothing, 0, INFINITY)},
    {{"monotone", "monotone-constraints monotone-constraint monotonic-cst mc", shape, "LIST", "",
      "Monotone constraints. With age:+1,debt:-1, the prediction never falls as age rises, and "
      "never rises as debt rises. You may instead list 1, 0 or -1 for every feature, in order.",
      FITTING, AGREE_UNLESS_FEDERATED, false, NULL, RARE}, TEXT(monotone)},
    {{"interactions", "interaction-constraints", shape, "LIST", "",
      "Interaction constraints, as groups of columns. With [a,b],[b,c], a path from a root to a "
      "leaf may split on a and b, or on b and c, but not on both a and c. A column that is in no "
      "group interacts with no other.",
      TRAIN, AGREE_UNLESS_FEDERATED, false, NULL, RARE}, TEXT(interactions)},

    {{"cat-one-hot", "max-cat-to-onehot", categories, "N", "4",
      "If a categorical column has at most this many categories, each split separates one "
      "category from the rest. With more, the categories are sorted by gradient divided by "
      "hessian, and a split cuts that order in two.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(cat_one_hot, 0, MAX_BINS)},
    {{"cat-max-left", "max-cat-threshold", categories, "N", "32",
      "In a split of sorted categories, the maximum number that are taken from one end of the "
      "order and separated from the rest.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(cat_max_left, 1, MAX_BINS)},
    {{"cat-smoothing", "cat-smooth", categories, "X", "10",
      "Added to each category's hessian when categories are sorted by gradient divided by "
      "hessian, so that rare ones stay near the middle of the order.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(cat_smoothing, 0, INFINITY)},
    {{"cat-l2", "", categories, "X", "10",
      "An extra L2 penalty, added to --l2 when computing the gain of a split of sorted "
      "categories.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(cat_l2, 0, INFINITY)},

    {{"sampling", "data-sample-strategy sampling-method", sampling, "WORD", "uniform",
      "How rows are sampled. With uniform, every row has the same chance, which --subsample sets. "
      "With goss (gradient-based one-side sampling), rows with large gradients are kept, and the "
      "others are sampled.",
      TRAIN, AGREE_ALWAYS, false, samplings, RARE}, CHOICE(sampling)},
    {{"subsample", "bagging-fraction sub-row bagging", sampling, "X", "1",
      "The fraction of rows that each round uses.",
      TRAIN, AGREE_ALWAYS, false, NULL, TRAIN}, REAL(subsample, 0, 1), .above_low = true},
    {{"subsample-every", "bagging-freq subsample-freq", sampling, "N", "1",
      "Draws a new sample of rows once in this many rounds.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(subsample_every, 1, INT32_MAX)},
    {{"goss-top", "top-rate", sampling, "X", "0.2",
      "With --sampling goss, the fraction of rows that are kept because they have the largest "
      "gradients.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(goss_top, 0, 1), .above_low = true},
    {{"goss-other", "other-rate", sampling, "X", "0.1",
      "With --sampling goss, the fraction of all rows that are drawn at random from those with "
      "smaller gradients.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(goss_other, 0, 1), .above_low = true},
    {{"colsample", "colsample-bytree feature-fraction sub-feature", sampling, "X", "1",
      "The fraction of columns that each tree may use.",
      TRAIN, AGREE_ALWAYS, false, NULL, TRAIN}, REAL(colsample, 0, 1), .above_low = true},
    {{"colsample-level", "colsample-bylevel", sampling, "X", "1",
      "The fraction of a tree's columns that each level of the tree may use.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(colsample_level, 0, 1), .above_low = true},
    {{"colsample-node",
      "colsample-bynode feature-fraction-bynode sub-feature-bynode",
      sampling, "X", "1",
      "The fraction of a level's columns that each node may use.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(colsample_node, 0, 1), .above_low = true},

    {{"huber-delta", "huber-slope", objective, "X", "1",
      "The size of error, in the label's units, at which the Huber and pseudo-Huber losses change "
      "from quadratic to linear.",
      LABELLED, AGREE_ALWAYS, false, NULL, RARE},
     REAL(huber_delta, 0, INFINITY), .above_low = true},
    {{"fair-c", "", objective, "X", "1",
      "The constant c of the Fair loss, in the label's units. The loss is about quadratic for "
      "smaller errors, and about linear for larger ones.",
      LABELLED, AGREE_ALWAYS, false, NULL, RARE}, REAL(fair_c, 0, INFINITY), .above_low = true},
    {{"quantile", "quantile-alpha", objective, "LIST", "0.5",
      "The quantile that reg:quantileerror predicts, such as 0.9 for the 90th percentile. An "
      "ascending list, such as 0.1,0.5,0.9, gives one model with an output for each.",
      LABELLED, AGREE_ALWAYS, false, NULL, RARE}, REAL(quantile, 0, 1), .above_low = true,
     .below_high = true, .list_offset = offsetof(stave_options, quantiles)},
    {{"tweedie-power", "tweedie-variance-power", objective, "X", "1.5",
      "The variance power of reg:tweedie. At 1 the distribution is Poisson, and near 2 it is "
      "close to gamma.",
      LABELLED, AGREE_ALWAYS, false, NULL, RARE}, REAL(tweedie_power, 1, 2), .below_high = true},
    {{"aft-distribution", "aft-loss-distribution", objective, "WORD", "normal",
      "For survival:aft, the distribution of the noise in the logarithm of the time. The times "
      "are then log-normal, log-logistic or, with extreme, Weibull.",
      LABELLED, AGREE_ALWAYS, false, distributions, RARE}, CHOICE(aft_distribution)},
    {{"aft-scale", "aft-loss-distribution-scale", objective, "X", "1",
      "For survival:aft, the scale of the noise in the logarithm of the time. For the normal "
      "distribution, it is the standard deviation.",
      LABELLED, AGREE_ALWAYS, false, NULL, RARE}, REAL(aft_scale, 0, INFINITY),
     .above_low = true},
    {{"rank-depth", "lambdarank-truncation-level", objective, "N", "30",
      "With rank:ndcg (LambdaRank), a pair of rows counts only if at least one of them is ranked "
      "among the top this many of their query.",
      FITTING, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(rank_depth, 1, INT32_MAX)},
    {{"class-weights", "class-weight", objective, "LIST", "",
      "Multiplies each row's weight by a factor for its class, as in yes:5,no:1. The word "
      "balanced gives every class the same total weight.",
      FITTING, AGREE_UNLESS_FEDERATED, false, NULL, RARE}, TEXT(class_weights)},
    {{"positive-weight", "scale-pos-weight", objective, "X", "1",
      "With binary:logistic, multiplies the weights of the rows of the positive class. That is "
      "the label that sorts last, such as 1 or yes.",
      FITTING, AGREE_ALWAYS, false, NULL, RARE},
     REAL(positive_weight, 0, INFINITY), .above_low = true},
    {{"num-class", "num-classes", objective, "N", "auto",
      "The number of classes. Stave counts them itself, so this only checks the labels. With a "
      "custom objective, it sets the number of outputs, and stave plan needs it for "
      "a multi-class --shape.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(num_class, 1, 10000)},
    {{"base-score", "", objective, "X", "auto",
      "The prediction that boosting starts from, before any tree. auto means the constant with "
      "the least loss on the training rows, or a margin of 0 for ranking, survival:cox and custom "
      "objectives.",
      TRAIN, AGREE_ALWAYS, false, NULL, RARE}, REAL(base_score, -INFINITY, INFINITY)},

    {{"metric", "eval-metric metrics metric-types", evaluation, "NAMES", "",
      "The metrics to report, separated by commas: rmse, mae, logloss, error, auc, aucpr, "
      "ndcg@10, map@10 and others. The default is the objective's own metric.",
      TRAIN | EVAL, AGREE_ALWAYS, false, NULL, TRAIN_ONLY | CV | EVAL}, TEXT(metric)},
    {{"eval-at", "ndcg-eval-at ndcg-at map-eval-at map-at", evaluation, "LIST", "",
      "The cut-offs for an ndcg or map metric that has no @. For example, --metric ndcg --eval-at "
      "1,3 reports ndcg@1 and ndcg@3.",
      TRAIN | EVAL, AGREE_ALWAYS, false, NULL, RARE}, TEXT(eval_at)},
    {{"train-metric", "training-metric is-training-metric is-provide-training-metric",
      evaluation, "WORD", "auto",
      "Whether to compute --metric on the training rows too. auto means yes only if there is no "
      "--valid.",
      TRAIN, AGREE_ALWAYS, false, toggles, RARE}, CHOICE(train_metric)},
    {{"early-stopping",
      "early-stopping-rounds early-stopping-round n-iter-no-change",
      evaluation, "N", "0",
      "Stops when the last --metric on the last --valid table has not improved for this many "
      "rounds, and keeps the trees up to the best round; 0 turns it off. cv watches that "
      "metric's mean over the folds.",
      TRAIN, AGREE_ALWAYS, false, NULL, TRAIN_ONLY | CV}, INTEGER(early_stopping, 0, INT32_MAX)},
    {{"first-metric-only", "", evaluation, "WORD", "no",
      "Whether early stopping watches the first --metric instead of the last.",
      TRAIN, AGREE_ALWAYS, false, switches, RARE}, CHOICE(first_metric_only)},
    {{"refit-decay", "refit-decay-rate", evaluation, "X", "0.9",
      "How much of each leaf's old value refit keeps. With 0.9, the new value is 90% of the old "
      "one plus 10% of the value fitted to the new rows.",
      REFIT, AGREE_ALWAYS, false, NULL, REFIT}, REAL(refit_decay, 0, 1)},

    {{"folds", "nfold n-splits", validating, "N", "5",
      "The number of folds. If the rows have queries, each query stays within one fold.",
      CV, AGREE_ALWAYS, false, NULL, CV}, INTEGER(folds, 2, MAX_FOLDS)},
    {{"stratified", "", validating, "WORD", "auto",
      "Whether each fold gets an equal share of each class. auto means yes if there are classes.",
      CV, AGREE_ALWAYS, false, toggles, RARE}, CHOICE(stratified)},
    {{"shuffle", "", validating, "WORD", "yes",
      "Whether rows go to the folds at random. With no, each fold takes consecutive rows.",
      CV, AGREE_ALWAYS, false, switches, RARE}, CHOICE(shuffle)},
    {{"fold-seed", "", validating, "N", "auto",
      "The random seed for the folds and for --trials. auto means the same as --seed.",
      CV, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(fold_seed, 0, INFINITY)},
    {{"trials", "", validating, "N", "0",
      "How many combinations of option values cv tries, chosen at random; 0 means all of them. To "
      "give an option several values, separate them with commas, as in --max-depth 4,6,8.",
      CV, AGREE_ALWAYS, false, NULL, CV}, INTEGER(trials, 0, MAX_TRIALS)},

    {{"output", "", predicting, "WORD", "value",
      "What to write for each row: value is the prediction or probability, margin is the raw "
      "score before the link function, leaf is the leaf reached in each tree, and contrib is each "
      "column's SHAP contribution to the margin.",
      PREDICT, AGREE_ALWAYS, false, outputs, PREDICT}, CHOICE(output)},
    {{"split", "", predicting, "WORD", "auto",
      "Whether ranks divide the work of predicting by rows or by columns. auto means rows if all "
      "ranks read one table, and columns if each has its own file.",
      PREDICT, AGREE_ALWAYS, false, splits, RARE}, CHOICE(split)},
    {{"where", "", predicting, "TEST", "",
      "Writes only the rows whose prediction or margin passes a test, such as 'prediction>0.9'. "
      "The name in the test is a column of the output.",
      PREDICT, AGREE_UNLESS_FEDERATED, false, NULL, PREDICT}, TEXT(where)},
    {.about = {"first-round", "start-iteration start-iteration-predict", predicting, "N", "",
      "The first of the model's rounds to use, counted from 0. Earlier rounds are left out.",
      PREDICT | EVAL | CONVERT, AGREE_NEVER, true, NULL, RARE}},
    {{"allow-contrib", "", predicting, "", "no",
      "In a federated job, gives this party's consent to --output contrib. Every party must "
      "consent, because all then learn which way every row would go at every split.",
      PREDICT, AGREE_NEVER, false, switches, RARE}, CHOICE(allow_contrib)},

    {.about = {"to", "", models, "FORMAT", "",
      "The format to write: stave, xgboost or lightgbm. If --model has {rank} in its path, the "
      "parts of a federated model are merged first.",
      CONVERT, AGREE_NEVER, true, NULL, CONVERT}},
    {{"tree", "", models, "N", "auto",
      "The tree to show, counted from 0. auto shows a summary of the model and its feature "
      "importances instead.",
      INSPECT, AGREE_NEVER, false, NULL, INSPECT}, INTEGER(tree, 0, INT32_MAX)},
    {{"format", "", models, "WORD", "text",
      "The format of the output. dot is Graphviz's language, and is only for one --tree.",
      INSPECT | PLAN, AGREE_NEVER, false, formats, INSPECT | PLAN}, CHOICE(format)},

    {{"shape", "", planning, "ROWSxCOLUMNS", "",
      "Plans for a dense table of this size, such as 2000000x16000, instead of reading --data.",
      PLAN, AGREE_NEVER, false, NULL, PLAN}, TEXT(shape)},
    {{"valid-rows", "", planning, "N", "0",
      "Plans for this many validation rows in total, instead of reading --valid.",
      PLAN, AGREE_NEVER, false, NULL, RARE}, INTEGER(valid_rows, 0, INT32_MAX)},
    {{"rank-memory", "gpu-memory", planning, "GB", "85",
      "The memory that each rank has, in GB: its GPU's, or the host's for a CPU rank.",
      PLAN, AGREE_NEVER, false, NULL, PLAN}, REAL(rank_memory, 0, 1e6), .above_low = true},
    {{"cell-rate", "", planning, "X", "1500",
      "The assumed speed at which a rank builds histograms, in billions of table cells a second. "
      "With --device cpu, the default is 1.5 for each thread.",
      PLAN, AGREE_NEVER, false, NULL, RARE}, REAL(cell_rate, 0, 1e6), .above_low = true},
    {{"memory-rate", "", planning, "X", "1500",
      "The assumed speed of a rank's other passes over memory, in GB/s. With --device cpu, the "
      "default is 5 for each thread.",
      PLAN, AGREE_NEVER, false, NULL, RARE}, REAL(memory_rate, 0, 1e6), .above_low = true},
    {{"node-ranks", "", planning, "N", "8",
      "The number of ranks on each node (machine) of the cluster.",
      PLAN, AGREE_NEVER, false, NULL, PLAN}, INTEGER(node_ranks, 1, 1 << 20)},
    {{"call-overhead", "", planning, "X", "8.4",
      "The assumed time to start one allreduce, in microseconds.",
      PLAN, AGREE_NEVER, false, NULL, RARE}, REAL(call_overhead, 0, 1e6)},
    {{"node-latency", "", planning, "X", "3.4",
      "The assumed latency of one hop between ranks on the same node, in microseconds.",
      PLAN, AGREE_NEVER, false, NULL, RARE}, REAL(node_latency, 0, 1e6)},
    {{"node-bandwidth", "", planning, "X", "450",
      "The assumed bandwidth between ranks on the same node, in GB/s each way.",
      PLAN, AGREE_NEVER, false, NULL, RARE}, REAL(node_bandwidth, 0, 1e6), .above_low = true},
    {{"network-latency", "", planning, "X", "9.6",
      "The assumed latency of one hop between nodes, in microseconds.",
      PLAN, AGREE_NEVER, false, NULL, RARE}, REAL(network_latency, 0, 1e6)},
    {{"network-bandwidth", "", planning, "X", "50",
      "The assumed bandwidth between nodes, in GB/s each way.",
      PLAN, AGREE_NEVER, false, NULL, RARE}, REAL(network_bandwidth, 0, 1e6), .above_low = true},

    {{"listen", "", links, "HOST:PORT", "",
      "Waits at this address for other organisations to connect, as in 0.0.0.0:7400 or "
      "[::]:7400. Port 0 takes a free port, and prints it.",
      LINKED | SERVE, AGREE_NEVER, false, NULL, SERVE}, TEXT(listen)},
    {{"connect", "", links, "HOST:PORT", "",
      "Connects to another organisation that listens at this address, and retries until "
      "--timeout. For several, repeat the option or separate them with commas.",
      LINKED | SERVE, AGREE_NEVER, false, NULL, SERVE}, TEXT(connect)},
    {{"identity", "", links, "FILE", "",
      "This organisation's private key and certificate, as stave identity wrote them.",
      LINKED | SERVE, AGREE_NEVER, false, NULL, SERVE}, TEXT(identity)},
    {{"trust", "", links, "FINGERPRINT", "",
      "The fingerprint of another organisation's identity. No other is accepted. For several, "
      "repeat the option or separate them with commas: the label holder's order is the order of "
      "their columns in the model.",
      LINKED | SERVE, AGREE_NEVER, false, NULL, SERVE}, TEXT(trust)},
    {{"key-bits", "", links, "N", "2048",
      "The size of the Paillier key under which the label holder encrypts the gradients.",
      TRAIN_ONLY, AGREE_ALWAYS, false, key_sizes, RARE}, CHOICE(key_bits)},
    {{"own-trees", "", links, "N", "0",
      "Grows the first N trees from the label holder's columns alone. The rows that share a node "
      "in the first trees say most about the labels.",
      TRAIN_ONLY, AGREE_ALWAYS, false, NULL, RARE}, INTEGER(own_trees, 0, INT32_MAX)},

    {{"federated", "", job, "", "no",
      "Treats each rank as a separate party, which reads only its own file and keeps only its own "
      "part of the model. Gradients are not encrypted, and reveal the labels to the other "
      "parties.",
      TRAIN_ONLY | PREDICT | EVAL, AGREE_NEVER, false, switches, RARE}, CHOICE(federated)},
    {{"device", "device-type", job, "WORD", "auto",
      "Where this rank computes. auto uses a GPU if there is one, and otherwise the CPU; cuda "
      "fails without a GPU.",
      ALL | SERVE, AGREE_NEVER, false, devices, ALL}, CHOICE(device)},
    {{"comm", "", job, "WORD", "auto",
      "The library through which ranks exchange data. auto means nccl if every rank has a GPU of "
      "its own, and otherwise mpi.",
      ALL, AGREE_ALWAYS, false, transports, RARE}, CHOICE(comm)},
    {{"threads", "nthread nthreads num-threads num-thread n-jobs", job, "N", "0",
      "The number of CPU threads for this rank. 0 means OMP_NUM_THREADS if it is set, and "
      "otherwise an equal share of the machine's cores.",
      ALL | SERVE, AGREE_NEVER, false, NULL, ALL | SERVE}, INTEGER(threads, 0, 1024)},
    {{"timeout", "", job, "SECONDS", "60",
      "How many seconds to wait for a rank that has stopped answering, before the job fails. A "
      "rank that has not yet started gets 10 seconds more. It also limits the wait for another "
      "organisation that is silent, or cannot be reached.",
      ALL | SERVE, AGREE_ALWAYS, false, NULL, RARE}, REAL(timeout, 0, 1e9), .above_low = true},
};
// clang-format on
const int option_count = sizeof option_table / sizeof *option_table;
_Static_assert(sizeof option_table / sizeof *option_table <= MAX_OPTIONS, "raise MAX_OPTIONS");
