// Lays out the table of options as help text and as Markdown.
#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#include "cli/arguments.h"

enum { WIDTH = 80, HELP_COLUMN = 26, TEXT_BYTES = 1024 };

typedef struct {
    int command;
    const char *usage, *examples;
} command_help;

static const command_help COMMANDS[] = {
    {STAVE_FOR_TRAIN, "stave train --data FILE --label COLUMN --model OUT [options]",
     "  stave train --data houses.csv --label price --rounds 500 --model m.json\n"
     "  stave train --data train.csv --valid test.csv --label y --model m.json \\\n"
     "      --objective binary --num-leaves 63 --metric auc --early-stopping 20\n"
     "  stave train --config train.conf --init-model m.json --model more.json\n"
     "  mpirun -np 8 stave train --data wide.csv --label y --model m.json \\\n"
     "      --objective binary:logistic\n"
     "  mpirun -np 2 stave train --data 'part-{rank}.csv' --label y --model m.json\n"
     "  mpirun -np 2 stave train --federated --data 'party-{rank}.csv' --id id \\\n"
     "      --label y --model 'm-{rank}.json'\n"},
    {STAVE_FOR_PREDICT, "stave predict --data FILE --model FILE --out FILE [options]",
     "  stave predict --data new.csv --model m.json --out predictions.csv\n"
     "  mpirun -np 2 stave predict --data new.csv --model m.json --split columns \\\n"
     "      --output margin --out margins.csv\n"},
    {STAVE_FOR_EVAL, "stave eval --data FILE --label COLUMN --model FILE [options]",
     "  stave eval --data test.csv --label y --model m.json --metric auc,logloss\n"
     "  mpirun -np 2 stave eval --data queries.svm --model m.json --metric ndcg@5\n"},
    {STAVE_FOR_REFIT, "stave refit --data FILE --label COLUMN --model FILE --out FILE [options]",
     "  stave refit --data june.csv --label y --model m.json --out june.json\n"
     "  mpirun -np 2 stave refit --data june.csv --label y --model m.json \\\n"
     "      --refit-decay 0.5 --out june.json\n"},
    {STAVE_FOR_CONVERT, "stave convert --model FILE --to stave|xgboost|lightgbm --out FILE",
     "  stave convert --model m.json --to lightgbm --out m.txt\n"
     "  stave convert --model 'm-{rank}.json' --to stave --out merged.json\n"},
    {STAVE_FOR_INSPECT, "stave inspect --model FILE [--tree N] [--format text|json|dot]",
     "  stave inspect --model m.json --tree 0 --format dot\n"},
    {STAVE_FOR_PLAN, "stave plan (--data FILE | --shape ROWSxCOLUMNS) [options]",
     "  stave plan --shape 2000000x16000 --max-depth 8 --rounds 1000\n"},
};
enum {
    COMMAND_COUNT = sizeof COMMANDS / sizeof *COMMANDS,
    EVERY_COMMAND = (1 << COMMAND_COUNT) - 1
};

static const char exit_statuses[] =
    "The exit status is 0 for success, 1 for a failure and 2 for a wrong call.";

// Prints words from HELP_COLUMN on, starting with the cursor at `column`.
static void print_wrapped(const char *text, int column) {
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column + 1 + length > WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column < HELP_COLUMN - 1 ? HELP_COLUMN - column : 1, "", length,
                         text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

static void print_option(const stave_option *option) {
    char values[TEXT_BYTES / 2], text[TEXT_BYTES];
    stave_option_values(option, values, option->argument[0] ? sizeof values : 1);
    if (values[0])
        (void)snprintf(text, sizeof text, "%s Takes %s; the default is %s.", option->help, values,
                       option->default_value);
    print_wrapped(values[0] ? text : option->help,
                  printf("  --%s %s", option->name, option->argument));
}

static void print_options(int command) {
    const char *group = "";
    const stave_option *option;
    for (int i = 0; (option = stave_option_at(i)); i++) {
        if (!(option->commands & command)) continue;
        if (strcmp(group, option->group) != 0) printf("\n%s:\n", option->group);
        group = option->group;
        print_option(option);
    }
}

void help_print(int command) {
    const int shown = command ? command : EVERY_COMMAND;
    printf("Stave trains and serves gradient-boosted trees, with the table split by column\n"
           "over MPI ranks. It runs with or without mpirun, on GPUs or CPUs.\n\nUsage:\n");
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (COMMANDS[i].command & shown) printf("  %s\n", COMMANDS[i].usage);
    if (!command) printf("  stave COMMAND --help | stave --version\n");
    printf("\nExamples:\n");
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (COMMANDS[i].command & shown) printf("%s", COMMANDS[i].examples);
    print_options(shown);
    printf("\nXGBoost's and LightGBM's names work too: stave --help=markdown lists them.\n%s\n",
           exit_statuses);
}

// ---- The reference page ----

static const char page_opening[] =
    "# Options\n\n"
    "<!-- Generated from src/base/option_table.c: stave --help=markdown > docs/options.md -->\n\n"
    "Write an option as `--name value` or `--name=value`. In names and choices, `_` and `-` are\n"
    "alike and letter case does not count. The other names are mostly XGBoost's and LightGBM's;\n"
    "the defaults are Stave's under any name. An option that would have no effect is refused, and\n"
    "so is one given twice with different values. [The command line](command-line.md) describes\n"
    "`--config`, `--report` and the settings of those libraries that are not listed here.\n\n"
    "Ranks that differ on an option marked *shared* are refused before any work. Those for\n"
    "reading a table may differ when each rank has its own file.\n";

// Prints a space-separated list as code spans.
static void print_spans(const char *list, const char *prefix) {
    for (const char *joint = ""; *list; joint = ", ") {
        const int length = (int)strcspn(list, " ");
        printf("%s`%s%.*s`", joint, prefix, length, list);
        list += length + (list[length] == ' ');
    }
}

static void print_commands(int commands) {
    const char *joint = "";
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (!(COMMANDS[i].command & commands)) continue;
        printf("%s%s", joint, command_name(COMMANDS[i].command));
        joint = ", ";
    }
}

static void print_row(const stave_option *option) {
    char values[TEXT_BYTES];
    stave_option_values(option, values, option->argument[0] ? sizeof values : 1);
    printf("| `--%s%s%s` | ", option->name, option->argument[0] ? " " : "", option->argument);
    print_commands(option->commands);
    printf("%s | %s", option->ranks_agree ? "; shared" : "", option->help);
    if (values[0]) printf(" Takes %s.", values);
    printf(" | %s | ", option->default_value);
    print_spans(option->aliases, "--");
    printf(" |\n");
}

static void print_other_spellings(const stave_option *option) {
    for (const char *const *choice = option->choices; choice && *choice; choice++) {
        const char *others = strchr(*choice, ' ');
        if (!others) continue;
        printf("| `--%s %.*s` | ", option->name, (int)(others - *choice), *choice);
        print_spans(others + 1, "");
        printf(" |\n");
    }
}

void help_print_options_page(void) {
    printf("%s\n```\n", page_opening);
    for (int i = 0; i < COMMAND_COUNT; i++) printf("%s\n", COMMANDS[i].usage);
    printf("```\n\n%s\n", exit_statuses);
    const char *group = "";
    const stave_option *option;
    for (int i = 0; (option = stave_option_at(i)); i++) {
        if (strcmp(group, option->group) != 0)
            printf("\n## %s\n\n| Option | Command | Meaning | Default | Other names |\n"
                   "|---|---|---|---|---|\n",
                   option->group);
        group = option->group;
        print_row(option);
    }
    printf("\n## Other spellings of choices\n\n"
           "Every spelling of softmax predicts one probability a class, `multi:softmax` too.\n\n"
           "| Choice | Also written |\n|---|---|\n");
    for (int i = 0; (option = stave_option_at(i)); i++) print_other_spellings(option);
}
