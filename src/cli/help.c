// Lays out the table of options as help text and as Markdown.
#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#include "cli/arguments.h"

enum { WIDTH = 80, HELP_COLUMN = 26, TEXT_BYTES = 1024 };

static const char train_usage[] = "stave train --data FILE --label COLUMN --model OUT [options]",
                  predict_usage[] = "stave predict --data FILE --model FILE --out FILE [options]";

static const char train_examples[] =
    "  stave train --data houses.csv --label price --rounds 500 --model m.json\n"
    "  mpirun -np 8 stave train --data wide.csv --label y --model m.json \\\n"
    "      --objective binary:logistic\n"
    "  mpirun -np 2 stave train --data 'part-{rank}.csv' --label y --model m.json\n";

static const char predict_examples[] =
    "  stave predict --data new.csv --model m.json --out predictions.csv\n"
    "  mpirun -np 2 stave predict --data new.csv --model m.json --split columns \\\n"
    "      --output margin --out margins.csv\n";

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
    char values[TEXT_BYTES / 4], text[TEXT_BYTES];
    stave_option_values(option, values, sizeof values);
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
    const bool train = command != STAVE_FOR_PREDICT, predict = command != STAVE_FOR_TRAIN;
    printf("Stave trains and serves gradient-boosted trees, with the table split by column\n"
           "over MPI ranks. It runs with or without mpirun, on GPUs or CPUs.\n\nUsage:\n");
    if (train) printf("  %s\n", train_usage);
    if (predict) printf("  %s\n", predict_usage);
    if (!command) printf("  stave train --help | stave predict --help | stave --version\n");
    printf("\nExamples:\n%s%s", train ? train_examples : "", predict ? predict_examples : "");
    print_options(command ? command : STAVE_FOR_TRAIN | STAVE_FOR_PREDICT);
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
    "so is one given twice with different values.\n\n"
    "Ranks that differ on an option marked *shared* are refused before any work. Those for "
    "reading\n"
    "a table may differ when each rank has its own file.\n";

static const char page_closing[] =
    "\n## The report\n\n"
    "`--report FILE` writes one JSON object. Times are rank 0's, in seconds, and 0 for a step "
    "that\n"
    "the command does not have.\n\n"
    "| Key | Meaning |\n|---|---|\n"
    "| `version`, `command` | Stave's version; `train` or `predict` |\n"
    "| `rows`, `columns`, `trees` | The table's rows and feature columns; the model's trees |\n"
    "| `load_s` | Opening the table, which counts its rows and reads labels; loading the model |\n"
    "| `prepare_s` | Reading the features into bins, or laying the model out on the device |\n"
    "| `boost_s` | All rounds, until the model is on the host |\n"
    "| `predict_s` | Reading the features, scoring them and writing the file |\n"
    "| `ranks`, `transport` | The number of ranks; `nccl`, `mpi` or `none` |\n"
    "| `devices` | For each rank: `host`, `device` (`cpu` or `cuda`), `name`, `ordinal` (-1 on the "
    "CPU), `threads`, `peak_host_bytes`, `peak_device_bytes` and its own `exchanged` |\n"
    "| `exchanged` | Rank 0's `calls` and `bytes` of collectives, for each of `setup`, `splits` "
    "(choosing splits) and `bits` (decision and missing bit vectors) |\n"
    "| `metrics` | The metric's name, with its value on the training rows after each round |\n";

// Prints a space-separated list as code spans.
static void print_spans(const char *list, const char *prefix) {
    for (const char *joint = ""; *list; joint = ", ") {
        const int length = (int)strcspn(list, " ");
        printf("%s`%s%.*s`", joint, prefix, length, list);
        list += length + (list[length] == ' ');
    }
}

static void print_row(const stave_option *option) {
    char values[TEXT_BYTES];
    stave_option_values(option, values, sizeof values);
    const bool both = option->commands == (STAVE_FOR_TRAIN | STAVE_FOR_PREDICT);
    printf("| `--%s%s%s` | %s%s | %s", option->name, option->argument[0] ? " " : "",
           option->argument, both ? "both" : command_name(option->commands),
           option->ranks_agree ? ", shared" : "", option->help);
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
    printf("%s\n```\n%s\n%s\n```\n\n%s\n", page_opening, train_usage, predict_usage, exit_statuses);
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
    printf("%s", page_closing);
}
