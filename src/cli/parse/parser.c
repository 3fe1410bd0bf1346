// Parses the command line and any --config file, using the library's option table.
#include "cli/parse/parser.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    arguments *args;
    setting_list *settings;
    stave_options *options;
    int valid_file_counts[TABLE_FILES]; // how many validation files of each kind were given
    char metrics[ERROR_BYTES];          // every --metric so far, each after a comma
} parser;

static const char command_list[] =
    "train, cv, predict, eval, refit, convert, inspect, plan, identity or serve";

static bool equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static int normalize_letter(char letter) {
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

// Compares option names as the library does: letter case does not matter, and "_" equals "-".
static bool same_name(const char *a, const char *b) {
    for (; *a && normalize_letter(*a) == normalize_letter(*b); a++) b++;
    return !*a && !*b;
}

// ---- Splitting the command line into settings ----

static bool is_option(const char *word) {
    return word[0] == '-' && word[1] == '-';
}

// Reads "--name", "--name=value" or "--name value", and returns how many arguments it used.
static int read_option(setting_list *settings, const char *word, const char *next) {
    const char *equals = strchr(word, '=');
    char name[128];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    const stave_option *option;
    const bool known = !stave_option_find(name, &option), flag = known && !option->argument[0];
    const bool follows = !flag && !equals && next && !is_option(next);
    const char *value = flag ? "true" : equals ? equals + 1 : follows ? next : "";
    if (flag && equals)
        usage_error(settings, 0, "--%s takes no value; write it by itself", option->name);
    if (known && !flag && !equals && !follows)
        usage_error(settings, 0, "--%s needs a value: --%s %s", option->name, option->name,
                    option->argument);
    else
        setting_list_add(settings, 0, name, strlen(name), value, strlen(value));
    if (known && equal(option->name, "config") && value[0]) settings->file = value;
    return 1 + follows;
}

static void read_command(int argc, char **argv, arguments *args) {
    if (argc < 2) {
        usage_error(&args->settings, 0, "a command is needed: %s", command_list);
    } else if (equal(argv[1], "help")) {
        args->action = equal(argv[argc - 1], "all") ? ACTION_HELP_ALL : ACTION_HELP;
        args->command = argc > 2 ? command_named(argv[2]) : 0;
    } else {
        args->command = command_named(argv[1]);
        if (!args->command)
            usage_error(&args->settings, 0, "the command must be %s, not \"%.200s\"", command_list,
                        argv[1]);
    }
}

// After --data or --valid, a stray word is most likely from a pattern that the shell expanded.
static void refuse_stray_word(setting_list *settings, const char *word) {
    const char *last = settings->count ? settings->items[settings->count - 1].name : "";
    const bool after_path = same_name(last, "data") || same_name(last, "valid");
    usage_error(settings, 0, "unexpected \"%.200s\": options are written --name value%s", word,
                after_path ? "; for a table in several files, repeat the option, or put a "
                             "pattern in quotes, as in 'chr*.bed'"
                           : "");
}

static void read_command_line(int argc, char **argv, arguments *args) {
    read_command(argc, argv, args);
    for (int i = args->command ? 2 : 1, used; i < argc; i += used) {
        const char *word = argv[i], *next = i + 1 < argc ? argv[i + 1] : NULL;
        used = 1;
        const bool help = equal(word, "--help") || equal(word, "-h");
        if (equal(word, "--help=all") || (help && next && equal(next, "all")))
            args->action = ACTION_HELP_ALL;
        else if (help)
            args->action = ACTION_HELP;
        else if (equal(word, "--help=markdown"))
            args->action = ACTION_OPTIONS_PAGE;
        else if (equal(word, "--version"))
            args->action = ACTION_VERSION;
        else if (is_option(word))
            used = read_option(&args->settings, word, next);
        else
            refuse_stray_word(&args->settings, word);
    }
}

// ---- Applying the settings ----

// Returns NULL for an unknown name. LightGBM's input_model and output_model stand for different
// options in different commands.
static const stave_option *find_option(const char *name, int command) {
    if (same_name(name, "input-model") || same_name(name, "model-input") ||
        same_name(name, "model-in"))
        name = command == STAVE_FOR_TRAIN ? "init-model" : "model";
    else if (same_name(name, "output-model") || same_name(name, "model-output") ||
             same_name(name, "model-out"))
        name = command == STAVE_FOR_TRAIN ? "model" : command == STAVE_FOR_REFIT ? "out" : name;
    const stave_option *option;
    return stave_option_find(name, &option) ? NULL : option;
}

static bool same_option(const setting *a, const setting *b) {
    return a->option ? a->option == b->option : same_name(a->name, b->name);
}

// Takes the next path from a setting's value. In a --config file, a value may list several paths,
// separated by commas, unless the whole of it is a file's name.
static const char *next_path(const setting *given, char **rest) {
    if (!*rest) return NULL;
    char whole[PATH_MAX];
    fill_in_rank(*rest, 0, whole);
    if (!given->line || !access(whole, F_OK)) return strsep(rest, "");
    const char *path = strsep(rest, ",");
    if (*rest) *rest += strspn(*rest, " ");
    return path;
}

// Applies --data or --valid. Giving --data the same path again changes nothing.
static void add_paths(parser *state, setting *given, path_list *list) {
    given->applied = true;
    char *rest = given->value;
    for (const char *path; (path = next_path(given, &rest));) {
        bool repeated = false;
        for (int i = 0; list == &state->args->data && i < list->count; i++)
            repeated |= equal(list->items[i], path);
        if (!*path)
            usage_error(state->settings, given->line, "--%s is given an empty path",
                        given->option->name);
        else if (list->count == MAX_PATHS)
            usage_error(state->settings, given->line,
                        "--%s can be given at most %d times; one pattern, such as 'part-*.csv', "
                        "can name any number of a table's files",
                        given->option->name, MAX_PATHS);
        else if (!repeated)
            list->items[list->count++] = path;
    }
}

// Applies --valid-label-file and the like.
static void add_validation_file(parser *state, const setting *given, int kind) {
    char *rest = given->value;
    for (const char *path; (path = next_path(given, &rest));) {
        if (state->valid_file_counts[kind] == MAX_VALID_SETS)
            usage_error(state->settings, given->line,
                        "there are more than %d validation sets, which is the limit",
                        MAX_VALID_SETS);
        else
            state->args->tables[++state->valid_file_counts[kind]][kind] = path;
    }
}

static void add_metric(parser *state, const setting *given) {
    const size_t used = strlen(state->metrics), room = sizeof state->metrics - used;
    if ((size_t)snprintf(state->metrics + used, room, ",%s", given->value) >= room)
        usage_error(state->settings, given->line, "--metric is too long; ask for fewer metrics");
    if (stave_options_set(state->options, "metric", state->metrics + 1))
        usage_error(state->settings, given->line, "%s", stave_last_error());
}

static void add_part(parser *state, setting *given) {
    arguments *args = state->args;
    for (int i = 0; i < args->part_count; i++)
        if (equal(args->parts[i], given->value)) return;
    given->applied = !args->part_count;
    if (args->part_count < MAX_PARTS)
        args->parts[args->part_count++] = given->value;
    else
        usage_error(state->settings, given->line, "--model can be given at most %d times",
                    MAX_PARTS);
}

// Sets --connect or --trust to all its values so far, separated by commas.
static void add_to_list(parser *state, setting *given) {
    given->applied = true;
    char *list = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&list, &size);
    for (int i = 0; stream && i < state->settings->count; i++) {
        const setting *item = &state->settings->items[i];
        if (item->applied && item->option == given->option)
            (void)fprintf(stream, ",%s", item->value);
    }
    if (!stream || fclose(stream) || !list)
        usage_error(state->settings, given->line, "out of host memory for the options");
    else if (stave_options_set(state->options, given->name, list + 1))
        usage_error(state->settings, given->line, "%s", stave_last_error());
    free(list);
}

// Applies an option whose values add up, such as --valid. Returns false for any other option.
static bool apply_repeatable(parser *state, setting *given, const char *name) {
    if (equal(name, "data") || equal(name, "valid")) {
        add_paths(state, given, equal(name, "data") ? &state->args->data : &state->args->valid);
        return true;
    }
    for (int kind = 0; kind < TABLE_FILES; kind++) {
        if (!equal(name, table_file_option(1, kind))) continue;
        add_validation_file(state, given, kind);
        return true;
    }
    if (equal(name, "metric")) add_metric(state, given);
    return equal(name, "metric");
}

// Applies XGBoost's and LightGBM's "verbosity" and "task", which concern the program and not the
// library. Returns true if the setting needs no more handling.
static bool apply_program_setting(parser *state, const setting *given) {
    const int command = state->args->command;
    if (same_name(given->name, "verbosity") || same_name(given->name, "verbose"))
        state->args->quiet |= given->value[0] == '-' || equal(given->value, "0");
    if (!same_name(given->name, "task")) return false;
    if (command && !same_name(given->value, command_name(command)))
        usage_error(state->settings, given->line,
                    "the task is \"%.200s\", but the command is stave %s; remove the task setting",
                    given->value, command_name(command));
    return true;
}

// Whether the commas in a setting can only separate values for cv to try.
static bool lists_values(const setting *given, int command) {
    const stave_option *option = given->option;
    return command == STAVE_FOR_CV && option && !option->command_line &&
           strchr(given->value, ',') &&
           (option->choices || equal(option->argument, "N") || equal(option->argument, "X"));
}

// Applies an option that may be repeated only with the same value.
static void apply_single_value(parser *state, setting *given) {
    const stave_option *option = given->option;
    const setting *items = state->settings->items;
    for (int i = 0; i < state->settings->count; i++)
        if (items[i].applied && same_option(given, &items[i]) &&
            !equal(items[i].value, given->value))
            usage_error(state->settings, given->line,
                        "--%s is given twice, as \"%.200s\" and \"%.200s\"; keep one of them",
                        option ? option->name : given->name, items[i].value, given->value);
    given->searched = lists_values(given, state->args->command);
    if (!(option && option->command_line) && !given->searched &&
        stave_options_set(state->options, given->name, given->value))
        usage_error(state->settings, given->line, "%s", stave_last_error());
    else
        given->applied = true;
}

static void apply_setting(parser *state, setting *given) {
    const stave_option *option = given->option;
    const int command = state->args->command, line = given->line;
    if (!option) {
        if (!apply_program_setting(state, given)) apply_single_value(state, given);
    } else if (command && !(option->commands & command)) {
        usage_error(state->settings, line, "--%s has no effect on stave %s", option->name,
                    command_name(command));
    } else if (!given->value[0] && equal(option->argument, "FILE")) {
        usage_error(state->settings, line, "--%s is given an empty path", option->name);
    } else if (!option->argument[0] && !same_name(given->value, "true")) {
        if (!same_name(given->value, "false"))
            usage_error(state->settings, line, "%s must be true or false", option->name);
    } else if (command == STAVE_FOR_CONVERT && equal(option->name, "model")) {
        add_part(state, given);
    } else if (equal(option->name, "connect") || equal(option->name, "trust")) {
        add_to_list(state, given);
    } else if (!apply_repeatable(state, given, option->name)) {
        apply_single_value(state, given);
    }
}

// Applies the --config file's settings, except those that the command line overrides, and then the
// command line's. The first `command_line_count` settings of the list are the command line's.
static void apply_settings(parser *state, int command_line_count) {
    setting *items = state->settings->items;
    for (int i = 0; i < state->settings->count; i++)
        items[i].option = find_option(items[i].name, state->args->command);
    for (int i = command_line_count; i < state->settings->count; i++) {
        bool overridden = false;
        for (int j = 0; j < command_line_count; j++)
            overridden |= same_option(&items[i], &items[j]);
        if (items[i].option && equal(items[i].option->name, "config"))
            usage_error(state->settings, items[i].line,
                        "a --config file cannot name another --config file");
        else if (!overridden)
            apply_setting(state, &items[i]);
        else if (items[i].option) // its name may still matter: num_leaves means leaf-wise growth
            (void)stave_options_set(state->options, items[i].name, items[i].value);
    }
    for (int i = 0; i < command_line_count; i++) apply_setting(state, &items[i]);
}

void parse_command_line(int argc, char **argv, arguments *args, stave_options *options) {
    *args = (arguments){.action = ACTION_RUN};
    parser state = {.args = args, .settings = &args->settings, .options = options};
    read_command_line(argc, argv, args);
    const int command_line_count = args->settings.count;
    if (args->settings.file && args->action == ACTION_RUN) setting_list_read_file(&args->settings);
    apply_settings(&state, command_line_count);
    if (args->command) arguments_collect(args, state.valid_file_counts, options);
    if (args->settings.error[0] || args->action != ACTION_RUN) arguments_drop_links(options);
    // Starting a GPU takes seconds, which would be wasted on a job that only reports a usage error.
    if (args->settings.error[0] && !setting_list_value(&args->settings, "comm"))
        (void)stave_options_set(options, "device", "cpu");
}
