// Prints the library's option table as help text, or as the Markdown reference page.
#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#include "cli/parse/arguments.h"

enum { WIDTH = 80, OPTION_TEXT_COLUMN = 24, COMMAND_TEXT_COLUMN = 12, TEXT_BYTES = 1024 };

typedef struct {
    int command;
    const char *summary, *usage;
    const char *examples, *more_examples; // the short help leaves out the second
} command_help;

static const command_help COMMANDS[] = {
    {STAVE_FOR_TRAIN, "Trains a model on a table with labels.",
     "stave train --data FILE --label COLUMN --model FILE [options]",
     "  stave train --data houses.csv --label price --rounds 500 --model m.json\n"
     "  mpirun -np 2 stave train --data train.csv --valid test.csv --label y \\\n"
     "      --objective binary:logistic --early-stopping 20 --model m.json\n",
     "  stave train --data train.csv --valid test.csv --label y --model m.json \\\n"
     "      --objective binary --num-leaves 63 --metric auc --early-stopping 20\n"
     "  stave train --config train.conf --init-model m.json --model more.json\n"
     "  mpirun -np 2 stave train --data 'part-{rank}.csv' --label y --model m.json\n"
     "  mpirun -np 2 stave train --federated --data 'party-{rank}.csv' --id id \\\n"
     "      --label y --model 'm-{rank}.json'\n"
     "  stave train --connect shop:7400 --identity bank.pem --trust FINGERPRINT \\\n"
     "      --data bank.csv --id id --label y --model bank.json\n"},
    {STAVE_FOR_CV, "Cross-validates, and searches for the best options.",
     "stave cv --data FILE --label COLUMN [--folds N | --fold COLUMN] [options]",
     "  stave cv --data houses.csv --label price --max-depth 4,6,8 --model best.json\n",
     "  stave cv --data train.csv --label y --fold site --early-stopping 20 \\\n"
     "      --rounds 1000 --out held-out.csv\n"},
    {STAVE_FOR_PREDICT, "Writes a model's predictions, or their SHAP values, to a CSV file.",
     "stave predict --data FILE --model FILE --out FILE [options]",
     "  stave predict --data new.csv --model m.json --out predictions.csv\n",
     "  mpirun -np 2 stave predict --data new.csv --model m.json --split columns \\\n"
     "      --output margin --out margins.csv\n"
     "  stave predict --connect shop:7400 --identity bank.pem --trust FINGERPRINT \\\n"
     "      --data new.csv --id id --model bank.json --out predictions.csv\n"},
    {STAVE_FOR_EVAL, "Prints a model's metrics on a table with labels.",
     "stave eval --data FILE --label COLUMN --model FILE [options]",
     "  stave eval --data test.csv --label y --model m.json --metric auc,logloss\n",
     "  mpirun -np 2 stave eval --data queries.svm --model m.json --metric ndcg@5\n"},
    {STAVE_FOR_REFIT, "Updates a model's leaf values from new rows, and keeps its splits.",
     "stave refit --data FILE --label COLUMN --model FILE --out FILE [options]",
     "  stave refit --data june.csv --label y --model m.json --out june.json\n",
     "  mpirun -np 2 stave refit --data june.csv --label y --model m.json \\\n"
     "      --refit-decay 0.5 --out june.json\n"},
    {STAVE_FOR_CONVERT, "Writes a model in Stave's, XGBoost's or LightGBM's format.",
     "stave convert --model FILE --to stave|xgboost|lightgbm --out FILE",
     "  stave convert --model m.json --to lightgbm --out m.txt\n",
     "  stave convert --model 'm-{rank}.json' --to stave --out merged.json\n"
     "  stave convert --model bank.json --model shop.json --to stave --out all.json\n"},
    {STAVE_FOR_INSPECT, "Shows a model's summary and feature importances, or one tree.",
     "stave inspect --model FILE [--tree N] [--format text|json|dot]",
     "  stave inspect --model m.json\n", "  stave inspect --model m.json --tree 0 --format dot\n"},
    {STAVE_FOR_PLAN, "Estimates the memory and time of training on 1 to 1,024 ranks.",
     "stave plan (--data FILE | --shape ROWSxCOLUMNS) [options]",
     "  stave plan --shape 2000000x16000 --max-depth 8 --rounds 1000\n",
     "  stave plan --data wide.csv --label y --rank-memory 40 --format json\n"},
    {STAVE_FOR_IDENTITY,
     "Makes a key for links to other organisations, and prints its fingerprint.",
     "stave identity --out FILE", "  stave identity --out shop.pem\n", ""},
    {STAVE_FOR_SERVE, "Answers another organisation's requests to score rows, until it is stopped.",
     "stave serve --listen HOST:PORT --identity FILE --trust FINGERPRINT \\\n"
     "      --data FILE --id COLUMN --model FILE [options]",
     "  stave serve --listen 0.0.0.0:7400 --identity shop.pem --trust FINGERPRINT \\\n"
     "      --data shop.csv --id id --model shop.json\n",
     ""},
};
enum {
    COMMAND_COUNT = sizeof COMMANDS / sizeof *COMMANDS,
    EVERY_COMMAND = (1 << COMMAND_COUNT) - 1
};

static const char introduction[] =
    "Stave trains gradient-boosted trees and predicts with them, on GPUs or CPUs.\n"
    "Run it alone, or under mpirun to divide a table's columns among several\n"
    "processes, called ranks.\n";
static const char exit_statuses[] =
    "The exit status is 0 for success, 1 for a failure and 2 for a usage error.";

// Prints `text` wrapped between the columns `indent` and WIDTH. The cursor starts at `column`.
static void print_wrapped(const char *text, int indent, int column) {
    while (*text) {
        const int length = (int)strcspn(text, " ");
        if (column + 1 + length > WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", column < indent - 1 ? indent - column : 1, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

// The short help lists an option's choices and its default, but not the range of a number.
static void print_option(const stave_option *option, bool all) {
    char values[TEXT_BYTES / 2], text[TEXT_BYTES];
    stave_option_values(option, values, option->argument[0] ? sizeof values : 1);
    if (!values[0])
        (void)snprintf(text, sizeof text, "%s", option->help);
    else if (all || option->choices)
        (void)snprintf(text, sizeof text, "%s Takes %s. Default: %s.", option->help, values,
                       option->default_value);
    else
        (void)snprintf(text, sizeof text, "%s Default: %s.", option->help, option->default_value);
    print_wrapped(text, OPTION_TEXT_COLUMN, printf("  --%s %s", option->name, option->argument));
}

static void print_all_options(int commands) {
    const char *group = "";
    const stave_option *option;
    for (int i = 0; (option = stave_option_at(i)); i++) {
        if (!(option->commands & commands)) continue;
        if (strcmp(group, option->group) != 0) printf("\n%s:\n", option->group);
        group = option->group;
        print_option(option, true);
    }
    printf("\nXGBoost's and LightGBM's names work too: stave --help=markdown lists them.\n%s\n",
           exit_statuses);
}

static void print_common_options(int command) {
    printf("\nCommon options:\n");
    const stave_option *option;
    for (int i = 0; (option = stave_option_at(i)); i++)
        if (option->common_for & command) print_option(option, false);
    printf("\nXGBoost's and LightGBM's names for options work too.\n"
           "For every option, run: stave %s --help all\n",
           command_name(command));
}

static void print_program_help(bool all) {
    printf("%s\nUsage:\n  stave COMMAND [options]\n  stave --version\n\nCommands:\n", introduction);
    for (int i = 0; i < COMMAND_COUNT; i++)
        print_wrapped(COMMANDS[i].summary, COMMAND_TEXT_COLUMN,
                      printf("  %s", command_name(COMMANDS[i].command)));
    printf("\nExamples:\n");
    for (int i = 0; i < COMMAND_COUNT; i++)
        printf("%s%s", COMMANDS[i].examples, all ? COMMANDS[i].more_examples : "");
    if (all)
        print_all_options(EVERY_COMMAND);
    else
        printf("\nFor a command's common options, run: stave COMMAND --help\n"
               "For every option of every command, run: stave --help all\n");
}

static void print_command_help(const command_help *help, bool all) {
    printf("%s\n\nUsage:\n  %s\n\nExamples:\n%s%s", help->summary, help->usage, help->examples,
           all ? help->more_examples : "");
    if (all)
        print_all_options(help->command);
    else
        print_common_options(help->command);
}

void help_print(int command, bool all) {
    if (!command) print_program_help(all);
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (COMMANDS[i].command == command) print_command_help(&COMMANDS[i], all);
}

// ---- The reference page ----

static const char page_opening[] =
    "# Options\n\n"
    "<!-- Generated from the option table: stave --help=markdown > docs/options.md -->\n\n"
    "Write an option as `--name value` or `--name=value`. Option names and choices ignore letter\n"
    "case and treat `_` as `-`, so `--Max_Depth 4` means `--max-depth 4`. Most of the other names\n"
    "in the last column are XGBoost's and LightGBM's. Whichever names you use, the defaults are\n"
    "Stave's.\n\n"
    "Stave refuses an option that would have no effect, such as `--goss-top` without\n"
    "`--sampling goss`, and an option that is given twice with different values.\n"
    "[The command line](command-line.md) describes `--config`, `--report`, and what happens to\n"
    "the settings of XGBoost and LightGBM that are not listed here.\n\n"
    "An option marked *shared* must have the same value on every rank (MPI process), or the job\n"
    "stops before it does any work. The options for reading a table may differ if each rank has\n"
    "its own file. In a [federated job](federated.md), so may options that name columns or "
    "classes.\n";

// Prints a space-separated list as Markdown code spans, separated by commas.
static void print_spans(const char *list, const char *prefix) {
    for (const char *separator = ""; *list; separator = ", ") {
        const int length = (int)strcspn(list, " ");
        printf("%s`%s%.*s`", separator, prefix, length, list);
        list += length + (list[length] == ' ');
    }
}

static void print_commands(int commands) {
    const char *separator = "";
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (!(COMMANDS[i].command & commands)) continue;
        printf("%s%s", separator, command_name(COMMANDS[i].command));
        separator = ", ";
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
           "Every spelling of softmax predicts a probability for each class. That includes\n"
           "`multi:softmax`, which in XGBoost predicts the class itself.\n\n"
           "| Choice | Also written |\n|---|---|\n");
    for (int i = 0; (option = stave_option_at(i)); i++) print_other_spellings(option);
}
