// Stave: gradient-boosted trees, trained and served over column shards.
//
// A program opens a job (its ranks and this rank's device), opens a table, bins it into a shard,
// trains a model on the shard, in one call or round by round with a trainer, and predicts with a
// predictor.
//
// - A function marked "collective" is called by every rank of the job, in the same order. When it
//   fails on one rank it fails on all, and the job is then only good for stave_job_close().
// - No function prints or exits. After a failure, stave_last_error() names the cause.
// - Pointers are to host memory and are not kept after the call, unless a comment says otherwise.
// - A collective function that takes options first compares those that ranks must agree on.
// - In a job opened with the option federated, each rank is a party: its tables, names and error
//   messages stay with it, a model is its part, and only the label holder gets results and metrics.
// - Any number of threads may use one model, and create, use and free predictors of one job at
// once.
//   A job's collective functions are for one thread at a time.
// - A thread that has selected a GPU, as with cudaSetDevice(), still has it selected when a call
//   returns. Callbacks run with the job's GPU selected, as does a thread that had selected none.
// - Every stave_*_free() accepts NULL. Free what a job made, except models, before closing it.
#ifndef STAVE_H
#define STAVE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// ---- Status ----

typedef enum {
    STAVE_OK = 0,
    STAVE_ERROR_USAGE = 1,  // a wrong call: an unknown option, a value out of range
    STAVE_ERROR_INPUT = 2,  // a table or model that cannot be used as it is
    STAVE_ERROR_IO = 3,     // a file that cannot be read or written
    STAVE_ERROR_MEMORY = 4, // host or device memory ran out
    STAVE_ERROR_DEVICE = 5, // no GPU, or CUDA failed
    STAVE_ERROR_COMM = 6,   // MPI or NCCL failed, or a rank stopped answering
    STAVE_ERROR_CALLER = 7, // one of the caller's callbacks returned non-zero
} stave_status;

// The message of the calling thread's latest failure, valid until its next call into Stave.
const char *stave_last_error(void);
// Non-zero on the one process that should show the latest failure, so that a job shows it once.
int stave_shows_last_error(void);
const char *stave_version(void);

// While the calling thread is in a long call (reading, binning, growing trees or predicting), Stave
// calls `should_stop` on that thread, at most once in `seconds`. If it returns non-zero, the call
// fails with STAVE_ERROR_CALLER. The setting lasts until the thread makes another; NULL ends it.
typedef int (*stave_interrupt_fn)(void *context);
void stave_on_interrupt(stave_interrupt_fn should_stop, void *context, double seconds);

// ---- Output files ----

// Fails if a file could not be written at this path, and changes nothing: for use before long work.
stave_status stave_file_check(const char *path);
// The file appears whole or not at all.
stave_status stave_file_write(const char *path, const void *data, size_t bytes);
// Non-zero if two paths lead to one regular file, or would if it were created.
int stave_file_same(const char *first, const char *second);

// ---- Options ----

typedef struct stave_options stave_options;

// Options start at their defaults. Names and values are those of the command line, without "--".
// Those that were set must be able to take effect together: see stave_options_check().
stave_status stave_options_create(stave_options **options);
stave_status stave_options_set(stave_options *options, const char *name, const char *value);
// Returns an option to its default, as if it had never been set.
stave_status stave_options_unset(stave_options *options, const char *name);
void stave_options_free(stave_options *options);

// The commands that take an option, as bits.
enum {
    STAVE_FOR_TRAIN = 1,
    STAVE_FOR_PREDICT = 2,
    STAVE_FOR_EVAL = 4,
    STAVE_FOR_REFIT = 8,
    STAVE_FOR_CONVERT = 16,
    STAVE_FOR_INSPECT = 32,
    STAVE_FOR_PLAN = 64
};

// What an option is, for help and reference pages. The library owns it for the life of the
// process, and may add fields at its end. Text that does not apply is empty, never NULL.
typedef struct {
    const char *name;
    const char *aliases;       // other names for it, separated by spaces
    const char *group;         // a heading; the options of a group are adjacent
    const char *argument;      // a word for its value, such as "FILE"; empty if it takes none
    const char *default_value; // as it would be typed
    const char *help;
    int commands;     // STAVE_FOR_* bits
    int ranks_agree;  // non-zero if ranks that differ on it are refused
    int command_line; // non-zero if it is the program's alone, and stave_options_set() refuses it
    const char *const *choices; // NULL, or each choice's spellings, separated by spaces, then NULL
    int common_for;             // STAVE_FOR_* bits of the commands whose short help lists it
} stave_option;

// The options in the order of the help, from index 0. NULL past the last.
const stave_option *stave_option_at(int index);
// Finds an option by any of its names, in which "_" and "-" are alike.
stave_status stave_option_find(const char *name, const stave_option **option);
// Describes the values that an option accepts, in at most `bytes` bytes with the terminator.
void stave_option_values(const stave_option *option, char *text, size_t bytes);

// ---- Jobs ----

typedef struct stave_job stave_job;

// Collective. Joins the ranks that the launcher started, or runs alone without one, and picks this
// rank's device and the transport. Reads the options federated, device, comm, threads and timeout.
stave_status stave_job_open(const stave_options *options, stave_job **job);
// Collective over the caller's own communicator, which the job duplicates. `communicator` is the
// address of an MPI_Comm, and the caller starts and ends MPI. With NULL this process works alone,
// under a launcher too, and MPI is not touched.
stave_status stave_job_open_on(const void *communicator, const stave_options *options,
                               stave_job **job);
// Collective, and optional. The first step of stave_job_open(): it starts MPI if the launcher
// started other ranks. Only this step has no deadline, so a program may want to time it.
stave_status stave_launcher_join(void);
// Non-zero if the launcher itself started this process, among ranks that may have been given other
// commands, as in "mpirun A : B". They would wait for this process if it opened no job.
int stave_launcher_mixes_commands(void);
int stave_job_rank(const stave_job *job);
int stave_job_ranks(const stave_job *job);
// Collective.
void stave_job_close(stave_job *job);

// Receives each warning, as one line without a line break.
typedef void (*stave_warning_fn)(void *context, const char *message);
void stave_job_on_warning(stave_job *job, stave_warning_fn receive, void *context);

// Collective. Shares the outcome of the caller's own work. If any rank passes a failure, every rank
// returns the lowest such rank's status, with its `message`, which may be stave_last_error().
stave_status stave_job_agree(stave_job *job, stave_status status, const char *message);

// Collective. Refuses ranks that differ on a number, such as how many tables they will open. The
// message calls it `name`.
stave_status stave_job_compare(stave_job *job, const char *name, int64_t value);

// Where a rank runs. The text is valid until the job is closed.
typedef struct {
    const char *host;
    const char *device;      // "cpu" or "cuda"
    const char *device_name; // "CPU", or the card's name
    int64_t ordinal;         // among the GPUs that the rank sees, or -1 on the CPU
    int64_t threads;
    int64_t reserved[4];
} stave_placement;

stave_status stave_job_placement(const stave_job *job, int rank, stave_placement *placement);
// "nccl" or "mpi", or "none" where nothing is exchanged.
const char *stave_job_transport(const stave_job *job);

// Collectives of one kind, and the bytes of this rank's buffers in them.
typedef struct {
    int64_t calls, bytes;
} stave_traffic;

// What a rank has used so far.
typedef struct {
    stave_traffic setup;       // reading, binning and gathering results
    stave_traffic splits;      // choosing splits
    stave_traffic bits;        // decision and missing bit vectors
    int64_t peak_host_bytes;   // the whole process's largest resident size
    int64_t peak_device_bytes; // Stave's own GPU memory; 0 on the CPU
    stave_traffic gradients;   // sent by the label holder of a federated job
    int64_t reserved[6];
} stave_usage;

// Collective. Fills in one stave_usage for each rank. A rank that wants none passes NULL, and if
// all do, no rank sends its figures.
stave_status stave_job_usage(stave_job *job, stave_usage *usage);

// ---- Outputs that appear together ----

// Files that are kept under temporary names until all are written, on all ranks.
typedef struct stave_outputs stave_outputs;

// Until the set is freed, it takes every file that the calling thread writes through Stave, except
// checkpoints, devices and pipes. A thread has one set at a time, and frees it itself.
stave_status stave_outputs_open(stave_outputs **outputs);
// Collective, or with a NULL job for this process alone. Renames the files written so far. If that
// fails on any rank, or two ranks wrote the same file, every rank keeps its earlier files. Agree
// first that all writes succeeded, with stave_job_agree().
stave_status stave_outputs_commit(stave_outputs *outputs, stave_job *job);
// Removes the temporary files. It is for a signal handler that then ends the process, and must not
// run while a file is being added to the set or committed.
void stave_outputs_unlink(const stave_outputs *outputs);
// Discards the files that were not committed.
void stave_outputs_free(stave_outputs *outputs);

// Collective. Counts the ranks that mean to write each of this rank's `count` files, of which this
// rank writes the first `written`. No path leaves its rank. A NULL path, a device or a pipe gets 0.
stave_status stave_file_writers(stave_job *job, const char *const *paths, int count, int written,
                                int *writers);

// ---- Tables ----

typedef enum { STAVE_FLOAT32 = 0, STAVE_FLOAT64 = 1, STAVE_UINT8 = 2, STAVE_INT8 = 3 } stave_type;
typedef enum { STAVE_HOST = 0, STAVE_DEVICE = 1 } stave_memory;

// Consecutive rows of a table. Cell (r, c) is values[r * row_stride + c * column_stride], and NaN
// is missing. The library passes and expects the struct zeroed wherever a field is not set. A cell
// of a categorical column is the category's number, or what stave_model_category() gives for its
// word; any other value counts as missing. Integer categories that float32 would merge become
// words, and a column of those may hold either the integers or the codes: see docs/categories.md.
//
// A batch with `row_starts` is sparse (CSR) and has no strides. Row r has values[i] in column
// column_indices[i] for row_starts[r] <= i < row_starts[r + 1], and zero in the other columns. One
// with `column_starts` (CSC) is the same with rows and columns exchanged.
//
// STAVE_DEVICE memory is that of the rank's GPU, and work that writes it must be complete. A sparse
// batch is copied to the host if it is there, and copied as CSR if it is CSC.
typedef struct {
    const void *values;
    int64_t rows, columns;
    int64_t row_stride, column_stride; // in cells
    stave_type type;
    stave_memory memory;           // of all the batch's arrays
    const int64_t *row_starts;     // one more than the rows
    const int32_t *column_indices; // ascending within a row, with none repeated
    const int64_t *column_starts;
    const int32_t *row_indices;
    int64_t reserved[2]; // zero
} stave_batch;

// A caller's own reader. Stave reads it several times, and each pass must give the same rows. The
// callbacks return zero, or non-zero to fail the job.
typedef struct {
    void *context;
    int (*rewind)(void *context);                   // the next batch starts at row 0
    int (*next)(void *context, stave_batch *batch); // no rows ends the pass; the values stay valid
                                                    // until the next callback
    int64_t columns;
    int64_t rows;             // 0 if unknown, which costs one pass to count them
    const char *const *names; // one a column, or NULL
    int64_t reserved[4];      // zero
} stave_source;

// What each rank passes.
typedef enum {
    STAVE_WHOLE_TABLE = 0, // the same table on every rank; the ranks divide it
    STAVE_OWN_COLUMNS = 1, // this rank's columns of the same rows; columns follow rank order
} stave_layout;

typedef struct stave_table stave_table;

// Collective. Opens a CSV, TSV, LibSVM, Parquet or .npy file; "{rank}" in the path makes it one
// file a rank. Reads the options that describe a file (label, weight, header and so on).
stave_status stave_table_open(stave_job *job, const char *path, const stave_options *options,
                              stave_table **table);
// Collective. The source's context must outlive the table.
stave_status stave_table_from_source(stave_job *job, const stave_source *source,
                                     stave_layout layout, stave_table **table);
// Collective. A table of one batch, whose values must outlive it. `names` may be NULL.
stave_status stave_table_from_batch(stave_job *job, const stave_batch *batch,
                                    const char *const *names, stave_layout layout,
                                    stave_table **table);
struct ArrowArrayStream;
// Collective. A table whose features are the columns of a stream of Arrow's C interface: integers,
// floats, booleans, strings, dates, times, timestamps and dictionaries of those. All but the first
// three are categorical, and a null is missing. It reads and releases the stream, after a failure
// too, and holds the record batches, uncopied, until the table is freed.
stave_status stave_table_from_arrow(stave_job *job, struct ArrowArrayStream *stream,
                                    stave_layout layout, stave_table **table);
// Collective. One value a row, copied. At least one rank passes them; the others may pass NULL.
stave_status stave_table_set_labels(stave_table *table, const double *labels, int64_t rows);
stave_status stave_table_set_weights(stave_table *table, const double *weights, int64_t rows);
// Collective, and likewise. Labels as UTF-8 words, which name the classes as those in a file do.
stave_status stave_table_set_label_words(stave_table *table, const char *const *labels,
                                         int64_t rows);
// Collective, and likewise. The number of rows in each query; a query's rows are adjacent.
stave_status stave_table_set_groups(stave_table *table, const int64_t *sizes, int64_t groups);
// Collective, and likewise. Each row's starting margins, row-major, in place of a model's own.
stave_status stave_table_set_margins(stave_table *table, const double *margins, int64_t rows,
                                     int64_t outputs);
// Collective. The columns, numbered over all ranks, whose values are categories: all that any rank
// lists.
stave_status stave_table_set_categorical(stave_table *table, const int64_t *columns, int64_t count);

// The categories of a column in which the cell k stands for words[k]. Any other cell is missing, as
// is an empty word. Their order, and words that no row has, make no difference to a model.
typedef struct {
    int64_t column;           // among those of this rank's batches
    const char *const *words; // UTF-8
    int64_t count;
} stave_words;

// Collective, with each rank's own lists or none, which are copied. They replace any earlier ones.
// The table must be of a caller's dense batches.
stave_status stave_table_set_words(stave_table *table, const stave_words *lists, int64_t count);
// Says that this rank's batches hold values and not codes, as a data frame does. Where a model has
// the words "1", "2" and "3+", the cell 1 is then the word "1". Files and Arrow tables are read so
// already. In a column where no word spells a number, cells remain codes, with a warning.
stave_status stave_table_match_by_value(stave_table *table);
int64_t stave_table_rows(const stave_table *table);
// The rows of this rank's file, of which a join on IDs may have kept only some.
int64_t stave_table_file_rows(const stave_table *table);
int64_t stave_table_matched_rows(const stave_table *table);
// The rank whose rows a join followed, or -1 if there was none.
int stave_table_lead(const stave_table *table);
int stave_table_has_labels(const stave_table *table);
// Feature columns, over all ranks; but a party has and numbers only its own.
int64_t stave_table_columns(const stave_table *table);
void stave_table_free(stave_table *table);

// ---- Models ----

typedef struct stave_model stave_model;

// Reads Stave's format, XGBoost's JSON or UBJSON, or LightGBM's text.
stave_status stave_model_load(const char *path, stave_model **model);
// The file appears whole or not at all.
stave_status stave_model_save(const stave_model *model, const char *path);
// The same in the format "stave", "xgboost" or "lightgbm".
stave_status stave_model_export(const stave_model *model, const char *format, const char *path);
// Calls `receive` for each thing that a file in that format cannot keep, such as a column's name or
// the need for starting margins. Call it with each export.
stave_status stave_model_export_warnings(const stave_model *model, const char *format,
                                         stave_warning_fn receive, void *context);
// A copy with `rounds` rounds from `first_round` on, or with -1 all from there.
stave_status stave_model_slice(const stave_model *model, int64_t first_round, int64_t rounds,
                               stave_model **slice);
// These two give text that the model owns, or NULL if there is none such.
const char *stave_model_name(const stave_model *model, int64_t column);
const char *stave_model_class(const stave_model *model, int64_t index);
int64_t stave_model_columns(const stave_model *model);
// Margins a row: one a class for softmax and one-against-all, any number for the objective
// "custom", and else 1. A round adds one tree an output.
int64_t stave_model_outputs(const stave_model *model);
int64_t stave_model_trees(const stave_model *model);
// The number of a column's categories; 0 if it holds numbers.
int64_t stave_model_categories(const stave_model *model, int64_t column);
// A category's word, which the model owns, or NULL if it is a number. `cell`, unless NULL, gets the
// value that stands for it in a batch. A model that XGBoost or LightGBM trained on a frame is an
// exception for numbers: `cell` gets the number, but a batch without names holds the frame's code.
const char *stave_model_category(const stave_model *model, int64_t column, int64_t code,
                                 double *cell);
// The number of parties if the model is one party's part, and else 0. Either pointer may be NULL.
int stave_model_parties(const stave_model *model, int *rank, int *holder);
// Makes one ordinary model of all the parts of a federated one, in rank order.
stave_status stave_model_merge(const stave_model *const *parts, int count, stave_model **model);
void stave_model_free(stave_model *model);

// Totals over the splits on a column.
typedef enum {
    STAVE_IMPORTANCE_GAIN,
    STAVE_IMPORTANCE_SPLITS,
    STAVE_IMPORTANCE_COVER
} stave_importance;

// Fills one value a column.
stave_status stave_model_importances(const stave_model *model, stave_importance kind,
                                     double *values);
// What `stave inspect` prints, for free(). Reads the options tree and format.
stave_status stave_model_describe(const stave_model *model, const stave_options *options,
                                  char **text);

// ---- Training ----

// This rank's columns as bins, on its device, with the labels and weights. It can train many times.
typedef struct stave_shard stave_shard;

// Collective. Reads the option max-bins. The table may be freed afterwards.
stave_status stave_shard_build(stave_table *table, const stave_options *options,
                               stave_shard **shard);
// Collective. Each rank writes its own file. The files appear together and whole, or not at all.
stave_status stave_shard_save(const stave_shard *shard, const char *path);
// Collective. Each rank reads the file that the same rank of as many wrote, on any device. Refuses
// a max-bins that was set and differs.
stave_status stave_shard_load(stave_job *job, const char *path, const stave_options *options,
                              stave_shard **shard);
int64_t stave_shard_rows(const stave_shard *shard);
int64_t stave_shard_columns(const stave_shard *shard);
void stave_shard_free(stave_shard *shard);

// What `stave plan` prints, for free(): the memory, traffic and time of training with these
// options. `table` is one of a job of one rank, or NULL to go by the option shape.
stave_status stave_plan(stave_table *table, const stave_options *options, char **text);

// Refuses options that could not take effect together, as training, evaluating and refitting do,
// but before any table is read. `model` is the one to start from, or NULL.
stave_status stave_options_check(const stave_options *options, const stave_model *model,
                                 int64_t validation_sets);

// One metric on one set of rows.
typedef struct {
    const char *name; // such as "auc" or "ndcg@10"
    double value;
    int64_t set;          // 0 for the training rows, then the validation sets from 1
    int higher_is_better; // or else lower
    int watched;          // non-zero if early stopping goes by it
    int64_t reserved[4];
} stave_metric;

// The library owns this struct, and may add fields at its end. It is valid until the next call on
// the trainer. All but `seconds` is the same on every rank, except that a party without labels
// has no metrics.
typedef struct {
    int64_t round, rounds; // the model's rounds now, and after those that were asked for
    const char *metric;    // the objective's loss, or NULL for ranking and "custom"
    double value;          // that loss on the training rows after this round
    double seconds;        // since the first round's start

    const stave_metric *metrics; // that loss and every other metric, set by set
    int64_t metric_count;
    int64_t best_round; // the rounds that early stopping would keep; without it, `round`
    int finished;       // non-zero once the rounds are done, or early stopping says to stop
    double best_value;  // the watched metric at `best_round`; NaN without early stopping or labels
} stave_progress;

// Called on each rank after each round. Non-zero fails the training on all ranks.
typedef int (*stave_progress_fn)(void *context, const stave_progress *progress);

// Collective. Every rank gets the same model. `report` may be NULL.
stave_status stave_train(stave_shard *shard, const stave_options *options, stave_progress_fn report,
                         void *context, stave_model **model);

// ---- Training round by round ----

// A training in progress. It copies its options. All its functions are collective, but for
// stave_trainer_margins() and stave_trainer_free(), and after a failure it can only be freed.
typedef struct stave_trainer stave_trainer;

// Starts a model. The shard must outlive the trainer.
stave_status stave_trainer_create(stave_shard *shard, const stave_options *options,
                                  stave_trainer **trainer);
// Goes on from a copy of `model`, with its objective. It bins the table, which must have the
// model's columns in the model's order, and may be freed afterwards.
stave_status stave_trainer_continue(const stave_model *model, stave_table *table,
                                    const stave_options *options, stave_trainer **trainer);
void stave_trainer_free(stave_trainer *trainer);

// Adds the next validation set, whose columns are found as prediction finds them. The table must
// outlive the trainer.
stave_status stave_trainer_add_validation(stave_trainer *trainer, stave_table *table);
// Later rounds use these options. The objective cannot change.
stave_status stave_trainer_set_options(stave_trainer *trainer, const stave_options *options);
// Later rounds learn from this table, as they would after stave_trainer_continue().
stave_status stave_trainer_set_table(stave_trainer *trainer, stave_table *table);

// The first and second derivatives of a caller's loss by each margin of the training rows. They are
// finite and the same on every rank, and no hessian is below zero. Stave applies the row weights.
typedef struct {
    const void *gradients, *hessians; // [outputs][rows], as the margins are
    int64_t rows, outputs;
    stave_type type;
    stave_memory memory; // work that writes STAVE_DEVICE memory must be complete
    int row_major;       // non-zero for [rows][outputs]
    int64_t reserved[4]; // zero
} stave_gradients;

// Adds one round, even if training has finished. `own` is NULL for the objective's gradients, and
// `progress` may be NULL.
stave_status stave_trainer_step(stave_trainer *trainer, const stave_gradients *own,
                                const stave_progress **progress);
// Where training stands. Before the first round, its metrics have no values.
stave_status stave_trainer_progress(stave_trainer *trainer, const stave_progress **progress);
// Adds rounds until training has finished. `report` may be NULL.
stave_status stave_trainer_run(stave_trainer *trainer, stave_progress_fn report, void *context);

// Copies a set's present margins, [outputs][rows], into `count` doubles. They are complete on
// return. Sets are numbered as in stave_metric.
stave_status stave_trainer_margins(stave_trainer *trainer, int64_t set, stave_memory memory,
                                   double *margins, int64_t count);
// A copy of the model, the same on every rank, up to the best round. Training may go on.
stave_status stave_trainer_model(stave_trainer *trainer, stave_model **model);

// Rank 0 writes a checkpoint, which appears whole or not at all, and also loads as a model.
stave_status stave_trainer_save(stave_trainer *trainer, const char *path);
// Goes on from rank 0's checkpoint if that exists, and sets `rounds` to its rounds, or else to -1.
// The trainer has had no round, and has the data, sets and options of the one that saved it, but
// for the option rounds.
stave_status stave_trainer_resume(stave_trainer *trainer, const char *path, int64_t *rounds);

// ---- Evaluating and refitting ----

// The metric is valid during the call. Non-zero fails the evaluation on all ranks.
typedef int (*stave_metric_fn)(void *context, const stave_metric *metric);

// Collective. Hands each metric of the model on a labelled table to `receive`, on each rank that
// has one. Reads the option metric.
stave_status stave_evaluate(const stave_model *model, stave_table *table,
                            const stave_options *options, stave_metric_fn receive, void *context);
// Collective. Makes a model with the same splits, whose leaf values are moved towards those that a
// labelled table gives. Reads the option refit-decay, and those that shape a leaf's value.
stave_status stave_refit(const stave_model *model, stave_table *table, const stave_options *options,
                         stave_model **refitted);

// ---- Prediction ----

typedef enum {
    STAVE_OUTPUT_VALUE = 0,  // double, one an output: the margin through the objective's link
    STAVE_OUTPUT_MARGIN = 1, // double, one an output
    STAVE_OUTPUT_LEAF = 2,   // int32_t, one a tree: the node that the row ends in
    // double: for each output, each column's TreeSHAP value, or each party's total, then the bias
    STAVE_OUTPUT_CONTRIB = 3,
} stave_output;

// A model laid out on a job's device. The model must outlive it. Threads that share one take turns,
// as all do on a GPU; on the CPU, those with one each run side by side.
typedef struct stave_predictor stave_predictor;

stave_status stave_predictor_create(stave_job *job, const stave_model *model,
                                    stave_predictor **predictor);
void stave_predictor_free(stave_predictor *predictor);
// The number of one row's results.
int64_t stave_predictor_width(const stave_predictor *predictor, stave_output output);

// This rank alone scores a batch that has all the model's columns, in the model's order. `out` is
// row-major and lies in the same memory as the batch. It is complete on return.
stave_status stave_predict_batch(stave_predictor *predictor, const stave_batch *batch,
                                 stave_output output, void *out);

// Receives `rows` consecutive rows of results, row-major, in input order. Non-zero fails the
// prediction. It must not use the predictor.
typedef int (*stave_results_fn)(void *context, int64_t first_row, int64_t rows,
                                const void *results);

// Collective. Scores a table and hands the results to rank 0's `receive`. Reads the options output,
// split, where and allow-contrib.
stave_status stave_predict_table(stave_predictor *predictor, stave_table *table,
                                 const stave_options *options, stave_results_fn receive,
                                 void *context);
// Collective. The same, with rank 0 writing a CSV file that appears whole or not at all.
stave_status stave_predict_to_file(stave_predictor *predictor, stave_table *table,
                                   const stave_options *options, const char *path);

// ---- Selecting rows ----

// The rows of an array whose value in one column passes a test.
typedef struct stave_selection stave_selection;

// Finds and counts them. `values` is [rows][width], in the memory of the job's device, as
// stave_predict_batch() leaves it, and must outlive the selection. `test` is as in ">0.9", with
// <, <=, >, >=, == or !=.
stave_status stave_selection_create(stave_job *job, const double *values, int64_t rows,
                                    int64_t width, int64_t column, const char *test,
                                    stave_selection **selection);
int64_t stave_selection_rows(const stave_selection *selection);
// Copies a page of `count` selected rows, from the `first` of them on, in input order: their row
// numbers, and their values as [count][width]. Either may be NULL. On a GPU, each is in device or
// pinned host memory. They are complete on return.
stave_status stave_selection_fetch(const stave_selection *selection, int64_t first, int64_t count,
                                   int64_t *row_numbers, double *values);
void stave_selection_free(stave_selection *selection);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
