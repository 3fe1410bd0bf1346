// Stave's C API: training and prediction with gradient-boosted trees, in one process or in many.
// These comments are the reference, and docs/c-api.md is a guide with a complete example.
//
// A program opens a job, describes its data as a table, bins the table into a shard, trains a model
// on the shard, and predicts with a predictor. The terms mean the following:
//
// - A job is the set of processes, or of threads, that work together. As in MPI, they are called
//   ranks and are numbered from 0. Each rank computes on one device, which is a GPU or the CPU.
// - A shard is one rank's share of the table's columns, after binning.
// - A word is a category or a class label that is a string.
// - In a job that is opened with the option "federated", each rank is a party, which keeps its
//   tables, column names and error messages to itself. A party's model is only its own part of the
//   whole model. Only the label holder, the party that has the labels, gets predictions and
//   metrics.
//
// These rules apply to all functions:
//
// - A function marked "Collective" must be called by every rank of the job, in the same order. If
//   it fails on one rank it fails on all, and you can then only call stave_job_close() on the job.
// - Some options must be the same on all ranks. A collective function that takes options compares
//   those first, and fails if they differ.
// - No function prints or exits. After a failure, stave_last_error() gives the cause.
// - Pointers are to host memory, and Stave does not keep them after the call, unless a comment says
//   otherwise.
// - Any number of threads may use one model at once, and may create, use and free predictors of one
//   job at once. Only one thread at a time may call a job's collective functions.
// - If your thread has selected a GPU, as with cudaSetDevice(), that GPU is still selected when a
//   call returns. If it had selected none, the job's GPU is left selected. Callbacks run with the
//   job's GPU selected.
// - Every stave_*_free() accepts NULL. Before you close a job, free everything that was made from
//   it, except models.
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
    STAVE_ERROR_CALLER = 7, // one of your callbacks returned non-zero
} stave_status;

// Returns the message of the calling thread's latest failure. The text is valid until that thread's
// next call into Stave.
const char *stave_last_error(void);
// Returns non-zero on the one rank that should print the latest failure, so that a job of many
// ranks prints it only once.
int stave_shows_last_error(void);
// Returns the library's version, as "major.minor.patch".
const char *stave_version(void);

// Lets you stop a long call, such as reading, binning, growing trees or predicting. While the
// calling thread is in such a call, Stave calls `should_stop` on that thread, at most once every
// `seconds`. If it returns non-zero, the long call fails with STAVE_ERROR_CALLER. The setting
// applies to this thread until you replace it. Pass NULL to remove it. `should_stop` must not use
// the objects that the long call is using.
typedef int (*stave_interrupt_fn)(void *context);
void stave_on_interrupt(stave_interrupt_fn should_stop, void *context, double seconds);

// ---- Output files ----

// Fails if a file could not be written at this path. It changes nothing on disk, so call it before
// long work to find a bad path early.
stave_status stave_file_check(const char *path);
// Writes `data` to a file atomically: the file appears complete, or not at all.
stave_status stave_file_write(const char *path, const void *data, size_t bytes);
// Returns non-zero if both paths lead to the same regular file, or would once it is created.
int stave_file_same(const char *first, const char *second);
// Returns non-zero if `file` is one that stave_table_open() would read for `path`, which may be a
// pattern or a folder. Call it before you write to `file`, so as not to overwrite an input.
int stave_file_in_table(const char *file, const char *path);
// The same for the files among the items of `list`, which is a value of the option only.
int stave_file_in_list(const char *file, const char *list);

// ---- Options ----

typedef struct stave_options stave_options;

// Creates a set of options, all at their defaults.
stave_status stave_options_create(stave_options **options);
// Sets an option. Names and values are those of the command line, without "--", as in ("max-depth",
// "8"). The options that you set must be able to take effect together: see stave_options_check().
stave_status stave_options_set(stave_options *options, const char *name, const char *value);
// Resets an option to its default, as if it had never been set.
stave_status stave_options_unset(stave_options *options, const char *name);
void stave_options_free(stave_options *options);

// One bit for each command of the stave program, for stave_option.commands.
enum {
    STAVE_FOR_TRAIN = 1,
    STAVE_FOR_PREDICT = 2,
    STAVE_FOR_EVAL = 4,
    STAVE_FOR_REFIT = 8,
    STAVE_FOR_CONVERT = 16,
    STAVE_FOR_INSPECT = 32,
    STAVE_FOR_PLAN = 64,
    STAVE_FOR_IDENTITY = 128,
    STAVE_FOR_SERVE = 256,
    STAVE_FOR_CV = 512
};

// Describes an option, for help text and reference pages. The library owns the struct for the life
// of the process, and a later release may add fields at its end. A string that does not apply to
// the option is empty, never NULL.
typedef struct {
    const char *name;
    const char *aliases;       // other names for it, separated by spaces
    const char *group;         // its heading in the help; a group's options are adjacent
    const char *argument;      // a placeholder such as "FILE"; empty if it takes no value
    const char *default_value; // as it would be typed
    const char *help;
    int commands;     // the commands that take it, as STAVE_FOR_* bits
    int ranks_agree;  // non-zero if all ranks must give it the same value
    int command_line; // non-zero if only the stave program takes it, not stave_options_set()
    // If the value is one of a fixed set of choices, a NULL-terminated array with a string for each
    // choice, which lists its spellings separated by spaces. Otherwise NULL.
    const char *const *choices;
    // The commands whose short help lists it, as STAVE_FOR_* bits.
    int common_for;
} stave_option;

// Returns the option at `index`, counting from 0 in the order of the help, or NULL after the last.
const stave_option *stave_option_at(int index);
// Finds an option by its name or any of its aliases. "_" and "-" are interchangeable.
stave_status stave_option_find(const char *name, const stave_option **option);
// Writes a description of the values that an option accepts into `text`. It writes at most `bytes`
// bytes, including the terminating NUL.
void stave_option_values(const stave_option *option, char *text, size_t bytes);

// Names a copy of DuckDB's C library, for Stave to load if it needs to read Parquet and does not
// find the one that it was built with. Only the first call counts.
stave_status stave_set_duckdb(const char *path);

// ---- Jobs ----

typedef struct stave_job stave_job;

// Collective. Opens a job of all the processes that the launcher (mpirun or srun) started, or of
// this process alone if there is no launcher. It chooses this rank's device, and whether the ranks
// communicate over NCCL or MPI. Reads the options federated, device, comm, threads and timeout.
// With the option listen or connect, it also waits for other organisations: see "Links" below.
stave_status stave_job_open(const stave_options *options, stave_job **job);
// Collective. Opens a job on your own MPI communicator, which the job duplicates. `communicator` is
// the address of an MPI_Comm, and you initialise and finalise MPI yourself. If it is NULL, this
// process works alone, even under a launcher, and Stave makes no call to MPI.
stave_status stave_job_open_on(const void *communicator, const stave_options *options,
                               stave_job **job);

// Ranks may also be threads of one process, which need no MPI and no launcher. Create a group, have
// each of `ranks` threads open the job with its own rank, from 0, and free the group when all have
// closed it. A group serves one job. The ranks divide the machine's GPUs or cores as processes do.
typedef struct stave_thread_group stave_thread_group;
stave_status stave_thread_group_create(int ranks, stave_thread_group **group);
void stave_thread_group_free(stave_thread_group *group);
// Collective. Opens the group's job as stave_job_open() does, with the calling thread as `rank`.
stave_status stave_job_open_thread(stave_thread_group *group, int rank,
                                   const stave_options *options, stave_job **job);

// Collective. Initialises MPI if the launcher started other ranks. You do not have to call this,
// because it is the first step of stave_job_open(). It is the only step that has no time limit,
// however, so you may want to call it separately and time it from another thread.
stave_status stave_launcher_join(void);
// Returns non-zero if the launcher started this process directly, in a way that lets other ranks
// run different commands, as in "mpirun A : B". If this process then opened no job, those ranks
// would be left waiting for it.
int stave_launcher_mixes_commands(void);
// These return this process's rank, and the number of ranks in the job.
int stave_job_rank(const stave_job *job);
int stave_job_ranks(const stave_job *job);
// Collective. Closes the job and frees it.
void stave_job_close(stave_job *job);

// Receives one warning, as a single line with no line break.
typedef void (*stave_warning_fn)(void *context, const char *message);
// Sets the function that receives the job's warnings.
void stave_job_on_warning(stave_job *job, stave_warning_fn receive, void *context);

// Collective. Tells the other ranks whether your own work succeeded, so that a failure on one rank
// ends all of them. If any rank passes a failure, every rank returns the status and the `message`
// of the lowest rank that failed. You may pass stave_last_error() as the message.
stave_status stave_job_agree(stave_job *job, stave_status status, const char *message);
// Collective. Sets `*any` to 1 if any rank's flag is non-zero, and otherwise to 0. Unlike a failure
// passed to stave_job_agree(), this leaves the links to other organisations open.
stave_status stave_job_any(stave_job *job, int flag, int *any);

// Collective. Fails unless all ranks pass the same `value`, such as the number of tables that they
// are about to open. The error message refers to the value as `name`.
stave_status stave_job_compare(stave_job *job, const char *name, int64_t value);

// Where a rank runs. The strings are valid until the job is closed.
typedef struct {
    const char *host;
    const char *device;      // "cpu" or "cuda"
    const char *device_name; // "CPU", or the card's name
    int64_t ordinal;         // index among the GPUs that the rank sees, or -1 on the CPU
    int64_t threads;
    int64_t reserved[4];
} stave_placement;

stave_status stave_job_placement(const stave_job *job, int rank, stave_placement *placement);
// Returns "nccl" or "mpi", or "none" if the ranks exchange nothing. Threads without NCCL say "mpi".
const char *stave_job_transport(const stave_job *job);

// The number of collective operations of one kind, and the total size of this rank's buffers in
// them.
typedef struct {
    int64_t calls, bytes;
} stave_traffic;

// The network traffic and the memory that a rank has used so far.
typedef struct {
    stave_traffic setup;       // reading, binning and gathering results
    stave_traffic splits;      // choosing splits
    stave_traffic bits;        // bit vectors of which rows go left and which are missing
    int64_t peak_host_bytes;   // the whole process's largest resident size
    int64_t peak_device_bytes; // Stave's own GPU memory; 0 on the CPU
    stave_traffic gradients;   // sent by the label holder of a federated job
    int64_t reserved[6];
} stave_usage;

// Collective. Fills `usage`, an array with one element for each rank. A rank that does not want the
// figures passes NULL. If all ranks pass NULL, no rank sends its figures.
stave_status stave_job_usage(stave_job *job, stave_usage *usage);

// ---- Links between organisations ----
//
// A job that is opened with the option listen or connect, and with identity and trust, is one party
// of several that each run their own program. Separate several values of connect or trust with
// commas. Rank 0 holds the links, and stave_job_close() closes them. Unless the other parties are
// servers, they must all open their tables in the same order, since that matches their rows, and a
// failure of one party's collective function ends them all. See docs/organisations.md.

#define STAVE_FINGERPRINT_BYTES 65 // 64 hexadecimal digits and a NUL

// Writes a new private key and its certificate to a file that only its owner can read. It fails if
// the file exists. `fingerprint` receives the text that other parties give as the option trust.
stave_status stave_identity_create(const char *path, char *fingerprint, size_t bytes);

// Sets the function that receives lines such as "listening on 127.0.0.1:40123", or the reason why a
// connection was dropped. It applies to the jobs and servers that the calling thread starts later,
// which keep it, and may call it from any thread. Pass NULL to remove it.
void stave_on_link_log(stave_warning_fn receive, void *context);

// A job's links, and their traffic so far. Ranks other than 0 get only the count.
typedef struct {
    int64_t count;                      // 0 if the job has none
    int64_t bytes_sent, bytes_received; // of messages, without keep-alives or the overhead of TLS
    int64_t round_trips;                // the most on any one link
    int64_t reserved[4];
} stave_links;

stave_status stave_job_links(const stave_job *job, stave_links *links);

// ---- Outputs that appear together ----

// A set of output files that replace the existing files all together, or not at all. The files are
// kept under temporary names until every rank has written all of its own.
typedef struct stave_outputs stave_outputs;

// Opens a set. Until it is freed, the set collects every file that the calling thread writes
// through Stave, except checkpoints, device files and pipes. A thread can have only one set at a
// time, and the same thread must free it.
stave_status stave_outputs_open(stave_outputs **outputs);
// Collective, unless `job` is NULL, which commits for this process alone. Renames the files that
// have been written so far to their final names. If that fails on any rank, or if two ranks wrote
// the same file, every rank keeps its earlier files. Call stave_job_agree() first, to make sure
// that the writes succeeded on all ranks.
stave_status stave_outputs_commit(stave_outputs *outputs, stave_job *job);
// Deletes the set's temporary files. This is meant for a signal handler that then ends the process.
// It must not run while a file is being added to the set, or while the set is being committed.
void stave_outputs_unlink(const stave_outputs *outputs);
// Frees the set, and discards any files that were not committed.
void stave_outputs_free(stave_outputs *outputs);

// Collective. Detects files that several ranks would write. Each rank passes `count` paths, of
// which it intends to write the first `written`. writers[i] receives the number of ranks that
// intend to write the file at paths[i], or 0 for a NULL path, a device file or a pipe. No path is
// sent to another rank.
stave_status stave_file_writers(stave_job *job, const char *const *paths, int count, int written,
                                int *writers);

// ---- Tables ----

typedef enum { STAVE_FLOAT32 = 0, STAVE_FLOAT64 = 1, STAVE_UINT8 = 2, STAVE_INT8 = 3 } stave_type;
typedef enum { STAVE_HOST = 0, STAVE_DEVICE = 1 } stave_memory;

// An array that holds consecutive rows of a table. Set every field that you do not use to zero.
// When Stave passes you a batch to fill in, it has zeroed the struct already.
//
// In a dense batch, the cell in row r and column c is values[r * row_stride + c * column_stride].
// NaN is a missing value.
//
// A batch that has `row_starts` is sparse (CSR), and has no strides. For each i with row_starts[r]
// <= i < row_starts[r + 1], row r has values[i] in column column_indices[i]. All its other cells
// are zero, not missing. A batch that has `column_starts` (CSC) is the same with rows and columns
// exchanged.
//
// In a categorical column, a cell holds the category itself if the categories are numbers. If they
// are words, it holds the code that stave_model_category() gives for the word. Any other value
// counts as missing. Integer categories that are too large for float32 to tell apart are stored in
// the model as words, and such a column may hold either the integers or the codes: see
// docs/categories.md.
//
// STAVE_DEVICE memory must be on this rank's GPU, and any GPU work that writes it must have
// finished. A sparse batch on the GPU is copied to the host, and a CSC batch is copied into CSR
// form.
typedef struct {
    const void *values;
    int64_t rows, columns;
    int64_t row_stride, column_stride; // in cells, not bytes
    stave_type type;
    stave_memory memory;           // where all the batch's arrays are
    const int64_t *row_starts;     // has rows + 1 elements
    const int32_t *column_indices; // ascending within a row, with none repeated
    const int64_t *column_starts;
    const int32_t *row_indices;
    int64_t reserved[2]; // must be zero
} stave_batch;

// Your own reader, which supplies a table one batch at a time. Stave makes several passes over it,
// and each pass must give the same rows. A callback returns zero on success, or non-zero to fail
// the job.
//
// `rewind` starts a pass, so that the next batch begins at row 0. `next` fills in the next batch,
// whose values must stay valid until the next callback. A batch with no rows ends the pass.
typedef struct {
    void *context;
    int (*rewind)(void *context);
    int (*next)(void *context, stave_batch *batch);
    int64_t columns;
    int64_t rows;             // 0 if unknown, which costs one pass to count them
    const char *const *names; // one for each column, or NULL
    int64_t reserved[4];      // must be zero
} stave_source;

// Which columns each rank passes when it creates a table. With STAVE_OWN_COLUMNS, all ranks pass
// the same rows, and the table's columns are numbered in rank order.
typedef enum {
    STAVE_WHOLE_TABLE = 0, // every rank passes all the columns, and Stave divides them
    STAVE_OWN_COLUMNS = 1, // each rank passes only its own columns
} stave_layout;

typedef struct stave_table stave_table;

// Collective. Opens a CSV, TSV, LibSVM, Parquet, .npy or PLINK .bed file. If the path contains
// "{rank}", each rank replaces that with its number and opens its own file. Reads the options that
// describe a file, such as label, label-file, weight, header, only and only-rows.
stave_status stave_table_open(stave_job *job, const char *path, const stave_options *options,
                              stave_table **table);
// Collective. The same for a table whose columns are in several files, which are joined by the
// option id. In both functions, a path may be a pattern such as "chr*.bed", or a folder of Parquet
// files that each have some of the rows.
stave_status stave_table_open_files(stave_job *job, const char *const *paths, int64_t count,
                                    const stave_options *options, stave_table **table);
// Collective. Creates a table that reads from your callbacks. The source's context must outlive the
// table.
stave_status stave_table_from_source(stave_job *job, const stave_source *source,
                                     stave_layout layout, stave_table **table);
// Collective. Creates a table from one batch, whose values must outlive the table. `names` has one
// name for each column, or is NULL.
stave_status stave_table_from_batch(stave_job *job, const stave_batch *batch,
                                    const char *const *names, stave_layout layout,
                                    stave_table **table);
struct ArrowArrayStream;
// Collective. Creates a table whose features are the columns of a stream of Arrow's C interface.
// Columns of integers, floats and booleans are numeric. Columns of strings, dates, times and
// timestamps are categorical, and so are dictionaries of any of these types. A null is a missing
// value. The function reads the stream and releases it, even if it fails. It keeps the record
// batches, without copying them, until the table is freed.
stave_status stave_table_from_arrow(stave_job *job, struct ArrowArrayStream *stream,
                                    stave_layout layout, stave_table **table);
// Collective. These set the labels and the weights, with one value for each row. The values are
// copied. At least one rank must pass them, and the other ranks may pass NULL. The same rules apply
// to the functions after these two, as far as stave_table_set_margins().
stave_status stave_table_set_labels(stave_table *table, const double *labels, int64_t rows);
stave_status stave_table_set_weights(stave_table *table, const double *weights, int64_t rows);
// Collective. Sets labels that are UTF-8 strings. They become the names of the classes, just as
// string labels in a file do.
stave_status stave_table_set_label_words(stave_table *table, const char *const *labels,
                                         int64_t rows);
// Collective. Sets labels of several columns, such as one for each target. `labels` is row-major,
// and NaN is a missing label. `names` has a name for each column, or is NULL. With one column, this
// is the same as stave_table_set_labels().
stave_status stave_table_set_label_columns(stave_table *table, const double *labels, int64_t rows,
                                           int64_t columns, const char *const *names);
// Collective. Sets the labels of a survival model: each row's time, and 1 if the event happened
// then or 0 if the row was censored.
stave_status stave_table_set_survival(stave_table *table, const double *times, const double *events,
                                      int64_t rows);
// Collective. Sets a survival model's labels as bounds on each row's time. They are equal for an
// event. A lower bound of 0 and an upper bound of INFINITY are open, and so is NaN.
stave_status stave_table_set_label_bounds(stave_table *table, const double *lower,
                                          const double *upper, int64_t rows);
// Collective. Sets the number of rows in each query, for ranking. A query's rows must be adjacent.
stave_status stave_table_set_groups(stave_table *table, const int64_t *sizes, int64_t groups);
// Collective. Sets each row's starting margins, as a row-major [rows][outputs] array. They replace
// the model's base score, as XGBoost's base_margin does.
stave_status stave_table_set_margins(stave_table *table, const double *margins, int64_t rows,
                                     int64_t outputs);
// Collective. Marks columns whose numbers are categories. Columns are numbered across all ranks,
// and a column is categorical if any rank lists it.
stave_status stave_table_set_categorical(stave_table *table, const int64_t *columns, int64_t count);

// The categories of one column, as strings. A cell with the value k stands for words[k]. A cell
// with any other value is missing, and so is one whose word is empty. The order of the words does
// not affect the model, and neither do words that no row uses.
typedef struct {
    int64_t column;           // its index among the columns of this rank's batches
    const char *const *words; // UTF-8
    int64_t count;
} stave_words;

// Collective. Gives the words of categorical columns. Each rank passes the lists for its own
// batches, or passes none. The lists are copied, and replace any that were set before. The table
// must have been created from dense batches, by stave_table_from_batch() or
// stave_table_from_source().
stave_status stave_table_set_words(stave_table *table, const stave_words *lists, int64_t count);
// Declares that this rank's batches hold the categories' own values, as a data frame does, and not
// the model's codes for them. For example, if the model has the words "1", "2" and "3+", the cell 1
// then means the word "1". Files and Arrow tables are always read in this way. If none of a
// column's words is a number, its cells are still read as codes, with a warning.
stave_status stave_table_match_by_value(stave_table *table);
// Makes a number stand for a missing value in this rank's batches, as NaN always does. So integers
// can have gaps, such as the -127 of genotypes, without being copied to floats. It applies to all
// columns but those that have words. It cannot be 0 if the batches are sparse. For a file, use the
// option missing instead.
stave_status stave_table_set_missing(stave_table *table, double missing);
int64_t stave_table_rows(const stave_table *table);
// When files are joined on IDs, these return the number of rows in this rank's file, and the number
// of those that the join matched.
int64_t stave_table_file_rows(const stave_table *table);
int64_t stave_table_matched_rows(const stave_table *table);
// Returns the rank whose file set the order of the rows in a join on IDs, or -1 if there was no
// join.
int stave_table_lead(const stave_table *table);
int stave_table_has_labels(const stave_table *table);
// Returns the labels as a row-major [rows][*columns] array that the table owns, or NULL if it has
// none or they are words.
const double *stave_table_labels(const stave_table *table, int64_t *columns);
// Returns the number of feature columns across all ranks. In a federated job, a party counts and
// numbers only its own columns.
int64_t stave_table_columns(const stave_table *table);
void stave_table_free(stave_table *table);

// ---- Models ----

typedef struct stave_model stave_model;

// Loads a model in Stave's format, XGBoost's JSON or UBJSON, or LightGBM's text format.
stave_status stave_model_load(const char *path, stave_model **model);
// Saves a model in Stave's format. The file appears complete, or not at all.
stave_status stave_model_save(const stave_model *model, const char *path);
// Saves a model as stave_model_save() does, but in the format "stave", "xgboost" or "lightgbm".
stave_status stave_model_export(const stave_model *model, const char *format, const char *path);
// Calls `receive` with a warning for each thing that a file in this format cannot keep, such as a
// column's name, or the fact that the model needs starting margins. Call it after every export.
stave_status stave_model_export_warnings(const stave_model *model, const char *format,
                                         stave_warning_fn receive, void *context);
// Copies `rounds` rounds of a model, starting at `first_round`. If `rounds` is -1, it copies all
// the rounds from there on.
stave_status stave_model_slice(const stave_model *model, int64_t first_round, int64_t rounds,
                               stave_model **slice);
// These return the name of a column and the name of a class, or NULL if there is no such name. The
// model owns the text.
const char *stave_model_name(const stave_model *model, int64_t column);
const char *stave_model_class(const stave_model *model, int64_t index);
int64_t stave_model_columns(const stave_model *model);
// Returns the number of margins for each row. That is the number of classes for softmax and
// one-against-all, the number of targets or quantiles, any number for the objective "custom", and
// otherwise 1. Each round adds one tree for each output.
int64_t stave_model_outputs(const stave_model *model);
// For a model of several targets or quantiles, returns the name of an output: the target's, or one
// such as "quantile_0.1". Otherwise it returns NULL. The model owns the text.
const char *stave_model_output_name(const stave_model *model, int64_t output);
int64_t stave_model_trees(const stave_model *model);
// Returns the name of the model's objective, such as "binary:logistic".
const char *stave_model_objective(const stave_model *model);
// Turns margins into the model's predictions, such as probabilities, in place. `values` is a
// row-major [rows][outputs] array.
stave_status stave_model_link(const stave_model *model, double *values, int64_t rows);
// Returns the number of a column's categories, or 0 if the column is numeric.
int64_t stave_model_categories(const stave_model *model, int64_t column);
// Returns the word of a column's category number `code`, or NULL if that category is a number. The
// model owns the text. Unless `cell` is NULL, it receives the value that stands for the category in
// a batch.
//
// There is one exception, for categories that are numbers in a model that XGBoost or LightGBM
// trained on a data frame. `cell` then receives the number itself, but a batch without column names
// must hold the data frame's code for it.
const char *stave_model_category(const stave_model *model, int64_t column, int64_t code,
                                 double *cell);
// If the model is one party's part of a federated model, returns the number of parties, and gives
// that party's rank and the label holder's rank. Otherwise returns 0. Either pointer may be NULL.
int stave_model_parties(const stave_model *model, int *rank, int *holder);
// Says whether the model is a part of one that organisations trained together, with the option
// listen or connect, and whose. The columns of such a part are only its own party's.
typedef enum { STAVE_NO_PART, STAVE_HOLDER_PART, STAVE_FEATURE_PARTY_PART } stave_part;
stave_part stave_model_part(const stave_model *model);
// Merges all the parts of a model into one ordinary model. Give the parts of a federated job in
// rank order. Parts that organisations trained together may come in any order.
stave_status stave_model_merge(const stave_model *const *parts, int count, stave_model **model);
void stave_model_free(stave_model *model);

// Kinds of feature importance. Each is a total over all the splits on a column.
typedef enum {
    STAVE_IMPORTANCE_GAIN,
    STAVE_IMPORTANCE_SPLITS,
    STAVE_IMPORTANCE_COVER
} stave_importance;

// Fills `values` with one importance for each column.
stave_status stave_model_importances(const stave_model *model, stave_importance kind,
                                     double *values);
// Gives the text that `stave inspect` prints, which you must release with free(). Reads the options
// tree and format.
stave_status stave_model_describe(const stave_model *model, const stave_options *options,
                                  char **text);

// ---- Training ----

// This rank's binned columns, on its device, with the labels and weights. You can train on one
// shard many times.
typedef struct stave_shard stave_shard;

// Collective. Bins a table. Reads the options two-bit, max-bins, weighted-cuts and rare-values.
// Training then refuses values of the last three that would have given other cuts. The table needs
// labels unless the objective is "custom". You may free the table afterwards.
stave_status stave_shard_build(stave_table *table, const stave_options *options,
                               stave_shard **shard);
// Collective. Each rank saves its shard to its own file. Either all the files appear, complete, or
// none does.
stave_status stave_shard_save(const stave_shard *shard, const char *path);
// Collective. Loads saved shards. The job must have as many ranks as the one that saved them, and
// each rank reads the file that the same rank wrote. The devices may differ. It fails if the
// options ask for other cuts than the shards have.
stave_status stave_shard_load(stave_job *job, const char *path, const stave_options *options,
                              stave_shard **shard);
// Collective. Makes a view: a shard that shares this one's bins, but has other labels, weights or
// rows. The shard that has the bins must outlive it. Free it with stave_shard_free().
//
// `labelled` is NULL, or a table with the same rows in the same order. Any labels, weights, queries
// and margins that it has replace the shard's. Its features are ignored, and it may have none. You
// may free it afterwards.
//
// `rows` is NULL, or lists the `count` rows to use, in any order and the same on every rank. All
// others get a weight of zero, so they keep their numbers and get margins, but influence nothing.
stave_status stave_shard_view(const stave_shard *shard, const stave_table *labelled,
                              const int64_t *rows, int64_t count, stave_shard **view);
// Collective. Makes a view from the files that these options name: label-file, weight-file,
// group-file, margin-file and only-rows. If the option label is set too, the label file is a table.
// Its column that the option id names is then matched to the IDs that the shard's own table had. A
// row that gets no label, or that only-rows leaves out, gets a weight of zero.
stave_status stave_shard_view_with_files(const stave_shard *shard, const stave_options *options,
                                         stave_shard **view);
int64_t stave_shard_rows(const stave_shard *shard);
int64_t stave_shard_columns(const stave_shard *shard);
void stave_shard_free(stave_shard *shard);

// Estimates the memory, traffic and time of training with these options. Gives the text that `stave
// plan` prints, which you must release with free(). `table` must belong to a job of one rank. If it
// is NULL, the option shape gives the size of the table.
stave_status stave_plan(stave_table *table, const stave_options *options, char **text);

// Fails if the options cannot take effect together. Training, evaluating and refitting make the
// same check, but this function lets you make it before any table is read. `model` is the model
// that you will start from, or NULL.
stave_status stave_options_check(const stave_options *options, const stave_model *model,
                                 int64_t validation_sets);

// The value of one metric on the training set or on one validation set.
typedef struct {
    const char *name; // such as "auc" or "ndcg@10"
    double value;
    int64_t set;          // 0 for the training rows, then the validation sets from 1
    int higher_is_better; // zero if lower is better
    int watched;          // non-zero if early stopping uses this metric
    int64_t reserved[4];
} stave_metric;

// Returns all the names of a metric, separated by spaces, or NULL if no metric has this name. It is
// reported under the first. Leave out of `name` any "@" and what follows it.
const char *stave_metric_spellings(const char *name);

// The state of training after a round. The library owns this struct, and a later release may add
// fields at its end. It is valid until the next call on the trainer. Every field except `seconds`
// is the same on all ranks, but in a federated job only the label holder has metrics.
typedef struct {
    int64_t round, rounds; // the model's rounds so far, and when all rounds are done
    const char *metric;    // the name of the objective's loss; NULL for ranking and "custom"
    double value;          // that loss on the training rows after this round
    double seconds;        // since the first round's start

    const stave_metric *metrics; // that loss and all other metrics, grouped by set
    int64_t metric_count;
    int64_t best_round; // the rounds that early stopping would keep; `round` if it is off
    int finished;       // non-zero once the rounds are done, or early stopping says to stop
    double best_value;  // the watched metric at `best_round`; NaN without early stopping or labels
    // Non-zero at a feature party when the label holder is about to save a checkpoint. Call
    // stave_trainer_save() before the next step, or the training cannot be resumed from there.
    int wants_checkpoint;
} stave_progress;

// Called on every rank after each round. Returning non-zero makes the training fail on all ranks.
typedef int (*stave_progress_fn)(void *context, const stave_progress *progress);

// Collective. Trains a model, and gives every rank the same model. `report` may be NULL.
stave_status stave_train(stave_shard *shard, const stave_options *options, stave_progress_fn report,
                         void *context, stave_model **model);

// ---- Training round by round ----

// A training in progress, which keeps its own copy of the options. All its functions are
// collective, except stave_trainer_margins(), stave_trainer_row_info() and stave_trainer_free().
// After a failure, you can only free it.
typedef struct stave_trainer stave_trainer;

// Starts training a new model. The shard must outlive the trainer.
stave_status stave_trainer_create(stave_shard *shard, const stave_options *options,
                                  stave_trainer **trainer);
// Starts adding rounds to a copy of `model`, with that model's objective. It bins the table, which
// must have the model's columns in the model's order. You may free the table afterwards.
stave_status stave_trainer_continue(const stave_model *model, stave_table *table,
                                    const stave_options *options, stave_trainer **trainer);
void stave_trainer_free(stave_trainer *trainer);

// Adds a validation set. Its columns are matched to the model's as they are for prediction. The
// table must outlive the trainer.
stave_status stave_trainer_add_validation(stave_trainer *trainer, stave_table *table);
// Adds a validation set that is a view of the training shard, usually of the rows that training
// leaves out. It must have the same starting margins, and must outlive the trainer.
stave_status stave_trainer_add_validation_view(stave_trainer *trainer, const stave_shard *view);
// Changes the options for the rounds that follow. The objective cannot change.
stave_status stave_trainer_set_options(stave_trainer *trainer, const stave_options *options);
// Changes the training data for the rounds that follow, with the same effect as passing the model
// so far and this table to stave_trainer_continue().
stave_status stave_trainer_set_table(stave_trainer *trainer, stave_table *table);

// The first and second derivatives of your own loss, with respect to each margin of the training
// rows. They must be finite and the same on every rank, and no hessian may be negative. Do not
// multiply them by the row weights, because Stave does that.
typedef struct {
    const void *gradients, *hessians; // [outputs][rows], as the margins are
    int64_t rows, outputs;
    stave_type type;
    stave_memory memory; // work that writes STAVE_DEVICE memory must be complete
    int row_major;       // non-zero for [rows][outputs]
    int64_t reserved[4]; // must be zero
} stave_gradients;

// Adds one round, even if training has already finished. Pass your own gradients as `own`, or NULL
// to use the objective's. `progress` may be NULL.
stave_status stave_trainer_step(stave_trainer *trainer, const stave_gradients *own,
                                const stave_progress **progress);
// Gives the current state of training. Before the first round, its metrics have no values.
stave_status stave_trainer_progress(stave_trainer *trainer, const stave_progress **progress);
// Adds rounds until training has finished. `report` may be NULL.
stave_status stave_trainer_run(stave_trainer *trainer, stave_progress_fn report, void *context);

// Copies the current margins of one set of rows into `margins`, an [outputs][rows] array of `count`
// doubles. Set 0 is the training set, and the validation sets are numbered from 1. The copy has
// finished when the function returns.
stave_status stave_trainer_margins(stave_trainer *trainer, int64_t set, stave_memory memory,
                                   double *margins, int64_t count);

// What training knows about a set of rows, apart from their features. The library owns the arrays.
typedef struct {
    int64_t rows;
    const double *labels; // [rows][label_columns], or NULL if they are words or another party's
    int64_t label_columns;
    const float *weights; // NULL if all are 1. A row that a view leaves out has a weight of zero
    const int64_t *group_start; // each query's first row, and then `rows`; NULL without queries
    int64_t groups;
    int64_t reserved[4];
} stave_row_info;

// Describes one set of rows, numbered as for the margins, for your own loss or metric.
stave_status stave_trainer_row_info(stave_trainer *trainer, int64_t set, stave_row_info *info);
// Gives a copy of the model up to the best round, which is the same on every rank. You may continue
// training afterwards.
stave_status stave_trainer_model(stave_trainer *trainer, stave_model **model);

// Saves a checkpoint, which rank 0 writes. The file appears complete, or not at all. It can also be
// loaded as a model.
stave_status stave_trainer_save(stave_trainer *trainer, const char *path);
// Resumes from the checkpoint that rank 0 finds at `path`, and sets `rounds` to the number of
// rounds in it. If the file does not exist, it sets `rounds` to -1. Call this before the trainer's
// first round. The trainer must have the same training data, validation sets and options as the one
// that saved the checkpoint, except that the option rounds may differ.
stave_status stave_trainer_resume(stave_trainer *trainer, const char *path, int64_t *rounds);
// Collective. Call this before you bin the data to resume from a checkpoint. It sets the options
// weighted-cuts and rare-values, unless you have, to the values that the checkpoint was made with.
// If rank 0 finds no file at `path`, it changes nothing.
stave_status stave_options_take_cuts(stave_options *options, stave_job *job, const char *path);

// ---- Cross-validation and search ----
//
// A trial is the cross-validation of one combination of options. Without a search there is one
// trial. The library owns the structs below, and a later release may add fields at the end of
// stave_trial, stave_cv_result and stave_fold.

// One metric after a round, over all the folds.
typedef struct {
    const char *name;
    double mean, deviation; // the standard deviation divides by the number of folds
    const double *by_fold;
    int held_out;         // zero if it is on the rows that each fold's model trains on
    int higher_is_better; // zero if lower is better
    int watched;          // non-zero for the one that stops a trial early and ranks the trials
    int64_t reserved[4];
} stave_cv_metric;

// The state of a trial. Every field except `seconds` is the same on all ranks.
typedef struct {
    int64_t number, trials; // its place in the order of running, from 0, and how many there are
    int64_t option_count;   // the options that are searched, and their values in this trial
    const char *const *names, *const *values;
    int64_t folds;
    int64_t round, rounds; // the rounds so far, and the most that there will be
    int64_t best_round;    // the rounds that early stopping keeps; `round` if it is off
    int finished;
    double seconds; // since its first round's start
    int64_t metric_count;
    const stave_cv_metric *metrics, *best_metrics; // after `round`, and after `best_round`
} stave_trial;

typedef struct {
    const stave_trial *const *trials; // from the best to the worst; a tie goes to the earlier
    int64_t trial_count;
    int64_t rows, outputs;
    // [rows][outputs]. Each row's prediction by the best trial's model that held it out, at the
    // best round.
    const double *predictions;
    const int32_t *folds;     // each row's, from 0
    const stave_model *model; // has no trees, but gives the names of the classes
} stave_cv_result;

// Called on every rank after each round of each trial. Return 0 to go on, or STAVE_END_TRIAL on any
// rank to go to the next trial. Any other value makes the cross-validation fail on all ranks.
enum { STAVE_END_TRIAL = 2 };
typedef int (*stave_trial_fn)(void *context, const stave_trial *trial);

// One fold's model as it is now, for your own objective or metrics.
typedef struct {
    int64_t number; // from 0
    int64_t rows, outputs;
    const int32_t *folds;     // each row's. The rows whose fold is `number` are held out
    const double *margins;    // [outputs][rows] in host memory, of the held-out rows too
    const stave_model *model; // only for stave_model_link()
    const stave_row_info *all_rows;
} stave_fold;

// Both are called on every rank, and must give the same results on all. Return 0, or any other
// value to make the cross-validation fail on all ranks.
//
// This one is called before each round of each fold. It fills two [outputs][rows] arrays, by the
// rules of stave_gradients. They start as zeros, and the held-out rows' values are ignored.
typedef int (*stave_fold_objective_fn)(void *context, const stave_fold *fold, double *gradients,
                                       double *hessians);
// This one is called after each round of each fold. It points `*metrics` at `*count` metrics, which
// must stay valid until the next call, and be the same metrics each time. A metric's `set` is 1 for
// the held-out rows, or 0 for the others. Its `watched` is ignored.
typedef int (*stave_fold_metrics_fn)(void *context, const stave_fold *fold,
                                     const stave_metric **metrics, int64_t *count);

typedef struct stave_cv stave_cv;

// Describes a cross-validation, which keeps its own copy of the options. It reads those of
// training, and folds, stratified, shuffle, fold-seed and trials. A shard whose table was opened
// with the option fold has its own folds, which are used unless the options ask for others.
stave_status stave_cv_create(const stave_options *options, stave_cv **cv);
// Adds a value to try for an option. The trials are all the combinations of the options' values, or
// a sample of them if the option trials is set. All ranks must add the same values, in one order.
stave_status stave_cv_add_value(stave_cv *cv, const char *name, const char *value);
// Gives each row's fold, as any finite number. The values are copied.
stave_status stave_cv_set_folds(stave_cv *cv, const double *folds, int64_t rows);
// Trains with your own gradients. The objective "custom" needs this.
stave_status stave_cv_set_objective(stave_cv *cv, stave_fold_objective_fn objective, void *context);
// Adds your own metrics after those of the option metric. The last on the held-out rows is then the
// one that stops a trial early and ranks the trials, unless the option first-metric-only is set.
stave_status stave_cv_set_metrics(stave_cv *cv, stave_fold_metrics_fn metrics, void *context);
// Fails if any trial's options cannot take effect together. stave_cv_run() makes the same check,
// but this function lets you make it before any table is read.
stave_status stave_cv_check(const stave_cv *cv);
// Collective. Runs the trials on the same folds. You can call it only once for each `cv`, and the
// result is valid until that is freed. `report` may be NULL.
stave_status stave_cv_run(stave_cv *cv, const stave_shard *shard, stave_trial_fn report,
                          void *context, const stave_cv_result **result);
// Collective. Rank 0 writes the result's predictions to a CSV file, with the shard's IDs.
stave_status stave_cv_write_predictions(const stave_cv *cv, const stave_shard *shard,
                                        const char *path);
// Creates options for stave_train(), with the best trial's values and its best number of rounds.
stave_status stave_cv_best_options(const stave_cv *cv, stave_options **options);
void stave_cv_free(stave_cv *cv);

// ---- Evaluating and refitting ----

// Receives one metric, which is valid only during the call. Returning non-zero makes the evaluation
// fail on all ranks.
typedef int (*stave_metric_fn)(void *context, const stave_metric *metric);

// Collective. Evaluates a model on a table that has labels, and passes each metric to `receive` on
// every rank that gives that callback. Reads the option metric.
stave_status stave_evaluate(const stave_model *model, stave_table *table,
                            const stave_options *options, stave_metric_fn receive, void *context);
// Collective. Creates a model with the same splits, but with its leaf values moved towards those
// that fit a new table with labels. Reads the option refit-decay, and the options that affect a
// leaf's value.
stave_status stave_refit(const stave_model *model, stave_table *table, const stave_options *options,
                         stave_model **refitted);

// ---- Prediction ----

typedef enum {
    STAVE_OUTPUT_VALUE = 0,  // a double per output: the prediction, such as a probability
    STAVE_OUTPUT_MARGIN = 1, // a double per output: the raw score
    STAVE_OUTPUT_LEAF = 2,   // an int32_t per tree: the index of the node that the row ends in
    // Doubles. For each output, there is the TreeSHAP value of each column and then the bias. In a
    // federated job, there is one total for each party instead of one value for each column.
    STAVE_OUTPUT_CONTRIB = 3,
} stave_output;

// A model that is prepared for prediction on a job's device. The model must outlive the predictor.
// Threads that share a predictor take turns. Threads that each have their own run in parallel on
// the CPU, but still take turns on a GPU.
typedef struct stave_predictor stave_predictor;

stave_status stave_predictor_create(stave_job *job, const stave_model *model,
                                    stave_predictor **predictor);
void stave_predictor_free(stave_predictor *predictor);
// Returns the number of results for each row.
int64_t stave_predictor_width(const stave_predictor *predictor, stave_output output);

// Predicts on this rank alone, for a batch that has all the model's columns in the model's order.
// `out` is row-major, and must be in host or GPU memory as the batch is. The results are complete
// when the function returns.
stave_status stave_predict_batch(stave_predictor *predictor, const stave_batch *batch,
                                 stave_output output, void *out);
// The same for a batch in which a number stands for a missing value: see stave_table_set_missing().
stave_status stave_predict_batch_with_missing(stave_predictor *predictor, const stave_batch *batch,
                                              double missing, stave_output output, void *out);

// Receives the results for `rows` consecutive rows, as a row-major array. Rows arrive in the order
// of the input. Returning non-zero makes the prediction fail. The callback must not use the
// predictor.
typedef int (*stave_results_fn)(void *context, int64_t first_row, int64_t rows,
                                const void *results);

// Collective. Predicts for a table, and passes the results to `receive` on rank 0, or on the label
// holder in a federated job. Reads the options output, split, where and allow-contrib.
stave_status stave_predict_table(stave_predictor *predictor, stave_table *table,
                                 const stave_options *options, stave_results_fn receive,
                                 void *context);
// Collective. Predicts as stave_predict_table() does, but writes the results to `out`, a row-major
// [rows][width] array in host memory. Rows that the option where leaves out are not written. `out`
// may be NULL on a rank that gets no results.
stave_status stave_predict_to_array(stave_predictor *predictor, stave_table *table,
                                    const stave_options *options, void *out);
// Collective. Predicts as stave_predict_table() does, but writes the results to a CSV file. The
// file appears complete, or not at all.
stave_status stave_predict_to_file(stave_predictor *predictor, stave_table *table,
                                   const stave_options *options, const char *path);

// ---- Selecting rows ----

// The rows of an array whose value in one column passes a test, such as the predictions above 0.9.
typedef struct stave_selection stave_selection;

// Finds and counts the rows whose value in `column` passes `test`. The test is one of <, <=, >, >=,
// == and != followed by a number, as in ">0.9". `values` is a [rows][width] array in the memory of
// the job's device, such as the output of stave_predict_batch(), and must outlive the selection.
stave_status stave_selection_create(stave_job *job, const double *values, int64_t rows,
                                    int64_t width, int64_t column, const char *test,
                                    stave_selection **selection);
int64_t stave_selection_rows(const stave_selection *selection);
// Copies `count` of the selected rows, in the order of the input, after skipping the `first`
// selected rows. `row_numbers` receives their positions in the input, and `values` receives their
// values as a [count][width] array. Either pointer may be NULL. If the job runs on a GPU, each must
// point to GPU memory or pinned host memory. The copy has finished when the function returns.
stave_status stave_selection_fetch(const stave_selection *selection, int64_t first, int64_t count,
                                   int64_t *row_numbers, double *values);
void stave_selection_free(stave_selection *selection);

// ---- Serving another organisation ----
//
// To score with a model that organisations trained together, each feature party calls
// stave_serve(). The label holder opens a job with listen or connect, and calls
// stave_predict_table(), stave_predict_to_file() or stave_evaluate() with its own part, for as many
// tables as it likes. Every table needs IDs: the option id, or stave_table_set_ids().

// Collective. Gives a table in your memory an ID for each row, as the option id does for a file.
// Every rank passes the same IDs. Call it after the table's other setters. In a job with links, it
// matches the rows with those of the other parties or servers, and reads the option unmatched,
// which may drop rows. To train, a table without IDs is matched by position when it is first used,
// or at once if you pass NULL and 0 here.
stave_status stave_table_set_ids(stave_table *table, const char *const *ids, int64_t rows,
                                 const stave_options *options);

// Collective. Answers label holders from a feature party's part and its table, several at a time.
// Reads the options listen, connect, identity, trust and timeout. The table's job must have been
// opened without the first four. It serves until the function that you gave stave_on_interrupt()
// says to stop, and then returns STAVE_OK. A failure of one connection is only logged: see
// stave_on_link_log().
stave_status stave_serve(const stave_model *part, stave_table *table, const stave_options *options);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
