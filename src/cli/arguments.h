// The command line and its file of options, parsed.
#pragma once

#include <limits.h>

#include "cli/setting_list.h"

typedef enum {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_HELP_ALL,
    ACTION_OPTIONS_PAGE,
    ACTION_VERSION
} action;

enum { MOST_SETS = 64, EXIT_WRONG_CALL = 2 };
// The files of one table.
enum { FILE_DATA, FILE_LABELS, FILE_WEIGHTS, FILE_GROUPS, FILE_MARGINS, TABLE_FILES };

// Paths point into `typed`, and are NULL where they were not given.
typedef struct {
    action wanted;
    int command; // a STAVE_FOR_* bit, or 0 if none was named
    const char *model, *out, *report, *init_model, *config;
    const char *checkpoint, *save_shard, *load_shard, *to;
    int64_t checkpoint_every;
    int64_t first_round, rounds;                    // of a model that is read; -1 rounds are all
    const char *tables[1 + MOST_SETS][TABLE_FILES]; // --data, and then each validation set
    int sets;
    bool quiet, federated, resume;
    const char *device, *timeout; // as they were typed
    setting_list typed;
} arguments;

// Sets the library's options too. It goes on after a mistake, so that the ranks can still meet with
// the device, transport and timeout that were asked for, and report the mistake once.
void arguments_parse(int count, char **words, arguments *call, stave_options *options);
void arguments_free(arguments *call);

// Copies a path with each "{rank}" in it filled in.
void fill_in_rank(const char *pattern, int rank, char path[PATH_MAX]);
const char *command_name(int command);
// The option that names a file of the training rows (set 0) or of a validation set.
const char *table_file_option(int set, int kind);
