// Runs the cv command: cross-validates each combination of options, prints the results, and may
// then train the best on all rows.
#include "cli/cv.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/train.h"

enum { CELL_BYTES = 64 };

// ---- Running ----

// `list` is the values as typed, with commas between them.
static stave_status add_values(stave_cv *cv, const char *name, const char *list) {
    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        const int length = (int)strcspn(at, ",");
        char value[ERROR_BYTES];
        (void)snprintf(value, sizeof value, "%.*s", length, at);
        TRY(stave_cv_add_value(cv, name, value));
        at += length;
        if (!*at) return STAVE_OK;
    }
}

static stave_status describe_search(run_state *run) {
    TRY(stave_cv_create(run->options, &run->cv));
    const setting_list *settings = &run->args->settings;
    for (const setting *item = settings->items; item < settings->items + settings->count; item++)
        if (item->searched) TRY(add_values(run->cv, item->name, item->value));
    return stave_cv_check(run->cv);
}

// Writes a trial's options as they would be typed, each after a space.
static void format_options(const stave_trial *trial, char text[ERROR_BYTES]) {
    *text = '\0';
    for (int i = 0, used = 0; i < trial->option_count && used < ERROR_BYTES; i++)
        used += snprintf(text + used, (size_t)(ERROR_BYTES - used), " --%s %s", trial->names[i],
                         trial->values[i]);
}

// Shows the means over the folds, as train shows its metrics.
static int on_round(void *context, const stave_trial *trial) {
    console *screen = ((run_state *)context)->screen;
    if (trial->round == 1) {
        char options[ERROR_BYTES];
        format_options(trial, options);
        if (!trial->number) console_info(screen, "%lld folds", (long long)trial->folds);
        if (trial->option_count)
            console_info(screen, "trial %lld/%lld:%s", (long long)trial->number + 1,
                         (long long)trial->trials, options);
        screen->rounds_seen = 0;
    }
    stave_metric *means = calloc((size_t)trial->metric_count, sizeof *means);
    if (!means) return 1;
    for (int64_t i = 0; i < trial->metric_count; i++) {
        const stave_cv_metric *metric = &trial->metrics[i];
        means[i] = (stave_metric){metric->name, metric->mean, .set = metric->held_out};
    }
    console_progress(screen, &(stave_progress){.round = trial->round,
                                               .rounds = trial->rounds,
                                               .seconds = trial->seconds,
                                               .metrics = means,
                                               .metric_count = trial->metric_count,
                                               .finished = trial->finished});
    free(means);
    return 0;
}

static stave_status train_best(run_state *run, const stave_trial *best) {
    char text[ERROR_BYTES];
    format_options(best, text);
    console_info(run->screen, "training %lld round%s on all rows%s%s", (long long)best->best_round,
                 plural(best->best_round), *text ? ", with" : "", text);
    run->screen->rounds_seen = 0;
    stave_options *options;
    stave_status status = share_status(run, stave_cv_best_options(run->cv, &options));
    if (!status) status = stave_train(run->shard, options, show_round, run, &run->output_model);
    stave_options_free(options);
    TRY(status);
    run->stats.boost_s += lap_seconds(run);
    return save_model(run, run->args->model);
}

// ---- The table of results ----

// The table is written twice: first to find the columns' widths, and then to stdout.
typedef struct {
    int *widths;
    int column;
    bool prints;
} table_writer;

static void put_cell(table_writer *out, const char *text) {
    int *width = &out->widths[out->column];
    if ((int)strlen(text) > *width) *width = (int)strlen(text);
    if (out->prints) printf("%s%*s", out->column ? "  " : "", *width, text);
    out->column++;
}

__attribute__((format(printf, 2, 3))) static void put_formatted(table_writer *out,
                                                                const char *format, ...) {
    char text[CELL_BYTES];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    put_cell(out, text);
}

static void end_line(table_writer *out) {
    if (out->prints) putchar('\n');
    out->column = 0;
}

static void put_heading(table_writer *out, const stave_trial *trial) {
    if (trial->option_count) put_cell(out, "rank");
    for (int64_t i = 0; i < trial->option_count; i++) put_cell(out, trial->names[i]);
    put_cell(out, "best-round");
    for (int64_t i = 0; i < trial->metric_count; i++) {
        const stave_cv_metric *metric = &trial->best_metrics[i];
        if (!metric->held_out) continue;
        put_formatted(out, "%s-mean", metric->name);
        put_formatted(out, "%s-std", metric->name);
    }
    end_line(out);
}

static void put_trial(table_writer *out, const stave_trial *trial, int64_t rank) {
    if (trial->option_count) put_formatted(out, "%lld", (long long)rank);
    for (int64_t i = 0; i < trial->option_count; i++) put_cell(out, trial->values[i]);
    put_formatted(out, "%lld", (long long)trial->best_round);
    for (int64_t i = 0; i < trial->metric_count; i++) {
        const stave_cv_metric *metric = &trial->best_metrics[i];
        if (!metric->held_out) continue;
        put_formatted(out, "%.6g", metric->mean);
        put_formatted(out, "%.6g", metric->deviation);
    }
    end_line(out);
}

static void put_table(table_writer *out, const stave_cv_result *result) {
    put_heading(out, result->trials[0]);
    for (int64_t i = 0; i < result->trial_count; i++) put_trial(out, result->trials[i], i + 1);
}

static bool print_table(const stave_cv_result *result) {
    // All trials have the same options, and as many metrics on the held-out rows.
    const stave_trial *best = result->trials[0];
    const int64_t most_columns = 2 + best->option_count + 2 * best->metric_count;
    int *widths = calloc((size_t)most_columns, sizeof *widths);
    if (!widths) return false;
    put_table(&(table_writer){widths, .prints = false}, result);
    put_table(&(table_writer){widths, .prints = true}, result);
    free(widths);
    return !fflush(stdout) && !ferror(stdout);
}

// Collective.
static stave_status show_results(run_state *run, const stave_cv_result *result) {
    const bool reported = !run->args->report || !stats_add_trials(&run->stats, result);
    TRY(stave_job_agree(run->job, reported ? STAVE_OK : STAVE_ERROR_MEMORY, "out of host memory"));
    const bool printed = !run->is_writer || print_table(result);
    return stave_job_agree(run->job, printed ? STAVE_OK : STAVE_ERROR_IO, "cannot write to stdout");
}

stave_status cross_validate(run_state *run) {
    const arguments *args = run->args;
    TRY(stave_job_compare(run->job, "the number of uses of --out", args->out != NULL));
    TRY(share_status(run, select_table_files(args, 0, run->options)));
    TRY(share_status(run, describe_search(run)));
    if (!args->load_shard) TRY(open_table(run, 0));
    TRY(make_shard(run));
    stave_table_free(run->tables[0]);
    run->tables[0] = NULL;
    run->stats.prepare_s = lap_seconds(run);
    const stave_cv_result *result;
    TRY(stave_cv_run(run->cv, run->shard, on_round, run, &result));
    run->stats.boost_s = lap_seconds(run);
    run->stats.rounds = result->trials[0]->best_round;
    TRY(show_results(run, result));
    if (args->out) TRY(stave_cv_write_predictions(run->cv, run->shard, args->out));
    if (args->out && run->is_writer)
        (void)snprintf(run->held_out_note, NOTE_BYTES, "%s: %lld held-out predictions", args->out,
                       (long long)result->rows);
    run->stats.predict_s = lap_seconds(run);
    return args->model ? train_best(run, result->trials[0]) : STAVE_OK;
}
