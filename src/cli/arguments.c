// Parses the command line by the library's table of options.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/parser.h"

static const char *const COMMANDS[] = {"train",   "predict", "eval", "refit",
                                       "convert", "inspect", "plan"}; // by their bits
static const char command_list[] = "train, predict, eval, refit, convert, inspect or plan";

const char *command_name(int command) {
    return COMMANDS[__builtin_ctz((unsigned)command)];
}

const char *table_file_option(int set, int kind) {
    static const char *const names[] = {"valid", "valid-label-file", "valid-weight-file",
                                        "valid-group-file", "valid-margin-file"};
    return set ? names[kind] : kind ? names[kind] + strlen("valid-") : "data";
}

static bool same(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static int fold(char letter) {
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

// Compares as the library compares names.
static bool alike(const char *a, const char *b) {
    for (; *a && fold(*a) == fold(*b); a++) b++;
    return !*a && !*b;
}

// ---- Words ----

static bool is_option(const char *word) {
    return word[0] == '-' && word[1] == '-';
}

// Reads "--name", "--name=value" or "--name value", and returns the number of words used.
static int read_option(setting_list *typed, const char *word, const char *next) {
    const char *equals = strchr(word, '=');
    char name[128];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    const stave_option *option;
    const bool known = !stave_option_find(name, &option), flag = known && !option->argument[0];
    const bool follows = !flag && !equals && next && !is_option(next);
    const char *value = flag ? "true" : equals ? equals + 1 : follows ? next : "";
    if (flag && equals) complain(typed, 0, "--%s takes no value", option->name);
    if (known && !flag && !equals && !follows)
        complain(typed, 0, "--%s needs a value: --%s %s", option->name, option->name,
                 option->argument);
    else
        setting_list_add(typed, 0, name, strlen(name), value, strlen(value));
    if (known && same(option->name, "config") && value[0]) typed->file = value;
    return 1 + follows;
}

static int find_command(const char *word) {
    for (size_t i = 0; i < sizeof COMMANDS / sizeof *COMMANDS; i++)
        if (same(word, COMMANDS[i])) return 1 << i;
    return 0;
}

static void read_command(int count, char **words, arguments *call) {
    if (count < 2) {
        complain(&call->typed, 0, "a command is needed: %s", command_list);
    } else if (same(words[1], "help")) {
        call->wanted = same(words[count - 1], "all") ? ACTION_HELP_ALL : ACTION_HELP;
        call->command = count > 2 ? find_command(words[2]) : 0;
    } else {
        call->command = find_command(words[1]);
        if (!call->command)
            complain(&call->typed, 0, "the command must be %s, not \"%.200s\"", command_list,
                     words[1]);
    }
}

static void read_words(int count, char **words, arguments *call) {
    read_command(count, words, call);
    for (int i = call->command ? 2 : 1, used; i < count; i += used) {
        const char *word = words[i], *next = i + 1 < count ? words[i + 1] : NULL;
        used = 1;
        const bool help = same(word, "--help") || same(word, "-h");
        if (same(word, "--help=all") || (help && next && same(next, "all")))
            call->wanted = ACTION_HELP_ALL;
        else if (help)
            call->wanted = ACTION_HELP;
        else if (same(word, "--help=markdown"))
            call->wanted = ACTION_OPTIONS_PAGE;
        else if (same(word, "--version"))
            call->wanted = ACTION_VERSION;
        else if (is_option(word))
            used = read_option(&call->typed, word, next);
        else
            complain(&call->typed, 0, "unexpected \"%.200s\": options are written --name value",
                     word);
    }
}

// ---- Settings ----

// LightGBM names models by whether they are read or written.
static const stave_option *find_meaning(const char *name, int command) {
    if (alike(name, "input-model") || alike(name, "model-input") || alike(name, "model-in"))
        name = command == STAVE_FOR_TRAIN ? "init-model" : "model";
    else if (alike(name, "output-model") || alike(name, "model-output") || alike(name, "model-out"))
        name = command == STAVE_FOR_TRAIN ? "model" : command == STAVE_FOR_REFIT ? "out" : name;
    const stave_option *option;
    return stave_option_find(name, &option) ? NULL : option;
}

static const stave_option *meaning_of(const parser *state, const setting *given) {
    return state->meanings[given - state->typed->items];
}

static bool same_option(const parser *state, const setting *a, const setting *b) {
    const stave_option *option = meaning_of(state, a);
    return option ? option == meaning_of(state, b) : alike(a->name, b->name);
}

const char *parser_value(const parser *state, const char *name) {
    for (int i = 0; i < state->taken_count; i++) {
        const stave_option *option = meaning_of(state, state->taken[i]);
        if (option && same(option->name, name)) return state->taken[i]->value;
    }
    return NULL;
}

// In a file of options, commas separate the paths.
static void take_validation_file(parser *state, const setting *given, int kind) {
    for (char *rest = given->value, *path; (path = strsep(&rest, given->line ? "," : ""));) {
        if (state->listed[kind] == MOST_SETS)
            complain(state->typed, given->line, "there are more than %d validation sets",
                     MOST_SETS);
        else
            state->call->tables[++state->listed[kind]][kind] =
                path + (given->line ? strspn(path, " ") : 0);
    }
}

static void take_metric(parser *state, const setting *given) {
    const size_t used = strlen(state->metrics), room = sizeof state->metrics - used;
    if ((size_t)snprintf(state->metrics + used, room, ",%s", given->value) >= room)
        complain(state->typed, given->line, "--metric is too long");
    if (stave_options_set(state->options, "metric", state->metrics + 1))
        complain(state->typed, given->line, "%s", stave_last_error());
}

// Takes an option that may be given many times, or returns false.
static bool take_repeated(parser *state, const setting *given, const char *name) {
    for (int kind = 0; kind < TABLE_FILES; kind++) {
        if (!same(name, table_file_option(1, kind))) continue;
        take_validation_file(state, given, kind);
        return true;
    }
    if (same(name, "metric")) take_metric(state, given);
    return same(name, "metric");
}

// Takes the other libraries' settings that concern the program alone, or returns false.
static bool take_for_program(parser *state, const setting *given) {
    const int command = state->call->command;
    if (alike(given->name, "verbosity") || alike(given->name, "verbose"))
        state->call->quiet |= given->value[0] == '-' || same(given->value, "0");
    if (!alike(given->name, "task")) return false;
    if (command && !alike(given->value, command_name(command)))
        complain(state->typed, given->line, "the task is \"%.200s\", but the command is stave %s",
                 given->value, command_name(command));
    return true;
}

static void take_once(parser *state, const setting *given, const stave_option *option) {
    for (int i = 0; i < state->taken_count; i++)
        if (same_option(state, given, state->taken[i]) &&
            !same(state->taken[i]->value, given->value))
            complain(state->typed, given->line, "--%s is given twice, as \"%.200s\" and \"%.200s\"",
                     option ? option->name : given->name, state->taken[i]->value, given->value);
    if (!(option && option->command_line) &&
        stave_options_set(state->options, given->name, given->value))
        complain(state->typed, given->line, "%s", stave_last_error());
    else
        state->taken[state->taken_count++] = given;
}

static void take(parser *state, const setting *given) {
    const stave_option *option = meaning_of(state, given);
    const int command = state->call->command, line = given->line;
    if (!option) {
        if (!take_for_program(state, given)) take_once(state, given, NULL);
    } else if (command && !(option->commands & command)) {
        complain(state->typed, line, "--%s has no effect on stave %s", option->name,
                 command_name(command));
    } else if (!given->value[0] && same(option->argument, "FILE")) {
        complain(state->typed, line, "--%s is given an empty path", option->name);
    } else if (!option->argument[0] && !alike(given->value, "true")) {
        if (!alike(given->value, "false"))
            complain(state->typed, line, "%s must be true or false", option->name);
    } else if (!take_repeated(state, given, option->name)) {
        take_once(state, given, option);
    }
}

// The file's settings go first, and those that the command line also has do not count.
static void take_all(parser *state, int from_words) {
    const setting *items = state->typed->items;
    for (int i = 0; i < state->typed->count; i++)
        state->meanings[i] = find_meaning(items[i].name, state->call->command);
    for (int i = from_words; i < state->typed->count; i++) {
        bool overridden = false;
        for (int j = 0; j < from_words; j++) overridden |= same_option(state, &items[i], &items[j]);
        if (state->meanings[i] && same(state->meanings[i]->name, "config"))
            complain(state->typed, items[i].line, "one file of options cannot name another");
        else if (!overridden)
            take(state, &items[i]);
        else if (state->meanings[i]) // for what its name implies, as num_leaves does
            (void)stave_options_set(state->options, items[i].name, items[i].value);
    }
    for (int i = 0; i < from_words; i++) take(state, &items[i]);
}

void arguments_parse(int count, char **words, arguments *call, stave_options *options) {
    *call = (arguments){.wanted = ACTION_RUN};
    parser state = {.call = call, .typed = &call->typed, .options = options};
    read_words(count, words, call);
    const int from_words = call->typed.count;
    if (call->typed.file && call->wanted == ACTION_RUN) setting_list_read_file(&call->typed);
    take_all(&state, from_words);
    if (call->command) parser_collect(&state);
    // Starting a GPU only to report a mistake would take seconds.
    if (call->typed.complaint[0] && !parser_value(&state, "comm"))
        (void)stave_options_set(options, "device", "cpu");
}

void arguments_free(arguments *call) {
    setting_list_free(&call->typed);
}
