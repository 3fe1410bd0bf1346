// Each command as a sequence of calls to the public API.
#include "cli/commands.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/outputs.h"
#include "cli/report.h"

// A command's inputs, and everything that it makes, which command_run() frees.
typedef struct {
    stave_job *job;
    const arguments *call;
    stave_options *options;
    console *screen;
    run_figures figures;
    struct timespec lap_start;

    stave_table *tables[1 + MOST_SETS];
    stave_shard *shard;
    stave_trainer *trainer;
    stave_model *given, *made; // the model that is read, and the one that is written
    stave_predictor *predictor;
} run;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const stave_status tried = (call);                                                         \
        if (tried) return tried;                                                                   \
    } while (0)

// The seconds since the last call.
static double lap(run *work) {
    const struct timespec start = work->lap_start;
    clock_gettime(CLOCK_MONOTONIC, &work->lap_start);
    return (double)(work->lap_start.tv_sec - start.tv_sec) +
           1e-9 * (double)(work->lap_start.tv_nsec - start.tv_nsec);
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

// Collective. Shares the outcome of a call that is not collective.
static stave_status share(run *work, stave_status status) {
    return stave_job_agree(work->job, status, stave_last_error());
}

static void show_ranks(run *work) {
    const int ranks = stave_job_ranks(work->job);
    console_note(work->screen, "stave %s: %d rank%s, transport %s", stave_version(), ranks,
                 plural(ranks), stave_job_transport(work->job));
    stave_placement place;
    for (int rank = 0; rank < ranks && !stave_job_placement(work->job, rank, &place); rank++)
        if (place.ordinal < 0)
            console_note(work->screen, "rank %d on %s: CPU, %lld thread%s", rank, place.host,
                         (long long)place.threads, plural(place.threads));
        else
            console_note(work->screen, "rank %d on %s: GPU %lld, %s", rank, place.host,
                         (long long)place.ordinal, place.device_name);
}

// ---- Files ----

static stave_status load_model(run *work, const char *path) {
    TRY(share(work, stave_model_load(path, &work->given)));
    work->figures.trees = stave_model_trees(work->given);
    work->figures.rounds = work->figures.trees / stave_model_outputs(work->given);
    return STAVE_OK;
}

static stave_status save_model(run *work, const char *path) {
    const int64_t trees = work->figures.trees = stave_model_trees(work->made);
    work->figures.rounds = trees / stave_model_outputs(work->made);
    const bool writes = stave_job_rank(work->job) == 0;
    TRY(share(work, writes ? stave_model_save(work->made, path) : STAVE_OK));
    console_note(work->screen, "wrote %s: %lld tree%s", path, (long long)trees, plural(trees));
    return STAVE_OK;
}

// Points the options at the files that go with one table.
static stave_status choose_files(run *work, int set) {
    for (int kind = FILE_LABELS; kind < TABLE_FILES; kind++) {
        const char *name = table_file_option(0, kind), *path = work->call->tables[set][kind];
        TRY(path ? stave_options_set(work->options, name, path)
                 : stave_options_unset(work->options, name));
    }
    return STAVE_OK;
}

// LightGBM reads FILE.weight unasked.
static void warn_of_weights(run *work, int set) {
    const char *const *files = work->call->tables[set];
    const bool unweighted = set ? !files[FILE_WEIGHTS] : !work->call->weighted;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s.weight", files[FILE_DATA]);
    if (unweighted && work->call->command != STAVE_FOR_PREDICT && !work->screen->rank &&
        !access(path, R_OK))
        console_say(work->screen, "stave: warning: %s is read only if --%s names it", path,
                    table_file_option(set, FILE_WEIGHTS));
}

static stave_status open_table(run *work, int set) {
    const char *path = work->call->tables[set][FILE_DATA];
    TRY(share(work, choose_files(work, set)));
    TRY(stave_table_open(work->job, path, work->options, &work->tables[set]));
    run_figures *figures = &work->figures;
    figures->load_s += lap(work);
    const int64_t rows = stave_table_rows(work->tables[set]);
    const int64_t columns = stave_table_columns(work->tables[set]);
    char name[SET_NAME_BYTES] = "";
    if (set) console_name_set(work->screen, set, name);
    console_note(work->screen, "%s%s%s: %lld row%s, %lld column%s", name, set ? " is " : "", path,
                 (long long)rows, plural(rows), (long long)columns, plural(columns));
    warn_of_weights(work, set);
    if (!set) {
        figures->rows = rows;
        figures->columns = columns;
    }
    const bool failed = set && figures_add_set(figures, path, rows);
    return stave_job_agree(work->job, failed ? STAVE_ERROR_MEMORY : STAVE_OK, "out of host memory");
}

// Options are checked before any table is read, which may take long.
static stave_status open_inputs(run *work, const char *model_path) {
    if (model_path) TRY(load_model(work, model_path));
    TRY(share(work, stave_options_check(work->options, work->given, work->call->sets)));
    for (int set = 0; set <= work->call->sets; set++) TRY(open_table(work, set));
    return share(work, choose_files(work, 0));
}

// ---- Commands ----

static int on_round(void *context, const stave_progress *progress) {
    run *work = context;
    console_progress(work->screen, progress);
    for (int64_t i = 0; i < progress->metric_count; i++) {
        const stave_metric *metric = &progress->metrics[i];
        if (work->call->report && figures_add_metric(&work->figures, metric)) return 1;
        if (!metric->watched || !progress->finished) continue;
        char set[SET_NAME_BYTES];
        console_name_set(work->screen, metric->set, set);
        console_note(work->screen, "keeping round %lld, which has the best %s %s",
                     (long long)progress->best_round, set, metric->name);
    }
    return 0;
}

static stave_status start_trainer(run *work) {
    run_figures *figures = &work->figures;
    TRY(work->given
            ? stave_trainer_continue(work->given, work->tables[0], work->options, &work->trainer)
            : stave_shard_build(work->tables[0], work->options, &work->shard));
    stave_table_free(work->tables[0]);
    work->tables[0] = NULL;
    figures->prepare_s = lap(work);
    if (!work->given) TRY(stave_trainer_create(work->shard, work->options, &work->trainer));
    figures->boost_s = lap(work);
    for (int set = 1; set <= work->call->sets; set++)
        TRY(stave_trainer_add_validation(work->trainer, work->tables[set]));
    figures->prepare_s += lap(work);
    return STAVE_OK;
}

static stave_status train(run *work) {
    TRY(open_inputs(work, work->call->init_model));
    TRY(start_trainer(work));
    TRY(stave_trainer_run(work->trainer, on_round, work));
    TRY(stave_trainer_model(work->trainer, &work->made));
    work->figures.boost_s += lap(work);
    return save_model(work, work->call->model);
}

static stave_status predict(run *work) {
    TRY(load_model(work, work->call->model));
    TRY(open_table(work, 0));
    TRY(share(work, stave_predictor_create(work->job, work->given, &work->predictor)));
    work->figures.prepare_s = lap(work);
    TRY(stave_predict_to_file(work->predictor, work->tables[0], work->options, work->call->out));
    work->figures.predict_s = lap(work);
    console_note(work->screen, "wrote %s: %lld row%s", work->call->out,
                 (long long)work->figures.rows, plural(work->figures.rows));
    return STAVE_OK;
}

// A value is printed with digits enough to read back exactly.
static int on_metric(void *context, const stave_metric *metric) {
    run *work = context;
    char value[32];
    (void)snprintf(value, sizeof value, "%.15g", metric->value);
    if (strtod(value, NULL) != metric->value)
        (void)snprintf(value, sizeof value, "%.17g", metric->value);
    if (!work->screen->rank) printf("%s %s\n", metric->name, value);
    return figures_add_metric(&work->figures, metric);
}

static stave_status evaluate(run *work) {
    TRY(open_inputs(work, work->call->model));
    TRY(stave_evaluate(work->given, work->tables[0], work->options, on_metric, work));
    work->figures.predict_s = lap(work);
    const bool failed = fflush(stdout) || ferror(stdout);
    return stave_job_agree(work->job, failed ? STAVE_ERROR_IO : STAVE_OK, "cannot write to stdout");
}

static stave_status refit(run *work) {
    TRY(open_inputs(work, work->call->model));
    TRY(stave_refit(work->given, work->tables[0], work->options, &work->made));
    work->figures.boost_s = lap(work);
    return save_model(work, work->call->out);
}

static stave_status run_steps(run *work) {
    const arguments *call = work->call;
    TRY(stave_job_compare(work->job, "the command", call->command));
    TRY(stave_job_compare(work->job, "the count of --valid", call->sets));
    TRY(stave_job_compare(work->job, "the count of --init-model", call->init_model != NULL));
    TRY(outputs_check(work->job, call));
    show_ranks(work);
    lap(work);
    TRY(call->command == STAVE_FOR_TRAIN     ? train(work)
        : call->command == STAVE_FOR_PREDICT ? predict(work)
        : call->command == STAVE_FOR_EVAL    ? evaluate(work)
                                             : refit(work));
    return report_write(work->job, &work->figures, call->report);
}

stave_status command_run(stave_job *job, const arguments *call, stave_options *options,
                         console *screen) {
    run work = {.job = job, .call = call, .options = options, .screen = screen};
    work.figures = (run_figures){.command = command_name(call->command),
                                 .metrics = json_object(),
                                 .validation = json_array()};
    const stave_status status = run_steps(&work);
    stave_predictor_free(work.predictor);
    stave_trainer_free(work.trainer);
    stave_model_free(work.made);
    stave_model_free(work.given);
    stave_shard_free(work.shard);
    for (int set = 0; set <= call->sets; set++) stave_table_free(work.tables[set]);
    json_decref(work.figures.metrics);
    json_decref(work.figures.validation);
    return status;
}
