// Fills in a command's paths and counts from its settings, and refuses combinations that conflict.
#include "cli/parse/arguments.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// In the order of their STAVE_FOR_* bits.
static const char *const COMMANDS[] = {"train",   "predict", "eval",     "refit", "convert",
                                       "inspect", "plan",    "identity", "serve", "cv"};

int command_named(const char *name) {
    for (size_t i = 0; i < sizeof COMMANDS / sizeof *COMMANDS; i++)
        if (strcmp(name, COMMANDS[i]) == 0) return 1 << i;
    return 0;
}

const char *command_name(int command) {
    return COMMANDS[__builtin_ctz((unsigned)command)];
}

const char *table_file_option(int set, int kind) {
    static const char *const names[] = {"valid-label-file", "valid-weight-file", "valid-group-file",
                                        "valid-margin-file", "valid-only-rows"};
    return set ? names[kind] : names[kind] + strlen("valid-");
}

void fill_in_rank(const char *pattern, int rank, char path[PATH_MAX]) {
    static const char mark[] = "{rank}";
    int used = 0;
    for (const char *next; (next = strstr(pattern, mark)) && used < PATH_MAX;
         pattern = next + strlen(mark))
        used += snprintf(path + used, (size_t)(PATH_MAX - used), "%.*s%d", (int)(next - pattern),
                         pattern, rank);
    if (used < PATH_MAX) (void)snprintf(path + used, (size_t)(PATH_MAX - used), "%s", pattern);
}

static const char *value_of(const arguments *args, const char *name) {
    return setting_list_value(&args->settings, name);
}

// Returns an option's value or NULL. If a required option is absent, that is a usage error.
static const char *get_value(arguments *args, const char *name, bool required) {
    const char *value = value_of(args, name);
    const stave_option *option;
    if (!value && required && !stave_option_find(name, &option))
        usage_error(&args->settings, 0, "stave %s needs --%s %s", command_name(args->command), name,
                    option->argument);
    return value;
}

// The same for a path, which may contain {rank} only if each rank has its own file.
static const char *get_path(arguments *args, const char *name, bool required, bool per_rank) {
    const char *path = get_value(args, name, required);
    if (path && strstr(path, "{rank}") && !per_rank)
        usage_error(&args->settings, 0,
                    "--%s is one file for the whole job, so its path cannot have {rank}", name);
    return path;
}

static int64_t get_count(arguments *args, const char *name, int64_t least, int64_t fallback) {
    const char *text = value_of(args, name);
    if (!text) return fallback;
    char *end;
    const double value = strtod(text, &end);
    if (*text && !*end && value >= (double)least && value <= INT32_MAX && value == (int32_t)value)
        return (int64_t)value;
    usage_error(&args->settings, 0, "--%s must be a whole number, %lld or more, not \"%.200s\"",
                name, (long long)least, text);
    return fallback;
}

const char *const *paths_of_table(const arguments *args, int set, int *count) {
    *count = set ? args->valid.count / args->valid_sets : args->data.count;
    return set ? args->valid.items + (ptrdiff_t)(set - 1) * *count : args->data.items;
}

// A validation set has as many paths as --data, unless --valid is given only once.
static void collect_paths(arguments *args) {
    const int given = args->valid.count;
    const int each = given > 1 && args->data.count > 1 ? args->data.count : 1;
    if (given % each)
        usage_error(&args->settings, 0,
                    "--data is given %d times, so give --valid %d times for each validation set, "
                    "or only once",
                    each, each);
    else if (given / each > MAX_VALID_SETS)
        usage_error(&args->settings, 0,
                    "there are more than %d validation sets, which is the limit", MAX_VALID_SETS);
    else
        args->valid_sets = given / each;
    for (int set = 0, count; args->command == STAVE_FOR_PLAN && set <= args->valid_sets; set++) {
        const char *const *paths = paths_of_table(args, set, &count);
        for (int i = 0; i < count; i++)
            if (strstr(paths[i], "{rank}"))
                usage_error(&args->settings, 0,
                            "stave plan reads one whole table, so a path cannot have {rank}; if "
                            "each rank has its own file, give their --%s instead",
                            set ? "valid-rows" : "shape");
    }
}

static void collect_tables(arguments *args, const int valid_file_counts[TABLE_FILES]) {
    collect_paths(args);
    for (int kind = 0; kind < TABLE_FILES; kind++) {
        args->tables[0][kind] = value_of(args, table_file_option(0, kind));
        // Labels that are joined by ID may all be in one table.
        if (kind == FILE_LABELS && !valid_file_counts[kind] && value_of(args, "id") &&
            (value_of(args, "label") || value_of(args, "label-upper-bound"))) {
            for (int set = 1; set <= args->valid_sets; set++)
                args->tables[set][kind] = args->tables[0][kind];
            continue;
        }
        const bool paired = args->tables[0][kind] && (kind == FILE_LABELS || kind == FILE_MARGINS);
        if ((paired || valid_file_counts[kind]) && valid_file_counts[kind] != args->valid_sets)
            usage_error(&args->settings, 0, "--%s must be given once for each --valid",
                        table_file_option(1, kind));
    }
    if (args->valid_sets && value_of(args, "valid-rows"))
        usage_error(&args->settings, 0, "give --valid or --valid-rows, not both");
    if (args->command & (STAVE_FOR_TRAIN | STAVE_FOR_CV | STAVE_FOR_PLAN) && !args->valid_sets &&
        !value_of(args, "init-model") && value_of(args, "max-absent-variants"))
        usage_error(&args->settings, 0,
                    "--max-absent-variants has no effect without --valid or --init-model, and a "
                    "model does not keep it; give it to stave predict");
    const bool reads_table =
        !(args->command & (STAVE_FOR_CONVERT | STAVE_FOR_INSPECT | STAVE_FOR_PLAN));
    (void)get_value(args, "data", reads_table && !value_of(args, "load-shard"));
}

static void refuse_together(arguments *args, const char *name, const char *other) {
    if (value_of(args, name) && value_of(args, other))
        usage_error(&args->settings, 0, "--%s cannot be used with --%s", name, other);
}

// A shard is already read and binned. Of the options for reading a table, which are in --label's
// group, it takes only files of labels and the like, and those that apply to a table of labels.
static void refuse_reading_options(arguments *args) {
    static const char for_label_table[] = " label event label-lower-bound label-upper-bound weight "
                                          "group margin fold id missing header ";
    const bool has_label_table = value_of(args, "label-file") &&
                                 (value_of(args, "label") || value_of(args, "label-upper-bound"));
    const stave_option *option, *label;
    (void)stave_option_find("label", &label);
    for (int i = 0; (option = stave_option_at(i)); i++) {
        if (option->group != label->group || !value_of(args, option->name)) continue;
        if (value_of(args, "only-rows") &&
            (!strcmp(option->name, "only-rows") || !strcmp(option->name, "id")))
            continue;
        if (value_of(args, "label-file") && !strcmp(option->name, "missing-labels")) continue;
        char word[64];
        (void)snprintf(word, sizeof word, " %s ", option->name);
        const bool applies = strstr(for_label_table, word);
        if (applies ? !has_label_table : !strstr(option->name, "-file"))
            usage_error(&args->settings, 0, "--%s cannot be used with --load-shard%s", option->name,
                        applies ? ", unless --label-file and --label give a table of labels" : "");
    }
}

static void collect_checkpoints_and_shards(arguments *args) {
    args->checkpoint = get_path(
        args, "checkpoint", value_of(args, "resume") || value_of(args, "checkpoint-every"), false);
    args->checkpoint_every = get_count(args, "checkpoint-every", 1, 100);
    args->resume = value_of(args, "resume");
    args->save_shard = value_of(args, "save-shard");
    args->load_shard = value_of(args, "load-shard");
    refuse_together(args, "load-shard", "data");
    refuse_together(args, "load-shard", "init-model");
    refuse_together(args, "save-shard", "init-model");
    if (args->load_shard && !args->valid_sets) refuse_reading_options(args);
    if (args->federated && args->checkpoint)
        usage_error(
            &args->settings, 0,
            "--checkpoint cannot be used with --federated, because the parties could not all save "
            "their checkpoints at the same instant");
}

static void collect_links(arguments *args) {
    args->listens = value_of(args, "listen");
    args->linked = args->listens || value_of(args, "connect");
    args->identity = get_path(args, "identity", false, false);
    refuse_together(args, "listen", "federated");
    refuse_together(args, "connect", "federated");
    static const char *const needed[] = {"identity", "trust"};
    for (int i = 0; i < 2; i++)
        if (args->linked != (value_of(args, needed[i]) != NULL))
            usage_error(&args->settings, 0,
                        args->linked ? "--listen and --connect need --%s; stave identity makes an "
                                       "identity, and prints the fingerprint for others to trust"
                                     : "--%s has no effect without --listen or --connect",
                        needed[i]);
}

void arguments_drop_links(stave_options *options) {
    static const char *const names[] = {"listen", "connect", "identity", "trust"};
    for (int i = 0; i < 4; i++) (void)stave_options_unset(options, names[i]);
}

void arguments_collect(arguments *args, const int valid_file_counts[TABLE_FILES],
                       stave_options *options) {
    const int command = args->command;
    if (command == STAVE_FOR_IDENTITY) {
        args->out = get_path(args, "out", true, false);
        return;
    }
    args->federated = value_of(args, "federated");
    collect_links(args);
    if (command == STAVE_FOR_SERVE && !args->linked)
        usage_error(&args->settings, 0,
                    "stave serve needs --listen HOST:PORT or --connect HOST:PORT");
    // Scoring between organisations is done on the CPU, and starting a GPU takes seconds.
    if (args->linked && command != STAVE_FOR_TRAIN && !value_of(args, "device") &&
        !value_of(args, "comm"))
        (void)stave_options_set(options, "device", "cpu");
    collect_tables(args, valid_file_counts);
    collect_checkpoints_and_shards(args);
    const bool parts = args->federated || command == STAVE_FOR_CONVERT;
    args->model = get_path(
        args, "model", !(command & (STAVE_FOR_PLAN | STAVE_FOR_CV)) && !args->save_shard, parts);
    // In a federated job only the label holder needs --out. That is checked later, because the
    // model says which party it is.
    args->out = get_path(args, "out",
                         command & (STAVE_FOR_PREDICT | STAVE_FOR_REFIT | STAVE_FOR_CONVERT) &&
                             !args->federated,
                         args->federated);
    args->report = get_path(args, "report", false, args->federated);
    args->init_model = get_path(args, "init-model", false, args->federated);
    args->to = get_value(args, "to", command == STAVE_FOR_CONVERT);
    args->first_round = get_count(args, "first-round", 0, 0);
    args->rounds =
        command & (STAVE_FOR_TRAIN | STAVE_FOR_CV) ? -1 : get_count(args, "rounds", 0, -1);
    args->config = args->settings.file;
    args->device = value_of(args, "device");
    args->timeout = value_of(args, "timeout");
    args->quiet |= value_of(args, "quiet") != NULL;
    // Without a validation set, compute metrics on the training rows, so that the progress lines
    // show a metric even for ranking objectives.
    const char *train_metric = value_of(args, "train-metric");
    const bool validates =
        command == STAVE_FOR_CV || args->valid_sets || value_of(args, "valid-rows");
    if (!validates && (!train_metric || !strcasecmp(train_metric, "auto")))
        (void)stave_options_set(options, "train-metric", "yes");
}

void arguments_free(arguments *args) {
    setting_list_free(&args->settings);
}
