// Parses the command line by the library's table of options.
#include "cli/arguments.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_OPTIONS = 256 };

typedef struct {
    arguments *call;
    stave_options *options;
    struct {
        const stave_option *option;
        const char *value;
    } given[MOST_OPTIONS]; // each option at most once
    int given_count;
} parser;

const char *command_name(int command) {
    return command == STAVE_FOR_TRAIN ? "train" : "predict";
}

static bool same(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static bool is_option(const char *word) {
    return word[0] == '-' && word[1] == '-';
}

__attribute__((format(printf, 2, 3))) static void complain(arguments *call, const char *format,
                                                           ...) {
    if (call->complaint[0]) return;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(call->complaint, sizeof call->complaint, format, values);
    va_end(values);
}

static const char *value_of(const parser *state, const char *name) {
    for (int i = 0; i < state->given_count; i++)
        if (same(state->given[i].option->name, name)) return state->given[i].value;
    return NULL;
}

static void take(parser *state, const stave_option *option, const char *value) {
    arguments *call = state->call;
    const char *earlier = value_of(state, option->name);
    if (call->command && !(option->commands & call->command)) {
        complain(call, "--%s has no effect on stave %s", option->name, command_name(call->command));
    } else if (earlier) {
        if (!same(earlier, value))
            complain(call, "--%s is given twice, as \"%.200s\" and \"%.200s\"", option->name,
                     earlier, value);
    } else if (!value[0] && same(option->argument, "FILE")) {
        complain(call, "--%s is given an empty path", option->name);
    } else if (!option->command_line && stave_options_set(state->options, option->name, value)) {
        complain(call, "%s", stave_last_error());
    } else if (state->given_count < MOST_OPTIONS) {
        state->given[state->given_count].option = option;
        state->given[state->given_count++].value = value;
    }
}

// Reads "--name", "--name=value" or "--name value", and returns the number of words used.
static int parse_option(parser *state, const char *word, const char *next) {
    const char *equals = strchr(word, '=');
    char name[128];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    const stave_option *option;
    if (stave_option_find(name, &option)) {
        complain(state->call, "%s", stave_last_error());
    } else if (!option->argument[0]) {
        if (equals) complain(state->call, "--%s takes no value", option->name);
        take(state, option, "");
    } else if (equals) {
        take(state, option, equals + 1);
    } else if (next && !is_option(next)) {
        take(state, option, next);
        return 2;
    } else {
        complain(state->call, "--%s needs a value: --%s %s", option->name, option->name,
                 option->argument);
    }
    return 1;
}

static void need_output(parser *state, const char *name, bool required) {
    const char *path = value_of(state, name);
    if (!path && required)
        complain(state->call, "stave %s needs --%s FILE", command_name(state->call->command), name);
    if (path && strstr(path, "{rank}"))
        complain(state->call, "--%s is one file for the whole job, so it cannot have {rank}", name);
}

static void collect(parser *state) {
    arguments *call = state->call;
    call->data = value_of(state, "data");
    call->model = value_of(state, "model");
    call->out = value_of(state, "out");
    call->report = value_of(state, "report");
    call->label_file = value_of(state, "label-file");
    call->weight_file = value_of(state, "weight-file");
    call->quiet = value_of(state, "quiet") != NULL;
    if (!call->data) complain(call, "stave %s needs --data FILE", command_name(call->command));
    need_output(state, "model", true);
    need_output(state, "out", call->command == STAVE_FOR_PREDICT);
    need_output(state, "report", false);
    // Starting a GPU only to report a mistake would take seconds.
    if (call->complaint[0] && !value_of(state, "comm"))
        (void)stave_options_set(state->options, "device", "cpu");
}

static int find_command(const char *word) {
    return same(word, "train") ? STAVE_FOR_TRAIN : same(word, "predict") ? STAVE_FOR_PREDICT : 0;
}

static void parse_command(int count, char **words, arguments *call) {
    if (count < 2) {
        complain(call, "a command is needed: train or predict");
    } else if (same(words[1], "help")) {
        call->wanted = ACTION_HELP;
        call->command = count > 2 ? find_command(words[2]) : 0;
    } else {
        call->command = find_command(words[1]);
        if (!call->command)
            complain(call, "the command must be train or predict, not \"%.200s\"", words[1]);
    }
}

void arguments_parse(int count, char **words, arguments *call, stave_options *options) {
    *call = (arguments){.wanted = ACTION_RUN};
    parser state = {.call = call, .options = options};
    parse_command(count, words, call);
    for (int i = call->command ? 2 : 1, used; i < count; i += used) {
        const char *word = words[i];
        used = 1;
        if (same(word, "--help") || same(word, "-h"))
            call->wanted = ACTION_HELP;
        else if (same(word, "--help=markdown"))
            call->wanted = ACTION_OPTIONS_PAGE;
        else if (same(word, "--version"))
            call->wanted = ACTION_VERSION;
        else if (is_option(word))
            used = parse_option(&state, word, i + 1 < count ? words[i + 1] : NULL);
        else
            complain(call, "unexpected \"%.200s\": options are written --name value", word);
    }
    collect(&state);
}
