// What the user asked the program to do: the command, and the options that the library does not
// hold.
#pragma once

#include <limits.h>

#include "cli/parse/setting_list.h"

typedef enum {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_HELP_ALL,
    ACTION_OPTIONS_PAGE,
    ACTION_VERSION
} program_action;

enum { MAX_VALID_SETS = 64, MAX_PARTS = 256, MAX_PATHS = 512, EXIT_USAGE = 2 };
// The kinds of file that may go with a table's data: --label-file, --weight-file and so on.
enum { FILE_LABELS, FILE_WEIGHTS, FILE_GROUPS, FILE_MARGINS, FILE_ROWS, TABLE_FILES };

// The values of --data, or of --valid.
typedef struct {
    const char *items[MAX_PATHS];
    int count;
} path_list;

// The strings point into `settings`, and are NULL for options that were not given.
typedef struct {
    program_action action;
    int command; // a STAVE_FOR_* bit, or 0 if none was named
    const char *model, *out, *report, *init_model, *config;
    const char *checkpoint, *save_shard, *load_shard, *to;
    const char *parts[MAX_PARTS]; // for convert, each --model; `model` is the first
    int part_count;
    int64_t checkpoint_every;
    int64_t first_round, rounds; // which of a loaded model's rounds to use; -1 is all
    path_list data, valid;
    const char *tables[1 + MAX_VALID_SETS][TABLE_FILES]; // for --data, and then each validation set
    int valid_sets;                                      // the number of validation sets
    bool quiet, federated, resume;
    bool linked, listens; // with --listen or --connect, and with --listen
    const char *identity;
    const char *device, *timeout; // as the user wrote them
    setting_list settings;
} arguments;

// Fills in the paths and counts from the settings that were applied, and records any usage error.
// `valid_file_counts` says how many validation files of each kind were given.
void arguments_collect(arguments *args, const int valid_file_counts[TABLE_FILES],
                       stave_options *options);
// Unsets the options with which opening a job would wait for other organisations.
void arguments_drop_links(stave_options *options);
void arguments_free(arguments *args);

// Returns the paths of --data (set 0) or of a validation set, and their number in `*count`.
const char *const *paths_of_table(const arguments *args, int set, int *count);
// Copies `pattern` to `path`, replacing each "{rank}" with the rank's number.
void fill_in_rank(const char *pattern, int rank, char path[PATH_MAX]);
// Returns a command's STAVE_FOR_* bit, or 0 if there is no such command.
int command_named(const char *name);
const char *command_name(int command);
// The name of the option that gives one kind of file for --data (set 0) or for a validation set.
const char *table_file_option(int set, int kind);
