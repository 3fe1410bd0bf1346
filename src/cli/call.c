// Collects a call's paths and counts from its settings, and refuses those that do not go together.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/parser.h"

void fill_in_rank(const char *pattern, int rank, char path[PATH_MAX]) {
    static const char mark[] = "{rank}";
    int used = 0;
    for (const char *next; (next = strstr(pattern, mark)) && used < PATH_MAX;
         pattern = next + strlen(mark))
        used += snprintf(path + used, (size_t)(PATH_MAX - used), "%.*s%d", (int)(next - pattern),
                         pattern, rank);
    if (used < PATH_MAX) (void)snprintf(path + used, (size_t)(PATH_MAX - used), "%s", pattern);
}

static const char *needed(parser *state, const char *name, bool required) {
    const char *value = parser_value(state, name);
    const stave_option *option;
    if (!value && required && !stave_option_find(name, &option))
        complain(state->typed, 0, "stave %s needs --%s %s", command_name(state->call->command),
                 name, option->argument);
    return value;
}

static const char *file_path(parser *state, const char *name, bool required, bool one_a_rank) {
    const char *path = needed(state, name, required);
    if (path && strstr(path, "{rank}") && !one_a_rank)
        complain(state->typed, 0, "--%s is one file for the whole job, so it cannot have {rank}",
                 name);
    return path;
}

static int64_t count_of(parser *state, const char *name, int64_t least, int64_t otherwise) {
    const char *text = parser_value(state, name);
    if (!text) return otherwise;
    char *end;
    const double value = strtod(text, &end);
    if (*text && !*end && value >= (double)least && value <= INT32_MAX && value == (int32_t)value)
        return (int64_t)value;
    complain(state->typed, 0, "--%s must be a whole number from %lld on, not \"%.200s\"", name,
             (long long)least, text);
    return otherwise;
}

static void collect_tables(parser *state) {
    arguments *call = state->call;
    call->sets = state->listed[FILE_DATA];
    for (int kind = 0; kind < TABLE_FILES; kind++) {
        call->tables[0][kind] = parser_value(state, table_file_option(0, kind));
        const bool paired = call->tables[0][kind] && (kind == FILE_LABELS || kind == FILE_MARGINS);
        if ((paired || state->listed[kind]) && state->listed[kind] != call->sets)
            complain(state->typed, 0, "--%s must be given once for each --valid",
                     table_file_option(1, kind));
    }
    if (call->sets && parser_value(state, "valid-rows"))
        complain(state->typed, 0, "give --valid or --valid-rows, not both");
    const bool reads_table =
        !(call->command & (STAVE_FOR_CONVERT | STAVE_FOR_INSPECT | STAVE_FOR_PLAN));
    (void)needed(state, "data", reads_table && !parser_value(state, "load-shard"));
    for (int set = 0; call->command == STAVE_FOR_PLAN && set <= call->sets; set++)
        if (call->tables[set][FILE_DATA] && strstr(call->tables[set][FILE_DATA], "{rank}"))
            complain(state->typed, 0,
                     "stave plan reads one whole table; for one file a rank, give their --%s",
                     set ? "valid-rows" : "shape");
}

static void refuse_with(parser *state, const char *name, const char *other) {
    if (parser_value(state, name) && parser_value(state, other))
        complain(state->typed, 0, "--%s cannot be used with --%s", name, other);
}

static void collect_saving(parser *state) {
    arguments *call = state->call;
    call->checkpoint =
        file_path(state, "checkpoint",
                  parser_value(state, "resume") || parser_value(state, "checkpoint-every"), false);
    call->checkpoint_every = count_of(state, "checkpoint-every", 1, 100);
    call->resume = parser_value(state, "resume");
    call->save_shard = parser_value(state, "save-shard");
    call->load_shard = parser_value(state, "load-shard");
    refuse_with(state, "load-shard", "data");
    refuse_with(state, "load-shard", "init-model");
    refuse_with(state, "save-shard", "init-model");
    const stave_option *option, *label;
    (void)stave_option_find("label", &label);
    for (int i = 0; (option = stave_option_at(i)); i++)
        if (option->group == label->group && (!call->sets || strstr(option->name, "-file")))
            refuse_with(state, option->name, "load-shard");
    if (call->federated && call->checkpoint)
        complain(state->typed, 0,
                 "--checkpoint cannot be used with --federated, since parties could not save "
                 "theirs at one instant");
}

void parser_collect(parser *state) {
    arguments *call = state->call;
    const int command = call->command;
    call->federated = parser_value(state, "federated");
    collect_tables(state);
    collect_saving(state);
    const bool parts = call->federated || command == STAVE_FOR_CONVERT;
    call->model = file_path(state, "model", command != STAVE_FOR_PLAN && !call->save_shard, parts);
    // Only the label holder writes predictions, and its part says which party that is.
    call->out = file_path(state, "out",
                          command & (STAVE_FOR_PREDICT | STAVE_FOR_REFIT | STAVE_FOR_CONVERT) &&
                              !call->federated,
                          call->federated);
    call->report = file_path(state, "report", false, call->federated);
    call->init_model = file_path(state, "init-model", false, call->federated);
    call->to = needed(state, "to", command == STAVE_FOR_CONVERT);
    call->first_round = count_of(state, "first-round", 0, 0);
    call->rounds = command == STAVE_FOR_TRAIN ? -1 : count_of(state, "rounds", 0, -1);
    call->config = state->typed->file;
    call->device = parser_value(state, "device");
    call->timeout = parser_value(state, "timeout");
    call->quiet |= parser_value(state, "quiet") != NULL;
    // Progress then has a metric for ranking too.
    const char *train_metric = parser_value(state, "train-metric");
    const bool validates = call->sets || parser_value(state, "valid-rows");
    if (!validates && (!train_metric || !strcasecmp(train_metric, "auto")))
        (void)stave_options_set(state->options, "train-metric", "yes");
}
